//! The trait that `#[pn_model]` implements for statistics with a reference measure.

use super::Margin;
use crate::models::family::Statistics;

/// An observation that is a list of coordinates, so that a sampler can make new ones.
pub trait Point {
    /// The number of coordinates, where the type fixes it.
    const LENGTH: Option<usize>;
    /// The coordinates.
    fn coordinates(&self) -> &[f64];
    /// The observation with these coordinates, of which there are `LENGTH`.
    fn at(coordinates: &[f64]) -> &Self;
}

impl Point for f64 {
    const LENGTH: Option<usize> = Some(1);
    fn coordinates(&self) -> &[f64] {
        std::slice::from_ref(self)
    }
    fn at(coordinates: &[f64]) -> &Self {
        &coordinates[0]
    }
}

impl<const N: usize> Point for [f64; N] {
    const LENGTH: Option<usize> = Some(N);
    fn coordinates(&self) -> &[f64] {
        self
    }
    fn at(coordinates: &[f64]) -> &Self {
        &coordinates.as_chunks().0[0]
    }
}

impl Point for [f64] {
    const LENGTH: Option<usize> = None;
    fn coordinates(&self) -> &[f64] {
        self
    }
    fn at(coordinates: &[f64]) -> &Self {
        coordinates
    }
}

/// An exponential family with density proportional to exp(θ·ξ(x)) against a reference measure.
/// `#[pn_model]` implements this from the functions of the same names.
pub trait Unnormalised: Statistics<Observation: Point> {
    /// The reference measure: an independent margin for each coordinate.
    fn reference(&self) -> Vec<Margin>;

    /// The names of the coordinates, for errors.
    fn coordinate_names(&self) -> Vec<String> {
        Vec::new()
    }

    /// How much θ·ξ(x) rises when one coordinate takes a new value, if the model knows a quicker way
    /// than to evaluate every statistic.
    fn exponent_change(&self, _theta: &[f64], _x: &[f64], _coordinate: usize, _value: f64) -> Option<f64> {
        None
    }
}

/// A model without its types, so that the numerical code is compiled once.
pub(super) trait Density: Sync {
    fn write_statistics(&self, x: &[f64], statistics: &mut [f64]);
    /// θ·ξ(x).
    fn exponent(&self, theta: &[f64], x: &[f64]) -> f64;
    /// θ·ξ after one coordinate has moved, given its value `before`. `x` is left as it was.
    fn moved_exponent(&self, theta: &[f64], x: &mut [f64], before: f64, coordinate: usize, value: f64)
    -> f64;
}

impl<M: Unnormalised> Density for M {
    fn write_statistics(&self, x: &[f64], statistics: &mut [f64]) {
        statistics.iter_mut().zip(self.statistics(Point::at(x))).for_each(|(entry, value)| *entry = value);
    }

    fn exponent(&self, theta: &[f64], x: &[f64]) -> f64 {
        theta.iter().zip(self.statistics(Point::at(x))).map(|(theta, value)| theta * value).sum()
    }

    fn moved_exponent(
        &self,
        theta: &[f64],
        x: &mut [f64],
        before: f64,
        coordinate: usize,
        value: f64,
    ) -> f64 {
        if let Some(change) = self.exponent_change(theta, x, coordinate, value) {
            return before + change;
        }
        let kept = std::mem::replace(&mut x[coordinate], value);
        let after = self.exponent(theta, x);
        x[coordinate] = kept;
        after
    }
}
