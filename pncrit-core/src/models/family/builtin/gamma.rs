//! The gamma distribution.

use crate::calculus::{ln_1p_shortfall, ln_gamma_excess, small_ln_1p_shortfall, vectorised};
use crate::{Error, pn_model};

/// The gamma distribution on x > 0. It reports the shape and the rate.
///
/// Its statistics are those of the textbook, ln x and x, recombined about the sample's mean so that
/// nearly constant data, whose shape is huge, lose no digits.
#[derive(Clone, Copy, Debug)]
pub struct Gamma {
    unit: f64,
    log_unit: f64,
}

/// The gamma distribution, to pass as `&Gamma`.
#[allow(non_upper_case_globals)]
pub const Gamma: Gamma = Gamma { unit: 1.0, log_unit: 0.0 };

#[pn_model]
impl Gamma {
    const NAME: &str = "gamma";
    const STATISTIC_NAMES: [&str; 2] = ["ln x", "x"];
    const PARAMETER_NAMES: [&str; 2] = ["shape", "rate"];

    #[inline(always)]
    fn statistics(&self, x: f64) -> [f64; 2] {
        let excess = (x - self.unit) / self.unit;
        let (near, far) = (-small_ln_1p_shortfall(excess), vectorised::ln(x / self.unit) - excess);
        [if excess.abs() < 0.1 { near } else { far }, excess]
    }
    /// θ is the shape less 1, and that less the rate in the sample's unit.
    fn log_partition([a, b]: [f64; 2]) -> f64 {
        ln_gamma_excess(a + 1.0) + (a + 1.0) * ln_1p_shortfall(-(b + 1.0) / (a + 1.0))
    }
    fn log_base_measure(&self, _x: f64) -> f64 {
        -self.log_unit
    }
    fn in_support(x: f64) -> bool {
        x > 0.0
    }
    fn start([log_excess, excess]: [f64; 2]) -> [f64; 2] {
        // Thom's approximation, from ln(mean) − mean(ln).
        let spread = -log_excess - ln_1p_shortfall(excess);
        let shape = (1.0 + (1.0 + 4.0 * spread / 3.0).sqrt()) / (4.0 * spread);
        [shape - 1.0, shape * excess / (1.0 + excess) - 1.0]
    }
    fn parameters(&self, [a, b]: [f64; 2]) -> [f64; 2] {
        [a + 1.0, (a - b) / self.unit]
    }
    fn adapted<'a>(rows: impl Iterator<Item = (&'a f64, f64)>) -> Result<Self, Error> {
        let unit = super::mean_of(rows.map(|(&x, weight)| (x, weight)));
        Ok(Self { unit, log_unit: unit.ln() })
    }
}
