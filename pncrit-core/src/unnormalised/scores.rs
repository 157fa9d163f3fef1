//! Statistics measured from the data's mean in the data's own spread, which keeps everything that
//! follows well conditioned.

use nalgebra::{DMatrix, DMatrixViewMut, DVector};

use super::model::Density;
use super::{Margin, UnnormalisedError};
use crate::Error;
use crate::family::name_or;
use crate::family::sample::Observed;

/// A statistic that keeps less of its variance, given the earlier ones, is a linear function of them.
const COLLINEAR: f64 = 1e-13;

/// A model and what is known of its data. Below `fit`, θ is the coefficient of the *scores*
/// `whitening` × (ξ − `mean`), so the estimate is where the model's mean score is 0.
pub(super) struct Problem<'a> {
    pub model: &'a dyn Density,
    pub margins: &'a [Margin],
    pub names: &'a [String],
    pub sample: &'a Observed<'a>,
    /// Some rows of the data, end to end.
    pub landmarks: Vec<f64>,
    /// Lower triangular, so that a score stands for its statistic given the earlier ones.
    pub whitening: DMatrix<f64>,
}

impl Problem<'_> {
    pub fn p(&self) -> usize {
        self.sample.mean.len()
    }

    pub fn name(&self, statistic: usize) -> String {
        name_or(self.names, statistic, "statistic")
    }

    /// The coefficients of the statistics themselves.
    pub fn natural(&self, theta: &[f64]) -> Vec<f64> {
        self.whitening.tr_mul(&DVector::from_column_slice(theta)).data.into()
    }

    /// Appends the scores of points that are given end to end.
    pub fn append_scores(&self, points: &[f64], scores: &mut Vec<f64>) -> Result<(), Error> {
        let (p, d) = (self.p(), self.margins.len());
        scores.reserve_exact(points.len() / d * p);
        let mut centred = DMatrix::zeros(p, (points.len() / d).min(256));
        for block in points.chunks(256 * d) {
            for (x, statistics) in block.chunks(d).zip(centred.as_mut_slice().chunks_mut(p)) {
                self.model.write_statistics(x, statistics);
                statistics.iter_mut().zip(&self.sample.mean).for_each(|(value, mean)| *value -= mean);
                if let Some(j) = statistics.iter().position(|value| !value.is_finite()) {
                    return Err(UnnormalisedError::UndefinedStatistic {
                        name: self.name(j),
                        point: x.to_vec(),
                    }
                    .into());
                }
            }
            let (start, count) = (scores.len(), block.len() / d);
            scores.resize(start + count * p, 0.0);
            DMatrixViewMut::from_slice(&mut scores[start..], p, count).gemm(
                1.0,
                &self.whitening,
                &centred.columns(0, count),
                0.0,
            );
        }
        Ok(())
    }
}

/// Gram–Schmidt under a covariance. A variable that the earlier ones determine is only scaled, and is
/// listed: whether that is a fault depends on the model.
pub(super) fn orthonormalise(covariance: &DMatrix<f64>) -> (DMatrix<f64>, Vec<usize>) {
    let p = covariance.nrows();
    let (mut basis, mut dependent) = (DMatrix::zeros(p, p), Vec::new());
    for j in 0..p {
        let mut shared = basis.columns(0, j).tr_mul(&covariance.column(j));
        dependent.iter().for_each(|&earlier| shared[earlier] = 0.0);
        let (variance, left) = (covariance[(j, j)], covariance[(j, j)] - shared.norm_squared());
        if left > COLLINEAR * variance {
            let projection = basis.columns(0, j) * shared;
            basis.set_column(j, &(projection / -left.sqrt()));
            basis[(j, j)] = left.sqrt().recip();
        } else {
            dependent.push(j);
            basis[(j, j)] = if variance > 0.0 { variance.sqrt().recip() } else { 1.0 };
        }
    }
    (basis.transpose(), dependent)
}
