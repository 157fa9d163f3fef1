//! `f64`'s methods on [`Number`]. Each function is given once, by its first four derivatives.

use std::cmp::Ordering;
use std::f64::consts::{LN_2, LN_10, PI};

use super::{Algebra, Derivatives, Number};

/// The derivatives of a function with this value whose own derivative is `slope` / x.
#[inline(always)]
fn logarithm(value: f64, slope: f64, x: f64) -> Derivatives {
    let r = x.recip();
    let first = slope * r;
    [value, first, -first * r, 2.0 * first * r * r, -6.0 * first * r * r * r]
}

/// The derivatives of x to the power `exponent`, given the powers `exponent − k` of x. A polynomial's
/// vanish even at 0, where those powers are infinite.
#[inline(always)]
fn power(exponent: f64, lowered: impl Fn(i32) -> f64) -> Derivatives {
    let (mut factor, mut derivatives) = (1.0, [0.0; 5]);
    for k in 0..5 {
        derivatives[k as usize] = if factor == 0.0 { 0.0 } else { factor * lowered(k) };
        factor *= exponent - f64::from(k);
    }
    derivatives
}

/// The derivatives of an inverse circular or hyperbolic function, whose `first` is ±`base`^`exponent`
/// with `base` = ±1 + `b` x².
#[inline(always)]
fn arc(value: f64, first: f64, exponent: f64, base: f64, b: f64, x: f64) -> Derivatives {
    let (u, v) = (2.0 * b * x / base, 2.0 * b / base);
    let (lead, e1, e2) = (first * exponent, exponent - 1.0, exponent - 2.0);
    [value, first, lead * u, lead * (e1 * u * u + v), lead * e1 * u * (e2 * u * u + 3.0 * v)]
}

/// The derivatives of t, where t′ = `slope` = 1 + `sign` t².
#[inline(always)]
fn tangent(t: f64, slope: f64, sign: f64) -> Derivatives {
    let square = sign * t * t;
    [
        t,
        slope,
        2.0 * sign * t * slope,
        2.0 * sign * slope * (1.0 + 3.0 * square),
        8.0 * t * slope * (2.0 + 3.0 * square),
    ]
}

/// Declares methods from their derivatives. One with a pole says how far away that is.
macro_rules! smooth {
    ($($name:ident($x:ident) $(pole($distance:expr))? { $($derivatives:tt)* })*) => {$(
        #[doc = concat!("As [`f64::", stringify!($name), "`].")]
        #[inline(always)]
        pub fn $name(self) -> Self {
            let $x = self.value();
            Self(self.0$(.near_pole(f64::recip($distance)))?.compose({ $($derivatives)* }))
        }
    )*};
}

macro_rules! piecewise_constant {
    ($($name:ident -> $output:ty),*) => {$(
        #[doc = concat!("As [`f64::", stringify!($name), "`].")]
        #[inline(always)]
        pub fn $name(self) -> $output {
            self.value().$name()
        }
    )*};
}

macro_rules! composite {
    ($($name:ident($x:ident $(, $argument:ident)*) $body:block)*) => {$(
        #[doc = concat!("As [`f64::", stringify!($name), "`].")]
        #[inline(always)]
        pub fn $name(self $(, $argument: impl Into<Self>)*) -> Self {
            let $x = self;
            $(let $argument: Self = $argument.into();)*
            $body
        }
    )*};
}

impl<A: Algebra> Number<A> {
    smooth! {
        exp(x) { [A::exp_of(x); 5] }
        exp_m1(x) { let e = A::exp_of(x); [A::exp_m1_of(x), e, e, e, e] }
        exp2(x) { let e = x.exp2(); [0, 1, 2, 3, 4].map(|k| e * LN_2.powi(k)) }
        ln(x) pole(x) { logarithm(A::ln_of(x), 1.0, x) }
        ln_1p(x) pole(1.0 + x) { logarithm(A::ln_1p_of(x), 1.0, 1.0 + x) }
        log2(x) pole(x) { logarithm(x.log2(), LN_2.recip(), x) }
        log10(x) pole(x) { logarithm(x.log10(), LN_10.recip(), x) }
        recip(x) pole(x) { let r = x.recip(); power(-1.0, |k| r * r.powi(k)) }
        sqrt(x) pole(x) { let (root, r) = (x.sqrt(), x.recip()); power(0.5, |k| root * r.powi(k)) }
        cbrt(x) pole(x) { let (root, r) = (x.cbrt(), x.recip()); power(1.0 / 3.0, |k| root * r.powi(k)) }
        sin(x) { let (s, c) = x.sin_cos(); [s, c, -s, -c, s] }
        cos(x) { let (s, c) = x.sin_cos(); [c, -s, -c, s, c] }
        tan(x) pole(x.cos()) { let t = x.tan(); tangent(t, 1.0 + t * t, 1.0) }
        sinh(x) { let (s, c) = (x.sinh(), x.cosh()); [s, c, s, c, s] }
        cosh(x) { let (s, c) = (x.sinh(), x.cosh()); [c, s, c, s, c] }
        tanh(x) { tangent(x.tanh(), x.cosh().powi(-2), -1.0) }
        asin(x) pole(1.0 - x.abs()) { let base = (1.0 - x) * (1.0 + x); arc(x.asin(), base.sqrt().recip(), -0.5, base, -1.0, x) }
        acos(x) pole(1.0 - x.abs()) { let base = (1.0 - x) * (1.0 + x); arc(x.acos(), -base.sqrt().recip(), -0.5, base, -1.0, x) }
        atan(x) { let base = 1.0 + x * x; arc(x.atan(), base.recip(), -1.0, base, 1.0, x) }
        asinh(x) { let base = 1.0 + x * x; arc(x.asinh(), base.sqrt().recip(), -0.5, base, 1.0, x) }
        acosh(x) pole(x - 1.0) { let base = (x - 1.0) * (x + 1.0); arc(x.acosh(), base.sqrt().recip(), -0.5, base, 1.0, x) }
        atanh(x) pole(1.0 - x.abs()) { let base = (1.0 - x) * (1.0 + x); arc(x.atanh(), base.recip(), -1.0, base, -1.0, x) }
    }

