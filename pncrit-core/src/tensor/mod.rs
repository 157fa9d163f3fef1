//! What `contractions!` formulas take and return: packed tensors, sources of rows, and the
//! workspace that they compute in.

mod block;
pub(crate) mod checks;
mod convert;
pub(crate) mod entrywise;
mod error;
mod groups;
mod input;
mod layout;
pub(crate) mod output;
mod packed;
pub(crate) mod pass;
pub(crate) mod places;
pub(crate) mod rows;
pub(crate) mod sparse;
mod symmetry;
pub(crate) mod workspace;

pub use crate::kernels::{Precision, Real};
pub use block::{Lines, RowBlock, SparseLines};
pub use checks::{Operator, Pairing};
pub use error::TensorError;
pub use input::{Input, View};
pub use output::Output;
pub use packed::Tensor;
pub use rows::{Generated, Rows};
pub use sparse::Sparse;
pub use symmetry::Symmetry;
pub use workspace::Workspace;

/// The most slots that a tensor has.
pub const MAX_ORDER: usize = 8;
/// The most stored entries of a tensor or of an intermediate: 8 GiB of `f64`.
pub const MAX_ENTRIES: usize = 1 << 30;
