//! A study of each kind of model.

use std::borrow::Borrow;
use std::ops::Range;

use super::family::Projection;
use super::points::Points;
use super::table::{Table, cells};
use super::truth::whole_weights;
use super::{Replicates, Study, Truth};
use crate::Error;
use crate::family::{self, Family, Fit};
use crate::fitting::random::RowSampler;
use crate::fitting::refit::Population;
use crate::likelihood::{Design, Likelihood, LikelihoodError, LogDensity, Observations, Regression};
use crate::unnormalised::{self, Sampling, Unnormalised};

/// Each of these finds the model's closest member to the truth, and the population's c1 and c2. It then
/// refits the model to every replicate, and measures the divergence between the two.
///
/// # Errors
/// If a setting is out of range, or the model cannot be assessed on the population as a whole. A
/// replicate that cannot be fitted is no error: it is counted.
impl Study<'_> {
    /// Studies an exponential family.
    pub fn family<M: Family, T: Borrow<M::Observation> + Sync>(
        &self,
        model: &M,
        truth: &Truth<T>,
    ) -> Result<Replicates, Error> {
        self.check()?;
        let weights = truth.weights.as_deref();
        let Fit { adapted, theta, report } = family::fit(model, &truth.rows, weights, None, &self.options)?;
        let fitted = adapted.as_ref().unwrap_or(model);
        let statistics = truth.statistics(fitted, theta.len())?;
        let projection = Projection::new(fitted, theta, statistics, report.divergence)?;
        let population = Population { report, rows: truth.row_sampler()?, refit: &|| projection.refit() };
        self.run_drawn(population, truth.drawn(), &|rows| {
            family::assess_with(model, &truth.rows[rows], None, &self.options)
        })
    }

    /// Studies a family without a normalising constant whose support is finite or has one dimension.
    pub fn unnormalised<M: Unnormalised, T: Borrow<M::Observation> + Sync>(
        &self,
        model: &M,
        truth: &Truth<T>,
    ) -> Result<Replicates, Error> {
        self.check()?;
        let fit = |rows: &[T], weights| {
            unnormalised::fit(model, rows, weights, &Sampling::default(), &self.options)
        };
        let fitted = fit(&truth.rows, truth.weights.as_deref())?;
        let p = fitted.theta.len();
        let points = Points::new(fitted.exact_points().ok_or(LikelihoodError::NoDivergence)?, p)?;
        let mut statistics = truth.statistics(model, p)?;
        statistics.chunks_mut(p).for_each(|row| points.whiten(row));
        let projection = Projection::new(&points, vec![0.0; p], statistics, fitted.report.divergence)?;
        let population =
            Population { report: fitted.report, rows: truth.row_sampler()?, refit: &|| projection.refit() };
        self.run_drawn(population, truth.drawn(), &|rows| Ok(fit(&truth.rows[rows], None)?.report))
    }

    /// Studies a multinomial whose cells have these probabilities, or counts in proportion to them.
    pub fn multinomial(&self, probabilities: &[f64]) -> Result<Replicates, Error> {
        let weights = whole_weights(probabilities)?;
        let report = family::assess_counts(&weights, None, &self.options)?;
        let (cells, direction) = (cells(&weights), report.divergence);
        self.run(Population {
            report,
            rows: RowSampler::Even(1),
            refit: &|| Box::new(Table { cells: &cells, direction }),
        })
    }

    /// Studies a regression on resamples of its own rows, drawn in proportion to any weights.
    pub fn resample<const K: usize>(
        &self,
        model: &impl Likelihood<K>,
        data: &Regression<'_>,
    ) -> Result<Replicates, Error> {
        self.check()?;
        data.as_population(model, &self.options, |population| self.run(population))
    }

    /// Studies a regression whose truth has rows of a response and `P` columns. An intercept is added.
    pub fn regression<const K: usize, const P: usize>(
        &self,
        model: &impl Likelihood<K>,
        truth: &Truth<(f64, [f64; P])>,
    ) -> Result<Replicates, Error> {
        self.check()?;
        let columns = |rows: Range<usize>| {
            let rows = &truth.rows[rows];
            let mut design = Design::new(rows.len());
            design.intercept();
            for j in 0..P {
                design.numeric(format!("x{}", j + 1), rows.iter().map(|(_, x)| x[j]).collect::<Vec<_>>());
            }
            (rows.iter().map(|&(y, _)| y).collect::<Vec<_>>(), design)
        };
        let assess = |rows| {
            let (response, design) = columns(rows);
            Regression::new(&response, &design).assess(model, &self.options)
        };
        let (response, design) = columns(0..truth.rows.len());
        let data = truth
            .weights
            .iter()
            .fold(Regression::new(&response, &design), |data, weights| data.weights(weights));
        data.as_population(model, &self.options, |population| {
            self.run_drawn(population, truth.drawn(), &assess)
        })
    }

    /// Studies a log-density that has a `support` or `outcomes`.
    pub fn density<M: LogDensity<Predictors = ()>>(
        &self,
        model: &M,
        truth: &Truth<M::Response>,
    ) -> Result<Replicates, Error> {
        self.given(model, truth, &truth.rows, &vec![(); truth.rows.len()])
    }

    /// Studies such a log-density whose truth has rows of a response and its predictors.
    pub fn conditional_density<M, X>(
        &self,
        model: &M,
        truth: &Truth<(M::Response, X)>,
    ) -> Result<Replicates, Error>
    where
        M: LogDensity<Response: Clone>,
        X: Borrow<M::Predictors> + Clone + Sync,
    {
        let (responses, predictors): (Vec<_>, Vec<_>) = truth.rows.iter().cloned().unzip();
        self.given(model, truth, &responses, &predictors)
    }

    fn given<M: LogDensity, T, X: Borrow<M::Predictors> + Sync>(
        &self,
        model: &M,
        truth: &Truth<T>,
        responses: &[M::Response],
        predictors: &[X],
    ) -> Result<Replicates, Error> {
        self.check()?;
        let part = |rows: Range<usize>| Observations::new(&responses[rows.clone()]).given(&predictors[rows]);
        let data = truth.weights.iter().fold(part(0..responses.len()), |data, weights| data.weights(weights));
        let assess = |rows| part(rows).assess(model, &self.options);
        data.as_population(model, &self.options, |population| {
            self.run_drawn(population, truth.drawn(), &assess)
        })
    }
}
