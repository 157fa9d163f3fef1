//! An exponential family that is known only through draws made elsewhere.

use nalgebra::DMatrix;

use super::family::FamilyError;
use super::family::cumulants::Expanded;
use super::family::estimate::FittedFamily;
use super::family::sample::check_statistics;
use super::family::units::UnitStatistics;
use crate::error::{Error, check_length};
use crate::fit::{Data, DeltaMethod, Estimate, Expansion, Model, Request, Then};
use crate::formulas::{DrawsOptions, Sample, draws};
use crate::numerics::cholesky::orthonormalise;
use crate::tensor::Workspace;

/// A model given by the statistics of draws from it at or near θ̂, as from Stan. Its data are the same
/// statistics of the observations, with a row for each.
///
/// A statistic that the earlier ones determine, in both, is dropped with a warning. There is no
/// likelihood, and the parameters are θ̂ less the θ of the draws.
#[derive(Clone, Copy, Debug)]
pub struct Draws<'a> {
    /// The name of each statistic.
    pub names: &'a [String],
    /// A row for each draw. They may be autocorrelated in the order given.
    pub statistics: &'a DMatrix<f64>,
    /// Importance weights of the draws, on any scale.
    pub weights: Option<&'a [f64]>,
}

impl Data for DMatrix<f64> {
    type Rows = Self;

    fn rows(&self) -> &Self {
        self
    }
}

impl Model<DMatrix<f64>> for Draws<'_> {
    type Error = Error;

    fn estimate(&self, data: &DMatrix<f64>, request: &Request<'_>, then: Then<'_>) -> Result<(), Error> {
        let (Self { names, statistics: draws, weights }, workspace) = (*self, &mut Workspace::new());
        for rows in [data, draws] {
            check_length("a row of statistics", rows.ncols(), names.len())?;
        }
        check_statistics(names.len())?;
        let aliased = aliased(workspace, data, draws)?;
        let kept: Vec<usize> = (0..names.len()).filter(|j| !aliased.contains(j)).collect();
        if kept.is_empty() {
            return Err(FamilyError::NoStatistics.into());
        }
        let checked = request.units.check(data.nrows())?;
        let (sample, p) = (checked.sample(), kept.len());
        sample.allow(p)?;
        if data.row_iter().all(|row| row == data.row(0)) {
            return Err(Error::ConstantData { what: "the sample".into() });
        }
        let reduced = (!aliased.is_empty()).then(|| [data, draws].map(|rows| rows.select_columns(&kept)));
        let [data, draws] = reduced.as_ref().map_or([data, draws], |both| both.each_ref());
        let divergence = request.divergence.unwrap_or_default();
        let columns = || data.as_slice().chunks(sample.rows);
        let means = Vec::from_iter(columns().map(|column| sample.total(column) / sample.n as f64));
        let units = UnitStatistics::new(sample, &means, &|rows, block, stride| {
            for (out, column) in block.chunks_mut(stride).zip(columns()) {
                out[..rows.len()].copy_from_slice(&column[rows.clone()]);
            }
            Ok(())
        })?;
        let rows = Sample::from_matrix(data).weighted_by(sample.weights);
        let outcome = draws::expand(
            workspace,
            units.as_ref().map_or(rows, UnitStatistics::rows),
            Sample::from_matrix(draws).weighted_by(weights),
            &DrawsOptions { divergence, ..DrawsOptions::default() },
        );
        let (found, framed) = outcome.map_err(|error| error.renumbered(&kept))?;
        let expansion = Expansion::new(found.c1, found.c2, divergence);
        let expanded = Expanded::from_points(
            workspace,
            &framed,
            units.as_ref(),
            expansion,
            found.risk_se(sample.n as f64),
        )?;

        let delta = DeltaMethod::in_frame(expanded.axes.clone(), &expanded.frame);
        let shifts =
            kept.iter().zip(&found.shift).map(|(&j, &shift)| (format!("shift in {}", names[j]), shift));
        let warn = |&j: &usize| {
            format!("{} was dropped: it is constant, or a linear function of earlier statistics.", names[j])
        };
        let in_frame = match units {
            Some(_) => expanded.in_frame(rows.view("data")?, &means),
            None => framed.data.clone(),
        };
        let centred = || Ok(DMatrix::from_fn(p, sample.rows, |j, row| data[(row, j)] - means[j]));
        then(Estimate {
            parameters: delta.parameters(shifts, sample.n),
            warnings: aliased.iter().map(warn).collect(),
            contributions: expanded.contributions(
                workspace,
                (&in_frame, sample),
                &vec![0.0; p],
                Vec::new(),
            )?,
            has_unvarying_score: expanded.has_unvarying_score(sample),
            risk_mc_se: expanded.risk_mc_se,
            fitted: &FittedFamily {
                sample,
                centred: &centred,
                expanded: &expanded,
                delta,
                nearby: &|_| None,
            },
            ..Estimate::new("exponential family, from draws".into(), sample, p, expanded.expansion)
        })
    }
}

/// The statistics that follow from earlier ones by one rule in the data and the draws together.
fn aliased(
    workspace: &mut Workspace,
    data: &DMatrix<f64>,
    draws: &DMatrix<f64>,
) -> Result<Vec<usize>, Error> {
    let (mut data, mut draws) =
        (Sample::from_matrix(data).view("data")?, Sample::from_matrix(draws).view("draws")?);
    let within = data.centre(workspace)?.covariance + draws.centre(workspace)?.covariance;
    let gap = (data.origin - draws.origin) + (data.shift - draws.shift);
    Ok(orthonormalise(&(within + gap.tr_mul(&gap))).1)
}
