//! What can be wrong with the tensors of a formula.

use super::{MAX_ENTRIES, MAX_ORDER, Symmetry};
use crate::kernels::NoInverse;

/// A tensor could not be made, or a formula could not use it. Indices count from zero.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum TensorError {
    /// The symmetry does not fit the sizes.
    #[error(
        "a tensor of sizes {sizes:?} cannot be {symmetry}: it has at most {MAX_ORDER} slots, and those that swap need one size"
    )]
    BadSymmetry {
        /// The sizes given.
        sizes: Vec<usize>,
        /// The symmetry given.
        symmetry: Symmetry,
    },
    /// There are too many or too few entries for the sizes.
    #[error("{found} entries were given where the sizes need {expected}")]
    Length {
        /// The number that the sizes need.
        expected: usize,
        /// The number given.
        found: usize,
    },
    /// Dense entries lack the stated symmetry.
    #[error("the entries are not {symmetry}: {index:?} is {value}, but its mirror image is {mirror}")]
    NotSymmetric {
        /// The symmetry stated.
        symmetry: Symmetry,
        /// The first entry that breaks it.
        index: Vec<usize>,
        /// That entry.
        value: f64,
        /// The entry that it should equal.
        mirror: f64,
    },
    /// A tensor has the wrong number of slots for a conversion.
    #[error("a tensor with {found} slots was given where one with {expected} is needed")]
    Order {
        /// The order needed.
        expected: usize,
        /// The order given.
        found: usize,
    },
    /// An input has other sizes than the formula declares.
    #[error("{tensor} has sizes {found:?}, but the formula needs {expected:?}{}", if origin.is_empty() { String::new() } else { format!(" ({origin})") })]
    Sizes {
        /// Its name in the formula.
        tensor: &'static str,
        /// The sizes needed.
        expected: Vec<usize>,
        /// The sizes given.
        found: Vec<usize>,
        /// Where the formula took its sizes from.
        origin: &'static str,
    },
    /// An input is packed otherwise than the formula declares.
    #[error(
        "{tensor} is stored as {found}, but the formula declares it {expected}; `with_symmetry` converts it"
    )]
    Symmetry {
        /// Its name in the formula.
        tensor: &'static str,
        /// The symmetry declared.
        expected: Symmetry,
        /// The symmetry given.
        found: Symmetry,
    },
    /// An entry is infinite or NaN. For a tensor over rows, the index is the row and the column.
    #[error("{tensor}{} is {value}, and must be finite", if index.is_empty() { String::new() } else { format!("{index:?}") })]
    NonFinite {
        /// Its name in the formula.
        tensor: &'static str,
        /// The entry.
        index: Vec<usize>,
        /// Its value.
        value: f64,
    },
    /// A symmetric matrix that the formula inverts is not positive definite.
    #[error("{tensor} is not positive definite: row {row} has no variance left after those before it")]
    NotPositiveDefinite {
        /// Its name in the formula.
        tensor: &'static str,
        /// The first row at which that shows.
        row: usize,
    },
    /// A matrix that the formula inverts is singular.
    #[error("{tensor} is singular: column {row} depends on those before it")]
    Singular {
        /// Its name in the formula.
        tensor: &'static str,
        /// The first column at which that shows.
        row: usize,
    },
    /// A source of rows does not supply what the formula declares.
    #[error("{rows} {problem}")]
    Rows {
        /// The name of the rows in the formula.
        rows: &'static str,
        /// What is wrong.
        problem: String,
    },
    /// A result does not fit the scalar type.
    #[error("{output} overflows; rescale the inputs")]
    Overflow {
        /// Its name in the formula.
        output: &'static str,
    },
    /// A tensor or an intermediate would be past [`MAX_ENTRIES`].
    #[error("this needs {entries:.3e} stored entries, and the limit is {MAX_ENTRIES}")]
    TooLarge {
        /// The number needed.
        entries: f64,
    },
}

impl From<NoInverse> for TensorError {
    fn from(cause: NoInverse) -> Self {
        match cause {
            NoInverse::Singular { tensor, row } => Self::Singular { tensor, row },
            NoInverse::NotPositiveDefinite { tensor, row } => Self::NotPositiveDefinite { tensor, row },
        }
    }
}
