//! Formulating a model, and the paper's own.

use approx::assert_relative_eq;
use pncrit::report::Options;
use pncrit::unnormalised::*;

use crate::support::*;
use crate::wine::Wines;

#[test]
fn the_split_is_a_seeded_partition() {
    let (base, rest) = split(101, 1);
    let mut all = [base.clone(), rest.clone()].concat();
    all.sort_unstable();
    assert_eq!((base.len(), all), (51, (0..101).collect()));
    assert_eq!(split(101, 1), (base.clone(), rest));
    assert_ne!(split(101, 2).0, base);
}

#[test]
fn margins_match_their_column() {
    let Ok(Margin::Beta { a, b, low: 0.0, high: 12.0 }) = Margin::matched("x", &[1.0, 2.0, 6.0]) else {
        panic!()
    };
    assert_relative_eq!(12.0 * a / (a + b), 3.0);
    assert_relative_eq!(144.0 * a * b / (a + b).powi(2) / (a + b + 1.0), 7.0, max_relative = 1e-14);
    assert_eq!(Margin::matched("x", &[-1.0, 1.0, 3.0]), Ok(Margin::Normal { mean: 1.0, sd: 2.0 }));
    let categories =
        Margin::Categories { values: vec![1.0, 2.0, 5.0], probabilities: vec![0.5, 1.0 / 6.0, 1.0 / 3.0] };
    assert_eq!(Margin::categories("x", &[1.0, 5.0, 1.0], &[2.0]), Ok(categories));
}

#[test]
fn aliased_terms_are_named() {
    let mut model = polynomial(
        &[STANDARD, Margin::equally_likely([0.0, 1.0])],
        &[&[1], &[0, 1], &[1, 1], &[0, 0], &[0, 1, 1]],
    );
    let names: Vec<String> = model.drop_aliased().unwrap().into_iter().map(|dropped| dropped.name).collect();
    assert_eq!((names, model.terms().len()), (vec!["y^2".to_owned(), "x:y^2".to_owned()], 3));
}

#[test]
fn the_wine_model() {
    let wines = Wines::load();
    let (model, dropped) = wines.formulate(0.95).unwrap();
    let numbers: Vec<usize> = dropped.iter().map(|it| it.term + 1).collect();
    assert_eq!(numbers, [8, 17, 19, 24, 25, 27, 32, 34, 38, 40, 43, 45, 46, 47, 49, 53, 58, 62, 64]);
    let sampling = Sampling { precision: 0.01, ..Sampling::default() };
    let report = fit(&model, &wines.estimation, None, &sampling, &Options::TWO_TERMS).unwrap().report;
    assert_eq!((report.n, report.p), (799, 47));
    assert_relative_eq!(report.risk, 0.021649, epsilon = 4.0 * report.risk_mc_se);
    assert_relative_eq!(
        report.log_likelihood.unwrap(),
        799.0 * 0.8247,
        epsilon = 4.0 * report.log_likelihood_mc_se
    );
}

#[test]
fn a_feature_moves_with_its_coordinate() {
    let data = draw(rand_distr::Gamma::new(3.0, 0.7).unwrap(), 200, 2);
    let mut model = polynomial(&[Margin::Gamma { shape: 1.0, mean: 1.0 }], &[&[0]]);
    let logarithm = model.feature("ln x", 0, f64::ln).unwrap();
    model.add_terms(vec![vec![logarithm]]).unwrap();
    let rows: Vec<&[f64]> = data.chunks(1).collect();
    assert_within_errors(
        &sampled(&model, &rows, 1).unwrap().report,
        &assess(&GammaWithoutPsi, &data).unwrap(),
    );
}
