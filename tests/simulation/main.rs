//! Simulation studies, through the public interface.

mod answer;
#[path = "../../examples/validation/cases.rs"]
mod cases;
mod engine;
mod exact;
mod memory;
mod ranges;

use pncrit::simulation::Study;

#[test]
fn the_simulated_risk_approaches_the_second_term() {
    check_second_term(&cases::CASES, 8000);
}

#[test]
fn so_it_does_for_the_further_regressions_and_units() {
    check_second_term(&cases::FURTHER_CASES, 2000);
}

fn check_second_term(cases: &[(&str, cases::Case)], replicates: u64) {
    let study = Study::new(&[100, 400]).replicates(0..replicates);
    for (name, run) in cases {
        let replicates = run(&study).unwrap();
        let summary = replicates.summary();
        let ((limit, se), c2) = (summary.c2_limit().unwrap(), summary.prediction.c2);
        assert!((limit - c2).abs() < 3.5 * se, "{name}: {limit} ± {se} against {c2}");

        let row = &summary.rows[1];
        let scatter: f64 = replicates.losses(400).flatten().map(|loss| (loss - row.risk).powi(2)).sum();
        let plain_se = scatter.sqrt() / row.replicates as f64;
        assert!(row.simulated_se.unwrap() < 0.5 * plain_se, "{name}: the control variate gains too little");
    }
}
