//! Statistics measured from the data's mean in the data's own spread, which keeps everything that
//! follows well conditioned.

use nalgebra::{DMatrix, DVector};

use super::model::Density;
use super::{Margin, UnnormalisedError};
use crate::Error;
use crate::cholesky::Cholesky;
use crate::family::name_or;
use crate::family::observed::Observed;
use crate::kernels::{Kernels, inner};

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

    /// The scores of points that are given end to end, with a row for each.
    pub fn scores(&self, points: &[f64]) -> Result<DMatrix<f64>, Error> {
        let (p, count) = (self.p(), points.len() / self.margins.len());
        let mut centred = vec![0.0; count * p];
        points
            .chunks(self.margins.len())
            .zip(centred.chunks_mut(p))
            .try_for_each(|(x, row)| self.centre(x, row))?;
        let (mut scores, sizes) = (DMatrix::zeros(count, p), [p, p, count]);
        Kernels::default().product(0, "j i, r j -> i r", &sizes).set(
            scores.as_mut_slice(),
            1.0,
            self.whitening.as_slice(),
            &centred,
        );
        Ok(scores)
    }

    /// The scores of one point.
    pub fn score(&self, x: &[f64]) -> Result<DVector<f64>, Error> {
        let mut centred = DVector::zeros(self.p());
        self.centre(x, centred.as_mut_slice())?;
        Ok(&self.whitening * centred)
    }

    fn centre(&self, x: &[f64], statistics: &mut [f64]) -> Result<(), Error> {
        self.model.write_statistics(x, statistics);
        statistics.iter_mut().zip(&self.sample.mean).for_each(|(value, mean)| *value -= mean);
        match statistics.iter().position(|value| !value.is_finite()) {
            Some(j) => {
                Err(UnnormalisedError::UndefinedStatistic { name: self.name(j), point: x.to_vec() }.into())
            }
            None => Ok(()),
        }
    }
}

/// Gram–Schmidt under a covariance. A variable that the earlier ones determine is only scaled, and is
/// listed: whether that is a fault depends on the model.
pub(super) fn orthonormalise(covariance: &DMatrix<f64>) -> (DMatrix<f64>, Vec<usize>) {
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
