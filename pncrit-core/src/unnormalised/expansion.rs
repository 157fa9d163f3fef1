//! Corollary 1 with the model's cumulants taken from weighted points.

use nalgebra::DMatrix;

use super::atoms::Atoms;
use super::scores::Problem;
use crate::Error;
use crate::expansion::draws::{DrawsExpansion, expand_views};
use crate::expansion::plug_in::Framed;
use crate::expansion::sample::View;
use crate::expansion::{Divergence, DrawsOptions};
use crate::report::Influence;

use crate::tensor::{Precision, Workspace};

pub(super) struct Expansion {
    pub c1: f64,
    pub c2: f64,
    pub risk_mc_se: f64,
    pub influence: Influence,
    /// n times the variance of each natural parameter.
    pub variances: Vec<f64>,
}

impl Expansion {
    /// `directions` are the frame's, in the natural parameters.
    pub fn new(
        workspace: &mut Workspace,
        framed: &Framed<'_, '_>,
        directions: &DMatrix<f64>,
        [c1, c2, risk_mc_se]: [f64; 3],
    ) -> Result<Self, Error> {
        let variances = directions.map(|entry| entry * entry)
            * framed.frame.variances().to_vector()?.map(|it| it.max(0.0));
        Ok(Self {
            c1,
            c2,
            risk_mc_se,
            influence: framed.influence(workspace)?,
            variances: variances.data.into(),
        })
    }

    /// The Monte Carlo error as a share of the risk.
    pub fn relative_error(&self, n: u64) -> f64 {
        // Where the expansion is not trusted its terms may cancel, and the sum is no yardstick.
        let first = self.c1 / n as f64;
        self.risk_mc_se / (first + self.c2 / (n as f64).powi(2)).max(0.5 * first)
    }
}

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
        let directions = problem.whitening.tr_mul(framed.frame.directions());
        Expansion::new(workspace, &framed, &directions, [terms.c1, terms.c2(divergence), 0.0])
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
        let (DrawsExpansion { c1, c2, .. }, error) = (&found, found.risk_se(problem.sample.n as f64));
        Expansion::new(
            workspace,
            &framed,
            &problem.whitening.tr_mul(found.frame.directions()),
            [*c1, *c2, error],
        )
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
