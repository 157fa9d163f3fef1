//! Expands the right-hand side of a formula into its terms, by Wilkinson and Rogers's rules.

use std::collections::{HashMap, HashSet};

use super::{Expr, Kind, Mistake, Operator, Span, Syntax};
use crate::formula::limits;

/// Bounds the expansion's work where products keep collapsing onto the same few terms.
const STEPS: usize = 400 * limits::TERMS;

/// A product of distinct variables: their positions in [`Terms::variables`], in increasing order.
pub type Term = Vec<usize>;

/// An expanded formula.
#[derive(Debug)]
pub struct Terms {
    /// What stands left of `~`.
    pub response: Option<Expr>,
    /// The columns and calls that the terms multiply, in order of first mention.
    pub variables: Vec<Expr>,
    /// The distinct terms, in the formula's order.
    pub terms: Vec<Term>,
    /// Whether the model has an intercept.
    pub intercept: bool,
    /// The arguments of `offset()`.
    pub offsets: Vec<Expr>,
    /// The place of the right-hand side.
    pub span: Span,
    /// The terms after `|`, which model a second predictor.
    pub second_part: Option<Box<Terms>>,
    /// Where the formula may not mean what it seems to.
    pub warnings: Vec<String>,
}

impl Terms {
    /// Expands `formula` for a table that has these `columns`.
    pub fn expand(formula: &Syntax, columns: &[&str]) -> Result<Self, Mistake> {
        let part = |predictors: &Expr| Self::of_part(formula.response.as_ref(), predictors, columns);
        let Kind::Chain(first, rest) = &formula.predictors.kind else { return part(&formula.predictors) };
        match &rest[..] {
            [(Operator::Or, second)] => {
                let (mut first, mut second) = (part(first)?, part(second)?);
                if let Some(offset) = second.offsets.first() {
                    return Err(Mistake::at(&offset.span, "an offset must stand before '|'"));
                }
                first.warnings.append(&mut second.warnings);
                Ok(Self { second_part: Some(Box::new(second)), ..first })
            }
            [(Operator::Or, _), (_, third), ..] => {
                Err(Mistake::at(&third.span, "a formula has one '|' at most"))
            }
            _ => part(&formula.predictors),
        }
    }

    fn of_part(response: Option<&Expr>, predictors: &Expr, columns: &[&str]) -> Result<Self, Mistake> {
        let in_response = response.map(Expr::names).unwrap_or_default();
        let dot = columns.iter().copied().filter(|name| !in_response.contains(name)).collect();
        let mut expander =
            Expander { dot, variables: Vec::new(), known: HashMap::new(), steps: 0, warnings: Vec::new() };
        let expanded = expander.expand(predictors)?;

        // R would keep a subtracted offset with its sign unchanged, which nobody means.
        let is_removed = |&(at, expr): &(usize, &Expr)| {
            expr.function() == Some("offset") && !expanded.terms.iter().any(|term| term.contains(&at))
        };
        if let Some((_, offset)) = expander.variables.iter().enumerate().find(is_removed) {
            let message =
                "an offset cannot be subtracted; leave it out, or change its sign with + offset(-z)";
            return Err(Mistake::at(&offset.span, message));
        }
        let response_variable = response.and_then(|response| expander.known.get(&response.to_string()));
        let (mut terms, mut offsets) = (Vec::new(), Vec::new());
        for term in expanded.terms {
            if let Some(&response) = response_variable.filter(|response| term.contains(response)) {
                return Err(Mistake::at(
                    &expander.variables[response].span,
                    "the response cannot also be a predictor",
                ));
            }
            match term.iter().find_map(|&variable| expander.variables[variable].argument_of(&["offset"])) {
                None => terms.push(term),
                Some(offset) if term.len() == 1 => offsets.push(offset.clone()),
                Some(offset) => {
                    return Err(Mistake::at(&offset.span, "an offset cannot be part of an interaction"));
                }
            }
        }
        Ok(Self {
            response: response.cloned(),
            variables: expander.variables,
            terms,
            intercept: expanded.intercept.unwrap_or(true),
            offsets,
            span: predictors.span.clone(),
            second_part: None,
            warnings: expander.warnings,
        })
    }

    /// The positions of the variables that some term uses, in increasing order.
    pub fn used_variables(&self) -> Vec<usize> {
        union(self.terms.iter().flatten())
    }

    /// Those variables.
    pub fn used(&self) -> impl Iterator<Item = &Expr> {
        self.used_variables().into_iter().map(|variable| &self.variables[variable])
    }

    /// The columns that they read, each once.
    pub fn columns(&self) -> Vec<&str> {
        let mut seen = HashSet::new();
        self.used().flat_map(Expr::names).filter(|&name| seen.insert(name)).collect()
    }

    /// The terms before any `|`, and then those after it.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.second_part.as_deref())
    }

    /// Whether the term at position `at`, without `variable`, lies within one that comes earlier in
    /// order of degree. By R's rule, a factor there loses its first level.
    pub fn has_margin(&self, at: usize, variable: usize) -> bool {
        let term = &self.terms[at];
        let covers_rest = |(other_at, other): (usize, &Term)| {
            (other.len(), other_at) < (term.len(), at)
                && term.iter().all(|part| *part == variable || other.contains(part))
        };
        term.len() == 1 || self.terms.iter().enumerate().any(covers_rest)
    }

    /// A term's name, such as `a:log(b)`.
    pub fn label(&self, term: &[usize]) -> String {
        term.iter().map(|&variable| self.variables[variable].to_string()).collect::<Vec<_>>().join(":")
    }
}

