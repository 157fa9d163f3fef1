//! The first-order term, and the matrices through which one row moves it.

use nalgebra::DMatrix;

use crate::Error;
use crate::expansion::{Frame, Influence};
use crate::fitting::invert_information;
use crate::kernels::dot;
use crate::tensor::{Symmetry, Tensor, TensorError};

/// With A the inverse of Gt, c1 = ½ tr(A G A Gs). A row with score s, observed information H and
/// expected information F moves it by ½ (sᵀ W s + tr(S F) − tr(V H)) directly, and by the gradient of
/// the mean of that expression times A s through the estimate.
pub(crate) struct Sandwich {
    /// Gt.
    pub observed: DMatrix<f64>,
    /// G.
    pub scores: DMatrix<f64>,
    /// Gs.
    pub expected: DMatrix<f64>,
    /// A.
    pub inverse: DMatrix<f64>,
    /// S = A G A, which is n times the estimate's covariance.
    pub covariance: DMatrix<f64>,
    /// W = A Gs A.
    pub score_weight: DMatrix<f64>,
    /// V = S Gs A + A Gs S.
    pub curvature_weight: DMatrix<f64>,
}

impl Sandwich {
    /// From Gt, G and, where it is not Gt, Gs.
    pub fn new(
        observed: DMatrix<f64>,
        scores: DMatrix<f64>,
        expected: Option<DMatrix<f64>>,
    ) -> Result<Self, Error> {
        let inverse = invert_information(observed.clone())?;
        let covariance = &inverse * &scores * &inverse;
        let (score_weight, curvature_weight) = match &expected {
            None => (inverse.clone(), &covariance * 2.0),
            Some(expected) => {
                let ratio = expected * &inverse;
                let half = &covariance * &ratio;
                (&inverse * ratio, half.transpose() + half)
            }
        };
        let expected = expected.unwrap_or_else(|| observed.clone());
        Ok(Self { observed, scores, expected, inverse, covariance, score_weight, curvature_weight })
    }

    pub fn c1(&self) -> f64 {
        0.5 * self.covariance.dot(&self.expected)
    }

    /// tr(AG), the penalty of TIC.
    pub fn effective_parameters(&self) -> f64 {
        self.inverse.dot(&self.scores)
    }
}

/// A symmetric matrix such as Gs, in the whitened frame.
pub(crate) fn in_frame(matrix: &DMatrix<f64>, frame: &Frame) -> Result<Tensor, TensorError> {
    let turned = frame.directions().transpose() * matrix * frame.directions();
    Tensor::from_fn(&[turned.nrows(); 2], Symmetry::full(2), |index| turned[(index[0], index[1])])
}

/// A symmetric matrix from the lower triangle of a row-major one.
pub(crate) fn symmetric(p: usize, lower: &[f64]) -> DMatrix<f64> {
    DMatrix::from_fn(p, p, |i, j| lower[i.max(j) * p + i.min(j)])
}

/// The spread of the rows' influence values, with optional frequency weights that add up to `size`.
pub(crate) fn spread_of(mut values: Vec<f64>, weights: Option<&[f64]>, size: f64) -> Influence {
    let n = values.len();
    let mean = weights.map_or_else(|| dot(n, [&values]), |weights| dot(n, [weights, &values])) / size;
    values.iter_mut().for_each(|value| *value -= mean);
    let gaps = &values[..];
    let (square, cube) = match weights {
        None => (dot(n, [gaps; 2]), dot(n, [gaps; 3])),
        Some(weights) => (dot(n, [weights, gaps, gaps]), dot(n, [weights, gaps, gaps, gaps])),
    };
    Influence::from_moments(0.0, square / size, cube / size)
}
