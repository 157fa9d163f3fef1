//! Families against results derived on paper.

use std::f64::consts::TAU;

use approx::assert_relative_eq;
use pncrit::calculus::{ln_gamma, polygamma};
use pncrit::expansion::Divergence::{Forward, Reverse};
use pncrit::family::*;
use pncrit::nalgebra::{DMatrix, DVector};
use pncrit::report::{Options, Report};

use crate::support::*;

fn weighted<M: Family<Observation = f64>>(model: &M, values: &[f64], weights: &[f64]) -> Report {
    assess_with(model, values, Some(weights), &Options::TWO_TERMS).unwrap()
}

fn assert_coefficients(report: &Report, c1: f64, c2: f64) {
    assert_relative_eq!(report.c1, c1, max_relative = 1e-10);
    assert_relative_eq!(report.c2, c2, max_relative = 1e-10, epsilon = 1e-12);
}

// Corollary 1 sees three moments of the statistics, so Gauss's quadrature rule for a distribution is a
// sample that is exactly well specified.

#[test]
fn exponential_well_specified() {
    let root = 2_f64.sqrt();
    let weights = [2.0 + root, 2.0 - root].map(|weight| (weight * 1e14).round());
    assert_coefficients(&weighted(&Exponential, &[2.0 - root, 2.0 + root], &weights), 0.5, 11.0 / 12.0);
}

#[test]
fn normal_well_specified() {
    let root = 6_f64.sqrt();
    let (near, far) = ((3.0 - root).sqrt(), (3.0 + root).sqrt());
    let weights = [3.0 - root, 3.0 + root, 3.0 + root, 3.0 - root].map(|weight| (weight * 1e14).round());
    let values = [-far, -near, near, far].map(|z| 5.0 + 2.0 * z);
    assert_coefficients(&weighted(&Normal, &values, &weights), 1.0, 61.0 / 12.0);
    assert_coefficients(&weighted(&PlainNormal, &values, &weights), 1.0, 61.0 / 12.0);
}

#[test]
fn poisson_well_specified() {
    // The two-point rule for Poisson(2) puts 2/3 on 1 and 1/3 on 4.
    let report = weighted(&Poisson, &[1.0, 4.0], &[20.0, 10.0]);
    assert_coefficients(&report, 0.5, 5.0 / 24.0);
    let log_likelihood = 60.0 * 2_f64.ln() - 60.0 - 10.0 * 24_f64.ln();
    assert_relative_eq!(report.log_likelihood.unwrap(), log_likelihood, max_relative = 1e-13);
    assert_relative_eq!(report.parameters[0].robust_se, (2.0_f64 / 30.0).sqrt(), max_relative = 1e-12);
}

fn correlated(n: usize, d: usize) -> DMatrix<f64> {
    let mixing = DMatrix::from_fn(d, d, |i, j| if i == j { 1.0 } else { 0.3 / (1 + i + 2 * j) as f64 });
    mixing * DMatrix::from_vec(d, n, skewed(n * d, 1))
}

fn mean_and_covariance(columns: &DMatrix<f64>) -> (DVector<f64>, DMatrix<f64>) {
    let (mean, n) = (columns.column_mean(), columns.ncols() as f64);
    let covariance = columns * columns.transpose() / n - &mean * mean.transpose();
    (mean, covariance)
}

#[test]
fn quadratic_family_has_no_second_term() {
    let data = correlated(50, 3);
    let hessian = DMatrix::from_row_slice(3, 3, &[2.0, 0.5, 0.1, 0.5, 1.0, -0.2, 0.1, -0.2, 3.0]);
    let rows: Vec<&[f64]> = data.as_slice().chunks(3).collect();
    let report = assess(&Quadratic::new(&hessian).unwrap(), &rows).unwrap();
    let (mean, covariance) = mean_and_covariance(&data);
    let trace = (hessian.clone().try_inverse().unwrap() * covariance).trace();
    assert_coefficients(&report, 0.5 * trace, 0.0);
    let log_likelihood = -25.0 * (3.0 * TAU.ln() + hessian.determinant().ln() + trace);
    assert_relative_eq!(report.log_likelihood.unwrap(), log_likelihood, max_relative = 1e-12);
    assert_relative_eq!(report.parameters[2].estimate, mean[2], max_relative = 1e-12);
}

