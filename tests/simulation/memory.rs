//! Replicates allocate nothing, and an assessment does not copy its design.

use allocation_counter::{AllocationInfo, measure};
use pncrit::Options;
use pncrit::likelihood::{Design, Logistic, Regression};
use pncrit::simulation::Study;

use crate::cases::CASES;

fn on_one_thread(work: impl FnOnce() + Send) -> AllocationInfo {
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(|| measure(work))
}

#[test]
fn more_replicates_take_no_more_allocations() {
    for (name, run) in CASES {
        // Buffers grow on first use, and the first run builds tables that later ones share.
        let [_, few, many] = [32, 2000, 4000].map(|replicates| {
            on_one_thread(|| drop(run(&Study::new(&[30]).replicates(0..replicates)).unwrap())).count_total
        });
        assert!(many <= few + 8, "{name}: {few} allocations, and then {many}");
    }
}

#[test]
fn an_assessment_needs_far_less_memory_than_its_design() {
    let (rows, mut design) = (100_000, Design::new(100_000));
    let wave = |speed: f64| (0..rows).map(move |row| (speed * f64::from(row)).sin());
    design.intercept();
    for column in 1..10 {
        design.numeric("x", wave(column.into()).map(|x| 100.0 + x).collect::<Vec<_>>());
    }
    let response: Vec<f64> = wave(0.7).map(|x| f64::from(x > 0.3)).collect();
    let used = on_one_thread(|| {
        drop(Regression::new(&response, &design).assess(&Logistic, &Options::default()).unwrap())
    });
    assert!(used.bytes_max < 2 * 8 * 100_000, "{} bytes", used.bytes_max);
}
