//! A formula's variables, each as a factor or as products of powers of a few base columns.
//!
//! Keeping `I(x^2)` and `x:z` as powers, not yet as numbers, lets x be centred before it is multiplied.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use super::Evaluator;
use super::bases::{Poly, Spline, numbered, orthonormal_polynomials};
use crate::formula::language::{Expr, Kind, Mistake, Operator, Terms};
use crate::formula::{Column, Factor, limits};

/// A product of powers: the exponent of each base that it has.
pub type Monomial = BTreeMap<usize, u32>;

/// What a variable contributes to a term.
pub enum Variable<'a> {
    /// Named numeric columns: one, or several for a polynomial or a spline.
    Numeric(Vec<(String, Monomial)>),
    /// Categories.
    Categorical(Factor<'a>),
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
        match (Poly::parse(expr), Spline::parse(expr)) {
            (Ok(Some(polynomial)), _) => polynomial.degree as usize,
            (_, Ok(Some(spline))) => spline.width(),
            _ => 1,
        }
    }

    fn variable(&mut self, expr: &Expr) -> Result<Variable<'a>, Mistake> {
        let columns = match (Poly::parse(expr)?, Spline::parse(expr)?) {
            (Some(Poly { argument, degree, is_raw: true }), _) => {
                let base = self.monomial(argument, None)?;
                let raised = |power: u32| base.iter().map(|(&base, inner)| (base, inner * power)).collect();
                let powers = numbered((1..=degree).map(raised).collect()).into_iter();
                return Ok(Variable::Numeric(
                    powers.map(|(suffix, it)| (format!("{expr}{suffix}"), it)).collect(),
                ));
            }
            (Some(Poly { argument, degree, .. }), _) => {
                let columns = orthonormal_polynomials(&self.evaluator.numbers(argument)?, degree as usize);
                let message =
                    || format!("degree {degree} needs more than {degree} distinct values of {argument}");
                numbered(columns.ok_or_else(|| Mistake::at(&expr.span, message()))?)
            }
            (_, Some(spline)) => spline.columns(self.evaluator)?,
            // Evaluating the whole also finds any row on which it overflows.
            (None, None) => {
                return Ok(match self.evaluator.value(expr)? {
                    Column::Levels(factor) => Variable::Categorical(factor),
                    Column::Numbers(numbers) => {
                        Variable::Numeric(vec![(expr.to_string(), self.monomial(expr, Some(numbers))?)])
                    }
                });
            }
        };
        let column = |(suffix, values): (String, Vec<f64>)| {
            let name = format!("{expr}{suffix}");
            (name.clone(), self.base(name, values.into()))
        };
        Ok(Variable::Numeric(columns.into_iter().map(column).collect()))
    }

    /// Splits `expr`, whose `values` may be at hand, into powers of bases.
    fn monomial(&mut self, expr: &Expr, values: Option<Cow<'a, [f64]>>) -> Result<Monomial, Mistake> {
        let expr = expr.unwrapped();
        match &expr.kind {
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
}
