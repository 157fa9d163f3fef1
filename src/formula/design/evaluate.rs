//! Computes an expression of a formula for every row of a table.

use std::borrow::Cow;

use super::arithmetic::{Arithmetic, FUNCTIONS, constant};
use super::bases::BASES;
use crate::formula::language::{Expr, FACTOR, Kind, Mistake};
use crate::formula::table::{is_count, numbers_of};
use crate::formula::wording::{list, nearest, quoted};
use crate::formula::{Column, Factor, Table};

/// Evaluates expressions on one table.
#[derive(Clone, Copy)]
pub struct Evaluator<'a> {
    /// Complete rows, with every column that the expressions name.
    pub table: &'a Table<'a>,
    /// How many observations each row stands for, if not one.
    pub weights: Option<&'a [f64]>,
}

impl<'a> Evaluator<'a> {
    /// The value of `expr`: finite numbers, or categories.
    pub fn value(self, expr: &Expr) -> Result<Column<'a>, Mistake> {
        let expr = expr.unwrapped();
        let mistake = |message: &str| Err(Mistake::at(&expr.span, message));
        if let Some(truths) = self.has_level(expr)? {
            return Ok(logical(truths));
        }
        let numbers = match (&expr.kind, Arithmetic::of(expr)?) {
            (_, Some(Arithmetic::Constant(value))) => vec![value; self.table.rows()],
            (_, Some(Arithmetic::Map(apply, inner))) => {
                self.numbers(inner)?.iter().map(|&x| apply(x)).collect()
            }
            (_, Some(Arithmetic::Fold(first, rest))) => {
                let mut left = self.numbers(first)?.into_owned();
                for (apply, right) in rest {
                    left.iter_mut().zip(self.numbers(right)?.iter()).for_each(|(a, &b)| *a = apply(*a, b));
                }
                left
            }
            (Kind::Column(name), _) if let Some(column) = self.table.column(name) => return Ok(column.view()),
            (Kind::Call(function, _), _) if FACTOR.contains(&function.as_str()) => {
                return self.declared_factor(expr, function).map(Column::Levels);
            }
            (Kind::Call(function, _), _) if function == "scale" => self.scale(expr)?,
            (Kind::Call(function, _), _) => return mistake(&misplaced(function)),
            (Kind::Text(_), _) => return mistake("text can only be compared with a text column"),
            _ => return mistake(&format!("{expr} cannot be used here")),
        };
        if let Some(row) = numbers.iter().position(|number| !number.is_finite()) {
            return Err(self.mistake(expr, row, &format!("{expr} has no finite value")));
        }
        Ok(match &expr.kind {
            Kind::Not(_) => logical(numbers.iter().map(|&holds| holds as u32).collect()),
            Kind::Chain(_, rest) if rest[0].0.gives_truth() => {
                logical(numbers.iter().map(|&holds| holds as u32).collect())
            }
            _ => Column::Numbers(numbers.into()),
        })
    }

    /// The value of `expr` as numbers. Truth values count as 0 and 1.
    pub fn numbers(self, expr: &Expr) -> Result<Cow<'a, [f64]>, Mistake> {
        match self.value(expr)? {
            Column::Numbers(numbers) => Ok(numbers),
            Column::Levels(factor) => numbers_of(&factor).map_err(|row| {
                self.mistake(expr, row, &format!("{expr} must be numeric, but is a category"))
            }),
        }
    }

    /// The value of `expr` as numbers of observations.
    pub fn counts(self, expr: &Expr) -> Result<Cow<'a, [f64]>, Mistake> {
        let counts = self.numbers(expr)?;
        match counts.iter().position(|&count| !is_count(count)) {
            Some(row) => {
                Err(self.mistake(expr, row, &format!("{expr} must be a whole count, at least 0, but is not")))
            }
            None => Ok(counts),
        }
    }

    /// The value of `expr` as categories.
    pub fn factor(self, expr: &Expr) -> Result<Factor<'a>, Mistake> {
        Ok(match self.value(expr)? {
            Column::Numbers(numbers) => Factor::from_numbers(&numbers),
            Column::Levels(factor) => factor,
        })
    }

    /// `on line 7, where 'x' is 0`: a row's place, and the cells that some expressions read from it.
    pub fn describe<'e>(self, row: usize, exprs: impl IntoIterator<Item = &'e Expr>) -> String {
        let names: Vec<&str> = exprs.into_iter().flat_map(Expr::names).collect();
        let read = self.table.names().into_iter().filter(|name| names.contains(name));
        let cell = |name| Some(format!("{} is {}", quoted(name), self.table.column(name)?.cell(row)));
        let cells = list(read.filter_map(cell));
        format!("{:#}{}{cells}", self.table.numbering.of(row), if cells.is_empty() { "" } else { ", where " })
    }

    /// A mistake in the value of `expr` in one row, whose place follows the `message`.
    pub fn mistake(self, expr: &Expr, row: usize, message: &str) -> Mistake {
        let mistake = Mistake::at(&expr.span, format!("{message} {}", self.describe(row, [expr])));
        Mistake { place: Some(self.table.numbering.of(row)), ..mistake }
    }

    /// How many observations a row stands for.
    pub(super) fn weight(self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// R's `scale()`, which divides by the root mean square, on n − 1, of what centring leaves.
    fn scale(self, expr: &Expr) -> Result<Vec<f64>, Mistake> {
        let [_, centre, unit] = expr.arguments(["x", "center", "scale"])?;
        let x = self.numbers(expr.first_argument("x")?)?;
        let sum = |term: &dyn Fn(f64) -> f64| -> f64 {
            x.iter().enumerate().map(|(row, &x)| self.weight(row) * term(x)).sum()
        };
        let setting = |given: Option<&Expr>, if_true: f64, if_false: f64| match given {
            None | Some(Expr { kind: Kind::Truth(true), .. }) => Ok(if_true),
            Some(Expr { kind: Kind::Truth(false), .. }) => Ok(if_false),
            Some(other) => constant(other),
        };
        // Measured from the first value, a constant column has no spread at all, and not a rounded one.
        let (n, origin) = (sum(&|_| 1.0), x.first().copied().unwrap_or(0.0));
        let centre = setting(centre, origin + sum(&|x| x - origin) / n, 0.0)?;
        let unit = setting(unit, (sum(&|x| (x - centre).powi(2)) / (n - 1.0)).sqrt(), 1.0)?;
        Ok(x.iter().map(|x| (x - centre) / unit).collect())
    }
}

fn logical(truths: Vec<u32>) -> Column<'static> {
    let mut factor = Factor::new(Factor::LOGICAL, truths);
    factor.drop_unused_levels();
    Column::Levels(factor)
}

/// Why a call has no value for a row.
fn misplaced(function: &str) -> String {
    let others = ["I", "factor", "ordered", "relevel", "scale", "pmin", "pmax", "offset"];
    let names = || others.into_iter().chain(BASES).chain(FUNCTIONS.map(|(name, _)| name));
    match function {
        "I" => "I() takes one argument".into(),
        "Q" => "Q() takes a column's name in quotes".into(),
        "cbind" => "cbind() is the response of the binomial family, and cannot stand here".into(),
        "Surv" => "Surv() is the response of a survival model, and cannot stand here".into(),
        _ if function == "offset" || BASES.contains(&function) => {
            format!("{function}() can only stand as a term of its own")
        }
        _ => match nearest(function.trim_prefix("np."), names()) {
            Some(near) => format!("there is no function {function}(); did you mean {near}()?"),
            None => format!("there is no function {function}(), only {}", Vec::from_iter(names()).join(", ")),
        },
    }
}
