//! Distributions of proportions. The natural parameters are the shapes minus 1.

use crate::calculus::{ln_beta, ln_gamma, vectorised};
use crate::pn_model;

/// Shapes that nearly give these mean logarithms, from ψ(a) ≈ ln(a − ½).
fn start(mean_logs: &[f64]) -> Vec<f64> {
    let slack = 1.0 - mean_logs.iter().map(|log| log.exp()).sum::<f64>();
    mean_logs.iter().map(|log| 0.5 * (mean_logs.len() - 1) as f64 * log.exp() / slack - 0.5).collect()
}

/// The beta distribution on 0 < x < 1. It reports the two shapes.
#[derive(Clone, Copy, Debug)]
pub struct Beta;

#[pn_model]
impl Beta {
    const NAME: &str = "beta";
    const STATISTIC_NAMES: [&str; 2] = ["ln x", "ln(1 − x)"];
    const PARAMETER_NAMES: [&str; 2] = ["shape a", "shape b"];

    #[inline(always)]
    fn statistics(x: f64) -> [f64; 2] {
        [vectorised::ln(x), vectorised::ln_1p(-x)]
    }
    fn log_partition([a, b]: [f64; 2]) -> f64 {
        ln_beta(a + 1.0, b + 1.0)
    }
    fn in_support(x: f64) -> bool {
        x > 0.0 && x < 1.0
    }
    fn start(mean: &[f64]) -> Vec<f64> {
        start(mean)
    }
    fn parameters([a, b]: [f64; 2]) -> [f64; 2] {
        [a + 1.0, b + 1.0]
    }
}

/// The Dirichlet distribution on positive proportions that sum to 1, within 10⁻⁶. It reports the shapes.
#[derive(Clone, Copy, Debug)]
pub struct Dirichlet {
    parts: usize,
}

#[pn_model]
impl Dirichlet {
    /// The family for rows of this many proportions.
    pub fn new(parts: usize) -> Self {
        Self { parts }
    }

    fn statistics(x: &[f64]) -> impl Iterator<Item = f64> {
        // Dividing by the total removes what rounding added to it.
        let total: f64 = x.iter().sum();
        x.iter().map(move |part| (part / total).ln())
    }
    fn log_partition(theta: &[f64]) -> f64 {
        let shapes = theta.iter().map(|t| t + 1.0);
        shapes.clone().map(ln_gamma).sum::<f64>() - ln_gamma(shapes.sum::<f64>())
    }
    fn in_support(&self, x: &[f64]) -> bool {
        x.len() == self.parts
            && x.iter().all(|&part| part > 0.0)
            && (x.iter().sum::<f64>() - 1.0).abs() <= 1e-6
    }
    fn start(mean: &[f64]) -> Vec<f64> {
        start(mean)
    }
    fn parameters(theta: &[f64]) -> Vec<f64> {
        theta.iter().map(|t| t + 1.0).collect()
    }
    fn statistic_names(&self) -> impl Iterator<Item = String> {
        (0..self.parts).map(|index| format!("ln x[{index}]"))
    }
    fn parameter_names(&self) -> impl Iterator<Item = String> {
        (0..self.parts).map(|index| format!("shape {index}"))
    }
}
