//! What each unit contributes to c1: the source of the risk's sampling error, and of the signs of a heavy tail.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nalgebra::{DMatrix, DVector};

use super::Sample;
use crate::kernels::{dot, vectorize};

/// A unit is heavy if its share of c1, or its leverage, is this many times the mean. Every sample near the
/// required size has dozens of units at this level, so the lighter ones need not be known one by one.
const HEAVY: f64 = 5.0;

/// The spread over the units of their influence on c1, by the infinitesimal jackknife. In a table c1
/// is constant, and the influence is on c2/n.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Influence {
    /// The variance of the influence values: n times the sampling variance of c1.
    pub variance: f64,
    /// Their standardised third moment.
    pub skewness: f64,
}

impl Influence {
    /// From the means over the units of the influence values, their squares and their cubes.
    pub(crate) fn from_moments(mean: f64, square: f64, cube: f64) -> Self {
        let variance = square - mean * mean;
        let cubed_spread = variance * variance.sqrt();
        if variance <= 0.0 || cubed_spread == 0.0 {
            return Self::default();
        }
        Self { variance, skewness: (cube - mean * (3.0 * variance + mean * mean)) / cubed_spread }
    }
}

/// A unit that counts for far more than most.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Heavy {
    pub unit: usize,
    /// The chance that one draw from the sample is this unit.
    pub probability: f64,
    /// ½ sᵀ W s for the unit's score s. The mean of these shares is c1.
    pub share: f64,
    /// Its influence on c1, up to a small constant.
    pub influence: f64,
    /// The size of a sample in which this unit alone would move the estimate by a standard deviation of
    /// the model, or determine a parameter: the larger of twice its share and its leverage.
    pub reach: f64,
    /// n times its leverage, or 0 where the units have no predictors.
    pub leverage: f64,
}

/// What the units contribute to a fit.
#[derive(Clone, Debug, Default)]
pub(crate) struct Contributions {
    pub influence: Influence,
    /// The mean of the squared shares, and the largest share.
    pub mean_squared_share: f64,
    pub largest_share: f64,
    /// In the order of the units.
    pub heavy: Vec<Heavy>,
    /// Each row's log-likelihood up to a constant, where it is known, for comparing models in pairs.
    pub log_likelihoods: Vec<f64>,
    /// With clusters or sampling weights: c1 for independent rows from the same population.
    pub c1_of_rows: Option<f64>,
}

/// What a row would contribute if it were a unit, apart from moving the estimate.
#[derive(Clone, Copy)]
pub(crate) struct RowTerms {
    pub share: f64,
    pub influence: f64,
    pub leverage: f64,
}

impl RowTerms {
    /// The sums that are kept for each unit.
    pub const LENGTH: usize = 3;

    /// The part of the influence that adds up over the rows of a unit. It is through Gt and Gs, and the row's
    /// weight counts in the denominator of Gs too.
    #[inline]
    pub fn additive(self, c1: f64) -> f64 {
        self.influence - self.share - c1
    }

    /// Adds the row to the sums of its unit.
    #[inline]
    pub fn add(self, sample: Sample<'_>, row: usize, c1: f64, sums: &mut [f64]) {
        let (sums, scale) = (&mut sums[Self::LENGTH * sample.unit_of(row)..], sample.scale(row));
        sums.iter_mut()
            .zip([self.share, self.additive(c1), self.leverage])
            .for_each(|(sum, term)| *sum += scale * term);
    }
}

/// Sums up what the units contribute, a block at a time and on any threads: first their shares, and then
/// their influence values. The sums go to a slice of [`Tally::SUMS`] numbers, which a pass adds up in order.
pub(crate) struct Tally<'a> {
    sample: Sample<'a>,
    /// The share and the leverage from which a unit is heavy.
    limits: [f64; 2],
    /// The largest share, and the heavy units of each block under its first unit.
    found: Mutex<(f64, BTreeMap<usize, Vec<Heavy>>)>,
}

impl<'a> Tally<'a> {
    /// Of the squared shares, and of the influence values, their squares and their cubes.
    pub const SUMS: usize = 4;

    pub fn new(sample: Sample<'a>, c1: f64, p: usize) -> Self {
        Self { sample, limits: [HEAVY * c1, HEAVY * p as f64], found: Mutex::default() }
    }

