//! Estimates that do not exist, and estimates that are merely large.

use approx::assert_relative_eq;
use pncrit::calculus::sigmoid;
use pncrit::likelihood::{LikelihoodError, Logistic, Poisson, Regression};
use pncrit::{Error, Options, Report};

use crate::oracle::estimates;
use crate::support::*;

fn logistic(y: &[f64], columns: &[&[f64]]) -> Result<Report, Error> {
    Regression::new(y, &design(y.len(), columns)).assess(&Logistic, &Options::TWO_TERMS)
}

#[track_caller]
fn separation(result: Result<Report, Error>) -> (Vec<String>, Vec<String>, usize) {
    match result {
        Err(Error::Likelihood(LikelihoodError::Separation { terms, levels, rows, .. })) => {
            (terms, levels, rows)
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn complete_separation_names_only_the_terms_that_it_needs() {
    for rows in [40, 3000] {
        let (bid, noise, ask) = (normals(1, rows), normals(2, rows), normals(3, rows));
        let found =
            separation(logistic(&map2(&bid, &ask, |bid, ask| f64::from(bid > ask)), &[&bid, &noise, &ask]));
        assert_eq!(found, (vec!["x1".into(), "x3".into()], vec![], rows));
    }
}

#[test]
fn quasi_complete_separation_names_the_level() {
    let x = normals(1, 600);
    for (levels, pure) in [(3, 0), (3, 2), (20, 0), (20, 11)] {
        let sites: Vec<usize> = (0..600).map(|row| row % levels).collect();
        let y: Vec<f64> = uniforms(2, 600)
            .iter()
            .zip(&sites)
            .map(|(&u, &site)| f64::from(site != pure && u < 0.5))
            .collect();
        let mut columns = design(600, &[&x]);
        let data = Regression::new(&y, columns.factor("site", &sites));
        for result in
            [data.assess(&Logistic, &Options::TWO_TERMS), data.assess(&Poisson, &Options::TWO_TERMS)]
        {
            assert_eq!(separation(result), (vec!["site".into()], vec![format!("site{pure}")], 600 / levels));
        }
    }
}

#[test]
fn a_constant_response_is_refused() {
    assert!(matches!(logistic(&[1.0; 20], &[&normals(1, 20)]), Err(Error::ConstantData { .. })));
}

#[test]
fn a_far_outlier_is_no_separation() {
    let mut x: Vec<f64> = (1..=30).map(f64::from).collect();
    let mut y: Vec<f64> = x.iter().map(|&x| f64::from(x == 15.0 || x > 16.0)).collect();
    let without = estimates(&logistic(&y, &[&x]).unwrap());
    y.push(1.0);
    x.push(0.0);
    for outlier in [1e3, 1e6, 1e9, 1e12] {
        x[30] = outlier;
        assert_relative_eq!(estimates(&logistic(&y, &[&x]).unwrap())[..], without[..], max_relative = 1e-9);
    }
}

/// Whether some line through two of the points has each class on its own side.
fn is_separable(a: &[f64], b: &[f64], y: &[f64]) -> bool {
    let rows = || 0..y.len();
    rows().flat_map(|i| rows().map(move |j| (i, j))).any(|(i, j)| {
        let side =
            |k: usize| (2.0 * y[k] - 1.0) * ((a[j] - a[i]) * (b[k] - b[i]) - (b[j] - b[i]) * (a[k] - a[i]));
        rows().all(|k| side(k) >= 0.0) && rows().any(|k| side(k) > 0.0)
    })
}

#[test]
fn refusals_agree_with_geometry_on_small_samples() {
    let mut separable = 0;
    for seed in 0..1500 {
        let (rows, grid) = (8 + seed as usize % 20, [1.0, 3.0, 1000.0][seed as usize % 3]);
        let [a, b] = [0, 1]
            .map(|j| normals(3 * seed + j, rows).iter().map(|z| (z * grid).round()).collect::<Vec<_>>());
        let chances = map2(&a, &b, |a, b| sigmoid((3.0 * a - 2.0 * b) / grid));
        let y = map2(&chances, &uniforms(3 * seed + 2, rows), |chance, u| f64::from(u < chance));
        match (is_separable(&a, &b, &y), logistic(&y, &[&a, &b])) {
            (
                true,
                Err(Error::Likelihood(LikelihoodError::Separation { .. }) | Error::ConstantData { .. }),
            ) => separable += 1,
            (false, Ok(_)) => {}
            (truth, found) => panic!("seed {seed}: separable is {truth}, but the answer is {found:?}"),
        }
    }
    assert!((300..1200).contains(&separable), "{separable}");
}

#[test]
fn a_dispersion_that_runs_off_is_named() {
    let y: Vec<f64> = (0..60).map(|row| f64::from(4 + row % 3)).collect();
    let error =
        Regression::new(&y, &design(60, &[])).assess(&NegativeBinomial, &Options::TWO_TERMS).unwrap_err();
    assert!(error.to_string().contains("along `log(size)`"), "{error}");
}
