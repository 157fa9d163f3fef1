//! The risk at one sample size, measured quickly by resampling the units.
//!
//! Under a heavy tail the loss of a resample depends mostly on how often it holds a few units. Those counts
//! have known distributions, so they serve as control variates beside the quadratic term.

use std::sync::atomic::{AtomicU64, Ordering};

use nalgebra::DMatrix;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::mean_loss::{best_controls, mean_loss};
use super::study::run_replicates;
use crate::Error;
use crate::fit::refit::{Outcome, Population, USUAL_EVALUATIONS};
use crate::fit::{Estimate, Heavy};
use crate::numerics::random::{RowSampler, stream, substream};

/// The heavy units are counted in groups, which end at these ranks.
const GROUP_ENDS: [usize; 11] = [1, 2, 3, 4, 6, 9, 14, 22, 40, 100, 400];
/// A control is used only if it has so many replicates to itself, and varies in about so many.
const REPLICATES_PER_CONTROL: usize = 25;
const VARYING_REPLICATES: f64 = 8.0;
/// Failed resamples that are examined for the term behind them.
const EXAMINED: usize = 16;

/// The risk at one sample size, from resamples of the data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Measurement {
    /// The size of the resamples.
    pub n: u64,
    /// Their number.
    pub replicates: usize,
    /// The share of them that have no estimate.
    pub failed: f64,
    /// The mean loss of the others, unless they are too few.
    pub risk: Option<f64>,
    /// Its Monte Carlo standard error.
    pub risk_se: f64,
}

/// A fitted sample, ready to be resampled at any size.
pub(crate) struct Gauge<'a> {
    population: Box<dyn Population + 'a>,
    sampler: RowSampler,
    c1: f64,
    /// Each unit's group, or one past the last.
    groups: Vec<u8>,
    /// The chance that one draw falls in each group.
    probabilities: Vec<f64>,
    seed: u64,
    /// Replicates so far. No two measurements share one.
    used: u64,
    /// How many times harder than usual the latest refits were.
    effort: f64,
    /// The sizes and indices of some that failed.
    failures: Vec<(usize, u64)>,
}

impl<'a> Gauge<'a> {
    /// There is none for a model whose divergence cannot be measured, or whose rows are too many to hold.
    pub fn new(estimate: &Estimate<'a>, seed: u64) -> Result<Option<Self>, Error> {
        let population = match estimate.fitted.population() {
            Err(Error::TooLarge { .. }) => None,
            other => other?,
        };
        let Some(population) = population else { return Ok(None) };
        let mut heavy: Vec<&Heavy> = estimate.contributions.heavy.iter().collect();
        heavy.sort_by(|a, b| b.reach.total_cmp(&a.reach));
        let (mut groups, mut probabilities) =
            (vec![GROUP_ENDS.len() as u8; estimate.sample.rows], Vec::new());
        for (rank, unit) in heavy.iter().enumerate().take(GROUP_ENDS[GROUP_ENDS.len() - 1]) {
            let group = GROUP_ENDS.partition_point(|&end| end <= rank);
            probabilities.resize(group + 1, 0.0);
            probabilities[group] += unit.probability;
            groups[unit.unit] = group as u8;
        }
        let (sampler, c1, seed) =
            (estimate.sample.sampler()?, estimate.expansion.c1, substream(seed, u64::MAX));
        Ok(Some(Self {
            population,
            sampler,
            c1,
            groups,
            probabilities,
            seed,
            used: 0,
            effort: 1.0,
            failures: Vec::new(),
        }))
    }

    /// Roughly the seconds of one core that a replicate takes.
    pub fn cost(&self, n: f64) -> f64 {
        1e-9 * (self.effort * self.population.cost(n as usize) + 2.0 * n)
    }

