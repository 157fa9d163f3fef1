//! What Corollary 1 says of a fitted exponential family, whichever way its cumulants were found.

use super::{Divergence, Frame, Influence};

/// The coefficients of the risk with their errors, and the frame in which they were found.
pub(crate) struct Expansion {
    pub divergence: Divergence,
    pub c1: f64,
    pub c2: f64,
    pub risk_mc_se: f64,
    pub influence: Influence,
    pub frame: Frame,
}

impl Expansion {
    /// The Monte Carlo error as a share of the risk.
    pub fn relative_error(&self, n: u64) -> f64 {
        // Where the expansion is not trusted its terms may cancel, and the sum is no yardstick.
        let first = self.c1 / n as f64;
        self.risk_mc_se / (first + self.c2 / (n as f64).powi(2)).max(0.5 * first)
    }
}
