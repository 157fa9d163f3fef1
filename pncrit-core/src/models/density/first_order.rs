//! The means over the data that c1 and its standard error need.

use nalgebra::{DMatrix, DVector, DVectorView, SymmetricEigen};

use super::fit::{MeanLikelihood, Scratch, WeightedRows};
use super::model::At;
use crate::fit::sandwich::{Sandwich, symmetric};
use crate::fit::{Contributions, Sample, Tally};
use crate::kernels::{axpy, count, inner, unordered};
use crate::numerics::newton::{Objective, Taylor};
use crate::numerics::passes::BLOCK;

/// A log-density at its estimate.
#[derive(Clone, Copy)]
pub(crate) struct FittedDensity<'a> {
    pub sample: WeightedRows<'a>,
    pub theta: &'a [f64],
}

impl FittedDensity<'_> {
    /// Records the log-density of one of the sample's rows, for derivatives up to `order`.
    pub fn record(&self, scratch: &mut Scratch, order: usize, index: usize) -> f64 {
        let row = self.sample.rows[index] as usize;
        scratch
            .tape
            .record_log_density(self.theta, order, &|theta| self.sample.model.taped(row, At::Observed, theta))
    }

    /// Gt, G and the mean log-likelihood.
    pub fn moments(&self) -> (DMatrix<f64>, DMatrix<f64>, f64) {
        let (sample, p, mut scratch) = (self.sample, self.theta.len(), Scratch::default());
        let (mut derivatives, mut squares) = (Taylor::new(p), vec![0.0; p * p]);
        MeanLikelihood { sample, scratch: &mut scratch, is_parallel: true }
            .evaluate(self.theta, &mut derivatives);
        sample.pass(p, 1).sum(&mut scratch, &mut squares, &mut [], &|scratch, rows, squares, _| {
            for index in rows {
                self.record(scratch, 1, index);
                let score = scratch.tape.gradient();
                for (i, row) in squares.chunks_mut(p).enumerate() {
                    axpy(sample.shares[index] * score[i], &score[..=i], &mut row[..=i]);
                }
            }
        });
        (symmetric(p, derivatives.information()), symmetric(p, &squares), derivatives.value())
    }

    /// Along the columns of `axes`: L3, packed, and L4 contracted twice with the diagonal `weights`.
    pub fn third_and_fourth(&self, axes: &[f64], weights: &[f64]) -> (Vec<f64>, f64) {
        let (sample, p) = (self.sample, self.theta.len());
        let length = count(p, 3);
        let mut sums = vec![0.0; length + 1];
        sample.pass(p, 3).sum(&mut Scratch::default(), &mut sums, &mut [], &|scratch, rows, sums, _| {
            scratch.matrix.resize(length, 0.0);
            for start in rows.clone().step_by(BLOCK / 10) {
                sample.record_sum(&mut scratch.tape, 4, start..rows.end.min(start + BLOCK / 10), self.theta);
                sums[length] += scratch.tape.third_and_fourth(axes, weights, &mut scratch.matrix);
                axpy(1.0, &scratch.matrix, &mut sums[..length]);
            }
        });
        let fourth = sums.pop().unwrap_or_default();
        (sums, fourth)
    }

    /// The infinitesimal jackknife of c1. `slope` and `traces` are those of the model's expectations,
    /// and `axes` whiten Gt.
    pub fn contributions(
        &self,
        units: Sample<'_>,
        sandwich: &Sandwich,
        axes: &DMatrix<f64>,
        slope: &[f64],
        traces: &[f64],
    ) -> Contributions {
        let (sample, p) = (self.sample, self.theta.len());
        let (mut gradient, mut values) = (DVector::zeros(p), vec![[0.0; 4]; sample.rows.len()]);
        let mut worker = (Scratch::default(), DVector::zeros(p));
        sample.pass(p, 2).sum(
            &mut worker,
            gradient.as_mut_slice(),
            values.as_flattened_mut(),
            &|(scratch, image), rows, gradient, out| {
                for (index, [share, influence, leverage, log_density]) in rows.zip(out.as_chunks_mut().0) {
                    *log_density = self.record(scratch, 2, index);
                    scratch.hessian();
                    let (score, hessian) = (scratch.tape.gradient(), &scratch.matrix);
                    image.gemv(1.0, &sandwich.score_weight, &DVectorView::<f64>::from(score), 0.0);
                    let trace = traces.get(index).copied().unwrap_or(0.0);
                    *share = 0.5 * inner(image.as_slice(), score);
                    *influence =
                        *share + 0.5 * (trace + inner(hessian, sandwich.curvature_weight.as_slice()));
                    if sample.model.is_conditional() {
                        *leverage = -inner(hessian, sandwich.inverse.as_slice());
                    }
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
        let third = self.third_and_fourth(turned.as_slice(), weights).0;
        let entry = |a: usize, c: usize| third[unordered([a, a, c])];
        let contracted = DVector::from_fn(p, |c, _| (0..p).map(|a| 0.5 * weights[a] * entry(a, c)).sum());
        let sensitivity = &sandwich.inverse * gradient + turned * contracted;

        sample.pass(p, 1).sum(&mut worker.0, &mut [], values.as_flattened_mut(), &|scratch, rows, _, out| {
            for (index, [_, influence, _, _]) in rows.zip(out.as_chunks_mut().0) {
                self.record(scratch, 1, index);
                *influence += inner(scratch.tape.gradient(), sensitivity.as_slice());
            }
        });
        let (tally, mut sums) = (Tally::new(units, sandwich.c1, p), [0.0; Tally::SUMS]);
        let mut log_densities = vec![0.0; units.rows];
        for (&row, &[share, influence, leverage, log_density]) in sample.rows.iter().zip(&values) {
            tally.add_shares(row as usize, &[share], Some(&[leverage]), &mut sums);
            tally.add_influences(row as usize, &[influence], &mut sums);
            log_densities[row as usize] = log_density;
        }
        tally.finish(sums, log_densities)
    }
}
