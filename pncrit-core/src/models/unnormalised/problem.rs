//! Statistics measured from the data's mean in the data's own spread, which keeps everything that
//! follows well conditioned.

use nalgebra::{DMatrix, DVector};

use super::model::Density;
use super::points::{Points, Pool};
use super::{Margin, UnnormalisedError};
use crate::Error;
use crate::kernels::Kernels;
use crate::models::family::FamilyError;
use crate::models::family::observed::Observed;
use crate::models::family::solver::{self, solve};
use crate::models::name_or;

/// A model and what is known of its data. Below `fit`, θ is the coefficient of the *scores*
/// `whitening` × (ξ − `mean`), so the estimate is where the model's mean score is 0.
pub(super) struct Problem<'a> {
    pub model: &'a dyn Density,
    pub margins: &'a [Margin],
    pub names: &'a [String],
    pub observed: &'a Observed<'a>,
    /// Some rows of the data, end to end.
    pub landmarks: Vec<f64>,
    /// Lower triangular, so that a score stands for its statistic given the earlier ones.
    pub whitening: DMatrix<f64>,
}

impl Problem<'_> {
    pub fn p(&self) -> usize {
        self.observed.mean.len()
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

    /// Finds the θ at which the points have mean score 0, and leaves them weighted there.
    pub fn solve(&self, points: &mut Points, start: &[f64]) -> Result<solver::Solution, Error> {
        solve(points, &vec![0.0; self.p()], Some(start), &|| self.names.to_vec()).map_err(|error| match error
        {
            // Weights overflow only on the way to an estimate at infinity.
            Error::Undefined { .. } => {
                FamilyError::NoEstimate { statistics: (0..self.p()).map(|j| self.name(j)).collect() }.into()
            }
            other => other,
        })
    }

    /// The scores of one point.
    pub fn score(&self, x: &[f64]) -> Result<DVector<f64>, Error> {
        let mut centred = DVector::zeros(self.p());
        self.centre(x, centred.as_mut_slice())?;
        Ok(&self.whitening * centred)
    }

    fn centre(&self, x: &[f64], statistics: &mut [f64]) -> Result<(), Error> {
        self.model.write_statistics(x, statistics);
        statistics.iter_mut().zip(&self.observed.mean).for_each(|(value, mean)| *value -= mean);
        match statistics.iter().position(|value| !value.is_finite()) {
            Some(j) => {
                Err(UnnormalisedError::UndefinedStatistic { name: self.name(j), point: x.to_vec() }.into())
            }
            None => Ok(()),
        }
    }
}

/// The estimate, in terms of the scores.
pub(super) struct Solution {
    pub theta: Vec<f64>,
    /// The Monte Carlo error of `theta`, in standard deviations of the scores.
    pub noise: f64,
    pub log_partition: f64,
    pub log_partition_se: f64,
    /// Points that stand for the model, weighted at `theta`.
    pub weighted: Points,
    pub pool: Pool,
}
