//! Tensors, kernels, models and reports behind pncrit. Use them through the `pncrit` crate.

// Generated code names `::pncrit`, here as in users' crates.
extern crate self as pncrit;

mod cholesky;
mod error;
pub mod expansion;
pub mod family;
mod fitting;
mod kernels;
pub mod likelihood;
mod numerics;
mod observations;
pub mod plot;
pub mod report;
pub mod simulation;
pub mod tensor;
pub mod unnormalised;

pub use error::Error;
pub use numerics::calculus;
pub use pncrit_macros::{contractions, pn_model};
pub use {nalgebra, rand};

/// What generated code calls. Not part of the public interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::__simd as simd;
    pub use crate::kernels::{
        Sum, Ties, add_product, count, dot, embedding, identity, instruction_set, packed, unordered, unpack,
        vectorize_with,
    };
    pub use crate::tensor::checks::{
        cheapest, expect, finish, finite, output, scalar, size, term, within_limit,
    };
    pub use crate::tensor::pass::store;
    pub use crate::tensor::workspace::PlanId;
    pub use crate::tensor::{
        Generated, Lines, Operator, Pairing, Real, Rows, Symmetry, Tensor, TensorError, Workspace,
    };
    pub use crate::{calculus, family, likelihood, unnormalised};
    pub use pulp;

    pub const THEOREM1: &str = include_str!("expansion/theorem1.rs");
    pub const COROLLARY1: &str = include_str!("expansion/corollary1.rs");
}
