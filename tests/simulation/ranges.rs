//! Seeds, threads, ranges of replicates and their merging.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use pncrit::likelihood::Logistic;
use pncrit::simulation::{MergeError, Replicates, Study, Truth};

fn run(replicates: Range<u64>, seed: u64) -> Replicates {
    let rows: Vec<_> = (0..40).map(|row| (f64::from(row % 7 + row / 8 > 4), [f64::from(row)])).collect();
    Study::new(&[10, 300])
        .replicates(replicates)
        .seed(seed)
        .regression(&Logistic, &Truth::resample(rows))
        .unwrap()
}

#[test]
fn saved_ranges_merge_into_the_single_run() {
    let on_threads = |threads, range| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| run(range, 7))
    };
    let whole = on_threads(1, 0..900);
    assert!(whole.summary().rows[0].failed > 0);
    let parts =
        [301..900, 0..300, 300..301].map(|range| serde_json::to_string(&on_threads(3, range)).unwrap());
    assert_eq!(Replicates::merge(parts.map(|json| serde_json::from_str(&json).unwrap())), Ok(whole));
}

#[test]
fn parts_that_do_not_belong_together_are_refused() {
    let merge = |second: Replicates| Replicates::merge([run(0..10, 1), second]).unwrap_err();
    assert_eq!(merge(run(11..20, 1)), MergeError::NotAdjacent { end: 10, next: 11 });
    assert_eq!(merge(run(5..20, 1)), MergeError::NotAdjacent { end: 10, next: 5 });
    assert_eq!(merge(run(10..20, 2)), MergeError::Different { first: 10, what: "seed" });
    assert_eq!(Replicates::merge([]), Err(MergeError::NoParts));
}

#[test]
fn progress_reaches_the_total() {
    let most = AtomicU64::new(0);
    let progress = |done, total| {
        assert_eq!(total, 2000);
        most.fetch_max(done, Ordering::Relaxed);
    };
    Study::new(&[10, 20]).replicates(500..1500).progress(&progress).multinomial(&[1.0, 2.0]).unwrap();
    assert_eq!(most.into_inner(), 2000);
}

#[test]
fn bad_settings_are_named() {
    let cases = [
        (Study::new(&[]), [0.5, 0.5], "sample sizes"),
        (Study::new(&[1]), [0.5, 0.5], "too few"),
        (Study::new(&[usize::MAX]), [0.5, 0.5], "above the limit"),
        (Study::new(&[9]).replicates(4..4), [0.5, 0.5], "replicates"),
        (Study::new(&[9]).replicates(0..u64::MAX), [0.5, 0.5], "above the limit"),
        (Study::new(&[9]), [0.5, f64::NAN], "a probability is NaN"),
    ];
    for (study, probabilities, words) in cases {
        let error = study.multinomial(&probabilities).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}
