//! Margins that resemble a column of the base rows.

use crate::error::{Error, check_finite};
use crate::models::unnormalised::Margin;
use crate::models::unnormalised::margin::distinct;

fn check_column(name: &str, values: &[f64]) -> Result<(), Error> {
    check_finite(name, values)?;
    if values.is_empty() { Err(Error::EmptyData) } else { Ok(()) }
}

impl Margin {
    /// The margin with the mean and variance of these values: a beta distribution from 0 to twice their
    /// maximum or, if any is negative, a normal distribution.
    ///
    /// # Errors
    /// If the values are empty, constant or not finite. `name` is for the message.
    pub fn matched(name: &str, values: &[f64]) -> Result<Self, Error> {
        check_column(name, values)?;
        let size = values.len() as f64;
        let mean = values[0] + values.iter().map(|value| value - values[0]).sum::<f64>() / size;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        if squares == 0.0 {
            return Err(Error::ConstantData { what: name.into() });
        }
        let variance = squares / (size - 1.0);
        let margin = if values.iter().any(|&value| value < 0.0) {
            Self::Normal { mean, sd: variance.sqrt() }
        } else {
            let high = 2.0 * values.iter().copied().fold(0.0, f64::max);
            let concentration = mean * (high - mean) / variance - 1.0;
            Self::Beta {
                a: concentration * mean / high,
                b: concentration * (high - mean) / high,
                low: 0.0,
                high,
            }
        };
        margin.check(|| name.into())?;
        Ok(margin)
    }

    /// The margin on the values found in `base` or `others`, with weights one more than their counts in
    /// `base`, so that a value that the base lacks is still possible.
    ///
    /// # Errors
    /// If `base` is empty or a value is not finite. `name` is for the message.
    pub fn categories(name: &str, base: &[f64], others: &[f64]) -> Result<Self, Error> {
        check_column(name, base)?;
        if !others.is_empty() {
            check_column(name, others)?;
        }
        let values = distinct(base.iter().chain(others).copied());
        let mut counts = vec![1.0; values.len()];
        base.iter().for_each(|x| counts[values.partition_point(|value| value < x)] += 1.0);
        let total = (base.len() + values.len()) as f64;
        Ok(Self::Categories { values, probabilities: counts.iter().map(|count| count / total).collect() })
    }
}
