//! The criterion, and the report that every kind of model ends in.

mod comparison;
mod criterion;
mod display;
mod summary;
mod verdict;

pub use comparison::{Comparison, ComparisonError, compare};
pub use criterion::{Criterion, Threshold, bayes_error_bound, expansion_is_trusted};
pub(crate) use summary::Estimate;
pub use summary::{Options, Parameter, Report};
pub use verdict::Verdict;

pub use crate::expansion::influence::Influence;
pub use crate::observations::{Fingerprint, Numbers};
