//! Models given by any smooth log-density.

mod expectation;
mod first_order;
mod fit;
mod model;
mod resample;
mod second_order;

use std::borrow::Borrow;

pub use model::{Expectation, LogDensity};

use self::expectation::{Batch, Context, Expected};
use self::first_order::Fitted;
use self::fit::{MeanLikelihood, Sample, Scratch};
use self::model::{Bound, Rows};
use self::resample::Resampler;
use super::LikelihoodError;
use super::error::{check_length, check_parameters};
use super::newton::{Newton, Stall};
use super::random::RowSampler;
use super::refit::Population;
use super::sandwich::Sandwich;
use crate::Error;
use crate::expansion::{Divergence, Frame};
use crate::family::name_or;
use crate::report::{Estimate, Fingerprint, Options, Parameter, Report, sample_size};

/// The most parameters that a log-density may have. Each row costs about p³ operations.
pub const MAX_DENSITY_PARAMETERS: usize = 150;

/// The spread between this many sets of draws gives the Monte Carlo error.
const BATCHES: usize = 10;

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
        let sample = Sample { model: &bound, rows: &problem.rows, shares: &problem.shares };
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
        let sample = Sample { model: &bound, rows: &problem.rows, shares: &problem.shares };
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

/// Checked data and settings, without the model's types.
#[derive(Default)]
struct Problem {
    rows: Vec<u32>,
    shares: Vec<f64>,
    n: u64,
    model: &'static str,
    names: Vec<String>,
    start: Vec<f64>,
    fingerprint: Option<Fingerprint>,
    draws: usize,
    seed: u64,
}

impl Problem {
    fn new(
        responses: usize,
        predictors: usize,
        Settings { weights, draws, seed, .. }: Settings<'_>,
    ) -> Result<Self, Error> {
        let n = sample_size(responses, weights)?;
        check_length("the list of predictors", predictors, responses)?;
        let too_many = |_| Error::TooLarge {
            what: "the number of rows",
            size: responses as u64,
            limit: u32::MAX.into(),
        };
        if !(1000..=u32::MAX as usize).contains(&draws) {
            let requirement = "at least 1,000 and below 2³²";
            return Err(Error::InvalidOption {
                name: "the number of draws",
                value: draws as f64,
                requirement,
            });
        }
        let weight = |row: u32| weights.map_or(1.0, |weights| weights[row as usize]);
        let rows: Vec<u32> =
            (0..u32::try_from(responses).map_err(too_many)?).filter(|&row| weight(row) > 0.0).collect();
        let shares = rows.iter().map(|&row| weight(row) / n as f64).collect();
        Ok(Self { rows, shares, n, draws, seed, ..Self::default() })
    }

    /// The estimate, whose parameters are θ itself, and its sandwich.
    fn estimate(&self, sample: Sample<'_>, direction: Divergence) -> Result<(Estimate, Sandwich), Error> {
        let (theta, size) = (self.maximise(sample)?, self.n as f64);
        let fitted = Fitted { sample, theta: &theta };
        let (observed, scores, mean_log_likelihood) = fitted.moments();
        let sandwich = Sandwich::new(observed, scores, None)?;
        let frame = Frame::new(&sandwich.observed, &sandwich.scores)?;
        let (axes, variances) = (frame.directions(), frame.variances().packed());
        let context = Context {
            sample,
            theta: &theta,
            names: &self.names,
            direction,
            covariance: &sandwich.covariance,
            axes,
            variances,
        };

        // Both coefficients are linear in the expectations, so the mean over batches is unbiased.
        let batches = if sample.model.support().is_some() { 1 } else { BATCHES };
        let (mut terms, mut mean) = (Vec::new(), None::<Expected>);
        for index in 0..batches as u64 {
            let batch =
                (batches > 1).then(|| Batch { seed: self.seed, index, draws: self.draws.div_ceil(batches) });
            let expected = context.expect(batch)?;
            terms.push((0.5 * sandwich.covariance.dot(&expected.information), fitted.c2(&frame, &expected)?));
            mean = Some(expected.into_mean(mean, terms.len()));
        }
        let Some(Expected { information, slope, traces, .. }) = mean else {
            unreachable!("there is a batch")
        };
        let sandwich = Sandwich::new(sandwich.observed, sandwich.scores, Some(information))?;
        let (c1, c2) = (sandwich.c1(), terms.iter().map(|(_, c2)| c2).sum::<f64>() / batches as f64);
        let scatter: f64 =
            terms.iter().map(|term| ((term.0 - c1 + (term.1 - c2) / size) / size).powi(2)).sum();

        let parameter = |(j, &estimate): (usize, &f64)| Parameter {
            name: name_or(&self.names, j, "parameter"),
            estimate,
            robust_se: (sandwich.covariance[(j, j)].max(0.0) / size).sqrt(),
        };
        let estimate = Estimate {
            model: self.model.into(),
            n: self.n,
            p: theta.len(),
            divergence: direction,
            c1,
            c2,
            effective_parameters: sandwich.effective_parameters(),
            influence: fitted.influence(&sandwich, axes, &slope, &traces),
            risk_mc_se: if batches > 1 { (scatter / (batches * (batches - 1)) as f64).sqrt() } else { 0.0 },
            log_likelihood: Some(size * mean_log_likelihood),
            parameters: theta.iter().enumerate().map(parameter).collect(),
            fingerprint: self.fingerprint,
            ..Estimate::default()
        };
        Ok((estimate, sandwich))
    }

    fn maximise(&self, sample: Sample<'_>) -> Result<Vec<f64>, Error> {
        let p = self.start.len();
        check_parameters(p, MAX_DENSITY_PARAMETERS)?;
        if self.n <= p as u64 {
            return Err(Error::TooFewRows { n: self.n, p });
        }
        let (mut newton, mut scratch) = (Newton::new(self.start.clone()), Scratch::default());
        let outcome = newton.maximise(
            &mut MeanLikelihood { sample, scratch: &mut scratch, is_parallel: true },
            Newton::EXACT,
        );
        match outcome {
            Ok(()) => Ok(newton.theta),
            Err(Stall::BadStart) => {
                let is_bad = |&index: &usize| {
                    let value = sample.record_sum(&mut scratch.tape, index..index + 1, &self.start);
                    !(value + scratch.tape.gradient().iter().sum::<f64>()).is_finite()
                };
                let row = (0..self.rows.len()).find(is_bad).map(|index| self.rows[index] as usize);
                Err(LikelihoodError::BadStart { row }.into())
            }
            Err(stall) => {
                let moving =
                    newton.culprit(stall).into_iter().enumerate().filter(|&(_, change)| change != 0.0);
                let names = moving.map(|(j, _)| name_or(&self.names, j, "parameter")).collect();
                Err(LikelihoodError::stalled(stall, names).into())
            }
        }
    }
}
