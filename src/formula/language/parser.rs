//! Builds the syntax tree, with R's precedence.

use super::lexer::{Token, tokens};
use super::{Argument, Expr, Kind, Mistake, Operator, Span, Syntax};
use crate::formula::limits;

/// The precedence of signs and powers, above that of every `Operator`.
const UNARY: u8 = 7;

/// Parses a whole formula.
pub fn parse(source: &str) -> Result<Syntax, Mistake> {
    let mut parser = Parser { tokens: tokens(source)?, position: 0, depth: 0 };
    if !parser.tokens.iter().any(|(token, _)| *token == Token::Mark('~')) {
        return Err(Mistake::at(&(0..source.len()), "a formula needs a '~', as in 'y ~ x' or '~ a + b'"));
    }
    let response = if parser.peek() == Token::Mark('~') { None } else { Some(parser.chain(0)?) };
    parser.expect(Token::Mark('~'), "'~'")?;
    let predictors = parser.chain(0)?;
    parser.expect(Token::End, "an operator such as '+'")?;
    Ok(Syntax { response, predictors })
}

struct Parser<'a> {
    tokens: Vec<(Token<'a>, Span)>,
    position: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.position].0
    }

    fn span(&self) -> Span {
        self.tokens[self.position].1.clone()
    }

    fn advance(&mut self) {
        self.position = (self.position + 1).min(self.tokens.len() - 1);
    }

    fn accept(&mut self, token: Token) -> bool {
        let is_next = self.peek() == token;
        if is_next {
            self.advance();
        }
        is_next
    }

    fn expect(&mut self, token: Token, description: &str) -> Result<(), Mistake> {
        let advice = match self.peek() {
            Token::Word(_) => "; a name with spaces needs `backticks`",
            _ => "",
        };
        if self.accept(token) {
            Ok(())
        } else {
            Err(Mistake::at(&self.span(), format!("expected {description}{advice}")))
        }
    }

    /// An expression from `start` to the last token taken.
    fn finish(&self, start: usize, kind: Kind) -> Expr {
        Expr { kind, span: start..self.tokens[self.position - 1].1.end }
    }

    fn chain(&mut self, precedence: u8) -> Result<Expr, Mistake> {
        if precedence == UNARY {
            return self.unary();
        }
        let first = self.chain(precedence + 1)?;
        let mut rest = Vec::new();
        while let Token::Operator(operator) = self.peek()
            && operator.precedence() == precedence
        {
            self.advance();
            rest.push((operator, self.chain(precedence + 1)?));
        }
        Ok(if rest.is_empty() {
            first
        } else {
            self.finish(first.span.start, Kind::Chain(Box::new(first), rest))
        })
    }

    /// Every recursion passes through here, so this is where depth is limited.
    fn unary(&mut self) -> Result<Expr, Mistake> {
        let span = self.span();
        if self.depth > limits::NESTING {
            return Err(Mistake::at(
                &span,
                format!("the formula is nested more than {} deep, the limit", limits::NESTING),
            ));
        }
        self.depth += 1;
        let expr = if self.accept(Token::Operator(Operator::Plus)) {
            self.unary()?
        } else if self.accept(Token::Operator(Operator::Minus)) {
            let operand = self.unary()?;
            self.finish(span.start, Kind::Negative(Box::new(operand)))
        } else if self.accept(Token::Mark('!')) {
            // As in R, `!a > b` denies the whole comparison.
            let operand = self.chain(Operator::Equal.precedence())?;
            self.finish(span.start, Kind::Not(Box::new(operand)))
        } else {
            let base = self.atom()?;
            if self.accept(Token::Mark('^')) {
                let exponent = self.unary()?;
                self.finish(span.start, Kind::Power(Box::new(base), Box::new(exponent)))
            } else {
                base
            }
        };
        self.depth -= 1;
        Ok(expr)
    }

    fn atom(&mut self) -> Result<Expr, Mistake> {
        let (token, span) = (self.peek(), self.span());
        self.advance();
        let kind = match token {
            Token::Number(number) => Kind::Number(number),
            Token::Text(text) => Kind::Text(text.to_owned()),
            Token::Word(".") => Kind::Dot,
            Token::Word(word @ ("TRUE" | "FALSE" | "True" | "False")) => Kind::Truth(word.starts_with('T')),
            Token::Word(function) if self.accept(Token::Mark('(')) => {
                let arguments = self.arguments()?;
                match (function, &arguments[..]) {
                    // This is how Python users quote a name.
                    ("Q", [Argument { value: Expr { kind: Kind::Text(name), .. }, .. }]) => {
                        Kind::Column(name.clone())
                    }
                    _ => Kind::Call(function.to_owned(), arguments),
                }
            }
            Token::Word(name) | Token::Backticked(name) => Kind::Column(name.to_owned()),
            Token::Mark('(') => {
                let inner = self.chain(0)?;
                self.expect(Token::Mark(')'), "')'")?;
                Kind::Brackets(Box::new(inner))
            }
            _ => return Err(Mistake::at(&span, "expected a column, a number or a function")),
        };
        Ok(self.finish(span.start, kind))
    }

    fn arguments(&mut self) -> Result<Vec<Argument>, Mistake> {
        let mut arguments = Vec::new();
        loop {
            let keyword = match self.tokens[self.position..] {
                [(Token::Word(keyword), _), (Token::Mark('='), _), ..] => Some(keyword.to_owned()),
                _ => None,
            };
            self.position += if keyword.is_some() { 2 } else { 0 };
            let mut value = self.chain(0)?;
            // In `raw = T`, T is R's abbreviation and not a column.
            if let (Some("raw" | "intercept" | "center" | "scale"), Kind::Column(name)) =
                (keyword.as_deref(), &value.kind)
                && matches!(name.as_str(), "T" | "F")
            {
                value.kind = Kind::Truth(name == "T");
            }
            arguments.push(Argument { keyword, value });
            if !self.accept(Token::Mark(',')) {
                self.expect(Token::Mark(')'), "')'")?;
                return Ok(arguments);
            }
        }
    }
}
