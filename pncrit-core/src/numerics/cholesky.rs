//! A Cholesky factor that grows a row at a time, and is reused without allocating.

use nalgebra::DMatrix;

use crate::kernels::{axpy, count, inner};

/// A variable that keeps less of its variance, given the earlier ones, is a linear function of them.
pub(crate) const COLLINEAR: f64 = 1e-13;

/// The lower triangular L of a matrix L Lᵀ, packed by rows.
#[derive(Debug, Clone)]
pub(crate) struct Cholesky {
    packed: Vec<f64>,
    size: usize,
}

/// What a variable keeps of its variance after regression on the earlier ones.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Pivot {
    pub index: usize,
    pub kept: f64,
    pub variance: f64,
}

impl Cholesky {
    pub fn with_capacity(size: usize) -> Self {
        Self { packed: Vec::with_capacity(count(size, 2)), size: 0 }
    }

    /// The factor of a symmetric matrix, or the index at which [`Self::factorise`] stops.
    pub fn of(matrix: &[f64], tolerance: f64) -> Result<Self, usize> {
        let mut factor = Self::with_capacity(matrix.len().isqrt());
        factor.factorise(matrix, tolerance, |variance| variance).map_err(|pivot| pivot.index)?;
        Ok(factor)
    }

    /// Factorises the lower triangle of a row-major matrix, with its diagonal passed through `diagonal`,
    /// and returns the least share of its variance that a variable keeps. It stops at the first that keeps
    /// no more than `tolerance`.
    pub fn factorise(
        &mut self,
        matrix: &[f64],
        tolerance: f64,
        diagonal: impl Fn(f64) -> f64,
    ) -> Result<f64, Pivot> {
        let (size, mut least) = (matrix.len().isqrt(), 1.0_f64);
        self.packed.clear();
        self.size = 0;
        for index in 0..size {
            self.packed.extend_from_slice(&matrix[index * size..][..index]);
            let (earlier, row) = self.packed.split_at_mut(count(index, 2));
            let variance = diagonal(matrix[index * size + index]);
            let pivot = Pivot { index, kept: variance - substitute(earlier, row), variance };
            if !(pivot.kept > tolerance * variance && pivot.kept > 0.0 && pivot.kept.is_finite()) {
                return Err(pivot);
            }
            least = least.min(pivot.kept / variance);
            self.push(&[], pivot.kept);
        }
        Ok(least)
    }

    /// Appends a row, given its whitened off-diagonal entries and what is left of its diagonal.
    pub fn push(&mut self, whitened: &[f64], pivot: f64) {
        self.packed.extend_from_slice(whitened);
        self.packed.push(pivot.sqrt());
        self.size += 1;
    }

    /// Multiplies by L⁻¹, and returns the result's squared length.
    pub fn whiten(&self, vector: &mut [f64]) -> f64 {
        substitute(&self.packed, &mut vector[..self.size])
    }

    /// Multiplies by L⁻ᵀ, which after `whiten` solves the system. A shorter vector ends in zeros.
    pub fn solve_whitened(&self, vector: &mut [f64]) {
        for i in (0..vector.len()).rev() {
            let row = self.row(i);
            vector[i] /= row[i];
            axpy(-vector[i], row, &mut vector[..i]);
        }
    }

    /// Multiplies by the inverse of the matrix, and returns the vector's squared length under that inverse.
    pub fn solve(&self, vector: &mut [f64]) -> f64 {
        let squared_length = self.whiten(vector);
        self.solve_whitened(vector);
        squared_length
    }

    /// L⁻ᵀ: the upper triangular W that turns the matrix M into Wᵀ M W = I.
    pub fn whitening(&self) -> DMatrix<f64> {
        let mut whitening = DMatrix::identity(self.size, self.size);
        for (j, column) in whitening.as_mut_slice().chunks_mut(self.size.max(1)).enumerate() {
            self.solve_whitened(&mut column[..=j]);
        }
        whitening
    }

    /// The inverse of the matrix.
    pub fn inverse(&self) -> DMatrix<f64> {
        let whitening = self.whitening();
        &whitening * whitening.transpose()
    }

    pub fn log_determinant(&self) -> f64 {
        2.0 * (0..self.size).map(|i| self.row(i)[i].ln()).sum::<f64>()
    }

    /// A row of L, up to its diagonal.
    pub fn row(&self, i: usize) -> &[f64] {
        &self.packed[count(i, 2)..][..=i]
    }
}

/// Forward substitution with the leading rows of a packed factor. Returns the result's squared length.
fn substitute(packed: &[f64], vector: &mut [f64]) -> f64 {
    let mut squared_length = 0.0;
    for i in 0..vector.len() {
        let row = &packed[count(i, 2)..][..=i];
        vector[i] = (vector[i] - inner(&vector[..i], row)) / row[i];
        squared_length += vector[i] * vector[i];
    }
    squared_length
}

/// Gram–Schmidt under a covariance. A variable that the earlier ones determine is only scaled, and is
/// listed: whether that is a fault depends on the model.
pub(crate) fn orthonormalise(covariance: &DMatrix<f64>) -> (DMatrix<f64>, Vec<usize>) {
    let p = covariance.nrows();
    let (mut factor, mut dependent) = (Cholesky::with_capacity(p), Vec::new());
    for j in 0..p {
        let (mut shared, variance) = (covariance.as_slice()[j * p..][..j].to_vec(), covariance[(j, j)]);
        factor.whiten(&mut shared);
        dependent.iter().for_each(|&earlier| shared[earlier] = 0.0);
        let left = variance - inner(&shared, &shared);
        if left > COLLINEAR * variance {
            factor.push(&shared, left);
        } else {
            dependent.push(j);
            factor.push(&vec![0.0; j], if variance > 0.0 { variance } else { 1.0 });
        }
    }
    (factor.whitening().transpose(), dependent)
}
