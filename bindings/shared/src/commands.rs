//! Each command, as calls of the library.

use std::fmt::Display;
use std::sync::Arc;

use pncrit::family::{Binning, Spacing, histogram};
use pncrit::formula::wording::printable;
use pncrit::formula::{Error, Formula, Maxent, Simulation, Table};
use pncrit::nalgebra::DMatrix;
use pncrit::plot::Chart;
use pncrit::report::{Absent, SecondOrder};
use pncrit::simulation::{Replicates, Study};
use pncrit::{Options, Report};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::columns::Tables;
use crate::request::Command;
use crate::worker::Stop;
use crate::{Failure, Request, Values};

/// The column of the draws that holds the logarithms of importance weights, as on the command line.
const LOG_WEIGHT: &str = ".log_weight";

/// The numbers of eight bytes that a replicate takes, with its text and its summary.
const HELD_PER_REPLICATE: f64 = 16.0;

/// What a command found.
pub struct Answer {
    /// What the command line prints with `--json`.
    pub json: String,
    /// What it prints for a person.
    pub text: String,
    /// What it draws with `--plot`. It is empty for a report, which is drawn on request.
    pub svg: String,
}

impl Answer {
    fn new(data: &impl Serialize, text: impl Display) -> Result<Self, Failure> {
        let text = Vec::from_iter(text.to_string().lines().map(printable)).join("\n");
        Ok(Self { json: serde_json::to_string(data)?, text, svg: String::new() })
    }

    fn drawing(self, chart: &Chart) -> Self {
        Self { svg: chart.to_svg(), ..self }
    }
}

/// A range of a study, as `pncrit simulate --save` writes it.
#[derive(Serialize, Deserialize)]
struct Part {
    model: String,
    rows_dropped: usize,
    warnings: Vec<String>,
    replicates: Replicates,
}

