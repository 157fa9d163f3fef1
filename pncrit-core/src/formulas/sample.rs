//! Rows of statistics, as a caller hands them over.

use std::fmt;
use std::ops::Range;

use nalgebra::{DMatrix, RowDVector};

use super::DrawsError;
use super::view::View;
use crate::tensor::rows::Stored;

/// Writes the statistics of some rows: statistic `j` of the range's row `r` goes to `j * stride + r`.
type Fill<'a> = dyn Fn(Range<usize>, &mut [f64], usize) + Sync + 'a;

/// The statistics of observations or of draws, one row for each. Nothing is copied.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub(super) len: usize,
    pub(super) p: usize,
    source: Source<'a>,
    pub(super) weights: Option<&'a [f64]>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Stored(Stored<'a, f64>),
    Generated(&'a Fill<'a>),
}

impl<'a> Sample<'a> {
    /// The rows of a matrix.
    pub fn from_matrix(rows: &'a DMatrix<f64>) -> Self {
        let source = Source::Stored(Stored { entries: rows.as_slice(), row_major: false });
        Self { len: rows.nrows(), p: rows.ncols(), source, weights: None }
    }

    /// Rows of `p` statistics, one after another.
    pub fn from_rows(p: usize, entries: &'a [f64]) -> Self {
        let source = Source::Stored(Stored { entries, row_major: true });
        Self { len: entries.len().div_ceil(p.max(1)), p, source, weights: None }
    }

    /// `len` rows that `fill(rows, block, stride)` makes on demand, perhaps more than once and on
    /// several threads. Statistic `j` of row `rows.start + r` goes to `block[j * stride + r]`.
    pub fn generated(len: usize, p: usize, fill: &'a Fill<'a>) -> Self {
        Self { len, p, source: Source::Generated(fill), weights: None }
    }

    /// With a weight for each row, on any scale.
    #[must_use]
    pub fn weighted(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    pub(crate) fn weighted_by(self, weights: Option<&'a [f64]>) -> Self {
        Self { weights, ..self }
    }

    pub(super) fn read(&self, rows: Range<usize>, block: &mut [f64], stride: usize) {
        match self.source {
            Source::Stored(stored) => stored.read(self.len, rows, block, stride),
            Source::Generated(fill) => fill(rows, block, stride),
        }
    }

    pub(super) fn row(&self, row: usize) -> RowDVector<f64> {
        let mut entries = RowDVector::zeros(self.p);
        self.read(row..row + 1, entries.as_mut_slice(), 1);
        entries
    }

    /// The whole sample, if its shape and weights are sound. `name` is for messages.
    pub(crate) fn view(self, name: &'static str) -> Result<View<'a>, DrawsError> {
        let wrong_length =
            |expected: usize, found: usize| Err(DrawsError::Length { sample: name, expected, found });
        if let Source::Stored(Stored { entries, .. }) = self.source
            && entries.len() != self.len * self.p
        {
            return wrong_length(self.len * self.p, entries.len());
        }
        let weights = self.weights.unwrap_or(&[1.0]);
        if self.weights.is_some() && weights.len() != self.len {
            return wrong_length(self.len, weights.len());
        }
        if let Some(row) = weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
            return Err(DrawsError::Weight { sample: name, row, value: weights[row] });
        }
        let heaviest =
            (0..weights.len()).fold(0, |best, row| if weights[row] > weights[best] { row } else { best });
        if self.len == 0 || self.p == 0 || weights[heaviest] == 0.0 {
            return Err(DrawsError::Empty { sample: name });
        }
        Ok(View::new(self, name, heaviest, weights[heaviest]))
    }
}

impl fmt::Debug for Sample<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Sample").field("len", &self.len).field("p", &self.p).finish_non_exhaustive()
    }
}