#[test]
fn multivariate_normal_follows_mardias_kurtosis() {
    let (n, d) = (120, 4);
    let data = correlated(n, d);
    let rows: Vec<&[f64]> = data.as_slice().chunks(d).collect();
    let report = assess(&MultivariateNormal::new(["a", "b", "c", "d"]), &rows).unwrap();
    let (mean, covariance) = mean_and_covariance(&data);
    let precision = covariance.clone().try_inverse().unwrap();
    let distances = data.column_iter().map(|x| (x - &mean).dot(&(&precision * (x - &mean))));
    let kurtosis = distances.map(|distance| distance * distance).sum::<f64>() / n as f64;
    assert_relative_eq!(report.c1, (d as f64 + kurtosis) / 4.0, max_relative = 1e-11);
    let log_likelihood = -0.5 * n as f64 * (d as f64 * (TAU.ln() + 1.0) + covariance.determinant().ln());
    assert_relative_eq!(report.log_likelihood.unwrap(), log_likelihood, max_relative = 1e-12);

    let named = |name: &str| report.parameters.iter().find(|it| it.name == name).unwrap();
    assert_relative_eq!(named("mean(c)").estimate, mean[2], max_relative = 1e-12);
    assert_relative_eq!(
        named("mean(c)").robust_se,
        (covariance[(2, 2)] / n as f64).sqrt(),
        max_relative = 1e-10
    );
    let products = DVector::from_iterator(n, data.column_iter().map(|x| (x[1] - mean[1]) * (x[3] - mean[3])));
    assert_relative_eq!(named("cov(b, d)").estimate, products.mean(), max_relative = 1e-10);
    assert_relative_eq!(
        named("cov(b, d)").robust_se,
        (products.variance() / n as f64).sqrt(),
        max_relative = 1e-10
    );
}

#[test]
fn multivariate_normal_well_specified_follows_the_wishart_risk() {
    // Products of the four-point rule match the normal's moments up to degree 7 in each variable.
    let (d, root) = (3, 6_f64.sqrt());
    let nodes = [(-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0), (1.0, 1.0)]
        .map(|(sign, far): (f64, f64)| (sign * (3.0 + far * root).sqrt(), (3.0 - far * root) / 12.0));
    let picks = |index: usize| [index % 4, index / 4 % 4, index / 16].map(|digit| nodes[digit]);
    let rows: Vec<[f64; 3]> = (0..64).map(|index| picks(index).map(|(node, _)| node)).collect();
    let weights: Vec<f64> =
        (0..64).map(|index| (picks(index).iter().map(|it| it.1).product::<f64>() * 8e15).round()).collect();
    let report =
        assess_with(&MultivariateNormal::new(["a", "b", "c"]), &rows, Some(&weights), &Options::TWO_TERMS)
            .unwrap();
    // The exact risk is ½[d(n+1)/(n−d−2) − d + Σ ψ((n−i)/2) − d ln(n/2)]; these are its first two terms.
    let d = f64::from(d);
    let from_digamma: f64 = (1..=3).map(f64::from).map(|i| i * i / 2.0 + i + 1.0 / 3.0).sum();
    assert_coefficients(&report, d * (d + 3.0) / 4.0, 0.5 * (d * (d + 3.0) * (d + 2.0) - from_digamma));
}

#[test]
fn a_written_multinomial_matches_the_closed_forms() {
    for p in [1, 3, 4, 7, 8, 21] {
        let counts: Vec<f64> = (0..=p).map(|cell| (3 + cell * cell * 7 % 23) as f64).collect();
        let cells: Vec<usize> = (0..=p).collect();
        let reciprocals = counts.iter().sum::<f64>() * counts.iter().map(|count| count.recip()).sum::<f64>();
        let forms = [
            (Forward, (5.0 * reciprocals - 6.0 * p as f64 - 5.0) / 12.0),
            (Reverse, (reciprocals - 1.0) / 12.0),
        ];
        for (divergence, c2) in forms {
            let written = assess_with(&Categorical(p), &cells, Some(&counts), &towards(divergence)).unwrap();
            let table = assess_counts(&counts, None, &towards(divergence)).unwrap();
            assert_coefficients(&written, p as f64 / 2.0, c2);
            assert_coefficients(&table, p as f64 / 2.0, c2);
            assert_relative_eq!(written.tic.unwrap(), table.tic.unwrap(), max_relative = 1e-12);
        }
    }
}

#[test]
fn bernoulli_is_a_table_of_two_cells() {
    let table = assess_counts(&[70.0, 12.0], None, &towards(Forward)).unwrap();
    let report = weighted(&Bernoulli, &[0.0, 1.0], &[70.0, 12.0]);
    assert_coefficients(&report, table.c1, table.c2);
    assert_relative_eq!(report.parameters[0].robust_se, table.parameters[1].robust_se, max_relative = 1e-12);
}

