//! The values that a response can take.

use std::borrow::Cow;
use std::fmt;

/// The values that a numeric response can take. Expectations under the model are sums or
/// integrals over them.
#[derive(Debug, Clone, PartialEq)]
pub enum Support {
    /// These values, each listed once.
    Finite(Cow<'static, [f64]>),
    /// The whole numbers 0, 1, 2, ….
    Counts,
    /// The numbers strictly between two bounds, which may be infinite.
    Interval(f64, f64),
    /// An interval, and *atoms*: single values that have a probability of their own, as the bound of a
    /// censored response has. The likelihood gives that probability at an atom, and a density elsewhere.
    Mixed {
        /// The interval's lower bound.
        low: f64,
        /// Its upper bound.
        high: f64,
        /// The atoms, each listed once.
        atoms: Vec<f64>,
    },
}

impl Support {
    /// 0 and 1.
    pub const BINARY: Self = Self::Finite(Cow::Borrowed(&[0.0, 1.0]));
    /// All numbers.
    pub const REAL: Self = Self::Interval(f64::NEG_INFINITY, f64::INFINITY);
    /// The numbers above 0.
    pub const POSITIVE: Self = Self::Interval(0.0, f64::INFINITY);
    /// The numbers strictly between 0 and 1.
    pub const UNIT: Self = Self::Interval(0.0, 1.0);

    /// 0, 1, …, `count` − 1: the indices of some levels.
    pub fn levels(count: usize) -> Self {
        Self::Finite((0..count).map(|level| level as f64).collect())
    }

    /// Adds atoms to an interval, as in `Support::POSITIVE.with_atoms([0.0])`, or further values to a list.
    ///
    /// # Panics
    /// For [`Support::Counts`].
    #[must_use]
    pub fn with_atoms(self, atoms: impl IntoIterator<Item = f64>) -> Self {
        match self {
            Self::Interval(low, high) => Self::Mixed { low, high, atoms: Vec::from_iter(atoms) },
            Self::Mixed { low, high, atoms: own } => {
                Self::Mixed { low, high, atoms: own.into_iter().chain(atoms).collect() }
            }
            Self::Finite(values) => Self::Finite(values.iter().copied().chain(atoms).collect()),
            Self::Counts => panic!("every count is an atom already"),
        }
    }

    /// Whether the response can take this value.
    #[inline]
    pub fn contains(&self, value: f64) -> bool {
        match self {
            // No early exit: on random responses it would be mispredicted.
            Self::Finite(values) => match **values {
                [first, second] => (value == first) | (value == second),
                _ => values.iter().fold(false, |found, &listed| found | (listed == value)),
            },
            Self::Counts => value == value as u64 as f64,
            Self::Interval(low, high) => *low < value && value < *high,
            Self::Mixed { low, high, atoms } => (*low < value && value < *high) || atoms.contains(&value),
        }
    }

    /// An unremarkable value in the support.
    pub(crate) fn typical(&self) -> f64 {
        match *self {
            Self::Finite(ref values) => values.first().copied().unwrap_or(0.0),
            Self::Counts | Self::Interval(f64::NEG_INFINITY, f64::INFINITY) => 1.0,
            Self::Interval(low, f64::INFINITY) => low + 1.0,
            Self::Interval(f64::NEG_INFINITY, high) => high - 1.0,
            Self::Interval(low, high) => low.midpoint(high),
            Self::Mixed { low, high, .. } => Self::Interval(low, high).typical(),
        }
    }

    /// A point from which to look for the density's peak: this one, unless it lies off the interval.
    pub(crate) fn inside(&self, value: f64) -> f64 {
        match *self {
            Self::Interval(low, high) | Self::Mixed { low, high, .. } if !(low < value && value < high) => {
                self.typical()
            }
            _ => value,
        }
    }
}

impl fmt::Display for Support {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Finite(ref values) => match **values {
                [first, second] => write!(f, "{first} or {second}"),
                _ if values.len() <= 8 => write!(f, "one of {values:?}"),
                _ => write!(f, "one of the {} listed values", values.len()),
            },
            Self::Counts => write!(f, "a whole number, 0 or more"),
            Self::Interval(f64::NEG_INFINITY, f64::INFINITY) => write!(f, "a finite number"),
            Self::Interval(low, f64::INFINITY) => write!(f, "above {low}"),
            Self::Interval(f64::NEG_INFINITY, high) => write!(f, "below {high}"),
            Self::Interval(low, high) => write!(f, "strictly between {low} and {high}"),
            Self::Mixed { low, high, ref atoms } => {
                atoms.iter().try_for_each(|atom| write!(f, "{atom}, or "))?;
                Self::Interval(low, high).fmt(f)
            }
        }
    }
}
