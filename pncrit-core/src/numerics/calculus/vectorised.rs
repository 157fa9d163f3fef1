//! Exponentials and logarithms without branches or calls, so that a loop over rows vectorises.
//!
//! They are good to about two units in the last place. They use no fused multiply-add, and so give
//! the same bits on every machine.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, SQRT_2};

/// ln 2 in two parts. The first is short enough that its product with any exponent is exact.
const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() & !0xfff);
const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;
/// Adding this rounds to a whole number, which lands in the low bits of the sum.
const ROUNDER: f64 = (3_u64 << 51) as f64;

/// Evaluates a polynomial as four interleaved ones, which shortens the chain of dependent steps.
#[inline(always)]
pub(super) fn polynomial(x: f64, c: [f64; 12]) -> f64 {
    let (x2, x4) = (x * x, (x * x) * (x * x));
    let part = |i: usize| c[i] + x4 * (c[i + 4] + x4 * c[i + 8]);
    (part(0) + x * part(1)) + x2 * (part(2) + x * part(3))
}

/// Splits exp x into (1 + fraction) × first × second. Two powers of 2 reach the subnormal numbers.
#[inline(always)]
fn split_exp(x: f64) -> (f64, f64, f64) {
    const TAYLOR: [f64; 12] = {
        let (mut terms, mut i) = ([0.5; 12], 1);
        while i < 12 {
            terms[i] = terms[i - 1] / (i + 2) as f64;
            i += 1;
        }
        terms
    };
    // Beyond these the result is 0 or ∞ anyway, and the exponent would not fit.
    let x = x.clamp(-750.0, 720.0);
    let exponent = (x * LOG2_E + ROUNDER) - ROUNDER;
    let half = (0.5 * exponent + ROUNDER) - ROUNDER;
    let power = |k: f64| f64::from_bits((k + (ROUNDER + 1023.0)).to_bits() << 52);
    let rest = (x - exponent * LN_2_HIGH) - exponent * LN_2_LOW;
    (rest + rest * rest * polynomial(rest, TAYLOR), power(half), power(exponent - half))
}

#[inline(always)]
pub(crate) fn exp(x: f64) -> f64 {
    let (fraction, first, second) = split_exp(x);
    (1.0 + fraction) * first * second
}

#[inline(always)]
pub(crate) fn exp_m1(x: f64) -> f64 {
    let (fraction, first, second) = split_exp(x);
    let power = first * second;
    // From 40 on the 1 is lost in rounding, and `power` alone may overflow before the result does.
    if x > 40.0 { (1.0 + fraction) * first * second } else { fraction * power + (power - 1.0) }
}

/// The logarithm of 2^exponent (1 + rest), where 1 + rest is between √½ and √2.
#[inline(always)]
fn ln_of_split(exponent: f64, rest: f64) -> f64 {
    const ARTANH: [f64; 12] = {
        let (mut terms, mut i) = ([0.0; 12], 0);
        while i < 12 {
            terms[i] = 2.0 / (2 * i + 3) as f64;
            i += 1;
        }
        terms
    };
    let ratio = rest / (2.0 + rest);
    let correction = ratio * (rest - ratio * ratio * polynomial(ratio * ratio, ARTANH));
    exponent * LN_2_HIGH + (rest - (correction - exponent * LN_2_LOW))
}

/// ln(1 + x) for x between 0 and 1, in about half the steps of the general function.
#[inline(always)]
pub(crate) fn ln_1p_of_fraction(x: f64) -> f64 {
    let (exponent, rest) = if x > SQRT_2 - 1.0 { (1.0, 0.5 * (x - 1.0)) } else { (0.0, x) };
    ln_of_split(exponent, rest)
}

#[inline(always)]
pub(crate) fn ln(x: f64) -> f64 {
    let (normal, bias) = if x < f64::MIN_POSITIVE { (x * (1_u64 << 54) as f64, 1077.0) } else { (x, 1023.0) };
    let shifted = normal.to_bits().wrapping_add(1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let exponent = f64::from_bits(ROUNDER.to_bits() | (shifted >> 52)) - (ROUNDER + bias);
    let rest = f64::from_bits((shifted & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits()) - 1.0;
    let value = ln_of_split(exponent, rest);
    let beyond = if x < 0.0 { f64::NAN } else { x };
    let beyond = if x == 0.0 { f64::NEG_INFINITY } else { beyond };
    if (x > 0.0) & (x < f64::INFINITY) { value } else { beyond }
}

#[inline(always)]
pub(crate) fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    let lost = (x - (sum - 1.0)) / sum;
    ln(sum) + if lost.is_nan() { 0.0 } else { lost }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agree_with_the_standard_library() {
        let special = [0.0, -1.0, 1.0, 5e-324, 1e-310, 709.7, -745.0, f64::MAX, f64::INFINITY, f64::NAN];
        let spread = (-40_000..40_000).map(|i| (f64::from(i) * 0.017_3).exp());
        let near = (1..40_000).map(|i| f64::from(i) * 1.37e-4);
        type Function = fn(f64) -> f64;
        let pairs: [(Function, Function); 5] = [
            (exp, f64::exp),
            (exp_m1, f64::exp_m1),
            (ln, f64::ln),
            (ln_1p, f64::ln_1p),
            (|x| ln_1p_of_fraction(x.abs().fract()), |x| x.abs().fract().ln_1p()),
        ];
        for x in spread.chain(near).chain(special).flat_map(|x| [x, -x]) {
            for (index, (ours, standard)) in pairs.iter().enumerate() {
                let (found, expected) = (ours(x), standard(x));
                let is_close = (found - expected).abs() <= 3.0 * f64::EPSILON * expected.abs() + 5e-324;
                let is_same = found == expected || (found.is_nan() && expected.is_nan());
                assert!(is_close || is_same, "function {index} at {x:e}: {found:e} against {expected:e}");
            }
        }
    }
}
