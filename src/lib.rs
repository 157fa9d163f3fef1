//! Is the sample large enough for this model, even though the model is wrong?
//!
//! pncrit answers with Sheena's p–n criterion: the Kullback–Leibler risk of the maximum likelihood
//! estimate, c1/n + c2/n², against a threshold.
//!
//! ```
//! use pncrit::{ln_gamma, pn_model};
//!
//! struct Gamma;
//!
//! #[pn_model]
//! impl Gamma {
//!     fn statistics(x: f64) -> [f64; 2] { [x.ln(), x] }
//!     fn log_partition([a, b]: [f64; 2]) -> f64 { ln_gamma(a + 1.0) - (a + 1.0) * (-b).ln() }
//! }
//!
//! let report = pncrit::assess(&Gamma, &[1.2, 0.7, 3.1, 2.2, 1.9, 0.4, 2.8, 1.1])?;
//! assert_eq!(report.verdict, pncrit::Verdict::Insufficient);
//! # Ok::<(), pncrit::Error>(())
//! ```
//!
//! | for | see |
//! |---|---|
//! | R formulas on a table of columns | `formula`, with its feature |
//! | exponential families, tables and histograms | [`family`] |
//! | regressions, and any smooth log-density | [`likelihood`] |
//! | models without a normalising constant | [`unnormalised`] |
//! | the report, the criterion, comparing models and planning | [`report`] |
//! | the true risk, by simulation | [`simulation`] |
//! | the two formulas, on tensors or on draws | [`expansion`] |
//! | tensor formulas of your own | [`contractions!`], [`tensor`] and, with its feature, `inspect` |
//!
//! The manual is in the package's `docs` folder.

mod charts;
#[cfg(feature = "formula")]
pub mod formula;
#[cfg(feature = "inspect")]
pub mod inspect;

pub use charts::{histogram_chart, risk_chart};
pub use pncrit_core::calculus::{ln_gamma, log_det, log_sum_exp};
pub use pncrit_core::*;

/// The manual's snippets, as doctests.
#[cfg(all(doctest, feature = "inspect", feature = "formula"))]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal,)*) => {$(
            #[doc = include_str!($path)]
            mod $name {}
        )*};
    }

    pages! {
        readme: "../README.md",
        answer: "../docs/answer.md",
        contractions: "../docs/contractions.md",
        formulas: "../docs/formulas.md",
        getting_started: "../docs/getting-started.md",
        mathematics: "../docs/mathematics.md",
        models: "../docs/models.md",
        regression: "../docs/regression.md",
        simulation: "../docs/simulation.md",
        units: "../docs/units.md",
        unnormalised: "../docs/unnormalised.md",
    }
}
