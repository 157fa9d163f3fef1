//! Fits that run off to a limit at which the model is a simpler one.
//!
//! Unlike in a separation, some rows may lose on the way there, as long as their sum gains.

use super::model::{Boundary, RowLanes, RowModel};
use super::sample::{Block, Prepared, rows_times};
use super::separation::FAR;
use crate::models::LikelihoodError;
use crate::numerics::passes::BLOCK;

/// A row has reached the limit when going on to it changes its log-likelihood by less than this.
const REACHED: f64 = 1e-6;

/// The error for the first boundary that every row has reached, with the step still heading on. If the
/// fit `has_stalled`, some rows are enough.
pub(super) fn find(
    sample: &Prepared<'_>,
    block: &mut Block,
    theta: &[f64],
    step: &[f64],
    has_stalled: bool,
) -> Option<Reached> {
    sample.model.traits().boundaries.iter().find_map(|&boundary| {
        let (a, mut reached, mut all) = (boundary.predictor, 0, 0);
        sample.for_each_block(block, theta, &mut |block| {
            sample.model.differentiate(0, rows_times!(block.presence), &mut block.derivatives);
            let (present, mut moves) = (*block.derivatives.log_likelihood(), [0.0; BLOCK]);
            block.features[a].add_prediction(&step[sample.span(a)], &mut moves);
            let far = block.spare.resize(block.predictors.len());
            far.copy_from_slice(&block.predictors);
            far[a].fill(boundary.side * FAR);
            let rows = RowLanes { predictors: far, ..rows_times!(block.presence) };
            sample.model.differentiate(0, rows, &mut block.derivatives);
            for row in (0..block.count).filter(|&row| block.presence[row] > 0.0) {
                // Where the likelihood is flat a stalled step may have either sign.
                let heads_on = if has_stalled { moves[row] != 0.0 } else { boundary.side * moves[row] > 0.0 };
                let change = block.derivatives.log_likelihood()[row] - present[row];
                reached += usize::from(heads_on && change.abs() < REACHED);
                all += 1;
            }
        });
        (reached == all || (has_stalled && reached > 0))
            .then_some(Reached { boundary, rows: (reached < all).then_some(reached) })
    })
}

/// A boundary, and how many rows lie on it unless all do.
pub(super) struct Reached {
    pub boundary: Boundary,
    pub rows: Option<usize>,
}

impl Reached {
    pub fn into_error(self, model: &dyn RowModel) -> LikelihoodError {
        let Boundary { predictor, meaning, simpler, .. } = self.boundary;
        LikelihoodError::Boundary { predictor: model.name_of(predictor), meaning, simpler, rows: self.rows }
    }
}
