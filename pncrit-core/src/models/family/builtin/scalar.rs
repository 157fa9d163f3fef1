//! Families with one parameter.

use crate::calculus::{ln_gamma, sigmoid, softplus};
use crate::pn_model;

/// The Bernoulli distribution on 0 and 1. It reports the probability of 1.
#[derive(Clone, Copy, Debug)]
pub struct Bernoulli;

#[pn_model]
impl Bernoulli {
    const PARAMETER_NAMES: [&str; 1] = ["probability"];

    #[inline(always)]
    fn statistics(x: f64) -> f64 {
        x
    }
    fn log_partition(log_odds: f64) -> f64 {
        softplus(log_odds)
    }
    fn in_support(x: f64) -> bool {
        x == 0.0 || x == 1.0
    }
    fn start(mean: f64) -> f64 {
        (mean / (1.0 - mean)).ln()
    }
    fn parameters(log_odds: f64) -> f64 {
        sigmoid(log_odds)
    }
}

/// The Poisson distribution on the whole numbers from 0. It reports the mean.
#[derive(Clone, Copy, Debug)]
pub struct Poisson;

#[pn_model]
impl Poisson {
    const PARAMETER_NAMES: [&str; 1] = ["mean"];

    #[inline(always)]
    fn statistics(x: f64) -> f64 {
        x
    }
    fn log_partition(log_mean: f64) -> f64 {
        log_mean.exp()
    }
    fn log_base_measure(x: f64) -> f64 {
        -ln_gamma(x + 1.0)
    }
    fn in_support(x: f64) -> bool {
        x >= 0.0 && x.fract() == 0.0
    }
    fn start(mean: f64) -> f64 {
        mean.ln()
    }
    fn parameters(log_mean: f64) -> f64 {
        log_mean.exp()
    }
}

/// The exponential distribution on x ≥ 0. It reports the rate.
#[derive(Clone, Copy, Debug)]
pub struct Exponential;

#[pn_model]
impl Exponential {
    const NAME: &str = "exponential";
    const STATISTIC_NAMES: [&str; 1] = ["x"];
    const PARAMETER_NAMES: [&str; 1] = ["rate"];

    #[inline(always)]
    fn statistics(x: f64) -> f64 {
        -x
    }
    fn log_partition(rate: f64) -> f64 {
        -rate.ln()
    }
    fn in_support(x: f64) -> bool {
        x >= 0.0
    }
    fn start(mean: f64) -> f64 {
        -mean.recip()
    }
}