    /// Also returns the standard error of the share that failed.
    pub fn measure(&mut self, n: usize, replicates: usize) -> (Measurement, f64) {
        let range = self.used..self.used + replicates as u64;
        // The loss is then taken over as many rows as the fit, and costs less than it.
        let population = (&*self.population, (2 * n).max(400));
        let evaluations = AtomicU64::new(0);
        let count = |_, more: u64| _ = evaluations.fetch_add(more, Ordering::Relaxed);
        let outcomes = run_replicates(population, &self.sampler, n, (self.seed, range.clone()), &count);
        self.effort = (evaluations.into_inner() as f64 / replicates as f64 / USUAL_EVALUATIONS).max(0.8);
        let failed = range.clone().zip(&outcomes).filter(|(_, outcome)| outcome.loss.is_err());
        let successes = replicates - failed.clone().count();
        self.failures.splice(0..0, failed.map(|(index, _)| (n, index)).take(EXAMINED));

        let targets = DMatrix::from_fn(replicates, 2, |index, which| {
            outcomes[index].loss.map_or(0.0, |loss| if which == 0 { loss } else { 1.0 })
        });
        let fitted = best_controls(&self.controls(n, range.start, &outcomes), &targets);
        self.used = range.end;
        let (of_loss, of_success) = (|index| fitted[(index, 0)], |index| fitted[(index, 1)]);
        let (plain, controlled) =
            (mean_loss(&outcomes, |_| 0.0, |_| 0.0), mean_loss(&outcomes, of_loss, of_success));
        // A control whose tail was missed can drag the mean far from anything that was seen.
        let is_sound = controlled.0 > 0.0 && (0.5..2.0).contains(&(controlled.0 / plain.0));
        let (risk, risk_se) = if is_sound { controlled } else { plain };
        let has_risk = successes >= 10 && risk > 0.0 && (risk + risk_se).is_finite();
        let succeeded = targets.column(1) - fitted.column(1);
        let measurement = Measurement {
            n: n as u64,
            replicates,
            failed: if successes == replicates { 0.0 } else { (1.0 - succeeded.mean()).clamp(0.0, 1.0) },
            risk: has_risk.then_some(risk),
            risk_se: if has_risk { risk_se } else { 0.0 },
        };
        (measurement, (succeeded.variance() / replicates as f64).sqrt())
    }

    /// A row for each replicate, of quantities whose mean is 0.
    fn controls(&self, n: usize, first: u64, outcomes: &[Outcome]) -> DMatrix<f64> {
        // The rows are the first thing that a replicate draws, so its stream gives them again.
        let count = |rows: &mut Vec<u32>, index: usize| {
            let mut counts = [0_u32; GROUP_ENDS.len()];
            self.sampler.draw(n, &mut stream(self.seed, first + index as u64), rows);
            for &row in &*rows {
                counts
                    .get_mut(usize::from(self.groups[row as usize]))
                    .into_iter()
                    .for_each(|count| *count += 1);
            }
            counts
        };
        let counts: Vec<_> =
            (0..outcomes.len()).into_par_iter().with_min_len(64).map_init(Vec::new, count).collect();
        let (size, replicates) = (n as f64, outcomes.len() as f64);
        let mut columns: Vec<Vec<f64>> = Vec::new();
        let mut add = |chance: f64, control: &dyn Fn(usize) -> f64| {
            if chance * replicates >= VARYING_REPLICATES
                && (columns.len() + 1) * REPLICATES_PER_CONTROL <= outcomes.len()
            {
                columns.push(Vec::from_fn(outcomes.len(), control));
            }
        };
        // The quadratic term has its known mean only where the heaviest unit is drawn often enough.
        let heaviest = self.probabilities.first().map_or(1.0, |probability| size * probability);
        add(heaviest, &|index| outcomes[index].quadratic - self.c1 / size);
        for (group, &probability) in self.probabilities.iter().enumerate() {
            let (mean, absent) = (size * probability, (size * (-probability).ln_1p()).exp());
            let count = |index: usize| f64::from(counts[index][group]);
            let several = 1.0 - absent * (1.0 + mean / (1.0 - probability));
            add(1.0 - absent, &|index| count(index) - mean);
            add(several, &|index| (count(index) - mean).powi(2) - mean * (1.0 - probability));
            add(absent.min(several * mean / 3.0), &|index| f64::from(count(index) == 0.0) - absent);
        }
        DMatrix::from_fn(outcomes.len(), columns.len(), |index, j| columns[j][index])
    }

    /// The term that is most often behind the latest failures.
    pub fn culprit(&self) -> Option<String> {
        let (mut refit, mut terms) = (self.population.refit(2), Vec::new());
        for &(n, index) in self.failures.iter().take(EXAMINED) {
            refit.replicate(&self.sampler, n, &mut stream(self.seed, index));
            terms.push(refit.culprit().and_then(|change| self.population.blame(&change)));
        }
        terms.iter().max_by_key(|term| terms.iter().filter(|other| other == term).count())?.clone()
    }
}
