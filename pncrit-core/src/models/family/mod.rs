//! Exponential families with a known log-partition.

mod builtin;
pub(crate) mod cumulants;
mod error;
pub(crate) mod estimate;
mod model;
pub(crate) mod observed;
mod population;
pub(crate) mod refit;
pub(crate) mod sample;
mod side_by_side;
pub(crate) mod solver;
pub(crate) mod units;

pub use builtin::{
    Bernoulli, Beta, Dirichlet, Exponential, Gamma, MultivariateNormal, Normal, Poisson, Quadratic,
};
pub use error::FamilyError;
pub use model::{Family, Statistics};
pub use population::Population;
pub use sample::MAX_PARAMETERS;