    piecewise_constant! {
        floor -> f64, ceil -> f64, round -> f64, trunc -> f64, signum -> f64, is_nan -> bool,
        is_finite -> bool, is_infinite -> bool, is_sign_positive -> bool, is_sign_negative -> bool
    }

    composite! {
        abs(x) { if x.is_sign_negative() { -x } else { x } }
        fract(x) { x - x.trunc() }
        to_degrees(x) { x * (180.0 / PI) }
        to_radians(x) { x * (PI / 180.0) }
        max(x, other) { if other > x || x.is_nan() { other } else { x } }
        min(x, other) { if other < x || x.is_nan() { other } else { x } }
        clamp(x, low, high) { if x < low { low } else if x > high { high } else { x } }
        copysign(x, sign) { x.abs() * sign.signum() }
        midpoint(x, other) { 0.5 * x + 0.5 * other }
        mul_add(x, factor, term) { x * factor + term }
        log(x, base) { x.ln() / base.ln() }
        hypot(x, y) {
            let length = x.value().hypot(y.value());
            if !length.is_normal() {
                return (x * x + y * y).sqrt();
            }
            ((x / length).powi(2) + (y / length).powi(2)).sqrt() * length
        }
        atan2(y, x) {
            // The angle from the present point is 0 here, so it is smooth in every quadrant.
            let (x0, y0) = (x.value(), y.value());
            ((x0 * y - y0 * x) / (x0 * x + y0 * y)).atan() + y0.atan2(x0)
        }
    }

    /// As [`f64::powi`].
    #[inline(always)]
    pub fn powi(self, exponent: i32) -> Self {
        let x = self.value();
        let base = if exponent < 0 { self.0.near_pole(x.recip()) } else { self.0 };
        Self(base.compose(power(exponent.into(), |k| x.powi(exponent.saturating_sub(k)))))
    }

    /// As [`f64::powf`].
    #[inline(always)]
    pub fn powf(self, exponent: impl Exponent<A>) -> Self {
        exponent.raise(self)
    }

    /// As [`f64::sin_cos`].
    #[inline(always)]
    pub fn sin_cos(self) -> (Self, Self) {
        (self.sin(), self.cos())
    }

    /// As [`f64::total_cmp`].
    pub fn total_cmp(&self, other: &Self) -> Ordering {
        self.value().total_cmp(&other.value())
    }
}

/// A constant exponent allows a negative base, and a variable one does not.
pub trait Exponent<A> {
    /// `base` to the power `self`.
    fn raise(self, base: Number<A>) -> Number<A>;
}

impl<A: Algebra> Exponent<A> for f64 {
    #[inline(always)]
    fn raise(self, base: Number<A>) -> Number<A> {
        let x = base.value();
        let value = x.powf(self);
        let lowered = |k: i32| if value == 0.0 { x.powf(self - f64::from(k)) } else { value / x.powi(k) };
        let is_polynomial = self >= 0.0 && self == f64::from(self as u8);
        let base = if is_polynomial { base.0 } else { base.0.near_pole(x.recip()) };
        Number(base.compose(power(self, lowered)))
    }
}

impl<A: Algebra> Exponent<A> for Number<A> {
    #[inline(always)]
    fn raise(self, base: Number<A>) -> Number<A> {
        // A zero base is most often an observation, and its powers do not move with the exponent.
        if base == 0.0 && self > 0.0 {
            return 0.0.into();
        }
        (self * base.ln()).exp()
    }
}
