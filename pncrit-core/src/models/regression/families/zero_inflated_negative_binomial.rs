//! Zero-inflated negative binomial regression.

use super::count::{Count, rough_log_size};
use crate::models::regression::Boundary;
use crate::numerics::support::Support;
use crate::pn_model;

/// Negative binomial counts with a log link, mixed with extra zeros. The second predictor is their
/// log-odds, and the third is the log of the size.
#[derive(Debug, Clone, Copy, Default)]
pub struct ZeroInflatedNegativeBinomial;

#[pn_model]
impl ZeroInflatedNegativeBinomial {
    const NAME: &str = "zero-inflated negative binomial regression";
    const PREDICTOR_NAMES: [&str; 3] = ["log(mean)", "logit(zero)", "log(size)"];
    const BOUNDARIES: &[Boundary] = &[
        Boundary::below(1, "there are no extra zeros", "negative-binomial"),
        Boundary::above(2, "the counts are not overdispersed", "zero-inflated-poisson"),
    ];

    fn log_likelihood(y: f64, [log_mean, logit, log_size]: [f64; 3]) -> f64 {
        Count(y).zero_inflated(Count(y).negative_binomial(log_mean, log_size), logit)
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

    fn start(_centre: f64, spread: f64) -> [f64; 2] {
        [0.0, rough_log_size(spread)]
    }
}
