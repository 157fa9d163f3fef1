//! ln Φ and its derivatives, without branches or calls so that a loop over rows vectorises.
//!
//! In the lower tail the usual formulas subtract nearly equal numbers. But the derivatives of
//! ln Φ(−z) are, up to simple terms, the cumulants of the excess X − z of a normal variable above z, and
//! the moments of that excess follow from one another by adding positive numbers.

use std::f64::consts::TAU;

use super::Derivatives;
use super::special::cumulants;
use super::vectorised::{exp, ln_1p, polynomial};

/// With v = (z − 4) / (z + 4), these polynomials in v have the ratio (z + 4) m₄ / m₃, where mₖ is the k-th
/// moment of the excess. They interpolate it at 23 Chebyshev points, and are good to 2 × 10⁻¹⁵ for all z ≥ 0.
#[rustfmt::skip]
const RATIO: [[f64; 12]; 2] = [
    [
        6.43374208271689, -14.505462659904046, 22.998426301969914, -23.400246332865414, 18.37630122538852,
        -10.531769685925235, 4.652608220961907, -1.4748289225079199, 0.3331423182685573,
        -0.045488040070729666, 0.0029658060895693663, 2.3354936824077762e-5,
    ],
    [
        1.0, -1.8981159672671672, 3.0418077762467983, -2.9399361573108465, 2.401938973468284,
        -1.393121206046049, 0.676485638745981, -0.23435963468176046, 0.06542110645358731,
        -0.011688513096007524, 0.0014894409694544662, -6.804021756575303e-5,
    ],
];

/// Beyond this the normal density is 0 in floating point.
const UNDERFLOW: f64 = 40.0;

/// The first four moments of the excess above z ≥ 0.
#[inline(always)]
fn excess_moments(z: f64) -> [f64; 4] {
    // k mₖ₋₁ = z mₖ + mₖ₊₁. Here gₖ is proportional to mₖ / tᵏ, which neither overflows nor underflows.
    let t = (z + 4.0).recip();
    let (zt, square, v) = (1.0 - 4.0 * t, t * t, 1.0 - 8.0 * t);
    let (g4, g3) = (polynomial(v, RATIO[0]), polynomial(v, RATIO[1]));
    let g2 = (zt * g3 + square * g4) * (1.0 / 3.0);
    let g1 = (zt * g2 + square * g3) * 0.5;
    let unit = t / (zt * g1 + square * g2);
    [g1 * unit, g2 * unit * t, g3 * unit * square, g4 * unit * square * t]
}

#[inline(always)]
pub(super) fn ln_cdf_derivatives(x: f64) -> Derivatives {
    let z = x.abs();
    let [mean, variance, third, fourth] = cumulants(excess_moments(z));
    let hazard = z + mean;

    // Above 0, Φ = 1 − φ / hazard, and the slope is φ / Φ.
    let density = exp(-0.5 * z * z) * TAU.sqrt().recip();
    let tail = density / hazard;
    let slope = density / (1.0 - tail);
    let gap = z.min(UNDERFLOW) + slope;

    let log = ln_1p(if x > 0.0 { -tail } else { TAU.sqrt() * hazard - 1.0 });
    if x > 0.0 {
        [
            log,
            slope,
            -slope * gap,
            slope * (gap * (gap + slope) - 1.0),
            slope * (slope + gap * (3.0 - gap * (gap + 4.0 * slope) - slope * slope)),
        ]
    } else {
        [-0.5 * z * z - log, hazard, variance - 1.0, third, fourth]
    }
}
