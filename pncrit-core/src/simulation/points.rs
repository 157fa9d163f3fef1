//! The log-partition of a family that is known through weighted points.

use super::family::ErasedFamily;
use crate::Error;
use crate::calculus::Tape;
use crate::cholesky::Cholesky;
use crate::fitting::singular_information;
use crate::kernels::{axpy, inner};
use crate::unnormalised::WeightedPoint;

/// The share of the mass on remote points at which θ counts as outside the domain.
const REMOTE_MASS: f64 = 1e-8;

/// θ is measured from the population's estimate, where the statistics are centred and whitened.
pub(super) struct Points {
    points: Vec<WeightedPoint>,
    mean: Vec<f64>,
    factor: Cholesky,
}

impl Points {
    pub fn new(mut points: Vec<WeightedPoint>, p: usize) -> Result<Self, Error> {
        let (origin, mut moments) = (vec![0.0; p], vec![0.0; p + p * p + 1]);
        tilted_moments(&points, &origin, &mut moments);
        let mean = moments[..p].to_vec();
        // The covariance is taken again about the mean, so that an offset costs no digits.
        points.iter_mut().for_each(|point| axpy(-1.0, &mean, &mut point.statistics));
        tilted_moments(&points, &origin, &mut moments);
        let factor = Cholesky::of(&moments[p..p + p * p], 0.0).map_err(|_| singular_information())?;
        for point in &mut points {
            factor.whiten(&mut point.statistics);
        }
        Ok(Self { points, mean, factor })
    }

    pub fn whiten(&self, statistics: &mut [f64]) {
        axpy(-1.0, &self.mean, statistics);
        self.factor.whiten(statistics);
    }
}

impl ErasedFamily for Points {
    fn at(&self, _: &mut Tape, theta: &[f64], out: &mut [f64]) {
        tilted_moments(&self.points, theta, out);
    }
}

/// As [`ErasedFamily::at`]. Weights that overflow leave Ψ not finite, and the fit then takes a shorter step.
fn tilted_moments(points: &[WeightedPoint], theta: &[f64], out: &mut [f64]) {
    let (p, mut total, mut remote) = (theta.len(), 0.0, 0.0);
    out.fill(0.0);
    let (mean, rest) = out.split_at_mut(p);
    let (covariance, value) = rest.split_at_mut(p * p);
    for WeightedPoint { statistics, log_weight, is_remote } in points {
        let weight = (log_weight + inner(theta, statistics)).exp();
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
