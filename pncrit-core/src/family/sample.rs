//! Checking the rows of a sample, and taking their statistics block by block.

use std::borrow::Borrow;
use std::ops::Range;

use nalgebra::DMatrix;
use smallvec::SmallVec;

use super::FamilyError;
use super::model::{Statistics, name_or};
use crate::error::{Error, check_limit};
use crate::expansion::Sample;
use crate::expansion::sample::View;
use crate::observations::{Fingerprint, sample_size};
use crate::tensor::pass::Blocks;

/// The most statistics that a family may have. Two tensors of p³/6 numbers then take 0.9 GB.
pub const MAX_PARAMETERS: usize = 700;

/// Up to this many values, statistics are kept between passes. Beyond it they are computed again, so
/// that memory does not grow with the rows.
const MAX_STORED: usize = 1 << 22;

/// Rows in one block of the first pass, where statistics are not stored.
const BLOCK: usize = 256;

pub(crate) fn check_statistics(p: usize) -> Result<(), Error> {
    if p == 0 {
        Err(FamilyError::NoStatistics.into())
    } else {
        check_limit("the number of statistics", p, MAX_PARAMETERS)
    }
}

/// Rows that lie in a model's support, with valid weights. Rows of weight 0 count as absent.
pub(crate) struct CheckedRows<'a, R> {
    data: &'a [R],
    pub weights: Option<&'a [f64]>,
    pub n: u64,
    pub p: usize,
    pub fingerprint: Option<Fingerprint>,
}

impl<'a, R> CheckedRows<'a, R> {
    /// `dimension` is the number of statistics, where it is known beforehand.
    pub fn check<M: Statistics>(
        model: &M,
        dimension: Option<usize>,
        data: &'a [R],
        weights: Option<&'a [f64]>,
    ) -> Result<Self, Error>
    where
        R: Borrow<M::Observation>,
    {
        let n = sample_size(data.len(), weights)?;
        let mut rows = Self { data, weights, n, p: 0, fingerprint: None };
        let (mut fingerprint, mut numeric) = (Fingerprint::default(), true);
        for (row, x) in data.iter().enumerate().filter(|&(row, _)| rows.weight(row) > 0.0) {
            let (mut finite, mut digest) = (true, 0);
            numeric = M::numbers(x.borrow(), &mut |value| {
                finite &= value.is_finite();
                digest = Fingerprint::digest(digest, value);
            });
            if !(finite && model.in_support(x.borrow())) {
                return Err(refusal(model, row, x.borrow()));
            }
            fingerprint.add_digest(digest, weights.map_or(1, |weights| weights[row] as u64));
        }
        rows.fingerprint = numeric.then_some(fingerprint);
        let count = |(x, _)| model.statistics(x).into_iter().take(MAX_PARAMETERS << 10).count();
        rows.p = dimension.or_else(|| rows.iter().next().map(count)).unwrap_or(0);
        if n <= rows.p as u64 {
            return Err(Error::TooFewRows { n, p: rows.p });
        }
        check_statistics(rows.p).map(|()| rows)
    }

