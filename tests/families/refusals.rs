//! Bad input gets an error that names the cause.

use pncrit::family::*;
use pncrit::nalgebra::DMatrix;
use pncrit::report::{Options, Report};
use pncrit::{Error, pn_model};

use crate::support::*;

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn awkward_samples() {
    assert_eq!(assess(&Gamma, &[0.0; 0]), Err(Error::EmptyData));
    assert_eq!(assess(&Gamma, &[1.0, 2.0]), Err(Error::TooFewRows { n: 2, p: 2 }));
    assert_refused(assess(&Gamma, &[1.0, 2.0, f64::NAN, 3.0]), "the observation is NaN in row 2");
    assert_refused(assess(&Gamma, &[1.0, 0.0, 3.0]), "row 1 (0) is outside the support of the gamma model");
    assert_refused(assess(&Poisson, &[1.0, 2.0, 2.5]), "row 2 (2.5) is outside");
    assert_refused(assess(&Dirichlet::new(2), &[[0.5, 0.5], [0.2, 0.7], [0.1, 0.9]]), "row 1 (0.2, 0.7)");
    assert_refused(assess(&PlainGamma, &[1.0, 2.0, -3.0]), "statistic 0 is NaN in row 2");
    assert_refused(assess(&Gamma, &[0.1; 9]), "constant");
    assert_refused(assess(&Normal, &[0.1; 9]), "constant");
    assert_refused(assess(&Bernoulli, &[1.0; 9]), "constant");
    assert_refused(assess(&Categorical(701), &[0_usize; 800]), "701, above the limit of 700");
}

#[test]
fn awkward_settings() {
    let data = [1.0, 2.0, 4.0];
    let with = |weights: &[f64]| assess_with(&Gamma, &data, Some(weights), &Options::default());
    assert_refused(with(&[1.0, 1.0]), "weights has length 2");
    assert_refused(with(&[1.0, -1.0, 1.0]), "row 1 is -1");
    assert_refused(with(&[1.0, 1.0, 0.5]), "row 2 is 0.5");
    assert_refused(with(&[f64::NAN, 1.0, 1.0]), "row 0 is NaN");
    assert_refused(with(&[0.0; 3]), "no rows");
    assert_refused(
        assess_with(&Gamma, &data, None, &Options { alpha: 0.5, ..Options::default() }),
        "alpha is 0.5",
    );
    let from =
        |start: &[f64]| fit(&PlainGamma, &data, None, Some(start), &Options::default()).map(|it| it.report);
    assert_refused(from(&[1.0, 1.0]), "outside the domain");
    assert_refused(from(&[1.0]), "has length 1");
    assert_refused(Quadratic::new(&DMatrix::from_row_slice(2, 2, &[1.0, 0.5, 0.0, 1.0])), "symmetric");
}

fn no_estimate(names: &[&str]) -> Result<Report, Error> {
    Err(FamilyError::NoEstimate { statistics: names.iter().map(|&name| name.into()).collect() }.into())
}

#[test]
fn a_mean_on_the_edge_names_its_statistics() {
    assert_eq!(assess(&Categorical(3), &[0_usize, 1, 1, 3, 3, 0, 1]), no_estimate(&["statistic 1"]));
    let all = ["statistic 0", "statistic 1", "statistic 2"];
    assert_eq!(assess(&Categorical(3), &[1_usize, 2, 3, 3, 2, 1, 1]), no_estimate(&all));
}

#[test]
fn a_rare_cell_is_not_an_empty_one() {
    let report = assess_with(&Categorical(2), &[0_usize, 1, 2], Some(&[1e10, 1.0, 5e9]), &Options::default());
    approx::assert_relative_eq!(report.unwrap().parameters[0].estimate, 1e-10_f64.ln(), max_relative = 1e-12);
}

#[test]
fn statistics_that_rounding_has_ruined_give_no_number() {
    let data = skewed(100, 1);
    let exact = assess(&Normal, &data).unwrap();
    for power in 0..13 {
        let moved: Vec<f64> = data.iter().map(|x| x + 10_f64.powi(power)).collect();
        match assess(&PlainNormal, &moved) {
            Ok(report) => approx::assert_relative_eq!(report.c2, exact.c2, max_relative = 1e-6),
            Err(error) => assert!(power > 3 && error.to_string().contains("centre them"), "{power}: {error}"),
        }
    }
}

struct Twice;

#[pn_model]
impl Twice {
    const STATISTIC_NAMES: [&str; 2] = ["count", "double"];

    fn statistics(x: f64) -> [f64; 2] {
        [x, 2.0 * x + 1.0]
    }
    fn log_partition([a, b]: [f64; 2]) -> f64 {
        (a + 2.0 * b).exp() + b
    }
}

struct Ragged;

#[pn_model]
impl Ragged {
    fn statistics(x: &[f64]) -> Vec<f64> {
        x.to_vec()
    }
    fn log_partition(theta: &[f64]) -> f64 {
        theta[0].exp()
    }
    fn in_domain(_theta: &[f64]) -> bool {
        false
    }
}

#[test]
fn faulty_models() {
    assert_refused(assess(&Twice, &[1.0, 2.0, 4.0]), "double is redundant");
    assert_refused(assess(&Ragged, &[vec![1.0], vec![2.0], vec![1.0, 2.0]]), "in row 2 has length 2");
    assert_refused(assess(&Ragged, &[[1.0], [2.0]]), "no starting point");
    let rows: Vec<[f64; 3]> =
        skewed(60, 1).chunks(2).map(|x| [x[0], x[1], 0.1 * x[0] - 0.3 * x[1]]).collect();
    assert_refused(assess(&MultivariateNormal::new(["a", "b", "c"]), &rows), "c is redundant");
}
