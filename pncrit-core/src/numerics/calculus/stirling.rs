//! Stirling's series for ln Γ, without branches or calls so that a loop over rows vectorises.

use std::f64::consts::TAU;

use super::vectorised::{ln, ln_1p};

/// The recurrence of Γ moves every argument up by this much, into the range of Stirling's series. From 12
/// on, its first eight terms give ln Γ to the last digit.
const SHIFT: usize = 12;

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

/// ln Γ(x) − x ln x + x and its first five derivatives.
#[inline(always)]
pub(super) fn excess_derivatives(x: f64) -> [f64; 6] {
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
        v * series(0, v2) + (x * log_ratio - shift) - ln(product * (TAU * v).sqrt().recip()),
        v * (v * series(1, v2) - 0.5) + (log_ratio - sums[0]),
        v2 * (v * series(2, v2) + 0.5) - (first - sums[1]),
        v2 * v * (v * series(3, v2) - 1.0) + (second - 2.0 * sums[2]),
        v2 * v2 * (v * series(4, v2) + 3.0) - (2.0 * third - 6.0 * sums[3]),
        v2 * v2 * v * (v * series(5, v2) - 12.0) + (6.0 * fourth - 24.0 * sums[4]),
    ]
}

#[inline(always)]
fn series(order: usize, x: f64) -> f64 {
    let c = &SERIES[order];
    c[0] + x * (c[1] + x * (c[2] + x * (c[3] + x * (c[4] + x * (c[5] + x * (c[6] + x * c[7]))))))
}
