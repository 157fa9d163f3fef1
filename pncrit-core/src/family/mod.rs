//! Exponential families with a known log-partition, tables and histograms.

mod error;

pub use error::FamilyError;
