//! The threshold, the required n, the verdict, and reports as people and programs read them.

use approx::assert_relative_eq;
use pncrit::family::{Exponential, Gamma, MultivariateNormal, Normal, assess};
use pncrit::report::*;

use crate::support::skewed;

#[test]
fn thresholds() {
    let sharp = [
        (0.01, 0.00080007112628574),
        (0.05, 0.020044683157953),
        (0.1, 0.0807267213591732),
        (0.2, 0.332473920189719),
    ];
    for (alpha, threshold) in sharp {
        assert_relative_eq!(
            Criterion::new(alpha, Threshold::Sharp).unwrap().threshold(),
            threshold,
            max_relative = 1e-13
        );
    }
    assert_eq!(Criterion::new(0.05, Threshold::Pinsker).unwrap().threshold(), 0.02);
    assert_relative_eq!(bayes_error_bound(0.02), 0.45);
    assert_eq!(bayes_error_bound(3.0), 0.0);
}

#[test]
fn the_required_n_is_one_past_the_last_failure() {
    let criterion = Criterion::new(0.05, Threshold::Pinsker).unwrap();
    for c1 in [0.01, 0.5, 1.0, 2.0, 31.0] {
        for c2 in [-40.0, -12.5, -1.0, 0.0, 0.3, 5.0, 50.0] {
            let fails = |&n: &u32| {
                let (first, second): (f64, f64) = (c1 / f64::from(n), c2 / f64::from(n).powi(2));
                2.0 * f64::abs(c2) > c1 * f64::from(n) || first + second > 0.02
            };
            let last_failure = (1..20_000).rfind(fails).unwrap_or(0);
            assert_eq!(criterion.required_n(c1, c2), u64::from(last_failure) + 1, "{c1} {c2}");
        }
    }
}

#[test]
fn a_report_prints_and_serialises() {
    let data: Vec<f64> = (1..=200).map(|i| 1.0 + f64::from(i * i % 37) / 10.0).collect();
    let mut report = assess(&Gamma, &data).unwrap();
    let comparison = compare([report.clone(), assess(&Normal, &data).unwrap()]).unwrap();
    insta::with_settings!({snapshot_path => "../../snapshots", prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!("report", format!("{report:#}\n\n{comparison}"));
    });
    report.fingerprint = None;
    assert_eq!(serde_json::from_str::<Report>(&serde_json::to_string(&report).unwrap()).unwrap(), report);
}

#[test]
fn comparison_checks_the_criterion_first() {
    let preferred = |n| {
        let data = skewed(n, 7);
        let reports = [assess(&Exponential, &data).unwrap(), assess(&Gamma, &data).unwrap()];
        assert!(reports[1].cross_entropy < reports[0].cross_entropy);
        compare(reports).unwrap().preferred
    };
    assert_eq!([6, 30, 400].map(preferred), [None, Some(0), Some(1)]);
}

#[test]
fn comparison_refuses_different_rows() {
    let (data, other) = (skewed(100, 1), skewed(100, 2));
    let gamma = assess(&Gamma, &data).unwrap();
    let against = |report| compare([gamma.clone(), report]).map_err(|error| error.to_string());
    assert!(against(assess(&Normal, &other).unwrap()).unwrap_err().contains("different rows"));
    assert!(against(assess(&Normal, &data[1..]).unwrap()).unwrap_err().contains("100 and 99"));
    let as_rows: Vec<&[f64]> = data.chunks(1).rev().collect();
    assert!(against(assess(&MultivariateNormal::new(["x"]), &as_rows).unwrap()).is_ok());
}
