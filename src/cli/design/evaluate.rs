//! Computes an expression of a formula for every row of a table.

use std::borrow::Cow;

use super::arithmetic::{self, FUNCTIONS, operation};
use crate::cli::formula::{Argument, Expr, FACTOR, Kind, Mistake, Operator, Terms};
use crate::cli::table::{Factor, Request, Table, Values};
use crate::cli::wording::{list, nearest, number, quoted};

/// The columns that some models read, each once.
pub fn requests<'a>(models: impl IntoIterator<Item = &'a Terms>) -> Vec<Request> {
    let mut requests: Vec<Request> = Vec::new();
    for model in models {
        let variables = model.used_variables().into_iter().map(|variable| &model.variables[variable]);
        for expr in model.response.iter().chain(variables).chain(&model.offsets) {
            let as_factor = expr.factored_column().is_some();
            for name in expr.names() {
                match requests.iter_mut().find(|request| request.name == name) {
                    Some(request) => request.as_factor &= as_factor,
                    None => requests.push(Request { name: name.to_owned(), as_factor }),
                }
            }
        }
    }
    requests
}

/// An expression's value in each row.
pub enum Value<'a> {
    /// Finite numbers.
    Numbers(Cow<'a, [f64]>),
    /// Categories.
    Levels(Cow<'a, Factor>),
}

/// Evaluates expressions on one table.
#[derive(Clone, Copy)]
pub struct Evaluator<'a> {
    /// The table, which has every column that the expressions name.
    pub table: &'a Table,
    /// How many observations each row stands for, if not one.
    pub weights: Option<&'a [f64]>,
}

