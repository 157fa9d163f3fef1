//! Simulation studies: the true risk at several sample sizes, beside what the expansion predicts.

mod batch;
mod charts;
mod csv;
mod display;
mod error;
mod family;
mod models;
mod points;
mod replicates;
mod study;
mod summary;
mod table;
mod truth;

pub use error::MergeError;
pub use replicates::{Prediction, Replicates};
pub use study::{MAX_REPLICATES, MAX_SAMPLE_SIZE, Study};
pub use summary::{Quantile, Row, Summary};
pub use truth::Truth;

pub use crate::fitting::random::Random;
pub use crate::fitting::refit::Failure;
