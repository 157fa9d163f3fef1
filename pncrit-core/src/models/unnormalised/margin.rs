//! The reference distribution of one coordinate.
//!
//! Samplers and quadrature move a *position* on the whole real line, which is 0 near the margin's
//! centre. For categories it is the index of the category.

use std::f64::consts::TAU;

use rand::RngExt;
use rand_distr::{Gamma, Poisson, StandardNormal};

use super::{Random, UnnormalisedError};
use crate::calculus::{ln_gamma, ln_gamma_excess, polygamma};

/// The reference distribution of one coordinate. The ends of an interval belong to its support.
#[derive(Clone, Debug, PartialEq)]
pub enum Margin {
    /// A beta distribution stretched over an interval.
    Beta {
        /// The shape at the lower end.
        a: f64,
        /// The shape at the upper end.
        b: f64,
        /// The lower end.
        low: f64,
        /// The upper end.
        high: f64,
    },
    /// A gamma distribution on x ≥ 0.
    Gamma {
        /// The shape.
        shape: f64,
        /// The mean.
        mean: f64,
    },
    /// A normal distribution.
    Normal {
        /// The mean.
        mean: f64,
        /// The standard deviation.
        sd: f64,
    },
    /// A Poisson distribution on the whole numbers from 0.
    Poisson {
        /// The mean.
        mean: f64,
    },
    /// Finitely many values.
    Categories {
        /// The values, in increasing order.
        values: Vec<f64>,
        /// Their probabilities, which sum to 1.
        probabilities: Vec<f64>,
    },
}

impl Margin {
    /// The uniform distribution on an interval.
    pub fn uniform(low: f64, high: f64) -> Self {
        Self::Beta { a: 1.0, b: 1.0, low, high }
    }

    /// Equal probabilities on these values.
    pub fn equally_likely(values: impl IntoIterator<Item = f64>) -> Self {
        let values = distinct(values);
        Self::Categories { probabilities: vec![(values.len() as f64).recip(); values.len()], values }
    }

    pub(super) fn check(&self, name: impl FnOnce() -> String) -> Result<(), UnnormalisedError> {
        let positive = |numbers: &[f64]| numbers.iter().all(|number| number.is_finite() && *number > 0.0);
        let (valid, requirement) = match *self {
            Self::Beta { a, b, low, high } => {
                (positive(&[a, b, high - low]), "its shapes and its width must be positive")
            }
            Self::Gamma { shape, mean } => {
                (positive(&[shape, mean]), "its shape and its mean must be positive")
            }
            Self::Normal { mean, sd } => {
                (mean.is_finite() && positive(&[sd]), "its mean must be finite and its sd positive")
            }
            Self::Poisson { mean } => {
                (positive(&[mean]) && mean < 1e12, "its mean must be between 0 and 10¹²")
            }
            Self::Categories { ref values, ref probabilities } => (
                values.len() == probabilities.len()
                    && values.iter().all(|value| value.is_finite())
                    && values.is_sorted_by(|a, b| a < b)
                    && positive(probabilities)
                    && (probabilities.iter().sum::<f64>() - 1.0).abs() < 1e-9,
                "its values must increase, with a positive probability each, and those must sum to 1",
            ),
        };
        if valid { Ok(()) } else { Err(UnnormalisedError::InvalidMargin { name: name(), requirement }) }
    }

    pub(super) fn contains(&self, x: f64) -> bool {
        match *self {
            Self::Beta { low, high, .. } => (low..=high).contains(&x),
            Self::Gamma { .. } => x >= 0.0 && x.is_finite(),
            Self::Normal { .. } => x.is_finite(),
            Self::Poisson { .. } => x >= 0.0 && x.fract() == 0.0,
            Self::Categories { ref values, .. } => values.get(self.position(x) as usize) == Some(&x),
        }
    }

    pub(super) fn describe_support(&self) -> String {
        match self {
            Self::Beta { low, high, .. } => format!("{low} to {high}"),
            Self::Gamma { .. } => "numbers from 0".into(),
            Self::Normal { .. } => "finite numbers".into(),
            Self::Poisson { .. } => "whole numbers from 0".into(),
            Self::Categories { values, .. } if values.len() <= 12 => format!("{values:?}"),
            Self::Categories { values, .. } => format!("its {} categories", values.len()),
        }
    }

    pub(super) fn is_bounded(&self) -> bool {
        matches!(self, Self::Beta { .. } | Self::Categories { .. })
    }

    /// The values of a margin that has finitely many.
    pub(super) fn levels(&self) -> Option<&[f64]> {
        if let Self::Categories { values, .. } = self { Some(values) } else { None }
    }