fn union<'a>(variables: impl Iterator<Item = &'a usize>) -> Term {
    let mut term: Term = variables.copied().collect();
    term.sort_unstable();
    term.dedup();
    term
}

/// An ordered set of terms, and the last word on the intercept.
#[derive(Clone, Default)]
struct Sum {
    terms: Vec<Term>,
    members: HashSet<Term>,
    intercept: Option<bool>,
}

struct Expander<'a> {
    dot: Vec<&'a str>,
    variables: Vec<Expr>,
    known: HashMap<String, usize>,
    steps: usize,
    warnings: Vec<String>,
}

impl Expander<'_> {
    fn expand(&mut self, expr: &Expr) -> Result<Sum, Mistake> {
        let span = &expr.span;
        let mut sum = Sum::default();
        match &expr.kind {
            Kind::Number(number) if *number == 0.0 || *number == 1.0 => sum.intercept = Some(*number == 1.0),
            Kind::Number(_) | Kind::Truth(_) => {
                return Err(Mistake::at(
                    span,
                    "the only constants in a model are 1 and 0; put arithmetic inside I()",
                ));
            }
            Kind::Text(_) => {
                return Err(Mistake::at(span, "put `backticks`, not quotes, around a column's name"));
            }
            Kind::Column(_) | Kind::Call(..) => {
                let term = self.variable(expr.clone());
                self.insert(&mut sum, term, span)?;
            }
            Kind::Dot => {
                for at in 0..self.dot.len() {
                    let term = self
                        .variable(Expr { kind: Kind::Column(self.dot[at].to_owned()), span: span.clone() });
                    self.insert(&mut sum, term, span)?;
                }
            }
            Kind::Not(_) => return Err(Mistake::at(span, "put '!' inside I()")),
            Kind::Brackets(inner) => sum = self.expand(inner)?,
            Kind::Negative(inner) => sum.intercept = self.expand(inner)?.intercept.map(|kept| !kept),
            Kind::Power(base, exponent) => {
                let order = exponent.as_whole_number(u32::MAX).ok_or_else(|| {
                    Mistake::at(
                        &exponent.span,
                        "'^' takes an order of interaction from 1 up; put powers inside I()",
                    )
                })?;
                if order > 1 && matches!(base.kind, Kind::Column(_) | Kind::Call(..)) {
                    self.warnings.push(format!(
                        "In a formula {base}^{order} is just {base}. For the power, write I({base}^{order})."
                    ));
                }
                let base = self.expand(base)?;
                sum = base.clone();
                for _ in 1..order.min(base.terms.len() as u32) {
                    sum = self.combine(sum, Operator::Times, base.clone(), span)?;
                }
            }
            Kind::Chain(first, rest) => {
                sum = self.expand(first)?;
                for (operator, operand) in rest {
                    let right = self.expand(operand)?;
                    sum = self.combine(sum, *operator, right, &(span.start..operand.span.end))?;
                }
            }
        }
        Ok(sum)
    }

    fn variable(&mut self, expr: Expr) -> Term {
        let next = self.variables.len();
        let position = *self.known.entry(expr.to_string()).or_insert(next);
        if position == next {
            self.variables.push(expr);
        }
        vec![position]
    }

    fn insert(&mut self, sum: &mut Sum, term: Term, span: &Span) -> Result<(), Mistake> {
        self.steps += 1 + term.len() / 8;
        if !sum.members.contains(&term) {
            sum.members.insert(term.clone());
            sum.terms.push(term);
        }
        if sum.terms.len() > limits::TERMS || self.steps > STEPS {
            return Err(Mistake::at(
                span,
                format!("this expands to more than {} terms, the limit", limits::TERMS),
            ));
        }
        Ok(())
    }

    fn combine(
        &mut self,
        mut left: Sum,
        operator: Operator,
        right: Sum,
        span: &Span,
    ) -> Result<Sum, Mistake> {
        let flip = operator == Operator::Minus;
        let intercept = right.intercept.map(|kept| kept != flip).or(left.intercept);
        let whole = |sum: &Sum| vec![union(sum.terms.iter().flatten())];
        // What is added as it is, and the two lists whose every pair is multiplied.
        let (added, factors) = match operator {
            Operator::Plus => (right.terms, None),
            Operator::Minus => {
                self.steps += left.terms.len() / 8;
                left.members.retain(|term| !right.members.contains(term));
                left.terms.retain(|term| left.members.contains(term));
                (Vec::new(), None)
            }
            Operator::Times => (right.terms.clone(), Some((left.terms.clone(), right.terms))),
            Operator::Divide => (Vec::new(), Some((whole(&left), right.terms))),
            Operator::Colon | Operator::Within if left.terms.is_empty() || right.terms.is_empty() => {
                return Err(Mistake::at(span, format!("'{operator}' needs a term on each side")));
            }
            Operator::Colon => (Vec::new(), Some((std::mem::take(&mut left).terms, right.terms))),
            Operator::Within => (Vec::new(), Some((std::mem::take(&mut left).terms, whole(&right)))),
            Operator::Or => {
                let message = "random effects are not supported: give the group to --cluster, or make it a factor. For 'or', put '|' inside I()";
                return Err(Mistake::at(span, message));
            }
            _ => return Err(Mistake::at(span, format!("put '{operator}' inside I()"))),
        };
        added.into_iter().try_for_each(|term| self.insert(&mut left, term, span))?;
        if let Some((firsts, seconds)) = factors {
            for first in &firsts {
                for second in &seconds {
                    self.insert(&mut left, union(first.iter().chain(second)), span)?;
                }
            }
        }
        Ok(Sum { intercept, ..left })
    }
}
