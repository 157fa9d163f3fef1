//! Independent chains, their weighted draws, and what those say about a θ.

use std::ops::RangeInclusive;

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::{Chain, Kernel, Proposal, Sampler, Sampling, stream};
use crate::Error;
use crate::models::family::FamilyError;
use crate::models::family::solver::LogPartition;
use crate::models::unnormalised::UnnormalisedError;
use crate::models::unnormalised::points::Pool;
use crate::models::unnormalised::points::{Batch, Points};
use crate::models::unnormalised::problem::Problem;
use crate::models::unnormalised::reference::check_point;
use crate::numerics::cholesky::Cholesky;
use crate::numerics::newton::Taylor;

/// Enough for the differences between chains to give a reliable error.
const CHAINS: usize = 32;
/// Draws of each chain whose coordinates are kept.
const KEPT: usize = 256;
/// Draws' worth of sweeps that are discarded after θ has moved.
const BURN_IN: usize = 16;
const MAX_THINNING: usize = 128;
/// The largest share of a score's variance that may lie between the chains.
const MAX_BETWEEN: f64 = 0.03;

#[derive(Clone)]
pub(super) struct Ensemble<'a> {
    problem: &'a Problem<'a>,
    sampler: Option<&'a Sampler<'a>>,
    chains: Vec<Chain>,
    proposal: Proposal,
    /// Rare regions dominate the fourth cumulant. So the chains follow the density to a power below 1,
    /// and weights undo that.
    power: f64,
    /// Sweeps between draws.
    thinning: usize,
    /// As in [`Kernel`].
    pub limits: Vec<RangeInclusive<f64>>,
}

/// Equally many batches from each chain, in the order of the chains.
pub(super) struct Draws {
    pub weighted: Points,
    /// The coordinates of each chain's first draws.
    kept: Vec<Vec<f64>>,
}

impl<'a> Ensemble<'a> {
    pub fn new(problem: &'a Problem<'a>, sampling: &Sampling<'a>) -> Self {
        let margins = problem.margins;
        let chains = (0..CHAINS)
            .map(|index| Chain::from_reference(margins, stream(sampling.seed, 1, index)))
            .collect();
        // This costs about the same share of the effective sample in any dimension.
        let tempered = 1.0 - (1.4 / margins.len() as f64).sqrt().min(0.5);
        let (power, thinning) = if sampling.sampler.is_some() { (1.0, 1) } else { (tempered, 2) };
        Self {
            problem,
            sampler: sampling.sampler,
            chains,
            proposal: Proposal::of_reference(margins),
            power,
            thinning,
            limits: Vec::new(),
        }
    }

    /// Spaces the draws further apart, unless they are at the limit.
    pub fn thin_further(&mut self) -> bool {
        self.thinning *= 4;
        self.thinning <= MAX_THINNING
    }

    /// Goes back to an earlier state but for the generators, and returns the chains as they were.
    pub fn retreat(&mut self, earlier: Self) -> Vec<Chain> {
        let abandoned = std::mem::replace(self, earlier).chains;
        self.chains
            .iter_mut()
            .zip(&abandoned)
            .for_each(|(chain, later)| chain.generator = later.generator.clone());
        abandoned
    }

    pub fn mean_log_density(&self) -> f64 {
        self.chains.iter().map(Chain::log_density).sum::<f64>() / CHAINS as f64
    }

    /// At least `count` draws at a new θ. Later proposals follow these draws.
    pub fn begin(&mut self, theta: &[f64], count: usize) -> Result<Draws, Error> {
        let mut draws = Draws { weighted: Points::default(), kept: vec![Vec::new(); CHAINS] };
        self.extend(&mut draws, theta, count)?;
        let points = draws.kept.concat();
        let weights = vec![1.0; points.len() / self.problem.margins.len()];
        self.proposal = Proposal::fit(self.problem.margins, &Pool { points, weights });
        Ok(draws)
    }

