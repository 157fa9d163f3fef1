//! Special functions whose derivatives are known in closed form.

use std::f64::consts::FRAC_2_SQRT_PI;

use super::stirling::excess_derivatives;
use super::{Algebra, Derivatives, Number, bessel, normal, vectorised};

/// The digamma function and its first three derivatives, `[ψ, ψ′, ψ″, ψ‴]`. They are NaN unless x > 0.
#[inline]
pub fn polygamma(x: f64) -> [f64; 4] {
    let [_, derivatives @ .., _] = ln_gamma_derivatives(x);
    if x > 0.0 { derivatives } else { [f64::NAN; 4] }
}

/// ln Γ and its first five derivatives.
#[inline(always)]
fn ln_gamma_derivatives(x: f64) -> [f64; 6] {
    let (excess, log, r) = (excess_derivatives(x), vectorised::ln(x), x.recip());
    [
        excess[0] + x * (log - 1.0),
        excess[1] + log,
        excess[2] + r,
        excess[3] - r * r,
        excess[4] + 2.0 * r * r * r,
        excess[5] - 6.0 * (r * r) * (r * r),
    ]
}

/// Declares a function from its derivatives, and beside it the twin that `#[pn_model]` looks for.
macro_rules! special {
    ($($(#[$doc:meta])* $vis:vis fn $name:ident<$algebra:ident>($x:ident) $(pole($distance:expr))? { $($derivatives:tt)* })*) => {$(
        $(#[$doc])*
        #[inline(always)]
        $vis fn $name(x: f64) -> f64 {
            $name::differentiable((Number(x),)).0
        }

        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        $vis enum $name {}

        impl $name {
            #[doc(hidden)]
            #[inline(always)]
            $vis fn differentiable<$algebra: Algebra>((argument,): (Number<$algebra>,)) -> Number<$algebra> {
                let $x = argument.value();
                Number(argument.0$(.near_pole(f64::recip($distance)))?.compose({ $($derivatives)* }))
            }
        }
    )*};
}

special! {
    /// The logarithm of the gamma function. It is NaN for negative x, so that a fit cannot step over
    /// the pole at 0.
    pub fn ln_gamma<A>(x) pole(x) {
        let [mut derivatives @ .., _] = ln_gamma_derivatives(x);
        if !A::VECTORISES {
            // This keeps the relative accuracy near the zeros at 1 and 2.
            derivatives[0] = if x < 0.0 { f64::NAN } else { libm::lgamma(x) };
        }
        derivatives
    }

    /// ln Γ(x) − x ln x + x, which stays accurate where those terms cancel: at large shapes.
    pub fn ln_gamma_excess<A>(x) {
        let [excess @ .., _] = excess_derivatives(x);
        excess
    }

    /// The digamma function ψ, which is the derivative of [`ln_gamma()`]. It is NaN unless x > 0.
    pub fn digamma<A>(x) pole(x) {
        let [_, derivatives @ ..] = ln_gamma_derivatives(x);
        derivatives
    }

    /// ψ(x) − ln x, the derivative of `ln_gamma_excess`.
    pub(crate) fn digamma_excess<A>(x) {
        let [_, slope @ ..] = excess_derivatives(x);
        slope
    }

    /// x − ln(1 + x), which stays accurate near 0.
    pub fn ln_1p_shortfall<A>(x) {
        let r = (1.0 + x).recip();
        // Beyond 0.1 the difference loses little more than one digit.
        let value = if x.abs() > 0.1 { x - A::ln_1p_of(x) } else { small_ln_1p_shortfall(x) };
        [value, x * r, r * r, -2.0 * r * r * r, 6.0 * (r * r) * (r * r)]
    }

    /// ln(1 + eˣ), accurate in both tails.
    pub fn softplus<A>(x) {
        let odds = A::exp_of(-x.abs());
        let likely = (1.0 + odds).recip();
        let (p, q) = if x > 0.0 { (likely, odds * likely) } else { (odds * likely, likely) };
        let value = if x > 0.0 { x } else { 0.0 } + vectorised::ln_1p_of_fraction(odds);
        [value, p, p * q, p * q * (q - p), p * q * (1.0 - 6.0 * p * q)]
    }

    /// ln Φ(x), the logarithm of the standard normal distribution function, accurate in both tails.
    pub fn ln_normal_cdf<A>(x) { normal::ln_cdf_derivatives(x) }

    /// ln I₀(x), the logarithm of the modified Bessel function that normalises the von Mises
    /// distribution. It is accurate near 0, and where I₀ itself would overflow.
    pub fn ln_bessel_i0<A>(x) { bessel::ln_i0_derivatives(x) }

    /// The error function.
    pub fn erf<A>(x) { gaussian(libm::erf(x), FRAC_2_SQRT_PI, x) }

    /// The complementary error function, 1 − erf(x), accurate far into the upper tail.
    pub fn erfc<A>(x) { gaussian(libm::erfc(x), -FRAC_2_SQRT_PI, x) }
}

/// x − ln(1 + x) for x up to 0.1 in size.
#[inline(always)]
pub(crate) fn small_ln_1p_shortfall(x: f64) -> f64 {
    // ln(1 + x) = 2 atanh(t), and the first term of that series cancels exactly.
    let (t, mut series) = (x / (2.0 + x), 0.0);
    for term in 0..6 {
        series = (series + 2.0 / f64::from(13 - 2 * term)) * (t * t);
    }
    t * (x - series)
}

/// The first four cumulants, from the moments about 0.
#[inline(always)]
pub(super) fn cumulants([mean, second, third, fourth]: [f64; 4]) -> [f64; 4] {
    let variance = second - mean * mean;
    let skew = third - mean * (second + 2.0 * variance);
    [mean, variance, skew, fourth - mean * (third + 3.0 * skew) - 3.0 * second * variance]
}

/// A function with this value whose derivative is `height` × exp(−x²).
#[inline(always)]
fn gaussian(value: f64, height: f64, x: f64) -> Derivatives {
    let g = height * (-x * x).exp();
    [value, g, -2.0 * x * g, (4.0 * x * x - 2.0) * g, (12.0 - 8.0 * x * x) * x * g]
}
