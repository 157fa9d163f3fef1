//! The maximum likelihood fit of a log-density.

use super::model::{At, ErasedDensity};
use crate::calculus::{Audit, Need, Tape};
use crate::kernels::{axpy, inner};
use crate::numerics::newton::{Objective, Taylor, TaylorMut};
use crate::numerics::passes::{BLOCK, Lane, Pass};
use crate::numerics::quadrature::landmarks;

/// A model, and the rows that have any weight.
#[derive(Clone, Copy)]
pub(crate) struct WeightedRows<'a> {
    pub model: &'a dyn ErasedDensity,
    pub rows: &'a [u32],
    /// Each of those rows' share of the sample.
    pub shares: &'a [f64],
}

/// Memory for the derivatives of one function. A copy starts empty.
#[derive(Default)]
pub(crate) struct Scratch {
    pub tape: Tape,
    pub matrix: Vec<f64>,
    lanes: Vec<Lane>,
}

impl Clone for Scratch {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Scratch {
    /// Leaves the recorded function's second derivatives in `matrix`.
    pub fn hessian(&mut self) {
        self.matrix.resize(self.tape.gradient().len().pow(2), 0.0);
        self.tape.hessian(&mut self.matrix);
    }
}

impl WeightedRows<'_> {
    /// A pass over the rows that takes each one's derivatives of this order.
    pub fn pass(&self, p: usize, order: u32) -> Pass {
        Pass { rows: self.rows.len(), work: 100 * p.pow(order).div_ceil(2 * order as usize) }
    }

    /// Where quadrature may look for the model's peaks.
    pub fn landmarks(&self) -> Vec<f64> {
        landmarks(&self.rows.iter().map(|&row| self.model.point(row as usize)).collect::<Vec<_>>())
    }

    /// Records the sum of some rows' log-densities, each times its share, for derivatives up to `order`.
    pub fn record_sum(
        &self,
        tape: &mut Tape,
        order: usize,
        rows: std::ops::Range<usize>,
        theta: &[f64],
    ) -> f64 {
        let row =
            |index: usize, theta: &[_]| self.model.taped(self.rows[index] as usize, At::Observed, theta);
        tape.record_sum(theta, order, rows, &row, |index, term| self.shares[index] * term)
    }

    /// The first parameter in which rounding has spoilt the derivatives at a fit's last point.
    pub fn lost_digits(&self, theta: &[f64], has_converged: bool) -> Option<usize> {
        let function = |index: usize| {
            move |theta: &[_]| self.model.taped(self.rows[index] as usize, At::Observed, theta)
        };
        let mut inexact = [0.0];
        self.pass(theta.len(), 1).sum(
            &mut Scratch::default(),
            &mut inexact,
            &mut [],
            &|scratch, rows, inexact, _| {
                for index in rows {
                    scratch.tape.record_log_density(theta, 4, &function(index));
                    inexact[0] += f64::from(scratch.tape.is_inexact());
                }
            },
        );
        let mut audit = (inexact[0] > 0.0).then(|| Audit::new(Need::log_density(4), has_converged))?;
        (0..self.rows.len()).for_each(|index| audit.add(theta, self.shares[index], &function(index)));
        audit.lost()
    }
}

pub(crate) struct MeanLikelihood<'a> {
    pub sample: WeightedRows<'a>,
    pub scratch: &'a mut Scratch,
    /// Whether the fit may use other threads, which allocates.
    pub is_parallel: bool,
}

impl Objective for MeanLikelihood<'_> {
    fn evaluate(&mut self, theta: &[f64], out: &mut Taylor) {
        let (sample, p) = (self.sample, theta.len());
        let pass =
            Pass { rows: sample.rows.len(), work: if self.is_parallel { sample.pass(p, 2).work } else { 0 } };
        pass.sum(self.scratch, &mut out.all, &mut [], &|scratch, rows, sums, _| {
            let TaylorMut { value, gradient, information } = TaylorMut::of(p, sums);
            if sample.model.jets(&sample.rows[rows.clone()], theta, &mut scratch.lanes) {
                let total =
                    |place: usize| inner(&sample.shares[rows.clone()], &scratch.lanes[place][..rows.len()]);
                *value += total(0);
                for i in 0..p {
                    gradient[i] += total(1 + i);
                    (0..=i).for_each(|j| information[i * p + j] -= total(1 + p + i * (i + 1) / 2 + j));
                }
                return;
            }
            // Shorter sums keep the sweeps over the tape in cache.
            for start in rows.clone().step_by(BLOCK / 10) {
                *value +=
                    sample.record_sum(&mut scratch.tape, 2, start..rows.end.min(start + BLOCK / 10), theta);
                scratch.hessian();
                axpy(1.0, scratch.tape.gradient(), gradient);
                axpy(-1.0, &scratch.matrix, information);
            }
        });
    }
}
