//! What every fitted model shares: its units, its sandwich, the influence of its rows, and its expansion.

mod criterion;
mod data;
mod estimate;
mod expansion;
mod fingerprint;
mod influence;
mod options;
pub mod refit;
pub mod sandwich;
mod units;

pub use criterion::{Criterion, Threshold, bayes_error_bound};
pub use data::{Data, InUnits, StandIn};
pub use estimate::{Estimate, Model, Request, Then, kind};
pub(crate) use estimate::{Fitted, NullModel};
pub use expansion::Expansion;
pub use fingerprint::Fingerprint;
pub use influence::Influence;
pub(crate) use influence::{Contributions, Heavy, Tally};
pub use options::Options;
pub(crate) use sandwich::DeltaMethod;
pub use sandwich::Parameter;
pub(crate) use units::Sample;
pub use units::Units;
