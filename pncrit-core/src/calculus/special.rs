//! Special functions whose derivatives are known in closed form.

use std::f64::consts::{FRAC_2_SQRT_PI, TAU};

use super::{Algebra, Derivatives, Number};

/// The Bernoulli numbers B₂, B₄, …, B₁₈.
const BERNOULLI: [f64; 9] = [
    1.0 / 6.0,
    -1.0 / 30.0,
    1.0 / 42.0,
    -1.0 / 30.0,
    5.0 / 66.0,
    -691.0 / 2730.0,
    7.0 / 6.0,
    -3617.0 / 510.0,
    43867.0 / 798.0,
];

/// For each power of 1/x², its coefficients in the asymptotic series of ψ, ψ′, ψ″ and ψ‴, unsigned.
const SERIES: [[f64; 4]; 9] = {
    let mut series = [[0.0; 4]; 9];
    let mut index = 0;
    while index < 9 {
        let (b, k) = (BERNOULLI[index], 2.0 * (index + 1) as f64);
        series[index] = [b / k, b, b * (k + 1.0), b * (k + 1.0) * (k + 2.0)];
        index += 1;
    }
    series
};

/// From here on the series are accurate to rounding.
const ASYMPTOTIC_FROM: f64 = 12.0;

/// The digamma function and its first three derivatives, `[ψ, ψ′, ψ″, ψ‴]`. They are NaN unless x > 0.
#[inline]
pub fn polygamma(mut x: f64) -> [f64; 4] {
    if x <= 0.0 {
        return [f64::NAN; 4];
    }
    let mut sums = [0.0; 4];
    while x < ASYMPTOTIC_FROM {
        let r = x.recip();
        let square = r * r;
        sums = [sums[0] + r, sums[1] + square, sums[2] + square * r, sums[3] + square * square];
        x += 1.0;
    }
    let (leading, excess) = (leading_terms(x), asymptotic_excess(x));
    [0, 1, 2, 3].map(|m| leading[m] + excess[m] + [-1.0, 1.0, -2.0, 6.0][m] * sums[m])
}

/// The first four derivatives of x ln x − x.
#[inline]
fn leading_terms(x: f64) -> [f64; 4] {
    let r = x.recip();
    [x.ln(), r, -r * r, 2.0 * r * r * r]
}

/// What the polygamma functions add to their leading terms, for large x.
#[inline]
fn asymptotic_excess(x: f64) -> [f64; 4] {
    let r = x.recip();
    let square = r * r;
    let tail =
        SERIES.iter().rev().fold([0.0; 4], |tail, row| [0, 1, 2, 3].map(|m| (tail[m] + row[m]) * square));
    [-0.5 * r - tail[0], r * (0.5 * r + tail[1]), -square * (r + tail[2]), square * r * (3.0 * r + tail[3])]
}

fn excess(x: f64) -> f64 {
    if x < ASYMPTOTIC_FROM {
        return ln_gamma(x) - x * x.ln() + x;
    }
    let square = (x * x).recip();
    let terms = SERIES.iter().enumerate().rev();
    0.5 * (TAU / x).ln() + terms.fold(0.0, |tail, (k, row)| tail * square + row[0] / (2 * k + 1) as f64) / x
}

fn excess_derivatives(x: f64) -> [f64; 4] {
    if x >= ASYMPTOTIC_FROM {
        return asymptotic_excess(x);
    }
    let (whole, leading) = (polygamma(x), leading_terms(x));
    [0, 1, 2, 3].map(|m| whole[m] - leading[m])
}

#[inline]
fn shortfall(x: f64) -> f64 {
    if x.abs() > 0.1 {
        return x - x.ln_1p();
    }
    // ln(1 + x) = 2 atanh(t), and the first term of that series cancels exactly.
    let t = x / (2.0 + x);
    let series = [13.0, 11.0, 9.0, 7.0, 5.0, 3.0].iter().fold(0.0, |tail, k| (tail + 2.0 / k) * (t * t));
    t * (x - series)
}

/// Declares a function, and beside it the differentiable twin that `#[pn_model]` looks for.
macro_rules! special {
    ($($(#[$doc:meta])* $name:ident($x:ident) = $value:expr, $derivatives:expr;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name($x: f64) -> f64 {
            $value
        }

        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        pub enum $name {}

        impl $name {
            #[doc(hidden)]
            #[inline(always)]
            pub fn differentiable<A: Algebra>((argument,): (Number<A>,)) -> Number<A> {
                let $x = argument.value();
                let mut all: Derivatives = [$name($x); 5];
                if A::ORDER > 0 {
                    all[1..].copy_from_slice(&$derivatives);
                }
                Number(argument.0.compose(all))
            }
        }
    )*};
}

special! {
    /// The logarithm of the gamma function. It is NaN for negative x, so that a fit cannot step over
    /// the pole at 0.
    ln_gamma(x) = if x < 0.0 { f64::NAN } else { libm::lgamma(x) }, polygamma(x);
    /// ln Γ(x) − x ln x + x, which stays accurate where those terms cancel: at large shapes.
    ln_gamma_excess(x) = excess(x), excess_derivatives(x);
    /// x − ln(1 + x), which stays accurate near 0.
    ln_1p_shortfall(x) = shortfall(x), {
        let r = (1.0 + x).recip();
        [x * r, r * r, -2.0 * r.powi(3), 6.0 * r.powi(4)]
    };
    /// The error function.
    erf(x) = libm::erf(x), gaussian(FRAC_2_SQRT_PI, x);
    /// The complementary error function, 1 − erf(x), accurate far into the upper tail.
    erfc(x) = libm::erfc(x), gaussian(-FRAC_2_SQRT_PI, x);
}

/// `height` × exp(−x²) and its first three derivatives.
fn gaussian(height: f64, x: f64) -> [f64; 4] {
    let g = height * (-x * x).exp();
    [g, -2.0 * x * g, (4.0 * x * x - 2.0) * g, (12.0 - 8.0 * x * x) * x * g]
}
