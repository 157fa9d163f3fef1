//! Pooling the sparse ends of ordered categories.

use std::ops::Range;

use crate::Error;
use crate::answer::Report;
use crate::answer::shorthands::family::assess_counts;
use crate::fit::{Options, Units};
use crate::models::family::FamilyError;
use crate::models::table;

/// Ordered categories after pooling.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Pooled {
    /// The original categories in each cell. Only the first and the last can hold several.
    pub groups: Vec<Range<usize>>,
    /// The count of each cell.
    pub counts: Vec<u64>,
    /// The report on the pooled table.
    pub report: Report,
}

/// Pools as few categories as possible, from either end, so that the table meets the criterion. Among
/// equally fine tables it takes the one with the lowest risk.
///
/// # Errors
/// If a count is not a whole number, or even two cells are too many for the sample.
pub fn pool_ends(counts: &[f64], options: &Options) -> Result<Pooled, Error> {
    let (criterion, n) = (options.criterion()?, Units::new().of_counts(counts)?.n);
    let occupied: Vec<usize> = (0..counts.len()).filter(|&index| counts[index] > 0.0).collect();
    if occupied.len() < 2 {
        return Err(Error::ConstantData { what: "the category".into() });
    }
    // Before each occupied category: the observations, and the sum of the reciprocal counts.
    let mut before = vec![(0.0, 0.0)];
    before.extend(occupied.iter().scan((0.0, 0.0), |sums, &index| {
        *sums = (sums.0 + counts[index], sums.1 + counts[index].recip());
        Some(*sums)
    }));
    // The occupied category that ends the first pool, in the best passing table of so many cells.
    let best_of = |cells: usize| {
        let tables = (0..=occupied.len() - cells).map(|first| {
            let (low, high) = (before[first + 1], before[first + cells - 1]);
            (low.0.recip() + (high.1 - low.1) + (n as f64 - high.0).recip(), first)
        });
        let (reciprocals, first) = tables.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let expansion = table::expansion(cells, n as f64 * reciprocals, table::direction(options.divergence));
        criterion.is_met_by(&expansion, n).then_some(first)
    };
    // Merging two cells lowers both terms, so the sizes that pass come first.
    let sizes: Vec<usize> = (2..=occupied.len()).collect();
    let cells = 1 + sizes.partition_point(|&cells| best_of(cells).is_some());
    let first = (cells >= 2).then(|| best_of(cells)).flatten().ok_or(FamilyError::NoPooling { n })?;

    let inner = occupied[first] + 1..occupied[first + cells - 1];
    let mut groups: Vec<Range<usize>> = inner.clone().map(|index| index..index + 1).collect();
    groups.insert(0, 0..inner.start);
    groups.push(inner.end..counts.len());
    let pooled: Vec<f64> = groups.iter().map(|group| counts[group.clone()].iter().sum()).collect();
    let name = |cell: usize| match &groups[cell] {
        group if group.len() == 1 => format!("category {}", group.start),
        group => format!("categories {} to {}", group.start, group.end - 1),
    };
    let report = assess_counts(&pooled, Some(&name), options)?;
    Ok(Pooled { groups, counts: pooled.iter().map(|&count| count as u64).collect(), report })
}
