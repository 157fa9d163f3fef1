//! The distribution that a study draws its samples from.

use super::MAX_SAMPLE_SIZE;
use crate::error::{Error, check_limit};
use crate::fit::{Data, StandIn, Units};
use crate::numerics::random::{Random, stream};

/// A drawn population is cut into this many parts, whose spread gives the error of its c2.
const PARTS: usize = 10;

/// The distribution that samples come from: rows, each with its probability.
#[derive(Debug, Clone)]
pub struct Truth<T> {
    rows: Vec<T>,
    /// Whole numbers in proportion to the probabilities, unless those are equal.
    weights: Option<Vec<f64>>,
    /// Whether the rows only stand in for the truth.
    is_drawn: bool,
    /// For a fixed design, the number of points among which the rows take turns.
    points: Option<usize>,
}

impl<T> Truth<T> {
    /// A data set, whose rows are drawn with replacement.
    pub fn resample(rows: impl Into<Vec<T>>) -> Self {
        Self { rows: rows.into(), weights: None, is_drawn: false, points: None }
    }

    /// Rows with their probabilities, or with numbers in proportion to them. The nodes and weights
    /// of a quadrature rule give a continuous truth with no Monte Carlo error.
    ///
    /// # Errors
    /// If a probability is negative or not finite, or all are 0.
    pub fn finite(rows: impl IntoIterator<Item = (T, f64)>) -> Result<Self, Error> {
        let (rows, probabilities): (Vec<T>, Vec<f64>) = rows.into_iter().unzip();
        Ok(Self { rows, weights: Some(whole_weights(&probabilities)?), is_drawn: false, points: None })
    }

    /// A population of `size` draws from a sampler, which stands in for it. A study reports the error
    /// that this leaves, which falls with the root of the size. A million rows is a good choice.
    ///
    /// # Errors
    /// If `size` is above [`MAX_SAMPLE_SIZE`].
    pub fn sampler(size: usize, seed: u64, mut draw: impl FnMut(&mut Random) -> T) -> Result<Self, Error> {
        check_limit("the size of the population", size, MAX_SAMPLE_SIZE)?;
        let mut random = stream(seed, u64::MAX);
        Ok(Self {
            rows: (0..size).map(|_| draw(&mut random)).collect(),
            weights: None,
            is_drawn: true,
            points: None,
        })
    }

    /// A design that is held fixed: every sample has each of its `points` equally often, and only the
    /// responses vary. `draw` makes a row at a point, and `each` such rows stand in for its distribution.
    ///
    /// A study's sample sizes must then be multiples of the number of points. Its c1 is that of the fixed
    /// design, but its c2 is still that of a random one, and only the simulation shows the difference.
    ///
    /// # Errors
    /// If there are more than [`MAX_SAMPLE_SIZE`] rows in all.
    pub fn fixed_design<X>(
        points: &[X],
        each: usize,
        seed: u64,
        mut draw: impl FnMut(&X, &mut Random) -> T,
    ) -> Result<Self, Error> {
        let mut turn = 0;
        let truth = Self::sampler(points.len().saturating_mul(each), seed, |random| {
            turn += 1;
            draw(&points[(turn - 1) % points.len()], random)
        })?;
        Ok(Self { points: Some(points.len()), ..truth })
    }
}

impl<T> Data for Truth<T> {
    type Rows = [T];

    fn rows(&self) -> &[T] {
        &self.rows
    }

    fn units(&self) -> Units<'_> {
        Units::new().frequency_weights(self.weights.as_deref())
    }

    fn stand_in(&self) -> Option<StandIn<'_, [T]>> {
        let part =
            |index: usize| &self.rows[index * self.rows.len() / PARTS..(index + 1) * self.rows.len() / PARTS];
        self.is_drawn.then(|| StandIn { parts: Vec::from_fn(PARTS, part), points: self.points })
    }
}

/// Frequency weights that hold the probabilities to the last digit of their sum.
pub(crate) fn whole_weights(probabilities: &[f64]) -> Result<Vec<f64>, Error> {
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
