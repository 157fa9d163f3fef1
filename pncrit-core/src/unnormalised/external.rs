//! A report from draws that were made elsewhere.

use nalgebra::DMatrix;

use super::scores::orthonormalise;
use crate::error::{Error, check_length};
use crate::expansion::{DrawsOptions, Sample, draws};
use crate::family::sample::check_statistics;
use crate::family::{FamilyError, name_or};
use crate::report::{Estimate, Options, Parameter, Report};
use crate::tensor::Workspace;

/// Assesses a model from the statistics of the `data` and of `draws` from the model at or near θ̂, as
/// from Stan. Each has a row for each point, and a column for each of the `names`. The draws may be
/// autocorrelated in the order given.
///
/// A statistic that the earlier ones determine, in both, is dropped with a warning. The report has no
/// likelihood, and its parameters are θ̂ less the θ of the draws.
///
/// # Errors
/// If the data are too few, constant or not finite, or the draws are too few or too far from θ̂.
pub fn assess_draws(
    names: &[impl AsRef<str>],
    data: &DMatrix<f64>,
    draws: &DMatrix<f64>,
    options: &Options,
) -> Result<Report, Error> {
    assess_weighted_draws(names, data, draws, None, options)
}

/// As [`assess_draws`], with importance `weights` on any scale for the draws.
///
/// # Errors
/// As for [`assess_draws`], or if a weight is negative or not finite.
pub fn assess_weighted_draws(
    names: &[impl AsRef<str>],
    data: &DMatrix<f64>,
    draws: &DMatrix<f64>,
    weights: Option<&[f64]>,
    options: &Options,
) -> Result<Report, Error> {
    let names: Vec<String> = names.iter().map(|name| name.as_ref().into()).collect();
    assess_named(&names, data, draws, weights, options)
}

fn assess_named(
    names: &[String],
    data: &DMatrix<f64>,
    draws: &DMatrix<f64>,
    weights: Option<&[f64]>,
    options: &Options,
) -> Result<Report, Error> {
    options.criterion()?;
    let (n, workspace) = (data.nrows() as u64, &mut Workspace::new());
    for rows in [data, draws] {
        check_length("a row of statistics", rows.ncols(), names.len())?;
    }
    check_statistics(names.len())?;
    let aliased = aliased(workspace, data, draws)?;
    let kept: Vec<usize> = (0..names.len()).filter(|j| !aliased.contains(j)).collect();
    match kept.len() {
        0 => return Err(FamilyError::NoStatistics.into()),
        p if n <= p as u64 => return Err(Error::TooFewRows { n, p }),
        _ if data.row_iter().all(|row| row == data.row(0)) => {
            return Err(Error::ConstantData { what: "the sample".into() });
        }
        _ => {}
    }
    let reduced = (!aliased.is_empty()).then(|| [data, draws].map(|rows| rows.select_columns(&kept)));
    let [data, draws] =
        reduced.as_ref().map_or([data, draws], |both| both.each_ref()).map(Sample::from_matrix);
    let draws = weights.map_or(draws, |weights| draws.weighted(weights));
    let divergence = options.divergence.unwrap_or_default();
    let outcome =
        draws::expand(workspace, data, draws, &DrawsOptions { divergence, ..DrawsOptions::default() });
    let (found, framed) = outcome.map_err(|error| error.renumbered(&kept))?;
    let figures = [found.c1, found.c2, found.risk_se(n as f64)];
    let expansion = framed.into_expansion(workspace, divergence, figures)?;

    let errors = expansion.frame.standard_errors(None, n);
    let parameters = kept.iter().zip(&found.shift).zip(errors).map(|((&j, &estimate), robust_se)| {
        Parameter { name: format!("shift in {}", names[j]), estimate, robust_se }
    });
    let warn = |&j| {
        format!(
            "{} was dropped: it is constant, or a linear function of earlier statistics.",
            name_or(names, j, "statistic")
        )
    };
    let estimate = Estimate {
        model: "exponential family, from draws".into(),
        parameters: parameters.collect(),
        warnings: aliased.iter().map(warn).collect(),
        ..Estimate::of_family(n, &expansion)
    };
    Report::new(estimate, options)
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
