//! Corollary 1 with the model's cumulants taken from weighted points.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::atoms::Atoms;
use super::scores::Problem;
use crate::Error;
use crate::expansion::Divergence;
use crate::family::sample::Sample;
use crate::report::Influence;

pub(super) struct Expansion {
    pub c1: f64,
    pub c2: f64,
    pub risk_mc_se: f64,
    pub influence: Influence,
    /// n times the variance of each natural parameter.
    pub variances: Vec<f64>,
}

impl Expansion {
    /// The Monte Carlo error as a share of the risk.
    pub fn relative_error(&self, n: u64) -> f64 {
        // Where the expansion is not trusted its terms may cancel, and the sum is no yardstick.
        let first = self.c1 / n as f64;
        self.risk_mc_se / (first + self.c2 / (n as f64).powi(2)).max(0.5 * first)
    }
}

fn rows(sample: &Sample<'_>) -> (DMatrix<f64>, DVector<f64>) {
    let mut centred = DMatrix::zeros(sample.rows, sample.mean.len());
    sample.fill(0..sample.rows, centred.as_mut_slice());
    (
        centred,
        DVector::from_fn(sample.rows, |row, _| sample.weights.map_or(1.0, |w| w[row]) / sample.n as f64),
    )
}

fn gram(y: &DMatrix<f64>, w: &DVector<f64>) -> DMatrix<f64> {
    DMatrix::from_fn(y.ncols(), y.nrows(), |j, r| y[(r, j)] * w[r]) * y
}

pub(super) fn covariance(sample: &Sample<'_>) -> Result<DMatrix<f64>, Error> {
    let (y, w) = rows(sample);
    Ok(gram(&y, &w))
}

pub(super) fn exact(
    problem: &Problem<'_>,
    atoms: &Atoms,
    divergence: Divergence,
) -> Result<Expansion, Error> {
    Ok(Expansion { risk_mc_se: 0.0, ..sampled(problem, atoms, divergence)? })
}

pub(super) fn sampled(
    problem: &Problem<'_>,
    atoms: &Atoms,
    divergence: Divergence,
) -> Result<Expansion, Error> {
    let p = problem.p();
    let (y, w) = rows(problem.sample);
    let y = y * problem.whitening.transpose();
    let parts = || atoms.batches.par_iter().zip(&atoms.probabilities);
    let gt: DMatrix<f64> =
        parts().map(|(b, w)| gram(&b.matrix(p).transpose(), w)).collect::<Vec<_>>().into_iter().sum();
    let white = gt.cholesky().unwrap().l().try_inverse().unwrap().transpose();
    let eigen = gram(&(&y * &white), &w).symmetric_eigen();
    let (frame, lambda) = (white * eigen.eigenvectors, eigen.eigenvalues);
    let y = y * &frame;
    let third = |z: &DMatrix<f64>, w: &DVector<f64>| {
        let mut out = DMatrix::zeros(p * p, p);
        for a in 0..p {
            out.column_mut(a).copy_from_slice(gram(z, &w.component_mul(&z.column(a))).as_slice());
        }
        out
    };
    let k3s: DMatrix<f64> = parts()
        .map(|(b, w)| third(&(b.matrix(p).transpose() * &frame), w))
        .collect::<Vec<_>>()
        .into_iter()
        .sum();
    let t1 = k3s.dot(&third(&y, &w));
    let v = DVector::from_fn(p, |c, _| (0..p).map(|a| lambda[a] * k3s[(a * p + a, c)]).sum::<f64>());
    let t2 = v.norm_squared()
        + 2.0 * (0..p * p).map(|i| lambda[i / p] * lambda[i % p] * k3s.row(i).norm_squared()).sum::<f64>();
    let sums: Vec<(f64, f64)> = parts()
        .map(|(b, w)| {
            let z = b.matrix(p).transpose() * &frame;
            let q = z.map(|z| z * z) * &lambda;
            (q.map(|q| q * q).dot(w), 0.5 * (q.add_scalar(-lambda.sum()) - z * &v).dot(w))
        })
        .collect();
    let t3 =
        3.0 * (sums.iter().map(|s| s.0).sum::<f64>() - lambda.sum().powi(2) - 2.0 * lambda.norm_squared());
    let c2 = if divergence == Divergence::Forward {
        (-8.0 * t1 + 9.0 * t2 - 3.0 * t3) / 24.0
    } else {
        (-4.0 * t1 + 3.0 * t2 - t3) / 24.0
    };
    let c1 = 0.5 * lambda.sum();
    let values = (y.map(|y| y * y).column_sum() - &y * &v).scale(0.5).add_scalar(-c1);
    let [mean, square, cube] = [1, 2, 3].map(|power| values.map(|value| value.powi(power)).dot(&w));
    let variances = ((problem.whitening.transpose() * frame).map(|f| f * f) * lambda).data.into();
    let risk_mc_se = sums.iter().map(|s| s.1 * s.1).sum::<f64>().sqrt() / problem.sample.n as f64;
    Ok(Expansion { c1, c2, risk_mc_se, influence: Influence::from_moments(mean, square, cube), variances })
}
