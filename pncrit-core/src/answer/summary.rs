//! The report.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::need::Need;
use super::verdict::{Uncertainty, advised, interval};
use super::{Prediction, Resampling, TermEffect, Verdict};
use crate::Error;
use crate::fit::{
    Estimate, Expansion, Fingerprint, Influence, Options, Parameter, Sample, Unit, bayes_error_bound,
};
use crate::formulas::Divergence;

/// A unit is named if it carries this share of c1, and the most that are named.
const NOTABLE_SHARE: f64 = 0.05;
const MOST_NAMED: usize = 5;

/// The type of c2 in a report: `f64`, or [`Absent`] where only the first order was computed.
pub trait SecondOrder: Copy + Serialize {
    #[doc(hidden)]
    const IS_WANTED: bool;
    #[doc(hidden)]
    fn new(value: Option<f64>) -> Self;
    /// The number, if there is one.
    fn value(self) -> Option<f64>;
}

/// A term that was not computed. It serialises as null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Absent;

impl SecondOrder for f64 {
    const IS_WANTED: bool = true;

    fn new(value: Option<f64>) -> Self {
        value.expect("a model that is asked for c2 gives it")
    }

    fn value(self) -> Option<f64> {
        Some(self)
    }
}

impl SecondOrder for Absent {
    const IS_WANTED: bool = false;

    fn new(_: Option<f64>) -> Self {
        Self
    }

    fn value(self) -> Option<f64> {
        None
    }
}

/// A row or a cluster that carries much of c1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Influential {
    /// Its index among the rows that were fitted. For a cluster, that of its first row.
    #[serde(skip)]
    pub row: usize,
    /// Where it is, as "row 10", "line 12" or "the cluster of line 12".
    pub place: String,
    /// Its share of c1.
    pub share: f64,
}

/// Each unit's log-likelihood up to a constant, and its weight unless all are 1. It may be empty.
#[derive(Default)]
pub(super) struct UnitLikelihoods {
    pub values: Vec<f64>,
    pub weights: Option<Vec<f64>>,
}

impl UnitLikelihoods {
    fn new(sample: Sample<'_>, mut values: Vec<f64>) -> Self {
        if values.is_empty() {
            return Self { values, weights: None };
        }
        if sample.grouping.is_some() {
            // Units differ in weight, so a constant in the rows would not be one in the units.
            let mean = sample.total(&values) / sample.n as f64;
            values = sample.unit_sums(|row| values[row] - mean);
        }
        Self { values, weights: sample.copies().map(Vec::from) }
    }
}

/// They are not among what a report says, so one that is read back from JSON is equal to its source.
impl PartialEq for UnitLikelihoods {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for UnitLikelihoods {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} log-likelihoods", self.values.len())
    }
}

