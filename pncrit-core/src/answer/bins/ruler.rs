//! Sorted values, which any number of bins can be laid over.

use super::{Binning, Limit, Spacing};
use crate::error::{Error, check_finite};
use crate::fit::Criterion;
use crate::formulas::Divergence;
use crate::kernels::vectorize;
use crate::models::family::FamilyError;
use crate::models::table;

/// The mean number of values between two marks.
const VALUES_PER_MARK: usize = 2;

/// Sorts integers that are in the same order, which is several times quicker than comparing floats.
fn sorted(values: &[f64]) -> Vec<f64> {
    let flip_negative = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
    let mut keys: Vec<i64> =
        values.iter().map(|value| flip_negative(value.to_bits().cast_signed())).collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| f64::from_bits(flip_negative(key).cast_unsigned())).collect()
}

/// Of at least two sorted values, the neighbours that are furthest apart.
fn widest_gap(sorted: &[f64]) -> (f64, f64) {
    // Numbers from 0 up are ordered as their bits are, and a maximum of integers vectorises.
    let gaps = || sorted[1..].iter().zip(sorted).map(|(above, below)| (above - below).abs().to_bits());
    let widest = vectorize(
        #[inline(always)]
        || gaps().fold(0, u64::max),
    );
    let at = gaps().position(|gap| gap == widest).unwrap_or(0);
    (sorted[at], sorted[at + 1])
}

/// The range that equal widths are laid over when the ends may be pooled: it leaves out the outer 1% of the
/// values on each side where they are sparse.
fn dense_range(sorted: &[f64]) -> (f64, f64) {
    /// The finest bins hold 25 values on average, so at a fifth of the mean density some would be empty.
    const SPARSE: f64 = 0.2;
    let (n, outer) = (sorted.len(), sorted.len().div_ceil(100));
    let (least, low, high, most) =
        (sorted[0], sorted[outer.min(n / 2)], sorted[n - 1 - outer.min(n / 2)], sorted[n - 1]);
    let is_sparse = |width: f64| low < high && outer as f64 / width < SPARSE * n as f64 / (high - low);
    (if is_sparse(low - least) { low } else { least }, if is_sparse(most - high) { high } else { most })
}

/// Where among the sorted values, as shares of their number, the longest runs of ties have their middles.
fn longest_ties(sorted: &[f64]) -> Vec<f64> {
    const KEPT: usize = 64;
    let (mut start, mut runs) = (0, Vec::new());
    for run in sorted.chunk_by(|a, b| a == b) {
        runs.extend((run.len() > 1).then_some((std::cmp::Reverse(run.len()), start + run.len() / 2)));
        start += run.len();
    }
    runs.sort_unstable();
    runs.iter().take(KEPT).map(|&(_, middle)| middle as f64 / sorted.len() as f64).collect()
}

/// Sorted values, with an index for finding where any edge falls among them.
pub struct Ruler {
    sorted: Vec<f64>,
    spacing: Spacing,
    /// The range that the bins are laid over, and the outer edges, which lie beyond it where a tail is pooled.
    low: f64,
    high: f64,
    ends: (f64, f64),
    /// For each of some equal parts of the range, the index of the first value in it or later.
    marks: Vec<usize>,
    marks_per_unit: f64,
    /// The neighbouring values that are furthest apart.
    widest_gap: (f64, f64),
}

