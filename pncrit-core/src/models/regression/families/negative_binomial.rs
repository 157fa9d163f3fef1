//! Negative binomial regression.

use super::count::{Count, rough_log_size};
use crate::models::regression::Boundary;
use crate::numerics::support::Support;
use crate::pn_model;

/// Counts with a log link and variance μ + μ²/k. The second predictor is the log of the size k.
#[derive(Debug, Clone, Copy, Default)]
pub struct NegativeBinomial;

#[pn_model]
impl NegativeBinomial {
    const NAME: &str = "negative binomial regression";
    const PREDICTOR_NAMES: [&str; 2] = ["log(mean)", "log(size)"];
    const BOUNDARIES: &[Boundary] = &[Boundary::above(1, "the counts are not overdispersed", "poisson")];

    fn log_likelihood(y: f64, [log_mean, log_size]: [f64; 2]) -> f64 {
        Count(y).negative_binomial(log_mean, log_size)
    }

    #[inline(always)]
    fn log_base_measure(y: f64) -> f64 {
        Count(y).log_base_measure()
    }

    fn support() -> Support {
        Support::Counts
    }

    #[inline(always)]
    fn link(y: f64) -> f64 {
        Count(y).link()
    }

    fn start(_centre: f64, spread: f64) -> f64 {
        rough_log_size(spread)
    }
}
