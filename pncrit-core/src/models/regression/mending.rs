//! Mending the rows of a block whose derivatives have lost their digits to cancellation.

use super::model::RowLanes;
use crate::calculus::{Auditor, Bridge, Need, Number, Variable};
use crate::numerics::passes::{BLOCK, Lane};

/// For each row of a block, whether its jet was doubtful.
pub(super) type Doubts = [bool; BLOCK];

/// A row's function of all its predictors.
pub(super) type RowFunction<'a> = &'a dyn Fn(usize, &[Number<Variable>]) -> Number<Variable>;

/// Runs `differentiate`, which writes derivatives. Where it has doubts and one of the `functions` proves them
/// right, it is run again on the points of that one's bridge. Returns false if some row is left inexact.
pub(super) fn differentiate_exactly(
    rows: RowLanes<'_>,
    need: Need,
    functions: &[RowFunction<'_>],
    differentiate: &dyn Fn(RowLanes<'_>, &mut [Lane], &mut Doubts),
    out: &mut [Lane],
) -> bool {
    let mut doubts = [false; BLOCK];
    differentiate(rows, out, &mut doubts);
    let (mut mender, mut is_exact) = (None, true);
    for row in doubtful(rows, &doubts) {
        let (auditor, response, predictors, results) = mender.get_or_insert_with(|| {
            (Auditor::default(), rows.response.to_vec(), rows.predictors.to_vec(), out.to_vec())
        });
        let centre = Vec::from_iter(rows.predictors.iter().map(|lane| lane[row]));
        let mut bridges =
            functions.iter().map(|function| auditor.bridge(&centre, need, |_| true, &|at| function(row, at)));
        let found = bridges.find(|found| !matches!(found, Ok(None))).unwrap_or(Ok(None));
        is_exact &= found.is_ok();
        let Ok(Some(bridge)) = found else { continue };
        response.iter_mut().zip(rows.response).for_each(|(lane, own)| lane[..Bridge::POINTS].fill(own[row]));
        for (a, lane) in predictors.iter_mut().enumerate() {
            (0..Bridge::POINTS).for_each(|point| lane[point] = centre[a] + bridge.offset(point, a));
        }
        let points = RowLanes { count: Bridge::POINTS, response, predictors, factor: &[1.0; BLOCK] };
        differentiate(points, results, &mut [false; BLOCK]);
        for (out, results) in out.iter_mut().zip(results) {
            let terms = (0..Bridge::POINTS).map(|point| Bridge::weight(point) * results[point]);
            out[row] = rows.factor[row] * terms.sum::<f64>();
        }
    }
    is_exact
}

/// Weights and points that stand in for `centre`: itself, or those of a bridge if `function` has a pole there.
pub(super) fn sound_points(
    centre: &[f64],
    function: &dyn Fn(&[Number<Variable>]) -> Number<Variable>,
) -> Vec<(f64, Vec<f64>)> {
    let Ok(Some(bridge)) = Auditor::default().bridge(centre, Need::log_density(4), |_| true, function) else {
        return vec![(1.0, centre.to_vec())];
    };
    let at = |point: usize| Vec::from_fn(centre.len(), |a| centre[a] + bridge.offset(point, a));
    Vec::from_fn(Bridge::POINTS, |point| (Bridge::weight(point), at(point)))
}

/// The doubtful rows that count.
pub(super) fn doubtful(rows: RowLanes<'_>, doubts: &Doubts) -> impl Iterator<Item = usize> {
    // Nearly always there are none, which one pass without branches shows.
    let has_any = doubts.iter().fold(false, |any, &doubt| any | doubt);
    (0..if has_any { rows.count } else { 0 }).filter(move |&row| doubts[row] && rows.factor[row] != 0.0)
}
