//! Uses of the fitted distribution.

use rand::RngExt;
use rayon::prelude::*;

use super::model::Density;
use super::points::Pool;
use super::reference::{check_point, log_reference};
use super::sampling::{Chain, Kernel, Proposal, stream};
use super::{Margin, Sampler, UnnormalisedError};
use crate::error::{Error, check_length, check_limit};

/// Sweeps that turn a point of the pool, which already follows the model, into a fresh draw.
const REFRESHING_SWEEPS: usize = 12;
/// Sweeps that carry it to a conditional distribution.
const CONDITIONING_SWEEPS: usize = 80;
/// The most memory for one call's draws, counted in numbers.
const MAX_DRAWN: usize = 1 << 28;
/// What a draw's own allocation takes, counted in numbers.
const DRAW_OVERHEAD: usize = 6;

/// A fitted model whose normalising constant had to be computed.
#[non_exhaustive]
pub struct Distribution<'a> {
    /// The maximum likelihood estimate.
    pub theta: Vec<f64>,
    /// Ψ(θ̂), with the reference measure normalised.
    pub log_partition: f64,
    /// Its Monte Carlo standard error, which is 0 for a sum or a quadrature.
    pub log_partition_se: f64,
    pub(super) model: &'a dyn Density,
    pub(super) margins: Vec<Margin>,
    pub(super) coordinate_names: Vec<String>,
    pub(super) pool: Pool,
    pub(super) sampler: Option<&'a Sampler<'a>>,
}

impl<'a> Distribution<'a> {
    pub(super) fn unfitted(
        model: &'a dyn Density,
        margins: Vec<Margin>,
        coordinate_names: Vec<String>,
        sampler: Option<&'a Sampler<'a>>,
    ) -> Self {
        let (theta, pool) = (Vec::new(), Pool::default());
        Self {
            theta,
            log_partition: 0.0,
            log_partition_se: 0.0,
            model,
            margins,
            coordinate_names,
            pool,
            sampler,
        }
    }

    /// The log-density at a point: against Lebesgue measure in continuous coordinates, and counting
    /// measure in discrete ones. It is −∞ outside the support.
    ///
    /// # Errors
    /// If the point has the wrong length or is not finite.
    pub fn log_density(&self, x: &[f64]) -> Result<f64, Error> {
        match check_point(&self.margins, &self.coordinate_names, 0, x) {
            Err(Error::Unnormalised(_)) => Ok(f64::NEG_INFINITY),
            Err(error) => Err(error),
            Ok(()) => Ok(match log_reference(&self.margins, x) {
                log_reference if log_reference > f64::NEG_INFINITY => {
                    log_reference + self.model.exponent(&self.theta, x) - self.log_partition
                }
                _ => f64::NEG_INFINITY,
            }),
        }
    }

    /// Each value of a coordinate with categories, and its probability given the other coordinates of
    /// `x`. The likeliest value is the generative classifier's choice. The others may lie outside the
    /// support, since their margins cancel.
    ///
    /// # Errors
    /// If the coordinate has no categories, or the point has the wrong length or is not finite.
    pub fn probabilities(&self, x: &[f64], coordinate: usize) -> Result<Vec<(f64, f64)>, Error> {
        self.check_length(x.len())?;
        let Some(Margin::Categories { values, probabilities }) = self.margins.get(coordinate) else {
            return Err(UnnormalisedError::InvalidCoordinate {
                index: coordinate,
                requirement: "one with categories",
            }
            .into());
        };
        let mut x = x.to_vec();
        let logs = values.iter().zip(probabilities).map(|(&value, probability)| {
            x[coordinate] = value;
            probability.ln() + self.model.exponent(&self.theta, &x)
        });
        let logs: Vec<f64> = logs.collect();
        let log_total = crate::calculus::log_sum_exp(&logs);
        if !log_total.is_finite() {
            return Err(Error::NotFinite { what: "the log-density".into(), row: 0, value: log_total });
        }
        Ok(values.iter().zip(logs).map(|(&value, log)| (value, (log - log_total).exp())).collect())
    }

    /// Draws from the fitted distribution.
    ///
    /// # Errors
    /// If the draws would take more than 2 GiB.
    pub fn draws(&self, count: usize, seed: u64) -> Result<Vec<Vec<f64>>, Error> {
        self.conditional_draws(&vec![None; self.margins.len()], count, seed)
    }

    /// Draws of the coordinates that are `None`, given the others: imputations of missing values. Each
    /// is the end of a short Markov chain of its own.
    ///
    /// # Errors
    /// If `given` has the wrong length or a value outside the support, or the draws would take more than
    /// 2 GiB.
    pub fn conditional_draws(
        &self,
        given: &[Option<f64>],
        count: usize,
        seed: u64,
    ) -> Result<Vec<Vec<f64>>, Error> {
        self.check_length(given.len())?;
        let size = count.saturating_mul(given.len() + DRAW_OVERHEAD);
        check_limit("the memory for the draws, in 8-byte numbers,", size, MAX_DRAWN)?;
        let start = |index: usize| -> Vec<f64> {
            given
                .iter()
                .zip(&self.pool.points[index * given.len()..])
                .map(|(given, &own)| given.unwrap_or(own))
                .collect()
        };
        check_point(&self.margins, &self.coordinate_names, 0, &start(0))?;
        let free: Vec<usize> = (0..given.len()).filter(|&j| given[j].is_none()).collect();
        let (sweeps, sampler) = if free.len() == given.len() {
            (REFRESHING_SWEEPS, self.sampler)
        } else {
            (CONDITIONING_SWEEPS, None)
        };
        let proposal = Proposal::fit(&self.margins, &self.pool);
        let kernel = Kernel {
            sampler,
            free: Some(&free),
            ..Kernel::new(self.model, &self.margins, &self.theta, &proposal)
        };
        let running_total = |total: &mut f64, weight: &f64| {
            *total += weight;
            Some(*total)
        };
        let totals: Vec<f64> = self.pool.weights.iter().scan(0.0, running_total).collect();
        let draw = |index: usize| {
            let mut generator = stream(seed, 0, index);
            let level = generator.random::<f64>() * totals[totals.len() - 1];
            let mut chain =
                Chain::at(&self.margins, start(totals.partition_point(|&total| total < level)), generator);
            kernel.run(&mut chain, sweeps);
            chain.x
        };
        Ok((0..count).into_par_iter().map(draw).collect())
    }

    fn check_length(&self, found: usize) -> Result<(), Error> {
        check_length("the point", found, self.margins.len())
    }
}

impl std::fmt::Debug for Distribution<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Distribution")
            .field("theta", &self.theta)
            .field("log_partition", &self.log_partition)
            .finish_non_exhaustive()
    }
}
