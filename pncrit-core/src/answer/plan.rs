//! The sample size before there are any data, from a stated synthetic population.

use std::fmt;

use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::assess::assess_with;
use super::display::paragraph;
use crate::calculus::{erfc, ln_gamma};
use crate::error::{Error, check_limit};
use crate::fit::Options;
use crate::likelihood::{Design, Logistic, Normal, Poisson, Regression};
use crate::numerics::random::stream;
use crate::resampling::truth::whole_weights;

/// The most parameters that can be planned for. The population then takes a few seconds to fit.
pub const MAX_PLANNED_PARAMETERS: usize = 150;
/// The predictor that matters is spread evenly over this many standard deviations on each side.
const REACH: f64 = 5.0;

/// A regression that is yet to be fitted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The coefficients of the candidate predictors, without the intercept and any dispersion.
    pub parameters: usize,
    /// The kind of response, and how well it is expected to be predicted.
    pub outcome: Outcome,
}

/// The response of a planned regression.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// An event, for a logistic model.
    Binary {
        /// The share of rows with the event.
        prevalence: f64,
        /// The area under the ROC curve of the best model.
        auc: f64,
    },
    /// A measurement, for a normal model.
    Continuous {
        /// The share of its variance that the best model explains.
        r_squared: f64,
    },
    /// A count, for a Poisson model.
    Count {
        /// Its mean.
        mean: f64,
        /// The Cox–Snell R² of the best model, or 0 to plan for no effect.
        r_squared: f64,
    },
}

/// The sizes that a planned model needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Planned {
    /// The synthetic population, in words.
    pub population: String,
    /// The number of free parameters, with the intercept and any dispersion.
    pub p: usize,
    /// The population's coefficient of 1/n.
    pub c1: f64,
    /// Its coefficient of 1/n².
    pub c2: f64,
    /// The margin on the Bayes error rate.
    pub alpha: f64,
    /// As in a [`Report`](super::Report).
    pub n_required: u64,
    /// As in a report.
    pub n_advised: u64,
    /// The n at which the expected shrinkage is 0.9, unless the predictors have no effect.
    pub n_for_prediction: Option<u64>,
    /// For an event, the share of rows that have it.
    pub prevalence: Option<f64>,
}

/// Assesses a synthetic population in which the planned model is right, and its predictors are normal.
/// Real data that fit worse need more rows, so check again on a pilot.
///
/// # Errors
/// If a figure is out of its range, or there are more than [`MAX_PLANNED_PARAMETERS`].
pub fn plan(&Plan { parameters, outcome }: &Plan, options: &Options) -> Result<Planned, Error> {
    require("the number of parameters", parameters as f64, parameters > 0, "at least 1")?;
    check_limit("the number of parameters", parameters, MAX_PLANNED_PARAMETERS)?;
    let Law { effect, responses, words } = outcome.law()?;
    // No figure depends on how the effect is shared among the predictors, so the first has it all. The others
    // are drawn, with enough points that their sample moments move c2 by about 1%.
    let (points, random) = (2000 + 60 * parameters, &mut stream(0, 0));
    let (mut columns, mut response, mut weights) = (vec![Vec::new(); parameters], Vec::new(), Vec::new());
    for point in 0..points {
        let x = -REACH + (2.0 * REACH + effect) * (point as f64 + 0.5) / points as f64;
        for (y, weight) in responses(x) {
            response.push(y);
            weights.push(weight);
        }
        for (j, column) in columns.iter_mut().enumerate() {
            column.resize(response.len(), if j == 0 { x } else { random.sample(StandardNormal) });
        }
    }
    let (weights, mut design) = (whole_weights(&weights)?, Design::new(response.len()));
    design.intercept();
    for (j, column) in columns.into_iter().enumerate() {
        design.numeric(format!("x{}", j + 1), column);
    }
    let (data, options) =
        (&Regression::new(&response, &design).weights(&weights), &Options { terms: false, ..*options });
    let (report, prevalence) = match outcome {
        Outcome::Binary { prevalence, .. } => (assess_with(&Logistic, data, options)?, Some(prevalence)),
        Outcome::Continuous { .. } => (assess_with(&Normal, data, options)?, None),
        Outcome::Count { .. } => (assess_with(&Poisson, data, options)?, None),
    };
    let predictors =
        if parameters == 1 { "1 normal predictor".into() } else { format!("{parameters} normal predictors") };
    Ok(Planned {
        population: format!("{words}, from {predictors}"),
        p: report.p,
        c1: report.c1,
        c2: report.c2,
        alpha: report.alpha,
        n_required: report.n_required,
        n_advised: report.n_advised,
        n_for_prediction: report.prediction.filter(|_| effect > 0.0).and_then(|it| it.n_for_prediction),
        prevalence,
    })
}

fn require(name: &'static str, value: f64, is_met: bool, requirement: &'static str) -> Result<(), Error> {
    is_met.ok_or(Error::InvalidOption { name, value, requirement })
}

