//! Histograms, and the finest one that a sample supports.

use std::cell::OnceCell;

use super::{FamilyError, table};
use crate::error::{Error, check_limit};
use crate::expansion::Divergence;
use crate::report::{Criterion, Fingerprint, Options, Report};

/// The most bins that can be asked for.
pub const MAX_BINS: usize = 1_000_000;

/// Where the edges of the bins go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spacing {
    /// Bins of equal width.
    #[default]
    EqualWidth,
    /// Bins with counts as equal as ties allow. Edges lie halfway between neighbouring values.
    EqualCount,
}

/// Which histogram to make. The default is the finest one of equal widths that meets the criterion.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Binning {
    /// Where the edges go.
    pub spacing: Spacing,
    /// The number of bins. Unless set, the largest that meets the criterion with no bin empty.
    pub bins: Option<usize>,
    /// The outer edges. Unless set, the smallest and the largest value.
    pub range: Option<(f64, f64)>,
}

/// A histogram and its report.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Histogram {
    /// Bins are closed on the left, and the last on both sides.
    pub edges: Vec<f64>,
    /// The number of values in each bin.
    pub counts: Vec<u64>,
    /// The bins as a multinomial. The likelihood is that of the piecewise constant density, so it can
    /// be compared with other models of the same values.
    #[serde(flatten)]
    pub report: Report,
}

/// Bins the values and assesses the result. A value that equals an edge in decimal counts as on it.
///
/// # Errors
/// If a value is not finite or is outside the range, the values are constant, or no number of bins
/// meets the criterion.
pub fn histogram(values: &[f64], binning: &Binning, options: &Options) -> Result<Histogram, Error> {
    let criterion = options.criterion()?;
    let ruler = Ruler::new(values, binning)?;
    let bins = match binning.bins {
        Some(bins @ ..2) => {
            return Err(Error::InvalidOption {
                name: "the number of bins",
                value: bins as f64,
                requirement: "at least 2",
            });
        }
        Some(bins) => check_limit("the number of bins", bins, MAX_BINS).map(|()| bins)?,
        None => ruler
            .finest(&criterion, table::direction(options))
            .ok_or_else(|| FamilyError::NoHistogram { n: values.len() as u64, gap: ruler.chasm() })?,
    };
    let mut starts = vec![0];
    (1..=bins).for_each(|k| starts.push(ruler.start(k, bins, starts[k - 1])));
    let edges: Vec<f64> = (0..=bins).map(|k| ruler.edge(k, bins, starts[k])).collect();
    let counts: Vec<f64> = starts.windows(2).map(|ends| (ends[1] - ends[0]) as f64).collect();

    // Neighbours share an edge, and printing it is the dearest part of a small histogram.
    let labels: Vec<OnceCell<String>> = vec![OnceCell::new(); bins + 1];
    let label = |k: usize| labels[k].get_or_init(|| format!("{:?}", edges[k])).as_str();
    let name = |k: usize| ["[", label(k), ", ", label(k + 1), if k + 1 == bins { "]" } else { ")" }].concat();
    let mut estimate = table::estimate(&counts, &name, "bin", options)?;
    let occupied = counts.iter().zip(edges.windows(2)).filter(|(count, _)| **count > 0.0);
    let log_widths: f64 = occupied.map(|(count, ends)| count * (ends[1] - ends[0]).ln()).sum();
    estimate.model = format!("histogram of {bins} bins");
    estimate.log_likelihood = estimate.log_likelihood.map(|value| value - log_widths);
    estimate.fingerprint = Some(Fingerprint::of(values, None));
    let counts = counts.iter().map(|&count| count as u64).collect();
    if let Some((below, above)) = ruler.chasm().filter(|_| binning.bins.is_none()) {
        estimate.warnings.push(format!(
            "No value lies between {below:?} and {above:?}, which limits bins of equal width."
        ));
    }
    Ok(Histogram { report: Report::new(estimate, options)?, edges, counts })
}

/// Sorts integers that are in the same order, which is several times quicker than comparing floats.
fn sorted(values: &[f64]) -> Vec<f64> {
    let flip_negative = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
    let mut keys: Vec<i64> =
        values.iter().map(|value| flip_negative(value.to_bits().cast_signed())).collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| f64::from_bits(flip_negative(key).cast_unsigned())).collect()
}

/// Sorted values, which any number of bins can be laid over.
struct Ruler {
    sorted: Vec<f64>,
    spacing: Spacing,
    low: f64,
    high: f64,
}

impl Ruler {
    fn new(values: &[f64], binning: &Binning) -> Result<Self, Error> {
        if let Some(row) = values.iter().position(|value| !value.is_finite()) {
            return Err(Error::NotFinite { what: "the value".into(), row, value: values[row] });
        }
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
        if let Some(row) = values.iter().position(|value| !(low..=high).contains(value)) {
            return Err(FamilyError::OutsideRange { row, value: values[row], low, high }.into());
        }
        Ok(Self { sorted, spacing: binning.spacing, low, high })
    }