#[test]
fn gamma_solves_the_likelihood_equations() {
    let data = skewed(300, 2);
    let (report, plain) = (assess(&Gamma, &data).unwrap(), assess(&PlainGamma, &data).unwrap());
    assert_coefficients(&report, plain.c1, plain.c2);
    let (shape, rate) = (report.parameters[0].estimate, report.parameters[1].estimate);
    let (sum, log_sum) = (data.iter().sum::<f64>(), data.iter().map(|x| x.ln()).sum::<f64>());
    assert_relative_eq!(shape / rate, sum / 300.0, max_relative = 1e-13);
    assert_relative_eq!(polygamma(shape)[0] - rate.ln(), log_sum / 300.0, max_relative = 1e-12);
    let log_likelihood = 300.0 * (shape * rate.ln() - ln_gamma(shape)) + (shape - 1.0) * log_sum - rate * sum;
    assert_relative_eq!(report.log_likelihood.unwrap(), log_likelihood, max_relative = 1e-12);
    assert_relative_eq!(plain.log_likelihood.unwrap(), log_likelihood, max_relative = 1e-12);
}

#[test]
fn beta_is_a_dirichlet_of_two_parts() {
    let data = draw(rand_distr::Beta::new(0.6, 4.0).unwrap(), 200, 3);
    let pairs: Vec<[f64; 2]> = data.iter().map(|&x| [x, 1.0 - x]).collect();
    let (beta, dirichlet) = (assess(&Beta, &data).unwrap(), assess(&Dirichlet::new(2), &pairs).unwrap());
    assert_coefficients(&beta, dirichlet.c1, dirichlet.c2);
    let (a, b) = (beta.parameters[0].estimate, beta.parameters[1].estimate);
    let mean_log = data.iter().map(|x| x.ln()).sum::<f64>() / 200.0;
    assert_relative_eq!(polygamma(a)[0] - polygamma(a + b)[0], mean_log, max_relative = 1e-12);
}

#[test]
fn the_standard_error_matches_the_spread_of_the_risk() {
    let check = |assess: &dyn Fn(Vec<f64>) -> Report| {
        let uniform = rand_distr::Uniform::new(1.0, 3.0).unwrap();
        let reports: Vec<Report> = (0..200).map(|seed| assess(draw(uniform, 2000, seed))).collect();
        let risks = DVector::from_iterator(200, reports.iter().map(|report| report.risk));
        let mean_se = reports.iter().map(|report| report.risk_se).sum::<f64>() / 200.0;
        assert_relative_eq!(mean_se / risks.variance().sqrt(), 1.0, epsilon = 0.15);
    };
    check(&|data| assess(&Gamma, &data).unwrap());
    check(&|data| assess(&Normal, &data).unwrap());
    check(&|data| assess(&Exponential, &data).unwrap());
    check(&|data| {
        let squares: Vec<f64> = data.iter().map(|x| x.powi(6)).collect();
        let binning = Binning { bins: Some(5), range: Some((0.0, 729.0)), ..Binning::default() };
        histogram(&squares, &binning, &Options::TWO_TERMS).unwrap().report
    });
}

#[test]
fn a_population_that_is_the_model_itself() {
    use pncrit::tensor::{Symmetry, Tensor};
    let mut population = Population::default();
    // The last size is large enough to be split between threads.
    for p in [1, 4, 13, 4, 83] {
        let total: f64 = (0..=p).map(|cell| (2 + cell % 5) as f64).sum();
        let share = |index: usize| (2 + (index + 1) % 5) as f64 / total;
        let theta: Vec<f64> = (0..p).map(|index| (share(index) * total / 2.0).ln()).collect();
        let moment = |index: &[usize]| {
            let at = |cell: usize| index.iter().map(|&i| f64::from(i == cell) - share(i)).product::<f64>();
            (0..p).map(|cell| share(cell) * at(cell)).sum::<f64>() + 2.0 / total * at(p)
        };
        let [g, k3] =
            [2, 3].map(|order| Tensor::from_fn(&vec![p; order], Symmetry::full(order), moment).unwrap());
        let terms = population.terms(&Categorical(p), &theta, &g, &k3).unwrap();
        let reciprocals = total / 2.0 + (0..p).map(|index| share(index).recip()).sum::<f64>();
        assert_relative_eq!(terms.c1, p as f64 / 2.0, max_relative = 1e-10);
        assert_relative_eq!(terms.c2(Reverse), (reciprocals - 1.0) / 12.0, max_relative = 1e-10);
    }
}
