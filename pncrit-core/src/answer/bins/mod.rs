//! The finest table or histogram that meets the criterion.

mod histogram;
mod pooling;
mod ruler;

pub use histogram::{Binning, Histogram, Limit, MAX_BINS, Spacing, histogram};
pub use pooling::{Pooled, pool_ends};
