//! The expansions of the estimation risk, each written once in index notation.

pub mod corollary1;
mod divergence;
mod frame;
pub mod theorem1;

pub use divergence::Divergence;
pub use frame::Frame;