impl Ruler {
    pub fn new(values: &[f64], binning: &Binning) -> Result<Self, Error> {
        check_finite("the value", values)?;
        let sorted = sorted(values);
        let (&least, &most) = sorted.first().zip(sorted.last()).ok_or(Error::EmptyData)?;
        if least == most {
            return Err(Error::ConstantData { what: "the sample".into() });
        }
        let (low, high) = binning.range.unwrap_or((least, most));
        if !(low < high && (high - low).is_finite()) {
            let requirement = "finite and positive";
            return Err(Error::InvalidOption {
                name: "the width of the range",
                value: high - low,
                requirement,
            });
        }
        if (least < low || most > high)
            && let Some(row) = values.iter().position(|value| !(low..=high).contains(value))
        {
            return Err(FamilyError::OutsideRange { row, value: values[row], low, high }.into());
        }
        let (ends, is_free) = ((low, high), *binning == Binning::default());
        let (low, high) = if is_free { dense_range(&sorted) } else { ends };
        let parts = sorted.len().div_ceil(VALUES_PER_MARK);
        let (marks, marks_per_unit) = (vec![0; parts + 1], parts as f64 / (high - low));
        let widest_gap = widest_gap(if is_free {
            &sorted[sorted.partition_point(|&it| it < low)..sorted.partition_point(|&it| it <= high)]
        } else {
            &sorted
        });
        let mut ruler =
            Self { sorted, spacing: binning.spacing, low, high, ends, marks, marks_per_unit, widest_gap };
        for index in 0..ruler.sorted.len() {
            let part = ruler.part(ruler.sorted[index]);
            ruler.marks[part + 1] = index + 1;
        }
        ruler.marks.iter_mut().fold(0, |before, mark| {
            *mark = before.max(*mark);
            *mark
        });
        Ok(ruler)
    }

    /// The part of the range that holds a value. Rounding never makes it fall as the value rises.
    #[inline]
    fn part(&self, value: f64) -> usize {
        (((value - self.low) * self.marks_per_unit) as u32 as usize).min(self.marks.len() - 2)
    }

    /// Edge `k` of equal widths, and how far rounding may have moved it from its decimal value.
    #[inline]
    fn even_edge(&self, k: usize, bins: usize) -> (f64, f64) {
        let width = (self.high - self.low) / bins as f64;
        let rounding = 4.0 * f64::EPSILON * self.low.abs().max(self.high.abs());
        (self.low + width * k as f64, rounding.min(1e-3 * width))
    }

    /// The index of the first value in bin `k` or later.
    #[inline]
    fn start(&self, k: usize, bins: usize) -> usize {
        let n = self.sorted.len();
        let bound = match self.spacing {
            _ if k == 0 => return 0,
            _ if k == bins => return n,
            Spacing::EqualCount => self.sorted[((k * n + bins / 2) / bins).min(n - 1)],
            Spacing::EqualWidth => {
                let (edge, rounding) = self.even_edge(k, bins);
                edge - rounding
            }
        };
        let part = self.part(bound);
        let (from, to) = (self.marks[part], self.marks[part + 1]);
        // Counting over a fixed few has no branch to mispredict.
        from + match self.sorted[from..].first_chunk::<8>() {
            Some(few) if to - from <= few.len() => few.iter().filter(|&&value| value < bound).count(),
            _ => self.sorted[from..to].partition_point(|&value| value < bound),
        }
    }

    /// The index of each bin's first value and its edge as reported, and last the end of both.
    pub fn lay(&self, bins: usize) -> (Vec<usize>, Vec<f64>) {
        let rounding = self.even_edge(0, bins).1;
        let scale = 10_f64.powf((-(8.0 * rounding).log10()).floor());
        let edge = |k: usize, start: usize| match self.spacing {
            _ if k == bins => self.ends.1,
            _ if k == 0 => self.ends.0,
            Spacing::EqualCount if start == 0 => self.low,
            Spacing::EqualCount => self.sorted[start - 1].midpoint(self.sorted[start]),
            Spacing::EqualWidth => {
                let edge = self.even_edge(k, bins).0;
                let decimal = (edge * scale).round() / scale + 0.0;
                let edge = if (decimal - edge).abs() <= rounding { decimal } else { edge };
                self.sorted.get(start).map_or(edge, |&first| edge.min(first))
            }
        };
        (0..=bins).map(|k| (k, self.start(k, bins))).map(|(k, start)| (start, edge(k, start))).unzip()
    }

