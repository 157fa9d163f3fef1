//! A study's settings, and the loop over its replicates.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::{Prediction, Replicates};
use crate::error::{Error, check_limit};
use crate::fit::refit::{Outcome, Population};
use crate::fit::{Data, Estimate, Model, Options, Request, Sample, Units};
use crate::models::LikelihoodError;
use crate::numerics::passes::BLOCK;
use crate::numerics::random::{RowSampler, stream, substream};

/// The most replicates in one run, over all its sample sizes. Each takes 24 bytes.
pub const MAX_REPLICATES: u64 = 100_000_000;

/// The largest sample that a replicate may draw.
pub const MAX_SAMPLE_SIZE: usize = 100_000_000;

/// The sample sizes and replicates to run. [`Study::run`] runs them, for any kind of model.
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
    pub(crate) sizes: Vec<usize>,
    pub(crate) replicates: Range<u64>,
    seed: u64,
    pub(crate) options: Options,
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
    pub(crate) fn check(&self) -> Result<u64, Error> {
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

    /// Finds the model's closest member to the rows of `truth`, and their c1 and c2. It then refits the model
    /// to every replicate, and measures the divergence between the two.
    ///
    /// # Errors
    /// If a setting is out of range, or the model cannot be fitted to the population as a whole or has no
    /// exact divergence. A replicate that cannot be fitted is no error: it is counted.
    pub fn run<M: Model<D::Rows, Kind> + ?Sized, D: Data + ?Sized, Kind>(
        &self,
        model: &M,
        truth: &D,
    ) -> Result<Replicates, M::Error> {
        self.check()?;
        let (request, stand_in) = (
            Request { has_null_model: false, ..self.options.request(truth.units(), true) },
            truth.stand_in(),
        );
        let c2_of = |rows: &&D::Rows| {
            let request = request.in_units(Units::new());
            Request::with(
                |then| model.estimate(rows, &request, then),
                |it| Ok(it.expansion.c2.unwrap_or(0.0)),
            )
        };
        let parts = stand_in.as_ref().map_or(&[][..], |it| &it.parts);
        let (found, failed): (Vec<_>, Vec<_>) = parts.iter().map(c2_of).partition(Result::is_ok);
        // Two parts are enough for a spread, so a rare level that some parts lack does no harm.
        if let Some(error) = failed.into_iter().find_map(Result::err).filter(|_| found.len() < 2) {
            return Err(error);
        }
        let found: Vec<f64> = found.into_iter().flatten().collect();
        let mean = found.iter().sum::<f64>() / found.len() as f64;
        let scatter: f64 = found.iter().map(|c2| (c2 - mean).powi(2)).sum();
        let c2_se = stand_in.as_ref().map(|_| (scatter / (parts.len() * (found.len() - 1)) as f64).sqrt());
        let points = stand_in.and_then(|it| it.points);
        Request::with(
            |then| model.estimate(truth.rows(), &request, then),
            |estimate| self.of(estimate, points, c2_se),
        )
    }

    /// The study of a fitted population. `c2_se` is given if that only stands in for the truth.
    fn of(
        &self,
        estimate: Estimate<'_>,
        points: Option<usize>,
        c2_se: Option<f64>,
    ) -> Result<Replicates, Error> {
        estimate.check_finite()?;
        let Estimate { sample, p, expansion, .. } = estimate;
        let population = &*estimate.fitted.population()?.ok_or(LikelihoodError::NoDivergence)?;
        Sample { n: self.sizes[0] as u64, ..sample }.allow(p)?;
        let most_rows = self.sizes[self.sizes.len() - 1] as f64 * sample.unit_size();
        check_limit("the number of rows in a sample", most_rows as usize, MAX_SAMPLE_SIZE)?;
        let (sampler, total, done) = (self.sampler(sample, points)?, self.check()?, AtomicU64::new(0));
        let progress = |count: u64, _| {
            self.progress
                .inspect(|progress| progress(done.fetch_add(count, Ordering::Relaxed) + count, total));
        };
        let run_size = |&n: &usize| {
            let streams = (self.seed_at(n), self.replicates.clone());
            (n, run_replicates((population, usize::MAX), &sampler, n, streams, &progress))
        };
        let outcomes = self.sizes.iter().map(run_size).collect();

        // A fixed design leaves out what the mean score varies between its points.
        let between = points.map_or(0.0, |points| {
            let (mut refit, random) = (population.refit(usize::MAX), &mut stream(0, 0));
            let at = |point| RowSampler::Point { point, points: points as u32 };
            let quadratics = (0..points as u32)
                .map(|point| refit.replicate(&at(point), sample.rows / points, random).quadratic);
            quadratics.sum::<f64>() / points as f64
        });
        let prediction = Prediction {
            model: estimate.model,
            p,
            divergence: expansion.divergence,
            threshold: self.options.criterion()?.threshold(),
            c1: expansion.c1 - between,
            c1_se: c2_se
                .map_or(0.0, |_| (estimate.contributions.influence.variance / sample.rows as f64).sqrt()),
            c2: expansion.c2.unwrap_or(0.0),
            c2_se: c2_se.unwrap_or(0.0),
            projection: estimate.parameters.into_iter().map(|it| (it.name, it.estimate)).collect(),
        };
        Ok(Replicates::new(prediction, self.seed, self.replicates.start, outcomes))
    }

    /// The seed of the replicates at one sample size.
    pub(crate) fn seed_at(&self, n: usize) -> u64 {
        substream(self.seed, n as u64)
    }

    /// Draws the samples, of a fixed design if it has `points`.
    pub(crate) fn sampler(&self, sample: Sample<'_>, points: Option<usize>) -> Result<RowSampler, Error> {
        let Some(points) = points else { return sample.sampler() };
        if let Some(&n) = self.sizes.iter().find(|n| !n.is_multiple_of(points)) {
            let requirement = "a multiple of the number of points in the fixed design";
            return Err(Error::InvalidOption { name: "the sample size", value: n as f64, requirement });
        }
        Ok(RowSampler::Design { points: points as u32, each: (sample.rows / points) as u32 })
    }
}

/// Runs a range of the replicates of a seed on all threads, with the loss taken over about so many rows at most.
/// `progress` is told of the replicates and the evaluations of the likelihood in each part that has finished.
pub(super) fn run_replicates(
    (population, loss_rows): (&dyn Population, usize),
    sampler: &RowSampler,
    n: usize,
    (seed, replicates): (u64, Range<u64>),
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Vec<Outcome> {
    let mut outcomes =
        vec![Outcome { quadratic: 0.0, loss: Ok(0.0) }; (replicates.end - replicates.start) as usize];
    let chunk = (outcomes.len() / 32).min(100_000 / n).clamp(1, BLOCK);
    // A caller stops a study by unwinding from `progress`, after which no further chunk should start.
    outcomes.par_chunks_mut(chunk).enumerate().panic_fuse().for_each_init(
        || population.refit(loss_rows),
        |refit, (index, outcomes)| {
            let before = refit.evaluations();
            refit.replicates(sampler, n, (seed, replicates.start + (index * chunk) as u64), outcomes);
            progress(outcomes.len() as u64, refit.evaluations() - before);
        },
    );
    outcomes
}
