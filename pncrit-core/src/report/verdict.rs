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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::{Estimate, Options};

    fn report(n: u64, c2: f64, risk_mc_se: f64) -> Report {
        Report::new(Estimate { n, c1: 1.0, c2, risk_mc_se, ..Estimate::default() }, &Options::default())
            .unwrap()
    }

    #[test]
    fn verdicts() {
        assert_eq!(report(100, 0.0, 0.001).verdict, Verdict::Sufficient);
        assert_eq!(report(51, 0.0, 0.001).verdict, Verdict::Borderline);
        assert_eq!(report(25, 0.0, 0.001).verdict, Verdict::Insufficient);
        // A negative second term must not let a tiny sample pass.
        let tiny = report(5, -5.0, 0.0);
        assert_eq!(
            (tiny.verdict, tiny.meets_criterion, tiny.bayes_error_bound),
            (Verdict::Insufficient, false, None)
        );
        assert_eq!((tiny.risk_at(9), tiny.risk_at(10)), (None, Some(0.05)));
    }
}
