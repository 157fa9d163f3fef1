//! Linear regression.

use std::f64::consts::TAU;

use crate::numerics::support::Support;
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
