//! Units that have been checked against their rows.
//!
//! The rows' weights add up to the number of units, so a mean over the units of a sum over their rows is a
//! weighted mean over the rows. A unit's index is its row's, unless there are clusters.

use std::sync::OnceLock;

use nalgebra::DMatrix;

use super::{Fingerprint, UnitsError};
use crate::error::{Error, check_limit};
use crate::kernels::dot;
use crate::numerics::random::RowSampler;

/// The most numbers in the scores of all units, which take 2 GiB.
const MAX_SCORES: usize = 1 << 28;

/// The clusters that have any weight.
#[derive(Debug)]
pub(crate) struct Clusters {
    /// Each row's cluster. A row without weight has any.
    pub of_row: Vec<u32>,
    /// The rows that have weight, cluster by cluster.
    pub order: Vec<u32>,
    /// Where each cluster ends in that order.
    pub ends: Vec<usize>,
}

impl Clusters {
    pub(super) fn new(mut of_row: Vec<u32>, weights: &[f64]) -> Self {
        let present = || (0..weights.len()).filter(|&row| weights[row] > 0.0);
        let mut sizes = vec![0; of_row.iter().max().map_or(0, |&last| last as usize + 1)];
        present().for_each(|row| sizes[of_row[row] as usize] += 1);
        // Each end begins as its cluster's start, and moves on as the rows are placed.
        let (mut ends, mut total) = (Vec::<usize>::new(), 0);
        let renumbered = Vec::from_iter(sizes.into_iter().map(|size: usize| {
            ends.extend((size > 0).then_some(total));
            total += size;
            ends.len().saturating_sub(1) as u32
        }));
        of_row.iter_mut().for_each(|code| *code = renumbered[*code as usize]);
        let mut order = vec![0; total];
        for row in present() {
            let end = &mut ends[of_row[row] as usize];
            order[*end] = row as u32;
            *end += 1;
        }
        Self { of_row, order, ends }
    }

    pub fn members(&self, cluster: usize) -> &[u32] {
        &self.order[self.ends[..cluster].last().copied().unwrap_or(0)..self.ends[cluster]]
    }

    /// Refuses a factor with this many `levels` if none of them spans two clusters.
    pub fn check_factor(
        &self,
        term: &str,
        levels: usize,
        level: impl Fn(usize) -> usize,
    ) -> Result<(), Error> {
        let mut first_clusters = vec![None; levels];
        let spans = self.order.iter().any(|&row| {
            let cluster = self.of_row[row as usize];
            *first_clusters[level(row as usize)].get_or_insert(cluster) != cluster
        });
        Ok(spans.ok_or_else(|| UnitsError::NestedFactor { term: term.into() })?)
    }
}

/// Clusters, unequal sampling weights, or both: the cases in which a unit's likelihood is not a row's.
#[derive(Debug)]
pub(crate) struct Grouping<'a> {
    n: u64,
    /// The rows that have weight, each as often as its frequency says.
    observations: u64,
    weights: Vec<f64>,
    frequencies: Option<&'a [f64]>,
    clusters: Option<Clusters>,
    /// How many units each row is, unless all are one.
    copies: Option<Vec<f64>>,
    /// The weights over those copies.
    scales: OnceLock<Vec<f64>>,
}

impl<'a> Grouping<'a> {
    /// `weights` include the frequencies, and have any scale.
    pub(super) fn new(
        mut weights: Vec<f64>,
        frequencies: Option<&'a [f64]>,
        clusters: Option<Clusters>,
    ) -> Self {
        let count = |row: usize| f64::from(weights[row] > 0.0) * frequencies.map_or(1.0, |all| all[row]);
        let observations = (0..weights.len()).map(count).sum::<f64>() as u64;
        let has_copies = clusters.is_none() && (0..weights.len()).any(|row| count(row) != 1.0);
        let copies = has_copies.then(|| Vec::from_fn(weights.len(), count));
        let n = clusters.as_ref().map_or(observations, |it| it.ends.len() as u64);
        let total = Sample { rows: weights.len(), n, weights: None, grouping: None }.total(&weights);
        weights.iter_mut().for_each(|weight| *weight *= n as f64 / total);
        Self { n, observations, weights, frequencies, clusters, copies, scales: OnceLock::new() }
    }

    pub(super) fn sample(&self) -> Sample<'_> {
        Sample { rows: self.weights.len(), n: self.n, weights: Some(&self.weights), grouping: Some(self) }
    }

    /// The factor on each row's log-likelihood in that of its unit.
    pub fn scales(&self) -> &[f64] {
        let Some(copies) = &self.copies else { return &self.weights };
        self.scales.get_or_init(|| Vec::from_fn(copies.len(), |row| self.weights[row] / copies[row].max(1.0)))
    }
}

/// The rows of a sample, and the units that they make up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample<'a> {
    /// The number of rows as stored.
    pub rows: usize,
    /// The number of units.
    pub n: u64,
    /// What each row counts for in the likelihood. They add up to `n`.
    pub weights: Option<&'a [f64]>,
    pub grouping: Option<&'a Grouping<'a>>,
}

