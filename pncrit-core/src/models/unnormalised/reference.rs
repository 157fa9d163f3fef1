//! A reference measure as a whole: the product of its margins.

use super::{Margin, UnnormalisedError};
use crate::error::{Error, check_length};
use crate::models::name_or;
use crate::numerics::random::{self, Random};

pub(super) fn log_reference(margins: &[Margin], x: &[f64]) -> f64 {
    margins.iter().zip(x).map(|(margin, &value)| margin.log_density(value)).sum()
}

pub(super) fn check_reference(
    margins: &[Margin],
    names: &[String],
    length: Option<usize>,
) -> Result<(), Error> {
    let expected = length.unwrap_or(margins.len()).max(1);
    check_length("the list of margins", margins.len(), expected)?;
    Ok(margins
        .iter()
        .enumerate()
        .try_for_each(|(j, margin)| margin.check(|| name_or(names, j, "coordinate")))?)
}

pub(super) fn check_point(margins: &[Margin], names: &[String], row: usize, x: &[f64]) -> Result<(), Error> {
    if x.len() != margins.len() {
        return Err(Error::LengthMismatch {
            what: format!("row {row}"),
            expected: margins.len(),
            found: x.len(),
        });
    }
    let Some(j) = margins.iter().zip(x).position(|(margin, &value)| !margin.contains(value)) else {
        return Ok(());
    };
    let (name, value) = (name_or(names, j, "coordinate"), x[j]);
    Err(match value.is_finite() {
        true => {
            UnnormalisedError::OutsideReference { name, row, value, support: margins[j].describe_support() }
                .into()
        }
        false => Error::NotFinite { what: name, row, value },
    })
}

/// The generator for one task. `purpose` keeps the stages of a fit apart.
pub(super) fn stream(seed: u64, purpose: u8, index: usize) -> Random {
    random::stream(random::substream(seed, purpose.into()), index as u64)
}
