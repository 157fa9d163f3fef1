//! The means over the data that c1 and its standard error need.

use nalgebra::{DMatrix, DVector, DVectorView, SymmetricEigen};

use super::fit::{MeanLikelihood, Scratch, WeightedRows};
use super::model::At;
use crate::fitting::newton::Objective;
use crate::fitting::passes::BLOCK;
use crate::kernels::{axpy, count, inner, unordered};
use crate::likelihood::sandwich::{Sandwich, spread_of, symmetric};
use crate::report::Influence;

/// A log-density at its estimate.
pub(crate) struct FittedDensity<'a> {
    pub sample: WeightedRows<'a>,
    pub theta: &'a [f64],
}

impl FittedDensity<'_> {
    /// Records the log-density of one of the sample's rows.
    pub fn record(&self, scratch: &mut Scratch, index: usize) {
        let row = self.sample.rows[index] as usize;
        scratch.tape.record(self.theta, |theta| self.sample.model.taped(row, At::Observed, theta));
    }

    /// Gt, G and the mean log-likelihood.
    pub fn moments(&self) -> (DMatrix<f64>, DMatrix<f64>, f64) {
        let (sample, p, mut scratch) = (self.sample, self.theta.len(), Scratch::default());
        let (mut derivatives, mut squares) = (vec![0.0; p + p * p + 1], vec![0.0; p * p]);
        MeanLikelihood { sample, scratch: &mut scratch, is_parallel: true }
            .evaluate(self.theta, &mut derivatives);
        sample.pass(p, 1).sum(&mut scratch, &mut squares, &mut [], &|scratch, rows, squares, _| {
            for index in rows {
                self.record(scratch, index);
                let score = scratch.tape.gradient();
                for (i, row) in squares.chunks_mut(p).enumerate() {
                    axpy(sample.shares[index] * score[i], &score[..=i], &mut row[..=i]);
                }
            }
        });
        (symmetric(p, &derivatives[p..]), symmetric(p, &squares), derivatives[p + p * p])
    }

    /// Along the columns of `axes`: L3, packed, and L4 contracted twice with the diagonal `weights`.
    pub fn third_and_fourth(&self, axes: &DMatrix<f64>, weights: &[f64]) -> (Vec<f64>, f64) {
        let (sample, p) = (self.sample, self.theta.len());
        let length = count(p, 3);
        let mut sums = vec![0.0; length + 1];
        sample.pass(p, 3).sum(&mut Scratch::default(), &mut sums, &mut [], &|scratch, rows, sums, _| {
            scratch.matrix.resize(length, 0.0);
            for start in rows.clone().step_by(BLOCK / 10) {
                sample.record_sum(&mut scratch.tape, start..rows.end.min(start + BLOCK / 10), self.theta);
                sums[length] += scratch.tape.third_and_fourth(axes.as_slice(), weights, &mut scratch.matrix);
                axpy(1.0, &scratch.matrix, &mut sums[..length]);
            }
        });
        let fourth = sums.pop().unwrap_or_default();
        (sums, fourth)
    }

    /// The infinitesimal jackknife of c1. `slope` and `traces` are those of the model's expectations,
    /// and `axes` whiten Gt.
    pub fn influence(
        &self,
        sandwich: &Sandwich,
        axes: &DMatrix<f64>,
        slope: &[f64],
        traces: &[f64],
    ) -> Influence {
        let (sample, p) = (self.sample, self.theta.len());
        let (mut gradient, mut values) = (DVector::zeros(p), vec![0.0; sample.rows.len()]);
        let mut worker = (Scratch::default(), DVector::zeros(p));
        sample.pass(p, 2).sum(
            &mut worker,
            gradient.as_mut_slice(),
            &mut values,
            &|(scratch, image), rows, gradient, out| {
                for (index, value) in rows.zip(out) {
                    self.record(scratch, index);
                    scratch.hessian();
                    let (score, hessian) = (scratch.tape.gradient(), &scratch.matrix);
                    image.gemv(1.0, &sandwich.score_weight, &DVectorView::<f64>::from(score), 0.0);
                    let trace = traces.get(index).copied().unwrap_or(0.0);
                    *value = 0.5
                        * (inner(image.as_slice(), score)
                            + trace
                            + inner(hessian, sandwich.curvature_weight.as_slice()));
                    for (sum, column) in gradient.iter_mut().zip(hessian.chunks(p)) {
                        *sum += sample.shares[index] * inner(column, image.as_slice());
                    }
                }
            },
        );
        axpy(0.5, slope, gradient.as_mut_slice());

        // Along axes in which V is diagonal too, V contracts L3 through its entries [a, a, c] alone.
        let to_frame = axes.tr_mul(&sandwich.observed);
        let eigen = SymmetricEigen::new(&to_frame * &sandwich.curvature_weight * to_frame.transpose());
        let (turned, weights) = (axes * &eigen.eigenvectors, eigen.eigenvalues.as_slice());
        let third = self.third_and_fourth(&turned, weights).0;
        let entry = |a: usize, c: usize| third[unordered([a, a, c])];
        let contracted = DVector::from_fn(p, |c, _| (0..p).map(|a| 0.5 * weights[a] * entry(a, c)).sum());
        let sensitivity = &sandwich.inverse * gradient + turned * contracted;

        sample.pass(p, 1).sum(&mut worker.0, &mut [], &mut values, &|scratch, rows, _, out| {
            for (index, value) in rows.zip(out) {
                self.record(scratch, index);
                *value += inner(scratch.tape.gradient(), sensitivity.as_slice());
            }
        });
        spread_of(values, Some(sample.shares), 1.0)
    }
}