    fn found(&self) -> MutexGuard<'_, (f64, BTreeMap<usize, Vec<Heavy>>)> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the units from `first` on. Where they differ in their predictors, `leverages` has n times each
    /// one's leverage, whose mean is about p.
    pub fn add_shares(&self, first: usize, shares: &[f64], leverages: Option<&[f64]>, sums: &mut [f64]) {
        /// Heavy units are few, so whole runs are ruled out at once, by a maximum that vectorises.
        const RUN: usize = 16;
        let (len, weights) = (shares.len(), self.sample.copies().map(|weights| &weights[first..]));
        sums[0] +=
            weights.map_or_else(|| dot(len, [shares; 2]), |weights| dot(len, [weights, shares, shares]));
        let (mut largest_share, mut heavy) = (self.found().0, Vec::new());
        vectorize(
            #[inline(always)]
            || {
                for (start, run) in (0..).step_by(RUN).zip(shares.chunks(RUN)) {
                    let leverage = leverages.map_or(0.0, |all| largest(&all[start..][..run.len()]));
                    if largest(run) <= self.limits[0].min(largest_share) && leverage <= self.limits[1] {
                        continue;
                    }
                    for at in (start..start + run.len()).filter(|&at| weights.is_none_or(|all| all[at] > 0.0))
                    {
                        let (unit, share, leverage) =
                            (first + at, shares[at], leverages.map_or(0.0, |all| all[at]));
                        largest_share = largest_share.max(share);
                        if share > self.limits[0] || leverage > self.limits[1] {
                            let (probability, reach) =
                                (self.sample.probability(unit), leverage.max(2.0 * share));
                            heavy.push(Heavy { unit, probability, share, influence: 0.0, reach, leverage });
                        }
                    }
                }
            },
        );
        let mut found = self.found();
        found.0 = found.0.max(largest_share);
        found.1.extend((!heavy.is_empty()).then_some((first, heavy)));
    }

    /// Takes the influence values of a block whose shares have been taken.
    pub fn add_influences(&self, first: usize, values: &[f64], sums: &mut [f64]) {
        let len = values.len();
        let powers = match self.sample.copies().map(|weights| &weights[first..]) {
            None => [dot(len, [values]), dot(len, [values; 2]), dot(len, [values; 3])],
            Some(w) => {
                [dot(len, [w, values]), dot(len, [w, values, values]), dot(len, [w, values, values, values])]
            }
        };
        sums[1..].iter_mut().zip(powers).for_each(|(total, sum)| *total += sum);
        self.found()
            .1
            .get_mut(&first)
            .into_iter()
            .flatten()
            .for_each(|it| it.influence = values[it.unit - first]);
    }

    pub fn finish(self, sums: [f64; 4], log_likelihoods: Vec<f64>) -> Contributions {
        let [mean_squared_share, mean, square, cube] = sums.map(|sum| sum / self.sample.n as f64);
        let (largest_share, heavy) = std::mem::take(&mut *self.found());
        // Where c1 is a constant, as for a Bernoulli model, only rounding is left of the influence.
        let is_rounding = square.sqrt() < 1e-13 * self.limits[0];
        let influence =
            if is_rounding { Influence::default() } else { Influence::from_moments(mean, square, cube) };
        let heavy = heavy.into_values().flatten().collect();
        Contributions {
            influence,
            mean_squared_share,
            largest_share,
            heavy,
            log_likelihoods,
            c1_of_rows: None,
        }
    }

    /// From every unit's share, influence and leverage.
    pub fn all(
        sample: Sample<'a>,
        c1: f64,
        p: usize,
        [shares, influences, leverages]: [&[f64]; 3],
    ) -> Contributions {
        let (tally, mut sums) = (Self::new(sample, c1, p), [0.0; Tally::SUMS]);
        tally.add_shares(0, shares, Some(leverages), &mut sums);
        tally.add_influences(0, influences, &mut sums);
        tally.finish(sums, Vec::new())
    }

    /// From the units' sums of [`RowTerms`]. `scores` has a column s for each unit and `images` has W s, and
    /// `sensitivity` is A times the gradient of c1.
    pub fn of_units(
        sample: Sample<'a>,
        c1: f64,
        [scores, images]: [&DMatrix<f64>; 2],
        sensitivity: &DVector<f64>,
        sums: &[f64],
        log_likelihoods: Vec<f64>,
    ) -> Contributions {
        let (sums, moves) = (sums.as_chunks::<{ RowTerms::LENGTH }>().0, scores.tr_mul(sensitivity));
        let shares = Vec::from_fn(sums.len(), |unit| 0.5 * scores.column(unit).dot(&images.column(unit)));
        let influences = Vec::from_fn(sums.len(), |unit| shares[unit] + sums[unit][1] + c1 + moves[unit]);
        let leverages = Vec::from_fn(sums.len(), |unit| sums[unit][2]);
        let c1_of_rows = Some((0..sums.len()).map(|unit| sample.probability(unit) * sums[unit][0]).sum());
        let found = Self::all(sample, c1, scores.nrows(), [&shares, &influences, &leverages]);
        Contributions { log_likelihoods, c1_of_rows, ..found }
    }
}

/// The largest of some numbers, or 0. Those from 0 up are ordered as their bits are.
#[inline(always)]
fn largest(values: &[f64]) -> f64 {
    f64::from_bits(
        values.iter().fold(0, |most, value| value.to_bits().cast_signed().max(most)).cast_unsigned(),
    )
}
