//! The sandwich: the covariance of an estimate whose model may be wrong, and what follows from it.

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::Sample;
use crate::Error;
use crate::formulas::Frame;
use crate::formulas::sandwich::sandwich;
use crate::numerics::cholesky::Cholesky;
use crate::tensor::{Symmetry, Tensor, Workspace};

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
    /// W.
    pub score_weight: DMatrix<f64>,
    /// V.
    pub curvature_weight: DMatrix<f64>,
    pub c1: f64,
    /// tr(AG), the penalty of TIC.
    pub effective_parameters: f64,
    /// A column for each unit, where G was made from such scores, and otherwise empty.
    pub unit_scores: DMatrix<f64>,
}

impl Sandwich {
    /// From Gt, G and, where it is not Gt, Gs.
    pub fn new(
        observed: DMatrix<f64>,
        scores: DMatrix<f64>,
        expected: Option<DMatrix<f64>>,
    ) -> Result<Self, Error> {
        let p = observed.nrows();
        let packed = |matrix: &DMatrix<f64>| {
            let mut tensor = Tensor::zeros(&[p; 2], Symmetry::full(2))?;
            let triangle = matrix.as_slice().chunks(p).enumerate().flat_map(|(i, column)| &column[..=i]);
            tensor.update(|entries| entries.iter_mut().zip(triangle).for_each(|(to, from)| *to = *from));
            Ok::<_, Error>(tensor)
        };
        let (g, gt) = (&packed(&scores)?, &packed(&observed)?);
        Workspace::for_model(p, |workspace| {
            let found = match &expected {
                None => sandwich::canonical(workspace, sandwich::canonical::Inputs { G: g, Gt: gt }),
                Some(gs) => sandwich(workspace, sandwich::Inputs { G: g, Gt: gt, Gs: &packed(gs)? }),
            };
            let found = found.map_err(|_| singular_information())?;
            let [inverse, covariance, score_weight, curvature_weight] =
                [found.bread, found.S, found.W, found.V].map(|matrix| {
                    DMatrix::from_fn(p, p, |i, j| matrix.packed()[crate::kernels::unordered([i, j])])
                });
            Ok(Self {
                expected: expected.unwrap_or_else(|| observed.clone()),
                observed,
                scores,
                inverse,
                covariance,
                score_weight,
                curvature_weight,
                c1: found.c1,
                effective_parameters: found.effective_parameters,
                unit_scores: DMatrix::zeros(0, 0),
            })
        })
    }

    /// Whether the sample has clusters, and their scores fail to vary in some direction.
    pub fn has_unvarying_score(&self, sample: Sample<'_>) -> bool {
        let least = least_variance(sample, self.effective_parameters / self.scores.nrows() as f64);
        sample.clusters().is_some()
            && Cholesky::of((&self.scores - &self.observed * least).as_slice(), 0.0).is_err()
    }
}

/// The eigenvalue of AG below which it is taken for 0, given their `mean`. Independent rows would give one over
/// the size of a unit. This is far below both, and far above what the tolerance of the fit leaves.
pub(crate) fn least_variance(sample: Sample<'_>, mean: f64) -> f64 {
    1e-9 * mean.max(sample.unit_size().recip())
}

pub(crate) fn singular_information() -> Error {
    Error::Overflow { what: "the inverse of the information".into() }
}

/// A symmetric matrix from the lower triangle of a row-major one.
pub(crate) fn symmetric(p: usize, lower: &[f64]) -> DMatrix<f64> {
    DMatrix::from_fn(p, p, |i, j| lower[i.max(j) * p + i.min(j)])
}

/// One estimated parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// The maximum likelihood estimate.
    pub estimate: f64,
    /// The sandwich standard error, which holds even though the model is wrong.
    pub robust_se: f64,
}

/// The way from the coordinates in which a model was fitted to the parameters that it reports.
#[derive(Clone)]
pub(crate) struct DeltaMethod {
    /// The derivatives of the reported parameters, one row for each, over that row's unit.
    slopes: DMatrix<f64>,
    /// Each row's largest derivative. A variance leaves the range of numbers long before its root does,
    /// so these are multiplied in last.
    units: Vec<f64>,
    /// n times the covariance of the coordinates.
    covariance: DMatrix<f64>,
}

impl DeltaMethod {
    pub fn new(mut slopes: DMatrix<f64>, covariance: DMatrix<f64>) -> Self {
        let units: Vec<f64> = slopes.row_iter().map(|row| row.amax().max(f64::MIN_POSITIVE)).collect();
        slopes.row_iter_mut().zip(&units).for_each(|(mut row, &unit)| row /= unit);
        Self { slopes, units, covariance }
    }

    /// From the derivatives along the axes of a whitened frame.
    pub fn in_frame(slopes: DMatrix<f64>, frame: &Frame) -> Self {
        Self::new(
            slopes,
            DMatrix::from_partial_diagonal(
                frame.directions().ncols(),
                frame.directions().ncols(),
                frame.variances().packed(),
            ),
        )
    }

    /// The named estimates with their robust errors in a sample of `n` units.
    pub fn parameters(&self, estimates: impl Iterator<Item = (String, f64)>, n: u64) -> Vec<Parameter> {
        let spread = &self.slopes * &self.covariance;
        let parameter = |(j, (name, estimate))| {
            let variance = spread.row(j).dot(&self.slopes.row(j));
            // Rounding can take a zero below zero. A NaN is kept, to be refused later.
            Parameter { name, estimate, robust_se: self.units[j] * (variance.abs() / n as f64).sqrt() }
        };
        estimates.enumerate().map(parameter).collect()
    }

    /// The covariance of the reported parameters in a sample of `n` units.
    pub fn covariance(&self, n: u64) -> DMatrix<f64> {
        let scaled = &self.slopes * &self.covariance * self.slopes.transpose() / n as f64;
        scaled.map_with_location(|i, j, entry| self.units[i] * entry * self.units[j])
    }

    /// Scores in the reported parameters, unless those are more or fewer than the model has.
    pub fn scores(&self, scores: &DMatrix<f64>) -> Option<DMatrix<f64>> {
        let inverse = self.slopes.is_square().then(|| self.slopes.clone().lu().try_inverse())??;
        Some((scores * inverse).map_with_location(|_, j, entry| entry / self.units[j]))
    }
}
