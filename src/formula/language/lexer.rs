//! Splits a formula into tokens.

use super::{Mistake, Operator, Span};
use crate::formula::wording::quoted;

/// A token, which borrows its text from the formula.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Number(f64),
    /// A bare name: a column, a function, a keyword or `.`.
    Word(&'a str),
    Backticked(&'a str),
    Text(&'a str),
    Operator(Operator),
    /// One of `~ ^ ( ) , = !`.
    Mark(char),
    End,
}

fn continues_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '.' | '_') || unicode_normalization::char::is_combining_mark(c)
}

/// Whether a column's name can be written without backticks.
pub fn is_plain_name(name: &str) -> bool {
    !matches!(name, "" | "." | "TRUE" | "FALSE" | "True" | "False")
        && token(name, 0).is_ok_and(|found| found.0 == Token::Word(name))
}

/// The tokens of `source`, the last of which is `End`.
pub fn tokens(source: &str) -> Result<Vec<(Token<'_>, Span)>, Mistake> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_start();
    while !rest.is_empty() {
        let start = source.len() - rest.len();
        let (token, length) = token(rest, start)?;
        tokens.push((token, start..start + length));
        rest = rest[length..].trim_start();
    }
    let end = source.trim_end().len();
    tokens.push((Token::End, end..end));
    Ok(tokens)
}

/// The token that `rest` starts with, and its length.
fn token(rest: &str, start: usize) -> Result<(Token<'_>, usize), Mistake> {
    let first = rest.chars().next().unwrap_or_default();
    let mistake = |length: usize, message: &str| Mistake::at(&(start..start + length), message);
    if rest.starts_with("**") {
        return Ok((Token::Mark('^'), 2));
    }
    if rest.starts_with("||") {
        return Ok((Token::Operator(Operator::Or), 2));
    }
    if let Some((operator, spelling)) = Operator::SPELLINGS.iter().find(|(_, text)| rest.starts_with(text)) {
        return Ok((Token::Operator(*operator), spelling.len()));
    }
    let word = &rest[..rest.find(|c| !continues_name(c)).unwrap_or(rest.len())];
    match first {
        '~' | '^' | '(' | ')' | ',' | '=' | '!' => Ok((Token::Mark(first), 1)),
        '`' | '"' | '\'' => {
            let (text, _) =
                rest[1..].split_once(first).ok_or_else(|| mistake(1, "this quote is never closed"))?;
            Ok((if first == '`' { Token::Backticked(text) } else { Token::Text(text) }, text.len() + 2))
        }
        _ if word.strip_prefix('.').unwrap_or(word).starts_with(|c: char| c.is_ascii_digit()) => {
            match fast_float2::parse_partial::<f64, _>(rest) {
                Ok((number, length)) if length >= word.len() && number.is_finite() => {
                    Ok((Token::Number(number), length))
                }
                _ => Err(mistake(
                    word.len(),
                    "this is not a number; a name that starts with a digit needs `backticks`",
                )),
            }
        }
        _ if !word.is_empty() => Ok((Token::Word(word), word.len())),
        _ => {
            let message = format!(
                "{} has no meaning here; put `backticks` around odd names",
                quoted(&first.to_string())
            );
            Err(mistake(first.len_utf8(), &message))
        }
    }
}