    /// At least `count` more draws at the same θ.
    pub fn extend(&mut self, draws: &mut Draws, theta: &[f64], count: usize) -> Result<(), Error> {
        let (problem, thinning, natural) = (self.problem, self.thinning, self.problem.natural(theta));
        let kernel = Kernel::new(problem.model, problem.margins, &natural, &self.proposal);
        let kernel = Kernel { power: self.power, sampler: self.sampler, limits: &self.limits, ..kernel };
        let offset: f64 = natural.iter().zip(&problem.observed.mean).map(|(theta, mean)| theta * mean).sum();
        let (each, d) = (count.div_ceil(CHAINS), problem.margins.len());

        let tasks = self.chains.par_iter_mut().zip(&mut draws.kept).with_max_len(1);
        let results = tasks.map(|(shared, kept)| {
            // Working on a copy keeps neighbouring chains off each other's cache lines.
            let (mut chain, mut points) = (shared.clone(), Vec::with_capacity(each * d));
            kernel.run(&mut chain, if kept.is_empty() { BURN_IN * thinning } else { 0 });
            let mut log_weights = Vec::with_capacity(each);
            for _ in 0..each {
                kernel.resume(&mut chain, thinning);
                points.extend_from_slice(&chain.x);
                log_weights
                    .push((1.0 - kernel.power) * (chain.log_density() - offset) - (chain.exponent - offset));
            }
            *shared = chain;
            if kernel.sampler.is_some() {
                let check = |x| {
                    check_point(problem.margins, &[], 0, x)
                        .map_err(|_| UnnormalisedError::InvalidDraw { point: x.to_vec() })
                };
                points.chunks(d).try_for_each(check)?;
            }
            kept.extend(points.iter().take(KEPT * d - kept.len()));
            Ok(Batch { scores: problem.scores(&points)?, log_weights })
        });
        let new = results.collect::<Vec<Result<Batch, Error>>>();
        let mut batches = std::mem::take(&mut draws.weighted.batches);
        let rounds = batches.len() / CHAINS;
        for (chain, batch) in new.into_iter().enumerate() {
            batches.insert(chain * (rounds + 1) + rounds, batch?);
        }
        draws.weighted = Points::new(batches);
        Ok(())
    }
}

/// The draws' account of the model at one θ.
pub(super) struct Survey {
    /// The mean score, which is 0 at the estimate.
    pub mean: DVector<f64>,
    pub covariance: DMatrix<f64>,
    factor: Cholesky,
    /// The length of `mean` in standard deviations.
    pub distance: f64,
    /// The share of each standardised score's variance that lies between the chains.
    between: DVector<f64>,
}

impl Draws {
    pub fn survey(&mut self, problem: &Problem<'_>, theta: &[f64]) -> Result<Survey, Error> {
        let p = theta.len();
        let mut psi = Taylor::new(p);
        self.weighted.at(theta, psi.parts());
        let (mean, covariance) =
            (DVector::from_row_slice(psi.gradient()), DMatrix::from_row_slice(p, p, psi.information()));
        let factor = Cholesky::of(covariance.as_slice(), 1e-11)
            .map_err(|j| FamilyError::Redundant { name: problem.name(j) })?;
        let (sums, parts, mut between) =
            (self.weighted.batch_sums(), self.weighted.parts(), DVector::zeros(p));
        let rounds = parts.len() / CHAINS;
        for (chain, parts) in parts.chunks(rounds).enumerate() {
            let share: f64 = parts.iter().flat_map(|(_, shares)| *shares).sum();
            let mut deviation = sums.columns(chain * rounds, rounds).column_sum() - &mean * share;
            factor.whiten(deviation.as_mut_slice());
            between += deviation.map(|it| it * it * CHAINS as f64);
        }
        let mut survey = Survey { mean, covariance, factor, distance: 0.0, between };
        survey.distance = survey.standardise(&survey.mean).norm();
        Ok(survey)
    }

    /// The kept draws, with their weights at the last θ.
    pub fn pool(&self, problem: &Problem<'_>) -> Pool {
        let parts = self.weighted.parts();
        let chains = parts.chunks(parts.len() / CHAINS).zip(&self.kept);
        let weights = chains.flat_map(|(parts, kept)| &parts[0].1[..kept.len() / problem.margins.len()]);
        Pool { points: self.kept.concat(), weights: weights.copied().collect() }
    }
}

impl Survey {
    pub fn standardise(&self, scores: &DVector<f64>) -> DVector<f64> {
        let mut standard = scores.clone();
        self.factor.whiten(standard.as_mut_slice());
        standard
    }

    /// The distance that Monte Carlo error alone would give.
    pub fn noise(&self) -> f64 {
        (self.between.sum() / CHAINS as f64).sqrt()
    }

    /// How many standard deviations a point is from the mean.
    pub fn remoteness(&self, scores: &DVector<f64>) -> f64 {
        self.standardise(&(scores - &self.mean)).norm()
    }

    pub fn chains_agree(&self) -> bool {
        self.between.max() <= MAX_BETWEEN
    }

    pub fn poor_mixing(&self, problem: &Problem<'_>) -> UnnormalisedError {
        UnnormalisedError::PoorMixing { statistic: problem.name(self.between.imax()) }
    }

    pub fn no_convergence(&self, problem: &Problem<'_>) -> UnnormalisedError {
        let statistic = problem.name(self.standardise(&self.mean).iamax());
        UnnormalisedError::NoConvergence { statistic, distance: self.distance }
    }
}
