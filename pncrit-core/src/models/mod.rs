//! The kinds of model. Each supplies what only it knows, and ends in an [`Estimate`](crate::Estimate).

pub mod density;
pub mod draws;
pub mod error;
pub mod family;
pub mod regression;
pub mod table;
pub mod unnormalised;

pub(crate) use error::LikelihoodError;

pub(crate) use crate::numerics::support::Support;

/// The name at `index`, or a numbered one where the model gives none.
pub(crate) fn name_or(names: &[String], index: usize, noun: &str) -> String {
    names.get(index).cloned().unwrap_or_else(|| format!("{noun} {index}"))
}
