//! The distribution that a study draws its samples from.

use std::borrow::Borrow;

use super::MAX_SAMPLE_SIZE;
use crate::error::{Error, check_limit};
use crate::family::Statistics;
use crate::fitting::random::{Random, RowSampler, stream};

/// The most numbers that the statistics of a population may hold.
const MAX_STATISTICS: usize = 1 << 28;

/// The distribution that samples come from: rows, each with its probability.
#[derive(Debug, Clone)]
pub struct Truth<T> {
    pub(super) rows: Vec<T>,
    /// Whole numbers in proportion to the probabilities, unless those are equal.
    pub(super) weights: Option<Vec<f64>>,
    /// Whether the rows only stand in for the truth.
    is_drawn: bool,
}

impl<T> Truth<T> {
    /// A data set, whose rows are drawn with replacement.
    pub fn resample(rows: impl Into<Vec<T>>) -> Self {
        Self { rows: rows.into(), weights: None, is_drawn: false }
    }

    /// Rows with their probabilities, or with numbers in proportion to them. The nodes and weights
    /// of a quadrature rule give a continuous truth with no Monte Carlo error.
    ///
    /// # Errors
    /// If a probability is negative or not finite, or all are 0.
    pub fn finite(rows: impl IntoIterator<Item = (T, f64)>) -> Result<Self, Error> {
        let (rows, probabilities): (Vec<T>, Vec<f64>) = rows.into_iter().unzip();
        Ok(Self { rows, weights: Some(whole_weights(&probabilities)?), is_drawn: false })
    }

    /// A population of `size` draws from a sampler, which stands in for it. A study reports the error
    /// that this leaves, which falls with the root of the size. A million rows is a good choice.
    ///
    /// # Errors
    /// If `size` is above [`MAX_SAMPLE_SIZE`].
    pub fn sampler(size: usize, seed: u64, mut draw: impl FnMut(&mut Random) -> T) -> Result<Self, Error> {
        check_limit("the size of the population", size, MAX_SAMPLE_SIZE)?;
        let mut random = stream(seed, u64::MAX);
        Ok(Self { rows: (0..size).map(|_| draw(&mut random)).collect(), weights: None, is_drawn: true })
    }

    /// The number of rows, if they only stand in for the truth.
    pub(super) fn drawn(&self) -> Option<usize> {
        self.is_drawn.then_some(self.rows.len())
    }

    pub(super) fn row_sampler(&self) -> Result<RowSampler, Error> {
        RowSampler::new(self.rows.len(), self.weights.as_deref())
    }

    /// A family's `p` statistics, row by row, with zeros for a row that is never drawn.
    pub(super) fn statistics<M: Statistics>(&self, model: &M, p: usize) -> Result<Vec<f64>, Error>
    where
        T: Borrow<M::Observation>,
    {
        let size = self.rows.len() * p;
        check_limit("the population's rows times its statistics", size, MAX_STATISTICS)?;
        let mut statistics = vec![0.0; size];
        for (index, (row, out)) in self.rows.iter().zip(statistics.chunks_mut(p)).enumerate() {
            if self.weights.as_ref().is_none_or(|weights| weights[index] > 0.0) {
                out.iter_mut()
                    .zip(model.statistics(row.borrow()))
                    .for_each(|(out, statistic)| *out = statistic);
            }
        }
        Ok(statistics)
    }
}

/// Frequency weights that hold the probabilities to the last digit of their sum.
pub(super) fn whole_weights(probabilities: &[f64]) -> Result<Vec<f64>, Error> {
    if let Some(&value) = probabilities.iter().find(|&&value| value < 0.0 || !value.is_finite()) {
        return Err(Error::InvalidOption {
            name: "a probability",
            value,
            requirement: "finite and at least 0",
        });
    }
    let largest = probabilities.iter().copied().fold(0.0, f64::max);
    if largest == 0.0 {
        return Err(Error::EmptyData);
    }
    let total: f64 = probabilities.iter().map(|probability| probability / largest).sum();
    Ok(probabilities
        .iter()
        .map(|probability| (probability / largest / total * (1_u64 << 52) as f64).round())
        .collect())
}
