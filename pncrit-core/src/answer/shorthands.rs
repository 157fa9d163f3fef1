//! The calls that belong to one kind of model. Each is a short way onto the one path in [`super::assess`].

use std::borrow::Borrow;

use nalgebra::DMatrix;

use super::assess::{assess_with, first_order};
use super::{Absent, Report};
use crate::Error;
use crate::fit::{Options, Request, Units, kind};
use crate::models::density::{LogDensity, Observations};
use crate::models::family::Family;
use crate::models::regression::{Likelihood, Regression};
use crate::models::table::Multinomial;
use crate::models::unnormalised::Unnormalised;
use crate::resampling::truth::whole_weights;
use crate::resampling::{Replicates, Study, Truth};

/// Exponential families and tables.
pub mod family {
    use super::*;
    use crate::models::family::estimate::estimate;

    /// A fitted family, with its natural parameters.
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

    /// Assesses a family with frequency weights and settings.
    ///
    /// # Errors
    /// As for [`crate::assess_with`], and if a weight is not a whole number.
    pub fn assess_with<M: Family, R: Borrow<M::Observation> + Sync>(
        model: &M,
        data: &[R],
        weights: Option<&[f64]>,
        options: &Options,
    ) -> Result<Report, Error> {
        Ok(fit(model, data, weights, None, options)?.report)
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
        let ((adapted, theta), report) =
            reporting(weights, options, |request, then| estimate(model, data, start, request, then))?;
        Ok(Fit { adapted, theta, report })
    }

    /// Assesses a table of counts as a [`Multinomial`]. `names` gives a cell's name from its index.
    ///
    /// # Errors
    /// If a count is not a whole number, or fewer than two cells are occupied.
    pub fn assess_counts(
        counts: &[f64],
        names: Option<&dyn Fn(usize) -> String>,
        options: &Options,
    ) -> Result<Report, Error> {
        super::assess_with(&Multinomial { names }, counts, options)
    }
}

/// Families without a normalising constant.
pub mod unnormalised {
    use super::*;
    use crate::models::draws::Draws;
    use crate::models::unnormalised::{Distribution, Sampling};

    /// A fitted model whose normalising constant had to be computed. It has the methods of its distribution.
    #[derive(Debug)]
    #[non_exhaustive]
    pub struct Fitted<'a> {
        /// The assessment.
        pub report: Report,
        /// The fitted distribution.
        pub distribution: Distribution<'a>,
    }

    impl<'a> std::ops::Deref for Fitted<'a> {
        type Target = Distribution<'a>;

        fn deref(&self) -> &Distribution<'a> {
            &self.distribution
        }
    }

    /// Assesses such a model with frequency weights and settings, and keeps the fitted distribution.
    ///
    /// # Errors
    /// As for [`Sampling::estimate`].
    pub fn fit<'a, M: Unnormalised, R: Borrow<M::Observation> + Sync>(
        model: &'a M,
        data: &[R],
        weights: Option<&[f64]>,
        sampling: &Sampling<'a>,
        options: &Options,
    ) -> Result<Fitted<'a>, Error> {
        let (distribution, report) =
            reporting(weights, options, |request, then| sampling.estimate(model, data, request, then))?;
        Ok(Fitted { report, distribution })
    }

    /// Assesses a model from the statistics of the `data` and of equally weighted [`Draws`].
    ///
    /// # Errors
    /// If the data are too few, constant or not finite, or the draws are too few or too far from θ̂.
    pub fn assess_draws(
        names: &[impl AsRef<str>],
        data: &DMatrix<f64>,
        draws: &DMatrix<f64>,
        options: &Options,
    ) -> Result<Report, Error> {
        let names: Vec<String> = names.iter().map(|name| name.as_ref().into()).collect();
        assess_with(&Draws { names: &names, statistics: draws, weights: None }, data, options)
    }
}

/// The report of a fit that also returns something of its own.
fn reporting<T>(
    weights: Option<&[f64]>,
    options: &Options,
    estimate: impl FnOnce(&Request<'_>, crate::fit::Then<'_>) -> Result<T, Error>,
) -> Result<(T, Report), Error> {
    options.criterion()?;
    let (request, mut own) = (options.request(Units::new().frequency_weights(weights), true), None);
    let report = Request::with(
        |then| estimate(&request, then).map(|it| own = Some(it)),
        |it| Report::new(it, options),
    )?;
    Ok((own.expect("the fit succeeded"), report))
}

impl Regression<'_> {
    /// The same as [`assess_with`].
    ///
    /// # Errors
    /// If the data do not suit the model, no finite estimate exists, or there are too many parameters.
    pub fn assess(&self, model: &(impl Likelihood + ?Sized), options: &Options) -> Result<Report, Error> {
        assess_with::<_, _, kind::Regression>(model, self, options)
    }

    /// The same as [`first_order`].
    ///
    /// # Errors
    /// As for [`Regression::assess`].
    pub fn first_order(
        &self,
        model: &(impl Likelihood + ?Sized),
        options: &Options,
    ) -> Result<Report<Absent>, Error> {
        first_order::<_, _, kind::Regression>(model, self, options)
    }
}

impl<Y: Sync, X> Observations<'_, Y, X> {
    /// The same as [`assess_with`].
    ///
    /// # Errors
    /// If the data do not suit the model, the fit finds no maximum, the density does not integrate
    /// to 1, or there are too many parameters.
    pub fn assess<M>(&self, model: &M, options: &Options) -> Result<Report, Error>
    where
        M: LogDensity<Response = Y>,
        X: Borrow<M::Predictors> + Sync,
    {
        assess_with::<_, _, kind::Density>(model, self, options)
    }
}

/// [`Study::run`] under a name for each kind of model.
macro_rules! studies {
    ($($(#[$doc:meta])* $name:ident[$($generics:tt)*]($data:ty) as $kind:ty;)*) => {$(
        $(#[$doc])*
        ///
        /// # Errors
        /// As for [`Study::run`].
        pub fn $name<$($generics)*>(&self, model: &M, truth: &$data) -> Result<Replicates, Error> {
            self.run::<_, _, $kind>(model, truth)
        }
    )*};
}

impl Study<'_> {
    studies! {
        /// Studies an exponential family.
        family[M: Family, T: Borrow<M::Observation> + Sync](Truth<T>) as kind::Family;
        /// Studies a family without a normalising constant whose support is finite or has one dimension.
        unnormalised[M: Unnormalised, T: Borrow<M::Observation> + Sync](Truth<T>) as kind::Unnormalised;
        /// Studies a regression on resamples of its own rows, drawn in proportion to any weights.
        resample[M: Likelihood + ?Sized](Regression<'_>) as kind::Regression;
        /// Studies a regression whose truth has rows of a response and `P` columns. An intercept is added.
        regression[M: Likelihood + ?Sized, const P: usize](Truth<(f64, [f64; P])>) as kind::Regression;
        /// Studies a log-density that has a `support` or `outcomes`.
        density[M: LogDensity<Predictors = ()>](Truth<M::Response>) as kind::Density;
        /// Studies such a log-density whose truth has rows of a response and its predictors.
        conditional_density[M: LogDensity<Response: Clone>, X: Borrow<M::Predictors> + Clone + Sync](Truth<(M::Response, X)>) as kind::ConditionalDensity;
    }

    /// Studies a multinomial whose cells have these probabilities, or counts in proportion to them.
    ///
    /// # Errors
    /// As for [`Study::run`].
    pub fn multinomial(&self, probabilities: &[f64]) -> Result<Replicates, Error> {
        self.run(&Multinomial::default(), &whole_weights(probabilities)?)
    }
}
