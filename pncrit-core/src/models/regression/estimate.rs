//! From a regression's data to an estimate.

use std::sync::atomic::Ordering;

use nalgebra::DMatrix;

use super::boundary::Reached;
use super::expectation::Expectations;
use super::first_order::FittedRegression;
use super::fit::{NoEstimate, check_digits, fit};
use super::model::RowModel;
use super::resample::Resampling;
use super::sample::{Block, Prepared};
use super::separation::Culprits;
use super::{MAX_FIRST_ORDER_PARAMETERS, MAX_PARAMETERS, Regression};
use crate::Error;
use crate::fit::refit::Population;
use crate::fit::sandwich::Sandwich;
use crate::fit::{DeltaMethod, Estimate, Expansion, Fingerprint, Fitted, Request, Sample, Then};
use crate::models::{LikelihoodError, Support};

impl Regression<'_> {
    pub(super) fn estimate(
        &self,
        model: &dyn RowModel,
        request: &Request<'_>,
        then: Then<'_>,
    ) -> Result<(), Error> {
        let checked = request.units.check(self.response.len())?;
        let (units, divergence) = (checked.sample(), request.divergence.unwrap_or_default());
        let limit = if request.has_second_order { MAX_PARAMETERS } else { MAX_FIRST_ORDER_PARAMETERS };
        let (mut sample, start) = Prepared::new(self, units, model, limit)?;
        let (theta, mut block) = fit(&mut sample, start).map_err(|failure| match failure {
            NoEstimate::Separated(culprits) => self.separation(model, units, culprits),
            NoEstimate::Other(error) => error,
        })?;
        if !model.is_checked().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            super::shortcuts::check(&sample, &mut block, &theta)?;
            model.is_checked().inspect(|flag| flag.store(true, Ordering::Relaxed));
        }
        let null_model = request.has_null_model.then(|| self.null_model(&sample)).flatten();
        let expectations = Expectations::new(&sample, &mut block, &theta, divergence);
        // Noise in the derivatives keeps an integral from settling, and is then the cause to name.
        let expectations =
            expectations.or_else(|error| check_digits(&sample, &theta, true).and(Err(error.into())))?;
        let fitted = &FittedRegression { sample, theta, expectations };
        let sandwich = fitted.sandwich(&mut block, !model.traits().is_canonical)?;
        let contributions = fitted.contributions(&mut block, &sandwich);
        let log_likelihood = Some(units.total(&contributions.log_likelihoods));
        let warnings = fitted.warnings(&mut block, &sandwich, &contributions);
        let c2 = request.has_second_order.then(|| fitted.c2(block, &sandwich)).transpose()?;
        check_digits(&fitted.sample, &fitted.theta, true)?;
        let (estimates, delta) = fitted.parameters(&sandwich);
        let expansion = Expansion { c1: sandwich.c1, c2, divergence };
        // With trials or censored times, a row holds more or less information than the loss is about.
        let parameters_in_loss = match self.further_columns[..] {
            [] => fitted.theta.len() as f64,
            _ => sandwich.inverse.dot(&sandwich.expected),
        };
        then(Estimate {
            effective_parameters: sandwich.effective_parameters,
            has_unvarying_score: sandwich.has_unvarying_score(units),
            c1_if_right: 0.5 * parameters_in_loss,
            contributions,
            log_likelihood,
            parameters: delta.parameters(estimates.into_iter(), units.n),
            warnings,
            null_model,
            fingerprint: Some(self.fingerprint(units)),
            fitted: &Whole { data: self, request, fitted, sandwich: &sandwich },
            ..Estimate::new(model.traits().name.into(), units, fitted.theta.len(), expansion)
        })
    }

    /// A column of ones, as the events of times that are never censored, adds nothing to the response.
    fn fingerprint(&self, units: Sample<'_>) -> Fingerprint {
        let further =
            Vec::from_iter(self.further_columns.iter().filter(|column| column.iter().any(|&it| it != 1.0)));
        if further.is_empty() {
            return Fingerprint::of(self.response, |row| units.count(row));
        }
        let mut fingerprint = Fingerprint::default();
        for (row, &first) in self.response.iter().enumerate() {
            let digest = further
                .iter()
                .map(|column| column[row])
                .fold(Fingerprint::digest(0, first), Fingerprint::digest);
            fingerprint.add_digest(digest, units.count(row));
        }
        fingerprint
    }

    /// The error for a separation. A separating direction can involve terms that it does not need,
    /// so each is left out in turn, as far as that is quick.
    fn separation(&self, model: &dyn RowModel, units: Sample<'_>, mut culprits: Culprits) -> Error {
        let designs = self.designs(model).unwrap_or_default();
        let width: usize = designs.iter().map(|design| design.width()).sum();
        let refits = 200_000_000 / (self.response.len() * (20 + width.pow(2)));
        let blamed = culprits.predictor;
        let mut unneeded = Vec::new();
        for term in culprits.by_importance.clone().into_iter().take(refits) {
            unneeded.push(term);
            let design = designs[blamed].without(&unneeded);
            let data = self.clone().predictor(if model.traits().shares_design { 0 } else { blamed }, &design);
            let outcome = Prepared::new(&data, units, model, usize::MAX)
                .map(|(mut sample, start)| fit(&mut sample, start));
            match outcome {
                Ok(Err(NoEstimate::Separated(fewer)))
                    if fewer.predictor == blamed && fewer.rows >= culprits.rows =>
                {
                    culprits = fewer
                }
                _ => drop(unneeded.pop()),
            }
        }
        let Culprits { terms, levels, rows, first_row, is_complete, side, .. } = culprits;
        // Every row may gain on the way to a boundary, which then passes for a separation.
        let boundary = model.traits().boundaries.iter().find(|it| (it.predictor, it.side) == (blamed, side));
        if let Some(&boundary) = boundary.filter(|_| terms.is_empty() && is_complete) {
            return Reached { boundary, rows: None }.into_error(model).into();
        }
        if terms.is_empty() && is_complete && blamed == 0 {
            return Error::ConstantData { what: format!("`{}`", self.name) };
        }
        LikelihoodError::Separation {
            response: self.name.into(),
            predictor: super::summary::has_own_name(model, blamed).then(|| model.name_of(blamed)),
            terms,
            levels,
            rows,
            first_row,
            is_complete,
        }
        .into()
    }
}

/// A fitted regression with all that it came from.
struct Whole<'a> {
    data: &'a Regression<'a>,
    request: &'a Request<'a>,
    fitted: &'a FittedRegression<'a>,
    sandwich: &'a Sandwich,
}

impl Fitted for Whole<'_> {
    fn scores(&self) -> Result<(DeltaMethod, DMatrix<f64>), Error> {
        Ok((
            self.fitted.parameters(self.sandwich).1,
            self.fitted.scores(&mut Block::new(&self.fitted.sample)),
        ))
    }

    fn can_separate(&self) -> bool {
        !matches!(self.fitted.sample.model.support(), Support::Interval(..))
    }

    fn population(&self) -> Result<Option<Box<dyn Population + '_>>, Error> {
        Ok(Some(Box::new(Resampling::new(self.fitted, self.sandwich))))
    }

    fn terms(&self) -> Vec<String> {
        self.data.terms()
    }

    fn without(&self, term: &str, then: Then<'_>) -> Result<(), Error> {
        self.data.without(term, |data| {
            data.estimate(self.fitted.sample.model, &Request { has_null_model: false, ..*self.request }, then)
        })
    }
}
