//! The five regression families.

use std::borrow::Cow;

use pncrit::likelihood::{
    Beta, Design, Gamma, LikelihoodError, Logistic, MAX_FIRST_ORDER_PARAMETERS, MAX_PARAMETERS, Normal,
    Poisson, Regression,
};
use pncrit::simulation::{Replicates, Study};
use pncrit::{Error, Report};

use super::{Job, Model, Order, Warned};
use crate::cli::Failure;
use crate::cli::arguments::Family;
use crate::cli::design::{Evaluator, Value, model_matrix};
use crate::cli::formula::{Expr, Mistake};
use crate::cli::output::Progress;
use crate::cli::table::Factor;
use crate::cli::wording::{list, quoted};

/// Evaluates `$body` with `$likelihood` bound to the library's model for a regression family.
macro_rules! with_likelihood {
    ($family:expr, |$likelihood:ident| $body:expr) => {
        with_likelihood!($family, $likelihood, $body, Normal Poisson Logistic Gamma Beta)
    };
    ($family:expr, $likelihood:ident, $body:expr, $($name:ident)*) => {
        match $family {
            $(Family::$name => {
                let $likelihood = &$name;
                $body
            })*
            other => unreachable!("{other} is not a regression"),
        }
    };
}

/// Fits a regression and applies the criterion.
pub fn assess(job: &Job, model: &Model, order: Order) -> Result<Warned<Report>, Failure> {
    let data = Data::new(
        job,
        model,
        if order == Order::First { MAX_FIRST_ORDER_PARAMETERS } else { MAX_PARAMETERS },
    )?;
    let _spinner = Progress::if_long(job.table.rows, data.design.width());
    let (regression, options) = (data.regression(), job.settings.criterion.options());
    let report = with_likelihood!(model.family, |likelihood| match order {
        Order::First => regression.first_order(likelihood, &options),
        Order::Second => regression.assess(likelihood, &options),
    })
    .map_err(|error| with_example(error, job, model))?;
    Ok((report, data.warning.into_iter().collect()))
}

/// Refits a regression to resamples of its rows.
pub fn resample(job: &Job, model: &Model, study: &Study) -> Result<Warned<Replicates>, Failure> {
    let data = Data::new(job, model, MAX_PARAMETERS)?;
    let replicates = with_likelihood!(model.family, |likelihood| study
        .resample(likelihood, &data.regression()))
    .map_err(|error| with_example(error, job, model))?;
    Ok((replicates, data.warning.into_iter().collect()))
}

/// Shows one of the rows that are separated, since no single level need describe them.
fn with_example(error: Error, job: &Job, model: &Model) -> Failure {
    let Error::Likelihood(LikelihoodError::Separation {
        terms: culprits, first_row, is_complete: false, ..
    }) = &error
    else {
        return error.into();
    };
    let terms = &model.terms;
    let variables = terms.terms.iter().filter(|term| culprits.contains(&terms.label(term))).flatten();
    let place = job.evaluator().place(*first_row, variables.map(|&variable| &terms.variables[variable]));
    Failure::Refused(format!("{error}. The first such row is on {place}"))
}

/// What the library's regression borrows.
struct Data<'a> {
    name: String,
    response: Cow<'a, [f64]>,
    design: Design<'a>,
    offset: Option<Vec<f64>>,
    weights: Option<&'a [f64]>,
    warning: Option<String>,
}

impl<'a> Data<'a> {
    fn new(job: &'a Job, model: &Model, most_columns: usize) -> Result<Self, Failure> {
        let (terms, evaluator) = (&model.terms, job.evaluator());
        let expr =
            terms.response.as_ref().ok_or_else(|| Mistake::at(&(0..0), "the formula has no response"))?;
        let (response, warning) = match model.family {
            Family::Logistic => binary(expr, evaluator)?,
            _ => (evaluator.numbers(expr)?, None),
        };
        let mut offset: Option<Vec<f64>> = None;
        for expr in &terms.offsets {
            let total = offset.get_or_insert_with(|| vec![0.0; response.len()]);
            total.iter_mut().zip(evaluator.numbers(expr)?.iter()).for_each(|(total, value)| *total += value);
        }

        let design = model_matrix(terms, evaluator, most_columns, job.settings.reading.memory())?;
        let name = expr.to_string().replace('`', "");
        Ok(Self { name, response, design, offset, weights: evaluator.weights, warning })
    }

    fn regression(&self) -> Regression<'_> {
        let mut regression = Regression::new(&self.response, &self.design).named(&self.name);
        if let Some(offset) = &self.offset {
            regression = regression.offset(offset);
        }
        if let Some(weights) = self.weights {
            regression = regression.weights(weights);
        }
        regression
    }
}

/// A response of two levels as 0 and 1, with a note of which is which where that is not obvious.
fn binary<'a>(expr: &Expr, evaluator: Evaluator<'a>) -> Result<(Cow<'a, [f64]>, Option<String>), Mistake> {
    let (factor, is_numeric) = match evaluator.value(expr)? {
        Value::Levels(factor) => (factor, false),
        Value::Numbers(numbers) if numbers.iter().all(|&y| (y == 0.0) | (y == 1.0)) => {
            return Ok((numbers, None));
        }
        Value::Numbers(numbers) => match Factor::from_numbers(&numbers) {
            factor if factor.levels.len() == 2 => (Cow::Owned(factor), true),
            // The library names the first value that is neither 0 nor 1.
            _ => return Ok((numbers, None)),
        },
    };
    if factor.levels.len() > 2 {
        let rarest = factor.counts().into_iter().zip(0..).min().map_or(0, |(_, level)| level);
        let levels = list(factor.levels.iter().map(|level| quoted(level)));
        let place = evaluator.place(factor.first_row(rarest), [expr]);
        let message =
            format!("a logistic response has two levels, but {expr} has {levels}; the rarest is on {place}");
        return Err(Mistake::at(&expr.span, message));
    }
    let note = is_numeric.then(|| {
        format!("{expr} is {} or {}, which were taken as 0 and 1.", factor.levels[0], factor.levels[1])
    });
    Ok((factor.codes.iter().map(|&code| f64::from(code)).collect(), note))
}