/// Whether a sample is large enough for a model, with the figures behind the answer. It prints for
/// a person and serialises with serde. Every number in it is finite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report<Term = f64> {
    /// The model's name.
    pub model: String,
    /// The number of independent units. c1, c2 and every required size count these too.
    pub n: u64,
    /// What a unit is.
    pub unit: Unit,
    /// The number of rows that have any weight.
    pub rows: u64,
    /// With clusters or sampling weights: c1/n over the same for as many independent rows from the same population.
    pub design_effect: Option<f64>,
    /// The number of free parameters.
    pub p: usize,
    /// Rows left out for missing values, for the caller who left them out to fill in.
    pub rows_dropped: usize,
    /// The direction of the divergence whose mean is the risk.
    pub divergence: Divergence,
    /// The coefficient of 1/n.
    pub c1: f64,
    /// The coefficient of 1/n².
    pub c2: Term,
    /// c1/n.
    pub first_order: f64,
    /// c2/n².
    pub second_order: Term,
    /// The estimation risk: the sum of both terms, unless `resampling` gave it.
    pub risk: f64,
    /// The standard error of the risk, from sampling and Monte Carlo together.
    pub risk_se: f64,
    /// The Monte Carlo part of `risk_se`, which is 0 without draws or resampling.
    pub risk_mc_se: f64,
    /// The source of the sampling part of `risk_se`.
    pub influence: Influence,
    /// The margin on the Bayes error rate.
    pub alpha: f64,
    /// The largest acceptable risk.
    pub threshold: f64,
    /// The lowest error rate at which the fitted model can be told from the best one. It is a mean
    /// over samples, and is absent where the risk was neither measured nor is the expansion trusted.
    pub bayes_error_bound: Option<f64>,
    /// Where n lies beside `n_required_interval`.
    pub verdict: Verdict,
    /// The plain test, n ≥ `n_required`.
    pub meets_criterion: bool,
    /// The smallest n from which on the risk is within the threshold, and at least 80% of samples have an
    /// estimate. It is `n_two_terms`, unless `resampling` gave it.
    pub n_required: u64,
    /// Where the true required n may lie, given the error of this sample and a tail that it may have missed.
    pub n_required_interval: [u64; 2],
    /// The size at which about 80% of samples like this one would be called sufficient.
    pub n_advised: u64,
    /// The paper's figure: the smallest n from which on c1/n + c2/n² is trusted and within the threshold.
    pub n_two_terms: u64,
    /// What resampling showed, if the two terms were in doubt.
    pub resampling: Option<Resampling>,
    /// How many times the model's misfit multiplies the need: c1 over its value if the model were right.
    pub misfit: f64,
    /// The few rows that carry much of c1, if any do.
    pub influential: Vec<Influential>,
    /// For a response that is an event or not, the number of events.
    pub events: Option<u64>,
    /// For a regression with predictors, how it compares with having none.
    pub prediction: Option<Prediction>,
    /// What leaving out each term of a regression would do, if [`Options::terms`] asks.
    pub terms: Vec<TermEffect>,
    /// The maximised log-likelihood, with all constants. Sampling weights count in it with a mean of 1.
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
    #[serde(skip)]
    pub(super) likelihoods: Arc<UnitLikelihoods>,
}

