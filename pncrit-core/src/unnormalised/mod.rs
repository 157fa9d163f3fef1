//! Exponential families whose normalising constant is unknown.
//!
//! A model gives its statistics and a reference measure. Its cumulants then come from weighted points:
//! the whole of a finite support, quadrature nodes in one dimension, and otherwise draws.

mod atoms;
mod error;
mod exact;
mod expansion;
mod external;
mod fit;
mod fitted;
mod margin;
mod model;
mod points;
mod recipe;
mod reference;
mod sampling;
mod scores;

pub use crate::fitting::random::Random;
pub use error::UnnormalisedError;
pub use external::{assess_draws, assess_weighted_draws};
pub use fit::{assess, fit};
pub use fitted::Fitted;
pub use margin::Margin;
pub use model::{Point, Unnormalised};
pub(crate) use points::WeightedPoint;
pub use recipe::{Dropped, Polynomial, pairwise_products, split};
pub use sampling::{Progress, Sampler, Sampling};
