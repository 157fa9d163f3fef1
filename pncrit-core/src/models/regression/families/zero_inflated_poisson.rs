//! Zero-inflated Poisson regression.

use super::count::Count;
use crate::models::regression::Boundary;
use crate::numerics::support::Support;
use crate::pn_model;

/// Poisson counts with a log link, mixed with extra zeros. The second predictor is their log-odds.
#[derive(Debug, Clone, Copy, Default)]
pub struct ZeroInflatedPoisson;

#[pn_model]
impl ZeroInflatedPoisson {
    const NAME: &str = "zero-inflated Poisson regression";
    const PREDICTOR_NAMES: [&str; 2] = ["log(mean)", "logit(zero)"];
    const BOUNDARIES: &[Boundary] = &[Boundary::below(1, "there are no extra zeros", "poisson")];

    fn log_likelihood(y: f64, [log_mean, logit]: [f64; 2]) -> f64 {
        Count(y).zero_inflated(Count(y).poisson(log_mean), logit)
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
}
