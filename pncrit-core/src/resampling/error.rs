//! Why the parts of a study could not be merged.

/// Why the parts of a study could not be merged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MergeError {
    /// There is nothing to merge.
    #[error("there are no parts to merge")]
    NoParts,
    /// The parts were not run with the same settings.
    #[error("the part that starts at replicate {first} has another {what} than the first part")]
    Different {
        /// The first replicate of the part that differs.
        first: u64,
        /// What differs.
        what: &'static str,
    },
    /// The ranges leave a gap or overlap.
    #[error(
        "one part ends before replicate {end}, but the next starts at {next}: the ranges must meet exactly"
    )]
    NotAdjacent {
        /// The end of a range.
        end: u64,
        /// The start of the following one.
        next: u64,
    },
}
