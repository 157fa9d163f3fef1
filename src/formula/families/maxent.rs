//! The maximum entropy family: the formula's terms are the statistics, over independent margins.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use super::statistics::{Coordinate, add_statistics};
use super::{Job, Prepared, by_row, warning};
use crate::formula::design::Variables;
use crate::formula::language::Mistake;
use crate::formula::units::UnitColumns;
use crate::formula::wording::{count, quoted};
use crate::formula::{Column, Error, Factor, Numbering, Table, find_column, limits};
use crate::unnormalised::{Margin, Polynomial, Progress as Stage, Sampling, split};
use crate::{Estimate, Request, Then};

/// The peak memory of c2 in multiples of p³, as measured.
const HELD_CUBES: f64 = 0.5;

/// The settings of the `maxent` family.
#[derive(Clone)]
pub struct Maxent {
    /// The rows that the reference measure is fitted to. Without them it takes a random half of the
    /// table, which is left out of n.
    pub reference: Option<Arc<Table<'static>>>,
    /// Numeric columns that have finitely many values.
    pub discrete: Vec<String>,
    /// Drops each term whose correlation with an earlier one is above this in size.
    pub prune: Option<f64>,
    /// The Monte Carlo standard error to reach, as a share of the risk.
    pub precision: f64,
    /// Is told now and then what share of the work is done.
    pub progress: Option<Arc<dyn Fn(f64) + Send + Sync>>,
}

impl Default for Maxent {
    fn default() -> Self {
        let precision = Sampling::default().precision;
        Self { reference: None, discrete: Vec::new(), prune: None, precision, progress: None }
    }
}

impl fmt::Debug for Maxent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { discrete, prune, precision, .. } = self;
        write!(f, "Maxent {{ discrete: {discrete:?}, prune: {prune:?}, precision: {precision}, .. }}")
    }
}

/// Formulates the model on the base rows.
pub fn prepare(job: Job<'_>) -> Result<Box<dyn Prepared + '_>, Error> {
    let (settings, terms) = (&job.formula.maxent, job.terms);
    // The terms must make sense on the data before they are taken beyond it.
    Variables::new(terms, job.evaluator)?;
    let mut rows = match &settings.reference {
        Some(reference) => Rows::with_reference(job, reference)?,
        None => Rows::by_halves(job)?,
    };
    let margins = rows.coordinates.iter().zip(rows.base.iter().zip(&rows.sample)).map(
        |(coordinate, (base, sample))| {
            let name = &coordinate.name;
            if coordinate.is_discrete {
                Margin::categories(name, base, sample)
            } else {
                Margin::matched(name, base)
            }
        },
    );
    let margins: Vec<Margin> = margins.collect::<Result<_, _>>()?;
    for (coordinate, margin) in rows.coordinates.iter_mut().zip(&margins) {
        if let Margin::Categories { values, .. } = margin {
            if values.len() > limits::DISCRETE_VALUES {
                let (name, count, limit) = (quoted(&coordinate.name), values.len(), limits::DISCRETE_VALUES);
                let message =
                    format!("the discrete column {name} has {count} values, and the limit is {limit}");
                return Err(Mistake::at(&terms.span, message).into());
            }
            coordinate.values.clone_from(values);
        }
    }
    let mut family = Polynomial::new(rows.coordinates.iter().map(|it| &it.name), margins, Vec::new())?;
    add_statistics(&mut family, terms, &rows.coordinates)?;

    let width = rows.coordinates.len();
    if let Some(limit) = settings.prune {
        let pruned = family.prune(&Vec::from_iter(by_row(&rows.base).chunks(width)), limit)?;
        if !pruned.is_empty() {
            let names: Vec<&str> = pruned.iter().map(|term| term.name.as_str()).collect();
            rows.warnings.push(format!("Pruned {}: {}.", count(names.len(), "term"), names.join(", ")));
        }
    }
    rows.warnings.extend(family.drop_aliased()?.iter().map(ToString::to_string));
    let p = family.terms().len();
    job.admit(rows.held() + HELD_CUBES * (p as f64).powi(3), || format!("a model of {p} statistics"))?;
    Ok(Box::new(Formulated { settings, family, rows }))
}

struct Formulated<'a> {
    settings: &'a Maxent,
    family: Polynomial,
    rows: Rows<'a>,
}