impl<'a> Evaluator<'a> {
    /// The value of `expr`.
    pub fn value(self, expr: &Expr) -> Result<Value<'a>, Mistake> {
        let numbers = match &expr.kind {
            Kind::Column(name) => {
                return match self.table.values(name) {
                    Some(Values::Numbers(numbers)) => Ok(Value::Numbers(Cow::Borrowed(numbers))),
                    Some(Values::Levels(factor)) => Ok(Value::Levels(Cow::Borrowed(factor))),
                    None => Err(Mistake::at(&expr.span, format!("there is no column {}", quoted(name)))),
                };
            }
            Kind::Brackets(inner) => return self.value(inner),
            Kind::Call(function, arguments) => return self.call(expr, function, arguments),
            Kind::Chain(left, rest) if rest[0].0.is_comparison() => return self.compare(expr, left, rest),
            Kind::Number(number) => vec![*number; self.table.rows],
            Kind::Truth(truth) => vec![f64::from(*truth); self.table.rows],
            Kind::Text(_) => {
                return Err(Mistake::at(&expr.span, "text can only be compared with a text column"));
            }
            Kind::Dot => return Err(Mistake::at(&expr.span, "'.' can only stand as a term of its own")),
            Kind::Negative(inner) => self.numbers(inner)?.iter().map(|number| -number).collect(),
            Kind::Power(base, exponent) => self.zip(self.numbers(base)?.into_owned(), exponent, f64::powf)?,
            Kind::Chain(first, rest) => {
                rest.iter().try_fold(self.numbers(first)?.into_owned(), |left, (operator, right)| {
                    self.zip(left, right, operation(*operator, expr)?)
                })?
            }
        };
        self.finite(expr, numbers)
    }

    /// The value of `expr` as numbers. Truth values count as 0 and 1.
    pub fn numbers(self, expr: &Expr) -> Result<Cow<'a, [f64]>, Mistake> {
        match self.value(expr)? {
            Value::Numbers(numbers) => Ok(numbers),
            Value::Levels(factor)
                if factor.levels.iter().all(|level| Factor::LOGICAL.contains(&level.as_str())) =>
            {
                let is_true = |&code: &u32| f64::from(factor.levels[code as usize] == Factor::LOGICAL[1]);
                Ok(factor.codes.iter().map(is_true).collect())
            }
            Value::Levels(factor) => {
                let level = factor.levels.iter().position(|level| level.parse::<f64>().is_err()).unwrap_or(0);
                let (cell, line) =
                    (quoted(&factor.levels[level]), self.table.lines.of(factor.first_row(level)));
                Err(Mistake::at(
                    &expr.span,
                    format!("{expr} must be numeric, but has the level {cell} on line {line}"),
                ))
            }
        }
    }

    /// The value of `expr` as numbers of observations.
    pub fn counts(self, expr: &Expr) -> Result<Cow<'a, [f64]>, Mistake> {
        let counts = self.numbers(expr)?;
        let Some(row) = counts.iter().position(|count| *count < 0.0 || count.fract() != 0.0) else {
            return Ok(counts);
        };
        let place = self.place(row, [expr]);
        Err(Mistake::at(
            &expr.span,
            format!("{expr} must be a whole count, at least 0, but is not on {place}"),
        ))
    }

    /// The value of `expr` as categories.
    pub fn factor(self, expr: &Expr) -> Result<Cow<'a, Factor>, Mistake> {
        Ok(match self.value(expr)? {
            Value::Numbers(numbers) => Cow::Owned(Factor::from_numbers(&numbers)),
            Value::Levels(factor) => factor,
        })
    }

    /// `line 7, where x = 0`: a row's place, and the numbers that some expressions read from it.
    pub fn place<'e>(self, row: usize, exprs: impl IntoIterator<Item = &'e Expr>) -> String {
        let names: Vec<&str> = exprs.into_iter().flat_map(Expr::names).collect();
        let read = self.table.columns.iter().filter(|column| names.contains(&column.name.as_str()));
        let cells = list(read.map(|column| match &column.values {
            Values::Numbers(numbers) => format!("{} is {}", quoted(&column.name), number(numbers[row])),
            Values::Levels(factor) => {
                format!("{} is {}", quoted(&column.name), quoted(&factor.levels[factor.codes[row] as usize]))
            }
        }));
        format!("line {}{}{cells}", self.table.lines.of(row), if cells.is_empty() { "" } else { ", where " })
    }

    fn zip(
        self,
        mut left: Vec<f64>,
        right: &Expr,
        combine: impl Fn(f64, f64) -> f64,
    ) -> Result<Vec<f64>, Mistake> {
        left.iter_mut().zip(self.numbers(right)?.iter()).for_each(|(a, &b)| *a = combine(*a, b));
        Ok(left)
    }

    fn finite(self, expr: &Expr, numbers: Vec<f64>) -> Result<Value<'a>, Mistake> {
        match numbers.iter().position(|number| !number.is_finite()) {
            None => Ok(Value::Numbers(numbers.into())),
            Some(row) => Err(Mistake::at(
                &expr.span,
                format!("{expr} has no finite value on {}", self.place(row, [expr])),
            )),
        }
    }

    fn call(self, expr: &Expr, function: &str, arguments: &[Argument]) -> Result<Value<'a>, Mistake> {
        let mistake = |message: String| Err(Mistake::at(&expr.span, message));
        let known = arithmetic::function(function);
        match (function, arguments, known) {
            ("I", [only], _) => self.value(&only.value),
            (_, [only], _) if FACTOR.contains(&function) => Ok(Value::Levels(self.factor(&only.value)?)),
            (_, [only], Some(apply)) => {
                self.finite(expr, self.numbers(&only.value)?.iter().map(|&x| apply(x)).collect())
            }
            ("log", [Argument { keyword: None, value }, base], _) => {
                self.finite(expr, self.zip(self.numbers(value)?.into_owned(), &base.value, f64::log)?)
            }
            ("poly" | "offset", ..) => mistake(format!("{function}() can only stand as a term of its own")),
            ("cbind", ..) => {
                mistake("cbind() is not supported; give a row to each trial, or use --weights".into())
            }
            _ if known.is_some() || function == "I" || FACTOR.contains(&function) => {
                mistake(format!("{function}() takes one argument"))
            }
            _ => {
                let names =
                    ["I", "factor", "poly", "offset"].into_iter().chain(FUNCTIONS.map(|(name, _)| name));
                mistake(match nearest(function, names.clone()) {
                    Some(near) => format!("there is no function {function}(); did you mean {near}()?"),
                    None => format!(
                        "there is no function {function}(), only {}",
                        names.collect::<Vec<_>>().join(", ")
                    ),
                })
            }
        }
    }

    fn compare(self, expr: &Expr, left: &Expr, rest: &[(Operator, Expr)]) -> Result<Value<'a>, Mistake> {
        let [(operator, right)] = rest else {
            return Err(Mistake::at(&expr.span, "compare two things at a time"));
        };
        let codes: Vec<u32> = match (operator, &right.kind) {
            (Operator::Equal | Operator::NotEqual, Kind::Text(text)) => {
                let factor = self.factor(left)?;
                let level = factor.levels.iter().position(|level| level == text).ok_or_else(|| {
                    let levels = list(factor.levels.iter().map(|level| quoted(level)));
                    Mistake::at(&right.span, format!("{left} has no such level, only {levels}"))
                })?;
                let holds = |&code: &u32| (code as usize == level) == (*operator == Operator::Equal);
                factor.codes.iter().map(|code| u32::from(holds(code))).collect()
            }
            _ => {
                let holds = self.zip(self.numbers(left)?.into_owned(), right, operation(*operator, expr)?)?;
                holds.into_iter().map(|holds| holds as u32).collect()
            }
        };
        let mut factor = Factor { levels: Factor::LOGICAL.map(String::from).into(), codes };
        factor.drop_unused_levels();
        Ok(Value::Levels(Cow::Owned(factor)))
    }
}
