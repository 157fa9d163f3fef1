//! The built-in Markov chain: Metropolis–Hastings, one coordinate at a time.
//!
//! Most proposals come from a Student t about the regression of a coordinate on the others, which is
//! nearly a Gibbs step and whose tails reach far. The rest are local steps of any length, for shapes
//! that the regression misses.

use std::ops::RangeInclusive;

use nalgebra::DVector;
use rand::RngExt;
use rand_distr::{Open01, StandardNormal};

use super::proposal::{Proposal, finite_position};
use super::{Random, Sampler};
use crate::models::unnormalised::Margin;
use crate::models::unnormalised::margin::pick;
use crate::models::unnormalised::model::Density;

/// One sweep in this many takes local steps.
const LOCAL_EVERY: usize = 6;

#[derive(Clone)]
pub(in crate::models::unnormalised) struct Chain {
    pub x: Vec<f64>,
    positions: Vec<f64>,
    /// Each margin's log-density at its position.
    log_margins: Vec<f64>,
    /// θ·ξ(x), as of the last run.
    pub exponent: f64,
    sweeps: usize,
    pub generator: Random,
}

impl Chain {
    pub fn at(margins: &[Margin], x: Vec<f64>, generator: Random) -> Self {
        let positions = margins.iter().zip(&x).map(|(margin, &x)| finite_position(margin, x)).collect();
        Self { x, ..Self::at_positions(margins, positions, generator) }
    }

    pub fn at_positions(margins: &[Margin], positions: Vec<f64>, generator: Random) -> Self {
        let (x, log_margins) =
            margins.iter().zip(&positions).map(|(margin, &position)| margin.locate(position)).unzip();
        Self { x, positions, log_margins, exponent: 0.0, sweeps: 0, generator }
    }

    /// A chain that starts from a draw of the reference measure.
    pub fn from_reference(margins: &[Margin], mut generator: Random) -> Self {
        let positions = margins.iter().map(|margin| margin.draw(&mut generator)).collect();
        Self::at_positions(margins, positions, generator)
    }

    /// The log-density of the positions, up to a constant.
    pub fn log_density(&self) -> f64 {
        self.exponent + self.log_margins.iter().sum::<f64>()
    }
}

/// Moves that preserve the model's density, raised to a `power`.
pub(in crate::models::unnormalised) struct Kernel<'a> {
    pub model: &'a dyn Density,
    pub margins: &'a [Margin],
    /// The coefficients of the statistics themselves.
    pub theta: &'a [f64],
    pub proposal: &'a Proposal,
    pub power: f64,
    /// The coordinates that move, in order, or `None` for all.
    pub free: Option<&'a [usize]>,
    /// Replaces the built-in moves, at a power of 1.
    pub sampler: Option<&'a Sampler<'a>>,
    pub local_every: usize,
    /// The values that each coordinate is confined to, or nothing.
    pub limits: &'a [RangeInclusive<f64>],
}

impl<'a> Kernel<'a> {
    pub fn new(
        model: &'a dyn Density,
        margins: &'a [Margin],
        theta: &'a [f64],
        proposal: &'a Proposal,
    ) -> Self {
        Self {
            model,
            margins,
            theta,
            proposal,
            power: 1.0,
            free: None,
            sampler: None,
            local_every: LOCAL_EVERY,
            limits: &[],
        }
    }

    /// Takes sweeps from wherever the chain is, even if it last ran under another θ.
    pub fn run(&self, chain: &mut Chain, sweeps: usize) {
        chain.exponent = self.model.exponent(self.theta, &chain.x);
        self.resume(chain, sweeps);
    }

    /// Takes further sweeps after [`Self::run`].
    pub fn resume(&self, chain: &mut Chain, sweeps: usize) {
        match self.sampler {
            None => (0..sweeps).for_each(|_| self.sweep(chain)),
            Some(sampler) => {
                (0..sweeps).for_each(|_| sampler(self.theta, &mut chain.x, &mut chain.generator));
                chain.exponent = self.model.exponent(self.theta, &chain.x);
            }
        }
    }

