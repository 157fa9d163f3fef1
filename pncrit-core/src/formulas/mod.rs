//! The expansions of the estimation risk, each written once in index notation, and the way to
//! Corollary 1 from rows of data and draws.

pub mod corollary1;
mod divergence;
pub(crate) mod draws;
mod error;
pub(crate) mod frame;
pub(crate) mod influence;
pub(crate) mod operator;
pub(crate) mod plug_in;
mod sample;
pub(crate) mod sandwich;
pub mod theorem1;
pub(crate) mod view;

pub use divergence::Divergence;
pub use draws::{DrawsExpansion, DrawsOptions, from_draws};
pub use error::DrawsError;
pub use frame::Frame;
pub use plug_in::plug_in;
pub use sample::Sample;
