//! How the rows of a sample make up its independent units, as the caller says it.

use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;

use super::sample::{Clusters, Grouping};
use super::{Data, InUnits, Sample};
use crate::error::{Error, check_length, check_limit};

/// Above this, counts are no longer exact in an `f64`.
const MAX_SAMPLE_SIZE: u64 = 1 << 53;

/// Why clusters or sampling weights were refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum UnitsError {
    /// A sampling weight is negative, NaN or infinite.
    #[error("the sampling weight in row {row} is {value}, but it must be finite and at least 0")]
    InvalidSamplingWeight {
        /// The first such row.
        row: usize,
        /// The weight.
        value: f64,
    },
    /// One cluster shows nothing of how clusters vary.
    #[error("all rows are in one cluster, which shows nothing of how clusters vary")]
    OneCluster,
    /// Each level of a factor lies within one cluster.
    #[error(
        "no level of `{term}` spans two clusters: more clusters would bring more parameters, so no number of them \
         is enough. Leave it out"
    )]
    NestedFactor {
        /// The factor.
        term: String,
    },
    /// Counts no longer say which row was in which unit.
    #[error("a table of counts has no rows to weight or to cluster: give `Multinomial` the cell of each row")]
    NoRows,
}

/// What the sample size counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Unit {
    /// Rows, with or without sampling weights.
    Row,
    /// Observations, of which a row stands for as many as its frequency weight says.
    Observation,
    /// Clusters of rows.
    Cluster,
}

/// A label for each row, whatever its type.
trait Labels: Sync {
    /// Numbers the labels in the order in which they first appear.
    fn codes(&self) -> Vec<u32>;
}

impl<T: Hash + Eq, List: Data<Rows = [T]> + Sync> Labels for List {
    fn codes(&self) -> Vec<u32> {
        let (mut known, mut codes) = (HashMap::new(), Vec::with_capacity(self.rows().len()));
        for run in self.rows().chunk_by(T::eq) {
            let next = known.len() as u32;
            codes.extend(std::iter::repeat_n(*known.entry(&run[0]).or_insert(next), run.len()));
        }
        codes
    }
}

impl fmt::Debug for dyn Labels + '_ {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a label for each row")
    }
}

/// How rows make up the independent units of a sample. By default each row is one unit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Units<'a> {
    frequencies: Option<&'a [f64]>,
    sampling_weights: Option<&'a [f64]>,
    clusters: Option<&'a dyn Labels>,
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

    /// Lets each row stand for a part of the population in proportion to its weight, as in a survey. The
    /// weights may have any scale, and add nothing to the sample size. A row of weight 0 is ignored.
    #[must_use]
    pub fn sampling_weights(mut self, weights: &'a [f64]) -> Self {
        self.sampling_weights = Some(weights);
        self
    }

    /// Makes one unit of the rows that share an id, wherever they stand. The ids are a list, such as a `Vec`,
    /// of numbers, strings or anything else that can be hashed.
    #[must_use]
    pub fn clusters<Id: Hash + Eq, List: Data<Rows = [Id]> + Sync>(mut self, ids: &'a List) -> Self {
        self.clusters = Some(ids);
        self
    }

    /// The data in these units, to pass wherever the data would go.
    pub fn of<D: ?Sized>(self, data: &'a D) -> InUnits<'a, D> {
        InUnits { data, units: self }
    }

    /// Whether each row is one unit, and all count alike.
    pub fn is_plain(&self) -> bool {
        self.frequencies.is_none() && !self.is_grouped()
    }

    fn is_grouped(&self) -> bool {
        self.sampling_weights.is_some() || self.clusters.is_some()
    }

    /// These units, with whatever they leave unsaid taken from `others`.
    pub(crate) fn or(self, others: Self) -> Self {
        Self {
            frequencies: self.frequencies.or(others.frequencies),
            sampling_weights: self.sampling_weights.or(others.sampling_weights),
            clusters: self.clusters.or(others.clusters),
        }
    }

    /// The units of a table, whose counts are the weights of its cells.
    pub(crate) fn of_counts<'c>(self, counts: &'c [f64]) -> Result<Sample<'c>, Error> {
        (!self.is_grouped()).ok_or(UnitsError::NoRows)?;
        if let Some(weights) = self.frequencies {
            check_length("the list of weights, which a table of counts does not take,", weights.len(), 0)?;
        }
        counted(counts.len(), Some(counts))
    }

    /// Checks the weights and the clusters against the number of rows.
    pub(crate) fn check(self, rows: usize) -> Result<CheckedUnits<'a>, Error> {
        let counted = counted(rows, self.frequencies)?;
        if !self.is_grouped() {
            return Ok(CheckedUnits { counted, grouping: None });
        }
        check_limit("the number of rows", rows, u32::MAX as usize)?;
        let mut weights = Vec::from_fn(rows, |row| counted.weight(row));
        let mut are_alike = true;
        if let Some(given) = self.sampling_weights {
            check_length("the list of sampling weights", given.len(), rows)?;
            if let Some(row) = given.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
                return Err(UnitsError::InvalidSamplingWeight { row, value: given[row] }.into());
            }
            // On this scale no sum of the weights can overflow.
            let largest = counted.present().map(|row| given[row]).fold(0.0, f64::max);
            (largest > 0.0).ok_or(Error::EmptyData)?;
            are_alike = counted.present().all(|row| given[row] == largest);
            counted.present().for_each(|row| weights[row] *= given[row] / largest);
        }
        let clusters = self.clusters.map(|ids| ids.codes());
        check_length("the list of clusters", clusters.as_ref().map_or(rows, Vec::len), rows)?;
        let clusters = clusters.map(|codes| Clusters::new(codes, &weights));
        if clusters.as_ref().is_some_and(|it| it.ends.len() == 1) {
            return Err(UnitsError::OneCluster.into());
        }
        // Clusters of one observation each, and equal weights, are no different from none.
        let clusters = clusters.filter(|it| {
            it.ends.len() < it.order.len() || it.order.iter().any(|&row| counted.weight(row as usize) > 1.0)
        });
        let grouping =
            (clusters.is_some() || !are_alike).then(|| Grouping::new(weights, self.frequencies, clusters));
        Ok(CheckedUnits { counted, grouping })
    }
}

/// Rows that each count a whole number of times.
fn counted(rows: usize, weights: Option<&[f64]>) -> Result<Sample<'_>, Error> {
    let mut n = rows as u64;
    if let Some(weights) = weights {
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
        1..=MAX_SAMPLE_SIZE => Ok(Sample { rows, n, weights, grouping: None }),
        _ => Err(Error::TooLarge { what: "the number of observations", size: n, limit: MAX_SAMPLE_SIZE }),
    }
}

/// What a [`Sample`] borrows.
pub(crate) struct CheckedUnits<'a> {
    counted: Sample<'a>,
    grouping: Option<Grouping<'a>>,
}

impl CheckedUnits<'_> {
    pub fn sample(&self) -> Sample<'_> {
        self.grouping.as_ref().map_or(self.counted, Grouping::sample)
    }
}