impl Prepared for Formulated<'_> {
    fn estimate(&mut self, request: &Request<'_>, then: Then<'_>) -> Result<(), Error> {
        let Maxent { precision, progress: listener, .. } = self.settings;
        // The search takes a few steps, the final sample most of the time, and the checks the rest.
        let progress = |stage: Stage| {
            let share = match stage {
                Stage::Searching { step, .. } => 0.2 * step as f64 / (step as f64 + 5.0),
                Stage::Refining { draws, needed } => 0.2 + 0.7 * draws as f64 / needed.max(draws) as f64,
                Stage::Checking => 0.9,
            };
            listener.iter().for_each(|listener| listener(share));
        };
        let sampling = Sampling {
            seed: request.seed,
            precision: *precision,
            progress: Some(&progress),
            ..Sampling::default()
        };
        let sample = by_row(&self.rows.sample);
        let sample = Vec::from_iter(sample.chunks(self.rows.coordinates.len()));
        let (numbering, mut then) = (&self.rows.numbering, warning(&self.rows.warnings, then));
        let locate = |row: usize| numbering.of(row).to_string();
        let fitted = sampling.estimate(
            &self.family,
            &sample,
            &request.in_units(self.rows.units.units()),
            &mut |estimate| {
                let mut estimate: Estimate<'_> = estimate;
                estimate.locate = Some(&locate);
                estimate.rows = self.rows.distinct;
                then(estimate)
            },
        );
        fitted.map(drop).map_err(|error| Error::from(error).in_rows(numbering))
    }
}

/// Each coordinate's values in the rows that formulate the model, and in those that it is fitted to.
struct Rows<'a> {
    coordinates: Vec<Coordinate>,
    base: Vec<Vec<f64>>,
    sample: Vec<Vec<f64>>,
    /// The places of the sample's rows.
    numbering: Numbering,
    /// How they count, and their number if some are listed more than once.
    units: UnitColumns<'a>,
    distinct: Option<u64>,
    warnings: Vec<String>,
}

impl<'a> Rows<'a> {
    fn with_reference(job: Job<'a>, reference: &Table) -> Result<Self, Error> {
        let reference = reference.select(job.terms.columns())?;
        let mut rows = Self::new(job, &reference)?;
        rows.warnings.extend(reference.warnings.iter().map(|warning| format!("In the reference: {warning}")));
        Ok(rows)
    }

    fn by_halves(job: Job<'a>) -> Result<Self, Error> {
        let table = job.evaluator.table;
        let mut rows = Self::new(job, table)?;
        let (base, sample) = halves(job, rows.coordinates.len())?;
        for (columns, kept) in [(&mut rows.base, &base), (&mut rows.sample, &sample)] {
            columns.iter_mut().for_each(|column| *column = kept.iter().map(|&row| column[row]).collect());
        }
        rows.units = job.unit_columns.of_rows(sample.iter().copied(), None);
        rows.distinct = Some(sample.chunk_by(usize::eq).count() as u64);
        rows.numbering = table.numbering.of_rows(sample);
        rows.warnings.push(format!(
            "A random half of the data, {}, formulated the reference measure and is left out of n.",
            count(base.len(), if job.evaluator.weights.is_some() { "observation" } else { "row" })
        ));
        Ok(rows)
    }

    /// The numbers that the rows take, as columns, as rows and in the fit.
    fn held(&self) -> f64 {
        3.0 * self.base.iter().chain(&self.sample).map(Vec::len).sum::<usize>() as f64
    }