    /// The value at a position, and the log-density of the position up to [`Self::log_constant`]. Both
    /// are written about the centre, so that a huge shape costs no digits.
    #[inline]
    pub(super) fn locate(&self, position: f64) -> (f64, f64) {
        match *self {
            Self::Beta { a, b, low, high } => {
                let (centre, growth) = (a / (a + b), position.exp());
                let excess = centre * if position.abs() < 1e-3 { position.exp_m1() } else { growth - 1.0 };
                let log_total = if excess.abs() < 1e-3 { excess.ln_1p() } else { (1.0 + excess).ln() };
                (low + (high - low) * (centre * growth / (1.0 + excess)), a * position - (a + b) * log_total)
            }
            Self::Gamma { shape, mean } => (mean * position.exp(), shape * (position - position.exp_m1())),
            Self::Normal { mean, sd } => (mean + sd * position, -0.5 * position * position),
            Self::Poisson { mean } => {
                // A count is the whole part of a continuous variable, which is uniform within it.
                let spread = (mean + 0.5) * position.exp();
                (spread.floor(), self.log_density(spread.floor()) + spread.ln())
            }
            Self::Categories { ref values, ref probabilities } => {
                (values[position as usize], probabilities[position as usize].ln())
            }
        }
    }

    /// What normalises the log-density of the position.
    pub(super) fn log_constant(&self) -> f64 {
        match *self {
            Self::Beta { a, b, .. } => ln_gamma_excess(a + b) - ln_gamma_excess(a) - ln_gamma_excess(b),
            Self::Gamma { shape, .. } => -ln_gamma_excess(shape),
            Self::Normal { .. } => -0.5 * TAU.ln(),
            Self::Poisson { .. } | Self::Categories { .. } => 0.0,
        }
    }

    /// The position of a value. It is infinite at the end of an interval.
    pub(super) fn position(&self, x: f64) -> f64 {
        match *self {
            Self::Beta { a, b, low, high } => ((x - low) * b / ((high - x) * a)).ln(),
            Self::Gamma { mean, .. } => (x / mean).ln(),
            Self::Normal { mean, sd } => (x - mean) / sd,
            Self::Poisson { mean } => ((x + 0.5) / (mean + 0.5)).ln(),
            Self::Categories { ref values, .. } => values.partition_point(|&value| value < x) as f64,
        }
    }

    /// About the standard deviation of the position.
    pub(super) fn spread(&self) -> f64 {
        match *self {
            Self::Beta { a, b, .. } => (polygamma(a)[1] + polygamma(b)[1]).sqrt(),
            Self::Gamma { shape, .. } => polygamma(shape)[1].sqrt(),
            Self::Poisson { mean } => (mean + 0.5).sqrt().recip(),
            Self::Normal { .. } | Self::Categories { .. } => 1.0,
        }
    }

    /// The log-density of a value in the support. At the end of an interval it may be infinite.
    pub(super) fn log_density(&self, x: f64) -> f64 {
        let at_end = |shape: f64, log_height: f64| {
            if shape == 1.0 { log_height } else { (1.0 - shape) * f64::INFINITY }
        };
        let log_stretch = match *self {
            Self::Beta { a, b, low, high } if x == low => return at_end(a, (b / (high - low)).ln()),
            Self::Beta { a, b, low, high } if x == high => return at_end(b, (a / (high - low)).ln()),
            Self::Gamma { shape, mean } if x == 0.0 => return at_end(shape, -mean.ln()),
            Self::Poisson { mean } => return x * mean.ln() - mean - ln_gamma(x + 1.0),
            Self::Beta { low, high, .. } => ((x - low) * ((high - x) / (high - low))).ln(),
            Self::Gamma { .. } => x.ln(),
            Self::Normal { sd, .. } => sd.ln(),
            Self::Categories { .. } => 0.0,
        };
        self.locate(self.position(x)).1 + self.log_constant() - log_stretch
    }

    /// The position of a draw.
    pub(super) fn draw(&self, generator: &mut Random) -> f64 {
        // Drawing the logarithm from a larger shape keeps a tiny shape from underflowing.
        let mut log_gamma = |shape: f64| {
            let larger = Gamma::new(shape + 1.0, shape.recip()).map_or(1.0, |it| generator.sample(it));
            larger.ln() + (1.0 - generator.random::<f64>()).ln() / shape
        };
        match *self {
            Self::Beta { a, b, .. } => log_gamma(a) - log_gamma(b),
            Self::Gamma { shape, .. } => log_gamma(shape),
            Self::Normal { .. } => generator.sample(StandardNormal),
            Self::Poisson { mean } => {
                let count = Poisson::new(mean).map_or(0.0, |it| generator.sample(it));
                self.position(count + 0.5 - generator.random::<f64>())
            }
            Self::Categories { ref probabilities, .. } => pick(probabilities, generator) as f64,
        }
    }
}

/// An index drawn with these probabilities.
pub(super) fn pick(probabilities: &[f64], generator: &mut Random) -> usize {
    let (level, mut total) = (generator.random::<f64>(), 0.0);
    let below = probabilities[1..].iter().zip(probabilities).filter(|&(_, probability)| {
        total += probability;
        total <= level
    });
    below.count()
}

/// The distinct values in increasing order.
pub(super) fn distinct(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    values
}
