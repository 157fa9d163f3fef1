//! The multinomial family: a table with one cell for each observed combination of levels.

use std::borrow::Cow;

use foldhash::HashMap;

use pncrit::Report;
use pncrit::family::assess_counts;
use pncrit::simulation::{Replicates, Study};

use super::{Job, Model, Warned};
use crate::cli::Failure;
use crate::cli::formula::{Expr, Mistake};
use crate::cli::table::Factor;

/// How many unobserved combinations a warning names.
const NAMED: usize = 5;

/// Counts the combinations and applies the criterion.
pub fn assess(job: &Job, model: &Model) -> Result<Warned<Report>, Failure> {
    let cells = Cells::new(job, model)?;
    let name = |cell: usize| cells.name(cells.levels(cell));
    let report = assess_counts(&cells.counts, Some(&name), &job.settings.criterion.options())?;
    Ok((report, cells.unobserved().into_iter().collect()))
}

/// Draws tables with the observed proportions.
pub fn resample(job: &Job, model: &Model, study: &Study) -> Result<Warned<Replicates>, Failure> {
    let cells = Cells::new(job, model)?;
    Ok((study.multinomial(&cells.counts)?, cells.unobserved().into_iter().collect()))
}

/// The observed combinations, in dictionary order. The full table may be far too large to list.
struct Cells<'a> {
    variables: Vec<(&'a Expr, Cow<'a, Factor>)>,
    /// A row of the file for each cell.
    rows: Vec<usize>,
    counts: Vec<f64>,
}

impl<'a> Cells<'a> {
    fn new(job: &'a Job, model: &'a Model) -> Result<Self, Failure> {
        let (terms, evaluator) = (&model.terms, job.evaluator());
        let exprs = terms.used_variables().into_iter().map(|variable| &terms.variables[variable]);
        let variables =
            exprs.map(|expr| Ok((expr, evaluator.factor(expr)?))).collect::<Result<Vec<_>, Mistake>>()?;
        let listed = terms.response.as_ref().map(|expr| evaluator.counts(expr)).transpose()?;
        let count = |row: usize| {
            [listed.as_deref(), evaluator.weights].iter().flatten().map(|it| it[row]).product::<f64>()
        };

        let mut tally: HashMap<u64, (usize, f64)> = HashMap::default();
        for (row, key) in keys(&variables, job.table.rows).into_iter().enumerate() {
            tally.entry(key).or_insert((row, 0.0)).1 += count(row);
        }
        let mut observed: Vec<_> = tally.into_iter().filter(|(_, (_, count))| *count > 0.0).collect();
        observed.sort_unstable_by_key(|&(key, _)| key);
        let (rows, counts): (Vec<_>, Vec<_>) = observed.into_iter().map(|(_, cell)| cell).unzip();
        if let [row] = rows[..] {
            let place = evaluator.place(row, variables.iter().map(|(expr, _)| *expr));
            return Err(Mistake::at(
                &terms.span,
                format!("the table has only one occupied cell, as on {place}"),
            )
            .into());
        }
        // Each cell is reported with its name.
        let (cells, words) = (rows.len(), 8 + 3 * variables.len());
        job.settings
            .reading
            .memory()
            .admit(cells as f64 * words as f64, || format!("a table of {cells} cells"))?;
        Ok(Self { variables, rows, counts })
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
fn keys(variables: &[(&Expr, Cow<Factor>)], rows: usize) -> Vec<u64> {
    let (mut keys, mut bound) = (vec![0_u64; rows], 1_u64);
    for (_, factor) in variables {
        let levels = factor.levels.len() as u64;
        if bound.checked_mul(levels).is_none() {
            let mut sorted = keys.clone();
            sorted.sort_unstable();
            keys.iter_mut().for_each(|key| *key = sorted.partition_point(|other| other < key) as u64);
            bound = rows as u64;
        }
        keys.iter_mut().zip(&factor.codes).for_each(|(key, &code)| *key = *key * levels + u64::from(code));
        bound *= levels;
    }
    keys
}
