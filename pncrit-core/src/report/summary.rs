//! The report, and what a model hands over to get one.

use serde::{Deserialize, Serialize};

use super::{Criterion, Fingerprint, Influence, Threshold, Verdict, bayes_error_bound, expansion_is_trusted};
use crate::Error;
use crate::expansion::{Divergence, Expansion};

/// The settings that every kind of model shares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    /// The margin on the Bayes error rate: 0.05 unless set.
    pub alpha: f64,
    /// How the margin becomes a threshold on the risk.
    pub threshold: Threshold,
    /// Unless set, reverse for tables and histograms and forward for everything else.
    pub divergence: Option<Divergence>,
}

impl Default for Options {
    fn default() -> Self {
        Self { alpha: 0.05, threshold: Threshold::default(), divergence: None }
    }
}

impl Options {
    /// The criterion that these settings ask for.
    ///
    /// # Errors
    /// If `alpha` is out of range.
    pub fn criterion(&self) -> Result<Criterion, Error> {
        Criterion::new(self.alpha, self.threshold)
    }
}

/// One estimated parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// The maximum likelihood estimate.
    pub estimate: f64,
    /// The sandwich standard error, which holds even though the model is wrong.
    pub robust_se: f64,
}

/// What fitting a model yields, before any criterion is applied. Fields are as in [`Report`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Estimate {
    /// The model's name.
    pub model: String,
    /// The number of observations.
    pub n: u64,
    /// The number of free parameters.
    pub p: usize,
    /// The direction that `c2` was computed for.
    pub divergence: Divergence,
    /// The coefficient of 1/n.
    pub c1: f64,
    /// The coefficient of 1/n².
    pub c2: f64,
    /// tr(AG), the penalty of TIC. In an exponential family it is 2 c1.
    pub effective_parameters: f64,
    /// The source of the risk's sampling error.
    pub influence: Influence,
    /// The Monte Carlo standard error of the risk.
    pub risk_mc_se: f64,
    /// The maximised log-likelihood, with all constants.
    pub log_likelihood: Option<f64>,
    /// Its Monte Carlo standard error.
    pub log_likelihood_mc_se: f64,
    /// The estimates.
    pub parameters: Vec<Parameter>,
    /// Sentences that the reader should see.
    pub warnings: Vec<String>,
    /// Which rows were used.
    pub fingerprint: Option<Fingerprint>,
}

impl Estimate {
    /// The figures that follow from the expansion of an exponential family.
    pub fn of_family(n: u64, expansion: &Expansion) -> Self {
        let Expansion { divergence, c1, c2, risk_mc_se, influence, ref frame } = *expansion;
        let (p, effective_parameters) = (frame.directions().ncols(), 2.0 * c1);
        Self { n, p, divergence, c1, c2, effective_parameters, influence, risk_mc_se, ..Self::default() }
    }
}

/// Whether a sample is large enough for a model, with the figures behind the answer. It prints for
/// a person and serialises with serde. Every number in it is finite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The model's name.
    pub model: String,
    /// The number of observations: the sum of the weights, if there are any.
    pub n: u64,
    /// The number of free parameters.
    pub p: usize,
    /// Rows left out for missing values, for the caller who left them out to fill in.
    pub rows_dropped: usize,
    /// The direction of the divergence whose mean is the risk.
    pub divergence: Divergence,
    /// The coefficient of 1/n.
    pub c1: f64,
    /// The coefficient of 1/n².
    pub c2: f64,
    /// c1/n.
    pub first_order: f64,
    /// c2/n².
    pub second_order: f64,
    /// The estimation risk: the sum of both terms.
    pub risk: f64,
    /// The standard error of the risk, from sampling and Monte Carlo together.
    pub risk_se: f64,
    /// The Monte Carlo part of `risk_se`, which is 0 without draws.
    pub risk_mc_se: f64,
    /// The source of the sampling part of `risk_se`.
    pub influence: Influence,
    /// The margin on the Bayes error rate.
    pub alpha: f64,
    /// The largest acceptable risk.
    pub threshold: f64,
    /// The lowest error rate at which the fitted model can be told from the best one. It is absent
    /// where the expansion is not trusted.
    pub bayes_error_bound: Option<f64>,
    /// The answer, allowing for `risk_se`.
    pub verdict: Verdict,
    /// The paper's plain test, n ≥ `n_required`.
    pub meets_criterion: bool,
    /// The smallest n from which on the expansion is trusted and the risk is within the threshold.
    pub n_required: u64,
    /// The maximised log-likelihood, with all constants.
    pub log_likelihood: Option<f64>,
    /// Its Monte Carlo standard error, which is 0 where the normalising constant is exact.
    pub log_likelihood_mc_se: f64,
    /// Akaike's information criterion.
    pub aic: Option<f64>,
    /// Takeuchi's information criterion, which allows for a wrong model.
    pub tic: Option<f64>,
    /// The bias-corrected cross entropy between the truth and the model's best member.
    pub cross_entropy: Option<f64>,
    /// The estimates.
    pub parameters: Vec<Parameter>,
    /// Sentences that the reader should see.
    pub warnings: Vec<String>,
    /// Which rows were used, where that is known.
    #[serde(skip)]
    pub fingerprint: Option<Fingerprint>,
}

