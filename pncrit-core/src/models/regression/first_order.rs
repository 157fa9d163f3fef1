//! c1 of a fitted regression, and each row's influence on it.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};

use super::expectation::{Expectations, Needed};
use super::sample::{Block, Prepared, rows_times};
use crate::Error;
use crate::fit::sandwich::{Sandwich, symmetric};
use crate::fit::{Contributions, RowTerms, Tally};
use crate::numerics::passes::{BLOCK, Lane, Pass, for_rows};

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
            self.sample.model.differentiate(4, rows_times!(block.presence), &mut block.derivatives);
            block.is_at_estimate = true;
        }
    }

    /// The same, where order 2 is enough.
    pub fn load_second_order(&self, block: &mut Block, rows: Range<usize>) {
        if !(block.is_at_estimate && block.range == rows) {
            block.load(&self.sample, rows, &self.theta);
            self.sample.model.differentiate(2, rows_times!(block.presence), &mut block.derivatives);
        }
    }

    /// Unless `has_expected`, Gt stands for Gs.
    pub fn sandwich(&self, block: &mut Block, has_expected: bool) -> Result<Sandwich, Error> {
        let (sample, p) = (&self.sample, self.theta.len());
        let matrices = if has_expected { 3 } else { 2 };
        let clusters = sample.units.clusters();
        let mut sums = vec![0.0; matrices * p * p];
        sample.pass(block).sum(block, &mut sums, &mut [], &|block, rows, sums, _| {
            // A sample of one block is differentiated once, for all the passes to come.
            if rows.len() == sample.response.len() {
                self.load(block, rows);
            } else {
                self.load_second_order(block, rows);
            }
            if has_expected {
                self.expectations.load(sample.model, block, Needed::Information);
            }
            let (own, share, mut weight) = (&block.derivatives, &block.share, [0.0; BLOCK]);
            for [a, b] in sample.pairs() {
                for (which, matrix) in sums.chunks_exact_mut(p * p).take(matrices).enumerate() {
                    let one = &block.presence;
let (sign, [first, second, third]) = match which { 0 => (-1.0, [own.of([a, b]), one, one]), 1 if clusters.is_some() => continue, 1 => (1.0, [own.of([a]), own.of([b]), &block.scale]), _ => (1.0, [block.expected.information([a, b]), one, one]), };
                    for_rows!(r in block.count, out = &mut weight => out[r] = sign * share[r] * first[r] * second[r] * third[r]);
                    Block::add_products((&block.features, &mut block.scratch), sample, [a, b], &weight, matrix);
                }
            }
        });
        let matrix = |which: usize| symmetric(p, &sums[which * p * p..]);
        let with_scores = |scores| Sandwich::new(matrix(0), scores, has_expected.then(|| matrix(2)));
        let Some(clusters) = clusters else { return with_scores(matrix(1)) };
        let unit_scores = self.cluster_scores(block, clusters)?;
        let sandwich = with_scores(sample.units.mean_square(&unit_scores))?;
        Ok(Sandwich { unit_scores, ..sandwich })
    }

    /// The log-likelihood of each row in a block that has its derivatives.
    pub fn log_likelihoods(&self, block: &Block) -> Lane {
        let mut values = *block.derivatives.log_likelihood();
        self.sample.model.add_log_base_measure(rows_times!(block.presence), &mut values);
        values
    }

    /// The infinitesimal jackknife of c1, including the movement of the estimate.
    pub fn contributions(&self, block: &mut Block, sandwich: &Sandwich) -> Contributions {
        let (sample, p, k) = (&self.sample, self.theta.len(), self.sample.bases.len());
        if let Some(clusters) = sample.units.clusters() {
            return self.cluster_contributions(block, sandwich, clusters);
        }
        let is_weighted = sample.units.grouping.is_some();
        let (tally, pass) = (Tally::new(sample.units, sandwich.c1, p), sample.pass(block));
        // One number for each row: its direct influence, and in the end its log-likelihood.
        let (mut first_sums, mut values) = (vec![0.0; p + 1 + Tally::SUMS], vec![0.0; sample.response.len()]);
        pass.sum(block, &mut first_sums, &mut values, &|block, rows, sums, values| {
            let (gradient, [c1_of_rows, sums @ ..]) = sums.split_at_mut(p) else {
                unreachable!("there is room for it")
            };
            self.load(block, rows.clone());
            self.expectations.load(sample.model, block, Needed::Slopes);
            self.direct_influence(block, sandwich);
            if is_weighted {
                *c1_of_rows += crate::kernels::dot(block.count, [&block.share, &block.spare[k]]);
                Self::scale_to_units(block, sandwich.c1);
            }
            let [shares, influences, leverages] = [k, k + 1, k + 2].map(|at| &block.spare[at][..rows.len()]);
            tally.add_shares(rows.start, shares, Some(leverages), sums);
            values.copy_from_slice(influences);
            for (c, features) in block.features.iter().enumerate() {
                features.add_sum(&block.spare[c], &mut gradient[sample.span(c)]);
            }
        });
        let (sensitivity, mut sums) =
            (&sandwich.inverse * DVector::from_row_slice(&first_sums[..p]), [0.0; Tally::SUMS]);
        pass.sum(block, &mut sums, &mut values, &|block, rows, sums, values| {
            self.load_second_order(block, rows.clone());
            for (c, features) in block.features.iter().enumerate() {
                let mut change = [0.0; BLOCK];
                features.add_prediction(&sensitivity.as_slice()[sample.span(c)], &mut change);
                let terms = change.iter().zip(block.derivatives.of([c])).zip(&block.scale);
                values
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(value, ((change, score), scale))| *value += change * score * scale);
            }
            tally.add_influences(rows.start, values, sums);
            values.copy_from_slice(&self.log_likelihoods(block)[..rows.len()]);
        });
        crate::kernels::axpy(1.0, &first_sums[p + 1..], &mut sums);
        Contributions { c1_of_rows: is_weighted.then_some(first_sums[p]), ..tally.finish(sums, values) }
    }

    /// Turns what [`Self::direct_influence`] found for each row into the same for the row with its sampling weight.
    fn scale_to_units(block: &mut Block, c1: f64) {
        let [.., shares, influences, leverages] = &mut block.spare[..] else {
            unreachable!("they were just found")
        };
        for_rows!(r in block.count, scale = &block.scale => {
        let row = RowTerms { share: shares[r], influence: influences[r], leverage: leverages[r] };
        shares[r] *= scale[r] * scale[r];
        influences[r] = shares[r] + scale[r] * row.additive(c1) + c1;
        leverages[r] *= scale[r];
        });
    }

    /// Each row's score.
    pub fn scores(&self, block: &mut Block) -> DMatrix<f64> {
        let mut scores = DMatrix::zeros(self.sample.response.len(), self.theta.len());
        for rows in Pass::blocks(0..scores.nrows()) {
            self.load_second_order(block, rows.clone());
            for (a, features) in block.features.iter().enumerate() {
                for (slot, row) in rows.clone().enumerate() {
                    for (column, value) in features.entries(slot) {
                        scores[(row, self.sample.starts[a] + column)] +=
                            value * block.derivatives.of([a])[slot];
                    }
                }
            }
        }
        scores
    }

    /// Leaves in `block.spare` the derivative of a row's direct influence in each predictor, times the
    /// row's share of the sample; and then its share of c1, that influence itself and its leverage.
    pub fn direct_influence(&self, block: &mut Block, sandwich: &Sandwich) {
        let (sample, k) = (&self.sample, self.sample.bases.len());
        let (own, expected, count) = (&block.derivatives, &block.expected, block.count);
        let out = block.spare.resize(k + 3);
        out.fill([0.0; BLOCK]);
        // Gs is for one trial, so each of its two factors in the leverage lacks the trials of a row.
        let rescale = sample.mean_trials.powi(2);
        for [a, b] in sample.pairs() {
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
            let (score_a, score_b, curvature) = (own.of([a]), own.of([b]), own.of([a, b]));
            let (w, s, v, share, scale) = (&w, &s, &v, &block.share, &block.scale);
            let [.., of_c1, influence, leverage] = out else { unreachable!("there is room for these") };
            for_rows!(r in count, information = expected.information([a, b]) => {
                let quadratic = half * w[r] * score_a[r] * score_b[r];
                of_c1[r] += quadratic;
                influence[r] += quadratic + half * (s[r] * information[r] + v[r] * curvature[r]);
                leverage[r] += 2.0 * half * rescale * w[r] * information[r];
            });
            for (c, out) in out[..k].iter_mut().enumerate() {
                let (ac, bc, abc) = (own.of([a, c]), own.of([b, c]), own.of([a, b, c]));
                let slope = expected.slope([a, b], c);
                for_rows!(r in count => {
                    let of_scores = scale[r] * w[r] * (ac[r] * score_b[r] + bc[r] * score_a[r]);
                    let change = of_scores + s[r] * slope[r] + v[r] * abc[r];
                    out[r] += half * share[r] * change;
                });
            }
        }
        if sample.model.traits().has_trials {
            // A row's trials also count in the denominator of Gs.
            for_rows!(r in count, influence = &mut out[k + 1], c1 = sandwich.c1, weight = &block.loss_weight => {
                influence[r] -= c1 * (weight[r] - 1.0);
            });
        }
    }
}
