//! The expansions of the estimation risk.

mod divergence;

pub use divergence::Divergence;
