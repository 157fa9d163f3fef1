//! The multinomial, by its closed forms.

use crate::Error;
use crate::expansion::Divergence;
use crate::observations::sample_size;
use crate::report::{Estimate, Fingerprint, Influence, Options, Parameter, Report};

/// How many empty cells a warning names.
const NAMED_EMPTY_CELLS: usize = 5;

/// The most cells whose probabilities a report lists.
const LISTED_CELLS: usize = 10_000;

/// The multinomial's c2 is `slope` × M + a term in p, where M is the sum of the reciprocal probabilities.
fn slope(divergence: Divergence) -> f64 {
    match divergence {
        Divergence::Forward => 5.0 / 12.0,
        Divergence::Reverse => 1.0 / 12.0,
    }
}

/// c1 and c2 for this many occupied `cells`, whose reciprocal probabilities sum to M.
pub(super) fn coefficients(cells: usize, reciprocal_sum: f64, divergence: Divergence) -> (f64, f64) {
    let p = (cells - 1) as f64;
    let correction = if divergence == Divergence::Forward { 0.5 * p } else { 0.0 };
    (0.5 * p, slope(divergence) * (reciprocal_sum - 1.0) - correction)
}

/// One empty cell makes the forward divergence infinite, so tables default to the reverse one.
pub(super) fn direction(options: &Options) -> Divergence {
    options.divergence.unwrap_or(Divergence::Reverse)
}

/// Assesses a table of counts as a multinomial, in time linear in the number of cells. Empty cells are
/// left out of p and named in a warning. `names` gives a cell's name from its index.
///
/// # Errors
/// If a count is not a whole number, or fewer than two cells are occupied.
pub fn assess_counts(
    counts: &[f64],
    names: Option<&dyn Fn(usize) -> String>,
    options: &Options,
) -> Result<Report, Error> {
    let numbered = |index| format!("cell {index}");
    Report::new(estimate(counts, names.unwrap_or(&numbered), "cell", options)?, options)
}

/// The figures for a table whose cells are called `noun`.
pub(super) fn estimate(
    counts: &[f64],
    name: &dyn Fn(usize) -> String,
    noun: &str,
    options: &Options,
) -> Result<Estimate, Error> {
    let n = sample_size(counts.len(), Some(counts))?;
    let size = n as f64;
    let (classes, fingerprint) = tally(counts);
    let cells = classes.iter().map(|&(_, cells)| cells).sum();
    let shares = || classes.iter().map(|&(count, cells)| (count / size, cells as f64));
    if cells < 2 {
        return Err(Error::ConstantData { what: format!("the {noun}") });
    }
    let divergence = direction(options);
    let reciprocal_sum: f64 = shares().map(|(share, cells)| cells / share).sum();
    let (c1, c2) = coefficients(cells, reciprocal_sum, divergence);

    let (mut square, mut cube, mut mean_log) = (0.0, 0.0, 0.0);
    for (share, cells) in shares() {
        let influence = slope(divergence) * (reciprocal_sum - share.powi(-2)) / size;
        square += cells * share * influence.powi(2);
        cube += cells * share * influence.powi(3);
        mean_log += cells * share * share.ln();
    }
    let mut warnings = Vec::from_iter(empty_cells(counts, counts.len() - cells, name, noun));
    let mut parameters = Vec::new();
    if cells <= LISTED_CELLS {
        parameters.extend((0..counts.len()).filter(|&index| counts[index] > 0.0).map(|index| {
            let share = counts[index] / size;
            Parameter { name: name(index), estimate: share, robust_se: (share * (1.0 - share) / size).sqrt() }
        }));
    } else {
        warnings
            .push(format!("The {cells} probabilities are too many to list; each is its count divided by n."));
    }
    Ok(Estimate {
        model: "multinomial".into(),
        n,
        p: cells - 1,
        divergence,
        c1,
        c2,
        effective_parameters: 2.0 * c1,
        influence: Influence::from_moments(0.0, square, cube),
        log_likelihood: Some(size * mean_log),
        parameters,
        warnings,
        fingerprint: Some(fingerprint),
        ..Estimate::default()
    })
}

/// Each positive count with a number of cells that have it, and the table's fingerprint. A large table has
/// few distinct counts, so the logarithms and divisions are then few too.
fn tally(counts: &[f64]) -> (Vec<(f64, usize)>, Fingerprint) {
    let (mut common, mut classes, mut fingerprint) =
        (vec![0; counts.len() / 16 + 1], Vec::new(), Fingerprint::default());
    for (index, &count) in counts.iter().enumerate() {
        // Signed conversions are the quick ones, and counts are below 2⁵³.
        let whole = count as i64;
        fingerprint.add(&(index as i64), whole as u64);
        match common.get_mut(whole as usize) {
            Some(cells) => *cells += 1,
            None => classes.push((count, 1)),
        }
    }
    classes.extend(
        common
            .into_iter()
            .enumerate()
            .skip(1)
            .filter(|&(_, cells)| cells > 0)
            .map(|(count, cells)| (count as f64, cells)),
    );
    (classes, fingerprint)
}

fn empty_cells(counts: &[f64], empty: usize, name: &dyn Fn(usize) -> String, noun: &str) -> Option<String> {
    let subject = match empty {
        0 => return None,
        1 => format!("1 empty {noun} is"),
        _ => format!("{empty} empty {noun}s are"),
    };
    let names: Vec<String> =
        (0..counts.len()).filter(|&index| counts[index] == 0.0).take(NAMED_EMPTY_CELLS).map(name).collect();
    let rest = if empty > names.len() { "; …" } else { "" };
    Some(format!("{subject} left out of p: {}{rest}.", names.join("; ")))
}
