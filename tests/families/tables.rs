//! Tables, histograms and pooling against exhaustive searches.

use approx::assert_relative_eq;
use pncrit::Error;
use pncrit::expansion::Divergence;
use pncrit::family::*;
use pncrit::report::Options;

use crate::support::*;

#[test]
fn empty_cells_are_left_out_and_named() {
    let report =
        assess_counts(&[5.0, 0.0, 9.0, 0.0, 2.0], Some(&|index| format!("#{index}")), &Options::default())
            .unwrap();
    assert_eq!((report.n, report.p, report.divergence), (16, 2, Divergence::Reverse));
    assert_eq!(report.warnings, ["2 empty cells are left out of p: #1; #3."]);
    assert!(matches!(assess_counts(&[0.0, 4.0], None, &Options::default()), Err(Error::ConstantData { .. })));
}

#[test]
fn a_large_table_with_repeated_counts() {
    let counts: Vec<f64> =
        (0..30_000).map(|cell| f64::from(if cell % 1000 == 1 { cell } else { cell % 7 })).collect();
    let report = assess_counts(&counts, None, &Options::default()).unwrap();
    let (n, occupied) = (counts.iter().sum::<f64>(), counts.iter().filter(|&&count| count > 0.0));
    assert_eq!(report.p + 1, occupied.clone().count());
    assert_relative_eq!(
        report.c2,
        (occupied.clone().map(|count| n / count).sum::<f64>() - 1.0) / 12.0,
        max_relative = 1e-11
    );
    assert_relative_eq!(
        report.log_likelihood.unwrap(),
        occupied.map(|count| count * (count / n).ln()).sum(),
        max_relative = 1e-11
    );
}

fn binned(
    values: &[f64],
    spacing: Spacing,
    bins: Option<usize>,
    range: Option<(f64, f64)>,
) -> Result<Histogram, Error> {
    histogram(values, &Binning { spacing, bins, range }, &Options::default())
}

#[test]
fn the_finest_histogram_is_the_last_that_passes() {
    let samples = [
        skewed(3000, 1),
        draw(rand_distr::StandardUniform, 5000, 2),
        draw(rand_distr::StandardNormal, 4000, 3),
        skewed(3000, 4).iter().map(|x| (x * 4.0).round()).collect(),
    ];
    for values in &samples {
        for spacing in [Spacing::EqualWidth, Spacing::EqualCount] {
            let all = (2..220).map(|bins| binned(values, spacing, Some(bins), None).unwrap());
            let last = all.rev().find(|it| it.report.meets_criterion && !it.counts.contains(&0)).unwrap();
            let range = values.iter().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
            let finest = binned(values, spacing, None, Some(range)).unwrap();
            assert_eq!(
                (&finest.edges, &finest.counts, &finest.report),
                (&last.edges, &last.counts, &last.report)
            );
            for (k, ends) in finest.edges.windows(2).enumerate() {
                let inside = |&&x: &&f64| x >= ends[0] && (x < ends[1] || k + 1 == finest.counts.len());
                assert_eq!(values.iter().filter(inside).count() as u64, finest.counts[k]);
            }
        }
    }
}

#[test]
fn a_sparse_tail_is_pooled() {
    let mut values = draw(rand_distr::StandardUniform, 5000, 5);
    values[9] = 1e6;
    let found = binned(&values, Spacing::EqualWidth, None, None).unwrap();
    assert_eq!((found.pooled, found.limited_by), ([false, true], Some(Limit::Criterion)));
    assert!(found.counts.len() > 190 && found.edges.last() == Some(&1e6));
    for (k, [low, high]) in found.edges.array_windows().enumerate() {
        let inside = |&x: &&f64| x >= low && (x < high || k + 1 == found.counts.len());
        assert_eq!(values.iter().filter(inside).count() as u64, found.counts[k]);
    }
    let tied: Vec<f64> = values.iter().map(|x| (10.0 * x.min(1.0)).floor()).collect();
    assert_eq!(binned(&tied, Spacing::EqualCount, None, None).unwrap().limited_by, Some(Limit::EmptyBin));
}

/// The best width for a standard normal density is 3.49/∛n, which is 0.129 here.
#[test]
fn cross_validation_finds_about_the_best_width() {
    let values: Vec<f64> = draw(rand_distr::StandardNormal, 20_000, 6);
    let pooled = binned(&values, Spacing::EqualWidth, None, None).unwrap();
    let span = (pooled.edges[2] - pooled.edges[1]) * pooled.counts.len() as f64;
    assert!((0.07..0.22).contains(&(span / pooled.cross_validated_bins.unwrap() as f64)));
}

#[test]
fn a_decimal_on_an_edge_starts_the_next_bin() {
    for (first, divisor) in [(0, 10.0), (-7, 10.0), (3, 100.0), (17_000_000_001_i64, 10.0)] {
        let values: Vec<f64> = (first..=first + 10).map(|tenths| tenths as f64 / divisor).collect();
        let result = binned(&values, Spacing::EqualWidth, Some(10), None).unwrap();
        assert_eq!(result.counts, [1, 1, 1, 1, 1, 1, 1, 1, 1, 2]);
        assert_eq!(result.edges, values);
    }
}

#[test]
fn a_histogram_is_a_density() {
    let result = binned(&[0.5, 1.0, 1.5, 3.0], Spacing::EqualWidth, Some(2), Some((0.0, 4.0))).unwrap();
    assert_relative_eq!(result.report.log_likelihood.unwrap(), 3.0 * 0.375_f64.ln() + 0.125_f64.ln());
}

#[test]
fn histograms_refuse() {
    let message = |values: &[f64], bins, range| {
        binned(values, Spacing::EqualWidth, bins, range).unwrap_err().to_string()
    };
    assert!(message(&[1.0, 2.0, 3.0], None, None).contains("no histogram"));
    assert!(message(&[1.0, f64::NAN], None, None).contains("NaN in row 1"));
    assert!(message(&[1.0, 5.0], Some(2), Some((0.0, 4.0))).contains("row 1 (5) is outside"));
    assert!(message(&[1.0, 2.0], Some(usize::MAX), None).contains("above the limit"));
    assert!(message(&[1.0, 2.0], Some(2), Some((4.0, 0.0))).contains("positive"));
}

#[test]
fn pooling_keeps_the_most_cells() {
    for scale in [20.0, 40.0, 55.0, 70.0, 200.0] {
        let counts: Vec<f64> =
            (0..17).map(|k| (scale * (-f64::from(k - 7).powi(2) / 12.0).exp()).round()).collect();
        let mut tables = Vec::new();
        for (low, high) in (1..17).flat_map(|low| (low..17).map(move |high| (low, high))) {
            let table =
                [&[counts[..low].iter().sum()], &counts[low..high], &[counts[high..].iter().sum()]].concat();
            tables.extend(
                assess_counts(&table, None, &Options::default()).ok().filter(|it| it.meets_criterion),
            );
        }
        let best = tables.iter().max_by(|a, b| a.p.cmp(&b.p).then(b.risk.total_cmp(&a.risk))).unwrap();
        let pooled = pool_ends(&counts, &Options::default()).unwrap();
        assert_eq!((pooled.report.p, pooled.report.n), (best.p, best.n));
        assert_relative_eq!(pooled.report.risk, best.risk, max_relative = 1e-13);
    }
    assert_eq!(pool_ends(&[3.0, 4.0], &Options::default()), Err(FamilyError::NoPooling { n: 7 }.into()));
}
