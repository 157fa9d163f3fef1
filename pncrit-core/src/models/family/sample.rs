//! Checking the rows of a sample, and taking their statistics block by block.

use std::borrow::Borrow;
use std::ops::Range;

use super::FamilyError;
use super::model::Statistics;
use crate::error::{Error, check_finite, check_limit};
use crate::fit::{Fingerprint, Sample};
use crate::kernels::vectorize;

/// The most statistics that a family may have. Two tensors of p³/6 numbers then take 0.9 GB.
pub const MAX_PARAMETERS: usize = 700;

/// Rows in one block of a pass.
pub(super) const BLOCK: usize = 256;

/// Up to this many statistics are evaluated for several rows at once.
const FEW: usize = 4;

pub(crate) fn check_statistics(p: usize) -> Result<(), Error> {
    if p == 0 {
        Err(FamilyError::NoStatistics.into())
    } else {
        check_limit("the number of statistics", p, MAX_PARAMETERS)
    }
}

/// Rows that lie in a model's support, with valid weights. Rows of weight 0 count as absent.
pub(crate) struct CheckedRows<'a, R> {
    pub data: &'a [R],
    pub sample: Sample<'a>,
    pub p: usize,
    pub fingerprint: Option<Fingerprint>,
}

impl<'a, R> CheckedRows<'a, R> {
    /// `dimension` is the number of statistics, where it is known beforehand.
    pub fn check<M: Statistics>(
        model: &M,
        dimension: Option<usize>,
        data: &'a [R],
        sample: Sample<'a>,
    ) -> Result<Self, Error>
    where
        R: Borrow<M::Observation>,
    {
        let mut rows = Self { data, sample, p: 0, fingerprint: None };
        let (mut fingerprint, mut numeric) = (Fingerprint::default(), true);
        for (row, x) in data.iter().enumerate().filter(|&(row, _)| sample.weight(row) > 0.0) {
            let (mut finite, mut digest) = (true, 0);
            numeric = M::numbers(x.borrow(), &mut |value| {
                finite &= value.is_finite();
                digest = Fingerprint::digest(digest, value);
            });
            if !(finite && model.in_support(x.borrow())) {
                return Err(refusal(model, row, x.borrow()));
            }
            fingerprint.add_digest(digest, sample.count(row));
        }
        rows.fingerprint = numeric.then_some(fingerprint);
        let count = |(x, _)| model.statistics(x).into_iter().take(MAX_PARAMETERS << 10).count();
        rows.p = dimension.or_else(|| rows.iter().next().map(count)).unwrap_or(0);
        sample.allow(rows.p)?;
        check_statistics(rows.p).map(|()| rows)
    }

    /// The observations that are present, with their weights.
    pub fn iter<X: ?Sized + 'a>(&self) -> impl Iterator<Item = (&'a X, f64)> + Clone
    where
        R: Borrow<X>,
    {
        self.data
            .iter()
            .enumerate()
            .map(|(row, x)| (x.borrow(), self.sample.weight(row)))
            .filter(|&(_, weight)| weight > 0.0)
    }

    /// `term` of each row, or 0 for one that is absent.
    pub fn terms<X: ?Sized>(&self, what: &str, term: impl Fn(&X) -> f64) -> Result<Vec<f64>, Error>
    where
        R: Borrow<X>,
    {
        let terms: Vec<f64> = match self.sample.weights {
            None => self.data.iter().map(|x| term(x.borrow())).collect(),
            Some(weights) => {
                let of_row = |(x, &weight): (&R, &f64)| if weight > 0.0 { term(x.borrow()) } else { 0.0 };
                self.data.iter().zip(weights).map(of_row).collect()
            }
        };
        check_finite(what, &terms).map(|()| terms)
    }

    /// Writes the statistics of a block of rows, in columns `stride` apart, and zeros for absent rows. Fails with
    /// the first row that has another number of statistics.
    pub fn evaluate<M: Statistics>(
        &self,
        model: &M,
        block: Range<usize>,
        columns: &mut [f64],
        stride: usize,
    ) -> Result<(), Error>
    where
        R: Borrow<M::Observation>,
    {
        let are_present = self.sample.weights.is_none_or(|weights| !weights[block.clone()].contains(&0.0));
        if self.p <= FEW
            && block.len() > 1
            && are_present
            && evaluate_few(model, &self.data[block.clone()], self.p, columns, stride)
        {
            return Ok(());
        }
        let first = block.start;
        for row in block {
            if self.sample.weight(row) == 0.0 {
                columns[row - first..].iter_mut().step_by(stride).take(self.p).for_each(|entry| *entry = 0.0);
                continue;
            }
            let mut found = 0;
            for value in model.statistics(self.data[row].borrow()) {
                if found < self.p {
                    columns[found * stride + row - first] = value;
                }
                found += 1;
            }
            if found != self.p {
                let what = format!("the list of statistics in row {row}");
                return Err(Error::LengthMismatch { what, expected: self.p, found });
            }
        }
        Ok(())
    }
}

/// As [`CheckedRows::evaluate`] for up to `FEW` statistics, in a loop that vectorises where they do. Returns
/// whether every row has `p` of them.
fn evaluate_few<M: Statistics, R: Borrow<M::Observation>>(
    model: &M,
    rows: &[R],
    p: usize,
    columns: &mut [f64],
    stride: usize,
) -> bool {
    const RUN: usize = 64;
    let (mut staged, mut is_regular) = ([[0.0; RUN]; FEW], true);
    for (index, run) in rows.chunks(RUN).enumerate() {
        is_regular &= vectorize(
            #[inline(always)]
            || {
                let mut is_regular = true;
                for slot in 0..run.len().min(RUN) {
                    let mut found = 0;
                    for value in model.statistics(run[slot].borrow()) {
                        if found < FEW {
                            staged[found][slot] = value;
                        }
                        found += 1;
                    }
                    is_regular &= found == p;
                }
                is_regular
            },
        );
        for (j, line) in staged[..p].iter().enumerate() {
            columns[j * stride + index * RUN..][..run.len()].copy_from_slice(&line[..run.len()]);
        }
    }
    is_regular
}

#[cold]
fn refusal<M: Statistics>(model: &M, row: usize, x: &M::Observation) -> Error {
    let mut values = Vec::new();
    let numeric = M::numbers(x, &mut |value| values.push(value));
    if let Some(index) = values.iter().position(|value| !value.is_finite()) {
        let what = if values.len() == 1 {
            "the observation".into()
        } else {
            format!("entry {index} of the observation")
        };
        return Error::NotFinite { what, row, value: values[index] };
    }
    let value = numeric.then(|| values.iter().map(f64::to_string).collect::<Vec<_>>().join(", "));
    Error::OutsideSupport { model: model.name(), row, value }
}
