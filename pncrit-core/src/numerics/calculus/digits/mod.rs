//! Noticing derivatives that have lost their digits, and getting them back.
//!
//! (eᵗ − 1)/t is smooth at 0, but its parts are not: 1/t has a *pole* there, by which we mean any point where
//! an operation has infinite derivatives. Nearby, the fourth derivative is the difference of terms as large as
//! 1/t⁴, and rounding leaves nothing of it. Three stages deal with that, each rarer and dearer than the last.
//!
//! 1. Jets and tapes note how far the nearest pole is, and how much rounding the value has suffered.
//!    [`Need::is_doubtful`] compares those with the derivatives. It costs nothing where there is no pole.
//! 2. A doubtful function is recorded again, with a bound on the rounding in each derivative (`bounds`).
//! 3. If the bound is too large, the function is interpolated from points on both sides that are far
//!    enough from the pole (`bridge`). Where that fails too, an [`Audit`] lets a fit refuse.

mod audit;
mod bounds;
mod bridge;

pub use audit::Audit;
pub use bounds::Auditor;
pub use bridge::Bridge;

use super::{Number, Variable};

/// A function as a tape records it.
pub type Recordable<'a> = &'a dyn Fn(&[Number<Variable>]) -> Number<Variable>;

/// The relative error that a bound may show before anything is done. Actual errors are some ten times
/// smaller, which leaves c2 with eight digits.
const TOLERATED: f64 = 1e-7;

/// Which derivatives a caller will use, and which of them show how large an error matters.
#[derive(Clone, Copy)]
pub struct Need {
    /// The lowest order that sets the scale.
    lowest: usize,
    /// The highest order that is used.
    order: usize,
}

impl Need {
    /// The slope of a reported parameter.
    pub const SLOPE: Self = Self { lowest: 1, order: 1 };

    /// For a log-density or a divergence, whose squared slope is on the scale of the information.
    pub const fn log_density(order: usize) -> Self {
        Self { lowest: 1, order }
    }

    /// For a log-partition, whose slope is a mean with an arbitrary origin.
    pub const fn log_partition(order: usize) -> Self {
        Self { lowest: 2, order }
    }

    /// Whether the derivatives in one variable deserve a closer look. The `value` has a rounding error of
    /// up to ε × `rounding`, and the nearest pole is 1/`nearness` away. Each differentiation then multiplies
    /// that error by about `nearness`. `sizes` are the first, second and fourth derivatives, or 0 if unknown.
    #[inline(always)]
    pub(super) fn is_doubtful(self, value: f64, rounding: f64, nearness: f64, sizes: [f64; 3]) -> bool {
        let (error, square) = (f64::EPSILON * rounding, nearness * nearness);
        let information = larger(if self.lowest == 1 { sizes[0] * sizes[0] } else { 0.0 }, sizes[1].abs());
        let is_noisy = match self.order {
            0 => false,
            1 => error * nearness > TOLERATED * sizes[0].abs(),
            2 => 2.0 * error * square > TOLERATED * information,
            _ => {
                24.0 * error * square * square > TOLERATED * larger(information * information, sizes[2].abs())
            }
        };
        // Once the value itself is noise, the derivatives may be huge, and no measure of anything.
        is_noisy | (square * square == f64::INFINITY) | (error > 0.01 * TOLERATED * (1.0 + value.abs()))
    }
}

/// Whether a value with an error of up to ε × `rounding` cannot be told from a pole that is 1/`nearness` away.
#[inline(always)]
pub(super) fn touches_pole(rounding: f64, nearness: f64) -> bool {
    (nearness.abs() == f64::INFINITY) | (f64::EPSILON * rounding * nearness.abs() > 0.1)
}

/// One instruction, where `f64::max` takes three. If `new` is NaN, it gives `old`.
#[inline(always)]
pub(super) fn larger(old: f64, new: f64) -> f64 {
    if new > old { new } else { old }
}