impl<'a> Sample<'a> {
    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// How many observations a row stands for.
    #[inline]
    pub fn count(&self, row: usize) -> u64 {
        match self.grouping {
            Some(it) if it.weights[row] > 0.0 => it.frequencies.map_or(1, |all| all[row] as u64),
            _ => self.weight(row) as u64,
        }
    }

    /// The rows that have any weight.
    #[inline]
    pub fn present(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.rows).filter(|&row| self.weight(row) > 0.0)
    }

    pub fn clusters(&self) -> Option<&'a Clusters> {
        self.grouping?.clusters.as_ref()
    }

    /// The mean number of observations in a unit.
    pub fn unit_size(&self) -> f64 {
        self.grouping.map_or(1.0, |it| it.observations as f64 / it.n as f64)
    }

    /// About how many rows a unit is stored as.
    pub fn rows_in_unit(&self) -> usize {
        self.rows.div_ceil(self.distinct())
    }

    /// The number of units as stored, each of which may have several copies or none.
    pub fn distinct(&self) -> usize {
        self.clusters().map_or(self.rows, |clusters| clusters.ends.len())
    }

    /// How often each of those occurs, unless all occur once. They add up to `n`.
    pub fn copies(&self) -> Option<&'a [f64]> {
        self.grouping.map_or(self.weights, |it| it.copies.as_deref())
    }

    /// The chance that one draw is this unit.
    pub fn probability(&self, unit: usize) -> f64 {
        self.copies().map_or(1.0, |copies| copies[unit]) / self.n as f64
    }

    #[inline]
    pub fn unit_of(&self, row: usize) -> usize {
        self.clusters().map_or(row, |clusters| clusters.of_row[row] as usize)
    }

    /// As in [`Grouping::scales`].
    #[inline]
    pub fn scale(&self, row: usize) -> f64 {
        self.grouping.map_or(1.0, |it| it.scales()[row])
    }

    /// The rows of a unit that have any weight.
    pub fn members(&self, unit: usize) -> impl Iterator<Item = usize> + use<'a> {
        let listed = self.clusters().map_or(&[][..], |clusters| clusters.members(unit));
        let own = (listed.is_empty() && self.weight(unit) > 0.0).then_some(unit);
        listed.iter().map(|&row| row as usize).chain(own)
    }

    /// Replaces `rows` with those of some units.
    pub fn list_rows(&self, units: &[u32], rows: &mut Vec<u32>) {
        rows.clear();
        units.iter().for_each(|&unit| rows.extend(self.members(unit as usize).map(|row| row as u32)));
    }

    /// Each unit's sum of a `value` of its rows, scaled as their log-likelihoods are.
    pub fn unit_sums(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut sums = vec![0.0; self.distinct()];
        self.present().for_each(|row| sums[self.unit_of(row)] += self.scale(row) * value(row));
        sums
    }

    /// Refuses to hold `p` numbers for each unit, if they are too many.
    pub fn allow_scores(&self, p: usize) -> Result<(), Error> {
        check_limit("the units times the parameters", self.distinct() * p, MAX_SCORES)
    }

    /// G, from a column for each unit.
    pub fn mean_square(&self, scores: &DMatrix<f64>) -> DMatrix<f64> {
        scores * scores.transpose().map_with_location(|unit, _, score| self.probability(unit) * score)
    }

    /// The weighted sum of one value for each row, in blocks so that rounding does not grow with the rows.
    pub fn total(&self, values: &[f64]) -> f64 {
        let of_block = |(first, values): (usize, &[f64])| match self.weights {
            None => dot(values.len(), [values]),
            Some(weights) => dot(values.len(), [values, &weights[first..]]),
        };
        (0..).step_by(1024).zip(values.chunks(1024)).map(of_block).sum()
    }

    /// Refuses a model with as many parameters as there are observations.
    pub fn allow(&self, p: usize) -> Result<(), Error> {
        let n = (self.n as f64 * self.unit_size()).round() as u64;
        (n > p as u64).ok_or(Error::TooFewRows { n, p })
    }

    /// Lets a fingerprint of the rows tell other clusters and sampling weights from these.
    pub fn mark(&self, mut fingerprint: Fingerprint) -> Fingerprint {
        if self.grouping.is_some() {
            // Single precision hides the rounding that the weights' scale and order leave.
            for (unit, weight) in self.unit_sums(|_| 1.0).into_iter().enumerate() {
                fingerprint.add(&f64::from(weight as f32), self.copies().map_or(1, |all| all[unit] as u64));
            }
        }
        fingerprint
    }

    /// Draws resamples of the units.
    pub fn sampler(&self) -> Result<RowSampler, Error> {
        let units = RowSampler::new(self.distinct(), self.copies())?;
        let Some(Grouping { weights, .. }) = self.grouping else { return Ok(units) };
        let are_equal = weights.iter().all(|&weight| weight == weights[0]);
        let rows = RowSampler::new(self.rows, (!are_equal).then_some(&weights[..]))?;
        Ok(RowSampler::Grouped { units: Box::new(units), rows: Box::new(rows) })
    }
}
