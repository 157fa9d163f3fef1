//! The multinomial family: a table with one cell for each observed combination of levels.

use foldhash::HashMap;

use super::{Job, Prepared, warning};
use crate::family::Multinomial;
use crate::formula::language::{Expr, Mistake};
use crate::formula::units::UnitColumns;
use crate::formula::{Column, Error, Factor};
use crate::{Model, Request, Then};

/// How many unobserved combinations a warning names.
const NAMED: usize = 5;

/// Counts the combinations.
pub fn prepare(job: Job<'_>) -> Result<Box<dyn Prepared + '_>, Error> {
    Ok(Box::new(Cells::new(job)?))
}

impl Prepared for Cells<'_> {
    fn estimate(&mut self, request: &Request<'_>, then: Then<'_>) -> Result<(), Error> {
        let model = Multinomial { names: Some(&|cell| self.name(self.levels(cell))) };
        let unobserved = self.unobserved();
        let mut then = warning(unobserved.as_slice(), then);
        let then: Then<'_> = &mut |mut estimate| {
            estimate.rows = self.weighted_rows.or(estimate.rows);
            then(estimate)
        };
        Ok(match &self.grouped {
            Some((cells, columns)) => model.estimate(&cells[..], &request.in_units(columns.units()), then),
            None => model.estimate(&self.counts[..], request, then),
        }?)
    }
}

/// The observed combinations, in dictionary order. The full table may be far too large to list.
struct Cells<'a> {
    variables: Vec<(&'a Expr, Factor<'a>)>,
    /// A row of the data for each cell.
    rows: Vec<usize>,
    counts: Vec<f64>,
    /// With frequency weights, the rows that have any.
    weighted_rows: Option<u64>,
    /// With clusters or sampling weights, each row's cell and how the rows count.
    grouped: Option<(Vec<u32>, UnitColumns<'a>)>,
}

impl<'a> Cells<'a> {
    fn new(job: Job<'a>) -> Result<Self, Error> {
        let Job { terms, evaluator, unit_columns, .. } = job;
        let variables = terms.used().map(|expr| Ok((expr, evaluator.factor(expr)?)));
        let variables = variables.collect::<Result<Vec<_>, Mistake>>()?;
        if let Some(expr) = &terms.response
            && let Column::Levels(factor) = evaluator.value(expr)?
            && factor.levels.iter().all(|level| level.parse::<f64>().is_err())
        {
            let message = format!(
                "the multinomial family is a table, with counts left of '~'. To predict the classes of {expr}, use the \
                 categorical family"
            );
            return Err(Mistake::at(&expr.span, message).into());
        }
        let listed = terms.response.as_ref().map(|expr| evaluator.counts(expr)).transpose()?;
        let count = |row: usize| {
            let count: f64 =
                [listed.as_deref(), evaluator.weights].iter().flatten().map(|it| it[row]).product();
            if unit_columns.is_present(row) { count } else { 0.0 }
        };

        let mut tally: HashMap<u64, (usize, f64)> = HashMap::default();
        let keys = keys(&variables, evaluator.table.rows());
        for (row, &key) in keys.iter().enumerate() {
            tally.entry(key).or_insert((row, 0.0)).1 += count(row);
            if tally.len().is_power_of_two() {
                // The tally doubles as it grows, and is then copied to be sorted.
                let held = (evaluator.table.rows() + 16 * tally.len()) as f64;
                job.admit(held, || format!("a table of {} cells or more", tally.len()))?;
            }
        }
        let mut observed: Vec<_> = tally.into_iter().filter(|(_, (_, count))| *count > 0.0).collect();
        observed.sort_unstable_by_key(|&(key, _)| key);
        let grouped = unit_columns.is_grouped().then(|| {
            let cells = keys.iter().map(|key| observed.partition_point(|(other, _)| other < key) as u32);
            (cells.collect(), unit_columns.of_rows(0..keys.len(), Some(Vec::from_fn(keys.len(), count))))
        });
        let (rows, counts): (Vec<_>, Vec<_>) = observed.into_iter().map(|(_, cell)| cell).unzip();
        if let [row] = rows[..] {
            let place = evaluator.describe(row, variables.iter().map(|(expr, _)| *expr));
            return Err(Mistake::at(
                &terms.span,
                format!("the table has only one occupied cell, as {place}"),
            )
            .into());
        }
        Ok(Self {
            variables,
            rows,
            counts,
            weighted_rows: evaluator.weights.map(|_| job.present_rows()),
            grouped,
        })
    }

    fn levels(&self, cell: usize) -> impl Iterator<Item = usize> {
        self.variables.iter().map(move |(_, factor)| factor.codes[self.rows[cell]] as usize)
    }

    fn name(&self, levels: impl Iterator<Item = usize>) -> String {
        let parts = self
            .variables
            .iter()
            .zip(levels)
            .map(|((expr, factor), level)| format!("{expr} = {}", factor.levels[level]));
        parts.collect::<Vec<_>>().join(", ")
    }

    fn unobserved(&self) -> Option<String> {
        let sizes: Vec<usize> = self.variables.iter().map(|(_, factor)| factor.levels.len()).collect();
        let missing = sizes.iter().map(|&size| size as f64).product::<f64>() - self.rows.len() as f64;
        let (mut names, mut levels, mut cell) = (Vec::new(), vec![0; sizes.len()], 0);
        while (names.len() as f64) < missing.min(NAMED as f64) {
            if cell < self.rows.len() && self.levels(cell).eq(levels.iter().copied()) {
                cell += 1;
            } else {
                names.push(self.name(levels.iter().copied()));
            }
            for (level, size) in levels.iter_mut().zip(&sizes).rev() {
                *level = (*level + 1) % size;
                if *level > 0 {
                    break;
                }
            }
        }
        let subject = match missing {
            0.0 => return None,
            1.0 => "1 unobserved combination is".into(),
            ..1e15 => format!("{missing} unobserved combinations are"),
            _ => "Over 10¹⁵ unobserved combinations are".into(),
        };
        Some(format!(
            "{subject} left out of p: {}{}.",
            names.join("; "),
            if missing > NAMED as f64 { "; …" } else { "" }
        ))
    }
}

/// For each row, a number that orders its combination of levels among the others.
fn keys(variables: &[(&Expr, Factor)], rows: usize) -> Vec<u64> {
    let (mut keys, mut bound) = (vec![0_u64; rows], 1_u64);
    for (_, factor) in variables {
        let levels = factor.levels.len() as u64;
        if bound.checked_mul(levels).is_none() {
            let mut sorted = keys.clone();
            sorted.sort_unstable();
            keys.iter_mut().for_each(|key| *key = sorted.partition_point(|other| other < key) as u64);
            bound = rows as u64;
        }
        keys.iter_mut()
            .zip(factor.codes.iter())
            .for_each(|(key, &code)| *key = *key * levels + u64::from(code));
        bound *= levels;
    }
    keys
}
