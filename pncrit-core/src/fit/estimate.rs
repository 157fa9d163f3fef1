//! The one door through which every kind of model enters, and what it hands over.

use nalgebra::DMatrix;

use super::refit::Population;
use super::{Contributions, DeltaMethod, Expansion, Fingerprint, Parameter, Sample, Units};
use crate::Error;
use crate::formulas::Divergence;

/// Anything that can be fitted to `Rows` by maximum likelihood. Every type under `#[pn_model]` is one.
///
/// `Kind` only keeps the kinds of model apart, and is always inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be fitted to `{Rows}`",
    note = "put `#[pn_model]` on the model's `impl` block. A family or a log-density takes a list of its \
            observations, and a `log_likelihood` takes a `Regression`"
)]
pub trait Model<Rows: ?Sized, Kind = ()> {
    /// Why there is no answer.
    type Error: From<Error>;

    /// Fits the model and calls `then` once, while the fit's working memory is still there to be resampled.
    ///
    /// # Errors
    /// If the rows do not suit the model or give no estimate, or `then` fails.
    fn estimate(&self, rows: &Rows, request: &Request<'_>, then: Then<'_>) -> Result<(), Self::Error>;
}

/// The kinds of [`Model`].
pub mod kind {
    /// Statistics with a log-partition.
    pub enum Family {}
    /// Statistics with a reference measure.
    pub enum Unnormalised {}
    /// A log-likelihood of linear predictors.
    pub enum Regression {}
    /// A log-density.
    pub enum Density {}
    /// A log-density whose rows are pairs of a response and its predictors.
    pub enum ConditionalDensity {}
}

/// What a model does with its estimate.
pub type Then<'a> = &'a mut dyn FnMut(Estimate<'_>) -> Result<(), Error>;

/// What a model is asked for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Request<'a> {
    /// How the rows count.
    pub units: Units<'a>,
    /// The direction of the divergence, unless the model's own default will do.
    pub divergence: Option<Divergence>,
    /// Whether c2 is wanted. A model may give it regardless.
    pub has_second_order: bool,
    /// The seed of any draws.
    pub seed: u64,
    /// Whether a regression is also to be fitted without its predictors.
    pub(crate) has_null_model: bool,
}

impl Request<'_> {
    /// The same request for rows in other units.
    pub fn in_units<'u>(&self, units: Units<'u>) -> Request<'u> {
        let Self { divergence, has_second_order, seed, has_null_model, .. } = *self;
        Request { units, divergence, has_second_order, seed, has_null_model }
    }

    /// Lets `estimate` fit a model, and returns what `work` makes of the result.
    pub(crate) fn with<T, E: From<Error>>(
        estimate: impl FnOnce(Then<'_>) -> Result<(), E>,
        mut work: impl FnMut(Estimate<'_>) -> Result<T, Error>,
    ) -> Result<T, E> {
        let mut result = None;
        estimate(&mut |estimate| work(estimate).map(|value| result = Some(value)))?;
        Ok(result.ok_or(Error::EmptyData)?)
    }
}

/// A fitted model, before any criterion is applied. A model that wraps another can amend the public fields.
pub struct Estimate<'a> {
    /// The model's name.
    pub model: String,
    /// Sentences that the reader should see.
    pub warnings: Vec<String>,
    /// Rows that were left out for missing values.
    pub rows_dropped: usize,
    /// The number of rows to report, if it is not the number that were fitted.
    pub rows: Option<u64>,
    /// Says where the caller would find a row, as "line 12". Unless set it is "row 10".
    pub locate: Option<&'a dyn Fn(usize) -> String>,
    /// Which rows were used, where that is known.
    pub fingerprint: Option<Fingerprint>,
    pub(crate) sample: Sample<'a>,
    pub(crate) p: usize,
    pub(crate) expansion: Expansion,
    /// What c1 would be if the model were right.
    pub(crate) c1_if_right: f64,
    /// tr(AG), the penalty of TIC.
    pub(crate) effective_parameters: f64,
    /// With clusters: whether their scores fail to vary in some direction.
    pub(crate) has_unvarying_score: bool,
    pub(crate) contributions: Contributions,
    pub(crate) risk_mc_se: f64,
    /// With the sample's weights, which add up to n.
    pub(crate) log_likelihood: Option<f64>,
    pub(crate) log_likelihood_mc_se: f64,
    pub(crate) parameters: Vec<Parameter>,
    /// For a regression, if that has an estimate.
    pub(crate) null_model: Option<NullModel>,
    pub(crate) fitted: &'a dyn Fitted,
}