    /// Edge `k` of equal widths, and how far rounding may have moved it from its decimal value.
    fn even_edge(&self, k: usize, bins: usize) -> (f64, f64) {
        let width = (self.high - self.low) / bins as f64;
        let rounding = 4.0 * f64::EPSILON * self.low.abs().max(self.high.abs());
        (self.low + width * k as f64, rounding.min(1e-3 * width))
    }

    /// The index of the first value in bin `k` or later, which is known to be at least `from`.
    fn start(&self, k: usize, bins: usize, from: usize) -> usize {
        let n = self.sorted.len();
        let bound = match self.spacing {
            _ if k == bins => return n,
            Spacing::EqualCount => self.sorted[((k * n + bins / 2) / bins).min(n - 1)],
            Spacing::EqualWidth => {
                let (edge, rounding) = self.even_edge(k, bins);
                edge - rounding
            }
        };
        // Galloping keeps the search within the few cache lines that a narrow bin covers.
        let rest = &self.sorted[from..];
        let mut reach = 32;
        while reach < rest.len() && rest[reach] < bound {
            reach *= 4;
        }
        from + rest[..reach.min(rest.len())].partition_point(|&value| value < bound)
    }

    /// Edge `k` as it is reported, given the index of the first value after it.
    fn edge(&self, k: usize, bins: usize, start: usize) -> f64 {
        match self.spacing {
            _ if k == 0 => self.low,
            _ if k == bins => self.high,
            Spacing::EqualCount if start == 0 => self.low,
            Spacing::EqualCount => self.sorted[start - 1].midpoint(self.sorted[start]),
            Spacing::EqualWidth => {
                let (edge, rounding) = self.even_edge(k, bins);
                let scale = 10_f64.powf((-(8.0 * rounding).log10()).floor());
                let decimal = (edge * scale).round() / scale + 0.0;
                let edge = if (decimal - edge).abs() <= rounding { decimal } else { edge };
                self.sorted.get(start).map_or(edge, |&first| edge.min(first))
            }
        }
    }

    fn widest_gap(&self) -> Option<(f64, f64)> {
        self.sorted
            .windows(2)
            .map(|pair| (pair[0], pair[1]))
            .max_by(|a, b| (a.1 - a.0).total_cmp(&(b.1 - b.0)))
    }

    /// A gap so wide that it alone spoils bins of equal width.
    fn chasm(&self) -> Option<(f64, f64)> {
        let is_wide = |(below, above): &(f64, f64)| above - below > 0.5 * (self.high - self.low);
        self.widest_gap().filter(|gap| self.spacing == Spacing::EqualWidth && is_wide(gap))
    }

    /// The largest number of bins that meets the criterion with none empty. Passing is not monotone in
    /// that number, so every larger one has to be ruled out, most of them cheaply.
    fn finest(&self, criterion: &Criterion, divergence: Divergence) -> Option<usize> {
        let n = self.sorted.len();
        let passes = |bins: usize, reciprocals: f64| {
            let (c1, c2) = table::coefficients(bins, n as f64 * reciprocals, divergence);
            criterion.is_met(c1, c2, n as u64)
        };
        let (below, above) = self.widest_gap()?;
        let gap_share = (below.midpoint(above) - self.low) / (self.high - self.low);
        let most = ((2.0 * criterion.threshold() * n as f64) as usize + 1).min(n);
        (2..=most).rev().find(|&bins| {
            let in_gap = ((gap_share * bins as f64) as usize).min(bins - 1);
            let is_empty = |k| k > 0 && self.start(k, bins, 0) == self.start(k + 1, bins, 0);
            let mut strides =
                std::iter::successors(Some(bins), |&stride| (stride > 1).then(|| stride.div_ceil(8)));
            passes(bins, (bins * bins) as f64 / n as f64)
                && !is_empty(in_gap)
                && strides.all(|stride| self.reciprocals(bins, stride).is_some_and(|sum| passes(bins, sum)))
        })
    }

    /// A lower bound on the sum of the reciprocal counts, from runs of `stride` bins, which is exact for
    /// a stride of 1. `None` if a bin must be empty.
    fn reciprocals(&self, bins: usize, stride: usize) -> Option<f64> {
        let (mut start, mut sum) = (0, 0.0);
        for k in (0..bins).step_by(stride) {
            let run = stride.min(bins - k);
            let end = self.start(k + run, bins, start);
            if end - start < run {
                return None;
            }
            sum += (run * run) as f64 / (end - start) as f64;
            start = end;
        }
        Some(sum)
    }
}
