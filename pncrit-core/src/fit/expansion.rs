//! The risk as a function of the sample size.

use crate::formulas::Divergence;

/// The estimation risk of a sample of n units, as c1/n + c2/n².
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Expansion {
    /// The coefficient of 1/n.
    pub c1: f64,
    /// The coefficient of 1/n², unless only the first order was asked for.
    pub c2: Option<f64>,
    /// The direction of the divergence.
    pub divergence: Divergence,
}

impl Expansion {
    /// An expansion with both terms.
    pub fn new(c1: f64, c2: f64, divergence: Divergence) -> Self {
        Self { c1, c2: Some(c2), divergence }
    }

    /// c1/n.
    pub fn first_order(&self, n: f64) -> f64 {
        self.c1 / n
    }

    /// c2/n².
    pub fn second_order(&self, n: f64) -> Option<f64> {
        self.c2.map(|c2| c2 / (n * n))
    }

    /// The sum of the terms that were computed.
    pub fn at(&self, n: f64) -> f64 {
        self.first_order(n) + self.second_order(n).unwrap_or(0.0)
    }

    /// Whether the second term is at most half the first in size, so that a negative c2 cannot pass a tiny sample.
    pub fn is_trusted(&self, n: f64) -> bool {
        n > 0.0 && 2.0 * self.c2.unwrap_or(0.0).abs() <= self.c1 * n
    }

    /// The size from which on the expansion is trusted and at most `risk`.
    pub(crate) fn size_for(&self, risk: f64) -> f64 {
        // Where the expansion is trusted it falls with n, so the larger root decides.
        let (c1, c2) = (self.c1, self.c2.unwrap_or(0.0));
        let trusted_from = if c2 == 0.0 { 0.0 } else { 2.0 * c2.abs() / c1 };
        let discriminant = c1 * c1 + 4.0 * risk * c2;
        trusted_from.max(if discriminant < 0.0 { 0.0 } else { (c1 + discriminant.sqrt()) / (2.0 * risk) })
    }

    /// A Monte Carlo error of the risk, as a share of it.
    pub(crate) fn relative_error(&self, error: f64, n: f64) -> f64 {
        // Where the expansion is not trusted its terms may cancel, and the sum is no yardstick.
        error / self.at(n).max(0.5 * self.first_order(n))
    }
}
