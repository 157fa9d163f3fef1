//! The direction of the Kullback–Leibler divergence.

use std::fmt;

use crate::calculus::{Algebra, Number};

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

impl Divergence {
    /// Puts the best fit and the estimate in the order of the divergence: from, and to.
    #[inline(always)]
    pub(crate) fn ends<T>(self, best: T, estimate: T) -> [T; 2] {
        match self {
            Self::Forward => [best, estimate],
            Self::Reverse => [estimate, best],
        }
    }

    /// Where ℓ is linear in the data, T3 and T4 are these multiples of L3 and L4.
    #[inline(always)]
    pub(crate) const fn multiples(self) -> [f64; 2] {
        match self {
            Self::Forward => [1.0, 1.0],
            Self::Reverse => [2.0, 3.0],
        }
    }

    /// From the log-density at one point, a function of the parameters whose mean under the present
    /// model is the divergence to, or from, the model at those parameters.
    #[inline(always)]
    pub(crate) fn integrand<A: Algebra>(self, log_density: Number<A>) -> Number<A> {
        match self {
            Self::Forward => log_density.value() - log_density,
            // With r the likelihood ratio, r ln r − r + 1 and its derivatives in ln r, at r = 1.
            Self::Reverse => Number(log_density.0.compose([0.0, 0.0, 1.0, 2.0, 3.0])),
        }
    }
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Forward => "forward",
            Self::Reverse => "reverse",
        })
    }
}
