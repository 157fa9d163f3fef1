//! The multivariate normal family.

use std::borrow::Cow;

use pncrit::Error;
use pncrit::Report;
use pncrit::family::{FamilyError, MAX_PARAMETERS, MultivariateNormal, assess_with};
use pncrit::simulation::{Replicates, Study, Truth};

use super::{Job, Model, Warned, by_row};
use crate::cli::Failure;
use crate::cli::formula::Mistake;
use crate::cli::output::Progress;

/// Fits a mean and a covariance, and applies the criterion.
pub fn assess(job: &Job, model: &Model) -> Result<Warned<Report>, Failure> {
    let _spinner = Progress::if_long(job.table.rows, parameters(model.terms.terms.len()));
    let options = job.settings.criterion.options();
    without_aliased(job, model, |family, rows| assess_with(family, &rows, job.weights.as_deref(), &options))
}

/// Refits to resamples of the rows.
pub fn resample(job: &Job, model: &Model, study: &Study) -> Result<Warned<Replicates>, Failure> {
    without_aliased(job, model, |family, rows| match &job.weights {
        None => study.family(family, &Truth::resample(rows)),
        Some(weights) => study.family(family, &Truth::finite(rows.into_iter().zip(weights.iter().copied()))?),
    })
}

/// Calls `run` on the variables, leaving out each that the library finds constant or collinear.
fn without_aliased<T>(
    job: &Job,
    model: &Model,
    run: impl Fn(&MultivariateNormal, Vec<&[f64]>) -> Result<T, Error>,
) -> Result<Warned<T>, Failure> {
    let mut columns = columns(job, model)?;
    let mut names: Vec<String> =
        model.terms.terms.iter().map(|term| model.terms.label(term).replace('`', "")).collect();
    let mut warnings = Vec::new();
    loop {
        match run(&MultivariateNormal::new(&names), by_row(&columns).chunks(columns.len()).collect()) {
            Ok(result) => return Ok((result, warnings)),
            Err(Error::Family(FamilyError::Redundant { name }) | Error::ConstantData { what: name })
                if names.len() > 1
                    && let Some(at) = names.iter().position(|other| *other == name) =>
            {
                names.remove(at);
                columns.remove(at);
                warnings.push(format!(
                    "`{name}` is constant or collinear with earlier terms, and is left out of p."
                ));
            }
            Err(error) => return Err(error.into()),
        }
    }
}

fn parameters(variables: usize) -> usize {
    variables * (variables + 3) / 2
}

fn columns<'a>(job: &'a Job, model: &Model) -> Result<Vec<Cow<'a, [f64]>>, Failure> {
    let terms = &model.terms;
    let (count, p, rows) = (terms.terms.len(), parameters(terms.terms.len()), job.table.rows);
    if p > MAX_PARAMETERS {
        let message = format!("{count} variables make {p} parameters, and the limit is {MAX_PARAMETERS}");
        return Err(Mistake::at(&terms.span, message).into());
    }
    job.settings
        .reading
        .memory()
        .admit(rows as f64 * (2 * count + 2) as f64, || format!("{rows} rows of {count} variables"))?;
    let column = |term: &Vec<usize>| match term[..] {
        [variable] => job.evaluator().numbers(&terms.variables[variable]),
        _ => Err(Mistake::at(
            &terms.span,
            format!("the covariance already has {}; list only variables", terms.label(term)),
        )),
    };
    Ok(terms.terms.iter().map(column).collect::<Result<_, _>>()?)
}