    fn sweep(&self, chain: &mut Chain) {
        chain.sweeps += 1;
        let (is_local, mut k) = (chain.sweeps.is_multiple_of(self.local_every), 0);
        for (j, frequencies) in self.proposal.frequencies.iter().enumerate() {
            let is_free = self.free.is_none_or(|free| free.binary_search(&j).is_ok());
            if frequencies.is_empty() {
                if is_free {
                    let (position, odds) = if is_local {
                        self.local_step(chain, j, k)
                    } else {
                        self.regression_step(chain, j, k)
                    };
                    self.consider(chain, j, position, odds);
                }
                k += 1;
            } else if is_free {
                let (old, new) = (chain.positions[j] as usize, pick(frequencies, &mut chain.generator));
                if new != old {
                    self.consider(chain, j, new as f64, frequencies[old] / frequencies[new]);
                }
            }
        }
        if self.proposal.is_ridge {
            self.joint_step(chain);
        }
    }

    /// A position for coordinate `j`, the `k`th continuous one, and the odds of proposing the way back.
    #[inline]
    fn regression_step(&self, chain: &mut Chain, j: usize, k: usize) -> (f64, f64) {
        let Proposal { continuous, centre, regressions, residual_spreads, .. } = self.proposal;
        let slopes = &regressions.as_slice()[k * continuous.len()..];
        let others = continuous.iter().zip(centre.as_slice()).zip(slopes);
        let mean = centre[k]
            + others.map(|((&i, centre), slope)| slope * (chain.positions[i] - centre)).sum::<f64>();
        // With two degrees of freedom, the t distribution's quantiles and density need only square roots.
        let (level, scale): (f64, f64) = (chain.generator.sample(Open01), 0.85 * residual_spreads[k]);
        let (old, new) =
            ((chain.positions[j] - mean) / scale, (2.0 * level - 1.0) / (2.0 * level * (1.0 - level)).sqrt());
        let ratio = (2.0 + new * new) / (2.0 + old * old);
        (mean + scale * new, ratio * ratio.sqrt())
    }

    fn local_step(&self, chain: &mut Chain, j: usize, k: usize) -> (f64, f64) {
        let length =
            6.0 * self.proposal.residual_spreads[k] * chain.generator.random_range(-1.0..1.0_f64).powi(3);
        (chain.positions[j] + length, 1.0)
    }

    #[inline]
    fn consider(&self, chain: &mut Chain, j: usize, position: f64, odds: f64) {
        let (value, log_margin) = self.margins[j].locate(position);
        if self.limits.get(j).is_some_and(|limits| !limits.contains(&value)) {
            return;
        }
        let exponent = self.model.moved_exponent(self.theta, &mut chain.x, chain.exponent, j, value);
        if self.accepts(chain, (exponent - chain.exponent) + (log_margin - chain.log_margins[j]), odds) {
            (chain.x[j], chain.positions[j], chain.log_margins[j], chain.exponent) =
                (value, position, log_margin, exponent);
        }
    }

    /// Far positions overflow or round onto the end of the support, and are refused.
    #[inline]
    fn accepts(&self, chain: &mut Chain, rise: f64, odds: f64) -> bool {
        chain.generator.random::<f64>() < (self.power * rise).exp() * odds && rise.is_finite()
    }

    /// Moves all continuous coordinates at once, by a step that preserves the fitted normal distribution.
    fn joint_step(&self, chain: &mut Chain) {
        let Proposal { continuous, centre, root, .. } = self.proposal;
        if self.free.is_some_and(|free| continuous.iter().any(|j| !free.contains(j))) {
            return;
        }
        let mut old = DVector::from_fn(continuous.len(), |k, _| chain.positions[continuous[k]] - centre[k]);
        root.solve_lower_triangular_unchecked_mut(&mut old);
        let fresh: f64 = chain.generator.random();
        let new = old.map(|z| {
            (1.0 - fresh * fresh).sqrt() * z + fresh * chain.generator.sample::<f64, _>(StandardNormal)
        });
        let mut moved = chain.clone();
        for (&j, &position) in continuous.iter().zip(&(centre + root * &new)) {
            moved.positions[j] = position;
            (moved.x[j], moved.log_margins[j]) = self.margins[j].locate(position);
        }
        if self.limits.iter().zip(&moved.x).any(|(limits, value)| !limits.contains(value)) {
            return;
        }
        moved.exponent = self.model.exponent(self.theta, &moved.x);
        let odds = (0.5 * (new.norm_squared() - old.norm_squared())).exp();
        if self.accepts(chain, moved.log_density() - chain.log_density(), odds) {
            *chain = Chain { generator: chain.generator.clone(), ..moved };
        }
    }
}
