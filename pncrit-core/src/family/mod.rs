//! Exponential families with a known log-partition, tables and histograms.

mod assess;
mod builtin;
mod cumulants;
mod error;
mod histogram;
mod model;
pub(crate) mod newton;
pub(crate) mod observed;
mod pooling;
mod population;
mod ruler;
pub(crate) mod sample;
mod table;

pub use assess::{Fit, assess, assess_with, fit};
pub use builtin::{
    Bernoulli, Beta, Dirichlet, Exponential, Gamma, MultivariateNormal, Normal, Poisson, Quadratic,
};
pub use error::FamilyError;
pub use histogram::{Binning, Histogram, MAX_BINS, Spacing, histogram};
pub(crate) use model::name_or;
pub use model::{Family, Statistics};
pub use pooling::{Pooled, pool_ends};
pub use population::Population;
pub use sample::MAX_PARAMETERS;
pub use table::assess_counts;
