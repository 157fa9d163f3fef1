//! Monte Carlo maximum likelihood.
//!
//! A search moves θ from 0 in steps that the draws at the last θ can vouch for. One final sample then
//! gives the estimate, by reweighting, and all the cumulants. It grows until the risk is precise enough.

mod chain;
mod ensemble;
mod modes;
mod normaliser;
mod proposal;
mod search;

use std::ops::RangeInclusive;

pub(super) use self::chain::{Chain, Kernel};
use self::ensemble::{Draws, Ensemble, Survey};
pub(super) use self::modes::check_tails;
pub(super) use self::proposal::Proposal;
use super::UnnormalisedError;

use super::expansion;
use super::problem::{Problem, Solution};
pub(super) use super::reference::stream;
use crate::Error;
use crate::formulas::Divergence;
use crate::formulas::draws::ample_draws;
use crate::models::family::cumulants::Expanded;
use crate::models::family::solver;
use crate::numerics::random::Random;

/// The most scores held, which take 201 MB.
const MAX_SCORES: usize = 3 << 23;
/// The fewest draws in a final sample. Fewer would miss the tails, and so understate their own error.
const MIN_DRAWS: usize = 32_768;
/// How many parts of the sample are analysed alone, to find the bias and the error.
const PARTS: RangeInclusive<usize> = 10..=20;
/// How far, in squared standard deviations, the estimate may be from where the final sample was drawn.
const MAX_SHIFT: f64 = 0.25;
/// How often a final sample may be begun afresh.
const MAX_ATTEMPTS: usize = 8;

/// A sampler of your own, called as `sampler(theta, x, generator)`. It replaces the point `x` with an
/// independent draw from the model at θ, or moves it by a Markov step that preserves that model.
pub type Sampler<'a> = dyn Fn(&[f64], &mut [f64], &mut Random) + Sync + 'a;

/// How far a fit has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// θ is on its way from 0.
    Searching {
        /// The steps taken.
        step: usize,
        /// The distance between the model's mean statistics and the data's, in standard deviations.
        distance: f64,
    },
    /// The final sample is growing.
    Refining {
        /// Its size.
        draws: usize,
        /// The size that the requested precision seems to need.
        needed: usize,
    },
    /// The fit is being checked for distant modes, and normalised.
    Checking,
}

/// The settings for models whose cumulants come from draws.
#[derive(Clone, Copy)]
pub struct Sampling<'a> {
    /// It fixes the result, whatever the number of threads.
    pub seed: u64,
    /// The Monte Carlo standard error to reach, as a share of the risk: 0.003 unless set.
    pub precision: f64,
    /// Whether to sum or integrate instead, where that is possible: true unless set.
    pub exact: bool,
    /// A sampler to use in place of the built-in one.
    pub sampler: Option<&'a Sampler<'a>>,
    /// Called after each stage.
    pub progress: Option<&'a (dyn Fn(Progress) + Sync)>,
}

impl Default for Sampling<'_> {
    fn default() -> Self {
        Self { seed: 0, precision: 0.003, exact: true, sampler: None, progress: None }
    }
}

impl Sampling<'_> {
    pub(super) fn check(&self) -> Result<(), Error> {
        if self.precision > 0.0 && self.precision < 1.0 {
            return Ok(());
        }
        Err(Error::InvalidOption {
            name: "the precision",
            value: self.precision,
            requirement: "between 0 and 1",
        })
    }

    fn report(&self, progress: Progress) {
        self.progress.inspect(|callback| callback(progress));
    }
}

pub(super) fn fit(
    problem: &Problem<'_>,
    sampling: &Sampling<'_>,
    divergence: Divergence,
) -> Result<(Solution, Expanded), Error> {
    let mut ensemble = Ensemble::new(problem, sampling);
    let mut theta = search::approach(problem, &mut ensemble, sampling)?;
    let mut failure = UnnormalisedError::NotNormalisable;
    for _ in 0..MAX_ATTEMPTS {
        match refine(problem, sampling, divergence, &mut ensemble, &theta)? {
            Refined::Done(done) => return Ok(*done),
            Refined::Disputed(error) => {
                failure = error;
                if !ensemble.thin_further() {
                    break;
                }
            }
            Refined::Missed(error, nearer) => (failure, theta) = (error, nearer),
        }
    }
    check_tails(problem, &theta)?;
    Err(failure.into())
}

