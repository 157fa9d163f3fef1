//! The threshold on the risk, and the sample size that reaches it.

use super::Expansion;
use crate::Error;
use crate::calculus::ln_1p_shortfall;
use crate::formulas::Divergence;

/// How the margin α on the Bayes error rate becomes a threshold C on the divergence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Threshold {
    /// C = 8α², from Pinsker's inequality.
    #[default]
    Pinsker,
    /// The largest C that still guarantees the margin. It is slightly above 8α².
    Sharp,
}

/// The p–n criterion: the risk must be so small that no test tells the fitted model from the best
/// one with an error rate below ½ − α.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Criterion {
    alpha: f64,
    threshold: f64,
}

impl Criterion {
    /// The criterion for a margin `alpha`.
    ///
    /// # Errors
    /// If `alpha` is not at least 10⁻⁶ and below ½.
    pub fn new(alpha: f64, threshold: Threshold) -> Result<Self, Error> {
        if !(1e-6..0.5).contains(&alpha) {
            let requirement = "at least 0.000001 and below 0.5";
            return Err(Error::InvalidOption { name: "alpha", value: alpha, requirement });
        }
        let threshold = match threshold {
            // Dividing keeps round margins round: 8 × 0.05 × 0.05 is not 0.02 in binary.
            Threshold::Pinsker => 8.0 / alpha.recip().powi(2),
            Threshold::Sharp => least_bernoulli_divergence(2.0 * alpha),
        };
        Ok(Self { alpha, threshold })
    }

    /// The margin α.
    pub fn alpha(&self) -> f64 {
        self.alpha
    }

    /// The largest acceptable risk, C.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    /// Whether at this `n` the expansion is trusted and c1/n + c2/n² ≤ C.
    pub fn is_met(&self, c1: f64, c2: f64, n: u64) -> bool {
        self.is_met_by(&Expansion::new(c1, c2, Divergence::default()), n)
    }

    pub(crate) fn is_met_by(&self, expansion: &Expansion, n: u64) -> bool {
        expansion.is_trusted(n as f64) && expansion.at(n as f64) <= self.threshold
    }

    /// The smallest n from which on the criterion is met, or `u64::MAX` if there is none below that.
    pub fn required_n(&self, c1: f64, c2: f64) -> u64 {
        let n = (Expansion::new(c1, c2, Divergence::default()).size_for(self.threshold).ceil() as u64).max(1);
        // Rounding can leave the root on the wrong side of a whole number.
        (n - 1..=n.saturating_add(1)).find(|&n| self.is_met(c1, c2, n)).unwrap_or(n)
    }
}

/// The lowest error rate at which two distributions this far apart in divergence can be told apart.
pub fn bayes_error_bound(risk: f64) -> f64 {
    (0.5 - (risk / 8.0).sqrt()).max(0.0)
}

/// The minimum over x of D[Bernoulli(x) | Bernoulli(x + gap)], which is convex in x.
fn least_bernoulli_divergence(gap: f64) -> f64 {
    let divergence = |x: f64| x * ln_1p_shortfall(gap / x) + (1.0 - x) * ln_1p_shortfall(-gap / (1.0 - x));
    let (mut low, mut high) = (0.0, 1.0 - gap);
    for _ in 0..60 {
        let third = (high - low) / 3.0;
        if divergence(low + third) < divergence(high - third) {
            high -= third;
        } else {
            low += third;
        }
    }
    divergence(f64::midpoint(low, high))
}
