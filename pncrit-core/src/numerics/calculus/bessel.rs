//! ln I₀ and its derivatives, which are the cumulants of cos θ under a von Mises distribution.

use std::f64::consts::PI;

use super::special::cumulants;
use super::vectorised::exp;
use super::{Derivatives, Jet};

/// The steps of the trapezoid rule. Over the half circle its error is I₆₄ / I₀, under 10⁻¹⁹ while it is used.
const STEPS: u32 = 32;
/// The longest step, in standard deviations of θ. The rule's error is then about exp(−2π² / 0.6²) = 10⁻²⁴.
const LONGEST_STEP: f64 = 0.6;

pub(super) fn ln_i0_derivatives(x: f64) -> Derivatives {
    if x.abs() < 2.0 {
        return by_series(x);
    }
    let [value, first, second, third, fourth] = by_integral(x.abs());
    [value, first * x.signum(), second, third * x.signum(), fourth]
}

/// I₀ = Σ (x²/4)ᵏ / k!², which keeps the digits of the value and the odd derivatives near 0.
fn by_series(x: f64) -> Derivatives {
    let [x] = Jet::<1, 4>::variables([x]);
    let quarter_square = 0.25 * x * x;
    // Below 2, the first term left out is under 10⁻¹⁸ even in the fourth derivative.
    let excess =
        (1..=14).rev().fold(0.0 * x, |later, k: i32| (1.0 + later) * quarter_square / f64::from(k * k));
    let mut derivatives = [0.0; 5];
    excess.ln_1p().0.for_each(|order, value| derivatives[order] = value);
    derivatives
}

/// I₀ = eˣ/π ∫ exp(−x w) dθ from 0 to π, with w = 1 − cos θ. The cumulants of w stay accurate as it shrinks.
fn by_integral(x: f64) -> Derivatives {
    if x == f64::INFINITY {
        return [x, 1.0, 0.0, 0.0, 0.0];
    }
    let step = (LONGEST_STEP / x.sqrt()).min(PI / f64::from(STEPS));
    let (turn_sin, turn_cos) = (0.5 * step).sin_cos();
    let (mut sin, mut cos, mut total, mut sums) = (0.0, 1.0, 0.5, [0.0; 4]);
    for node in 1..=STEPS {
        (sin, cos) = (sin * turn_cos + cos * turn_sin, cos * turn_cos - sin * turn_sin);
        let w = 2.0 * sin * sin;
        let mut term = exp(-x * w) * if node == STEPS { 0.5 } else { 1.0 };
        total += term;
        for sum in &mut sums {
            term *= w;
            *sum += term;
        }
    }
    let [mean, variance, third, fourth] = cumulants(sums.map(|sum| sum / total));
    [x + (total * step / PI).ln(), 1.0 - mean, variance, -third, fourth]
}
