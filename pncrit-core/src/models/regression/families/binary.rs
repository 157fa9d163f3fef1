//! Probit and complementary log-log regression.

use super::Link;
use crate::numerics::support::Support;
use crate::pn_model;

/// A response of 0 or 1 with any link. For the logit, [`Logistic`](super::Logistic) is quicker.
#[derive(Debug, Clone, Copy, Default)]
pub struct Binary {
    /// How the probability of a 1 depends on the predictor.
    pub link: Link,
}

#[pn_model]
impl Binary {
    const NAME: &str = "binary regression";

    fn log_likelihood(&self, y: f64, predictor: f64) -> f64 {
        self.link.ln_probability(y == 1.0, predictor)
    }

    fn support() -> Support {
        Support::BINARY
    }

    #[inline(always)]
    fn link(y: f64) -> f64 {
        2.0 * y - 1.0
    }
}
