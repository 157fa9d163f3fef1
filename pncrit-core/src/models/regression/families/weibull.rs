//! Weibull regression for times, which may be censored.

use super::survival;
use crate::calculus::vectorised;
use crate::numerics::support::Support;
use crate::pn_model;

/// An accelerated failure time model: the log of the time is the first predictor, plus a scale times
/// a standard extreme value variable. The second predictor is the log of the scale.
///
/// The response has two columns: the time, and 1 for an event or 0 if the time is censored.
#[derive(Debug, Clone, Copy, Default)]
pub struct Weibull {
    /// The divergence compares the distributions of min(time, horizon). Censored data cannot tell
    /// what happens after the longest time, so give that or less.
    pub horizon: Option<f64>,
}

#[pn_model]
impl Weibull {
    const NAME: &str = "Weibull regression";
    const PREDICTOR_NAMES: [&str; 2] = ["log(time)", "log(scale)"];

    fn log_likelihood([time, event]: [f64; 2], [location, log_scale]: [f64; 2]) -> f64 {
        let z = (vectorised::ln(time) - location) * (-log_scale).exp();
        event * (z - log_scale) - z.exp()
    }

    #[inline(always)]
    fn log_base_measure([time, event]: [f64; 2]) -> f64 {
        -event * vectorised::ln(time)
    }

    fn support(&self) -> Support {
        survival::support(self.horizon)
    }

    fn response(&self, outcome: f64) -> [f64; 2] {
        survival::response(outcome, self.horizon)
    }

    fn check_response(y: [f64; 2]) -> Result<(), &'static str> {
        survival::check(y)
    }

    #[inline(always)]
    fn link([time, _]: [f64; 2]) -> f64 {
        vectorised::ln(time)
    }

    fn start(_centre: f64, spread: f64) -> f64 {
        spread.ln()
    }
}
