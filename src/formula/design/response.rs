//! What stands left of `~`.

use std::borrow::Cow;

use super::Evaluator;
use crate::formula::language::{Expr, Kind, Mistake};
use crate::formula::{Column, Factor};

/// The value of a formula's left-hand side in each row.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Response<'a> {
    /// One number.
    Numbers(Cow<'a, [f64]>),
    /// Text, a truth value, `factor(y)` or `ordered(y, levels = c(...))`.
    Categories(Factor<'a>),
    /// `cbind(successes, failures)`, both whole counts.
    Trials {
        /// The first column.
        successes: Cow<'a, [f64]>,
        /// The second column.
        failures: Cow<'a, [f64]>,
    },
    /// `Surv(time, event)`, censored on the right.
    Survival {
        /// The time of the event or of the censoring.
        time: Cow<'a, [f64]>,
        /// 1 for an event and 0 for a censored time, however they were coded.
        event: Cow<'a, [f64]>,
    },
}

impl<'a> Response<'a> {
    pub(crate) fn new(expr: &Expr, evaluator: Evaluator<'a>) -> Result<Self, Mistake> {
        match &expr.kind {
            Kind::Call(function, arguments) if function == "cbind" => match &arguments[..] {
                [yes, no] => Ok(Self::Trials {
                    successes: evaluator.counts(&yes.value)?,
                    failures: evaluator.counts(&no.value)?,
                }),
                _ => Err(Mistake::at(&expr.span, "write cbind(successes, failures)")),
            },
            Kind::Call(function, arguments) if function == "Surv" => {
                if arguments.len() > 2 {
                    return Err(Mistake::at(
                        &expr.span,
                        "only censoring on the right is supported: Surv(time, event)",
                    ));
                }
                let time = evaluator.numbers(expr.first_argument("time")?)?;
                let event = match expr.arguments(["time", "event"])?[1] {
                    Some(event) => events(event, evaluator)?,
                    None => vec![1.0; time.len()].into(),
                };
                Ok(Self::Survival { time, event })
            }
            _ => Ok(match evaluator.value(expr)? {
                Column::Numbers(numbers) => Self::Numbers(numbers),
                Column::Levels(factor) => Self::Categories(factor),
            }),
        }
    }

    /// Its columns, in the order written.
    pub fn into_columns(self) -> Vec<Column<'a>> {
        match self {
            Self::Numbers(numbers) => vec![Column::Numbers(numbers)],
            Self::Categories(factor) => vec![Column::Levels(factor)],
            Self::Trials { successes: first, failures: second }
            | Self::Survival { time: first, event: second } => {
                vec![Column::Numbers(first), Column::Numbers(second)]
            }
        }
    }

    pub(crate) fn into_owned(self) -> Response<'static> {
        let own = |values: Cow<[f64]>| Cow::Owned(values.into_owned());
        match self {
            Self::Numbers(numbers) => Response::Numbers(own(numbers)),
            Self::Categories(Factor { levels, codes, is_ordered }) => Response::Categories(Factor {
                is_ordered,
                ..Factor::new(levels.into_owned(), codes.into_owned())
            }),
            Self::Trials { successes, failures } => {
                Response::Trials { successes: own(successes), failures: own(failures) }
            }
            Self::Survival { time, event } => Response::Survival { time: own(time), event: own(event) },
        }
    }
}

/// As in R, an event is 1 beside 0, `TRUE` beside `FALSE`, or 2 beside 1.
fn events<'a>(expr: &Expr, evaluator: Evaluator<'a>) -> Result<Cow<'a, [f64]>, Mistake> {
    let usage = "an event is 1 (censored 0), 2 (censored 1) or a test such as status == \"dead\", but not";
    let codes = match evaluator.value(expr)? {
        Column::Levels(factor) if factor.truths().is_none() => return Err(evaluator.mistake(expr, 0, usage)),
        _ => evaluator.numbers(expr)?,
    };
    let censored = f64::from(codes.contains(&2.0));
    match codes.iter().position(|&code| code != censored && code != censored + 1.0) {
        Some(row) => Err(evaluator.mistake(expr, row, usage)),
        None if censored == 0.0 => Ok(codes),
        None => Ok(codes.iter().map(|code| code - 1.0).collect()),
    }
}
