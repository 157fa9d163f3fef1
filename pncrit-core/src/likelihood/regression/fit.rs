//! The maximum likelihood fit of a regression.

use super::basis::Basis;
use super::sample::{Block, Prepared, rows_times};
use super::separation::{self, Culprits};
use crate::fitting::newton::{Newton, Objective, Stall};
use crate::likelihood::LikelihoodError;

/// Rows can weigh so unevenly in the information that a basis which suits the design no longer
/// suits the fit. A relative pivot below this calls for a new one.
const REBASE_BELOW: f64 = 1e-6;
const MAX_REBASES: usize = 6;

/// The mean log-likelihood of the block's choice of rows.
pub(super) struct MeanLikelihood<'s, 'a> {
    pub sample: &'s Prepared<'a>,
    pub block: &'s mut Block,
    /// Whether a separation is to be proved exactly and explained, which allocates.
    pub explains: bool,
    pub separation: Option<Culprits>,
}

impl Objective for MeanLikelihood<'_, '_> {
    fn evaluate(&mut self, theta: &[f64], derivatives: &mut [f64]) {
        let (sample, p, k) = (self.sample, theta.len(), self.sample.bases.len());
        sample.pass(self.block).sum(self.block, derivatives, &mut [], &|block, rows, sums, _| {
            block.load(sample, rows, theta);
            sample.model.to_second_order(rows_times!(block.share), &mut block.derivatives);
            for (a, features) in block.features.iter().enumerate() {
                features.add_sum(&block.derivatives[1 + a], &mut sums[sample.span(a)]);
            }
            for (place, pair) in sample.pairs() {
                let curvature = &block.derivatives[1 + k + place];
                Block::add_products(
                    (&block.features, &mut block.scratch),
                    sample,
                    pair,
                    curvature,
                    &mut sums[p..],
                );
            }
            sums[p + p * p] += block.total(&block.derivatives[0]);
        });
        derivatives[p..p + p * p].iter_mut().for_each(|entry| *entry = -*entry);
    }

    fn recedes(&mut self, theta: &[f64], step: &[f64]) -> bool {
        // The coefficients themselves may separate all the rows before the steps have settled.
        [step, theta].into_iter().any(|direction| {
            let Some(least_move) = separation::screen(self.sample, self.block, theta, direction) else {
                return false;
            };
            if self.explains {
                self.separation = separation::prove(self.sample, self.block, direction, least_move);
            }
            !self.explains || self.separation.is_some()
        })
    }
}

/// Why there is no estimate.
pub(super) enum NoEstimate {
    Separated(Culprits),
    Other(LikelihoodError),
}

/// The estimate, in the sample's bases, of which the first may be replaced on the way.
pub(super) fn fit(sample: &mut Prepared<'_>, start: Vec<f64>) -> Result<(Vec<f64>, Box<Block>), NoEstimate> {
    let mut newton = Newton::new(start);
    let mut rebases = 0;
    loop {
        let mut block = Block::new(sample);
        let mut objective = MeanLikelihood { sample, block: &mut block, explains: true, separation: None };
        let outcome = newton.maximise(&mut objective, Newton::EXACT);
        if let Some(culprits) = objective.separation {
            return Err(NoEstimate::Separated(culprits));
        }
        let is_ill_conditioned = outcome != Err(Stall::BadStart) && newton.smallest_pivot < REBASE_BELOW;
        if is_ill_conditioned && rebases < MAX_REBASES && rebase(sample, &mut block, &mut newton.theta) {
            rebases += 1;
            continue;
        }
        return match outcome {
            Ok(()) => Ok((newton.theta, block)),
            Err(stall) => Err(NoEstimate::Other(explain(sample, &mut block, &newton, stall))),
        };
    }
}

/// Orthogonalises the first design under the rows' weights in the information, if it keeps its rank.
fn rebase(sample: &mut Prepared<'_>, block: &mut Block, theta: &mut [f64]) -> bool {
    let mut weights = Vec::with_capacity(sample.response.len());
    sample.for_each_block(block, theta, &mut |block| {
        sample.model.to_second_order(rows_times!(block.share), &mut block.derivatives);
        let curvatures = &block.derivatives[1 + sample.bases.len()][..block.range.len()];
        weights.extend(curvatures.iter().map(|curvature| curvature.abs()));
    });
    let basis =
        weights.iter().any(|&weight| weight > 0.0).then(|| Basis::new(sample.designs[0], Some(&weights)));
    let Some(basis) = basis.and_then(Result::ok).filter(|basis| basis.kept == sample.bases[0].kept) else {
        return false;
    };
    let coefficients = &mut theta[sample.span(0)];
    coefficients.copy_from_slice(&basis.coefficients(sample.bases[0].design_coefficients(coefficients)));
    sample.bases[0] = basis;
    true
}

fn explain(sample: &Prepared<'_>, block: &mut Block, newton: &Newton, stall: Stall) -> LikelihoodError {
    if stall == Stall::BadStart {
        let mut row = None;
        sample.for_each_block(block, &newton.theta, &mut |block| {
            sample.model.to_fourth_order(rows_times!(block.presence), &mut block.derivatives);
            let is_bad = |&row: &usize| {
                block.derivatives.iter().any(|lane| !lane[row - block.range.start].is_finite())
            };
            row = row.or_else(|| block.range.clone().find(is_bad));
        });
        return LikelihoodError::BadStart { row };
    }
    let direction = newton.culprit(stall);
    let mut parameters = Vec::new();
    for (a, basis) in sample.bases.iter().enumerate() {
        let (change, names) = (&direction[sample.span(a)], super::summary::names(sample, a));
        let involved = basis.involved(change);
        if involved.is_empty() && change.iter().any(|&part| part != 0.0) {
            parameters.push(names[basis.kept[0]].clone());
        }
        parameters.extend(involved.into_iter().map(|column| names[column].clone()));
    }
    LikelihoodError::stalled(stall, parameters)
}
