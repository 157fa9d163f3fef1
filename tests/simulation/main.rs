//! Simulation studies, through the public interface.

mod answer;
#[path = "../../examples/validation/cases.rs"]
mod cases;
mod engine;
mod exact;
mod memory;
mod ranges;

use pncrit::simulation::{Replicates, Study};

#[test]
fn the_simulated_risk_approaches_the_second_term() {
    for (name, run) in cases::CASES {
        let replicates = check_second_term(name, run, 8000);
        let row = &replicates.summary().rows[1];
        let scatter: f64 = replicates.losses(400).flatten().map(|loss| (loss - row.risk).powi(2)).sum();
        let plain_se = scatter.sqrt() / row.replicates as f64;
        assert!(row.simulated_se.unwrap() < 0.5 * plain_se, "{name}: the control variate gains too little");
    }
}

#[test]
fn so_it_does_for_the_further_regressions_and_units() {
    for (name, run) in cases::FURTHER_CASES {
        check_second_term(name, run, 2000);
    }
}

fn check_second_term(name: &str, run: cases::Case, count: u64) -> Replicates {
    let replicates = run(&Study::new(&[100, 400]).replicates(0..count)).unwrap();
    let summary = replicates.summary();
    let ((limit, se), c2) = (summary.c2_limit().unwrap(), summary.prediction.c2);
    assert!((limit - c2).abs() < 3.5 * se, "{name}: {limit} ± {se} against {c2}");
    replicates
}
