//! A formula's variables, each as a factor or as products of powers of a few base columns.
//!
//! Keeping `I(x^2)` and `x:z` as powers, not yet as numbers, lets x be centred before it is multiplied.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use super::evaluate::{Evaluator, Value};
use crate::cli::formula::{Argument, Expr, Kind, Mistake, Operator, Terms};
use crate::cli::limits;
use crate::cli::table::Factor;

/// A product of powers: the exponent of each base that it has.
pub type Monomial = BTreeMap<usize, u32>;

/// What a variable contributes to a term.
pub enum Variable<'a> {
    /// Named numeric columns: one, or several for `poly()`.
    Numeric(Vec<(String, Monomial)>),
    /// Categories.
    Categorical(Cow<'a, Factor>),
}

/// The variables that a formula's terms use.
pub struct Variables<'a> {
    /// By position in [`Terms::variables`].
    pub by_position: BTreeMap<usize, Variable<'a>>,
    /// The columns that monomials refer to.
    pub bases: Vec<Cow<'a, [f64]>>,
    labels: HashMap<String, usize>,
    evaluator: Evaluator<'a>,
}

/// The product of two monomials.
pub fn product(mut left: Monomial, right: &Monomial) -> Monomial {
    right.iter().for_each(|(&base, exponent)| *left.entry(base).or_default() += exponent);
    left
}

impl<'a> Variables<'a> {
    /// Evaluates the variables of `terms`.
    pub fn new(terms: &Terms, evaluator: Evaluator<'a>) -> Result<Self, Mistake> {
        let mut variables =
            Self { by_position: BTreeMap::new(), bases: Vec::new(), labels: HashMap::new(), evaluator };
        for position in terms.used_variables() {
            let variable = variables.variable(&terms.variables[position])?;
            variables.by_position.insert(position, variable);
        }
        Ok(variables)
    }

    /// How many numeric columns a variable has, known before it is evaluated.
    pub fn least_width(expr: &Expr) -> usize {
        Poly::parse(expr).ok().flatten().map_or(1, |polynomial| polynomial.degree as usize)
    }

    fn variable(&mut self, expr: &Expr) -> Result<Variable<'a>, Mistake> {
        if let Some(polynomial) = Poly::parse(expr)? {
            return self.polynomial(expr, &polynomial).map(Variable::Numeric);
        }
        // Evaluating the whole also finds any row on which it overflows.
        Ok(match self.evaluator.value(expr)? {
            Value::Levels(factor) => Variable::Categorical(factor),
            Value::Numbers(numbers) => {
                Variable::Numeric(vec![(expr.to_string(), self.monomial(expr, Some(numbers))?)])
            }
        })
    }

    /// Splits `expr`, whose `values` may be at hand, into powers of bases.
    fn monomial(&mut self, expr: &Expr, values: Option<Cow<'a, [f64]>>) -> Result<Monomial, Mistake> {
        if let Some(inner) = expr.argument_of(&["I"]) {
            return self.monomial(inner, values);
        }
        match &expr.kind {
            Kind::Brackets(inner) => return self.monomial(inner, values),
            Kind::Power(base, exponent) if !matches!(base.kind, Kind::Number(_)) => {
                if let Some(exponent) = exponent.as_whole_number(limits::DEGREE) {
                    let base = self.monomial(base, None)?;
                    if base.values().all(|inner| inner * exponent <= limits::DEGREE) {
                        return Ok(base.into_iter().map(|(base, inner)| (base, inner * exponent)).collect());
                    }
                }
            }
            Kind::Chain(_, rest) if rest.iter().all(|(operator, _)| *operator == Operator::Times) => {
                let mut factors = expr.children().into_iter();
                return factors
                    .try_fold(Monomial::new(), |left, next| Ok(product(left, &self.monomial(next, None)?)));
            }
            _ => {}
        }
        let values = values.map_or_else(|| self.evaluator.numbers(expr), Ok)?;
        Ok(self.base(expr.to_string(), values))
    }

    fn base(&mut self, label: String, values: Cow<'a, [f64]>) -> Monomial {
        let position = *self.labels.entry(label).or_insert(self.bases.len());
        if position == self.bases.len() {
            self.bases.push(values);
        }
        Monomial::from([(position, 1)])
    }

    fn polynomial(&mut self, expr: &Expr, polynomial: &Poly) -> Result<Vec<(String, Monomial)>, Mistake> {
        let Poly { argument, degree, raw } = *polynomial;
        let name = |power: u32| if degree == 1 { expr.to_string() } else { format!("{expr}{power}") };
        if raw {
            let base = self.monomial(argument, None)?;
            let raised = |power: u32| base.iter().map(|(&base, inner)| (base, inner * power)).collect();
            return Ok((1..=degree).map(|power| (name(power), raised(power))).collect());
        }
        let columns = orthonormal_polynomials(&self.evaluator.numbers(argument)?, degree as usize);
        let columns = columns.ok_or_else(|| {
            Mistake::at(
                &expr.span,
                format!("degree {degree} needs more than {degree} distinct values of {argument}"),
            )
        })?;
        Ok((1..)
            .zip(columns)
            .map(|(power, column)| (name(power), self.base(name(power), column.into())))
            .collect())
    }
}

