//! The statistics of a sample, as the rows that a formula reads.

use std::ops::Range;

use nalgebra::DMatrix;
use smallvec::SmallVec;

use super::sample::{BLOCK, CheckedRows};
use super::units::UnitStatistics;
use crate::error::{Error, check_limit};
use crate::fit;
use crate::formulas::Sample;
use crate::formulas::view::View;
use crate::kernels::vectorize;
use crate::models::name_or;
use crate::tensor::pass::Blocks;

/// Up to this many values, statistics are kept between passes. Beyond it they are computed again, so
/// that memory does not grow with the rows.
const MAX_STORED: usize = 1 << 22;
/// The most values that are held to resample them, which take 2 GiB.
const MAX_HELD: usize = 1 << 28;

/// [`CheckedRows::evaluate`] for one model, without the types.
pub(crate) type Evaluate<'a> = dyn Fn(Range<usize>, &mut [f64], usize) -> Result<(), Error> + Sync + 'a;

/// The statistics of a sample, which are finite and vary, and their mean.
pub(crate) struct Observed<'a> {
    evaluate: &'a Evaluate<'a>,
    pub sample: fit::Sample<'a>,
    pub mean: Vec<f64>,
    stored: Option<DMatrix<f64>>,
    pub units: Option<UnitStatistics<'a>>,
}

impl<'a> Observed<'a> {
    pub fn new<R>(
        rows: &CheckedRows<'a, R>,
        evaluate: &'a Evaluate<'a>,
        names: &dyn Fn() -> Vec<String>,
    ) -> Result<Self, Error> {
        Self { evaluate, sample: rows.sample, mean: vec![0.0; rows.p], stored: None, units: None }
            .summed(names)
    }

    fn summed(mut self, names: &dyn Fn() -> Vec<String>) -> Result<Self, Error> {
        let p = self.mean.len();
        // Summing differences from one row keeps a large offset out of the sums.
        let first = self.sample.present().next().unwrap_or(0);
        let mut origin: SmallVec<f64, 16> = std::iter::repeat_n(0.0, p).collect();
        (self.evaluate)(first..first + 1, &mut origin, 1)?;
        let is_stored = self.sample.rows * p <= MAX_STORED;
        let size = if is_stored { self.sample.rows } else { BLOCK };
        let (mut columns, mut varies) = (vec![0.0; size * p], false);
        for block in Blocks::new(0..self.sample.rows, size) {
            (self.evaluate)(block.clone(), &mut columns, block.len())?;
            let weights = self.sample.weights.map(|weights| &weights[block.clone()]);
            for (j, column) in columns.chunks(block.len()).take(p).enumerate() {
                let sum = vectorize(
                    #[inline(always)]
                    || sum_about(column, origin[j], weights),
                );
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
        self.mean
            .iter_mut()
            .zip(origin)
            .for_each(|(sum, origin)| *sum = origin + *sum / self.sample.n as f64);
        if is_stored {
            self.stored = Some(DMatrix::from_vec(self.sample.rows, p, columns));
        }
        self.units = UnitStatistics::new(self.sample, &self.mean, self.evaluate)?;
        Ok(self)
    }

    /// Each row's statistics less their mean, as a column.
    pub fn centred(&self) -> Result<DMatrix<f64>, Error> {
        let (rows, p) = (self.sample.rows, self.mean.len());
        check_limit("the rows times the statistics", rows * p, MAX_HELD)?;
        let mut columns = DMatrix::zeros(rows, p);
        (self.evaluate)(0..rows, columns.as_mut_slice(), rows)?;
        Ok(DMatrix::from_fn(p, rows, |j, row| columns[(row, j)] - self.mean[j]))
    }

    /// Calls `work` with the data of Corollary 1, which have a row for each unit.
    pub fn with_unit_view<T>(&self, work: impl FnOnce(View<'_>) -> Result<T, Error>) -> Result<T, Error> {
        match &self.units {
            Some(units) => work(units.rows().view("data")?),
            None => self.with_view(work),
        }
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
            .map_or(Sample::generated(self.sample.rows, self.mean.len(), &fill), Sample::from_matrix);
        work(sample.weighted_by(self.sample.weights).view("data")?)
    }
}

/// Σ weight × (value − origin), in independent partial sums, which are both quicker and more accurate.
#[inline(always)]
fn sum_about(values: &[f64], origin: f64, weights: Option<&[f64]>) -> f64 {
    let (mut sums, (chunks, rest)) = ([0.0; 16], values.as_chunks::<16>());
    for (index, chunk) in chunks.iter().enumerate() {
        let weights = weights.map_or(&[1.0; 16], |weights| &weights.as_chunks().0[index]);
        for lane in 0..16 {
            sums[lane] += weights[lane] * (chunk[lane] - origin);
        }
    }
    for (lane, value) in rest.iter().enumerate() {
        sums[lane] += weights.map_or(1.0, |weights| weights[16 * chunks.len() + lane]) * (value - origin);
    }
    sums.iter().sum()
}
