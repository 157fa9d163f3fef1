//! The built-in regressions, written as a user would write their own.

use std::f64::consts::TAU;

use crate::calculus::{digamma_excess, ln_gamma_excess, softplus, vectorised};
use crate::models::Support;
use crate::pn_model;

/// Normal errors about a linear mean. The second predictor is the log of the standard deviation.
#[derive(Debug, Clone, Copy, Default)]
pub struct Normal;

#[pn_model]
impl Normal {
    const NAME: &str = "normal regression";
    const PREDICTOR_NAMES: [&str; 2] = ["mean", "log(sd)"];
    const LOCATION: bool = true;

    fn log_likelihood(y: f64, [mean, log_sd]: [f64; 2]) -> f64 {
        let z = (y - mean) * (-log_sd).exp();
        -0.5 * z * z - log_sd - 0.5 * TAU.ln()
    }

    fn divergence([mean, log_sd]: [f64; 2], [to_mean, to_log_sd]: [f64; 2]) -> f64 {
        let (shift, log_ratio) = ((mean - to_mean) * (-to_log_sd).exp(), log_sd - to_log_sd);
        0.5 * (shift * shift + (2.0 * log_ratio).exp_m1()) - log_ratio
    }

    fn support() -> Support {
        Support::REAL
    }

    fn start(_centre: f64, spread: f64) -> f64 {
        spread.ln()
    }
}

/// Poisson counts with a log link.
#[derive(Debug, Clone, Copy, Default)]
pub struct Poisson;

#[pn_model]
impl Poisson {
    const NAME: &str = "Poisson regression";
    const CANONICAL: bool = true;

    /// Measured from the saturated fit, so that large counts do not cancel.
    fn log_likelihood(y: f64, log_mean: f64) -> f64 {
        let count = y.max(1.0);
        let excess = log_mean - vectorised::ln(count);
        y * excess - count * excess.exp_m1() + (y - count)
    }

    #[inline(always)]
    fn log_base_measure(y: f64) -> f64 {
        if y > 0.0 { -ln_gamma_excess(y) - vectorised::ln(y) } else { 0.0 }
    }

    fn support() -> Support {
        Support::Counts
    }

    #[inline(always)]
    fn link(y: f64) -> f64 {
        vectorised::ln(y + 0.5)
    }
}

/// A response of 0 or 1 with a logit link.
#[derive(Debug, Clone, Copy, Default)]
pub struct Logistic;

#[pn_model]
impl Logistic {
    const NAME: &str = "logistic regression";
    const CANONICAL: bool = true;

    fn log_likelihood(y: f64, log_odds: f64) -> f64 {
        -softplus((1.0 - 2.0 * y) * log_odds)
    }

    fn support() -> Support {
        Support::BINARY
    }

    /// Least squares on this is Newton's first step from zero.
    #[inline(always)]
    fn link(y: f64) -> f64 {
        4.0 * y - 2.0
    }
}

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
    fn side(log_share: f64, log_precision: f64, to_log_share: f64, to_log_precision: f64) -> f64 {
        let to_shape = (to_log_precision + to_log_share).exp();
        to_shape * (to_log_share - log_share) + shape_divergence((log_precision + log_share).exp(), to_shape)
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

/// The divergence between gamma distributions with one mean and two shapes.
#[pn_model]
fn shape_divergence(shape: f64, to_shape: f64) -> f64 {
    ln_gamma_excess(to_shape) - ln_gamma_excess(shape) - digamma_excess(shape) * (to_shape - shape)
}

/// About the shape of a gamma variable whose logarithm has this standard deviation: its variance is
/// near 1/shape + 1/shape².
fn rough_shape(spread: f64) -> f64 {
    let variance = spread * spread;
    (0.5 + (0.25 + variance).sqrt()) / variance
}
