//! A distribution on finitely many weighted points, and the exponential family that it generates.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::formulas::Sample;
use crate::kernels::{axpy, dot};
use crate::models::family::solver::LogPartition;
use crate::numerics::newton::TaylorMut;
use crate::tensor::Workspace;
use crate::tensor::rows::Stored;

/// The fewest scores that are worth a thread's while.
const TASK: usize = 1 << 17;

/// A run of one chain's points, or one part of a support.
#[derive(Clone)]
pub(super) struct Batch {
    /// A row for each point.
    pub scores: DMatrix<f64>,
    /// The logarithms of the weights at θ = 0.
    pub log_weights: Vec<f64>,
}

impl Batch {
    pub fn len(&self) -> usize {
        self.log_weights.len()
    }

    fn columns(&self) -> impl Iterator<Item = &[f64]> {
        self.scores.as_slice().chunks(self.len().max(1))
    }

    /// Adds each point's scores times `theta` to `sums`.
    pub fn add_exponents(&self, theta: &[f64], sums: &mut [f64]) {
        self.columns().zip(theta).for_each(|(column, &slope)| axpy(slope, column, sums));
    }
}

/// Weighted points. Batches are handled in parallel and summed in order.
#[derive(Default)]
pub(super) struct Points {
    pub batches: Vec<Batch>,
    /// The θ at which `probabilities` and `log_total` hold, if any.
    tilt: Vec<f64>,
    /// One for each point, batch after batch.
    pub probabilities: Vec<f64>,
    log_total: f64,
    workspace: Workspace,
}

impl Points {
    pub fn new(batches: Vec<Batch>) -> Self {
        Self { batches, ..Self::default() }
    }

    /// Runs `work` with a further batch, which is then removed.
    pub fn with<T>(&mut self, extra: Option<&Batch>, work: impl FnOnce(&mut Self) -> T) -> T {
        let Some(extra) = extra else { return work(self) };
        self.batches.push(extra.clone());
        self.tilt.clear();
        let result = work(self);
        self.batches.pop();
        self.tilt.clear();
        result
    }

    pub fn len(&self) -> usize {
        self.batches.iter().map(Batch::len).sum()
    }

    /// The batches that make up a task.
    fn grain(&self) -> usize {
        TASK / self.batches[0].scores.len().max(1) + 1
    }

    /// Each batch with its probabilities at the last θ.
    pub fn parts(&self) -> Vec<(&Batch, &[f64])> {
        let mut rest = &self.probabilities[..];
        self.batches.iter().map(|batch| (batch, rest.split_off(..batch.len()).unwrap_or_default())).collect()
    }

    /// Each batch's Σ probability × score, as columns, at the last θ.
    pub fn batch_sums(&self) -> DMatrix<f64> {
        let sums = self.parts().into_par_iter().with_min_len(self.grain()).map(|(batch, shares)| {
            DVector::from_iterator(
                self.tilt.len(),
                batch.columns().map(|column| dot(batch.len(), [column, shares])),
            )
        });
        DMatrix::from_columns(&sums.collect::<Vec<_>>())
    }

    /// Calls `work` with the points as one sample, weighted at the last θ.
    pub fn with_sample<T>(&self, work: impl FnOnce(Sample<'_>) -> T) -> T {
        let fill = |rows: Range<usize>, block: &mut [f64], stride: usize| {
            let mut first = 0;
            for batch in &self.batches {
                let (start, end) = (rows.start.max(first), rows.end.min(first + batch.len()));
                if start < end {
                    let stored = Stored { entries: batch.scores.as_slice(), row_major: false };
                    stored.read(
                        batch.len(),
                        start - first..end - first,
                        &mut block[start - rows.start..],
                        stride,
                    );
                }
                first += batch.len();
            }
        };
        work(Sample::generated(self.len(), self.tilt.len(), &fill).weighted(&self.probabilities))
    }
}

impl Points {
    /// Ψ, which leaves the points weighted at `theta`.
    pub fn value(&mut self, theta: &[f64]) -> f64 {
        if self.tilt == theta {
            return self.log_total;
        }
        let (len, grain) = (self.len(), self.grain());
        self.probabilities.resize(len, 0.0);
        let mut rest = &mut self.probabilities[..];
        let mut parts: Vec<_> = self
            .batches
            .iter()
            .map(|batch| (batch, rest.split_off_mut(..batch.len()).unwrap_or_default()))
            .collect();
        // Each batch is scaled by its own largest weight at first, so that one pass is enough.
        let scales = parts.par_iter_mut().with_min_len(grain).map(|(batch, weights)| {
            weights.copy_from_slice(&batch.log_weights);
            batch.add_exponents(theta, weights);
            let largest = weights.iter().copied().fold(f64::MIN, f64::max);
            weights.iter_mut().for_each(|log| *log = (*log - largest).exp());
            (largest, weights.iter().sum::<f64>())
        });
        let scales: Vec<(f64, f64)> = scales.collect();
        let largest = scales.iter().map(|scale| scale.0).fold(f64::MIN, f64::max);
        let total: f64 = scales.iter().map(|(own, sum)| sum * (own - largest).exp()).sum();
        for ((_, weights), (own, _)) in parts.into_iter().zip(scales) {
            let factor = (own - largest).exp() / total;
            weights.iter_mut().for_each(|weight| *weight *= factor);
        }
        (self.tilt, self.log_total) = (theta.to_vec(), largest + total.ln());
        self.log_total
    }
}

impl LogPartition for Points {
    fn at(
        &mut self,
        theta: &[f64],
        TaylorMut { value, gradient: mean, information: covariance }: TaylorMut<'_>,
    ) {
        *value = self.value(theta);
        let mut workspace = std::mem::take(&mut self.workspace);
        let found = self.with_sample(|sample| {
            let mut view = sample.view("draws").ok()?;
            view.centre(&mut workspace).ok().map(|moments| (view.origin + moments.mean, moments.covariance))
        });
        self.workspace = workspace;
        match found {
            Some((first, second)) => {
                mean.copy_from_slice(first.as_slice());
                covariance.copy_from_slice(second.as_slice());
            }
            // No factorisation accepts this, so the caller backs off.
            None => covariance.fill(f64::NAN),
        }
    }
}

/// Weighted points that follow the fitted model, by their coordinates.
#[derive(Default)]
pub(super) struct Pool {
    /// Their coordinates, end to end.
    pub points: Vec<f64>,
    pub weights: Vec<f64>,
}
