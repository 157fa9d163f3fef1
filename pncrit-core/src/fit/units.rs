//! The independent units of a sample, and how its rows count towards them.

use super::InUnits;
use crate::error::{Error, check_length};
use crate::kernels::dot;
use crate::numerics::random::RowSampler;

/// Above this, counts are no longer exact in an `f64`.
const MAX_SAMPLE_SIZE: u64 = 1 << 53;

/// How rows make up the independent units of a sample. By default each row is one unit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Units<'a> {
    frequencies: Option<&'a [f64]>,
}

impl<'a> Units<'a> {
    /// Each row counts once.
    pub fn new() -> Self {
        Self::default()
    }

    /// Counts each row a whole number of times, if there are weights. A row of weight 0 is ignored.
    #[must_use]
    pub fn frequency_weights(mut self, weights: impl Into<Option<&'a [f64]>>) -> Self {
        self.frequencies = weights.into();
        self
    }

    /// The data in these units, to pass wherever the data would go.
    pub fn of<D: ?Sized>(self, data: &'a D) -> InUnits<'a, D> {
        InUnits { data, units: self }
    }

    /// Whether each row is one unit.
    pub fn is_plain(&self) -> bool {
        self.frequencies.is_none()
    }

    /// These units, with whatever they leave unsaid taken from `others`.
    pub(crate) fn or(self, others: Self) -> Self {
        Self { frequencies: self.frequencies.or(others.frequencies) }
    }

    /// The units of a table, whose counts are the weights of its cells.
    pub(crate) fn of_counts<'c>(self, counts: &'c [f64]) -> Result<Sample<'c>, Error> {
        if let Some(weights) = self.frequencies {
            check_length("the list of weights, which a table of counts does not take,", weights.len(), 0)?;
        }
        Units::new().frequency_weights(counts).check(counts.len())
    }

    /// Checks the weights against the number of rows.
    pub(crate) fn check(self, rows: usize) -> Result<Sample<'a>, Error> {
        let mut n = rows as u64;
        if let Some(weights) = self.frequencies {
            check_length("the list of weights", weights.len(), rows)?;
            n = 0;
            for (row, &value) in weights.iter().enumerate() {
                let count = value as i64;
                if count < 0 || count as f64 != value {
                    return Err(Error::InvalidWeight { row, value });
                }
                n = n.saturating_add(count as u64);
            }
        }
        match n {
            0 => Err(Error::EmptyData),
            1..=MAX_SAMPLE_SIZE => Ok(Sample { rows, n, weights: self.frequencies }),
            _ => Err(Error::TooLarge { what: "the number of observations", size: n, limit: MAX_SAMPLE_SIZE }),
        }
    }
}

/// Units that have been checked against their rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample<'a> {
    /// The number of rows as stored.
    pub rows: usize,
    /// The number of units.
    pub n: u64,
    /// What each row counts for in the likelihood. They add up to `n`.
    pub weights: Option<&'a [f64]>,
}

impl Sample<'_> {
    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// The rows that have any weight.
    #[inline]
    pub fn present(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.rows).filter(|&row| self.weight(row) > 0.0)
    }

    /// The weighted sum of one value for each row, in blocks so that rounding does not grow with the rows.
    pub fn total(&self, values: &[f64]) -> f64 {
        let of_block = |(first, values): (usize, &[f64])| match self.weights {
            None => dot(values.len(), [values]),
            Some(weights) => dot(values.len(), [values, &weights[first..]]),
        };
        (0..).step_by(1024).zip(values.chunks(1024)).map(of_block).sum()
    }

    /// Refuses a model with as many parameters as there are units.
    pub fn allow(&self, p: usize) -> Result<(), Error> {
        (self.n > p as u64).ok_or(Error::TooFewRows { n: self.n, p })
    }

    /// Draws resamples of the units.
    pub fn sampler(&self) -> Result<RowSampler, Error> {
        RowSampler::new(self.rows, self.weights)
    }
}
