//! Models whose log-likelihood depends on the parameters through a few linear predictors.

mod basis;
mod builtin;
mod design;
mod expectation;
mod features;
mod first_order;
mod fit;
mod integrand;
mod lanes;
mod model;
mod places;
mod products;
mod resample;
mod sample;
mod second_order;
mod separation;
mod sparse;
mod summary;

use std::sync::atomic::Ordering;

pub use builtin::{Beta, Gamma, Logistic, Normal, Poisson};
pub use design::{Design, Indicators};
pub use model::{Likelihood, Traits};
pub use products::Product;

use self::expectation::Expectations;
use self::first_order::FittedRegression;
use self::fit::{NoEstimate, fit};
use self::integrand::check_shortcuts;
use self::model::{Erased, RowModel};
use self::resample::Resampler;
use self::sample::{Block, Prepared};
use self::separation::Culprits;
use super::LikelihoodError;
use super::sandwich::Sandwich;
use crate::Error;
use crate::expansion::Divergence;
use crate::fitting::random::RowSampler;
use crate::fitting::refit::Population;
use crate::report::{Estimate, Fingerprint, Options, Report};

/// The most parameters for which the second-order term is computed. It holds a few tensors of p³/6
/// numbers.
pub const MAX_PARAMETERS: usize = 400;

/// The most parameters, aliased columns included, for [`Regression::first_order`].
pub const MAX_FIRST_ORDER_PARAMETERS: usize = 4000;

/// The data of a regression.
///
/// ```
/// use pncrit_core::likelihood::{Design, Poisson, Regression};
/// use pncrit_core::report::Options;
///
/// let dose = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];
/// let count = [1.0, 0.0, 3.0, 2.0, 6.0, 5.0, 11.0, 12.0];
/// let mut design = Design::new(8);
/// design.intercept().numeric("dose", &dose[..]);
/// let report = Regression::new(&count, &design).assess(&Poisson, &Options::default())?;
/// assert_eq!(report.p, 2);
/// # Ok::<(), pncrit_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Regression<'a> {
    response: &'a [f64],
    name: &'a str,
    design: &'a Design<'a>,
    other_designs: Vec<(usize, &'a Design<'a>)>,
    /// The design of every other predictor that was not given one.
    constant: Design<'a>,
    offset: Option<&'a [f64]>,
    weights: Option<&'a [f64]>,
}

impl<'a> Regression<'a> {
    /// A response, and the design of the model's first predictor. Its other predictors are constants.
    pub fn new(response: &'a [f64], design: &'a Design<'a>) -> Self {
        let mut constant = Design::new(response.len());
        constant.intercept();
        let other_designs = Vec::new();
        Self { response, name: "y", design, other_designs, constant, offset: None, weights: None }
    }

    /// Names the response in messages.
    #[must_use]
    pub fn named(self, name: &'a str) -> Self {
        Self { name, ..self }
    }

    /// Adds a known amount to each row's first predictor.
    #[must_use]
    pub fn offset(self, offset: &'a [f64]) -> Self {
        Self { offset: Some(offset), ..self }
    }

    /// Counts each row a whole number of times.
    #[must_use]
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Gives a predictor its own design, as for a dispersion that varies. The first has index 0.
    #[must_use]
    pub fn predictor(mut self, index: usize, design: &'a Design<'a>) -> Self {
        match index {
            0 => self.design = design,
            _ => self.other_designs.push((index, design)),
        }
        self
    }

    /// Fits the model and applies the criterion, with both terms of the risk.
    ///
    /// # Errors
    /// If the data do not suit the model, no finite estimate exists, or there are more than
    /// [`MAX_PARAMETERS`] parameters.
    pub fn assess<const K: usize>(
        &self,
        model: &impl Likelihood<K>,
        options: &Options,
    ) -> Result<Report, Error> {
        Ok(self.analyse(&Erased(model), options, true)?.0)
    }

    /// Fits the model and applies the paper's first-order criterion, c1/n ≤ C. The report's `c2` is 0.
    ///
    /// # Errors
    /// As for [`Regression::assess`], but up to [`MAX_FIRST_ORDER_PARAMETERS`] parameters.
    pub fn first_order<const K: usize>(
        &self,
        model: &impl Likelihood<K>,
        options: &Options,
    ) -> Result<Report, Error> {
        Ok(self.analyse(&Erased(model), options, false)?.0)
    }

