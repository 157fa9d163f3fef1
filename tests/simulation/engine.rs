//! The one path from any model to its fit, and what a study can do with it.

use std::assert_matches;

use approx::assert_relative_eq;
use pncrit::calculus::erfc;
use pncrit::family::{self, Multinomial};
use pncrit::likelihood::{Normal, Support};
use pncrit::nalgebra::{DMatrix, DVector};
use pncrit::simulation::{MergeError, Random, Replicates, Study, Truth};
use pncrit::{Divergence, Error, Expansion, Options, Report, Units, assess, assess_with, fit, pn_model};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use serde_json::{Value, json};

/// A line with errors that grow along it.
pub fn line(rows: usize, seed: u64) -> Vec<(f64, [f64; 1])> {
    let random = &mut Random::seed_from_u64(seed);
    Vec::from_fn(rows, |_| {
        let (x, error): (f64, f64) = (random.random(), random.sample(StandardNormal));
        (1.0 + 2.0 * x + (0.5 + x) * error, [x])
    })
}

#[test]
fn a_fit_has_the_textbook_sandwich_and_scores() {
    let rows = line(60, 1);
    let fitted = fit(&Normal, &rows, &Options::TWO_TERMS).unwrap();
    let x = DMatrix::from_fn(60, 2, |row, j| if j == 0 { 1.0 } else { rows[row].1[0] });
    let (y, bread) = (DVector::from_fn(60, |row, _| rows[row].0), x.tr_mul(&x).try_inverse().unwrap());
    let residuals = &y - &x * &bread * x.tr_mul(&y);
    let weighted = DMatrix::from_diagonal(&residuals) * &x;
    let (expected, variance) =
        (&bread * weighted.tr_mul(&weighted) * &bread, residuals.norm_squared() / 60.0);
    assert_relative_eq!(
        fitted.covariance().view((0, 0), (2, 2)).norm(),
        expected.norm(),
        max_relative = 1e-10
    );
    assert_relative_eq!(fitted.covariance()[(0, 1)], expected[(0, 1)], max_relative = 1e-10);
    let scores = fitted.scores().unwrap();
    assert!((scores.columns(0, 2) - weighted / variance).amax() < 1e-10);
    assert_relative_eq!(scores[(7, 2)], residuals[7].powi(2) / variance - 1.0, max_relative = 1e-10);
    assert_eq!(fitted.expansion().at(60.0), fitted.report().risk);
}

#[test]
fn a_family_and_a_table_have_their_scores_and_covariance() {
    let counts = [0.0, 3.0, 1.0, 4.0, 2.0, 8.0];
    let fitted = fit(&family::Poisson, &counts, &Options::TWO_TERMS).unwrap();
    assert_relative_eq!(fitted.scores().unwrap()[(5, 0)], 8.0 / 3.0 - 1.0, max_relative = 1e-12);
    assert_relative_eq!(fitted.covariance()[(0, 0)], 40.0 / 36.0, max_relative = 1e-12);
    let table = fit(&Multinomial::default(), &[10.0, 0.0, 30.0], &Options::TWO_TERMS).unwrap();
    assert_relative_eq!(table.covariance()[(0, 1)], -0.25 * 0.75 / 40.0, max_relative = 1e-12);
}

#[test]
fn weights_are_given_in_one_way() {
    let (rows, weights) = (line(20, 2), Vec::from_fn(20, |row| (row % 3) as f64));
    let repeated = Vec::from_iter((0..20).flat_map(|row| std::iter::repeat_n(rows[row], row % 3)));
    let weighted =
        assess_with(&Normal, &Units::new().frequency_weights(&weights[..]).of(&rows), &Options::TWO_TERMS)
            .unwrap();
    let plain = assess_with(&Normal, &repeated, &Options::TWO_TERMS).unwrap();
    assert_eq!((weighted.n, weighted.n_required_interval), (plain.n, plain.n_required_interval));
    assert_relative_eq!(weighted.c2, plain.c2, max_relative = 1e-9);
    assert_relative_eq!(
        weighted.prediction.unwrap().gain,
        plain.prediction.unwrap().gain,
        max_relative = 1e-9
    );
}

#[test]
fn tensors_alone_give_a_report() {
    let report = |c2: f64| {
        Report::from_expansion(
            "mine",
            Expansion::new(1.0, c2, Divergence::Forward),
            5,
            2,
            &Options::TWO_TERMS,
        )
    };
    // 1/n + 50/n² = 0.02 at n = 80.9, and the second term is half the first at n = 100.
    assert_eq!(report(50.0).unwrap().n_required, 100);
    // A negative second term must not let a tiny sample pass.
    let tiny = report(-5.0).unwrap();
    assert_eq!(
        (tiny.verdict, tiny.meets_criterion, tiny.bayes_error_bound),
        (pncrit::Verdict::Insufficient, false, None)
    );
    assert_eq!((tiny.risk_at(9), tiny.risk_at(10)), (None, Some(0.05)));
    assert_matches!(report(f64::NAN), Err(Error::Overflow { .. }));
}

#[test]
fn robust_errors_scale_with_tiny_data() {
    let data = [1.2, 0.7, 3.1, 2.2, 1.9, 0.4, 2.8, 1.1];
    let [plain, tiny] = [1.0, 1e-100]
        .map(|unit| assess_with(&family::Normal, &data.map(|x| x * unit), &Options::TWO_TERMS).unwrap());
    assert_relative_eq!(
        tiny.parameters[0].robust_se * 1e100,
        plain.parameters[0].robust_se,
        max_relative = 1e-10
    );
    assert_relative_eq!(
        tiny.parameters[1].robust_se * 1e200,
        plain.parameters[1].robust_se,
        max_relative = 1e-10
    );
}

