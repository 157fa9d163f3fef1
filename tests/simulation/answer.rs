//! The required n where the two terms fail, and the rest of the answer.

use approx::assert_relative_eq;
use pncrit::calculus::ln_gamma;
use pncrit::family::{Bernoulli, Exponential};
use pncrit::likelihood::{Design, Logistic, Normal, Regression};
use pncrit::simulation::Random;
use pncrit::{Options, Units, Verdict, assess, assess_with, compare, first_order};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::engine::line;

fn binomial(n: u64, k: u64, p: f64) -> f64 {
    let (n, k) = (n as f64, k as f64);
    (ln_gamma(n + 1.0) - ln_gamma(k + 1.0) - ln_gamma(n - k + 1.0) + k * p.ln() + (n - k) * (-p).ln_1p())
        .exp()
}

/// One value in 2,000 is 300, and the others are 1. The exact risk is a binomial sum.
#[test]
fn an_outlier_gets_the_exact_required_n() {
    let (weights, mean) = ([19_990.0, 10.0], 1.0 + 299.0 / 2000.0);
    let risk = |n: u64| {
        let loss = |k: u64| {
            let ratio = mean / (1.0 + 299.0 * k as f64 / n as f64);
            ratio - 1.0 - ratio.ln()
        };
        (0..60).map(|k| binomial(n, k, 5e-4) * loss(k)).sum::<f64>()
    };
    let exact = (100..10_000).rfind(|&n| risk(n) > 0.02).unwrap() + 1;
    let report =
        assess(&Exponential, &Units::new().frequency_weights(&weights[..]).of(&[1.0, 300.0])).unwrap();
    assert!(report.resampling.unwrap().gave_n_required);
    assert_relative_eq!(report.n_required as f64, exact as f64, max_relative = 0.04);
    // The two terms alone would not have passed.
    assert!(report.n_two_terms.abs_diff(exact) > exact / 20, "{} and {exact}", report.n_two_terms);
}

/// A sample of n has no event with probability (1 − 1/2000)ⁿ, which is a fifth at n = 3218.
#[test]
fn one_event_is_not_enough() {
    let events = Vec::from_fn(2000, |row| f64::from(row == 17));
    let report = assess(&Bernoulli, &events).unwrap();
    assert_relative_eq!(report.n_required as f64, 3218.0, max_relative = 0.02);
    assert_ne!(report.verdict, Verdict::Sufficient);
    let resampling = report.resampling.unwrap();
    assert!(resampling.is_set_by_failures);
    assert_relative_eq!(resampling.failed.unwrap(), (-1.0_f64).exp(), max_relative = 0.02);
    assert_eq!(report.influential[0].place, "row 17");

    let first = first_order(&Logistic, &Vec::from_iter(events.iter().map(|&y| (y, []))), &Options::default())
        .unwrap();
    assert_eq!(first.verdict, Verdict::Borderline);
    assert_eq!(serde_json::json!(first)["c2"], serde_json::Value::Null);
}

#[test]
fn the_first_order_is_enough_for_a_large_tame_sample() {
    assert_eq!(
        first_order(&Normal, &line(3000, 1), &Options::default()).unwrap().verdict,
        Verdict::Sufficient
    );
}

#[test]
fn a_rare_level_is_named_on_any_number_of_threads() {
    let (y, x): (Vec<f64>, Vec<f64>) = line(600, 3).into_iter().map(|(y, [x])| (y, x)).unzip();
    let mut design = Design::new(600);
    design
        .intercept()
        .numeric("x", x)
        .factor("site", &Vec::from_fn(600, |row| if row < 3 { 2 } else { row % 2 }));
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| assess(&Normal, &Regression::new(&y, &design)).unwrap())
    };
    let report = on(1);
    assert_eq!(report, on(3));
    assert_relative_eq!(report.n_required as f64, 0.2_f64.ln() / 0.995_f64.ln(), max_relative = 0.06);
    assert_eq!(report.resampling.unwrap().failing_term.as_deref(), Some("site"));
}

