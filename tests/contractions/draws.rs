//! Corollary 1 from data and draws.

use pncrit::Divergence::Forward;
use pncrit::expansion::{DrawsError, DrawsOptions, Frame, Sample, corollary1, from_draws, plug_in};
use pncrit::nalgebra::{DMatrix, DVector};
use pncrit::tensor::{Precision, Symmetry, Tensor, Workspace};
use rand::prelude::*;
use rand_distr::Gamma;

use crate::assert_close;

const SHAPE: f64 = 6.0;

/// Independent gamma coordinates. Each row repeats the last with the probability `stickiness`.
fn gamma(seed: u64, rows: usize, p: usize, scale: f64, stickiness: f64) -> DMatrix<f64> {
    let (mut rng, law) = (SmallRng::seed_from_u64(seed), Gamma::new(SHAPE, scale).unwrap());
    let mut draws = DMatrix::zeros(rows, p);
    for row in 0..rows {
        let stays = row > 0 && rng.random_bool(stickiness);
        (0..p).for_each(|j| draws[(row, j)] = if stays { draws[(row - 1, j)] } else { rng.sample(law) });
    }
    draws
}

/// The second, third and fourth cumulants, by plain loops.
fn cumulants(rows: &DMatrix<f64>, weights: &DVector<f64>, highest: usize) -> Vec<Tensor> {
    let (p, shares) = (rows.ncols(), weights / weights.sum());
    let mean = shares.transpose() * rows;
    let moment = |at: &[usize]| {
        (0..rows.nrows())
            .map(|r| at.iter().fold(shares[r], |term, &j| term * (rows[(r, j)] - mean[j])))
            .sum::<f64>()
    };
    let second = DMatrix::from_fn(p, p, |i, j| moment(&[i, j]));
    let cumulant = |at: &[usize]| match *at {
        [i, j, k, l] => {
            moment(at)
                - second[(i, j)] * second[(k, l)]
                - second[(i, k)] * second[(j, l)]
                - second[(i, l)] * second[(j, k)]
        }
        _ => moment(at),
    };
    (2..=highest)
        .map(|order| Tensor::from_fn(&vec![p; order], Symmetry::full(order), cumulant).unwrap())
        .collect()
}

fn dense(data: &[Tensor], model: &[Tensor]) -> corollary1::terms::Outputs<f64> {
    let inputs = corollary1::terms::Inputs {
        G: &data[0],
        K3: &data[1],
        Gt: &model[0],
        K3s: &model[1],
        K4s: &model[2],
    };
    corollary1::terms(&mut Workspace::new(), inputs).unwrap()
}

fn all(terms: corollary1::terms::Outputs<f64>) -> [f64; 4] {
    [terms.c1, terms.t1, terms.t2, terms.t3]
}

fn plugged(
    data: &DMatrix<f64>,
    draws: &DMatrix<f64>,
    precision: Precision,
) -> corollary1::terms::Outputs<f64> {
    plug_in(&mut Workspace::new(), Sample::from_matrix(data), Sample::from_matrix(draws), precision).unwrap()
}

#[test]
fn rows_agree_with_dense_tensors_on_both_routes() {
    // In the last case the rows are so few that the plan takes Gram matrices, and G is singular.
    for (p, n, count) in [(1, 30, 50), (7, 300, 1200), (23, 40, 600), (60, 9, 100)] {
        let (data, draws) = (gamma(1, n, p, 1.3, 0.0), gamma(2, count, p, 1.0, 0.0));
        let [frequencies, weights] =
            [n, count].map(|rows| gamma(3, rows, 1, 1.0, 0.0).column(0).into_owned());
        let by_rows = draws.transpose();
        let samples = (
            Sample::from_matrix(&data).weighted(frequencies.as_slice()),
            Sample::from_rows(p, by_rows.as_slice()).weighted(weights.as_slice()),
        );
        let found = plug_in(&mut Workspace::new(), samples.0, samples.1, Precision::Full).unwrap();
        assert_close(
            &all(found),
            &all(dense(&cumulants(&data, &frequencies, 3), &cumulants(&draws, &weights, 4))),
            1e-10,
        );
    }
}

#[test]
fn offsets_and_collinearity_cost_no_digits() {
    // Whole numbers keep both changes of statistics exact, so any difference is the method's own.
    let p = 5;
    let [data, draws] =
        [(1, 400), (2, 3000)].map(|(seed, rows)| gamma(seed, rows, p, 30.0, 0.0).map(f64::round));
    let expected = all(plugged(&data, &draws, Precision::Full));
    let mixing = DMatrix::from_fn(p, p, |i, j| if i == 0 { 1e6 } else { f64::from(i == j) });
    let [data, draws] = [data, draws].map(|rows| (rows * &mixing).add_scalar(1e15));
    let covariance =
        cumulants(&draws, &DVector::repeat(3000, 1.0), 2)[0].to_matrix().unwrap().symmetric_eigenvalues();
    assert!(covariance.max() / covariance.min() > 1e12);
    assert_close(&all(plugged(&data, &draws, Precision::Full)), &expected, 1e-9);
}