struct NaiveProbit;

#[pn_model]
impl NaiveProbit {
    fn log_likelihood(y: f64, z: f64) -> f64 {
        let p = 0.5 * erfc(-z / std::f64::consts::SQRT_2);
        y * p.ln() + (1.0 - y) * (1.0 - p).ln()
    }
    fn support() -> Support {
        Support::BINARY
    }
}

/// The Poisson family, with a Ψ that overflows where the mean is above 710.
struct NaivePoisson;

#[pn_model]
impl NaivePoisson {
    fn statistics(x: f64) -> f64 {
        x
    }
    fn log_partition(t: f64) -> f64 {
        t.exp() + 0.0 * t.exp().exp()
    }
}

#[test]
fn a_function_that_fails_is_blamed_and_not_the_data() {
    let mut rows = Vec::from_fn(200, |row| (f64::from(row % 10 < row / 20), [row as f64 / 100.0]));
    rows[150] = (1.0, [40.0]);
    assert_matches!(assess(&NaiveProbit, &rows), Err(Error::Undefined { row: Some(150), .. }));
    let error = assess(&NaivePoisson, &[900.0, 1000.0, 1100.0]).unwrap_err();
    assert_matches!(&error, Error::Undefined { function: "log_partition", point, .. } if (point[0] - 6.56).abs() < 0.05);
}

#[test]
fn a_statistic_of_ones_own_sees_the_studys_samples() {
    let truth = Truth::resample(Vec::from_fn(50, |k| (k % 7) as f64));
    let (study, mean) = (Study::new(&[80]).replicates(0..1000).options(Options::TWO_TERMS), 147.0 / 50.0);
    let results = study.statistic(&family::Poisson, &truth, |sample, fit| {
        let estimate = fit.unwrap().parameters()[0].clone();
        assert_relative_eq!(estimate.estimate, sample.iter().sum::<f64>() / 80.0, max_relative = 1e-12);
        (estimate.estimate, (estimate.estimate - mean).abs() <= 1.96 * estimate.robust_se)
    });
    let (_, results) = results.unwrap().remove(0);
    assert!((925..=965).contains(&results.iter().filter(|(_, covers)| *covers).count()));
    for ((estimate, _), loss) in results.iter().zip(study.run(&family::Poisson, &truth).unwrap().losses(80)) {
        assert_relative_eq!(loss.unwrap(), mean * (mean / estimate).ln() - mean + estimate, epsilon = 1e-8);
    }
}

/// The truth is y = x² plus a little noise. At fixed points the line is then nearly the same in every sample.
#[test]
fn a_fixed_design_has_only_the_risk_of_its_responses() {
    let draw = |&x: &f64, random: &mut Random| (x * x + 0.1 * random.sample::<f64, _>(StandardNormal), [x]);
    let truth = Truth::fixed_design(&[-1.0, 0.0, 1.0], 20_000, 1, draw).unwrap();
    let summary = Study::new(&[300]).replicates(0..2000).run(&Normal, &truth).unwrap().summary();
    // With misfit m and noise e, the residual variance is s = 2/9 + 0.01. The mean's two coefficients give
    // var(e)/s, and the spread gives var(2me + e²)/(4s²).
    let spread: f64 = 2.0 / 9.0 + 0.01;
    let c1 = 0.01 / spread + (4.0 * 2.0 / 9.0 * 0.01 + 2e-4) / (4.0 * spread * spread);
    assert_relative_eq!(summary.prediction.c1, c1, max_relative = 0.03);
    assert_relative_eq!(summary.rows[0].simulated.unwrap(), c1 / 300.0, max_relative = 0.04);
    assert!(Study::new(&[100]).run(&Normal, &truth).unwrap_err().to_string().contains("a multiple of"));
}

#[test]
fn damaged_or_foreign_parts_are_refused() {
    let part = |range| json!(Study::new(&[20, 40]).replicates(range).multinomial(&[0.3, 0.7]).unwrap());
    let read = |change: &dyn Fn(&mut Value)| {
        let mut saved = part(5..10);
        change(&mut saved);
        serde_json::from_value::<Replicates>(saved).map_err(|error| error.to_string())
    };
    let short = read(&|saved| drop(saved["outcomes"][1][1].as_array_mut().unwrap().pop()));
    assert!(short.unwrap_err().contains("4 at n = 40"));
    let negative = read(&|saved| saved["outcomes"][0][1][2]["loss"] = json!({"Ok": -3.0}));
    assert!(negative.unwrap_err().contains("replicate 7 at n = 20"));

    let merge = |second: Replicates| Replicates::merge([serde_json::from_value(part(0..5)).unwrap(), second]);
    let foreign = merge(read(&|saved| saved["generator"] = json!(1)).unwrap());
    assert_eq!(foreign, Err(MergeError::Different { first: 5, what: "version of the random libraries" }));
    // Today's libraries still draw as those of format 1 did, so such parts can be continued.
    let first_format = |saved: &mut Value| {
        saved["format"] = json!("1");
        saved.as_object_mut().unwrap().remove("generator");
    };
    assert_eq!(json!(merge(read(&first_format).unwrap()).unwrap()), part(0..10));
}
