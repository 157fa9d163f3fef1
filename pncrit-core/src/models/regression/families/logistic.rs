//! Logistic regression.

use crate::calculus::softplus;
use crate::numerics::support::Support;
use crate::pn_model;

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