    /// A gap so wide that it alone spoils bins of equal width.
    pub fn dominant_gap(&self) -> Option<(f64, f64)> {
        let is_wide = |(below, above): &(f64, f64)| above - below > 0.5 * (self.high - self.low);
        Some(self.widest_gap).filter(|gap| self.spacing == Spacing::EqualWidth && is_wide(gap))
    }

    /// The largest number of bins that meets the criterion with none empty. Passing is not monotone in
    /// that number, so every larger one has to be ruled out, most of them cheaply.
    pub fn finest(&self, criterion: &Criterion, divergence: Divergence) -> Option<(usize, Limit)> {
        let n = self.sorted.len();
        let passes = |bins: usize, reciprocals: f64| {
            criterion.is_met_by(&table::expansion(bins, n as f64 * reciprocals, divergence), n as u64)
        };
        let (below, above) = self.widest_gap;
        // The places at which a bin is likeliest to be empty.
        let suspects = match self.spacing {
            Spacing::EqualWidth => vec![(below.midpoint(above) - self.low) / (self.high - self.low)],
            Spacing::EqualCount => longest_ties(&self.sorted),
        };
        let most = ((2.0 * criterion.threshold() * n as f64) as usize + 1).min(n);
        let could_pass = |bins: usize| passes(bins, (bins * bins) as f64 / n as f64);
        let bins = (2..=most).rev().find(|&bins| {
            let is_empty = |k| self.start(k, bins) == self.start(k + 1, bins);
            let mut strides =
                std::iter::successors(Some(bins), |&stride| (stride > 1).then(|| stride.div_ceil(8)));
            could_pass(bins)
                && !suspects.iter().any(|share| is_empty(((share * bins as f64) as usize).min(bins - 1)))
                && strides.all(|stride| self.reciprocals(bins, stride).is_some_and(|sum| passes(bins, sum)))
        })?;
        let is_emptied = could_pass(bins + 1) && self.reciprocals(bins + 1, 1).is_none();
        Some((bins, if is_emptied { Limit::EmptyBin } else { Limit::Criterion }))
    }

    /// Whether the first and the last bin reach out over a sparse tail.
    pub fn pooled(&self) -> [bool; 2] {
        [self.ends.0 < self.low, self.high < self.ends.1]
    }

    /// The number of bins, up to `most`, with the least squared error in the density by leave-one-out
    /// cross-validation. The error changes slowly with that number, so large ones are tried 10% apart.
    pub fn cross_validated(&self, most: usize) -> usize {
        let n = self.sorted.len() as f64;
        let error = |bins: usize| {
            let (starts, edges) = self.lay(bins);
            let of_bin = |([first, end], [low, high]): (&[usize; 2], &[f64; 2])| {
                let count = (end - first) as f64;
                if high > low { count * (2.0 - (n + 1.0) * count / n) / (high - low) } else { 0.0 }
            };
            starts.array_windows().zip(edges.array_windows()).map(of_bin).sum::<f64>()
        };
        // The best number grows as the cube root of n, and only ties take it beyond this multiple of that.
        let most = most.min((20.0 * n.cbrt()) as usize).max(2);
        let tried = std::iter::successors(Some(2), |&bins: &usize| {
            (bins < most).then(|| (bins + bins.div_ceil(10)).min(most))
        });
        tried
            .map(|bins| (error(bins), bins))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(most, |(_, bins)| bins)
    }

    /// A lower bound on the sum of the reciprocal counts, from runs of `stride` bins, which is exact for
    /// a stride of 1. `None` if a bin must be empty.
    fn reciprocals(&self, bins: usize, stride: usize) -> Option<f64> {
        let (mut start, mut sum) = (0, 0.0);
        for k in (0..bins).step_by(stride) {
            let run = stride.min(bins - k);
            let end = self.start(k + run, bins);
            if end - start < run {
                return None;
            }
            sum += (run * run) as f64 / (end - start) as f64;
            start = end;
        }
        Some(sum)
    }
}