impl<'a> Estimate<'a> {
    /// An estimate that knows only its expansion, and has Gs = Gt as an exponential family does.
    pub(crate) fn new(model: String, sample: Sample<'a>, p: usize, expansion: Expansion) -> Self {
        Self {
            model,
            warnings: Vec::new(),
            rows_dropped: 0,
            rows: None,
            has_unvarying_score: false,
            locate: None,
            fingerprint: None,
            sample,
            p,
            expansion,
            c1_if_right: 0.5 * p as f64,
            effective_parameters: 2.0 * expansion.c1,
            contributions: Contributions::default(),
            risk_mc_se: 0.0,
            log_likelihood: None,
            log_likelihood_mc_se: 0.0,
            parameters: Vec::new(),
            null_model: None,
            fitted: &NoRows,
        }
    }

    /// The bias-corrected cross entropy between the truth and the model's best member, for one row.
    pub(crate) fn cross_entropy(&self) -> Option<f64> {
        self.log_likelihood.map(|value| self.optimism() - value / self.sample.n as f64)
    }

    /// tr(AG)/(2n): how much better the estimate fits its own rows than the model's best member does, and
    /// how much worse it fits new ones.
    pub(crate) fn optimism(&self) -> f64 {
        0.5 * self.effective_parameters / self.sample.n as f64
    }

    /// Refuses a figure that has left the range of numbers.
    pub(crate) fn check_finite(&self) -> Result<(), Error> {
        let influence = self.contributions.influence;
        let figures = [
            ("c1", self.expansion.c1),
            ("c2", self.expansion.c2.unwrap_or(0.0)),
            ("the penalty of TIC", self.effective_parameters),
            ("the sampling error of the risk", influence.variance + influence.skewness),
            ("the Monte Carlo error", self.risk_mc_se + self.log_likelihood_mc_se),
            ("the log-likelihood", self.log_likelihood.unwrap_or(0.0)),
        ];
        let parameters = self.parameters.iter().map(|it| (it.name.as_str(), it.estimate + it.robust_se));
        match figures.into_iter().chain(parameters).find(|(_, value)| !value.is_finite()) {
            Some((what, _)) => Err(Error::Overflow { what: what.into() }),
            None => Ok(()),
        }
    }
}

/// What a fitted model can still be asked, at a cost.
pub(crate) trait Fitted {
    /// How the reported parameters vary, and each row's score in the coordinates of that variation.
    fn scores(&self) -> Result<(DeltaMethod, DMatrix<f64>), Error>;

    /// The rows as a population to resample. There is none if the divergence cannot be measured.
    fn population(&self) -> Result<Option<Box<dyn Population + '_>>, Error>;

    /// Whether the two terms stand as they are, whatever the sample: a table's closed forms do.
    fn keeps_expansion(&self) -> bool {
        false
    }

    /// Whether a sample can lack an estimate for its responses, as one with no events does.
    fn can_separate(&self) -> bool {
        true
    }

    /// The terms that could be left out.
    fn terms(&self) -> Vec<String> {
        Vec::new()
    }

    /// Fits the model without one of them.
    fn without(&self, _term: &str, _then: Then<'_>) -> Result<(), Error> {
        Ok(())
    }
}

/// A regression with only its intercept, its offset and a constant dispersion.
#[derive(Clone, Copy)]
pub(crate) struct NullModel {
    pub p: usize,
    /// As in [`Estimate`].
    pub log_likelihood: f64,
    pub effective_parameters: f64,
    /// For a response that is an event or not, the number of rows with one.
    pub events: Option<u64>,
}

/// The fit of someone who brings only the expansion.
pub(crate) struct NoRows;

impl Fitted for NoRows {
    fn scores(&self) -> Result<(DeltaMethod, DMatrix<f64>), Error> {
        Err(Error::EmptyData)
    }

    fn population(&self) -> Result<Option<Box<dyn Population + '_>>, Error> {
        Ok(None)
    }
}