/// The joint distribution of the response and the one predictor that matters.
struct Law {
    /// The predictor's coefficient, which also moves its weight in the information that far to the right.
    effect: f64,
    /// At a value of the predictor, responses with their joint density up to a constant.
    responses: Box<dyn Fn(f64) -> Vec<(f64, f64)>>,
    words: String,
}

fn bell(x: f64) -> f64 {
    (-0.5 * x * x).exp()
}

impl Outcome {
    fn law(self) -> Result<Law, Error> {
        let check_r_squared =
            |value: f64| require("R²", value, (0.0..=0.99).contains(&value), "from 0 to 0.99");
        match self {
            // The predictor is normal in both classes, which makes the logistic model exact.
            Self::Binary { prevalence, auc } => {
                require(
                    "the prevalence",
                    prevalence,
                    (1e-4..=0.9999).contains(&prevalence),
                    "from 0.0001 to 0.9999",
                )?;
                require("the AUC", auc, (0.5..=0.99).contains(&auc), "from 0.5 to 0.99")?;
                // AUC = Φ(effect/√2), which is solved one binary digit at a time.
                let digits = (0..50).map(|digit| 2.0 * 0.5_f64.powi(digit));
                let effect =
                    digits.fold(
                        0.0,
                        |low: f64, step| if 0.5 * erfc(-(low + step) / 2.0) < auc { low + step } else { low },
                    );
                Ok(Law {
                    effect,
                    responses: Box::new(move |x| {
                        vec![(0.0, (1.0 - prevalence) * bell(x)), (1.0, prevalence * bell(x - effect))]
                    }),
                    words: format!("a logistic model of an event with prevalence {prevalence} and AUC {auc}"),
                })
            }
            Self::Continuous { r_squared } => {
                check_r_squared(r_squared)?;
                // Gauss's rule with four nodes has the normal's moments up to the seventh, and c2 needs six.
                let nodes = [-1.0, 1.0]
                    .map(|sign: f64| ((3.0 + sign * 6_f64.sqrt()).sqrt(), 3.0 - sign * 6_f64.sqrt()));
                let (slope, spread) = (r_squared.sqrt(), (1.0 - r_squared).sqrt());
                let responses = move |x: f64| {
                    let errors =
                        nodes.into_iter().flat_map(|(node, weight)| [(-node, weight), (node, weight)]);
                    errors.map(|(error, weight)| (slope * x + spread * error, weight * bell(x))).collect()
                };
                Ok(Law {
                    effect: slope,
                    responses: Box::new(responses),
                    words: format!("a normal model with R² {r_squared}"),
                })
            }
            Self::Count { mean, r_squared } => {
                require("the mean count", mean, (1e-4..=1e6).contains(&mean), "from 0.0001 to a million")?;
                check_r_squared(r_squared)?;
                // The gain is mean × effect²/2 for one row, and R² is 1 − exp(−2 gain).
                let effect = (-(-r_squared).ln_1p() / mean).sqrt();
                require(
                    "R²",
                    r_squared,
                    effect <= 2.0,
                    "lower for so small a mean count: at most 1 − exp(−4 × mean)",
                )?;
                let responses = move |x: f64| {
                    let rate = mean * (effect * (x - 0.5 * effect)).exp();
                    // A smooth distribution keeps its moments on a lattice that is finer than its spread.
                    let (spread, step) = (rate.sqrt(), (0.75 * rate.sqrt()).floor().max(1.0));
                    let counts = std::iter::successors(Some((rate - 6.0 * spread).max(0.0).floor()), |y| {
                        Some(y + step)
                    });
                    let density = |y: f64| step * (y * rate.ln() - rate - ln_gamma(y + 1.0)).exp() * bell(x);
                    counts.take_while(|&y| y <= rate + 6.0 * spread + 4.0).map(|y| (y, density(y))).collect()
                };
                let words =
                    format!("a Poisson model of counts with mean {mean} and Cox–Snell R² {r_squared}");
                Ok(Law { effect, responses: Box::new(responses), words })
            }
        }
    }
}

impl fmt::Display for Planned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        paragraph(f, &format!("Planned: {}. It has {} parameters.", self.population, self.p))?;
        let sizes = [
            (Some(self.n_required), format!("to estimate it precisely, at α = {}", self.alpha)),
            (Some(self.n_advised), "for 4 in 5 samples to be called sufficient".into()),
            (self.n_for_prediction, "to predict with a shrinkage of 0.9".into()),
        ];
        for (n, purpose) in sizes.into_iter().filter_map(|(n, purpose)| Some((n?, purpose))) {
            let events = self.prevalence.map(|share| format!(", with about {:.0} events,", share * n as f64));
            writeln!(f, "  {n:>8} observations{} {purpose}", events.unwrap_or_default())?;
        }
        f.write_str("\nThis assumes that the model is right. Data that fit worse need more, so check again on a pilot.")
    }
}
