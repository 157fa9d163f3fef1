//! From a model without a normalising constant and its data to an estimate.

use std::borrow::Borrow;

use super::nearby::Nearby;
use super::problem::Problem;
use super::reference::{check_point, check_reference, log_reference};
use super::{Distribution, Point, Sampling, Unnormalised, exact, expansion, sampling};
use crate::Error;
use crate::fit::{DeltaMethod, Estimate, Fingerprint, Model, Request, Then, kind};
use crate::kernels::inner;
use crate::models::family::estimate::FittedFamily;
use crate::models::family::observed::Observed;
use crate::models::family::sample::CheckedRows;
use crate::models::name_or;
use crate::numerics::cholesky::orthonormalise;
use crate::tensor::Workspace;

/// The most rows kept as landmarks for grids and dispersed starts.
const LANDMARKS: usize = 2000;

impl<M: Unnormalised, R: Borrow<M::Observation> + Sync> Model<[R], kind::Unnormalised> for M {
    type Error = Error;

    fn estimate(&self, rows: &[R], request: &Request<'_>, then: Then<'_>) -> Result<(), Error> {
        Sampling { seed: request.seed, ..Sampling::default() }.estimate(self, rows, request, then).map(drop)
    }
}

impl<'a> Sampling<'a> {
    /// As [`Model::estimate`] with these settings, and returns the fitted distribution.
    ///
    /// # Errors
    /// If the data are empty, too few, constant, not finite or outside the reference measure's support; if
    /// there is no unique estimate; or if the draws cannot be trusted, through poor mixing, a distant mode
    /// or a degenerate model.
    pub fn estimate<M: Unnormalised, R: Borrow<M::Observation> + Sync>(
        &self,
        model: &'a M,
        data: &[R],
        request: &Request<'_>,
        then: Then<'_>,
    ) -> Result<Distribution<'a>, Error> {
        self.check()?;
        let (margins, coordinate_names) = (model.reference(), model.coordinate_names());
        check_reference(&margins, &coordinate_names, <M::Observation as Point>::LENGTH)?;
        let checked = request.units.check(data.len())?;
        for row in checked.sample().present() {
            check_point(&margins, &coordinate_names, row, data[row].borrow().coordinates())?;
        }
        let rows = CheckedRows::check(model, None, data, checked.sample())?;
        let names = model.statistic_names();
        let evaluate = |block, columns: &mut [f64], stride| rows.evaluate(model, block, columns, stride);
        let observed = &Observed::new(&rows, &evaluate, &|| names.clone())?;
        let spaced = rows.iter::<M::Observation>().step_by(data.len().div_ceil(LANDMARKS));
        let landmarks = spaced.flat_map(|(x, _)| x.coordinates()).copied().collect();
        let covariance = observed.with_view(|mut data| Ok(data.centre(&mut Workspace::new())?.covariance))?;
        let whitening = orthonormalise(&covariance).0;
        let problem = Problem { model, margins: &margins, names: &names, observed, landmarks, whitening };
        let log_references =
            rows.terms("", |x: &M::Observation| log_reference(&margins, x.coordinates())).ok();
        let fitted = Distribution::unfitted(model, margins.clone(), coordinate_names, self.sampler);
        self.solve(&problem, fitted, (model.name(), rows.fingerprint), log_references, request, then)
    }

    /// The part that does not depend on the model's type. `log_references` is absent if one is not finite.
    fn solve(
        &self,
        problem: &Problem<'_>,
        mut fitted: Distribution<'a>,
        (name, mut fingerprint): (String, Option<Fingerprint>),
        log_references: Option<Vec<f64>>,
        request: &Request<'_>,
        then: Then<'_>,
    ) -> Result<Distribution<'a>, Error> {
        let (observed, p, divergence) =
            (problem.observed, problem.p(), request.divergence.unwrap_or_default());
        let (sample, size) = (observed.sample, observed.sample.n as f64);
        let exact =
            (self.exact && self.sampler.is_none()).then(|| exact::fit(problem)).flatten().transpose()?;
        let is_exact = exact.is_some();
        let (solution, expanded) = match exact {
            Some(solution) => {
                expansion::exact(problem, &solution.weighted, divergence).map(|it| (solution, it))?
            }
            None => sampling::fit(problem, self, divergence)?,
        };
        fitted.theta = problem.natural(&solution.theta);
        fitted.log_partition = solution.log_partition + inner(&fitted.theta, &observed.mean);
        (fitted.log_partition_se, fitted.pool) = (solution.log_partition_se, solution.pool);

        let (mut warnings, precision) = (Vec::new(), expanded.relative_error(sample.n));
        if precision > self.precision {
            warnings.push(format!(
                "The draws reached their memory limit with a Monte Carlo error of {:.2}% of the risk, above the {}% requested.",
                100.0 * precision,
                100.0 * self.precision
            ));
        }
        let log_references = log_references.unwrap_or_else(|| {
            warnings.push(
                "Some values lie on the edge of the reference measure, so the log-likelihood is relative to that measure \
                 and compares only with models that share it."
                    .into(),
            );
            let signature: Vec<_> = problem.margins.iter().map(|margin| margin.locate(0.5)).collect();
            fingerprint.iter_mut().for_each(|fingerprint| fingerprint.add(&signature, 1));
            vec![0.0; sample.rows]
        });
        // The maximum lies above the likelihood at an estimate with Monte Carlo error, by a scaled chi-square.
        let loss = 0.5 * solution.noise.powi(2);
        let log_likelihood = size * (loss - solution.log_partition) + sample.total(&log_references);
        let contributions = observed.with_view(|data| {
            let data = expanded.in_frame(data, &observed.mean);
            expanded.contributions(&mut Workspace::new(), (&data, sample), &fitted.theta, log_references)
        })?;
        let delta = DeltaMethod::in_frame(expanded.axes.clone(), &expanded.frame);
        let named = fitted
            .theta
            .iter()
            .enumerate()
            .map(|(j, &value)| (name_or(problem.names, j, "parameter"), value));
        then(Estimate {
            warnings,
            fingerprint,
            contributions,
            has_unvarying_score: expanded.has_unvarying_score(sample),
            risk_mc_se: expanded.risk_mc_se,
            log_likelihood: Some(log_likelihood),
            log_likelihood_mc_se: size * solution.log_partition_se.hypot(loss * (2.0 / p as f64).sqrt()),
            parameters: delta.parameters(named, sample.n),
            fitted: &FittedFamily {
                sample,
                centred: &|| observed.centred(),
                expanded: &expanded,
                delta,
                nearby: &|centred| {
                    let family = is_exact.then(|| Nearby::new(&fitted, &observed.mean, &expanded.axes))?;
                    Some((Box::new(family), vec![0.0; p], expanded.axes.tr_mul(&centred)))
                },
            },
            ..Estimate::new(name, sample, p, expanded.expansion)
        })?;
        Ok(fitted)
    }
}
