//! Functions that models often need, written as any user's helper would be.

use super::ln_gamma;
use crate::pn_model;

/// ln Σ exp(xᵢ), without overflow.
#[pn_model]
pub fn log_sum_exp(terms: &[f64]) -> f64 {
    // Any constant would do as the shift, and a whole number has no derivatives to carry.
    let shift = terms.iter().map(|term| term.floor()).fold(f64::NEG_INFINITY, f64::max);
    let shift = if shift.is_finite() { shift } else { 0.0 };
    terms.iter().map(|term| (term - shift).exp()).sum::<f64>().ln() + shift
}

/// The logistic function, 1 / (1 + e⁻ˣ).
#[pn_model]
#[inline]
pub fn sigmoid(x: f64) -> f64 {
    if x > 0.0 {
        (1.0 + (-x).exp()).recip()
    } else {
        let odds = x.exp();
        odds / (1.0 + odds)
    }
}

/// The logarithm of the beta function.
#[pn_model]
#[inline]
pub fn ln_beta(a: f64, b: f64) -> f64 {
    ln_gamma(a) + ln_gamma(b) - ln_gamma(a + b)
}

/// The log-determinant of a symmetric matrix, given row by row; only the lower triangle is read. It
/// is NaN unless the matrix is square and positive definite.
#[pn_model]
pub fn log_det(matrix: &[f64]) -> f64 {
    let size = matrix.len().isqrt();
    if size * size != matrix.len() {
        return f64::NAN;
    }
    let mut lower = matrix.to_vec();
    eliminate(&mut lower, size, size)
}

/// Gaussian elimination of the first `steps` variables of a symmetric matrix with `size` rows. Their
/// Schur complement is left in the lower triangle. Returns the log-determinant of the eliminated
/// block, or NaN if that is not positive definite.
#[pn_model]
pub(crate) fn eliminate(lower: &mut [f64], size: usize, steps: usize) -> f64 {
    let mut log_det = 0.0;
    for k in 0..steps {
        let pivot = lower[k * size + k];
        if pivot <= 0.0 {
            return f64::NAN;
        }
        log_det += pivot.ln();
        let inverse = pivot.recip();
        for i in k + 1..size {
            let multiplier = lower[i * size + k] * inverse;
            for j in k + 1..=i {
                lower[i * size + j] -= multiplier * lower[j * size + k];
            }
        }
    }
    log_det
}
