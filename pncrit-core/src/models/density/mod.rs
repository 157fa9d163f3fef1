//! Models given by any smooth log-density.

mod estimate;
mod expectation;
mod first_order;
mod fit;
mod model;
mod resample;
mod response;
mod second_order;

use std::borrow::Borrow;

pub use model::{Expectation, LogDensity};

use self::estimate::Problem;
use self::model::Bound;
use crate::error::{Error, check_length, check_limit};
use crate::fit::{Data, Fingerprint, Model, Request, Then, Units, kind};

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
    units: Units<'a>,
    start: Option<&'a [f64]>,
    draws: usize,
    seed: Option<u64>,
}

impl<'a, Y> Observations<'a, Y> {
    /// Responses without predictors.
    pub fn new(responses: &'a [Y]) -> Self {
        static NOTHING: [(); usize::MAX] = [(); usize::MAX];
        let settings = Settings { units: Units::new(), start: None, draws: 100_000, seed: None };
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
        self.settings.units = self.settings.units.frequency_weights(weights);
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
        (self.settings.draws, self.settings.seed) = (draws, Some(seed));
        self
    }
}

impl<Y, X> Data for Observations<'_, Y, X> {
    type Rows = Self;

    fn rows(&self) -> &Self {
        self
    }

    fn units(&self) -> Units<'_> {
        self.settings.units
    }
}

impl<M: LogDensity, X: Borrow<M::Predictors> + Sync> Model<Observations<'_, M::Response, X>, kind::Density>
    for M
{
    type Error = Error;

    fn estimate(
        &self,
        data: &Observations<'_, M::Response, X>,
        request: &Request<'_>,
        then: Then<'_>,
    ) -> Result<(), Error> {
        let Observations { responses, predictors, settings: Settings { start, draws, seed, .. } } = *data;
        let checked = request.units.check(responses.len())?;
        let sample = checked.sample();
        check_length("the list of predictors", predictors.len(), responses.len())?;
        check_limit("the number of rows", responses.len(), u32::MAX as usize)?;
        let (mut fingerprint, mut is_numeric) = (Fingerprint::default(), true);
        for row in sample.present() {
            let (mut digest, mut not_finite) = (0, None);
            is_numeric = M::numbers(&responses[row], &mut |value| {
                digest = Fingerprint::digest(digest, value);
                not_finite = not_finite.or((!value.is_finite()).then_some(value));
            });
            if let Some(value) = not_finite {
                return Err(Error::NotFinite { what: "the response".into(), row, value });
            }
            fingerprint.add_digest(digest, sample.count(row));
        }
        let expectation = self.expectation();
        match &expectation {
            Expectation::Support(support, _, number) => {
                support.clone().check(M::NAME, "y", responses.iter().map(number), sample.weights)?
            }
            Expectation::Outcomes(outcomes, is_same) => {
                let is_listed = |row: usize| outcomes.iter().any(|outcome| is_same(&responses[row], outcome));
                if let Some(row) = sample.present().find(|&row| !is_listed(row)) {
                    return Err(Error::OutsideSupport { model: M::NAME.into(), row, value: None });
                }
            }
            Expectation::Sampler => {}
        }
        let own_start = self.start(responses);
        let start = start.unwrap_or(&own_start);
        check_length(
            "the starting point",
            start.len(),
            if M::DIMENSION > 0 { M::DIMENSION } else { own_start.len() },
        )?;
        let problem = Problem {
            model: &Bound { model: self, responses, predictors, expectation, unheld: Default::default() },
            name: M::NAME,
            names: &self.parameter_names(),
            sample,
            fingerprint: is_numeric.then_some(fingerprint),
            draws,
            seed: seed.unwrap_or(request.seed.wrapping_add(1)),
        };
        problem.estimate(start, request.divergence.unwrap_or_default(), then)
    }
}

impl<M: LogDensity<Predictors = ()>> Model<[M::Response], kind::Density> for M {
    type Error = Error;

    fn estimate(&self, rows: &[M::Response], request: &Request<'_>, then: Then<'_>) -> Result<(), Error> {
        self.estimate(&Observations::new(rows), request, then)
    }
}

impl<M, X> Model<[(M::Response, X)], kind::ConditionalDensity> for M
where
    M: LogDensity<Response: Clone>,
    X: Borrow<M::Predictors> + Clone + Sync,
{
    type Error = Error;

    fn estimate(
        &self,
        rows: &[(M::Response, X)],
        request: &Request<'_>,
        then: Then<'_>,
    ) -> Result<(), Error> {
        let (responses, predictors): (Vec<_>, Vec<_>) = rows.iter().cloned().unzip();
        self.estimate(&Observations::new(&responses).given(&predictors), request, then)
    }
}
