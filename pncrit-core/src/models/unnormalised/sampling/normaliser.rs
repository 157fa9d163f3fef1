//! The normalising constant at the estimate, by importance sampling.

use std::f64::consts::PI;

use nalgebra::DVector;
use rand::RngExt;
use rand_distr::{Open01, StandardNormal};
use rayon::prelude::*;

use super::{Chain, Kernel, Proposal, Random, stream};
use crate::calculus::ln_gamma;
use crate::models::unnormalised::Margin;
use crate::models::unnormalised::margin::pick;
use crate::models::unnormalised::points::Pool;
use crate::models::unnormalised::problem::Problem;

/// The degrees of freedom of the Student t that points are drawn from. It must be even.
const FREEDOM: usize = 12;
const TASK: usize = 2048;
const PARTICLES: usize = 512;
/// An estimate is trusted once its weights are worth this many equal ones.
const ENOUGH: f64 = 300.0;

/// Ψ in terms of the scores, and its standard error.
///
/// Points drawn from a picture of the model suffice unless there are many dependent coordinates. Then
/// particles are annealed from the reference measure, ever more slowly until their weights agree.
pub(super) fn estimate(
    problem: &Problem<'_>,
    seed: u64,
    theta: &[f64],
    pool: &Pool,
    count: usize,
) -> (f64, f64) {
    let (natural, proposal) = (problem.natural(theta), Proposal::fit(problem.margins, pool));
    let kernel = Kernel::new(problem.model, problem.margins, &natural, &proposal);
    let tasks = (0..count.div_ceil(TASK).min(256)).into_par_iter();
    let mut best = Average::of(
        &tasks.flat_map_iter(|task| direct(&kernel, stream(seed, 4, task))).collect::<Vec<f64>>(),
    );
    for steps in [256, 1024, 4096] {
        if best.effective_size < ENOUGH {
            let particles = (0..PARTICLES)
                .into_par_iter()
                .map(|index| annealed(&kernel, steps, stream(seed, 5, steps * PARTICLES + index)));
            let average = Average::of(&particles.collect::<Vec<f64>>());
            best = if average.effective_size > best.effective_size { average } else { best };
        }
    }
    let offset: f64 = natural.iter().zip(&problem.observed.mean).map(|(theta, mean)| theta * mean).sum();
    (best.log_mean - offset, best.error)
}

struct Average {
    log_mean: f64,
    error: f64,
    effective_size: f64,
}

impl Average {
    fn of(log_weights: &[f64]) -> Self {
        let largest = log_weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let weights = log_weights.iter().map(|log| (log - largest).exp());
        let (sum, squares) =
            weights.fold((0.0, 0.0), |(sum, squares), weight| (sum + weight, squares + weight * weight));
        let (count, effective_size) = (log_weights.len() as f64, sum * sum / squares);
        let error = (effective_size.recip() - count.recip()).max(0.0).sqrt();
        Self { log_mean: largest + (sum / count).ln(), error, effective_size }
    }
}

/// The log-weights of one task's points.
fn direct(kernel: &Kernel<'_>, mut generator: Random) -> Vec<f64> {
    let Proposal { continuous, centre, root, frequencies, .. } = kernel.proposal;
    let (freedom, d) = (FREEDOM as f64, continuous.len() as f64);
    let log_peak = ln_gamma(0.5 * (freedom + d))
        - ln_gamma(0.5 * freedom)
        - 0.5 * d * (freedom * PI).ln()
        - root.diagonal().map(f64::ln).sum();
    let constant = kernel.margins.iter().map(Margin::log_constant).sum::<f64>() - log_peak;
    let (mut x, mut standard, mut positions) =
        (vec![0.0; kernel.margins.len()], centre.clone(), DVector::zeros(centre.len()));
    let weigh = |_| {
        let chi_square =
            -2.0 * (0..FREEDOM / 2).map(|_| generator.sample::<f64, _>(Open01)).product::<f64>().ln();
        standard.apply(|z| *z = (freedom / chi_square).sqrt() * generator.sample::<f64, _>(StandardNormal));
        positions.copy_from(centre);
        positions.gemv(1.0, root, &standard, 1.0);
        let mut log_weight = constant + 0.5 * (freedom + d) * (standard.norm_squared() / freedom).ln_1p();
        let mut positions = positions.iter();
        for ((value, margin), frequencies) in x.iter_mut().zip(kernel.margins).zip(frequencies) {
            let position = if frequencies.is_empty() {
                positions.next().copied().unwrap_or(0.0)
            } else {
                let level = pick(frequencies, &mut generator);
                log_weight -= frequencies[level].ln();
                level as f64
            };
            let (located, log_margin) = margin.locate(position);
            (*value, log_weight) = (located, log_weight + log_margin);
        }
        log_weight += kernel.model.exponent(kernel.theta, &x);
        if log_weight.is_finite() { log_weight } else { f64::NEG_INFINITY }
    };
    (0..TASK).map(weigh).collect()
}

/// The log-weight of one particle, as θ grows from 0 in equal steps.
fn annealed(kernel: &Kernel<'_>, steps: usize, generator: Random) -> f64 {
    let mut chain = Chain::from_reference(kernel.margins, generator);
    let (mut theta, mut log_weight) = (kernel.theta.to_vec(), 0.0);
    for step in 1..=steps {
        log_weight += kernel.model.exponent(kernel.theta, &chain.x) / steps as f64;
        theta
            .iter_mut()
            .zip(kernel.theta)
            .for_each(|(part, whole)| *part = whole * step as f64 / steps as f64);
        Kernel { theta: &theta, local_every: 2, ..*kernel }.run(&mut chain, 1);
    }
    log_weight
}
