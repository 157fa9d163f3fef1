//! Looking for mass that the draws missed.

use rand::RngExt;
use rayon::prelude::*;

use super::{Chain, Kernel, Proposal, Random, Sampling, stream};
use crate::Error;
use crate::models::family::solver::Solution;
use crate::models::unnormalised::points::Points;
use crate::models::unnormalised::points::Pool;
use crate::models::unnormalised::problem::Problem;
use crate::models::unnormalised::{Margin, UnnormalisedError};
use crate::numerics::cholesky::Cholesky;

const SCOUTS: usize = 192;
/// Sweeps for a scout to settle, and then for one that looks lost to prove it.
const SWEEPS: [usize; 3] = [24, 72, 300];
/// Draws that must lie as far out as a scout for its region to count as seen.
const SEEN: usize = 8;

/// Fails if the density rises again far from the data, along the axes or other rays.
pub(in crate::models::unnormalised) fn check_tails(
    problem: &Problem<'_>,
    theta: &[f64],
) -> Result<(), UnnormalisedError> {
    let (margins, natural, mut generator) = (problem.margins, problem.natural(theta), stream(0, 2, 0));
    let height = |chain: &Chain| chain.log_density() + problem.model.exponent(&natural, &chain.x);
    let rows: Vec<Chain> = problem
        .landmarks
        .chunks(margins.len())
        .map(|x| Chain::at(margins, x.to_vec(), generator.clone()))
        .collect();
    let highest = rows.iter().map(height).fold(f64::NEG_INFINITY, f64::max);
    let unbounded: Vec<usize> = (0..margins.len()).filter(|&j| !margins[j].is_bounded()).collect();
    let reach = |&j: &usize| {
        let spread = rows.iter().map(|row| (row.x[j] - rows[0].x[j]).abs()).fold(0.0, f64::max);
        1e4 * spread.max(margins[j].locate(1.0).0 - margins[j].locate(0.0).0)
    };
    let reaches: Vec<f64> = unbounded.iter().map(reach).collect();
    for ray in 0..2 * unbounded.len() + 256 * unbounded.len().saturating_sub(1).min(1) {
        let mut x = rows[ray % rows.len()].x.clone();
        for (k, &j) in unbounded.iter().enumerate() {
            let slope = match ray.checked_sub(2 * unbounded.len()) {
                None => f64::from(ray / 2 == k) * [1.0, -1.0][ray % 2],
                Some(_) => generator.random_range(-1.0..1.0),
            };
            let reach = reaches[k];
            let moved = if let Margin::Poisson { .. } = margins[j] {
                (x[j] + slope * reach).round()
            } else {
                x[j] + slope * reach
            };
            x[j] = if margins[j].contains(moved) { moved } else { x[j] };
        }
        if height(&Chain::at(margins, x, generator.clone())) > highest + 10.0 {
            return Err(UnnormalisedError::NotNormalisable);
        }
    }
    Ok(())
}

/// Sends chains out from dispersed starts. Fails if one settles where there are no draws, at a density
/// high enough to move the risk by the requested precision.
pub(super) fn check(
    problem: &Problem<'_>,
    sampling: &Sampling<'_>,
    solver: &Solution,
    weighted: &Points,
    pool: &Pool,
) -> Result<(), Error> {
    let (margins, p, natural) = (problem.margins, problem.p(), problem.natural(&solver.theta));
    let proposal = Proposal::fit(margins, pool);
    let kernel = Kernel { local_every: 2, ..Kernel::new(problem.model, margins, &natural, &proposal) };
    let factor =
        Cholesky::of(solver.psi.information(), 0.0).map_err(|_| UnnormalisedError::NotNormalisable)?;
    let typical = pool.points.chunks(margins.len()).zip(&pool.weights).step_by(7).map(|(x, &weight)| {
        let mut chain = Chain::at(margins, x.to_vec(), stream(0, 0, 0));
        kernel.run(&mut chain, 0);
        (weight * chain.log_density(), weight)
    });
    let (sum, total) = typical.fold((0.0, 0.0), |sums, terms| (sums.0 + terms.0, sums.1 + terms.1));
    let (typical, n) = (sum / total, problem.observed.sample.n as f64);

    let is_lost = |chain: &Chain| {
        let Ok(mut direction) = problem.score(&chain.x) else { return false };
        let square = factor.solve(direction.as_mut_slice());
        // The mode is taken to be as wide as the main one. Its mass enters c1 with the square of its
        // distance, and c2 with the fourth power.
        let effect = (chain.log_density() - typical).exp() * square / p as f64 * (1.0 + square / (4.0 * n));
        let beyond = weighted.batches.iter().flat_map(|batch| {
            let mut reaches = vec![0.0; batch.len()];
            batch.add_exponents(direction.as_slice(), &mut reaches);
            reaches.into_iter().filter(|&reach| reach > 0.7 * square)
        });
        effect > sampling.precision && square > 2.0 * p as f64 + 16.0 && beyond.take(SEEN).count() < SEEN
    };
    let lost = (0..SCOUTS).into_par_iter().find_map_first(|index| {
        let mut chain = dispersed(margins, &proposal, index, stream(sampling.seed, 3, index));
        let stays_lost = SWEEPS.iter().all(|&sweeps| {
            kernel.run(&mut chain, sweeps);
            is_lost(&chain)
        });
        stays_lost.then_some(chain.x)
    });
    lost.map_or(Ok(()), |point| Err(UnnormalisedError::DistantMode { point }.into()))
}

/// A start anywhere in the support. Each scout has its own leaning to high or low values, so that the
/// corners are tried too.
fn dispersed(margins: &[Margin], proposal: &Proposal, index: usize, mut generator: Random) -> Chain {
    let leaning = (index % 9) as f64 / 8.0;
    let reach = [4.0, 12.0, 40.0][index / 9 % 3];
    let mut continuous = proposal.centre.iter().zip(proposal.root.row_iter());
    let positions = margins.iter().map(|margin| {
        let level = (f64::from(generator.random_bool(leaning)) + generator.random_range(0.01..0.99)) / 2.0;
        if let Some(levels) = margin.levels() {
            return (level * levels.len() as f64).floor();
        }
        let (centre, spread) = continuous.next().map_or((0.0, 1.0), |(&centre, row)| (centre, row.norm()));
        match *margin {
            Margin::Beta { low, high, .. } => margin.position(low + level * (high - low)),
            // Around the reference measure as well as the draws, which covers their mirror image.
            Margin::Normal { .. } => (2.0 * level - 1.0) * (reach * spread + 2.0 * centre.abs()),
            _ => centre + (2.0 * level - 1.0) * (reach * spread).min(8.0),
        }
    });
    let positions = positions.collect();
    Chain::at_positions(margins, positions, generator)
}