    /// Fits the model to all the rows, and hands them to `study` as a population.
    pub(crate) fn as_population<const K: usize, R>(
        &self,
        model: &impl Likelihood<K>,
        options: &Options,
        study: impl FnOnce(Population<'_>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let model = Erased(model);
        let (report, fitted, sandwich) = self.analyse(&model, options, true)?;
        let rows = RowSampler::new(self.response.len(), self.weights)?;
        study(Population { report, rows, refit: &|| Box::new(Resampler::new(&fitted, &sandwich)) })
    }

    fn analyse<'s>(
        &'s self,
        model: &'s dyn RowModel,
        options: &Options,
        has_second_order: bool,
    ) -> Result<(Report, FittedRegression<'s>, Sandwich), Error> {
        options.criterion()?;
        let divergence = options.divergence.unwrap_or_default();
        let limit = if has_second_order { MAX_PARAMETERS } else { MAX_FIRST_ORDER_PARAMETERS };
        let (fitted, mut block) = self.fit(model, limit, divergence)?;
        let (sandwich, log_likelihood) = fitted.sandwich(&mut block)?;
        let mut warnings = fitted.warnings(&mut block, &sandwich);
        let influence = fitted.influence(&mut block, &sandwich);
        let c2 = if has_second_order {
            fitted.c2(block, &sandwich)?
        } else {
            warnings.push("The second-order term was left out, which usually understates the risk.".into());
            0.0
        };
        let estimate = Estimate {
            model: model.traits().name.into(),
            n: fitted.sample.size as u64,
            p: fitted.theta.len(),
            divergence,
            c1: sandwich.c1(),
            c2,
            effective_parameters: sandwich.effective_parameters(),
            influence,
            log_likelihood: Some(log_likelihood),
            parameters: fitted.parameters(&sandwich),
            warnings,
            fingerprint: Some(Fingerprint::of(self.response, self.weights)),
            ..Estimate::default()
        };
        Ok((Report::new(estimate, options)?, fitted, sandwich))
    }

    fn fit<'s>(
        &'s self,
        model: &'s dyn RowModel,
        limit: usize,
        direction: Divergence,
    ) -> Result<(FittedRegression<'s>, Box<Block>), Error> {
        let (mut sample, start) = Prepared::new(self, model, limit)?;
        let (theta, mut block) = fit(&mut sample, start).map_err(|failure| match failure {
            NoEstimate::Separated(culprits) => self.separation(model, culprits),
            NoEstimate::Other(error) => error.into(),
        })?;
        if !model.is_checked().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            check_shortcuts(&sample, &mut block, &theta)?;
            model.is_checked().inspect(|flag| flag.store(true, Ordering::Relaxed));
        }
        let expectations = Expectations::new(&sample, &mut block, &theta, direction)?;
        Ok((FittedRegression { sample, theta, expectations }, block))
    }

    /// The error for a separation. A separating direction can involve terms that it does not need,
    /// so each is left out in turn, as far as that is quick.
    fn separation(&self, model: &dyn RowModel, mut culprits: Culprits) -> Error {
        let refits = 200_000_000 / (self.response.len() * (20 + self.design.width().pow(2)));
        let mut unneeded = Vec::new();
        for term in culprits.by_importance.clone().into_iter().take(refits) {
            unneeded.push(term);
            let design = self.design.without(&unneeded);
            let data = Regression { design: &design, ..self.clone() };
            let outcome =
                Prepared::new(&data, model, usize::MAX).map(|(mut sample, start)| fit(&mut sample, start));
            match outcome {
                Ok(Err(NoEstimate::Separated(fewer))) if fewer.rows >= culprits.rows => culprits = fewer,
                _ => drop(unneeded.pop()),
            }
        }
        let Culprits { terms, levels, rows, first_row, is_complete, .. } = culprits;
        if terms.is_empty() && is_complete {
            return Error::ConstantData { what: format!("`{}`", self.name) };
        }
        LikelihoodError::Separation {
            response: self.name.into(),
            terms,
            levels,
            rows,
            first_row,
            is_complete,
        }
        .into()
    }

    fn designs(&self, predictors: usize) -> Result<Vec<&Design<'a>>, Error> {
        let mut designs = vec![&self.constant; predictors];
        for &(index, design) in [(0, self.design)].iter().chain(&self.other_designs) {
            let requirement = "below the model's number of predictors";
            let unknown =
                Error::InvalidOption { name: "the predictor's index", value: index as f64, requirement };
            *designs.get_mut(index).ok_or(unknown)? = design;
        }
        Ok(designs)
    }
}
