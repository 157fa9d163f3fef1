//! The paper's Examples 1 and 2, and the plain distributions.

use approx::assert_relative_eq;
use pncrit::likelihood::{Beta, Gamma, Logistic, Normal, Poisson, Regression, Support};
use pncrit::nalgebra::{DMatrix, DVector};
use pncrit::{Options, Report, family, ln_gamma, pn_model};

use crate::oracle::{estimates, weights};
use crate::support::*;

fn matrix(columns: &[&[f64]]) -> DMatrix<f64> {
    DMatrix::from_fn(
        columns[0].len(),
        columns.len() + 1,
        |row, j| if j == 0 { 1.0 } else { columns[j - 1][row] },
    )
}

/// The mean of weight × x xᵀ.
fn moment(x: &DMatrix<f64>, weight: impl Fn(usize) -> f64) -> DMatrix<f64> {
    x.tr_mul(&DMatrix::from_fn(x.nrows(), x.ncols(), |row, j| weight(row) * x[(row, j)])) / x.nrows() as f64
}

#[test]
fn example_1_in_general() {
    let (a, b) = (normals(1, 500), uniforms(2, 500));
    let y = map2(&a, &normals(3, 500), |a, noise| a * a + (1.0 + a.abs()) * noise.powi(3));
    let report = Regression::new(&y, &design(500, &[&a, &b])).assess(&Normal, &Options::TWO_TERMS).unwrap();
    let (x, y) = (matrix(&[&a, &b]), DVector::from(y));
    let residuals = &y - &x * x.clone().svd(true, true).solve(&y, 0.0).unwrap();
    let [variance, fourth] = [2, 4].map(|power| residuals.map(|residual| residual.powi(power)).mean());
    let ratio = moment(&x, |_| 1.0).try_inverse().unwrap() * moment(&x, |row| residuals[row].powi(2));
    let expected = 0.5 * (ratio.trace() / variance + 0.5 * (fourth / variance.powi(2) - 1.0));
    assert_relative_eq!(report.c1, expected, max_relative = 1e-12);
}

/// Three columns, with every row crossed with every error so that the two are independent.
fn with_independent_errors(errors: &[(f64, f64)]) -> Report {
    let cross =
        |values: Vec<f64>| values.iter().flat_map(|&value| vec![value; errors.len()]).collect::<Vec<_>>();
    let (a, b) = (cross(normals(1, 16)), cross(uniforms(2, 16)));
    let y: Vec<f64> = a.iter().zip(errors.iter().cycle()).map(|(a, error)| 2.0 * a + error.0).collect();
    let shares: Vec<f64> = errors.iter().cycle().take(y.len()).map(|error| error.1 / 16.0).collect();
    Regression::new(&y, &design(y.len(), &[&a, &b]))
        .weights(&weights(&shares))
        .assess(&Normal, &Options::TWO_TERMS)
        .unwrap()
}

#[test]
fn example_1_with_independent_errors() {
    let kurtosis = (0.8 + 0.2 * 256.0) / (0.8 + 0.2 * 16.0_f64).powi(2);
    let report = with_independent_errors(&[(-1.0, 0.8), (4.0, 0.2)]);
    assert_relative_eq!(report.c1, 0.5 * (3.0 + 0.5 * (kurtosis - 1.0)), max_relative = 1e-12);
}

#[test]
fn example_1_with_kurtosis_three() {
    let report = with_independent_errors(&[(-1.0, 1.0 / 6.0), (0.0, 2.0 / 3.0), (1.0, 1.0 / 6.0)]);
    assert_relative_eq!(report.c1, (3.0 + 1.0) / 2.0, max_relative = 1e-12);
}

#[test]
fn example_2() {
    let points = normals(4, 10);
    let true_mean = |x: f64| 2.0 + x * x;
    let (mut x, mut y, mut shares) = (Vec::new(), Vec::new(), Vec::new());
    for &point in &points {
        let mut probability = (-true_mean(point)).exp();
        for count in 0..60 {
            x.push(point);
            y.push(f64::from(count));
            shares.push(probability / 10.0);
            probability *= true_mean(point) / f64::from(count + 1);
        }
    }
    let (columns, weights) = (design(600, &[&x]), weights(&shares));
    let report =
        Regression::new(&y, &columns).weights(&weights).assess(&Poisson, &Options::TWO_TERMS).unwrap();
    let (x, beta) = (matrix(&[&points]), estimates(&report));
    let fitted = |row: usize| (beta[0] + beta[1] * points[row]).exp();
    let gap = |row: usize| fitted(row) - true_mean(points[row]);
    let excess = moment(&x, fitted).try_inverse().unwrap() * moment(&x, |row| gap(row) * (gap(row) - 1.0));
    assert_relative_eq!(report.c1, 0.5 * (2.0 + excess.trace()), max_relative = 1e-10);
}

#[test]
fn an_intercept_alone_gives_the_family() {
    let positive: Vec<f64> = normals(5, 200).iter().map(|z| (0.7 * z).exp()).collect();
    let [shares, counts, flags] =
        [|y: f64| y / (2.0 + y), |y: f64| (2.0 * y).floor(), |y: f64| f64::from(y > 1.5)]
            .map(|f: fn(f64) -> f64| positive.iter().copied().map(f).collect::<Vec<_>>());
    let constant = design(200, &[]);
    for options in DIRECTIONS.map(towards) {
        macro_rules! compare {
            ($($data:ident: $regression:ident, $family:ident;)*) => {$(
                let report = Regression::new(&$data, &constant).assess(&$regression, &options).unwrap();
                assert_same_risk(&report, &family::assess_with(&family::$family, &$data, None, &options).unwrap(), 1e-9);
            )*};
        }
        compare! {
            positive: Normal, Normal;
            positive: Gamma, Gamma;
            shares: Beta, Beta;
            counts: Poisson, Poisson;
            flags: Logistic, Bernoulli;
        }
    }
}

#[test]
fn truncated_counts_agree_with_their_exponential_family() {
    struct ByLikelihood;

    #[pn_model]
    impl ByLikelihood {
        fn log_likelihood(y: f64, log_rate: f64) -> f64 {
            if y < 1.0 {
                return f64::NEG_INFINITY;
            }
            y * log_rate - log_rate.exp().exp_m1().ln() - ln_gamma(y + 1.0)
        }
        fn support() -> Support {
            Support::Counts
        }
    }

    struct ByStatistic;

    #[pn_model]
    impl ByStatistic {
        fn statistics(y: f64) -> f64 {
            y
        }
        fn log_partition(log_rate: f64) -> f64 {
            log_rate.exp().exp_m1().ln()
        }
        fn log_base_measure(y: f64) -> f64 {
            -ln_gamma(y + 1.0)
        }
    }

    let counts: Vec<f64> = normals(9, 200).iter().map(|z| (0.6 * z).exp().ceil()).collect();
    let found = Regression::new(&counts, &design(200, &[])).assess(&ByLikelihood, &Options::TWO_TERMS);
    assert_same_risk(&found.unwrap(), &family::assess(&ByStatistic, &counts).unwrap(), 1e-8);
}