impl Report {
    /// Applies the criterion to a fitted model.
    ///
    /// # Errors
    /// If `alpha` is out of range, n is 0 or a figure is not finite.
    pub(crate) fn new(estimate: Estimate, options: &Options) -> Result<Self, Error> {
        let criterion = options.criterion()?;
        let Estimate { n, p, c1, c2, log_likelihood, effective_parameters, .. } = estimate;
        if n == 0 {
            return Err(Error::EmptyData);
        }
        check_finite(&estimate)?;
        let size = n as f64;
        let (first_order, second_order) = (c1 / size, c2 / (size * size));
        let risk = first_order + second_order;
        let sampling_se = (estimate.influence.variance / size).sqrt() / size;
        let n_required = criterion.required_n(c1, c2);
        let mut report = Self {
            model: estimate.model,
            n,
            p,
            rows_dropped: 0,
            divergence: estimate.divergence,
            c1,
            c2,
            first_order,
            second_order,
            risk,
            risk_se: sampling_se.hypot(estimate.risk_mc_se),
            risk_mc_se: estimate.risk_mc_se,
            influence: estimate.influence,
            alpha: criterion.alpha(),
            threshold: criterion.threshold(),
            bayes_error_bound: expansion_is_trusted(c1, c2, n).then(|| bayes_error_bound(risk)),
            verdict: Verdict::Borderline,
            meets_criterion: n >= n_required,
            n_required,
            log_likelihood,
            log_likelihood_mc_se: estimate.log_likelihood_mc_se,
            aic: log_likelihood.map(|value| 2.0 * (p as f64 - value)),
            tic: log_likelihood.map(|value| 2.0 * (effective_parameters - value)),
            cross_entropy: log_likelihood.map(|value| (0.5 * effective_parameters - value) / size),
            parameters: estimate.parameters,
            warnings: estimate.warnings,
            fingerprint: estimate.fingerprint,
        };
        report.verdict = Verdict::of(&report);
        Ok(report)
    }

    /// The risk of a sample of `n` from the same source, or `None` where `n` is too small to trust
    /// the expansion.
    pub fn risk_at(&self, n: u64) -> Option<f64> {
        let size = n as f64;
        expansion_is_trusted(self.c1, self.c2, n).then(|| self.c1 / size + self.c2 / (size * size))
    }

    /// Whether the second term is at most half the first in size.
    pub fn expansion_is_trusted(&self) -> bool {
        expansion_is_trusted(self.c1, self.c2, self.n)
    }
}

fn check_finite(estimate: &Estimate) -> Result<(), Error> {
    let figures = [
        ("c1", estimate.c1),
        ("c2", estimate.c2),
        ("the penalty of TIC", estimate.effective_parameters),
        ("the sampling error of the risk", estimate.influence.variance + estimate.influence.skewness),
        ("the Monte Carlo error", estimate.risk_mc_se + estimate.log_likelihood_mc_se),
        ("the log-likelihood", estimate.log_likelihood.unwrap_or(0.0)),
    ];
    let parameters = estimate.parameters.iter().map(|it| (it.name.as_str(), it.estimate + it.robust_se));
    match figures.into_iter().chain(parameters).find(|(_, value)| !value.is_finite()) {
        Some((what, _)) => Err(Error::Overflow { what: what.into() }),
        None => Ok(()),
    }
}
