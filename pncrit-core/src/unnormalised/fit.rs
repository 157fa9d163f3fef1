//! From a model without a normalising constant and its data to a report.

use std::borrow::Borrow;

use super::atoms::Atoms;
use super::expansion;
use super::fitted::Pool;
use super::reference::{check_point, check_reference, log_reference};
use super::scores::{Problem, orthonormalise};
use super::{Fitted, Point, Sampling, Unnormalised, exact, sampling};
use crate::Error;
use crate::family::name_or;
use crate::family::newton::{LogPartition, Solver};
use crate::family::observed::Observed;
use crate::family::sample::CheckedRows;
use crate::report::{Estimate, Fingerprint, Options, Parameter, Report};
use crate::tensor::Workspace;

/// The most rows kept as landmarks for grids and dispersed starts.
const LANDMARKS: usize = 2000;

/// Fits a model whose normalising constant is unknown, and says whether there are enough data.
///
/// # Errors
/// As for [`fit`].
pub fn assess<M: Unnormalised, R: Borrow<M::Observation> + Sync>(
    model: &M,
    data: &[R],
) -> Result<Report, Error> {
    Ok(fit(model, data, None, &Sampling::default(), &Options::default())?.report)
}

/// [`assess`] with frequency weights and settings, keeping the fitted distribution.
///
/// # Errors
/// If the data are empty, too few, constant, not finite or outside the reference measure's support; if
/// there is no unique estimate; or if the draws cannot be trusted, through poor mixing, a distant mode
/// or a degenerate model.
pub fn fit<'a, M: Unnormalised, R: Borrow<M::Observation> + Sync>(
    model: &'a M,
    data: &[R],
    weights: Option<&[f64]>,
    sampling: &Sampling<'a>,
    options: &Options,
) -> Result<Fitted<'a>, Error> {
    options.criterion()?;
    sampling.check()?;
    let (margins, coordinate_names) = (model.reference(), model.coordinate_names());
    check_reference(&margins, &coordinate_names, <M::Observation as Point>::LENGTH)?;
    for (row, x) in data.iter().enumerate() {
        if weights.and_then(|weights| weights.get(row)) != Some(&0.0) {
            check_point(&margins, &coordinate_names, row, x.borrow().coordinates())?;
        }
    }
    let rows = CheckedRows::check(model, None, data, weights)?;
    let names = model.statistic_names();
    let evaluate = |block, columns: &mut [f64], stride| rows.evaluate(model, block, columns, stride);
    let sample = Observed::new(&rows, &evaluate, &|| names.clone())?;
    let points = || rows.iter::<M::Observation>().map(|(x, weight)| (x.coordinates(), weight));
    let landmarks = points().step_by(data.len().div_ceil(LANDMARKS)).flat_map(|(x, _)| x).copied().collect();
    let whitening =
        orthonormalise(&sample.with_view(|mut data| Ok(data.centre(&mut Workspace::new())?.covariance))?).0;
    let problem = Problem { model, margins: &margins, names: &names, sample: &sample, landmarks, whitening };

    let log_reference: f64 = points().map(|(x, weight)| weight * log_reference(&margins, x)).sum();
    let (solution, report) =
        estimate_risk(&problem, model.name(), rows.fingerprint, log_reference, sampling, options)?;
    let theta = problem.natural(&solution.theta);
    let log_partition = solution.log_partition
        + theta.iter().zip(&sample.mean).map(|(theta, mean)| theta * mean).sum::<f64>();
    Ok(Fitted {
        report,
        theta,
        log_partition,
        log_partition_se: solution.log_partition_se,
        model,
        margins,
        coordinate_names,
        pool: solution.pool,
        sampler: sampling.sampler,
    })
}

/// The estimate, in terms of the scores.
pub(super) struct Solution {
    pub theta: Vec<f64>,
    /// The Monte Carlo error of `theta`, in standard deviations of the scores.
    pub noise: f64,
    pub log_partition: f64,
    pub log_partition_se: f64,
    /// Points that stand for the model, weighted at `theta`.
    pub atoms: Atoms,
    pub pool: Pool,
}

fn estimate_risk(
    problem: &Problem<'_>,
    model: String,
    fingerprint: Option<Fingerprint>,
    log_reference: f64,
    sampling: &Sampling<'_>,
    options: &Options,
) -> Result<(Solution, Report), Error> {
    let (n, divergence) = (problem.sample.n, options.divergence.unwrap_or_default());
    let (solution, expansion) =
        match (sampling.exact && sampling.sampler.is_none()).then(|| exact::fit(problem)).flatten() {
            Some(solution) => {
                let solution = solution?;
                let expansion = expansion::exact(problem, &solution.atoms, divergence)?;
                (solution, expansion)
            }
            None => sampling::fit(problem, sampling, divergence)?,
        };
    let mut estimate = Estimate { model, fingerprint, ..Estimate::of_family(n, &expansion) };
    let precision = expansion.relative_error(n);
    if precision > sampling.precision {
        estimate.warnings.push(format!(
            "The draws reached their memory limit with a Monte Carlo error of {:.2}% of the risk, above the {}% requested.",
            100.0 * precision,
            100.0 * sampling.precision
        ));
    }
    // The maximum lies above the likelihood at an estimate with Monte Carlo error, by a scaled chi-square.
    let loss = 0.5 * solution.noise.powi(2);
    let loss_se = loss * (2.0 / problem.p() as f64).sqrt();
    let mut log_likelihood = n as f64 * (loss - solution.log_partition);
    if log_reference.is_finite() {
        log_likelihood += log_reference;
    } else {
        estimate.warnings.push(
            "Some values lie on the edge of the reference measure, so the log-likelihood is relative to that measure \
             and compares only with models that share it."
                .into(),
        );
        if let Some(fingerprint) = &mut estimate.fingerprint {
            let signature: Vec<_> = problem.margins.iter().map(|margin| margin.locate(0.5)).collect();
            fingerprint.add(&signature, 1);
        }
    }
    let errors = expansion.frame.standard_errors(Some(&problem.whitening.transpose()), n);
    let parameters = problem.natural(&solution.theta).into_iter().zip(errors).enumerate().map(
        |(j, (estimate, robust_se))| Parameter {
            name: name_or(problem.names, j, "parameter"),
            estimate,
            robust_se,
        },
    );
    let estimate = Estimate {
        log_likelihood: Some(log_likelihood),
        log_likelihood_mc_se: n as f64 * solution.log_partition_se.hypot(loss_se),
        parameters: parameters.collect(),
        ..estimate
    };
    Ok((solution, Report::new(estimate, options)?))
}

/// Finds the θ at which the atoms have this mean score, and leaves them weighted there.
pub(super) fn solve(
    problem: &Problem<'_>,
    atoms: &mut Atoms,
    mean: &[f64],
    start: &[f64],
) -> Result<Solver, Error> {
    let mut solver = Solver::new(mean.len());
    solver.solve(atoms, mean, Some(start)).map_err(|failure| solver.explain(failure, problem.names))?;
    atoms.value(&solver.theta);
    Ok(solver)
}
