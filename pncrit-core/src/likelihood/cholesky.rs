//! A Cholesky factor that grows a row at a time, and is reused without allocating.

use crate::kernels::axpy;
use crate::likelihood::passes::dot;

/// The lower triangular L of a matrix L Lᵀ, packed by rows.
#[derive(Debug, Clone)]
pub(crate) struct Cholesky {
    packed: Vec<f64>,
    size: usize,
    row: Vec<f64>,
}

impl Cholesky {
    pub fn with_capacity(size: usize) -> Self {
        Self { packed: Vec::with_capacity(size * (size + 1) / 2), size: 0, row: Vec::with_capacity(size) }
    }

    /// Factorises the lower triangle of a row-major matrix, with its diagonal passed through
    /// `diagonal`. Returns the smallest share of a diagonal entry that was left as a pivot, which
    /// is 0 if the matrix is not positive definite.
    pub fn factorise(&mut self, matrix: &[f64], diagonal: impl Fn(f64) -> f64) -> f64 {
        let (size, mut row, mut smallest) = (matrix.len().isqrt(), std::mem::take(&mut self.row), 1.0_f64);
        self.packed.clear();
        self.size = 0;
        for i in 0..size {
            row.clear();
            row.extend_from_slice(&matrix[i * size..][..i]);
            let entry = diagonal(matrix[i * size + i]);
            let pivot = entry - self.whiten(&mut row);
            if pivot.is_nan() || pivot <= 0.0 {
                smallest = 0.0;
                break;
            }
            smallest = smallest.min(pivot / entry);
            self.push(&row, pivot);
        }
        self.row = row;
        smallest
    }

    /// Appends a row, given its whitened off-diagonal entries and what is left of its diagonal.
    pub fn push(&mut self, whitened: &[f64], pivot: f64) {
        self.packed.extend_from_slice(whitened);
        self.packed.push(pivot.sqrt());
        self.size += 1;
    }

    /// Multiplies by L⁻¹, and returns the result's squared length.
    pub fn whiten(&self, vector: &mut [f64]) -> f64 {
        let mut squared_length = 0.0;
        for i in 0..self.size {
            let (row, diagonal) = self.row(i);
            vector[i] = (vector[i] - dot(row, &vector[..i])) / diagonal;
            squared_length += vector[i] * vector[i];
        }
        squared_length
    }

    /// Multiplies by L⁻ᵀ, which after `whiten` solves the system.
    pub fn solve_whitened(&self, vector: &mut [f64]) {
        for i in (0..self.size).rev() {
            let (row, diagonal) = self.row(i);
            vector[i] /= diagonal;
            axpy(-vector[i], row, &mut vector[..i]);
        }
    }

    pub fn log_determinant(&self) -> f64 {
        2.0 * (0..self.size).map(|i| self.row(i).1.ln()).sum::<f64>()
    }

    fn row(&self, i: usize) -> (&[f64], f64) {
        let start = i * (i + 1) / 2;
        (&self.packed[start..start + i], self.packed[start + i])
    }
}