impl<Term: SecondOrder> Report<Term> {
    /// Applies the criterion to a fitted model.
    pub(crate) fn new(mut estimate: Estimate<'_>, options: &Options) -> Result<Self, Error> {
        if !Term::IS_WANTED {
            estimate.expansion.c2 = None;
            estimate
                .warnings
                .push("The second-order term was left out, which usually understates the risk.".into());
        }
        estimate.check_finite()?;
        let criterion = options.criterion()?;
        let Estimate { sample, p, expansion, .. } = estimate;
        // The likelihood is reported for the rows, as it would be without clusters.
        let (unit_size, c1_of_rows) = (sample.unit_size(), estimate.contributions.c1_of_rows);
        let log_likelihood = estimate.log_likelihood.map(|value| unit_size * value);
        let rows = estimate.rows.unwrap_or_else(|| sample.present().count() as u64);
        let (n, size, threshold) = (sample.n, sample.n as f64, criterion.threshold());
        let need = Need::of(&estimate, &criterion, options)?;
        let uncertainty = Uncertainty::of(&estimate, &need);
        let [low, high] = interval(&estimate, &need, &uncertainty, threshold);
        let (fewest, reason) = estimate.fewest_clusters();
        let n_required_interval = [low, high.max(fewest)];
        estimate.warnings.extend(reason);
        let resampling_se =
            need.resampling.as_ref().filter(|it| it.gave_risk).map_or(0.0, |_| need.risk_mc_se);
        let null = estimate.null_model;
        Ok(Self {
            n,
            unit: match sample.clusters() {
                Some(_) => Unit::Cluster,
                None if rows == n => Unit::Row,
                None => Unit::Observation,
            },
            rows,
            design_effect: c1_of_rows.map(|c1| unit_size * expansion.c1 / c1).filter(|it| it.is_finite()),
            p,
            rows_dropped: estimate.rows_dropped,
            divergence: expansion.divergence,
            c1: expansion.c1,
            c2: Term::new(expansion.c2),
            first_order: expansion.first_order(size),
            second_order: Term::new(expansion.second_order(size)),
            risk: need.risk,
            risk_se: uncertainty.standard_error.hypot(resampling_se),
            risk_mc_se: need.risk_mc_se,
            influence: estimate.contributions.influence,
            alpha: criterion.alpha(),
            threshold,
            bayes_error_bound: need.is_known.then(|| bayes_error_bound(need.risk)),
            verdict: Verdict::of(n, n_required_interval),
            meets_criterion: n >= need.required,
            n_required: need.required,
            n_required_interval,
            n_advised: advised(&estimate, &need, threshold).max(fewest),
            n_two_terms: need.two_terms,
            resampling: need.resampling,
            misfit: c1_of_rows.unwrap_or(expansion.c1) / estimate.c1_if_right.max(f64::MIN_POSITIVE),
            influential: influential(&estimate),
            events: null.as_ref().and_then(|null| null.events),
            prediction: null.and_then(|null| Prediction::of(&estimate, &null)),
            terms: if options.terms { TermEffect::all(&estimate, &criterion, options) } else { Vec::new() },
            log_likelihood,
            log_likelihood_mc_se: unit_size * estimate.log_likelihood_mc_se,
            aic: log_likelihood.map(|value| 2.0 * (p as f64 - value)),
            tic: log_likelihood.map(|value| 2.0 * (unit_size * estimate.effective_parameters - value)),
            cross_entropy: estimate.cross_entropy(),
            model: estimate.model,
            parameters: estimate.parameters,
            warnings: estimate.warnings,
            fingerprint: estimate.fingerprint.map(|it| sample.mark(it)),
            likelihoods: Arc::new(UnitLikelihoods::new(sample, estimate.contributions.log_likelihoods)),
        })
    }

    /// The number of terms in the log-likelihood.
    pub(super) fn observations(&self) -> f64 {
        (if self.unit == Unit::Cluster { self.rows } else { self.n }) as f64
    }

    /// The two terms, as a function of the sample size.
    pub fn expansion(&self) -> Expansion {
        Expansion { c1: self.c1, c2: self.c2.value(), divergence: self.divergence }
    }

    /// The two terms for a sample of `n` from the same source, or `None` where `n` is too small to trust them.
    pub fn risk_at(&self, n: u64) -> Option<f64> {
        self.expansion().is_trusted(n as f64).then(|| self.expansion().at(n as f64))
    }

    /// Whether the second term is at most half the first in size.
    pub fn expansion_is_trusted(&self) -> bool {
        self.expansion().is_trusted(self.n as f64)
    }
}

fn influential(estimate: &Estimate<'_>) -> Vec<Influential> {
    // A row that stands for many observations is notable only if one of them is.
    let least = NOTABLE_SHARE * estimate.sample.n as f64 * estimate.expansion.c1;
    let mut notable: Vec<_> =
        estimate.contributions.heavy.iter().filter(|unit| unit.share >= least).collect();
    notable.sort_by(|a, b| (b.probability * b.share).total_cmp(&(a.probability * a.share)));
    let describe = |unit: &crate::fit::Heavy| {
        let clusters = estimate.sample.clusters();
        let row = clusters.map_or(unit.unit, |clusters| clusters.members(unit.unit)[0] as usize);
        let place = estimate.locate.map_or_else(|| format!("row {row}"), |locate| locate(row));
        Influential {
            row,
            place: if clusters.is_some() { format!("the cluster of {place}") } else { place },
            share: unit.probability * unit.share / estimate.expansion.c1,
        }
    };
    notable.into_iter().take(MOST_NAMED).map(describe).collect()
}
