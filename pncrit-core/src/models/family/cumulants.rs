//! Corollary 1 for a fitted family, with the model's cumulants from the derivatives of Ψ or from points.

use nalgebra::{DMatrix, DVectorView, RowDVector};

use super::units::UnitStatistics;
use crate::Error;
use crate::calculus::Tape;
use crate::fit::sandwich::least_variance;
use crate::fit::{Contributions, Expansion, Sample, Tally};
use crate::formulas::corollary1::terms;
use crate::formulas::frame::whitening;
use crate::formulas::influence::{drift, of_rows, third_moment};
use crate::formulas::plug_in::Framed;
use crate::formulas::view::View;
use crate::formulas::{Divergence, Frame, operator};
use crate::tensor::pass::Blocks;
use crate::tensor::{Symmetry, Tensor, Workspace};

/// Rows whose terms are held at once. They fit in the second-level cache.
const WINDOW: usize = 8192;

/// What Corollary 1 says of a fitted family, whichever way its cumulants were found.
pub(crate) struct Expanded {
    pub expansion: Expansion,
    pub risk_mc_se: f64,
    pub frame: Frame,
    /// A row of centred statistics times this matrix is that row in the frame.
    pub axes: DMatrix<f64>,
    /// The gradient of c1 along the axes.
    drift: Tensor,
    /// What the units contribute, where they are not plain rows.
    of_units: Option<Contributions>,
}

impl Expanded {
    /// At the θ that is on the tape, where Ψ″ is `covariance`.
    pub fn from_tape(
        workspace: &mut Workspace,
        tape: &mut Tape,
        covariance: &[f64],
        (data, units): (&mut View<'_>, Option<&UnitStatistics<'_>>),
        divergence: Divergence,
    ) -> Result<Self, Error> {
        let p = data.p();
        let frame =
            data.diagonalise(workspace, &whitening(&DMatrix::from_column_slice(p, p, covariance))?)?.0;
        let (variances, mut third) = (frame.variances(), Tensor::zeros(&[p; 3], Symmetry::full(3))?);
        let known = third
            .update(|third| tape.third_and_fourth(frame.directions().as_slice(), variances.packed(), third));
        let terms = data.with_rows(|data| {
            let fourth =
                operator::in_frame(&frame, known, |directions, weights| tape.fourth(directions, weights));
            terms::fitted(
                workspace,
                terms::fitted::Inputs { G: variances, K3s: &third, K4s: &fourth, data: &data },
            )
        })?;
        let drift = drift(workspace, drift::Inputs { G: variances, K3s: &third })?.clone();
        let expansion = Expansion::new(terms.c1, terms.c2(divergence), divergence);
        let plain = Self {
            expansion,
            risk_mc_se: 0.0,
            axes: frame.directions().clone(),
            frame,
            drift,
            of_units: None,
        };
        match units {
            Some(units) => plain.in_units(workspace, units, &third),
            None => Ok(plain),
        }
    }

    /// Completes an expansion that came from weighted points.
    pub fn from_points(
        workspace: &mut Workspace,
        Framed { frame, data, draws }: &Framed<'_, '_>,
        units: Option<&UnitStatistics<'_>>,
        expansion: Expansion,
        risk_mc_se: f64,
    ) -> Result<Self, Error> {
        let drift = draws.with_rows(|draws| {
            drift::sampled(workspace, drift::sampled::Inputs { G: frame.variances(), draws: &draws }).cloned()
        })?;
        let axes = data.map.clone().expect("the data are in the frame");
        let plain = Self { expansion, risk_mc_se, frame: frame.clone(), axes, drift, of_units: None };
        let Some(units) = units else { return Ok(plain) };
        let third = draws
            .with_rows(|draws| third_moment(workspace, third_moment::Inputs { draws: &draws }).cloned())?;
        plain.in_units(workspace, units, &third)
    }

    /// Allows for units that differ in weight, given Ψ‴ in the frame.
    fn in_units(
        mut self,
        workspace: &mut Workspace,
        units: &UnitStatistics<'_>,
        third: &Tensor,
    ) -> Result<Self, Error> {
        let (excess, found) = units.complete(
            workspace,
            (&self.frame, &self.axes),
            [third, &self.drift],
            self.expansion.divergence,
        )?;
        self.expansion.c2 = self.expansion.c2.map(|c2| c2 + excess);
        Ok(Self { of_units: Some(found), ..self })
    }

    /// Whether the sample has clusters, and their scores fail to vary in some direction.
    pub fn has_unvarying_score(&self, sample: Sample<'_>) -> bool {
        let variances = self.frame.variances().packed();
        let least = least_variance(sample, 2.0 * self.expansion.c1 / variances.len() as f64);
        sample.clusters().is_some() && variances.iter().any(|&variance| variance < least)
    }

    /// Rows of statistics with this `mean`, in the frame.
    pub fn in_frame<'v>(&self, mut data: View<'v>, mean: &[f64]) -> View<'v> {
        data.shift = RowDVector::from_row_slice(mean) - &data.origin;
        data.rotate(&self.axes);
        data
    }

    /// The Monte Carlo error as a share of the risk.
    pub fn relative_error(&self, n: u64) -> f64 {
        self.expansion.relative_error(self.risk_mc_se, n as f64)
    }

    /// From `data` in the frame. `log_base_measures` has one for each row, or none if there is no likelihood.
    pub fn contributions(
        &self,
        workspace: &mut Workspace,
        (data, sample): (&View<'_>, Sample<'_>),
        theta: &[f64],
        log_base_measures: Vec<f64>,
    ) -> Result<Contributions, Error> {
        let (tally, mut log_likelihoods) =
            (Tally::new(sample, self.expansion.c1, data.p()), log_base_measures);
        let in_frame = self.axes.clone().lu().solve(&DVectorView::<f64>::from(theta));
        let theta = &Tensor::from_vector(in_frame.as_ref().map_or(theta, |it| it.as_slice()))?;
        let (mut sums, mut total_share) = ([0.0; Tally::SUMS], 0.0);
        for rows in Blocks::new(0..data.len, WINDOW) {
            let window = (rows.len() < data.len).then(|| data.window(rows.start, rows.len()));
            let found = window.as_ref().unwrap_or(data).with_rows(|data| {
                let inputs =
                    of_rows::Inputs { G: self.frame.variances(), drift: &self.drift, theta, data: &data };
                of_rows(workspace, inputs)
            })?;
            if let Some(weights) = sample.weights.filter(|_| self.of_units.is_some()) {
                total_share += crate::kernels::inner(&weights[rows.clone()], found.share.packed());
            } else {
                tally.add_shares(rows.start, found.share.packed(), None, &mut sums);
                tally.add_influences(rows.start, found.influence.packed(), &mut sums);
            }
            if let Some(values) = log_likelihoods.get_mut(rows) {
                crate::kernels::axpy(1.0, found.exponent.packed(), values);
            }
        }
        Ok(match self.of_units.clone() {
            Some(found) => {
                Contributions { log_likelihoods, c1_of_rows: Some(total_share / sample.n as f64), ..found }
            }
            None => tally.finish(sums, log_likelihoods),
        })
    }
}
