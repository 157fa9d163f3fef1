//! The multivariate normal family.

use std::borrow::Cow;

use super::{Job, Prepared, by_row};
use crate::family::{FamilyError, MAX_PARAMETERS, MultivariateNormal, assess_with};
use crate::formula::Error;
use crate::formula::language::Mistake;
use crate::simulation::{Replicates, Study, Truth};
use crate::{Options, Report};

/// The peak memory of c2 in multiples of p³, as measured.
const HELD_CUBES: f64 = 0.5;

/// Takes each term as a numeric variable.
pub fn prepare(job: Job<'_>) -> Result<Box<dyn Prepared + '_>, Error> {
    let Job { terms, evaluator, .. } = job;
    let (count, rows) = (terms.terms.len(), evaluator.table.rows());
    let p = count * (count + 3) / 2;
    if p > MAX_PARAMETERS {
        let message = format!("{count} variables make {p} parameters, and the limit is {MAX_PARAMETERS}");
        return Err(Mistake::at(&terms.span, message).into());
    }
    let held = rows as f64 * (count + 2) as f64 + HELD_CUBES * p.pow(3) as f64;
    job.admit(held, || format!("{rows} rows of {count} variables"))?;
    let column = |term: &Vec<usize>| match term[..] {
        [variable] => evaluator.numbers(&terms.variables[variable]),
        _ => Err(Mistake::at(
            &terms.span,
            format!("the covariance already has {}; list only variables", terms.label(term)),
        )),
    };
    Ok(Box::new(Variables {
        columns: terms.terms.iter().map(column).collect::<Result<_, _>>()?,
        names: terms.terms.iter().map(|term| terms.label(term).replace('`', "")).collect(),
        weights: evaluator.weights,
        warnings: Vec::new(),
    }))
}

struct Variables<'a> {
    columns: Vec<Cow<'a, [f64]>>,
    names: Vec<String>,
    weights: Option<&'a [f64]>,
    warnings: Vec<String>,
}

impl Prepared for Variables<'_> {
    fn assess(&mut self, options: &Options) -> Result<Report, Error> {
        let weights = self.weights;
        self.without_aliased(|family, rows| assess_with(family, &rows, weights, options))
    }

    fn simulate(&mut self, study: &Study<'_>) -> Result<Replicates, Error> {
        let weights = self.weights;
        self.without_aliased(|family, rows| match weights {
            None => study.family(family, &Truth::resample(rows)),
            Some(weights) => {
                study.family(family, &Truth::finite(rows.into_iter().zip(weights.iter().copied()))?)
            }
        })
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}

impl Variables<'_> {
    /// Calls `run` on the variables, leaving out each that the engine finds constant or collinear.
    fn without_aliased<T>(
        &mut self,
        run: impl Fn(&MultivariateNormal, Vec<&[f64]>) -> Result<T, crate::Error>,
    ) -> Result<T, Error> {
        let Self { columns, names, warnings, .. } = self;
        loop {
            match run(&MultivariateNormal::new(&*names), by_row(columns).chunks(columns.len()).collect()) {
                Err(
                    crate::Error::Family(FamilyError::Redundant { name })
                    | crate::Error::ConstantData { what: name },
                ) if names.len() > 1
                    && let Some(at) = names.iter().position(|other| *other == name) =>
                {
                    names.remove(at);
                    columns.remove(at);
                    warnings.push(format!(
                        "`{name}` is constant or collinear with earlier terms, and is left out of p."
                    ));
                }
                result => return Ok(result?),
            }
        }
    }
}
