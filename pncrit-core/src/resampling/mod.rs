//! Simulation studies: the true risk at several sample sizes, beside what the expansion predicts.

mod charts;
mod csv;
mod display;
mod error;
pub(crate) mod mean_loss;
pub(crate) mod measure;
mod replicates;
pub(crate) mod study;
mod summary;
pub(crate) mod truth;

pub use error::MergeError;
pub use replicates::{Prediction, Replicates};
pub use study::{MAX_REPLICATES, MAX_SAMPLE_SIZE, Study};
pub use summary::{Quantile, Row, Summary};
pub use truth::Truth;

pub use crate::fit::refit::Failure;
pub use crate::numerics::random::Random;
