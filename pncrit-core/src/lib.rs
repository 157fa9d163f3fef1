//! Tensors, kernels, models and reports behind pncrit. Use them through the `pncrit` crate.

// Generated code names `::pncrit`, here as in users' crates.
extern crate self as pncrit;

// The layers, from the top. Each uses only those below it.
mod answer;

mod resampling;

mod models;

mod fit;

mod formulas;

mod numerics;

mod kernels;
pub mod tensor;

mod error;
pub mod plot;

pub use answer::assess::{Fit, assess, assess_with, first_order, fit};
pub use answer::{Options, Report, Verdict, compare, plan};
pub use error::Error;
pub use fit::{Data, Estimate, Expansion, InUnits, Model, Request, Then, Units, UnitsError, kind};
pub use formulas::Divergence;
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use numerics::calculus;
pub use pncrit_macros::{contractions, pn_model};
pub use {nalgebra, rand};

/// The expansions of the estimation risk in index notation, and the way to Corollary 1 from data and draws.
pub mod expansion {
    pub use crate::formulas::*;
}

/// Exponential families with a known log-partition, tables and histograms.
pub mod family {
    pub use crate::answer::assess::assess;
    pub use crate::answer::bins::*;
    pub use crate::answer::shorthands::family::*;
    pub use crate::models::family::*;
    pub use crate::models::table::Multinomial;
}

/// Theorem 1 in practice: regressions, and models given by any log-density.
pub mod likelihood {
    pub use crate::models::density::*;
    pub use crate::models::error::LikelihoodError;
    pub use crate::models::regression::*;
    pub use crate::numerics::support::Support;
}

/// Exponential families whose normalising constant is unknown.
pub mod unnormalised {
    pub use crate::answer::assess::assess;
    pub use crate::answer::shorthands::unnormalised::*;
    pub use crate::models::draws::Draws;
    pub use crate::models::unnormalised::*;
}

/// The criterion, the report that every kind of model ends in, and comparing models.
pub mod report {
    pub use crate::answer::*;
}

/// Simulation studies: the true risk at several sample sizes, beside what the expansion predicts.
pub mod simulation {
    pub use crate::resampling::*;
}

/// What generated code calls. Not part of the public interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::__simd as simd;
    pub use crate::kernels::{
        Line, Sum, Ties, add_product, count, dot, embedding, identity, instruction_set, packed, unordered,
        unpack, vectorize_with,
    };
    pub use crate::tensor::checks::{blame, cheapest, expect, scalar, size, term, within_limit};
    pub use crate::tensor::entrywise::{power, powers, raise, sign, unit};
    pub use crate::tensor::output::{finish, finite, undefined};
    pub use crate::tensor::pass::store;
    pub use crate::tensor::places::Places;
    pub use crate::tensor::sparse::position;
    pub use crate::tensor::workspace::{Memory, PlanId, Plans};
    pub use crate::tensor::{
        Generated, Input, Lines, Operator, Output, Pairing, Real, Rows, Sparse, SparseLines, Symmetry,
        Tensor, TensorError, View, Workspace,
    };
    pub use crate::{calculus, family, likelihood, unnormalised};
    pub use pulp;

    pub const THEOREM1: &str = include_str!("formulas/theorem1.rs");
    pub const COROLLARY1: &str = include_str!("formulas/corollary1.rs");
}
