//! The figures of a study, each with its Monte Carlo error.

use std::collections::BTreeMap;

use serde::Serialize;

use super::mean_loss::mean_loss;
use super::{Failure, Prediction, Replicates};
use crate::fit::refit::Outcome;

const PROBABILITIES: [f64; 5] = [0.05, 0.5, 0.9, 0.95, 0.99];

/// The results of a study. It prints as a table and serialises with serde.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The model, and the population's coefficients.
    #[serde(flatten)]
    pub prediction: Prediction,
    /// The seed of the replicates.
    pub seed: u64,
    /// One for each sample size.
    pub rows: Vec<Row>,
}

/// The results at one sample size. The simulated figures are given that the fit succeeds, and are
/// absent unless at least two did.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The sample size.
    pub n: usize,
    /// The number of replicates, failed ones included.
    pub replicates: usize,
    /// The number of replicates with no loss.
    pub failed: usize,
    /// The same, by cause.
    pub failures: BTreeMap<Failure, usize>,
    /// The measured risk: the mean loss.
    pub simulated: Option<f64>,
    /// Its standard error, including that of a population drawn from a sampler.
    pub simulated_se: Option<f64>,
    /// c1/n.
    pub first_order: f64,
    /// c1/n + c2/n².
    pub risk: f64,
    /// n² (`simulated` − c1/n), which tends to c2.
    pub c2_simulated: Option<f64>,
    /// Its standard error.
    pub c2_simulated_se: Option<f64>,
    /// The share of losses above the threshold.
    pub above_threshold: Option<f64>,
    /// Its standard error.
    pub above_threshold_se: Option<f64>,
    /// The 5%, 50%, 90%, 95% and 99% points of the loss.
    pub quantiles: Vec<Quantile>,
}

/// A quantile of the loss.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Quantile {
    /// The share of losses below it.
    pub probability: f64,
    /// The loss.
    pub value: f64,
    /// Its standard error, from the neighbouring order statistics.
    pub se: f64,
}

impl Replicates {
    /// The figures of the study.
    pub fn summary(&self) -> Summary {
        let rows =
            self.outcomes.iter().map(|(n, outcomes)| Row::new(&self.prediction, *n, outcomes)).collect();
        Summary { prediction: self.prediction.clone(), seed: self.seed, rows }
    }
}

impl Summary {
    /// The limit of `c2_simulated` as n grows, and its standard error, from a weighted straight line
    /// in 1/n. That takes out the third term of the risk. It needs two sample sizes with results.
    pub fn c2_limit(&self) -> Option<(f64, f64)> {
        let point =
            |row: &Row| Some(((row.n as f64).recip(), row.c2_simulated?, row.c2_simulated_se?.powi(-2)));
        let points: Vec<_> = self.rows.iter().filter_map(point).collect();
        let sum = |term: &dyn Fn(f64, f64) -> f64| {
            points.iter().map(|&(x, y, weight)| weight * term(x, y)).sum::<f64>()
        };
        let total = sum(&|_, _| 1.0);
        let centre = sum(&|x, _| x) / total;
        let spread = sum(&|x, _| (x - centre).powi(2));
        let limit = sum(&|_, y| y) / total - centre * sum(&|x, y| (x - centre) * y) / spread;
        let se = (total.recip() + centre * centre / spread).sqrt();
        (points.len() >= 2 && (limit + se).is_finite()).then_some((limit, se))
    }
}

impl Row {
    fn new(prediction: &Prediction, n: usize, outcomes: &[Outcome]) -> Self {
        let size = n as f64;
        let (first_order, risk) = (prediction.expansion().first_order(size), prediction.expansion().at(size));
        let mut row = Self { n, replicates: outcomes.len(), first_order, risk, ..Self::default() };
        let mut losses = Vec::with_capacity(outcomes.len());
        for outcome in outcomes {
            match outcome.loss {
                Ok(loss) => losses.push(loss),
                Err(cause) => *row.failures.entry(cause).or_default() += 1,
            }
        }
        row.failed = outcomes.len() - losses.len();
        if losses.len() < 2 {
            return row;
        }
        let [controlled, plain] = [1.0, 0.0].map(|control| {
            mean_loss(outcomes, |index| control * (outcomes[index].quadratic - first_order), |_| 0.0)
        });
        // Far from the asymptotic regime the quadratic term can be the noisier of the two.
        let (simulated, se) = if controlled.1 <= plain.1 { controlled } else { plain };
        if (simulated + se).is_finite() {
            let population_se = prediction.errors().at(size);
            (row.simulated, row.simulated_se) = (Some(simulated), Some(se.hypot(population_se)));
            (row.c2_simulated, row.c2_simulated_se) =
                (Some(size * size * (simulated - first_order)), Some(size * size * se));
        }
        let count = losses.len() as f64;
        let above = losses.iter().filter(|&&loss| loss > prediction.threshold).count() as f64 / count;
        (row.above_threshold, row.above_threshold_se) =
            (Some(above), Some((above * (1.0 - above) / count).sqrt()));
        losses.sort_unstable_by(f64::total_cmp);
        row.quantiles = PROBABILITIES.map(|probability| quantile(&losses, probability)).into();
        row
    }
}

fn quantile(sorted: &[f64], probability: f64) -> Quantile {
    let at = |probability: f64| {
        let rank = probability.clamp(0.0, 1.0) * (sorted.len() - 1) as f64;
        let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
        below + rank.fract() * (above - below)
    };
    let margin = 2.0 * (probability * (1.0 - probability) / sorted.len() as f64).sqrt();
    Quantile {
        probability,
        value: at(probability),
        se: (at(probability + margin) - at(probability - margin)) / 4.0,
    }
}