impl Request {
    pub(crate) fn answer(&self, arrays: &[Values<'_>], stop: &Stop) -> Result<Answer, Failure> {
        let Tables { mut data, other } = Tables::new(&self.columns, arrays, self.first_row);
        data.rows_dropped = self.rows_dropped;
        let (options, other) = (self.settings.options(), Arc::new(other));
        let (reference, watched) = ((!other.names().is_empty()).then(|| Arc::clone(&other)), stop.clone());
        let maxent =
            Maxent { reference, progress: Some(Arc::new(move |_| watched.obey())), ..Maxent::default() };
        let mut formulas = match self.command {
            Command::Draws => Vec::new(),
            _ => self.settings.formulas(&self.models, maxent)?,
        };
        let needed = self.header.as_ref().map(|header| Formula::select(&mut formulas, header)).transpose()?;
        match &self.command {
            Command::Select => {
                Answer::new(&Vec::from_iter(needed.iter().flatten().map(|it| (&it.name, it.is_declared))), "")
            }
            &Command::Check { first_order, terms } => {
                let (formula, options) = (&formulas[0], &Options { terms, ..options });
                if (first_order || terms) && !formula.family().is_regression() {
                    return Err(Failure::usage("first_order and terms are for regressions"));
                }
                match first_order {
                    true => self.present(formula, pncrit::first_order(formula, &data, options)?),
                    false => self.present(formula, pncrit::assess_with(formula, &data, options)?),
                }
            }
            Command::Compare => {
                let mut comparison = pncrit::formula::compare(&formulas, &data, &options)?;
                for ((model, formula), report) in
                    self.models.iter().zip(&formulas).zip(&mut comparison.models)
                {
                    model.rename(formula, report);
                    for warning in &mut comparison.warnings {
                        *warning = warning.replace(&formula.to_string(), &report.model);
                    }
                }
                Answer::new(&comparison, &comparison)
            }
            &Command::Bins { bins, range, equal_counts } => {
                let spacing = if equal_counts { Spacing::EqualCount } else { Spacing::EqualWidth };
                bin(&data.complete()?, &Binning { spacing, bins, range }, &options)
            }
            Command::Plan(plan) => {
                let planned = pncrit::plan(plan, &options)?;
                Answer::new(&planned, &planned)
            }
            Command::Draws => draws(&data.complete()?, &Arc::unwrap_or_clone(other).complete()?, &options),
            Command::Simulate { n, first_replicate, replicates } => {
                let (total, progress) = (*replicates as f64 * n.len() as f64, |_, _| stop.obey());
                // Each thread also holds the rows of one sample.
                let rows = n
                    .iter()
                    .max()
                    .filter(|_| formulas[0].family().is_regression())
                    .map_or(0.0, |&n| n as f64);
                let held = HELD_PER_REPLICATE * total + rows * rayon::current_num_threads() as f64;
                self.settings.memory().admit(held, || format!("a study of {total} replicates"))?;
                let range = *first_replicate..first_replicate.saturating_add(*replicates);
                let study = Study::new(n).replicates(range).seed(options.seed).options(options);
                let Simulation { replicates, rows_dropped, warnings, .. } =
                    formulas[0].simulate(&data, &study.progress(&progress))?;
                Answer::new(
                    &Part { model: self.models[0].name(&formulas[0]), rows_dropped, warnings, replicates },
                    "",
                )
            }
            Command::Merge(parts) => merge(parts),
            Command::Show(json) => match serde_json::from_str::<Report>(json) {
                Ok(report) => show(&report),
                Err(_) => show(&serde_json::from_str::<Report<Absent>>(json)?),
            },
        }
    }

    fn present(&self, formula: &Formula, mut report: Report<impl SecondOrder>) -> Result<Answer, Failure> {
        self.models[0].rename(formula, &mut report);
        Answer::new(&report, &report)
    }
}

fn show(report: &Report<impl SecondOrder>) -> Result<Answer, Failure> {
    Ok(Answer::new(&(), format_args!("{report:#}"))?.drawing(&pncrit::risk_chart(report)))
}

fn bin(table: &Table<'_>, binning: &Binning, options: &Options) -> Result<Answer, Failure> {
    let name = table.names()[0];
    let found = histogram(&table.numeric(name)?, binning, options);
    let mut found = found.map_err(|error| Error::from(error).in_rows(&table.numbering))?;
    found.report.model = format!("{name} as a {}", found.report.model);
    table.annotate(&mut found.report);
    Ok(Answer::new(&found, &found.report)?.drawing(&pncrit::histogram_chart(&found, name)))
}

fn draws(data: &Table<'_>, draws: &Table<'_>, options: &Options) -> Result<Answer, Failure> {
    let names = Vec::from_iter(data.names().into_iter().map(String::from));
    let matrix = |table: &Table<'_>, names: &[String]| -> Result<DMatrix<f64>, Failure> {
        let columns = names.iter().map(|name| table.numeric(name)).collect::<Result<Vec<_>, _>>()?;
        Ok(DMatrix::from_vec(table.rows(), names.len(), columns.concat()))
    };
    let logs = draws.column(LOG_WEIGHT).map(|_| matrix(draws, &[LOG_WEIGHT.into()])).transpose()?;
    let weights = logs.map(|logs| logs.add_scalar(-logs.max()).map(f64::exp));
    let (statistics, weights) = (&matrix(draws, &names)?, weights.as_ref().map(DMatrix::as_slice));
    let model = pncrit::unnormalised::Draws { names: &names, statistics, weights };
    let mut report = pncrit::assess_with(&model, &matrix(data, &names)?, options)?;
    report.warnings.splice(0..0, draws.warnings.iter().map(|warning| format!("In the draws: {warning}")));
    data.annotate(&mut report);
    Answer::new(&report, &report)
}

fn merge(parts: &[String]) -> Result<Answer, Failure> {
    let mut parts = parts.iter().map(|part| serde_json::from_str::<Part>(part));
    let first = parts.next().ok_or_else(|| Failure::usage("there are no replicates"))??;
    let others = parts.map(|part| Ok(part?.replicates)).collect::<Result<Vec<_>, Failure>>()?;
    let whole = Replicates::merge(others.into_iter().chain([first.replicates])).map_err(Failure::usage)?;
    let mut summary = whole.summary();
    summary.prediction.model = first.model;
    let mut data = serde_json::to_value(&summary)?;
    (data["rows_dropped"], data["warnings"]) = (json!(first.rows_dropped), json!(first.warnings));
    Ok(Answer::new(&data, &summary)?.drawing(&summary.chart()))
}
