//! Gamma regression.

use crate::calculus::{digamma_excess, ln_gamma_excess, vectorised};
use crate::numerics::support::Support;
use crate::pn_model;

/// A gamma response with a log link. The second predictor is the log of the shape.
#[derive(Debug, Clone, Copy, Default)]
pub struct Gamma;

#[pn_model]
impl Gamma {
    const NAME: &str = "gamma regression";
    const PREDICTOR_NAMES: [&str; 2] = ["log(mean)", "log(shape)"];

    fn log_likelihood(y: f64, [log_mean, log_shape]: [f64; 2]) -> f64 {
        let (excess, shape) = (vectorised::ln(y) - log_mean, log_shape.exp());
        shape * (excess - excess.exp_m1()) - ln_gamma_excess(shape) - vectorised::ln(y)
    }

    fn divergence([log_mean, log_shape]: [f64; 2], [to_log_mean, to_log_shape]: [f64; 2]) -> f64 {
        let (excess, to_shape) = (log_mean - to_log_mean, to_log_shape.exp());
        to_shape * (excess.exp_m1() - excess) + shape_divergence(log_shape.exp(), to_shape)
    }

    fn support() -> Support {
        Support::POSITIVE
    }

    #[inline(always)]
    fn link(y: f64) -> f64 {
        vectorised::ln(y)
    }

    fn start(_centre: f64, spread: f64) -> f64 {
        rough_shape(spread).ln()
    }
}

/// The divergence between gamma distributions with one mean and two shapes.
#[pn_model]
pub(super) fn shape_divergence(shape: f64, to_shape: f64) -> f64 {
    ln_gamma_excess(to_shape) - ln_gamma_excess(shape) - digamma_excess(shape) * (to_shape - shape)
}

/// About the shape of a gamma variable whose logarithm has this standard deviation: its variance is
/// near 1/shape + 1/shape².
pub(super) fn rough_shape(spread: f64) -> f64 {
    let variance = spread * spread;
    (0.5 + (0.25 + variance).sqrt()) / variance
}
