//! A response of any numeric type, at the points where a sum or an integral needs it.

use crate::calculus::{Algebra, Number};

/// The logarithm of a probability, 10⁻¹⁶, too small to show in any expectation.
const NEGLIGIBLE: f64 = -37.0;

/// A response that is one number, so that a `Support` can describe it.
#[diagnostic::on_unimplemented(
    message = "`support()` describes one number, but the response is `{Self}`",
    label = "give `fn outcomes() -> Vec<Response>` or `fn sample(theta, random) -> Response` in place of `support()`",
    note = "to model one part given the others, pass those as predictors: `fn log_density(y, x, theta)`"
)]
pub trait Response: Sized {
    fn hold(number: f64) -> Held<Self>;
    fn number(&self) -> f64;
}

/// A point of the support, as nearly as the response's type can hold it.
pub enum Held<Y> {
    Exactly(Y),
    /// This fraction of the way from one value to the next.
    Between(Y, Y, f64),
    /// Out of reach: the nearest value, and the logarithm of the length that it stands for.
    Near(Y, f64),
}

impl<Y> Held<Y> {
    /// The log-density at the point, or nothing if it is out of reach and may matter.
    #[inline]
    pub(super) fn log_density<A: Algebra>(self, function: &impl Fn(&Y) -> Number<A>) -> Option<Number<A>> {
        match self {
            Self::Exactly(y) => Some(function(&y)),
            // Rounding the point would leave steps in the density, on which quadrature never settles.
            Self::Between(first, second, fraction) => Some(match (function(&first), function(&second)) {
                (first, second) if first.is_finite() && second.is_finite() => {
                    first + fraction * (second - first)
                }
                (first, second) => {
                    if first.is_finite() {
                        first
                    } else {
                        second
                    }
                }
            }),
            Self::Near(y, log_length) => {
                (function(&y).value() + log_length < NEGLIGIBLE).then(|| f64::NEG_INFINITY.into())
            }
        }
    }
}

impl Response for f64 {
    fn hold(number: f64) -> Held<Self> {
        Held::Exactly(number)
    }

    fn number(&self) -> f64 {
        *self
    }
}

impl Response for f32 {
    fn hold(number: f64) -> Held<Self> {
        let nearest = number as f32;
        let other = if nearest.number() < number { nearest.next_up() } else { nearest.next_down() };
        if nearest.number() == number {
            Held::Exactly(nearest)
        } else if nearest.is_normal() && other.is_finite() {
            Held::Between(nearest, other, (number - nearest.number()) / (other.number() - nearest.number()))
        } else {
            let end = nearest.abs().clamp(Self::MIN_POSITIVE, Self::MAX);
            Held::Near(end.copysign(nearest), end.number().ln())
        }
    }

    fn number(&self) -> f64 {
        f64::from(*self)
    }
}

macro_rules! whole_responses {
    ($($integer:ty)*) => {$(
        impl Response for $integer {
            fn hold(number: f64) -> Held<Self> {
                let nearest = number as Self;
                if nearest.number() == number { Held::Exactly(nearest) } else { Held::Near(nearest, 0.0) }
            }

            fn number(&self) -> f64 {
                *self as f64
            }
        }
    )*};
}
whole_responses!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
