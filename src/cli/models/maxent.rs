//! The maximum entropy family: the formula's terms are the statistics, over independent margins.

use std::collections::HashMap;
use std::path::Path;

use pncrit::Report;
use pncrit::unnormalised::{Margin, Polynomial, Progress as Stage, Sampling, fit, split};

use super::statistics::{Coordinate, add_statistics};
use super::{Job, Model, Warned, by_row};
use crate::cli::design::{Variables, requests};
use crate::cli::input::Input;
use crate::cli::output::Progress;
use crate::cli::table::{Factor, Lines, Table, Values};
use crate::cli::wording::{count, quoted};
use crate::cli::{Failure, limits};

/// Formulates the model on the base rows, fits it to the others and applies the criterion.
pub fn assess(job: &Job, model: &Model) -> Result<Warned<Report>, Failure> {
    let settings = &job.settings.maxent;
    // The terms must make sense on the data before they are taken beyond it.
    Variables::new(&model.terms, job.evaluator())?;
    let mut rows = match &settings.reference {
        Some(path) => Rows::with_reference(job, model, path)?,
        None => Rows::by_halves(job, model)?,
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
                return Err(Failure::Refused(format!(
                    "the discrete column {name} has {count} values, and the limit is {limit}"
                )));
            }
            coordinate.values.clone_from(values);
        }
    }
    let mut family = Polynomial::new(rows.coordinates.iter().map(|it| &it.name), margins, Vec::new())?;
    add_statistics(&mut family, &model.terms, &rows.coordinates)?;

    let width = rows.coordinates.len();
    if let Some(limit) = settings.prune {
        let pruned = family.prune(&Vec::from_iter(by_row(&rows.base).chunks(width)), limit)?;
        if !pruned.is_empty() {
            let names: Vec<&str> = pruned.iter().map(|term| term.name.as_str()).collect();
            rows.warnings.push(format!("Pruned {}: {}.", count(names.len(), "term"), names.join(", ")));
        }
    }
    rows.warnings.extend(family.drop_aliased()?.iter().map(ToString::to_string));

    let bar = Progress::new("Sampling");
    // The search takes a few steps, the final sample most of the time, and the checks the rest.
    let progress = |stage: Stage| {
        bar.reach(match stage {
            Stage::Searching { step, .. } => 0.2 * step as f64 / (step as f64 + 5.0),
            Stage::Refining { draws, needed } => 0.2 + 0.7 * draws as f64 / needed.max(draws) as f64,
            Stage::Checking => 0.9,
        })
    };
    let sampling = Sampling {
        seed: job.settings.seed,
        precision: settings.precision,
        progress: Some(&progress),
        ..Sampling::default()
    };
    let sample = by_row(&rows.sample);
    let fitted = fit(
        &family,
        &Vec::from_iter(sample.chunks(width)),
        None,
        &sampling,
        &job.settings.criterion.options(),
    );
    let lines = rows.lines.as_ref().unwrap_or(&job.table.lines);
    Ok((fitted.map_err(|error| Failure::from(error).at_line(lines))?.report, rows.warnings))
}

/// Each coordinate's values in the rows that formulate the model, and in those that it is fitted to.
struct Rows {
    coordinates: Vec<Coordinate>,
    base: Vec<Vec<f64>>,
    sample: Vec<Vec<f64>>,
    /// The sample's lines, if it is not the whole table.
    lines: Option<Lines>,
    warnings: Vec<String>,
}

impl Rows {
    fn with_reference(job: &Job, model: &Model, path: &Path) -> Result<Self, Failure> {
        let (reading, requests) = (&job.settings.reading, requests([&model.terms]));
        let format = reading.format();
        let input = Input::open(path, &format, &Vec::from_iter(requests.iter().map(|it| it.name.as_str())))?;
        let file = input.name.clone();
        let reference = input.read(&requests, reading.memory())?;
        let mut rows = Self::new(job, model, &reference)?;
        rows.warnings.extend(reference.warnings.iter().map(|warning| format!("In {file}: {warning}")));
        Ok(rows)
    }

    fn by_halves(job: &Job, model: &Model) -> Result<Self, Failure> {
        let mut rows = Self::new(job, model, &job.table)?;
        let (base, sample) = split(job.table.rows, job.settings.seed);
        for (columns, kept) in [(&mut rows.base, &base), (&mut rows.sample, &sample)] {
            columns.iter_mut().for_each(|column| *column = kept.iter().map(|&row| column[row]).collect());
        }
        rows.lines = Some(job.table.lines.of_rows(sample));
        rows.warnings.push(format!(
            "A random half of the data, {}, formulated the reference measure and is left out of n.",
            count(base.len(), "row")
        ));
        Ok(rows)
    }

    fn new(job: &Job, model: &Model, reference: &Table) -> Result<Self, Failure> {
        let mut rows = Self {
            coordinates: Vec::new(),
            base: Vec::new(),
            sample: Vec::new(),
            lines: None,
            warnings: Vec::new(),
        };
        let requests = requests([&model.terms]);
        let held = (job.table.rows + reference.rows) as f64 * (3 * requests.len() + 2) as f64;
        job.settings
            .reading
            .memory()
            .admit(held, || format!("a model of {}", count(requests.len(), "column")))?;
        for request in requests {
            let name = request.name;
            let is_factor = model.terms.variables.iter().any(|expr| expr.factored_column() == Some(&name));
            let is_discrete = is_factor || job.discrete.contains(&name);
            let (base, sample, levels) = match (reference.values(&name), job.table.values(&name)) {
                (Some(Values::Numbers(base)), Some(Values::Numbers(sample))) => {
                    (base.clone(), sample.clone(), Vec::new())
                }
                (Some(Values::Levels(base)), Some(Values::Levels(sample))) => on_common_levels(base, sample),
                _ => {
                    return Err(Failure::Refused(format!(
                        "column {} is text in one file and numeric in the other",
                        quoted(&name)
                    )));
                }
            };
            rows.coordinates.push(Coordinate {
                is_discrete: is_discrete || !levels.is_empty(),
                name,
                levels,
                values: Vec::new(),
            });
            rows.base.push(base);
            rows.sample.push(sample);
        }
        Ok(rows)
    }
}

/// Two factors as positions in one list of levels, and that list.
fn on_common_levels(base: &Factor, sample: &Factor) -> (Vec<f64>, Vec<f64>, Vec<String>) {
    let mut levels: Vec<String> = base.levels.iter().chain(&sample.levels).cloned().collect();
    levels.sort();
    levels.dedup();
    let positions: HashMap<&String, f64> = levels.iter().zip((0_u32..).map(f64::from)).collect();
    let recode =
        |factor: &Factor| factor.codes.iter().map(|&code| positions[&factor.levels[code as usize]]).collect();
    (recode(base), recode(sample), levels)
}
