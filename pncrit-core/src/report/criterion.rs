//! The threshold on the risk, and the sample size that reaches it.

use crate::Error;
use crate::calculus::ln_1p_shortfall;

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
        let size = n as f64;
        expansion_is_trusted(c1, c2, n) && c1 / size + c2 / (size * size) <= self.threshold
    }

    /// The smallest n from which on the criterion is met, or `u64::MAX` if there is none below that.
    pub fn required_n(&self, c1: f64, c2: f64) -> u64 {
        // Where the expansion is trusted the risk falls with n, so the larger root decides.
        let trusted_from = if c2 == 0.0 { 0.0 } else { 2.0 * c2.abs() / c1 };
        let discriminant = c1 * c1 + 4.0 * self.threshold * c2;
        let root = if discriminant < 0.0 { 0.0 } else { (c1 + discriminant.sqrt()) / (2.0 * self.threshold) };
        let n = (root.max(trusted_from).ceil() as u64).max(1);
        // Rounding can leave the root on the wrong side of a whole number.
        (n - 1..=n.saturating_add(1)).find(|&n| self.is_met(c1, c2, n)).unwrap_or(n)
    }
}

/// Whether the second term of c1/n + c2/n² is at most half the first in size.
pub(super) fn expansion_is_trusted(c1: f64, c2: f64, n: u64) -> bool {
    n > 0 && 2.0 * c2.abs() <= c1 * n as f64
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
