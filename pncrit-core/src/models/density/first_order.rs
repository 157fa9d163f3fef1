//! The means over the data that c1 and its standard error need.

use nalgebra::{DMatrix, DVector, DVectorView, SymmetricEigen};

use super::fit::{MeanLikelihood, Scratch, WeightedRows};
use super::model::At;
use crate::Error;
use crate::fit::sandwich::{Sandwich, symmetric};
use crate::fit::{Contributions, RowTerms, Sample, Tally};
use crate::kernels::{axpy, count, inner, unordered};
use crate::numerics::newton::{Objective, Taylor};
use crate::numerics::passes::{BLOCK, Pass};

/// A log-density at its estimate.
#[derive(Clone, Copy)]
pub(crate) struct FittedDensity<'a> {
    pub sample: WeightedRows<'a>,
    pub units: Sample<'a>,
    pub theta: &'a [f64],
}

impl FittedDensity<'_> {
    /// Records the log-density of one of the sample's rows, for derivatives up to `order`.
    pub fn record(&self, scratch: &mut Scratch, order: usize, index: usize) -> f64 {
        self.record_row(scratch, order, self.sample.rows[index] as usize)
    }

    /// The same for a row of the data.
    pub fn record_row(&self, scratch: &mut Scratch, order: usize, row: usize) -> f64 {
        scratch
            .tape
            .record_log_density(self.theta, order, &|theta| self.sample.model.taped(row, At::Observed, theta))
    }

    /// A column for each unit, unless the units are plain rows.
    pub fn unit_scores(&self) -> Result<DMatrix<f64>, Error> {
        let (units, p) = (self.units, self.theta.len());
        if units.grouping.is_none() {
            return Ok(DMatrix::zeros(0, 0));
        }
        units.allow_scores(p)?;
        let mut scores = DMatrix::zeros(p, units.distinct());
        let pass = Pass { rows: units.distinct(), work: self.sample.pass(p, 1).work * units.rows_in_unit() };
        pass.sum(&mut Scratch::default(), &mut [], scores.as_mut_slice(), &|scratch, range, _, scores| {
            for (unit, score) in range.zip(scores.chunks_mut(p)) {
                for row in units.members(unit) {
                    self.record_row(scratch, 1, row);
                    axpy(units.scale(row), scratch.tape.gradient(), score);
                }
            }
        });
        Ok(scores)
    }

    /// Gt, G and the mean log-likelihood.
    pub fn moments(&self, unit_scores: &DMatrix<f64>) -> (DMatrix<f64>, DMatrix<f64>, f64) {
        let (sample, p, mut scratch) = (self.sample, self.theta.len(), Scratch::default());
        let (mut derivatives, mut squares) = (Taylor::new(p), vec![0.0; p * p]);
        MeanLikelihood { sample, scratch: &mut scratch, is_parallel: true }
            .evaluate(self.theta, &mut derivatives);
        let observed = symmetric(p, derivatives.information());
        if !unit_scores.is_empty() {
            return (observed, self.units.mean_square(unit_scores), derivatives.value());
        }
        sample.pass(p, 1).sum(&mut scratch, &mut squares, &mut [], &|scratch, rows, squares, _| {
            for index in rows {
                self.record(scratch, 1, index);
                let score = scratch.tape.gradient();
                for (i, row) in squares.chunks_mut(p).enumerate() {
                    axpy(sample.shares[index] * score[i], &score[..=i], &mut row[..=i]);
                }
            }
        });
        (observed, symmetric(p, &squares), derivatives.value())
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

        sandwich: &Sandwich,
        axes: &DMatrix<f64>,
        slope: &[f64],
        traces: &[f64],
    ) -> Contributions {
        let (sample, p) = (self.sample, self.theta.len());
        let (units, is_grouped) = (self.units, self.units.grouping.is_some());
        let images = is_grouped.then(|| &sandwich.score_weight * &sandwich.unit_scores);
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
                    // Without predictors every row has the mean trace. That matters where units differ in weight.
                    let trace = traces.get(index).copied().unwrap_or(if is_grouped {
                        2.0 * sandwich.c1
                    } else {
                        0.0
                    });
                    *share = 0.5 * inner(image.as_slice(), score);
                    *influence =
                        *share + 0.5 * (trace + inner(hessian, sandwich.curvature_weight.as_slice()));
                    if sample.model.is_conditional() {
                        *leverage = -inner(hessian, sandwich.inverse.as_slice());
                    } else if is_grouped {
                        *leverage = p as f64;
                    }
                    if let Some(images) = &images {
                        image.copy_from(&images.column(units.unit_of(sample.rows[index] as usize)));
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
        let mut log_densities = vec![0.0; units.rows];
        sample.rows.iter().zip(&values).for_each(|(&row, &[.., value])| log_densities[row as usize] = value);
        if let Some(images) = &images {
            let mut sums = vec![0.0; RowTerms::LENGTH * units.distinct()];
            for (&row, &[share, influence, leverage, _]) in sample.rows.iter().zip(&values) {
                RowTerms { share, influence, leverage }.add(units, row as usize, sandwich.c1, &mut sums);
            }
            let scores = [&sandwich.unit_scores, images];
            return Tally::of_units(units, sandwich.c1, scores, &sensitivity, &sums, log_densities);
        }

        sample.pass(p, 1).sum(&mut worker.0, &mut [], values.as_flattened_mut(), &|scratch, rows, _, out| {
            for (index, [_, influence, _, _]) in rows.zip(out.as_chunks_mut().0) {
                self.record(scratch, 1, index);
                *influence += inner(scratch.tape.gradient(), sensitivity.as_slice());
            }
        });
        let (tally, mut sums) = (Tally::new(units, sandwich.c1, p), [0.0; Tally::SUMS]);
        for (&row, &[share, influence, leverage, _]) in sample.rows.iter().zip(&values) {
            tally.add_shares(row as usize, &[share], Some(&[leverage]), &mut sums);
            tally.add_influences(row as usize, &[influence], &mut sums);
        }
        tally.finish(sums, log_densities)
    }
}
