//! R's formula language: `lexer` and `parser` give a syntax tree, and `terms` expands it.

mod call;
mod lexer;
mod parser;
mod syntax;
mod terms;
#[cfg(test)]
mod tests;

use std::ops::Range;

use syntax::Argument;
pub use syntax::{Expr, FACTOR, Kind, Operator};
pub use terms::Terms;

use super::Place;
use super::wording::printable;

/// The characters of a long formula that are shown on each side of a mistake.
const CONTEXT_CHARS: usize = 40;

/// A stretch of the formula's text, in bytes.
pub type Span = Range<usize>;

/// A parsed formula.
#[derive(Clone, Debug)]
pub struct Syntax {
    /// What stands left of `~`.
    pub response: Option<Expr>,
    /// What stands right of `~`.
    pub predictors: Expr,
}

/// Something wrong at one place in a formula.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Mistake {
    /// The cause, and if possible the remedy.
    pub message: String,
    /// The stretch of the formula, in bytes.
    pub span: Span,
    /// The row in which it shows, if it depends on the data.
    pub place: Option<Place>,
}

impl Mistake {
    /// A mistake at `span`.
    pub(crate) fn at(span: &Span, message: impl ToString) -> Self {
        Self { message: message.to_string(), span: span.clone(), place: None }
    }

    /// The message, then the formula with the place underlined.
    pub fn pointing_into(&self, source: &str) -> String {
        let shown =
            |text: &str| -> Vec<char> { printable(&text.replace(['\n', '\t'], " ")).chars().collect() };
        let clipped = |mut text: Vec<char>| {
            if text.len() > CONTEXT_CHARS {
                text.truncate(CONTEXT_CHARS);
                text.push('…');
            }
            text
        };
        let part = |range: Span| shown(source.get(range).unwrap_or_default());
        let before = clipped(part(0..self.span.start).into_iter().rev().collect());
        let (place, after) = (clipped(part(self.span.clone())), clipped(part(self.span.end..source.len())));
        let line: String = before.iter().rev().chain(&place).chain(&after).collect();
        format!(
            "{}\n  {line}\n  {}{}",
            self.message,
            " ".repeat(before.len()),
            "^".repeat(place.len().max(1))
        )
    }
}

impl Syntax {
    /// Parses `response ~ predictors`, where the response is optional.
    pub fn parse(source: &str) -> Result<Self, Mistake> {
        parser::parse(source)
    }

    /// Calls `visit` on each column name in the formula, which it may respell.
    pub fn visit_names(
        &mut self,
        mut visit: impl FnMut(&mut String, &Span) -> Result<(), Mistake>,
    ) -> Result<(), Mistake> {
        let mut sides = self.response.iter_mut().chain([&mut self.predictors]);
        sides.try_for_each(|side| side.visit_names(&mut visit))
    }

    /// The column names in the formula, in order and with repeats.
    pub fn names(&self) -> Vec<&str> {
        self.response.iter().chain([&self.predictors]).flat_map(Expr::names).collect()
    }
}
