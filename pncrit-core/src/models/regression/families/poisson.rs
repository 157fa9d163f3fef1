//! Poisson regression.

use super::count::Count;
use crate::numerics::support::Support;
use crate::pn_model;

/// Poisson counts with a log link.
#[derive(Debug, Clone, Copy, Default)]
pub struct Poisson;

#[pn_model]
impl Poisson {
    const NAME: &str = "Poisson regression";
    const CANONICAL: bool = true;

    fn log_likelihood(y: f64, log_mean: f64) -> f64 {
        Count(y).poisson(log_mean)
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
