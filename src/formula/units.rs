//! The columns that say how rows make up independent units.

use std::borrow::Cow;

use super::model::Roles;
use super::{Column, Error, Factor, Table};
use crate::Units;

/// The values of those columns, one for each row.
#[derive(Clone, Default)]
pub struct UnitColumns<'a> {
    pub frequencies: Option<Cow<'a, [f64]>>,
    pub sampling_weights: Option<Cow<'a, [f64]>>,
    pub clusters: Option<Cow<'a, [u32]>>,
}

impl<'a> UnitColumns<'a> {
    /// From a table of complete rows.
    pub(super) fn new(table: &'a Table<'_>, roles: &Roles) -> Result<Self, Error> {
        let clusters =
            roles.cluster.as_ref().and_then(|name| table.column(name)).map(|column| match column {
                Column::Numbers(numbers) => Cow::Owned(Factor::from_numbers(numbers).codes.into_owned()),
                Column::Levels(factor) => Cow::Borrowed(&factor.codes[..]),
            });
        Ok(Self {
            frequencies: roles.frequency_weights.as_ref().map(|name| table.counts(name)).transpose()?,
            sampling_weights: roles.sampling_weights.as_ref().map(|name| table.weights(name)).transpose()?,
            clusters,
        })
    }

    /// As the engine takes them.
    pub fn units(&self) -> Units<'_> {
        let units = Units::new().frequency_weights(self.frequencies.as_deref());
        let units = self.sampling_weights.as_ref().map_or(units, |weights| units.sampling_weights(weights));
        self.clusters.as_ref().map_or(units, |ids| units.clusters(ids))
    }

    /// Whether there are clusters or sampling weights.
    pub fn is_grouped(&self) -> bool {
        self.clusters.is_some() || self.sampling_weights.is_some()
    }

    /// Whether a row has any weight.
    pub fn is_present(&self, row: usize) -> bool {
        [&self.frequencies, &self.sampling_weights].into_iter().flatten().all(|weights| weights[row] > 0.0)
    }

    /// The clusters and sampling weights of some rows, with other `frequencies`.
    pub fn of_rows(&self, rows: impl Iterator<Item = usize> + Clone, frequencies: Option<Vec<f64>>) -> Self {
        Self {
            frequencies: frequencies.map(Cow::Owned),
            sampling_weights: self
                .sampling_weights
                .as_ref()
                .map(|all| rows.clone().map(|row| all[row]).collect()),
            clusters: self.clusters.as_ref().map(|all| rows.map(|row| all[row]).collect()),
        }
    }
}