    #[inline]
    fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// The observations that are present, with their weights.
    pub fn iter<X: ?Sized + 'a>(&self) -> impl Iterator<Item = (&'a X, f64)> + Clone
    where
        R: Borrow<X>,
    {
        self.data
            .iter()
            .enumerate()
            .map(|(row, x)| (x.borrow(), self.weight(row)))
            .filter(|&(_, weight)| weight > 0.0)
    }

    /// Σ weight × `term(x)`, summed in blocks so that rounding does not grow with the rows.
    pub fn total<X: ?Sized>(&self, what: &str, term: impl Fn(&X) -> f64) -> Result<f64, Error>
    where
        R: Borrow<X>,
    {
        let of_row = |row: usize| match self.weight(row) {
            0.0 => 0.0,
            weight => weight * term(self.data[row].borrow()),
        };
        let total: f64 =
            Blocks::new(0..self.data.len(), BLOCK).map(|block| block.map(of_row).sum::<f64>()).sum();
        match (!total.is_finite())
            .then(|| (0..self.data.len()).find(|&row| !of_row(row).is_finite()))
            .flatten()
        {
            Some(row) => Err(Error::NotFinite { what: what.into(), row, value: of_row(row) }),
            None => Ok(total),
        }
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
        let first = block.start;
        for row in block {
            if self.weight(row) == 0.0 {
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

/// [`CheckedRows::evaluate`] for one model, without the types.
pub(crate) type Evaluate<'a> = dyn Fn(Range<usize>, &mut [f64], usize) -> Result<(), Error> + Sync + 'a;

/// The statistics of a sample, which are finite and vary, and their mean.
pub(crate) struct Observed<'a> {
    evaluate: &'a Evaluate<'a>,
    weights: Option<&'a [f64]>,
    rows: usize,
    pub n: u64,
    pub mean: Vec<f64>,
    stored: Option<DMatrix<f64>>,
}

impl<'a> Observed<'a> {
    pub fn new<R>(
        rows: &CheckedRows<'a, R>,
        evaluate: &'a Evaluate<'a>,
        names: &dyn Fn() -> Vec<String>,
    ) -> Result<Self, Error> {
        let CheckedRows { weights, n, p, .. } = *rows;
        Self { evaluate, weights, rows: rows.data.len(), n, mean: vec![0.0; p], stored: None }.summed(names)
    }

    fn summed(mut self, names: &dyn Fn() -> Vec<String>) -> Result<Self, Error> {
        let p = self.mean.len();
        // Summing differences from one row keeps a large offset out of the sums.
        let first =
            self.weights.and_then(|weights| weights.iter().position(|&weight| weight > 0.0)).unwrap_or(0);
        let mut origin: SmallVec<[f64; 16]> = SmallVec::from_elem(0.0, p);
        (self.evaluate)(first..first + 1, &mut origin, 1)?;
        let is_stored = self.rows * p <= MAX_STORED;
        let size = if is_stored { self.rows } else { BLOCK };
        let (mut columns, mut varies) = (vec![0.0; size * p], false);
        for block in Blocks::new(0..self.rows, size) {
            (self.evaluate)(block.clone(), &mut columns, block.len())?;
            let weights = self.weights.map(|weights| &weights[block.clone()]);
            for (j, column) in columns.chunks(block.len()).take(p).enumerate() {
                let sum = sum_about(column, origin[j], weights);
                if !sum.is_finite() {
                    let what = name_or(&names(), j, "statistic");
                    return Err(match column.iter().position(|value| !value.is_finite()) {
                        Some(offset) => {
                            Error::NotFinite { what, row: block.start + offset, value: column[offset] }
                        }
                        None => Error::Overflow { what: format!("the sum of {what}") },
                    });
                }
                let differs = |(i, &value): (usize, &f64)| {
                    value != origin[j] && weights.is_none_or(|weights| weights[i] > 0.0)
                };
                varies = varies || column.iter().enumerate().any(differs);
                self.mean[j] += sum;
            }
        }
        if !varies {
            return Err(Error::ConstantData { what: "the sample".into() });
        }
        self.mean.iter_mut().zip(origin).for_each(|(sum, origin)| *sum = origin + *sum / self.n as f64);
        if is_stored {
            self.stored = Some(DMatrix::from_vec(self.rows, p, columns));
        }
        Ok(self)
    }

    /// Calls `work` with the statistics as rows for a formula.
    pub fn with_view<T>(&self, work: impl FnOnce(View<'_>) -> Result<T, Error>) -> Result<T, Error> {
        let fill = |block: Range<usize>, columns: &mut [f64], stride: usize| {
            // Only statistics that change between calls can fail now, and formulas refuse a NaN.
            if (self.evaluate)(block, columns, stride).is_err() {
                columns[0] = f64::NAN;
            }
        };
        let sample = self
            .stored
            .as_ref()
            .map_or(Sample::generated(self.rows, self.mean.len(), &fill), Sample::from_matrix);
        work(self.weights.map_or(sample, |weights| sample.weighted(weights)).view("data")?)
    }
}

/// Σ weight × (value − origin), in independent partial sums, which are both quicker and more accurate.
fn sum_about(values: &[f64], origin: f64, weights: Option<&[f64]>) -> f64 {
    let mut sums = [0.0; 16];
    for (index, chunk) in values.chunks(16).enumerate() {
        let terms = sums.iter_mut().zip(chunk);
        match weights {
            None => terms.for_each(|(sum, value)| *sum += value - origin),
            Some(weights) => terms
                .zip(&weights[16 * index..])
                .for_each(|((sum, value), weight)| *sum += weight * (value - origin)),
        }
    }
    sums.iter().sum()
}
