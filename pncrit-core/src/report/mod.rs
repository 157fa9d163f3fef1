//! The criterion, and the report that every kind of model ends in.

mod comparison;
mod criterion;
mod display;
mod sample;
mod summary;
mod verdict;

pub use comparison::{Comparison, ComparisonError, compare};
pub use criterion::{Criterion, Threshold, bayes_error_bound, expansion_is_trusted};
pub(crate) use sample::sample_size;
pub use sample::{Fingerprint, Numbers};
pub use summary::{Estimate, Options, Parameter, Report};
pub use verdict::{Influence, Verdict};
