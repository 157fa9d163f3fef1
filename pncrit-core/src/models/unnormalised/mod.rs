//! Exponential families whose normalising constant is unknown.
//!
//! A model gives its statistics and a reference measure. Its cumulants then come from weighted points:
//! the whole of a finite support, quadrature nodes in one dimension, and otherwise draws.

mod distribution;
mod error;
mod estimate;
mod exact;
mod expansion;
mod margin;
mod model;
mod nearby;
mod points;
mod problem;
mod recipe;
mod reference;
mod sampling;

pub use distribution::Distribution;
pub use error::UnnormalisedError;
pub use margin::Margin;
pub use model::{Point, Unnormalised};
pub use recipe::{Dropped, Polynomial, pairwise_products, split};
pub use sampling::{Progress, Sampler, Sampling};

pub use crate::numerics::random::Random;
