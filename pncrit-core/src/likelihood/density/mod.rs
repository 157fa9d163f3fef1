//! Models given by any smooth log-density.

mod expectation;
mod first_order;
mod fit;
mod model;
mod problem;
mod resample;
mod second_order;

use std::borrow::Borrow;

pub use model::{Expectation, LogDensity};

use self::fit::WeightedRows;
use self::model::{Bound, ErasedDensity};
use self::problem::Problem;
use self::resample::Resampler;
use super::LikelihoodError;
use crate::error::{Error, check_length};
use crate::fitting::random::RowSampler;
use crate::fitting::refit::Population;
use crate::report::{Fingerprint, Options, Report};

/// The most parameters that a log-density may have. Each row costs about p³ operations.
pub const MAX_DENSITY_PARAMETERS: usize = 150;

/// The data for a model with a `log_density`: responses, and any predictors.
#[derive(Debug)]
pub struct Observations<'a, Y, X = ()> {
    responses: &'a [Y],
    predictors: &'a [X],
    settings: Settings<'a>,
}

#[derive(Debug, Clone, Copy)]
struct Settings<'a> {
    weights: Option<&'a [f64]>,
    start: Option<&'a [f64]>,
    draws: usize,
    seed: u64,
}

impl<'a, Y> Observations<'a, Y> {
    /// Responses without predictors.
    pub fn new(responses: &'a [Y]) -> Self {
        static NOTHING: [(); usize::MAX] = [(); usize::MAX];
        let settings = Settings { weights: None, start: None, draws: 100_000, seed: 1 };
        Self { responses, predictors: &NOTHING[..responses.len()], settings }
    }

    /// Gives each response its predictors.
    pub fn given<X>(self, predictors: &'a [X]) -> Observations<'a, Y, X> {
        Observations { responses: self.responses, predictors, settings: self.settings }
    }
}

impl<'a, Y: Sync, X> Observations<'a, Y, X> {
    /// Counts each row a whole number of times.
    #[must_use]
    pub fn weights(mut self, weights: &'a [f64]) -> Self {
        self.settings.weights = Some(weights);
        self
    }

    /// Starts the fit here, and not at the model's own `start`.
    #[must_use]
    pub fn start(mut self, theta: &'a [f64]) -> Self {
        self.settings.start = Some(theta);
        self
    }

    /// For a model with a sampler: the least number of draws, which is 100,000 unless set, and their seed.
    #[must_use]
    pub fn draws(mut self, draws: usize, seed: u64) -> Self {
        (self.settings.draws, self.settings.seed) = (draws, seed);
        self
    }

    /// Fits the model and applies the criterion.
    ///
    /// # Errors
    /// If the data do not suit the model, the fit finds no maximum, the density does not integrate
    /// to 1, or there are more than [`MAX_DENSITY_PARAMETERS`] parameters.
    pub fn assess<M>(&self, model: &M, options: &Options) -> Result<Report, Error>
    where
        M: LogDensity<Response = Y>,
        X: Borrow<M::Predictors> + Sync,
    {
        options.criterion()?;
        let (bound, problem) = self.prepare(model)?;
        let sample = WeightedRows { model: &bound, rows: &problem.rows, shares: &problem.shares };
        Report::new(problem.estimate(sample, options.divergence.unwrap_or_default())?.0, options)
    }

    /// Fits the model to all the rows, and hands them to `study` as a population.
    pub(crate) fn as_population<M, R>(
        &self,
        model: &M,
        options: &Options,
        study: impl FnOnce(Population<'_>) -> Result<R, Error>,
    ) -> Result<R, Error>
    where
        M: LogDensity<Response = Y>,
        X: Borrow<M::Predictors> + Sync,
    {
        let (bound, problem) = self.prepare(model)?;
        let support = bound.support().ok_or(LikelihoodError::NoDivergence)?;
        let sample = WeightedRows { model: &bound, rows: &problem.rows, shares: &problem.shares };
        let direction = options.divergence.unwrap_or_default();
        let (estimate, sandwich) = problem.estimate(sample, direction)?;
        let best: Vec<f64> = estimate.parameters.iter().map(|parameter| parameter.estimate).collect();
        let (report, rows) =
            (Report::new(estimate, options)?, RowSampler::new(self.responses.len(), self.settings.weights)?);
        study(Population {
            report,
            rows,
            refit: &|| Box::new(Resampler::new(sample, &support, &best, &sandwich, direction)),
        })
    }

    fn prepare<M>(&self, model: &'a M) -> Result<(Bound<'a, M, X>, Problem), Error>
    where
        M: LogDensity<Response = Y>,
    {
        let Self { responses, predictors, settings } = *self;
        let expectation = model.expectation();
        let mut problem = Problem::new(responses.len(), predictors.len(), settings)?;
        let (mut fingerprint, mut is_numeric) = (Fingerprint::default(), true);
        let present = || problem.rows.iter().map(|&row| (row as usize, &responses[row as usize]));
        for (row, y) in present() {
            let (mut digest, mut not_finite) = (0, None);
            is_numeric = M::numbers(y, &mut |value| {
                digest = Fingerprint::digest(digest, value);
                not_finite = not_finite.or((!value.is_finite()).then_some(value));
            });
            if let Some(value) = not_finite {
                return Err(Error::NotFinite { what: "the response".into(), row, value });
            }
            fingerprint.add_digest(digest, settings.weights.map_or(1, |weights| weights[row] as u64));
        }
        match &expectation {
            Expectation::Support(support, _, number) => {
                support.clone().check(M::NAME, "y", responses.iter().map(number), settings.weights)?
            }
            Expectation::Outcomes(outcomes, is_same) => {
                if let Some((row, _)) =
                    present().find(|(_, y)| !outcomes.iter().any(|outcome| is_same(y, outcome)))
                {
                    return Err(Error::OutsideSupport { model: M::NAME.into(), row, value: None });
                }
            }
            Expectation::Sampler => {}
        }
        let own_start = model.start(responses);
        problem.start = settings.start.map_or_else(|| own_start.clone(), <[f64]>::to_vec);
        let p = if M::DIMENSION > 0 { M::DIMENSION } else { own_start.len() };
        check_length("the starting point", problem.start.len(), p)?;
        (problem.model, problem.names) = (M::NAME, model.parameter_names());
        problem.fingerprint = is_numeric.then_some(fingerprint);
        Ok((Bound { model, responses, predictors, expectation }, problem))
    }
}