/// A call of `poly()`.
#[derive(Clone, Copy)]
pub struct Poly<'e> {
    /// What is raised to powers.
    pub argument: &'e Expr,
    /// The highest power.
    pub degree: u32,
    raw: bool,
}

impl<'e> Poly<'e> {
    /// Reads `expr`, if it is such a call.
    pub fn parse(expr: &'e Expr) -> Result<Option<Self>, Mistake> {
        let arguments = match &expr.kind {
            Kind::Call(function, arguments) if function == "poly" => arguments,
            _ => return Ok(None),
        };
        let mut polynomial = Self { argument: &arguments[0].value, degree: 1, raw: false };
        for (at, Argument { keyword, value }) in arguments.iter().enumerate() {
            match (at, keyword.as_deref(), &value.kind, value.as_whole_number(limits::DEGREE)) {
                (0, None | Some("x"), ..) => {}
                (1.., Some("raw"), Kind::Truth(raw), _) => polynomial.raw = *raw,
                (1, None, _, Some(degree)) | (1.., Some("degree"), _, Some(degree)) => {
                    polynomial.degree = degree
                }
                _ => {
                    let usage =
                        "write poly(x, degree) or poly(x, degree, raw = TRUE), with a degree from 1 to";
                    return Err(Mistake::at(&value.span, format!("{usage} {}", limits::DEGREE)));
                }
            }
        }
        Ok(Some(polynomial))
    }
}

/// The columns of R's `poly()`, or `None` if `x` has too few distinct values. Each is x times the
/// last, made orthogonal to all before it, so no high power is ever formed.
fn orthonormal_polynomials(x: &[f64], degree: usize) -> Option<Vec<Vec<f64>>> {
    let mut distinct = Vec::new();
    for value in x {
        if distinct.len() <= degree && !distinct.contains(value) {
            distinct.push(*value);
        }
    }
    if distinct.len() <= degree {
        return None;
    }
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let centre = x.iter().sum::<f64>() / x.len() as f64;
    let scale = x.iter().fold(0.0, |widest: f64, value| widest.max((value - centre).abs()));
    let mut columns = vec![vec![(x.len() as f64).sqrt().recip(); x.len()]];
    for last in 0..degree {
        let mut next: Vec<f64> =
            x.iter().zip(&columns[last]).map(|(x, q)| (x - centre) / scale * q).collect();
        // A second sweep removes what rounding leaves after the first.
        for column in columns.iter().chain(&columns) {
            let overlap = dot(&next, column);
            next.iter_mut().zip(column).for_each(|(value, q)| *value -= overlap * q);
        }
        let length = dot(&next, &next).sqrt();
        next.iter_mut().for_each(|value| *value /= length);
        columns.push(next);
    }
    Some(columns.split_off(1))
}
