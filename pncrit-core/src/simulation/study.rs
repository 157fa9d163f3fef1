//! A study's settings, and the loop over its replicates.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::replicates::Format;
use super::{Prediction, Replicates};
use crate::error::{Error, check_limit};
use crate::fitting::passes::BLOCK;
use crate::fitting::random::substream;
use crate::fitting::refit::{Outcome, Population};
use crate::report::{Options, Report};

/// The most replicates in one run, over all its sample sizes. Each takes 24 bytes.
pub const MAX_REPLICATES: u64 = 100_000_000;

/// The largest sample that a replicate may draw.
pub const MAX_SAMPLE_SIZE: usize = 100_000_000;

/// A drawn population is cut into this many parts, whose spread gives the error of its c2.
const PARTS: usize = 10;

/// The sample sizes and replicates to run. Its methods for each kind of model run them.
///
/// ```
/// use pncrit_core::simulation::Study;
///
/// let summary = Study::new(&[100, 200]).replicates(0..2000).multinomial(&[0.5, 0.3, 0.2])?.summary();
/// let row = &summary.rows[1];
/// assert!((row.simulated.unwrap() - row.risk).abs() < 4.0 * row.simulated_se.unwrap());
/// # Ok::<(), pncrit_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Study<'a> {
    sizes: Vec<usize>,
    replicates: Range<u64>,
    seed: u64,
    pub(super) options: Options,
    progress: Option<&'a (dyn Fn(u64, u64) + Sync)>,
}

impl<'a> Study<'a> {
    /// A study at these sample sizes, with replicates `0..10_000` and seed 1.
    pub fn new(sizes: &[usize]) -> Self {
        let mut sizes = sizes.to_vec();
        sizes.sort_unstable();
        sizes.dedup();
        Self { sizes, replicates: 0..10_000, seed: 1, options: Options::default(), progress: None }
    }

    /// Which replicates to run. Each is fixed by the seed, its sample size and its index.
    #[must_use]
    pub fn replicates(self, replicates: Range<u64>) -> Self {
        Self { replicates, ..self }
    }

    /// Sets the seed.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the threshold and the direction of the divergence.
    #[must_use]
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Calls `progress` now and then, from any thread, with the replicates done and their total.
    #[must_use]
    pub fn progress(self, progress: &'a (dyn Fn(u64, u64) + Sync)) -> Self {
        Self { progress: Some(progress), ..self }
    }

    /// Checks the settings, and returns the number of replicates over all sample sizes.
    pub(super) fn check(&self) -> Result<u64, Error> {
        self.options.criterion()?;
        let too_few = |name| Error::InvalidOption { name, value: 0.0, requirement: "at least 1" };
        let &largest = self.sizes.last().ok_or_else(|| too_few("the number of sample sizes"))?;
        let total =
            self.replicates.end.saturating_sub(self.replicates.start).saturating_mul(self.sizes.len() as u64);
        match total {
            0 => Err(too_few("the number of replicates")),
            _ if total > MAX_REPLICATES => {
                Err(Error::TooLarge { what: "the number of replicates", size: total, limit: MAX_REPLICATES })
            }
            _ => check_limit("the sample size", largest, MAX_SAMPLE_SIZE).map(|()| total),
        }
    }

    pub(super) fn run(
        &self,
        Population { report, rows, refit }: Population<'_>,
    ) -> Result<Replicates, Error> {
        let (total, done) = (self.check()?, AtomicU64::new(0));
        if self.sizes[0] <= report.p {
            return Err(Error::TooFewRows { n: self.sizes[0] as u64, p: report.p });
        }
        let run_size = |&n: &usize| {
            let seed = substream(self.seed, n as u64);
            let mut outcomes =
                vec![Outcome { quadratic: 0.0, loss: Ok(0.0) }; total as usize / self.sizes.len()];
            let chunk = (outcomes.len() / 32).min(100_000 / n).clamp(1, BLOCK);
            outcomes.par_chunks_mut(chunk).enumerate().for_each_init(refit, |refit, (place, outcomes)| {
                refit.replicates(&rows, n, (seed, self.replicates.start + (place * chunk) as u64), outcomes);
                if let Some(progress) = self.progress {
                    progress(
                        done.fetch_add(outcomes.len() as u64, Ordering::Relaxed) + outcomes.len() as u64,
                        total,
                    );
                }
            });
            (n, outcomes)
        };
        let outcomes = self.sizes.iter().map(run_size).collect();
        let Report { model, p, divergence, threshold, c1, c2, parameters, .. } = report;
        let projection =
            parameters.into_iter().map(|parameter| (parameter.name, parameter.estimate)).collect();
        let prediction =
            Prediction { model, p, divergence, threshold, c1, c1_se: 0.0, c2, c2_se: 0.0, projection };
        Ok(Replicates {
            format: Format::First,
            prediction,
            seed: self.seed,
            first: self.replicates.start,
            outcomes,
        })
    }

    /// `run`, for a population of `drawn` rows that stands in for a sampler, if it does. `assess` fits
    /// a range of those rows.
    pub(super) fn run_drawn(
        &self,
        population: Population<'_>,
        drawn: Option<usize>,
        assess: &dyn Fn(Range<usize>) -> Result<Report, Error>,
    ) -> Result<Replicates, Error> {
        let Some(rows) = drawn else { return self.run(population) };
        let part = |index: usize| Ok(assess(index * rows / PARTS..(index + 1) * rows / PARTS)?.c2);
        let results: Vec<Result<f64, Error>> = (0..PARTS).map(part).collect();
        let parts: Vec<f64> = results.iter().flatten().copied().collect();
        // Two parts are enough for a spread, so a rare level that some parts lack does no harm.
        if let Some(error) = results.into_iter().find_map(Result::err).filter(|_| parts.len() < 2) {
            return Err(error);
        }
        let mean = parts.iter().sum::<f64>() / parts.len() as f64;
        let c2_se = (parts.iter().map(|c2| (c2 - mean).powi(2)).sum::<f64>()
            / (PARTS * (parts.len() - 1)) as f64)
            .sqrt();
        let c1_se = (population.report.influence.variance / rows as f64).sqrt();
        let mut replicates = self.run(population)?;
        replicates.prediction = Prediction { c1_se, c2_se, ..replicates.prediction };
        Ok(replicates)
    }
}
