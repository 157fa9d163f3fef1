//! The multivariate normal family.

use std::borrow::Cow;

use super::{Job, Prepared, by_row, warning};
use crate::family::{FamilyError, MAX_PARAMETERS, MultivariateNormal};
use crate::formula::Error;
use crate::formula::language::Mistake;
use crate::{Model, Request, Then, Units};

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
        units: job.units(),
    }))
}

struct Variables<'a> {
    columns: Vec<Cow<'a, [f64]>>,
    names: Vec<String>,
    units: Units<'a>,
}

impl Prepared for Variables<'_> {
    /// Leaves out each variable that the engine finds constant or collinear.
    fn estimate(&mut self, request: &Request<'_>, then: Then<'_>) -> Result<(), Error> {
        let (Self { columns, names, units }, mut warnings) = (self, Vec::new());
        loop {
            let (values, family) = (by_row(columns), MultivariateNormal::new(&*names));
            let rows = Vec::from_iter(values.chunks(columns.len()));
            let outcome =
                family.estimate(&rows[..], &request.in_units(*units), &mut warning(&warnings, then));
            match outcome {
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
