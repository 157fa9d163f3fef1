//! A distribution on finitely many weighted points, and the exponential family that it generates.

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut, DVector, DVectorView};
use rayon::prelude::*;

use crate::family::newton::LogPartition;

/// The points of one chain, or one part of a support.
#[derive(Clone, Default)]
pub(super) struct Batch {
    /// Each point's scores, end to end.
    pub scores: Vec<f64>,
    /// The logarithms of the weights at θ = 0.
    pub log_weights: Vec<f64>,
}

impl Batch {
    /// A column for each point.
    pub fn matrix(&self, p: usize) -> DMatrixView<'_, f64> {
        DMatrixView::from_slice(&self.scores, p, self.log_weights.len())
    }

    fn log_weights_at(&self, theta: &[f64]) -> DVector<f64> {
        let mut logs = DVector::from_column_slice(&self.log_weights);
        logs.gemv_tr(1.0, &self.matrix(theta.len()), &DVectorView::from(theta), 1.0);
        logs
    }
}

/// Weighted points. Batches are handled in parallel and summed in order.
#[derive(Default)]
pub(super) struct Atoms {
    pub batches: Vec<Batch>,
    /// The θ at which `probabilities` and `log_total` hold, if any.
    tilt: Vec<f64>,
    pub probabilities: Vec<DVector<f64>>,
    log_total: f64,
}

impl Atoms {
    pub fn new(batches: Vec<Batch>) -> Self {
        Self { batches, ..Self::default() }
    }

    /// Runs `work` with a further batch, which is then removed.
    pub fn with<T>(&mut self, extra: &Batch, work: impl FnOnce(&mut Self) -> T) -> T {
        self.batches.push(extra.clone());
        self.tilt.clear();
        let result = work(self);
        self.batches.pop();
        self.tilt.clear();
        result
    }

    pub fn len(&self) -> usize {
        self.batches.iter().map(|batch| batch.log_weights.len()).sum()
    }

    /// Each batch's Σ probability × score, as columns, at the last θ.
    pub fn batch_sums(&self) -> DMatrix<f64> {
        let parts = self.batches.par_iter().zip(&self.probabilities);
        DMatrix::from_columns(
            &parts.map(|(batch, shares)| batch.matrix(self.tilt.len()) * shares).collect::<Vec<_>>(),
        )
    }
}

impl LogPartition for Atoms {
    fn value(&mut self, theta: &[f64]) -> f64 {
        if self.tilt != theta {
            self.probabilities = self.batches.par_iter().map(|batch| batch.log_weights_at(theta)).collect();
            let largest = self.probabilities.iter().flatten().copied().fold(f64::NEG_INFINITY, f64::max);
            self.probabilities
                .par_iter_mut()
                .for_each(|logs| logs.apply(|log| *log = (*log - largest).exp()));
            let total: f64 = self.probabilities.iter().map(DVector::sum).sum();
            self.probabilities.iter_mut().for_each(|weights| *weights /= total);
            (self.tilt, self.log_total) = (theta.to_vec(), largest + total.ln());
        }
        self.log_total
    }

    fn moments(&mut self, theta: &[f64], mean: &mut [f64], covariance: &mut [f64]) {
        let p = theta.len();
        self.value(theta);
        let centre = self.batch_sums().column_sum();
        let parts = self.batches.par_iter().zip(&self.probabilities).map(|(batch, shares)| {
            let mut sum = DMatrix::zeros(p, p);
            for (scores, shares) in batch.scores.chunks(256 * p).zip(shares.as_slice().chunks(256)) {
                let mut block = DMatrix::from_column_slice(p, shares.len(), scores);
                for (mut column, share) in block.column_iter_mut().zip(shares) {
                    column.axpy(-share.sqrt(), &centre, share.sqrt());
                }
                sum.gemm(1.0, &block, &block.transpose(), 1.0);
            }
            sum
        });
        DMatrixViewMut::from_slice(covariance, p, p)
            .copy_from(&parts.collect::<Vec<_>>().into_iter().sum::<DMatrix<f64>>());
        mean.copy_from_slice(centre.as_slice());
    }
}
