//! The stated limits on files. The library has those on formulas, parameters and bins.

/// Distinct values of a text column.
pub const LEVELS: usize = 2_000_000;

/// Bytes in one row of a file.
pub const ROW_BYTES: usize = 64 << 20;

/// Bytes in a Rust file to explain.
pub const SOURCE_BYTES: u64 = 16 << 20;
