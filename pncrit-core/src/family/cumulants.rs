//! Corollary 1 for a family: the data's cumulants from its rows, and the model's from Ψ.

use nalgebra::{DMatrix, DVector};

use super::sample::Sample;
use crate::Error;
use crate::calculus::Tape;
use crate::expansion::Divergence;
use crate::report::Influence;

/// The coefficients of the risk, and the frame in which they were found.
pub struct Expansion {
    pub c1: f64,
    pub c2: f64,
    pub influence: Influence,
    /// Column-major directions in θ, along which the estimate varies independently.
    pub directions: Vec<f64>,
    /// n times its variance along each.
    pub variances: Vec<f64>,
}

/// The expansion at the θ that is on the tape, where Ψ″ is `covariance`.
pub fn expand(
    tape: &mut Tape,
    covariance: &[f64],
    sample: &Sample<'_>,
    divergence: Divergence,
) -> Result<Expansion, Error> {
    let p = sample.mean.len();
    let mut centred = DMatrix::zeros(sample.rows, p);
    sample.fill(0..sample.rows, centred.as_mut_slice());
    let shares =
        DVector::from_fn(sample.rows, |row, _| sample.weights.map_or(1.0, |w| w[row]) / sample.n as f64);
    let overflow = || Error::Overflow { what: "the covariance of the statistics".into() };
    let root = DMatrix::from_column_slice(p, p, covariance).cholesky().ok_or_else(overflow)?.unpack();
    let whitening = root.solve_lower_triangular(&DMatrix::identity(p, p)).ok_or_else(overflow)?.transpose();
    let white = centred * &whitening;
    let weighted = DMatrix::from_fn(p, sample.rows, |j, row| white[(row, j)] * shares[row]);
    let eigen = (weighted * &white).try_symmetric_eigen(f64::EPSILON, 1000 * p).ok_or_else(overflow)?;
    let (directions, y) = (whitening * &eigen.eigenvectors, white * &eigen.eigenvectors);
    let variances: Vec<f64> = eigen.eigenvalues.iter().map(|value| value.max(0.0)).collect();

    let mut third = vec![0.0; p * (p + 1) * (p + 2) / 6];
    let t3 = 3.0 * tape.third_and_fourth(directions.as_slice(), &variances, &mut third);
    let (mut t1, mut t2, mut trace) = (0.0, 0.0, DVector::<f64>::zeros(p));
    for (i, j, k) in (0..p * p * p).map(|index| (index / p / p, index / p % p, index % p)) {
        let mut sorted = [i, j, k];
        sorted.sort_unstable();
        let [c, b, a] = sorted;
        let entry = third[a * (a + 1) * (a + 2) / 6 + b * (b + 1) / 2 + c];
        t1 += entry
            * (0..sample.rows).map(|row| shares[row] * y[(row, i)] * y[(row, j)] * y[(row, k)]).sum::<f64>();
        t2 += 2.0 * variances[i] * variances[j] * entry * entry;
        trace[k] += if i == j { variances[i] * entry } else { 0.0 };
    }
    t2 += trace.norm_squared();
    let c2 = match divergence {
        Divergence::Forward => (-8.0 * t1 + 9.0 * t2 - 3.0 * t3) / 24.0,
        Divergence::Reverse => (-4.0 * t1 + 3.0 * t2 - t3) / 24.0,
    };
    let c1 = 0.5 * variances.iter().sum::<f64>();
    let values = DVector::from_fn(sample.rows, |row, _| {
        0.5 * (y.row(row).norm_squared() - y.row(row).tr_dot(&trace)) - c1
    });
    let [mean, square, cube] = [1, 2, 3].map(|power| values.map(|value| value.powi(power)).dot(&shares));
    let influence = Influence::from_moments(mean, square, cube);
    Ok(Expansion { c1, c2, influence, directions: directions.data.into(), variances })
}
