//! The multinomial, by its closed forms.

mod refit;
mod rows;

use nalgebra::{DMatrix, DVector};

use crate::error::{Error, check_limit};
use crate::fit::refit::Population;
use crate::fit::{
    Contributions, DeltaMethod, Estimate, Expansion, Fingerprint, Fitted, Influence, Model, Parameter,
    Request, Then,
};
use crate::formulas::Divergence;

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
pub(crate) fn expansion(cells: usize, reciprocal_sum: f64, divergence: Divergence) -> Expansion {
    let p = (cells - 1) as f64;
    let correction = if divergence == Divergence::Forward { 0.5 * p } else { 0.0 };
    Expansion::new(0.5 * p, slope(divergence) * (reciprocal_sum - 1.0) - correction, divergence)
}

/// One empty cell makes the forward divergence infinite, so tables default to the reverse one.
pub(crate) fn direction(asked: Option<Divergence>) -> Divergence {
    asked.unwrap_or(Divergence::Reverse)
}

/// The multinomial, whose data are the counts of its cells as `f64`, or the cell of each row as `u32`. Counts
/// take time linear in their number. Empty cells are left out of p and named in a warning.
#[derive(Clone, Copy, Default)]
pub struct Multinomial<'a> {
    /// A cell's name from its index. Unless set, the cells are numbered.
    pub names: Option<&'a dyn Fn(usize) -> String>,
}

impl Model<[f64]> for Multinomial<'_> {
    type Error = Error;

    fn estimate(&self, counts: &[f64], request: &Request<'_>, then: Then<'_>) -> Result<(), Error> {
        estimate(counts, self.names.unwrap_or(&|index| format!("cell {index}")), "cell", request, then)
    }
}

/// As [`Model::estimate`], for a table whose cells are called `noun`.
pub(crate) fn estimate(
    counts: &[f64],
    name: &dyn Fn(usize) -> String,
    noun: &str,
    request: &Request<'_>,
    then: Then<'_>,
) -> Result<(), Error> {
    let sample = request.units.of_counts(counts)?;
    let size = sample.n as f64;
    let (classes, fingerprint) = tally(counts);
    let cells = classes.iter().map(|&(_, cells)| cells).sum();
    let shares = || classes.iter().map(|&(count, cells)| (count / size, cells as f64));
    if cells < 2 {
        return Err(Error::ConstantData { what: format!("the {noun}") });
    }
    let divergence = direction(request.divergence);
    let reciprocal_sum: f64 = shares().map(|(share, cells)| cells / share).sum();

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
    then(Estimate {
        contributions: Contributions {
            influence: Influence::from_moments(0.0, square, cube),
            ..Contributions::default()
        },
        rows: Some(sample.n),
        log_likelihood: Some(size * mean_log),
        parameters,
        warnings,
        fingerprint: Some(fingerprint),
        fitted: &FittedTable { counts, size, divergence },
        ..Estimate::new("multinomial".into(), sample, cells - 1, expansion(cells, reciprocal_sum, divergence))
    })
}

struct FittedTable<'a> {
    counts: &'a [f64],
    size: f64,
    divergence: Divergence,
}

impl Fitted for FittedTable<'_> {
    /// In the probabilities of the occupied cells, with a row for each cell.
    fn scores(&self) -> Result<(DeltaMethod, DMatrix<f64>), Error> {
        check_limit("the number of cells, for their covariance,", self.counts.len(), 4000)?;
        let occupied: Vec<usize> = (0..self.counts.len()).filter(|&cell| self.counts[cell] > 0.0).collect();
        let (cells, shares) = (occupied.len(), occupied.iter().map(|&cell| self.counts[cell] / self.size));
        let shares = DVector::from_iterator(cells, shares);
        let covariance = DMatrix::from_diagonal(&shares) - &shares * shares.transpose();
        let score = |cell: usize, j: usize| f64::from(cell == occupied[j]) / shares[j] - 1.0;
        Ok((
            DeltaMethod::new(DMatrix::identity(cells, cells), covariance),
            DMatrix::from_fn(self.counts.len(), cells, score),
        ))
    }

    fn population(&self) -> Result<Option<Box<dyn Population + '_>>, Error> {
        Ok(Some(Box::new(refit::Table::new(self.counts, self.divergence))))
    }

    fn keeps_expansion(&self) -> bool {
        true
    }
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
