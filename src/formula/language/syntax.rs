//! The syntax tree of a formula, which prints as R would name it.

use std::fmt;

use super::{Mistake, Span, lexer};

/// The functions that take their first argument as categories.
pub const FACTOR: [&str; 6] = ["factor", "as.factor", "C", "ordered", "as.ordered", "relevel"];

/// An operator between two operands, other than `^`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    LessOrEqual,
    GreaterOrEqual,
    Less,
    Greater,
    Plus,
    Minus,
    Times,
    Divide,
    Modulo,
    Quotient,
    Within,
    Colon,
}

impl Operator {
    /// Every operator with its spelling, a longer spelling before any that it starts with.
    pub const SPELLINGS: [(Self, &str); 16] = [
        (Self::Or, "|"),
        (Self::And, "&"),
        (Self::Equal, "=="),
        (Self::NotEqual, "!="),
        (Self::LessOrEqual, "<="),
        (Self::GreaterOrEqual, ">="),
        (Self::Less, "<"),
        (Self::Greater, ">"),
        (Self::Plus, "+"),
        (Self::Minus, "-"),
        (Self::Times, "*"),
        (Self::Divide, "/"),
        (Self::Modulo, "%%"),
        (Self::Quotient, "%/%"),
        (Self::Within, "%in%"),
        (Self::Colon, ":"),
    ];

    /// Whether it compares two numbers.
    pub fn is_comparison(self) -> bool {
        self.precedence() == Self::Equal.precedence()
    }

    /// Whether the result is a truth value.
    pub fn gives_truth(self) -> bool {
        self.precedence() <= Self::Equal.precedence()
    }

    /// How tightly the operator binds, from 0.
    pub(super) fn precedence(self) -> u8 {
        match self {
            Self::Or => 0,
            Self::And => 1,
            Self::Plus | Self::Minus => 3,
            Self::Times | Self::Divide => 4,
            Self::Modulo | Self::Quotient | Self::Within => 5,
            Self::Colon => 6,
            _ => 2,
        }
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut spellings = Self::SPELLINGS.iter().filter(|(operator, _)| operator == self);
        spellings.try_for_each(|(_, spelling)| f.write_str(spelling))
    }
}

/// An expression and its place in the formula.
#[derive(Clone, Debug)]
pub struct Expr {
    /// What it is.
    pub kind: Kind,
    /// Where it is.
    pub span: Span,
}

/// An argument of a call, as in `poly(x, degree = 2)`.
#[derive(Clone, Debug)]
pub struct Argument {
    /// The name before `=`.
    pub keyword: Option<String>,
    /// The value.
    pub value: Expr,
}

/// The forms of an expression.
#[derive(Clone, Debug)]
pub enum Kind {
    Number(f64),
    Truth(bool),
    Text(String),
    Column(String),
    /// `.`, every column that is not in the response.
    Dot,
    Call(String, Vec<Argument>),
    Brackets(Box<Expr>),
    Negative(Box<Expr>),
    Not(Box<Expr>),
    Power(Box<Expr>, Box<Expr>),
    /// Operators of one precedence, applied from the left. It is flat so that a long sum is not deep.
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
}

impl Expr {
    /// A column that is named outside any formula.
    pub fn column(name: &str) -> Self {
        Self { kind: Kind::Column(name.to_owned()), span: 0..0 }
    }

    /// The expressions directly inside this one.
    pub fn children(&self) -> Vec<&Self> {
        match &self.kind {
            Kind::Call(_, arguments) => arguments.iter().map(|argument| &argument.value).collect(),
            Kind::Brackets(inner) | Kind::Negative(inner) | Kind::Not(inner) => vec![inner],
            Kind::Power(base, exponent) => vec![base, exponent],
            Kind::Chain(first, rest) => {
                [&**first].into_iter().chain(rest.iter().map(|(_, next)| next)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The columns that the expression reads, in order and with repeats.
    pub fn names(&self) -> Vec<&str> {
        match &self.kind {
            Kind::Column(name) => vec![name],
            _ => self.children().into_iter().flat_map(Self::names).collect(),
        }
    }

    /// The value, if this is a whole number from 1 to `largest`.
    pub fn as_whole_number(&self, largest: u32) -> Option<u32> {
        match &self.kind {
            Kind::Number(x) if x.fract() == 0.0 && (1.0..=f64::from(largest)).contains(x) => Some(*x as u32),
            Kind::Brackets(inner) => inner.as_whole_number(largest),
            _ => None,
        }
    }

    pub(super) fn visit_names(
        &mut self,
        visit: &mut impl FnMut(&mut String, &Span) -> Result<(), Mistake>,
    ) -> Result<(), Mistake> {
        match &mut self.kind {
            Kind::Column(name) => visit(name, &self.span),
            Kind::Call(_, arguments) => {
                arguments.iter_mut().try_for_each(|next| next.value.visit_names(visit))
            }
            Kind::Brackets(inner) | Kind::Negative(inner) | Kind::Not(inner) => inner.visit_names(visit),
            Kind::Power(base, exponent) => base.visit_names(visit).and_then(|()| exponent.visit_names(visit)),
            Kind::Chain(first, rest) => {
                first.visit_names(visit)?;
                rest.iter_mut().try_for_each(|(_, next)| next.visit_names(visit))
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.kind {
            Kind::Number(number) => write!(f, "{number}"),
            Kind::Truth(truth) => f.write_str(if *truth { "TRUE" } else { "FALSE" }),
            Kind::Text(text) if text.contains('"') => write!(f, "'{text}'"),
            Kind::Text(text) => write!(f, "\"{text}\""),
            Kind::Column(name) if lexer::is_plain_name(name) => f.write_str(name),
            Kind::Column(name) => write!(f, "`{name}`"),
            Kind::Dot => f.write_str("."),
            Kind::Call(function, arguments) => {
                let arguments = arguments.iter().map(|Argument { keyword, value }| match keyword {
                    Some(keyword) => format!("{keyword} = {value}"),
                    None => value.to_string(),
                });
                write!(f, "{function}({})", arguments.collect::<Vec<_>>().join(", "))
            }
            Kind::Brackets(inner) => write!(f, "({inner})"),
            Kind::Negative(inner) => write!(f, "-{inner}"),
            Kind::Not(inner) => write!(f, "!{inner}"),
            Kind::Power(base, exponent) => write!(f, "{base}^{exponent}"),
            Kind::Chain(first, rest) => {
                write!(f, "{first}")?;
                rest.iter().try_for_each(|(operator, next)| match operator {
                    Operator::Divide | Operator::Modulo | Operator::Quotient | Operator::Colon => {
                        write!(f, "{operator}{next}")
                    }
                    _ => write!(f, " {operator} {next}"),
                })
            }
        }
    }
}
