//! Corollary 1 with the model's cumulants taken from weighted points.

use super::atoms::Atoms;
use super::scores::Problem;
use crate::Error;
use crate::expansion::draws::expand_views;
use crate::expansion::plug_in::Framed;
use crate::expansion::view::View;
use crate::expansion::{Divergence, DrawsOptions, Expansion};
use crate::tensor::{Precision, Workspace};

/// From points that are the model, up to rounding.
pub(super) fn exact(
    problem: &Problem<'_>,
    atoms: &Atoms,
    divergence: Divergence,
) -> Result<Expansion, Error> {
    with_views(problem, atoms, |workspace, data, mut model| {
        model.whiten(workspace)?;
        let framed = Framed::new(workspace, data, model)?;
        let terms = framed.terms(workspace, Precision::Full)?;
        Ok(framed.into_expansion(workspace, divergence, [terms.c1, terms.c2(divergence), 0.0])?)
    })
}

/// From draws, with the bias removed and an error that includes the refit.
pub(super) fn sampled(
    problem: &Problem<'_>,
    atoms: &Atoms,
    divergence: Divergence,
    batches: usize,
) -> Result<Expansion, Error> {
    with_views(problem, atoms, |workspace, data, draws| {
        let (target, options) =
            (-&draws.origin, DrawsOptions { divergence, batches, ..DrawsOptions::default() });
        let (found, framed) = expand_views(workspace, data, draws, &target, &options)?;
        let figures = [found.c1, found.c2, found.risk_se(problem.sample.n as f64)];
        Ok(framed.into_expansion(workspace, divergence, figures)?)
    })
}

/// Calls `work` with the scores of the data and of the atoms.
fn with_views<T>(
    problem: &Problem<'_>,
    atoms: &Atoms,
    work: impl FnOnce(&mut Workspace, View<'_>, View<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    atoms.with_sample(|points| {
        problem.sample.with_view(|mut data| {
            data.rotate(&problem.whitening.transpose());
            work(&mut Workspace::new(), data, points.view("draws")?)
        })
    })
}
