//! What can be wrong with the tensors of a formula.

use super::{MAX_ENTRIES, MAX_ORDER, Symmetry};
use crate::kernels::NoInverse;

/// A tensor could not be made, or a formula could not use it. Indices count from zero.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum TensorError {
    /// The symmetry does not fit the sizes.
    #[error(
        "a tensor of sizes {sizes:?} cannot be {symmetry}: it has at most {MAX_ORDER} slots, those that swap need one size, and a group has one sign"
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
    /// A divisor is zero, a root is of a negative number, or a power overflows.
    #[error("{tensor} has the value {value}, whose power {exponent} is not finite")]
    Power {
        /// The name of the base in the formula, or the number of its bracket.
        tensor: &'static str,
        /// The first entry that has no such power.
        value: f64,
        /// The exponent, which is −1 for a divisor.
        exponent: f64,
    },
    /// A result with a power that is never stored is not finite.
    #[error("{output} is not finite: it divides by zero, takes a root of a negative number, or overflows")]
    Undefined {
        /// Its name in the formula.
        output: &'static str,
    },
    /// A literal index lies past the size of its slot.
    #[error("the formula reads index {index}, counted from 0, but {size} is {len}")]
    Index {
        /// The index.
        index: usize,
        /// The name of the size in the formula.
        size: &'static str,
        /// Its value.
        len: usize,
    },
    /// An input lacks a declared symmetry that its storage does not enforce.
    #[error("{tensor}{index:?} is {value}, but its declared symmetry makes it {mirror}")]
    Asymmetric {
        /// Its name in the formula.
        tensor: &'static str,
        /// The first entry that breaks it.
        index: Vec<usize>,
        /// That entry.
        value: f64,
        /// The value that another entry calls for.
        mirror: f64,
    },
    /// A slice that is borrowed for an input or an output has too many or too few entries.
    #[error("{tensor} has {found} entries, but its sizes need {expected}")]
    Entries {
        /// Its name in the formula.
        tensor: &'static str,
        /// The number that the sizes need.
        expected: usize,
        /// The number given.
        found: usize,
    },
    /// An entry cannot be one of a sparse tensor.
    #[error("the entry {index:?} of a sparse tensor {problem}")]
    Entry {
        /// Its index.
        index: Vec<usize>,
        /// What is wrong.
        problem: &'static str,
    },
    /// A slot of a sparse tensor is too long.
    #[error("a slot of a sparse tensor has size {size}, and the limit for its scalar is {limit}")]
    SparseSize {
        /// The size given.
        size: usize,
        /// The largest size.
        limit: usize,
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