/// How an attempt at a final sample ended. An error here is the one to give if no later attempt succeeds.
enum Refined {
    Done(Box<(Solution, Expanded)>),
    /// The chains disagree.
    Disputed(UnnormalisedError),
    /// The estimate is too far away to reweight to, and this θ is nearer.
    Missed(UnnormalisedError, Vec<f64>),
}

/// Draws at `theta` until the risk is precise enough.
fn refine(
    problem: &Problem<'_>,
    sampling: &Sampling<'_>,
    divergence: Divergence,
    ensemble: &mut Ensemble<'_>,
    theta: &[f64],
) -> Result<Refined, Error> {
    let (p, mut estimate) = (problem.p(), theta.to_vec());
    let most = (MAX_SCORES / (p + 2)).max(MIN_DRAWS);
    let mut draws = ensemble.begin(theta, MIN_DRAWS)?;
    // The risk's Monte Carlo variance times the number of draws, at the last stage.
    let mut earlier = 0.0_f64;
    loop {
        // The covariance was regular in the search, so only runaway chains can have spoilt it.
        let survey = draws.survey(problem, &estimate).map_err(|_| UnnormalisedError::NotNormalisable)?;
        if !survey.chains_agree() {
            return Ok(Refined::Disputed(survey.poor_mixing(problem)));
        }
        if survey.distance.powi(2) > MAX_SHIFT {
            let (nearer, _) = search::advance(problem, &mut draws.weighted, None, &survey, &estimate, 1.0)?;
            return Ok(Refined::Missed(survey.no_convergence(problem), nearer));
        }
        // A sample too small for its parts to be analysed alone costs a jackknife, which is dearer than
        // drawing several times as many.
        let size = draws.weighted.len();
        let squares: f64 = draws.weighted.probabilities.iter().map(|share| share * share).sum();
        let parts = (p as f64 / survey.noise().powi(2)).min(squares.recip()) / (1.2 * ample_draws(p) as f64);
        let mut needed = (size as f64 * 1.15 * *PARTS.start() as f64 / parts) as usize;
        if parts >= *PARTS.start() as f64 || needed > most.min(8 * MIN_DRAWS) {
            let solver = problem.solve(&mut draws.weighted, &estimate)?;
            let parts = (parts as usize).clamp(*PARTS.start(), *PARTS.end());
            let mut expansion = expansion::sampled(problem, &draws.weighted, divergence, parts)?;
            // Stopping at the first small error would favour the samples that understate theirs, so an
            // error that falls faster than the draws explain is only half believed.
            let own = expansion.risk_mc_se.powi(2) * size as f64;
            expansion.risk_mc_se = (own.max(own.midpoint(earlier)) / size as f64).sqrt();
            earlier = own;
            let shortfall =
                (expansion.relative_error(problem.observed.sample.n) / sampling.precision).powi(2);
            if shortfall <= 1.0 || size >= most {
                sampling.report(Progress::Refining { draws: size, needed: size });
                return Ok(Refined::Done(Box::new((
                    conclude(problem, sampling, solver, draws, &survey)?,
                    expansion,
                ))));
            }
            // The error of a small sample is itself rough, so the sample grows in stages.
            needed = ((size as f64 * (1.1 * shortfall).min(6.0)) as usize).min(most);
            estimate = solver.theta;
        }
        sampling.report(Progress::Refining { draws: size, needed });
        ensemble.extend(&mut draws, theta, needed - size)?;
    }
}

/// Checks that the final sample has missed nothing, and normalises the model.
fn conclude(
    problem: &Problem<'_>,
    sampling: &Sampling<'_>,
    solver: solver::Solution,
    draws: Draws,
    survey: &Survey,
) -> Result<Solution, Error> {
    sampling.report(Progress::Checking);
    let pool = draws.pool(problem);
    check_tails(problem, &solver.theta)?;
    modes::check(problem, sampling, &solver, &draws.weighted, &pool)?;
    let (log_partition, log_partition_se) =
        normaliser::estimate(problem, sampling.seed, &solver.theta, &pool, draws.weighted.len() / 2);
    Ok(Solution {
        theta: solver.theta,
        noise: survey.noise(),
        log_partition,
        log_partition_se,
        weighted: draws.weighted,
        pool,
    })
}
