//! The built-in families. They go through `#[pn_model]` like any user's.

mod gamma;
mod normal;
mod scalar;
mod simplex;

pub use gamma::Gamma;
pub use normal::{MultivariateNormal, Normal, Quadratic};
pub use scalar::{Bernoulli, Exponential, Poisson};
pub use simplex::{Beta, Dirichlet};

/// The weighted mean. Summing differences from the first value keeps a large offset out of the sum.
fn mean_of(values: impl Iterator<Item = (f64, f64)>) -> f64 {
    let mut values = values.peekable();
    let origin = values.peek().map_or(0.0, |&(value, _)| value);
    let (sum, total) = values.fold((0.0, 0.0), |(sum, total), (x, w)| (sum + w * (x - origin), total + w));
    origin + sum / total
}
