//! The maximum likelihood fit of a regression.

use super::basis::Basis;
use super::boundary::{self, Reached};
use super::sample::{Block, Prepared, rows_times};
use super::separation::{self, Culprits};
use crate::Error;
use crate::calculus::{Audit, Need};
use crate::models::LikelihoodError;
use crate::numerics::newton::{Newton, Objective, Stall, Taylor, TaylorMut};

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
    pub boundary: Option<Reached>,
}

impl Objective for MeanLikelihood<'_, '_> {
    fn evaluate(&mut self, theta: &[f64], out: &mut Taylor) {
        let (sample, p) = (self.sample, theta.len());
        sample.pass(self.block).sum(self.block, &mut out.all, &mut [], &|block, rows, sums, _| {
            let sums = TaylorMut::of(p, sums);
            block.load(sample, rows, theta);
            sample.model.differentiate(2, rows_times!(block.share), &mut block.derivatives);
            for (a, features) in block.features.iter().enumerate() {
                features.add_sum(block.derivatives.of([a]), &mut sums.gradient[sample.span(a)]);
            }
            for pair in sample.pairs() {
                let curvature = block.derivatives.of(pair);
                Block::add_products(
                    (&block.features, &mut block.scratch),
                    sample,
                    pair,
                    curvature,
                    sums.information,
                );
            }
            *sums.value += block.total(block.derivatives.log_likelihood());
        });
        out.parts().information.iter_mut().for_each(|entry| *entry = -*entry);
    }

    fn recedes(&mut self, theta: &[f64], step: &[f64]) -> bool {
        if self.explains {
            self.boundary = boundary::find(self.sample, self.block, theta, step, false);
        }
        // The coefficients themselves may separate all the rows before the steps have settled.
        self.boundary.is_some()
            || [step, theta].into_iter().any(|direction| {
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
    Other(Error),
}

/// The estimate, in the sample's bases, of which the first may be replaced on the way.
pub(super) fn fit(sample: &mut Prepared<'_>, start: Vec<f64>) -> Result<(Vec<f64>, Box<Block>), NoEstimate> {
    let mut newton = Newton::new(start);
    let mut rebases = 0;
    loop {
        let mut block = Block::new(sample);
        let mut objective =
            MeanLikelihood { sample, block: &mut block, explains: true, separation: None, boundary: None };
        let outcome = newton.maximise(&mut objective, Newton::EXACT);
        if let Some(culprits) = objective.separation {
            return Err(NoEstimate::Separated(culprits));
        }
        if let Some(reached) = objective.boundary {
            return Err(NoEstimate::Other(reached.into_error(sample.model).into()));
        }
        let is_ill_conditioned = outcome != Err(Stall::BadStart) && newton.smallest_pivot < REBASE_BELOW;
        if is_ill_conditioned && rebases < MAX_REBASES && rebase(sample, &mut block, &mut newton.theta) {
            rebases += 1;
            continue;
        }
        return match outcome {
            Ok(()) => Ok((newton.theta, block)),
            Err(stall) => {
                let lost = check_digits(sample, &newton.theta, false).err();
                Err(NoEstimate::Other(lost.unwrap_or_else(|| explain(sample, &mut block, &newton, stall))))
            }
        };
    }
}

/// Fails if rounding has spoilt the derivatives at the fit's last point. It is free unless some row was inexact.
pub(super) fn check_digits(sample: &Prepared<'_>, theta: &[f64], has_converged: bool) -> Result<(), Error> {
    if !sample.model.has_been_inexact() {
        return Ok(());
    }
    let mut audit = Audit::new(Need::log_density(4), has_converged);
    sample.for_each_block(&mut Block::new(sample), theta, &mut |block| {
        sample.model.audit(rows_times!(block.share), &mut audit)
    });
    audit.lost().map_or(Ok(()), |a| {
        Err(Error::LostDigits { function: "log_likelihood", parameter: sample.model.name_of(a) })
    })
}

/// Orthogonalises the first design under the rows' weights in the information, if it keeps its rank.
fn rebase(sample: &mut Prepared<'_>, block: &mut Block, theta: &mut [f64]) -> bool {
    let mut weights = Vec::with_capacity(sample.response.len());
    sample.for_each_block(block, theta, &mut |block| {
        sample.model.differentiate(2, rows_times!(block.share), &mut block.derivatives);
        let curvatures = &block.derivatives.of([0, 0])[..block.range.len()];
        weights.extend(curvatures.iter().map(|curvature| curvature.abs()));
    });
    let basis =
        weights.iter().any(|&weight| weight > 0.0).then(|| Basis::new(sample.designs[0], Some(&weights)));
    let Some(basis) = basis.and_then(Result::ok).filter(|basis| basis.kept == sample.bases[0].kept) else {
        return false;
    };
    let coefficients = &mut theta[sample.span(0)];
    coefficients.copy_from_slice(&basis.coefficients(sample.bases[0].design_coefficients(coefficients)));
    (sample.bases[0], sample.has_one_basis) = (basis, false);
    true
}

fn explain(sample: &Prepared<'_>, block: &mut Block, newton: &Newton, stall: Stall) -> Error {
    if let Stall::BadStart | Stall::Blocked = stall {
        let (mut row, mut point) = (None, Vec::new());
        let theta = if stall == Stall::Blocked { &newton.obstacle } else { &newton.theta };
        sample.for_each_block(block, theta, &mut |block| {
            sample.model.differentiate(2, rows_times!(block.presence), &mut block.derivatives);
            let needed = block.derivatives.up_to(2);
            let is_bad = |&slot: &usize| needed.iter().any(|lane| !lane[slot].is_finite());
            if let (None, Some(slot)) = (row, (0..block.range.len()).find(is_bad)) {
                (row, point) = (
                    Some(block.range.start + slot),
                    block.predictors.iter().map(|lane| lane[slot]).collect(),
                );
            }
        });
        return match stall {
            Stall::Blocked => Error::Undefined { function: "log_likelihood", row, point },
            _ => LikelihoodError::BadStart { row }.into(),
        };
    }
    let direction = newton.culprit(stall);
    if let Some(reached) = boundary::find(sample, block, &newton.theta, &direction, true) {
        return reached.into_error(sample.model).into();
    }
    let mut parameters = Vec::new();
    for (a, basis) in sample.bases.iter().enumerate() {
        let (change, names) = (&direction[sample.span(a)], super::summary::names(sample, a));
        let involved = basis.involved(change);
        if involved.is_empty() && change.iter().any(|&part| part != 0.0) {
            parameters.push(names[basis.kept[0]].clone());
        }
        parameters.extend(involved.into_iter().map(|column| names[column].clone()));
    }
    LikelihoodError::stalled(stall, parameters).into()
}
