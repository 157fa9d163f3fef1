//! Tensors, kernels, models and reports behind pncrit. Use them through the `pncrit` crate.

// Generated code names `::pncrit`, here as in users' crates.
extern crate self as pncrit;

pub mod calculus;
mod error;
pub mod expansion;
pub mod family;
pub mod likelihood;
pub mod plot;
pub mod report;
pub mod simulation;
pub mod unnormalised;

pub use error::Error;
pub use pncrit_macros::pn_model;
pub use {nalgebra, rand};

/// What generated code calls. Not part of the public interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::{calculus, family, likelihood, unnormalised};
}
