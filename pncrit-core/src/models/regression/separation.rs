//! Directions in which the likelihood rises for ever, and the terms and levels behind them.
//!
//! Near such a direction Newton's steps point along it. A step is taken as proof when every row
//! either is fitted at least as well at the far end of it or stays put, and the rows that stay
//! put do not determine all the coefficients. The size of an estimate plays no part.

use super::basis::Basis;
use super::design::{Columns, Indicators};
use super::model::RowLanes;
use super::sample::{Block, Prepared, rows_times};
use crate::numerics::passes::BLOCK;
use crate::numerics::support::Support;

/// A move of a predictor after which any likelihood with a limit has reached it.
pub(super) const FAR: f64 = 300.0;
/// How little the rows that stay put must move, beside the row that moves most.
const STAYS_PUT: f64 = 1e-7;

/// What lies behind a change of one predictor's coefficients that moves only some rows.
pub(super) struct Culprits {
    pub predictor: usize,
    /// The terms, with the one that contributes least first.
    pub by_importance: Vec<String>,
    /// The same in the design's order.
    pub terms: Vec<String>,
    /// The levels of those terms whose rows all move.
    pub levels: Vec<String>,
    pub rows: usize,
    pub first_row: usize,
    pub is_complete: bool,
    /// The sign of the change in the first coefficient, which with no terms is that of every row's move.
    pub side: f64,
}

/// If the direction seems to separate the rows, the least move that is more than noise, in each
/// predictor's [`Prepared::unit`].
pub(super) fn screen(
    sample: &Prepared<'_>,
    block: &mut Block,
    theta: &[f64],
    direction: &[f64],
) -> Option<f64> {
    // A density has no ceiling, so only a discrete or censored response has a limit to approach.
    if matches!(sample.support, Support::Interval(..)) && sample.model.traits().columns == 1 {
        return None;
    }
    let k = sample.bases.len();
    // Predictors that should move together differ by noise, which the long way magnifies.
    let slack = if k == 1 { 1e-9 } else { FAR * STAYS_PUT };
    let (mut gaining, mut losing) = (0.0_f64, 0.0_f64);
    sample.for_each_block(block, theta, &mut |block| {
        sample.model.differentiate(0, rows_times!(block.presence), &mut block.derivatives);
        let (present, mut sizes) = (*block.derivatives.log_likelihood(), [0.0_f64; BLOCK]);
        let far = block.spare.resize(k);
        for (a, moves) in far.iter_mut().enumerate() {
            moves.fill(0.0);
            block.features[a].add_prediction(&direction[sample.span(a)], moves);
            sizes
                .iter_mut()
                .zip(&*moves)
                .for_each(|(size, change)| *size = size.max(change.abs() / sample.unit(a)));
        }
        for (a, (far, at)) in far.iter_mut().zip(block.predictors.iter()).enumerate() {
            for row in 0..block.count {
                let moves = far[row].abs() / sample.unit(a) > STAYS_PUT * sizes[row];
                far[row] = at[row] + if moves { FAR * far[row] / sizes[row] } else { 0.0 };
            }
        }
        let rows = RowLanes { predictors: far, ..rows_times!(block.presence) };
        sample.model.differentiate(0, rows, &mut block.derivatives);
        for row in (0..block.count).filter(|&row| block.presence[row] > 0.0) {
            let gains = block.derivatives.log_likelihood()[row] >= present[row] - slack;
            let largest = if gains { &mut gaining } else { &mut losing };
            *largest = largest.max(sizes[row]);
        }
    });
    (gaining > 0.0 && losing <= STAYS_PUT * gaining)
        .then_some((1e3 * losing).max(if k == 1 { 1e-10 } else { 1e3 * STAYS_PUT } * gaining))
}

/// Confirms that the rows which stay put leave some coefficient free. They do not when a direction
/// passes the screen only because of an outlier. Of the predictors that move, the first that has terms
/// to blame is reported.
pub(super) fn prove(
    sample: &Prepared<'_>,
    block: &mut Block,
    direction: &[f64],
    least_move: f64,
) -> Option<Culprits> {
    let proven = (0..sample.bases.len()).filter_map(|a| {
        let staying = weights_of_staying_rows(sample, block, a, direction, least_move * sample.unit(a));
        let is_free = staying.iter().all(|&weight| weight == 0.0)
            || Basis::new(sample.designs[a], Some(&staying))
                .is_ok_and(|basis| basis.width() < sample.bases[a].width());
        is_free.then(|| Culprits::new(sample, a, direction, &staying))
    });
    proven.min_by_key(|culprits| culprits.terms.is_empty())
}

/// Each row's weight, or 0 if the direction moves this predictor by more than `least_move`.
pub(super) fn weights_of_staying_rows(
    sample: &Prepared<'_>,
    block: &mut Block,
    predictor: usize,
    direction: &[f64],
    least_move: f64,
) -> Vec<f64> {
    let mut weights = Vec::with_capacity(sample.response.len());
    sample.for_each_block(block, direction, &mut |block| {
        let mut moves = [0.0; BLOCK];
        block.features[predictor].add_prediction(&direction[sample.span(predictor)], &mut moves);
        let stays = |row: usize| if moves[row].abs() > least_move { 0.0 } else { block.share[row] };
        weights.extend((0..block.range.len()).map(stays));
    });
    weights
}

impl Culprits {
    pub fn new(sample: &Prepared<'_>, predictor: usize, direction: &[f64], staying: &[f64]) -> Self {
        let (design, basis) = (sample.designs[predictor], &sample.bases[predictor]);
        let labels: Vec<(&str, &str)> = design.labels().collect();
        let terms_of = |columns: &[usize]| {
            let mut terms = Vec::<String>::new();
            for &column in columns {
                if !terms.iter().any(|term| term == labels[column].0) {
                    terms.push(labels[column].0.into());
                }
            }
            terms
        };
        let mut columns = basis.involved(&direction[sample.span(predictor)]);
        let by_importance = terms_of(&columns).into_iter().rev().collect();
        columns.sort_unstable();
        let terms = terms_of(&columns);

        let counted = |row: &usize| sample.weights.is_none_or(|weights| weights[*row] > 0.0);
        let moving = || (0..staying.len()).filter(counted).filter(|&row| staying[row] == 0.0);
        let (rows, first_row) = (moving().count(), moving().next().unwrap_or(0));
        let mut levels = Vec::new();
        for group in design.groups.iter().filter(|group| terms.iter().any(|term| *term == group.term)) {
            let Columns::Indicators(Indicators { names, codes, values: None, reference }) = &group.columns
            else {
                continue;
            };
            let mut all_move = vec![None; names.len() + 1];
            for row in (0..staying.len()).filter(counted) {
                *all_move[(codes[row] as usize).min(names.len())].get_or_insert(true) &= staying[row] == 0.0;
            }
            let moving = names.iter().chain(reference).zip(all_move).filter(|(_, all)| *all == Some(true));
            levels.extend(moving.map(|(name, _)| name.clone()));
        }
        Self {
            predictor,
            side: basis
                .design_coefficients(&direction[sample.span(predictor)])
                .first()
                .map_or(0.0, |it| it.signum()),
            by_importance,
            terms,
            levels,
            rows,
            first_row,
            is_complete: staying.iter().all(|&weight| weight == 0.0),
        }
    }
}
