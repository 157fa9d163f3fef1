//! Beta regression.

use super::gamma::{rough_shape, shape_divergence};
use crate::calculus::{ln_gamma_excess, softplus, vectorised};
use crate::numerics::support::Support;
use crate::pn_model;

/// A beta response with a logit link. The second predictor is the log of the precision, which is the
/// sum of the two shapes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Beta;

#[pn_model]
impl Beta {
    const NAME: &str = "beta regression";
    const PREDICTOR_NAMES: [&str; 2] = ["logit(mean)", "log(precision)"];

    fn log_likelihood(y: f64, [logit, log_precision]: [f64; 2]) -> f64 {
        let (log_y, log_rest) = (vectorised::ln(y), vectorised::ln_1p(-y));
        let (log_mean, log_complement) = (-softplus(-logit), -softplus(logit));
        let (a, b) = ((log_precision + log_mean).exp(), (log_precision + log_complement).exp());
        let constant = ln_gamma_excess(log_precision.exp()) - ln_gamma_excess(a) - ln_gamma_excess(b);
        a * (log_y - log_mean) + b * (log_rest - log_complement) + constant - (log_y + log_rest)
    }

    fn divergence([logit, log_precision]: [f64; 2], [to_logit, to_log_precision]: [f64; 2]) -> f64 {
        Self::side(-softplus(-logit), log_precision, -softplus(-to_logit), to_log_precision)
            + Self::side(-softplus(logit), log_precision, -softplus(to_logit), to_log_precision)
            - shape_divergence(log_precision.exp(), to_log_precision.exp())
    }

    /// The part of the divergence that belongs to one of the two shapes.
    fn side(log_fraction: f64, log_precision: f64, to_log_fraction: f64, to_log_precision: f64) -> f64 {
        let to_shape = (to_log_precision + to_log_fraction).exp();
        to_shape * (to_log_fraction - log_fraction)
            + shape_divergence((log_precision + log_fraction).exp(), to_shape)
    }

    fn support() -> Support {
        Support::UNIT
    }

    #[inline(always)]
    fn link(y: f64) -> f64 {
        vectorised::ln(y / (1.0 - y))
    }

    fn start(centre: f64, spread: f64) -> f64 {
        rough_shape(spread).ln() + softplus(centre) + softplus(-centre)
    }
}
