//! The stated limits. Each is checked before the memory that it guards is allocated.
//! The engine has the limits on parameters and bins.

/// Terms of a formula once `.`, `*` and `^` are expanded.
pub const TERMS: usize = 5_000;

/// Depth of brackets, calls, signs and powers in a formula.
pub const NESTING: usize = 50;

/// Degree of `poly()` and `bs()`.
pub const DEGREE: u32 = 30;

/// Degrees of freedom, or knots, of a spline.
pub const KNOTS: u32 = 200;

/// Values of a discrete column in a maxent model. The sampler weighs every one at each step.
pub const DISCRETE_VALUES: usize = 1_000;

/// Levels of a factor in a maxent model, each of which is also a statistic.
pub const MAXENT_LEVELS: usize = 100;

/// How much memory a job may plan to use. The default is 4 GiB.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Memory {
    /// The allowance, in GiB.
    pub gib: f64,
}

impl Default for Memory {
    fn default() -> Self {
        Self { gib: 4.0 }
    }
}

/// A job that would not fit in the allowance.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{job} would take about {needed:.2} GiB, and the limit on memory is {allowed} GiB")]
pub struct OverMemory {
    /// What was asked for.
    pub job: String,
    /// What it would take, in GiB.
    pub needed: f64,
    /// The allowance, in GiB.
    pub allowed: f64,
}

impl Memory {
    /// Lets a `job` go ahead that holds this many `numbers` of eight bytes.
    ///
    /// # Errors
    /// If the allowance has no room for them.
    pub fn admit(self, numbers: f64, job: impl FnOnce() -> String) -> Result<(), OverMemory> {
        let needed = numbers * 8.0 / f64::from(1 << 30);
        (needed <= self.gib).ok_or_else(|| OverMemory { job: job(), needed, allowed: self.gib })
    }
}
