//! The stated limits. Each is checked before the memory that it guards is allocated.
//! The library has the limits on parameters and bins.

/// Terms of a formula once `.`, `*` and `^` are expanded.
pub const TERMS: usize = 5_000;

/// Depth of brackets, calls, signs and powers in a formula.
pub const NESTING: usize = 50;

/// Degree of `poly()`.
pub const DEGREE: u32 = 30;

/// Distinct values of a text column.
pub const LEVELS: usize = 2_000_000;

/// Bytes in one row of a file.
pub const ROW_BYTES: u64 = 64 << 20;

/// Values of a `--discrete` column. The sampler weighs every one at each step.
pub const DISCRETE_VALUES: usize = 1_000;

/// Levels of a factor in a maxent model, each of which is also a statistic.
pub const MAXENT_LEVELS: usize = 100;

/// Bytes in a Rust file to explain.
pub const SOURCE_BYTES: u64 = 16 << 20;

/// The default of `--memory`, in GiB.
pub const MEMORY_GIB: f64 = 4.0;

/// How much memory a command may plan to use.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    /// The allowance, in GiB.
    pub gib: f64,
}

/// A job that would not fit in the allowance.
#[derive(Debug, thiserror::Error)]
#[error("{job} would take at least {needed:.1} GiB, and the limit is {allowed} GiB; raise it with --memory")]
pub struct OverMemory {
    job: String,
    needed: f64,
    allowed: f64,
}

impl Memory {
    /// Refuses a job that holds more `numbers` of eight bytes than the allowance has room for.
    pub fn admit(self, numbers: f64, job: impl FnOnce() -> String) -> Result<(), OverMemory> {
        let needed = numbers * 8.0 / f64::from(1 << 30);
        if needed <= self.gib { Ok(()) } else { Err(OverMemory { job: job(), needed, allowed: self.gib }) }
    }
}
