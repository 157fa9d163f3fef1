//! From a family and its data to a report.

use std::borrow::Borrow;

use super::FamilyError;
use super::cumulants::expand;
use super::model::{Family, name_or};
use super::newton::{LogPartition, Solver, Taped};
use super::observed::Observed;
use super::sample::CheckedRows;
use crate::calculus::Tape;
use crate::error::{Error, check_length};
use crate::report::{Estimate, Options, Parameter, Report};

/// Fits a family to the data, and says whether there are enough of them.
///
/// # Errors
/// If the data are empty, too few, constant, not finite or outside the support, or there is no unique
/// maximum likelihood estimate.
pub fn assess<M: Family, R: Borrow<M::Observation> + Sync>(model: &M, data: &[R]) -> Result<Report, Error> {
    assess_with(model, data, None, &Options::default())
}

/// [`assess`] with frequency weights and settings.
///
/// # Errors
/// As for [`assess`], and if a weight is not a whole number or a setting is out of range.
pub fn assess_with<M: Family, R: Borrow<M::Observation> + Sync>(
    model: &M,
    data: &[R],
    weights: Option<&[f64]>,
    options: &Options,
) -> Result<Report, Error> {
    Ok(fit(model, data, weights, None, options)?.report)
}

/// A fitted family.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit<M> {
    /// The model as adapted to the data, if it was. `theta` then belongs to this one.
    pub adapted: Option<M>,
    /// The maximum likelihood estimate of the natural parameters.
    pub theta: Vec<f64>,
    /// The assessment.
    pub report: Report,
}

/// [`assess_with`], from an optional starting θ, and keeping the estimate. A start belongs to the model
/// as given, so the model is then not adapted to the data.
///
/// # Errors
/// As for [`assess_with`], and if the start is outside the domain.
pub fn fit<M: Family, R: Borrow<M::Observation> + Sync>(
    model: &M,
    data: &[R],
    weights: Option<&[f64]>,
    start: Option<&[f64]>,
    options: &Options,
) -> Result<Fit<M>, Error> {
    options.criterion()?;
    let rows = CheckedRows::check(model, model.dimension(), data, weights)?;
    let adapted = if start.is_none() { model.adapted(rows.iter())? } else { None };
    let model = adapted.as_ref().unwrap_or(model);
    let evaluate = |block, columns: &mut [f64], stride| rows.evaluate(model, block, columns, stride);
    let sample = Observed::new(&rows, &evaluate, &|| model.statistic_names())?;
    let log_base_measure = rows.total("the log base measure", |x| model.log_base_measure(x))?;

    let mut tape = Tape::default();
    let solver = maximise(model, &mut tape, &sample.mean, start)?;
    let divergence = options.divergence.unwrap_or_default();
    let expansion = expand(&mut tape, &solver.covariance, &sample, divergence)?;

    let size = rows.n as f64;
    let names = model.parameter_names();
    let (directions, variances) =
        (expansion.frame.directions().as_slice(), expansion.frame.variances().packed());
    let moments =
        tape.propagate(&solver.theta, directions, variances, |theta| model.differentiable_parameters(theta));
    let parameters = moments.into_iter().enumerate().map(|(index, (estimate, variance))| Parameter {
        name: name_or(&names, index, "parameter"),
        estimate,
        robust_se: (variance.abs() / size).sqrt(),
    });
    let exponent: f64 = solver.theta.iter().zip(&sample.mean).map(|(theta, mean)| theta * mean).sum();
    let estimate = Estimate {
        model: model.name(),
        log_likelihood: Some(size * (exponent - solver.log_partition) + log_base_measure),
        parameters: parameters.collect(),
        fingerprint: rows.fingerprint,
        ..Estimate::of_family(rows.n, &expansion)
    };
    Ok(Fit { report: Report::new(estimate, options)?, theta: solver.theta, adapted })
}

/// Solves for the θ with this mean, and leaves Ψ there on the tape.
pub(crate) fn maximise<M: Family>(
    model: &M,
    tape: &mut Tape,
    mean: &[f64],
    start: Option<&[f64]>,
) -> Result<Solver, Error> {
    let own: Option<Vec<f64>> = start.is_none().then(|| model.start(mean)).flatten().map(Vec::from_iter);
    let mut psi = Taped { model, tape };
    let first = start.or(own.as_deref());
    check_length("the starting point", first.unwrap_or(mean).len(), mean.len())?;
    if start.is_some_and(|start| !psi.value(start).is_finite()) {
        return Err(FamilyError::OutsideDomain.into());
    }
    let mut solver = Solver::new(mean.len());
    match solver.solve(&mut psi, mean, first) {
        Ok(()) => Ok(solver),
        Err(failure) => Err(solver.explain(failure, &model.statistic_names()).into()),
    }
}
