//! The criterion, and the report that every kind of model ends in.

mod comparison;
mod criterion;
mod display;
mod summary;
mod verdict;

pub use comparison::{Comparison, ComparisonError, compare};
use criterion::expansion_is_trusted;
pub use criterion::{Criterion, Threshold, bayes_error_bound};
pub(crate) use summary::Estimate;
pub use summary::{Options, Parameter, Report};
pub use verdict::Verdict;

pub use crate::expansion::influence::Influence;
pub use crate::observations::{Fingerprint, Numbers};
