//! Corollary 1 with the model's cumulants taken from weighted points.

use super::points::Points;
use super::problem::Problem;
use crate::Error;
use crate::fit::Expansion;
use crate::formulas::draws::expand_views;
use crate::formulas::plug_in::Framed;
use crate::formulas::view::View;
use crate::formulas::{Divergence, DrawsOptions};
use crate::models::family::cumulants::Expanded;
use crate::tensor::{Precision, Workspace};

/// From points that are the model, up to rounding.
pub(super) fn exact(
    problem: &Problem<'_>,
    weighted: &Points,
    divergence: Divergence,
) -> Result<Expanded, Error> {
    with_views(problem, weighted, |workspace, data, mut model| {
        model.whiten(workspace)?;
        let framed = Framed::new(workspace, data, model)?;
        let terms = framed.terms(workspace, Precision::Full)?;
        Expanded::from_points(
            workspace,
            &framed,
            problem.observed.units.as_ref(),
            Expansion::new(terms.c1, terms.c2(divergence), divergence),
            0.0,
        )
    })
}

/// From draws, with the bias removed and an error that includes the refit.
pub(super) fn sampled(
    problem: &Problem<'_>,
    weighted: &Points,
    divergence: Divergence,
    batches: usize,
) -> Result<Expanded, Error> {
    with_views(problem, weighted, |workspace, data, draws| {
        let (target, options) =
            (-&draws.origin, DrawsOptions { divergence, batches, ..DrawsOptions::default() });
        let (found, framed) = expand_views(workspace, data, draws, &target, &options)?;
        let (expansion, n) = (Expansion::new(found.c1, found.c2, divergence), problem.observed.sample.n);
        Expanded::from_points(
            workspace,
            &framed,
            problem.observed.units.as_ref(),
            expansion,
            found.risk_se(n as f64),
        )
    })
}

/// Calls `work` with the scores of the data and of the points.
fn with_views<T>(
    problem: &Problem<'_>,
    weighted: &Points,
    work: impl FnOnce(&mut Workspace, View<'_>, View<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    weighted.with_sample(|points| {
        problem.observed.with_unit_view(|mut data| {
            data.rotate(&problem.whitening.transpose());
            work(&mut Workspace::new(), data, points.view("draws")?)
        })
    })
}
