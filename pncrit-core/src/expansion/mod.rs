//! The expansions of the estimation risk, each written once in index notation.

pub mod corollary1;
mod divergence;
pub mod theorem1;

pub use divergence::Divergence;
