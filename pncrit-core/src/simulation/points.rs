//! The log-partition of a family that is known through weighted points.

use nalgebra::{DMatrix, DVector};

use super::family::LogPartition;
use crate::Error;
use crate::calculus::Tape;
use crate::kernels::axpy;
use crate::likelihood::passes::dot;
use crate::unnormalised::WeightedPoint;

/// The share of the mass on remote points at which θ counts as outside the domain.
const REMOTE_MASS: f64 = 1e-8;

/// θ is measured from the population's estimate, where the statistics are centred and whitened.
pub(super) struct Points {
    points: Vec<WeightedPoint>,
    mean: DVector<f64>,
    root: DMatrix<f64>,
}

impl Points {
    pub fn new(mut points: Vec<WeightedPoint>, p: usize) -> Result<Self, Error> {
        let (mut mean, mut covariance) = (DVector::zeros(p), DMatrix::zeros(p, p));
        points.iter().for_each(|point| axpy(point.log_weight.exp(), &point.statistics, mean.as_mut_slice()));
        for point in &points {
            let centred = DVector::from_column_slice(&point.statistics) - &mean;
            covariance.syger(point.log_weight.exp(), &centred, &centred, 1.0);
        }
        let singular = || Error::Overflow { what: "the inverse of the information".into() };
        let mut whole =
            Self { points: Vec::new(), mean, root: covariance.cholesky().ok_or_else(singular)?.unpack() };
        points.iter_mut().for_each(|point| whole.whiten(&mut point.statistics));
        whole.points = points;
        Ok(whole)
    }

    pub fn whiten(&self, statistics: &mut [f64]) {
        let mut vector = nalgebra::DVectorViewMut::<f64>::from(statistics);
        vector -= &self.mean;
        self.root.solve_lower_triangular_mut(&mut vector);
    }
}

impl LogPartition for Points {
    fn at(&self, _: &mut Tape, theta: &[f64], out: &mut [f64]) {
        let (p, mut total, mut remote) = (theta.len(), 0.0, 0.0);
        out.fill(0.0);
        let (mean, rest) = out.split_at_mut(p);
        let (covariance, value) = rest.split_at_mut(p * p);
        for WeightedPoint { statistics, log_weight, is_remote } in &self.points {
            let weight = (log_weight + dot(theta, statistics)).exp();
            total += weight;
            remote += if *is_remote { weight } else { 0.0 };
            axpy(weight, statistics, mean);
            for (i, row) in covariance.chunks_mut(p).enumerate() {
                axpy(weight * statistics[i], &statistics[..=i], &mut row[..=i]);
            }
        }
        mean.iter_mut().for_each(|sum| *sum /= total);
        for (i, row) in covariance.chunks_mut(p).enumerate() {
            (0..=i).for_each(|j| row[j] = row[j] / total - mean[i] * mean[j]);
        }
        value[0] = if remote <= REMOTE_MASS * total { total.ln() } else { f64::NAN };
    }
}
