//! The whitened frame: coordinates in which Gt is the identity and G is diagonal.

use nalgebra::DMatrix;

use crate::numerics::cholesky::Cholesky;
use crate::tensor::{Symmetry, Tensor, TensorError};

/// The solution of the generalised eigenproblem G v = λ Gt v.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    directions: DMatrix<f64>,
    variances: Tensor,
}

impl Frame {
    /// The frame of a positive definite `gt` and any symmetric `g`, of which the lower triangles
    /// are read. Their rounding errors grow with the condition number of `gt`, so for rows that are
    /// nearly collinear use [`Frame::of_samples`].
    pub fn new(gt: &DMatrix<f64>, g: &DMatrix<f64>) -> Result<Self, TensorError> {
        let p = gt.nrows();
        for (tensor, matrix) in [("Gt", gt), ("G", g)] {
            if matrix.shape() != (p, p) {
                let found = vec![matrix.nrows(), matrix.ncols()];
                return Err(TensorError::Sizes {
                    tensor,
                    expected: vec![p, p],
                    found,
                    origin: "p is taken from Gt",
                });
            }
            if let Some(at) = matrix.iter().position(|entry| !entry.is_finite()) {
                return Err(TensorError::NonFinite {
                    tensor,
                    index: vec![at % p, at / p],
                    value: matrix[at],
                });
            }
        }
        let whitening = whitening(gt)?;
        let mut g = g.clone();
        g.fill_upper_triangle_with_lower_triangle();
        let whitened = whitening.transpose() * g * &whitening;
        Ok(Self::diagonalising(&whitening, whitened)?.0)
    }

    /// From any `whitening` of Gt, and G in the coordinates that it gives. Also returns the
    /// rotation from those coordinates to the frame.
    pub(crate) fn diagonalising(
        whitening: &DMatrix<f64>,
        g: DMatrix<f64>,
    ) -> Result<(Self, DMatrix<f64>), TensorError> {
        if g.is_empty() {
            return Ok((Self { directions: g.clone(), variances: Tensor::from_vector(&[])? }, g));
        }
        // The iteration converges for every finite matrix long before this many sweeps.
        let sweeps = 1000 * g.nrows();
        let eigen =
            g.try_symmetric_eigen(f64::EPSILON, sweeps).ok_or(TensorError::Overflow { output: "G" })?;
        let variances =
            Tensor::from_packed(&[eigen.eigenvalues.len()], Symmetry::NONE, eigen.eigenvalues.as_slice())?;
        Ok((Self { directions: whitening * &eigen.eigenvectors, variances }, eigen.eigenvectors))
    }

    /// One column for each axis. It is a direction in θ, and a row of scores or of centred
    /// statistics times this matrix is that row in the frame.
    pub fn directions(&self) -> &DMatrix<f64> {
        &self.directions
    }

    /// The diagonal of G, as the whitened bindings take it. It is also n times the variance of the
    /// estimate along each direction.
    pub fn variances(&self) -> &Tensor {
        &self.variances
    }

    /// A symmetric matrix such as Gs, in this frame.
    pub(crate) fn express(&self, matrix: &DMatrix<f64>) -> Result<Tensor, TensorError> {
        let turned = self.directions.transpose() * matrix * &self.directions;
        Tensor::from_fn(&[turned.nrows(); 2], Symmetry::full(2), |index| turned[(index[0], index[1])])
    }
}

/// An upper triangular W with Wᵀ Gt W = I.
pub(crate) fn whitening(gt: &DMatrix<f64>) -> Result<DMatrix<f64>, TensorError> {
    let rounding = f64::EPSILON * (4 * gt.nrows()) as f64;
    // The factorisation reads rows, where nalgebra stores columns.
    match Cholesky::of(gt.transpose().as_slice(), rounding) {
        Ok(factor) => Ok(factor.whitening()),
        Err(row) => Err(TensorError::NotPositiveDefinite { tensor: "Gt", row }),
    }
}
