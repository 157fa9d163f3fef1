//! Linear regression for a response that is censored at known bounds.

use std::f64::consts::TAU;

use crate::calculus::ln_normal_cdf;
use crate::numerics::support::Support;
use crate::pn_model;

/// Normal errors about a linear mean, where a response at or beyond a bound says only that it is so. The
/// second predictor is the log of the standard deviation.
#[derive(Debug, Clone, Copy)]
pub struct Tobit {
    /// The lower bound, or −∞.
    pub lower: f64,
    /// The upper bound, or ∞.
    pub upper: f64,
}

impl Default for Tobit {
    /// Censored below at 0.
    fn default() -> Self {
        Self { lower: 0.0, upper: f64::INFINITY }
    }
}

#[pn_model]
impl Tobit {
    const NAME: &str = "Tobit regression";
    const PREDICTOR_NAMES: [&str; 2] = ["mean", "log(sd)"];

    fn log_likelihood(&self, y: f64, [mean, log_sd]: [f64; 2]) -> f64 {
        let z = (self.link(y) - mean) * (-log_sd).exp();
        let side = f64::from(y <= self.lower) - f64::from(y >= self.upper);
        side.abs() * ln_normal_cdf(side * z) - (1.0 - side.abs()) * (0.5 * z * z + log_sd + 0.5 * TAU.ln())
    }

    fn support(&self) -> Support {
        let bounds = [self.lower, self.upper].into_iter().filter(|bound| bound.is_finite());
        Support::Interval(self.lower, self.upper).with_atoms(bounds)
    }

    fn check_response(y: f64) -> Result<(), &'static str> {
        y.is_finite().ok_or("a finite number")
    }

    #[inline(always)]
    fn link(&self, y: f64) -> f64 {
        y.max(self.lower).min(self.upper)
    }

    fn start(_centre: f64, spread: f64) -> f64 {
        spread.ln()
    }
}
