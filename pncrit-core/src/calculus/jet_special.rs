//! Special functions of the regressions, in forms that vectorise and do not cancel.

use std::f64::consts::TAU;

use super::vectorised::{exp, ln, ln_1p};
use super::{Algebra, Derivatives, Number};

/// Declares a function from its derivatives, and beside it the twin that `#[pn_model]` looks for.
macro_rules! tabulated {
    ($($(#[$doc:meta])* $vis:vis $name:ident($x:ident) $derivatives:block)*) => {$(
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
            $vis fn differentiable<A: Algebra>((argument,): (Number<A>,)) -> Number<A> {
                let $x = argument.value();
                let derivatives: Derivatives = $derivatives;
                Number(argument.0.compose(derivatives))
            }
        }
    )*};
}

tabulated! {
    /// The logarithm of the logistic function, −ln(1 + e⁻ˣ), accurate in both tails.
    pub ln_sigmoid(x) {
        let odds = exp(-x.abs());
        let likely = (1.0 + odds).recip();
        let (p, q) = if x > 0.0 { (likely, odds * likely) } else { (odds * likely, likely) };
        let value = if x > 0.0 { 0.0 } else { x } - ln_1p(odds);
        [value, q, -p * q, p * q * (p - q), p * q * (6.0 * p * q - 1.0)]
    }

    /// x ln x − x − ln Γ(x): what is left of ln Γ once its fast-growing terms are taken out.
    pub(crate) stirling_gap(x) {
        let [gap @ .., _] = gap_derivatives(x);
        gap
    }

    /// The derivative of `stirling_gap`, ln x − ψ(x).
    pub(crate) stirling_slope(x) {
        let [_, slope @ ..] = gap_derivatives(x);
        slope
    }
}

/// The recurrence of Γ moves every argument up by this much, into the range of Stirling's series.
const SHIFT: usize = 10;

/// The coefficients of z⁻¹, z⁻³, … in Stirling's series, and in its first five derivatives.
const SERIES: [[f64; 8]; 6] = {
    let first = [
        1.0 / 12.0,
        -1.0 / 360.0,
        1.0 / 1260.0,
        -1.0 / 1680.0,
        1.0 / 1188.0,
        -691.0 / 360_360.0,
        1.0 / 156.0,
        -3617.0 / 122_400.0,
    ];
    let (mut series, mut entry) = ([first; 6], 8);
    while entry < 48 {
        let (order, term) = (entry / 8, entry % 8);
        series[order][term] = -series[order - 1][term] * (2 * term + order) as f64;
        entry += 1;
    }
    series
};

/// `stirling_gap` and its first five derivatives.
#[inline(always)]
fn gap_derivatives(x: f64) -> [f64; 6] {
    let shift = SHIFT as f64;
    let (u, v) = (x.recip(), (x + shift).recip());
    let (mut product, mut sums) = (1.0, [0.0; 5]);
    for step in 0..SHIFT {
        let r = (x + step as f64).recip();
        let square = r * r;
        product *= (x + step as f64) * v;
        sums = [
            sums[0] + r,
            sums[1] + square,
            sums[2] + square * r,
            sums[3] + square * square,
            sums[4] + square * square * r,
        ];
    }
    // uᵏ − vᵏ, as a product so that it keeps its digits when x is large.
    let first = shift * u * v;
    let second = first * (u + v);
    let third = first * (u * u + u * v + v * v);
    let fourth = second * (u * u + v * v);
    let (log_ratio, v2) = (ln_1p(shift * u), v * v);
    [
        ln(product * (TAU * v).sqrt().recip()) + shift - x * log_ratio - v * series(0, v2),
        v * (0.5 - v * series(1, v2)) - log_ratio + sums[0],
        v2 * (-0.5 - v * series(2, v2)) + first - sums[1],
        v2 * v * (1.0 - v * series(3, v2)) - second + 2.0 * sums[2],
        v2 * v2 * (-3.0 - v * series(4, v2)) + 2.0 * third - 6.0 * sums[3],
        v2 * v2 * v * (12.0 - v * series(5, v2)) - 6.0 * fourth + 24.0 * sums[4],
    ]
}

#[inline(always)]
fn series(order: usize, x: f64) -> f64 {
    let c = &SERIES[order];
    c[0] + x * (c[1] + x * (c[2] + x * (c[3] + x * (c[4] + x * (c[5] + x * (c[6] + x * c[7]))))))
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;
    use crate::calculus::{ln_gamma, polygamma};

    #[test]
    fn the_gap_agrees_with_log_gamma_and_its_derivatives() {
        for x in [1e-3_f64, 0.3, 1.0, 2.5, 11.0, 40.0] {
            let [psi, psi1, psi2, psi3] = polygamma(x);
            let expected = [
                x * x.ln() - x - ln_gamma(x),
                x.ln() - psi,
                1.0 / x - psi1,
                -x.powi(-2) - psi2,
                2.0 / x.powi(3) - psi3,
            ];
            assert_relative_eq!(gap_derivatives(x)[..5], expected[..], max_relative = 1e-12);
            let change = gap_derivatives(x * (1.0 + 1e-5))[4] - gap_derivatives(x * (1.0 - 1e-5))[4];
            assert_relative_eq!(gap_derivatives(x)[5], change / (2e-5 * x), max_relative = 1e-8);
        }
        assert_relative_eq!(gap_derivatives(1e15)[4] * 1e60, -3.0, max_relative = 1e-12);
    }
}
