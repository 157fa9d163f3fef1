//! Histograms, and the finest one that a sample supports.

use super::ruler::Ruler;
use crate::answer::Report;
use crate::error::{Error, check_limit};
use crate::fit::{Fingerprint, Options, Request, Units};
use crate::models::family::FamilyError;
use crate::models::table;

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

/// Which histogram to make. The default is the finest one of equal widths that meets the criterion, with
/// a sparse tail pooled into a wider end bin. Giving the number of bins or the range keeps all widths equal.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Binning {
    /// Where the edges go.
    pub spacing: Spacing,
    /// The number of bins. Unless set, the largest that meets the criterion with no bin empty.
    pub bins: Option<usize>,
    /// The outer edges. Unless set, the smallest and the largest value.
    pub range: Option<(f64, f64)>,
}

/// What kept a histogram from being finer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// With one more bin the risk would be above the threshold.
    Criterion,
    /// One more bin would leave some bin empty, because of a gap or ties in the values.
    EmptyBin,
}

/// A histogram and its report.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Histogram {
    /// Bins are closed on the left, and the last on both sides.
    pub edges: Vec<f64>,
    /// The number of values in each bin.
    pub counts: Vec<u64>,
    /// What limited the search for the finest histogram, if there was one.
    pub limited_by: Option<Limit>,
    /// After such a search, the number of bins up to the finest that estimates the density best, by
    /// leave-one-out cross-validation of the squared error.
    pub cross_validated_bins: Option<usize>,
    /// Whether the first and the last bin are wider than the others, to take in a sparse tail.
    pub pooled: [bool; 2],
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
    let (bins, limited_by) = match binning.bins {
        Some(bins @ ..2) => {
            return Err(Error::InvalidOption {
                name: "the number of bins",
                value: bins as f64,
                requirement: "at least 2",
            });
        }
        Some(bins) => check_limit("the number of bins", bins, MAX_BINS).map(|()| (bins, None))?,
        None => ruler
            .finest(&criterion, table::direction(options.divergence))
            .map(|(bins, limit)| (bins, Some(limit)))
            .ok_or_else(|| FamilyError::NoHistogram { n: values.len() as u64, gap: ruler.dominant_gap() })?,
    };
    let (starts, edges) = ruler.lay(bins);
    let counts: Vec<f64> = starts.windows(2).map(|ends| (ends[1] - ends[0]) as f64).collect();

    let name = |k: usize| {
        let (mut low, mut high) = (zmij::Buffer::new(), zmij::Buffer::new());
        ["[", low.format(edges[k]), ", ", high.format(edges[k + 1]), if k + 1 == bins { "]" } else { ")" }]
            .concat()
    };
    let occupied = counts.iter().zip(edges.array_windows()).filter(|(count, _)| **count > 0.0);
    let log_widths: f64 = occupied.map(|(count, [low, high])| count * (high - low).ln()).sum();
    let request = options.request(Units::new(), true);
    let report = Request::with(
        |then| table::estimate(&counts, &name, "bin", &request, then),
        |mut estimate| {
            estimate.model = format!("histogram of {bins} bins");
            estimate.log_likelihood = estimate.log_likelihood.map(|value| value - log_widths);
            estimate.fingerprint = Some(Fingerprint::of(values, |_| 1));
            if let Some((below, above)) = ruler.dominant_gap().filter(|_| binning.bins.is_none()) {
                estimate.warnings.push(format!(
                    "No value lies between {below:?} and {above:?}, which limits bins of equal width."
                ));
            }
            Report::new(estimate, options)
        },
    )?;
    let cross_validated_bins = limited_by.map(|_| ruler.cross_validated(bins));
    Ok(Histogram {
        report,
        edges,
        limited_by,
        cross_validated_bins,
        pooled: ruler.pooled(),
        counts: counts.iter().map(|&count| count as u64).collect(),
    })
}