#[test]
fn the_frame_solves_the_eigenproblem() {
    let (data, draws) = (gamma(1, 50, 6, 2.0, 0.0), gamma(2, 80, 6, 1.0, 0.0));
    let [g, gt] = [&data, &draws]
        .map(|rows| cumulants(rows, &DVector::repeat(rows.nrows(), 1.0), 2)[0].to_matrix().unwrap());
    let of_samples =
        Frame::of_samples(&mut Workspace::new(), Sample::from_matrix(&data), Sample::from_matrix(&draws));
    for frame in [Frame::new(&gt, &g).unwrap(), of_samples.unwrap()] {
        let rotated = |matrix: &DMatrix<f64>| frame.directions().transpose() * matrix * frame.directions();
        assert_close(rotated(&gt).as_slice(), DMatrix::identity(6, 6).as_slice(), 1e-12);
        assert_close(
            rotated(&g).as_slice(),
            DMatrix::from_diagonal(&frame.variances().to_vector().unwrap()).as_slice(),
            1e-12,
        );
    }
}

/// Gamma coordinates of known shape are an exponential family in x, with the cumulants
/// (k − 1)! · shape · scale^k. The draws come from scale 1, which is near the estimate but not at it.
fn coverage(p: usize, count: usize, stickiness: f64) {
    let data = gamma(0, 300, p, 1.05, 0.0);
    let exact = |order: usize| {
        let diagonal = |j: usize| {
            (1..order).product::<usize>() as f64 * SHAPE * (data.column(j).mean() / SHAPE).powi(order as i32)
        };
        let entry = |at: &[usize]| if at[0] == at[order - 1] { diagonal(at[0]) } else { 0.0 };
        Tensor::from_fn(&vec![p; order], Symmetry::full(order), entry).unwrap()
    };
    let truth = dense(&cumulants(&data, &DVector::repeat(300, 1.0), 3), &[2, 3, 4].map(exact));
    let repeat = |seed: u64| {
        let draws = gamma(seed, count, p, 1.0, stickiness);
        let found =
            from_draws(Sample::from_matrix(&data), Sample::from_matrix(&draws), &DrawsOptions::default())
                .unwrap();
        [(found.c1 - truth.c1, found.c1_se()), (found.c2 - truth.c2(Forward), found.c2_se())]
    };
    let repeats: Vec<_> = (1..=200).map(repeat).collect();
    for coefficient in 0..2 {
        let errors = || repeats.iter().map(|repeat| repeat[coefficient]);
        let covered = errors().filter(|(error, se)| error.abs() <= 2.0 * se).count();
        let (bias, se) =
            errors().fold((0.0, 0.0), |(bias, mean), (error, se)| (bias + error / 200.0, mean + se / 200.0));
        assert!((180..200).contains(&covered), "c{} is covered {covered} times in 200", coefficient + 1);
        assert!(f64::abs(bias) < 0.25 * se, "c{} has the bias {bias} beside the error {se}", coefficient + 1);
    }
}

#[test]
fn errors_cover_the_truth_for_independent_draws() {
    coverage(3, 10_000, 0.0);
}

#[test]
fn errors_cover_the_truth_for_autocorrelated_draws() {
    coverage(3, 6_000, 0.7);
}

#[test]
fn errors_cover_the_truth_where_the_plug_in_bias_is_large() {
    coverage(12, 4_000, 0.0);
}

#[test]
fn single_precision_rounds_far_below_the_monte_carlo_error() {
    let (data, draws) = (gamma(1, 3000, 30, 1.0, 0.0), gamma(2, 20_000, 30, 1.0, 0.0));
    let run = |precision| {
        from_draws(
            Sample::from_matrix(&data),
            Sample::from_matrix(&draws),
            &DrawsOptions { precision, ..DrawsOptions::default() },
        )
        .unwrap()
    };
    let (single, full) = (run(Precision::Single), run(Precision::Full));
    assert_ne!(single.c2, full.c2);
    assert!((single.c2 - full.c2).abs() < 0.001 * full.c2_se());
}

#[test]
fn unusable_draws_are_refused() {
    let data = gamma(1, 200, 3, 1.0, 0.0);
    let error = |draws: &DMatrix<f64>| {
        from_draws(Sample::from_matrix(&data), Sample::from_matrix(draws), &DrawsOptions::default())
            .unwrap_err()
    };
    let changed = |change: fn(&mut DMatrix<f64>)| {
        let mut draws = gamma(2, 4000, 3, 1.0, 0.0);
        change(&mut draws);
        error(&draws)
    };
    assert!(matches!(
        changed(|draws| draws.column_mut(1).scale_mut(0.4)),
        DrawsError::TooFar { statistic: 1, .. }
    ));
    assert!(matches!(
        changed(|draws| draws.column_mut(2).add_scalar_mut(1e4)),
        DrawsError::TooFar { statistic: 2, .. }
    ));
    assert!(matches!(
        changed(|draws| draws[(3210, 2)] = f64::NAN),
        DrawsError::NonFinite { row: 3210, statistic: 2, .. }
    ));
    assert!(matches!(
        changed(|draws| draws[(0, 1)] = f64::INFINITY),
        DrawsError::NonFinite { row: 0, statistic: 1, .. }
    ));
    assert!(matches!(
        changed(|draws| draws.set_column(2, &(draws.column(0) - draws.column(1)))),
        DrawsError::Collinear { statistic: 2, .. }
    ));
    assert!(matches!(
        changed(|draws| draws.column_mut(0).fill(0.1)),
        DrawsError::Collinear { statistic: 0, .. }
    ));
    assert!(matches!(error(&gamma(2, 4000, 3, 1.0, 0.99)), DrawsError::TooFewDraws { .. }));
    assert!(matches!(error(&gamma(2, 30, 3, 1.0, 0.0)), DrawsError::TooFewDraws { .. }));
    assert_eq!(error(&gamma(2, 4000, 2, 1.0, 0.0)), DrawsError::Statistics { data: 3, draws: 2 });
}
