//! Hands a formula and a table to the library, in the form that each family takes.

mod maxent;
mod multinomial;
mod multivariate;
mod regression;
mod statistics;

use std::fmt;
use std::path::Path;

use pncrit::Report;
use pncrit::simulation::{Replicates, Study};

use super::Failure;
use super::arguments::{Family, Settings};
use super::design::{Evaluator, requests};
use super::formula::{Expr, Formula, Mistake, Terms};
use super::input::{Input, note_rows};

use super::table::{Header, Request, Table};

/// A result, and what the user should know about it.
pub type Warned<T> = (T, Vec<String>);

/// How many terms of the risk to compute.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    First,
    Second,
}

/// A family with its expanded formula.
pub struct Model {
    family: Family,
    source: String,
    terms: Terms,
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.family, self.source.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

/// Some models, and the rows of a file that are complete for all of them.
pub struct Job<'a> {
    /// The models, in the order given.
    pub models: Vec<Model>,
    /// The columns that they use.
    pub table: Table,
    weights: Option<Vec<f64>>,
    /// The columns of `--discrete`, as the header spells them.
    discrete: Vec<String>,
    settings: &'a Settings,
}

impl Model {
    fn new(
        family: Family,
        source: &str,
        mut formula: Formula,
        header: &Header,
        weights: Option<&str>,
    ) -> Result<Self, Mistake> {
        formula.visit_names(|name, span| {
            *name = header.resolve(name).map_err(|error| Mistake::at(span, error))?.1.to_owned();
            Ok(())
        })?;
        let terms = Terms::expand(&formula, header.names().filter(|&name| Some(name) != weights))?;
        match (&terms.response, terms.offsets.first()) {
            (None, _) if family.is_regression() => Err(Mistake::at(
                &(0..0),
                format!("the {family} family needs a response, as in 'y ~ x' or 'y ~ 1'"),
            )),
            _ if family.is_regression() => Ok(()),
            (Some(response), _) if family != Family::Multinomial => Err(Mistake::at(
                &response.span,
                format!("the {family} family has no response; write '~ a + b'"),
            )),
            (_, Some(offset)) => {
                Err(Mistake::at(&offset.span, format!("the {family} family takes no offset")))
            }
            _ if terms.terms.is_empty() => {
                Err(Mistake::at(&terms.span, "name at least one column, as in '~ a + b'"))
            }
            _ => Ok(()),
        }?;
        Ok(Self { family, source: source.to_owned(), terms })
    }
}

impl<'a> Job<'a> {
    /// Reads what the `models`, each a family and a formula, need from a file.
    pub fn load(file: &Path, models: &[(Family, String)], settings: &'a Settings) -> Result<Self, Failure> {
        settings.check(models.iter().any(|(family, _)| *family == Family::Maxent))?;
        let pointing = |source: &str, mistake: Mistake| Failure::from(mistake).in_formula(source);
        let parse = |(_, source): &(Family, String)| {
            Formula::parse(source).map_err(|mistake| pointing(source, mistake))
        };
        let formulas = models.iter().map(parse).collect::<Result<Vec<_>, _>>()?;

        let format = settings.reading.format();
        let input =
            Input::open(file, &format, &formulas.iter().flat_map(Formula::names).collect::<Vec<_>>())?;
        let weights = settings.weights.as_deref().map(|name| input.column(name)).transpose()?;
        let discrete =
            settings.maxent.discrete.iter().map(|name| input.column(name)).collect::<Result<_, _>>()?;
        let expand = |((family, source), formula): (&(Family, String), Formula)| {
            let model = Model::new(*family, source, formula, input.header(), weights.as_deref());
            model.map_err(|mistake| pointing(source, mistake))
        };
        let models = models.iter().zip(formulas).map(expand).collect::<Result<Vec<_>, _>>()?;

        let mut requests = requests(models.iter().map(|model| &model.terms));
        let unread = weights.iter().find(|&name| requests.iter().all(|request| request.name != *name));
        requests.extend(unread.map(|name| Request { name: name.clone(), as_factor: false }));
        let table = input.read(&requests, settings.reading.memory())?;
        let counts = |name: String| {
            Evaluator { table: &table, weights: None }.counts(&Expr::column(&name)).map(Vec::from)
        };
        let weights = weights.map(counts).transpose().map_err(|mistake| Failure::Refused(mistake.message))?;
        Ok(Self { models, table, weights, discrete, settings })
    }

    /// Fits one of the models and applies the criterion.
    pub fn assess(&self, model: &Model, order: Order) -> Result<Report, Failure> {
        let report = match model.family {
            Family::Multinomial => multinomial::assess(self, model),
            Family::Mvnormal => multivariate::assess(self, model),
            Family::Maxent => maxent::assess(self, model),
            _ => regression::assess(self, model, order),
        };
        let (mut report, warnings) = report.map_err(|failure| self.locate(model, failure))?;
        report.warnings.splice(0..0, model.terms.warnings.iter().cloned().chain(warnings));
        report.model = model.to_string();
        note_rows(&mut report, &self.table);
        Ok(report)
    }

    /// Runs a study of one of the models, with the rows as the truth.
    pub fn resample(&self, model: &Model, study: &Study) -> Result<Warned<Replicates>, Failure> {
        let result = match model.family {
            Family::Multinomial => multinomial::resample(self, model, study),
            Family::Mvnormal => multivariate::resample(self, model, study),
            Family::Maxent => {
                Err(Failure::Refused("a maxent model has no exact divergence to simulate".into()))
            }
            _ => regression::resample(self, model, study),
        };
        let (replicates, warnings) = result.map_err(|failure| self.locate(model, failure))?;
        Ok((replicates, [&self.table.warnings[..], &model.terms.warnings, &warnings].concat()))
    }

    fn evaluator(&self) -> Evaluator<'_> {
        Evaluator { table: &self.table, weights: self.weights.as_deref() }
    }

    /// Says where in the formula or the file a failure lies.
    fn locate(&self, model: &Model, failure: Failure) -> Failure {
        failure.at_line(&self.table.lines).in_formula(&model.source)
    }
}

/// Columns laid out one row after another.
fn by_row(columns: &[impl AsRef<[f64]>]) -> Vec<f64> {
    let rows = columns.first().map_or(0, |column| column.as_ref().len());
    (0..rows).flat_map(|row| columns.iter().map(move |column| column.as_ref()[row])).collect()
}
