//! The one path from a model and its data to a fit and a report.

use nalgebra::DMatrix;

use super::{Absent, Report, SecondOrder};
use crate::Error;
use crate::fit::{Data, Estimate, Expansion, Model, Options, Parameter, Request, Units};

/// Fits any kind of model to its data, and says whether there are enough of them.
///
/// # Errors
/// If the data are empty, too few, constant, not finite or outside the support, or there is no unique
/// maximum likelihood estimate.
pub fn assess<M: Model<D::Rows, Kind> + ?Sized, D: Data + ?Sized, Kind>(
    model: &M,
    data: &D,
) -> Result<Report, M::Error> {
    assess_with(model, data, &Options::default())
}

/// [`assess`] with settings.
///
/// # Errors
/// As for [`assess`], and if a setting is out of range.
pub fn assess_with<M: Model<D::Rows, Kind> + ?Sized, D: Data + ?Sized, Kind>(
    model: &M,
    data: &D,
    options: &Options,
) -> Result<Report, M::Error> {
    report(model, data, options)
}

/// [`assess_with`] without c2, which allows a regression ten times as many parameters. The risk is then
/// usually understated, so the sample is called sufficient only where cheap signs show that c2/n² is small.
///
/// # Errors
/// As for [`assess_with`].
pub fn first_order<M: Model<D::Rows, Kind> + ?Sized, D: Data + ?Sized, Kind>(
    model: &M,
    data: &D,
    options: &Options,
) -> Result<Report<Absent>, M::Error> {
    report(model, data, options)
}

fn report<Term: SecondOrder, M: Model<D::Rows, Kind> + ?Sized, D: Data + ?Sized, Kind>(
    model: &M,
    data: &D,
    options: &Options,
) -> Result<Report<Term>, M::Error> {
    options.criterion()?;
    let request = options.request(data.units(), Term::IS_WANTED);
    Request::with(
        |then| model.estimate(data.rows(), &request, then),
        |estimate| Report::new(estimate, options),
    )
}

/// [`assess_with`], which also keeps the covariance of the estimates and each row's score.
///
/// # Errors
/// As for [`assess_with`].
pub fn fit<M: Model<D::Rows, Kind> + ?Sized, D: Data + ?Sized, Kind>(
    model: &M,
    data: &D,
    options: &Options,
) -> Result<Fit, M::Error> {
    options.criterion()?;
    let request = options.request(data.units(), true);
    Request::with(|then| model.estimate(data.rows(), &request, then), |estimate| Fit::new(estimate, options))
}

/// A fitted model.
#[derive(Clone, Debug)]
pub struct Fit {
    report: Report,
    covariance: DMatrix<f64>,
    scores: Option<DMatrix<f64>>,
}

impl Fit {
    fn new(estimate: Estimate<'_>, options: &Options) -> Result<Self, Error> {
        let (delta, scores) = estimate.fitted.scores()?;
        let (covariance, scores) = (delta.covariance(estimate.sample.n), delta.scores(&scores));
        Ok(Self { report: Report::new(estimate, options)?, covariance, scores })
    }

    /// The estimates, with their names and robust errors.
    pub fn parameters(&self) -> &[Parameter] {
        &self.report.parameters
    }

    /// Their sandwich covariance, which holds even though the model is wrong.
    pub fn covariance(&self) -> &DMatrix<f64> {
        &self.covariance
    }

    /// The gradient of each row's log-likelihood in those parameters, with a row for each row of the data.
    /// There is none if the model reports more or fewer parameters than it has.
    pub fn scores(&self) -> Option<&DMatrix<f64>> {
        self.scores.as_ref()
    }

    /// The risk as a function of the sample size.
    pub fn expansion(&self) -> Expansion {
        self.report.expansion()
    }

    /// Whether the sample is large enough.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

impl Report {
    /// The report for someone who has computed the `expansion` from tensors of their own, for a sample of
    /// `n` and `p` parameters. The coefficients are taken as exact.
    ///
    /// # Errors
    /// If c1 is negative, c2 is absent, either is not finite, or n is not above p.
    pub fn from_expansion(
        model: &str,
        expansion: Expansion,
        n: u64,
        p: usize,
        options: &Options,
    ) -> Result<Self, Error> {
        if expansion.c1 < 0.0 {
            return Err(Error::InvalidOption { name: "c1", value: expansion.c1, requirement: "at least 0" });
        }
        let count = [n as f64];
        let sample = Units::new().of_counts(&count)?;
        sample.allow(p)?;
        let expansion = Expansion { c2: expansion.c2.or(Some(f64::NAN)), ..expansion };
        Self::new(Estimate { rows: Some(n), ..Estimate::new(model.into(), sample, p, expansion) }, options)
    }
}
