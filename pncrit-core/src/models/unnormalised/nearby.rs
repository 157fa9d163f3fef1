//! The family near an exact fit, from the points of its sum or its quadrature.

use nalgebra::{DMatrix, DVector, DVectorView};

use super::Distribution;
use crate::calculus::Tape;
use crate::kernels::{axpy, inner};
use crate::models::family::refit::ErasedFamily;
use crate::numerics::newton::TaylorMut;

/// The share of the mass on remote points at which θ counts as outside the domain.
const REMOTE_MASS: f64 = 1e-8;

/// θ is measured from the estimate, along the axes of its frame. Unlike the points of a fit, these are only
/// read, so that every thread of a study can share them.
pub(super) struct Nearby(Vec<Node>);

struct Node {
    /// In the frame.
    statistics: DVector<f64>,
    /// Under the fitted distribution.
    log_weight: f64,
    /// Whether it lies where a rule has stopped being accurate, so that it must keep no weight.
    is_remote: bool,
}

impl Nearby {
    pub fn new(fitted: &Distribution<'_>, mean: &[f64], axes: &DMatrix<f64>) -> Self {
        let node = |x: &[f64], log_weight: f64, is_remote: bool| {
            let mut statistics = DVector::zeros(mean.len());
            fitted.model.write_statistics(x, statistics.as_mut_slice());
            let statistics = axes.tr_mul(&(statistics - DVectorView::<f64>::from(mean)));
            (log_weight + statistics.sum()).is_finite().then_some(Node { statistics, log_weight, is_remote })
        };
        let line = fitted.margins.first().filter(|margin| margin.levels().is_none());
        let pool = fitted.pool.points.chunks(fitted.margins.len()).zip(&fitted.pool.weights);
        let nodes = pool.filter_map(|(x, &weight)| node(x, weight.ln(), line.is_some() && weight < 1e-16));
        // Far beyond the nodes, these show a θ at which the density no longer falls off.
        let probes = line.into_iter().flat_map(|margin| {
            let positions = (4..24)
                .flat_map(move |step| [-1.0, 1.0].map(|sign| sign * margin.spread() * 2.0_f64.powi(step)));
            positions.filter_map(|position| {
                let x = [margin.locate(position).0];
                let log_weight = fitted.log_density(&x).ok().filter(|&log_density| log_density < -60.0)?;
                node(&x, log_weight, true)
            })
        });
        Self(nodes.chain(probes).collect())
    }
}

impl ErasedFamily for Nearby {
    /// Weights that overflow leave Ψ not finite, and the fit then takes a shorter step.
    fn at(
        &self,
        _: &mut Tape,
        _order: usize,
        theta: &[f64],
        TaylorMut { value, gradient: mean, information }: TaylorMut<'_>,
    ) {
        let (p, mut total, mut remote) = (theta.len(), 0.0, 0.0);
        mean.fill(0.0);
        information.fill(0.0);
        for Node { statistics, log_weight, is_remote } in &self.0 {
            let statistics = statistics.as_slice();
            let weight = (log_weight + inner(theta, statistics)).exp();
            total += weight;
            remote += if *is_remote { weight } else { 0.0 };
            axpy(weight, statistics, mean);
            for (i, row) in information.chunks_mut(p).enumerate() {
                axpy(weight * statistics[i], &statistics[..=i], &mut row[..=i]);
            }
        }
        mean.iter_mut().for_each(|sum| *sum /= total);
        for (i, row) in information.chunks_mut(p).enumerate() {
            (0..=i).for_each(|j| row[j] = row[j] / total - mean[i] * mean[j]);
        }
        *value = if remote <= REMOTE_MASS * total { total.ln() } else { f64::NAN };
    }

    fn cost(&self, p: usize) -> f64 {
        (self.0.len() * (20 + 4 * p + p * p / 4)) as f64
    }
}
