//! What every fitted model shares: its units, its sandwich, the influence of its rows, and its expansion.

mod criterion;
mod data;
mod estimate;
mod expansion;
mod fingerprint;
mod influence;
mod options;
pub mod refit;
mod sample;
pub mod sandwich;
mod units;

pub use criterion::{Criterion, Threshold, bayes_error_bound};
pub use data::{Data, InUnits, StandIn};
pub use estimate::{Estimate, Model, Request, Then, kind};
pub(crate) use estimate::{Fitted, NullModel};
pub use expansion::Expansion;
pub use fingerprint::Fingerprint;
pub use influence::Influence;
pub(crate) use influence::{Contributions, Heavy, RowTerms, Tally};
pub use options::Options;
pub(crate) use sample::{Clusters, Sample};
pub(crate) use sandwich::DeltaMethod;
pub use sandwich::Parameter;
pub use units::{Unit, Units, UnitsError};
