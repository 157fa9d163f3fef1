//! The direction of the Kullback–Leibler divergence.

use std::fmt;

/// Which way the divergence between the information projection θ\* and the estimate θ̂ is taken.
/// The first-order term of the risk is the same in both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Divergence {
    /// D[θ\* | θ̂], the default for everything but tables and histograms.
    #[default]
    Forward,
    /// D[θ̂ | θ\*], which stays finite when a cell of a table is empty.
    Reverse,
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Forward => "forward",
            Self::Reverse => "reverse",
        })
    }
}
