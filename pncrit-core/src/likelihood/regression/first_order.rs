//! c1 of a fitted regression, and each row's influence on it.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};

use super::expectation::Expectations;
use super::places::place_of;
use super::sample::{Block, Prepared, rows_times};
use crate::Error;
use crate::fitting::passes::{BLOCK, Lane, for_rows};
use crate::likelihood::sandwich::{Sandwich, spread_of, symmetric};
use crate::report::Influence;

/// A regression at its estimate.
pub(super) struct FittedRegression<'a> {
    pub sample: Prepared<'a>,
    pub theta: Vec<f64>,
    pub expectations: Expectations,
}

impl FittedRegression<'_> {
    /// Reads rows, and differentiates their log-likelihoods to order 4. A sample that fits in one block
    /// is differentiated only once.
    pub fn load(&self, block: &mut Block, rows: Range<usize>) {
        if !(block.is_at_estimate && block.range == rows) {
            block.load(&self.sample, rows, &self.theta);
            self.sample.model.to_fourth_order(rows_times!(block.presence), &mut block.derivatives);
            block.is_at_estimate = true;
        }
    }

    /// The same, where order 2 is enough.
    pub fn load_second_order(&self, block: &mut Block, rows: Range<usize>) {
        if !(block.is_at_estimate && block.range == rows) {
            block.load(&self.sample, rows, &self.theta);
            self.sample.model.to_second_order(rows_times!(block.presence), &mut block.derivatives);
        }
    }

    /// The sandwich, and the log-likelihood.
    pub fn sandwich(&self, block: &mut Block) -> Result<(Sandwich, f64), Error> {
        let (sample, p, k) = (&self.sample, self.theta.len(), self.sample.bases.len());
        let matrices = if sample.model.traits().is_canonical { 2 } else { 3 };
        let mut sums = vec![0.0; matrices * p * p + 1];
        sample.pass(block).sum(block, &mut sums, &mut [], &|block, rows, sums, _| {
            self.load(block, rows);
            if matrices == 3 {
                self.expectations.load_information(sample.model, block);
            }
            let (own, share, mut weight) = (&block.derivatives, &block.share, [0.0; BLOCK]);
            for (place, (a, b)) in sample.pairs() {
                for (which, matrix) in sums.chunks_exact_mut(p * p).take(matrices).enumerate() {
                    let (sign, first, second) = match which {
                        0 => (-1.0, &own[1 + k + place], &block.presence),
                        1 => (1.0, &own[1 + a], &own[1 + b]),
                        _ => (1.0, &block.expected[place], &block.presence),
                    };
                    for_rows!(r in block.count, out = &mut weight => out[r] = sign * share[r] * first[r] * second[r]);
                    Block::add_products((&block.features, &mut block.scratch), sample, (a, b), &weight, matrix);
                }
            }
            sample.model.log_base_measure(rows_times!(block.share), &mut weight);
            for_rows!(r in block.count, out = &mut weight, value = &own[0] => out[r] += share[r] * value[r]);
            sums[matrices * p * p] += block.total(&weight);
        });
        let matrix = |which: usize| symmetric(p, &sums[which * p * p..]);
        let sandwich = Sandwich::new(matrix(0), matrix(1), (matrices == 3).then(|| matrix(2)))?;
        Ok((sandwich, sums[matrices * p * p] * sample.size))
    }

    /// The infinitesimal jackknife of c1, including the movement of the estimate.
    pub fn influence(&self, block: &mut Block, sandwich: &Sandwich) -> Influence {
        let (sample, k) = (&self.sample, self.sample.bases.len());
        let (mut gradient, mut values) = (vec![0.0; self.theta.len()], vec![0.0; sample.response.len()]);
        sample.pass(block).sum(block, &mut gradient, &mut values, &|block, rows, gradient, values| {
            self.load(block, rows);
            self.expectations.load_information(sample.model, block);
            self.direct_influence(block, sandwich);
            values.copy_from_slice(&block.spare[k][..values.len()]);
            for (c, features) in block.features.iter().enumerate() {
                features.add_sum(&block.spare[c], &mut gradient[sample.span(c)]);
            }
        });
        let sensitivity = &sandwich.inverse * DVector::from(gradient);
        sample.pass(block).sum(block, &mut [], &mut values, &|block, rows, _, values| {
            self.load_second_order(block, rows);
            for (c, features) in block.features.iter().enumerate() {
                let mut change = [0.0; BLOCK];
                features.add_prediction(&sensitivity.as_slice()[sample.span(c)], &mut change);
                let terms = change.iter().zip(&block.derivatives[1 + c]);
                values.iter_mut().zip(terms).for_each(|(value, (change, score))| *value += change * score);
            }
        });
        spread_of(values, sample.weights, sample.size)
    }

    /// Leaves in `block.spare` the derivative of a row's direct influence in each predictor, times the
    /// row's share, and then that influence itself.
    fn direct_influence(&self, block: &mut Block, sandwich: &Sandwich) {
        let (sample, k) = (&self.sample, self.sample.bases.len());
        let (own, expected, count) = (&block.derivatives, &block.expected, block.count);
        let out = block.spare.resize(k + 1);
        out.fill([0.0; BLOCK]);
        for (place, (a, b)) in sample.pairs() {
            let mut form = |matrix: &DMatrix<f64>| -> Lane {
                let (p, mut form) = (matrix.nrows(), [0.0; BLOCK]);
                let corner = &matrix.as_slice()[sample.starts[a] * p + sample.starts[b]..];
                block.features[a].form(&block.features[b], corner, p, &mut block.scratch, &mut form);
                form
            };
            let (w, s) = (form(&sandwich.score_weight), form(&sandwich.covariance));
            let v = if sample.model.traits().is_canonical {
                s.map(|s| 2.0 * s)
            } else {
                form(&sandwich.curvature_weight)
            };
            let half = if a == b { 0.5 } else { 1.0 };
            let (score_a, score_b, curvature) = (&own[1 + a], &own[1 + b], &own[1 + k + place]);
            let (w, s, v, share) = (&w, &s, &v, &block.share);
            for_rows!(r in count, out = &mut out[k], information = &expected[place] => {
                out[r] += half * (w[r] * score_a[r] * score_b[r] + s[r] * information[r] + v[r] * curvature[r]);
            });
            for (c, out) in out[..k].iter_mut().enumerate() {
                let (ac, bc, abc) =
                    (&own[place_of(k, [a, c])], &own[place_of(k, [b, c])], &own[place_of(k, [a, b, c])]);
                let slope = &expected[(c + 1) * k * (k + 1) / 2 + place];
                for_rows!(r in count => {
                    let change = w[r] * (ac[r] * score_b[r] + bc[r] * score_a[r]) + s[r] * slope[r] + v[r] * abc[r];
                    out[r] += half * share[r] * change;
                });
            }
        }
    }
}
