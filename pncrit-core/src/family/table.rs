//! The multinomial, by its closed forms.

use crate::Error;
use crate::expansion::Divergence;
use crate::report::{Estimate, Fingerprint, Influence, Options, Parameter, Report, sample_size};

/// How many empty cells a warning names.
const NAMED_EMPTY_CELLS: usize = 5;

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
    let occupied = || {
        counts
            .iter()
            .enumerate()
            .filter(|(_, count)| **count > 0.0)
            .map(|(index, count)| (index, count / size))
    };
    let cells = occupied().count();
    if cells < 2 {
        return Err(Error::ConstantData { what: format!("the {noun}") });
    }
    let divergence = direction(options);
    let reciprocal_sum: f64 = occupied().map(|(_, share)| share.recip()).sum();
    let (c1, c2) = coefficients(cells, reciprocal_sum, divergence);

    let (mut square, mut cube, mut mean_log, mut fingerprint) = (0.0, 0.0, 0.0, Fingerprint::default());
    let mut parameters = Vec::with_capacity(cells);
    for (index, share) in occupied() {
        let influence = slope(divergence) * (reciprocal_sum - share.powi(-2)) / size;
        square += share * influence.powi(2);
        cube += share * influence.powi(3);
        mean_log += share * share.ln();
        fingerprint.add(&index, counts[index] as u64);
        parameters.push(Parameter {
            name: name(index),
            estimate: share,
            robust_se: (share * (1.0 - share) / size).sqrt(),
        });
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
        warnings: empty_cells(counts, counts.len() - cells, name, noun).into_iter().collect(),
        fingerprint: Some(fingerprint),
        ..Estimate::default()
    })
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
