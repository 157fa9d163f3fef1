//! The log-probabilities that the regressions for counts share.

use crate::calculus::{ln_gamma_excess, softplus, vectorised};
use crate::pn_model;

/// An observed count. Its log-probabilities leave out [`Count::log_base_measure`], which is that of the
/// Poisson distribution whose mean is the count itself, so that large counts do not cancel.
#[derive(Clone, Copy)]
pub(super) struct Count(pub f64);

impl Count {
    #[inline(always)]
    pub fn log_base_measure(self) -> f64 {
        if self.0 > 0.0 { -ln_gamma_excess(self.0) - vectorised::ln(self.0) } else { 0.0 }
    }

    /// A rough logarithm of the mean, which is finite at 0.
    #[inline(always)]
    pub fn link(self) -> f64 {
        vectorised::ln(self.0 + 0.5)
    }
}

#[pn_model]
impl Count {
    pub fn poisson(&self, log_mean: f64) -> f64 {
        let (y, count) = (self.0, self.0.max(1.0));
        let excess = log_mean - vectorised::ln(count);
        y * excess - count * excess.exp_m1() + (y - count)
    }

    /// No term grows with the size, so this stays accurate on the way to the Poisson limit.
    pub fn negative_binomial(&self, log_mean: f64, log_size: f64) -> f64 {
        let (y, size, log_odds) = (self.0, log_size.exp(), log_mean - log_size);
        (ln_gamma_excess(y + size) - ln_gamma_excess(size))
            + size * ((y * (-log_size).exp()).ln_1p() - softplus(log_odds))
            + y * ((size / y.max(1.0)).ln_1p() - softplus(-log_odds))
    }

    /// Mixes a distribution that gives this count `log_probability` with zeros that have these log-odds.
    pub fn zero_inflated(&self, log_probability: f64, logit: f64) -> f64 {
        let is_zero = self.0 == 0.0;
        let is_mostly_extra = is_zero && logit > log_probability;
        let larger = if is_mostly_extra { logit } else { log_probability };
        let smaller = if is_mostly_extra { log_probability } else { logit };
        larger + f64::from(is_zero) * softplus(smaller - larger) - softplus(logit)
    }
}

/// About the logarithm of a negative binomial's size, from the spread of the logarithms of its counts.
/// Their variance is near 1/size + 1/mean, so this errs low, where the likelihood is concave.
pub(super) fn rough_log_size(spread: f64) -> f64 {
    (-2.0 * spread.ln()).min(5.0)
}
