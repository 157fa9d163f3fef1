//! Regression for successes out of several trials.

use super::Link;
use super::count::Count;
use crate::calculus::vectorised;
use crate::numerics::support::Support;
use crate::pn_model;

/// A response of two columns: the successes and the failures. A row is one unit of the sample, and the
/// divergence is that of a single trial.
#[derive(Debug, Clone, Copy, Default)]
pub struct Binomial {
    /// How the probability of a success depends on the predictor.
    pub link: Link,
}

#[pn_model]
impl Binomial {
    const NAME: &str = "binomial regression";

    fn log_likelihood(&self, [yes, no]: [f64; 2], predictor: f64) -> f64 {
        yes * self.link.ln_probability(true, predictor) + no * self.link.ln_probability(false, predictor)
    }

    /// The logarithm of the binomial coefficient.
    #[inline(always)]
    fn log_base_measure([yes, no]: [f64; 2]) -> f64 {
        let ln_factorial = |n: f64| n * (vectorised::ln(n.max(1.0)) - 1.0) - Count(n).log_base_measure();
        ln_factorial(yes + no) - ln_factorial(yes) - ln_factorial(no)
    }

    fn support() -> Support {
        Support::BINARY
    }

    fn response(outcome: f64) -> [f64; 2] {
        [outcome, 1.0 - outcome]
    }

    fn trials([yes, no]: [f64; 2]) -> f64 {
        yes + no
    }

    fn check_response([yes, no]: [f64; 2]) -> Result<(), &'static str> {
        (Support::Counts.contains(yes) && Support::Counts.contains(no))
            .ok_or("two whole numbers, 0 or more: the successes and the failures")
    }

    /// Between the logit and the probit of the proportion, and bounded.
    #[inline(always)]
    fn link([yes, no]: [f64; 2]) -> f64 {
        1.5 * (yes - no) / (yes + no + 1.0)
    }
}