    fn new(job: Job<'a>, reference: &Table) -> Result<Self, Error> {
        let (terms, table, names) = (job.terms, job.evaluator.table, job.terms.columns());
        let mut rows = Self {
            coordinates: Vec::new(),
            base: Vec::new(),
            sample: Vec::new(),
            numbering: table.numbering.clone(),
            units: job.unit_columns.clone(),
            distinct: None,
            warnings: Vec::new(),
        };
        let held = (table.rows() + reference.rows()) as f64 * (3 * names.len() + 2) as f64;
        job.admit(held, || format!("a model of {}", count(names.len(), "column")))?;
        let discrete = &job.formula.maxent.discrete;
        let discrete = Vec::from_iter(discrete.iter().filter_map(|name| find_column(&names, name).ok()));
        for (at, name) in names.into_iter().enumerate() {
            let is_factor = terms.variables.iter().any(|expr| expr.factored_column() == Some(name));
            let is_discrete = is_factor || discrete.contains(&at);
            let (base, sample, levels) = match (reference.column(name), table.column(name)) {
                (Some(Column::Numbers(base)), Some(Column::Numbers(sample))) => {
                    (base.to_vec(), sample.to_vec(), Vec::new())
                }
                (Some(Column::Levels(base)), Some(Column::Levels(sample))) => on_common_levels(base, sample),
                _ => {
                    let message =
                        format!("column {} is text in only one of the data and the reference", quoted(name));
                    return Err(Mistake::at(&terms.span, message).into());
                }
            };
            rows.coordinates.push(Coordinate {
                is_discrete: is_discrete || !levels.is_empty(),
                name: name.to_owned(),
                levels,
                values: Vec::new(),
            });
            rows.base.push(base);
            rows.sample.push(sample);
        }
        Ok(rows)
    }
}

/// The rows of two random halves of the units, so that the reference is independent of the sample. A row is listed
/// once for each observation that it stands for, and has `width` columns.
fn halves(job: Job<'_>, width: usize) -> Result<(Vec<usize>, Vec<usize>), Error> {
    let (columns, rows) = (job.unit_columns, 0..job.evaluator.table.rows());
    let present = rows.filter(|&row| columns.is_present(row));
    let times = |row: usize| columns.frequencies.as_ref().map_or(1.0, |all| all[row]);
    let total: f64 = present.clone().map(times).sum();
    job.admit(total * (3 * width + 4) as f64, || {
        format!("halving {total} observations without a reference")
    })?;
    let listed = Vec::from_iter(present.flat_map(|row| std::iter::repeat_n(row, times(row) as usize)));
    let mut numbers = HashMap::new();
    let units = Vec::from_fn(listed.len(), |at| {
        let next = numbers.len();
        columns.clusters.as_ref().map_or(at, |ids| *numbers.entry(ids[listed[at]]).or_insert(next))
    });
    let base = split(units.iter().max().map_or(0, |last| last + 1), job.seed).0;
    let half = |is_base: bool| {
        let members =
            listed.iter().zip(&units).filter(|(_, unit)| base.binary_search(unit).is_ok() == is_base);
        members.map(|(&row, _)| row).collect()
    };
    Ok((half(true), half(false)))
}

/// Two factors as positions in one list of levels, and that list.
fn on_common_levels(base: &Factor, sample: &Factor) -> (Vec<f64>, Vec<f64>, Vec<String>) {
    let mut levels: Vec<String> = base.levels.iter().chain(sample.levels.iter()).cloned().collect();
    levels.sort();
    levels.dedup();
    let positions: HashMap<&String, f64> = levels.iter().zip((0_u32..).map(f64::from)).collect();
    let recode =
        |factor: &Factor| factor.codes.iter().map(|&code| positions[&factor.levels[code as usize]]).collect();
    (recode(base), recode(sample), levels)
}
