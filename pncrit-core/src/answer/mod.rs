//! The required n, its interval and the verdict, in the report that every kind of model ends in.

pub(crate) mod assess;
pub(crate) mod bins;
mod clusters;
mod comparison;
mod curve;
mod display;
mod need;
mod plan;
mod prediction;
mod search;
pub(crate) mod shorthands;
mod signs;
mod statistic;
mod summary;
mod verdict;

pub use comparison::{Comparison, ComparisonError, Difference, compare};
pub use need::Resampling;
pub use plan::{MAX_PLANNED_PARAMETERS, Outcome, Plan, Planned, plan};
pub use prediction::{Prediction, TermEffect};
pub use summary::{Absent, Influential, Report, SecondOrder};
pub use verdict::Verdict;

pub use crate::fit::{
    Criterion, Fingerprint, Influence, Options, Parameter, Threshold, Unit, bayes_error_bound,
};
pub use crate::numerics::numbers::Numbers;
pub use crate::resampling::measure::Measurement;
