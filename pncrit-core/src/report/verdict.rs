//! From an estimated risk and its error to a verdict.

use std::fmt;

use super::Report;

/// The answer, allowing for the error in the estimated risk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The risk is clearly below the threshold.
    Sufficient,
    /// The risk is too near the threshold to tell.
    Borderline,
    /// The risk is clearly above the threshold, or n is too small to trust the expansion.
    Insufficient,
}

impl Verdict {
    /// A sample that misses its tail understates both the risk and its error. So `sufficient` needs a
    /// wider margin than the two standard errors of `insufficient`, by a term of order 1/√n as in an
    /// Edgeworth expansion. Its constant stands for the skewness that such a sample does not show, and
    /// is set by `examples/calibration.rs`.
    pub(super) fn of(report: &Report) -> Self {
        const UNSEEN_SKEWNESS: f64 = 38.0;
        let margin = 2.0 + (UNSEEN_SKEWNESS + report.influence.skewness.max(0.0)) / (report.n as f64).sqrt();
        if !report.expansion_is_trusted() || report.risk - 2.0 * report.risk_se > report.threshold {
            Self::Insufficient
        } else if report.risk + margin * report.risk_se <= report.threshold {
            Self::Sufficient
        } else {
            Self::Borderline
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Sufficient => "sufficient",
            Self::Borderline => "borderline",
            Self::Insufficient => "insufficient",
        })
    }
}

/// The spread over the rows of their influence on c1, by the infinitesimal jackknife. In a table c1
/// is constant, and the influence is on c2/n.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Influence {
    /// The variance of the influence values: n times the sampling variance of c1.
    pub variance: f64,
    /// Their standardised third moment.
    pub skewness: f64,
}

impl Influence {
    /// From the means over the rows of the influence values, their squares and their cubes.
    pub fn from_moments(mean: f64, square: f64, cube: f64) -> Self {
        let variance = square - mean * mean;
        let cubed_spread = variance * variance.sqrt();
        if variance <= 0.0 || cubed_spread == 0.0 {
            return Self::default();
        }
        Self { variance, skewness: (cube - mean * (3.0 * variance + mean * mean)) / cubed_spread }
    }
}