#[test]
fn tame_data_keep_the_two_terms_and_the_advice_holds() {
    let tame = |rows: usize, seed: u64| {
        Vec::from_iter(
            line(rows, seed).into_iter().map(|(y, [x])| (x + (y - 1.0 - 2.0 * x) / (0.5 + x), [x])),
        )
    };
    let report = assess(&Normal, &tame(20_000, 4)).unwrap();
    assert_eq!((report.resampling.as_ref(), report.n_required), (None, report.n_two_terms));
    let [low, high] = report.n_required_interval;
    assert!(low < report.n_required && report.n_required - low < high - report.n_required);
    let is_sufficient = |&seed: &u64| {
        assess_with(&Normal, &tame(report.n_advised as usize, seed), &Options::TWO_TERMS).unwrap().verdict
            == Verdict::Sufficient
    };
    let passed = (10..410).filter(is_sufficient).count();
    assert!((280..380).contains(&passed), "{passed} of 400");
}

#[test]
fn prediction_and_terms_follow_from_the_smaller_fits() {
    let (rows, random) = (line(300, 5), &mut Random::seed_from_u64(6));
    let wider = Vec::from_iter(rows.iter().map(|&(y, [x])| (y, [x, random.sample(StandardNormal)])));
    let report = assess_with(&Normal, &wider, &Options { terms: true, ..Options::TWO_TERMS }).unwrap();
    let null = assess_with(&Normal, &Vec::from_iter(rows.iter().map(|&(y, _)| (y, []))), &Options::TWO_TERMS)
        .unwrap();
    let penalty =
        |report: &pncrit::Report| (report.tic.unwrap() + 2.0 * report.log_likelihood.unwrap()) / 1200.0;
    let (gain, excess) =
        (null.cross_entropy.unwrap() - report.cross_entropy.unwrap(), penalty(&report) - penalty(&null));
    let prediction = report.prediction.as_ref().unwrap();
    assert_relative_eq!(prediction.gain, gain, max_relative = 1e-9);
    assert_relative_eq!(prediction.shrinkage, gain / (gain + excess), max_relative = 1e-9);
    assert_eq!(prediction.n_for_prediction, Some((2700.0 * excess / gain).ceil() as u64));
    assert!(prediction.beats_null && null.prediction.is_none());

    let (without, noise) = (assess_with(&Normal, &rows, &Options::TWO_TERMS).unwrap(), &report.terms[1]);
    assert_eq!((&*noise.term, noise.parameters, noise.n_required), ("x2", Some(1), Some(without.n_required)));
    assert_relative_eq!(
        noise.gain_lost.unwrap(),
        without.cross_entropy.unwrap() - report.cross_entropy.unwrap(),
        epsilon = 1e-12
    );
}

#[test]
fn useless_predictors_get_no_size() {
    let random = &mut Random::seed_from_u64(7);
    let rows = Vec::from_fn(400, |row| (f64::from(row % 4 == 0), [(); 6].map(|()| random.random::<f64>())));
    let report = assess_with(&Logistic, &rows, &Options::TWO_TERMS).unwrap();
    let prediction = report.prediction.unwrap();
    assert_eq!((report.events, prediction.n_for_prediction, prediction.beats_null), (Some(100), None, false));
}

#[test]
fn compare_pairs_the_rows_and_seldom_keeps_noise() {
    let pair = |seed: u64| {
        let (rows, random) = (line(600, seed), &mut Random::seed_from_u64(seed + 1000));
        let wider = Vec::from_iter(rows.iter().map(|&(y, [x])| (y, [x, random.sample(StandardNormal)])));
        let reports = [
            assess_with(&Normal, &wider, &Options::TWO_TERMS),
            assess_with(&Normal, &rows, &Options::TWO_TERMS),
        ];
        (compare(reports.map(Result::unwrap)).unwrap(), wider)
    };
    assert!((0..200).filter(|&seed| pair(seed).0.preferred == Some(0)).count() <= 10);

    let (comparison, rows) = pair(1);
    let log_density = |model: usize, &(y, x): &(f64, [f64; 2])| {
        let theta = Vec::from_iter(comparison.models[model].parameters.iter().map(|it| it.estimate));
        let (log_sd, mean) =
            (theta[3 - model], theta[0] + theta[1] * x[0] + if model == 0 { theta[2] * x[1] } else { 0.0 });
        -log_sd - 0.5 * ((y - mean) / log_sd.exp()).powi(2)
    };
    let gaps = pncrit::nalgebra::DVector::from_iterator(
        600,
        rows.iter().map(|row| log_density(0, row) - log_density(1, row)),
    );
    let se: f64 = comparison.differences.iter().map(|it| it.se.unwrap()).sum();
    assert_relative_eq!(se, (gaps.variance() / 600.0).sqrt(), max_relative = 1e-8);
}
