//! The limit on how deep an expression may be. Parsing, rewriting and printing all recurse, so it is
//! checked on the tokens, before any of them.

use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree, token_stream};
use syn::{Error, Result};

/// The most operators, calls and fields on the way from a statement to one of its values. Each is a level
/// of the syntax tree, even in a flat sum. Unoptimised, this many take about half of the compiler's 8 MiB stack.
const MAX_DEPTH: usize = 1000;
/// What a bracket counts for, since the parser spends that much more stack on it. Words and signs that can
/// nest without brackets, as in `|| || x` and `&&&f64`, count for half of it.
const NESTING: usize = 10;

const NESTING_WORDS: [&str; 14] = [
    "become", "break", "const", "dyn", "fn", "for", "if", "impl", "let", "match", "mut", "return", "while",
    "yield",
];

/// The inside of one pair of brackets, read so far.
struct Level {
    tokens: token_stream::IntoIter,
    /// Whether only brackets count, because the tokens are not Rust.
    is_opaque: bool,
    /// The operators of the present expression, and the greatest depth inside its brackets.
    operators: usize,
    inner: usize,
    /// The same at the last `<` or `|`, which a comma need not close.
    open: (usize, usize),
    /// The greatest depth of any expression.
    deepest: usize,
    previous: Option<TokenTree>,
}

impl Level {
    fn new(tokens: TokenStream, is_opaque: bool) -> Self {
        Self {
            tokens: tokens.into_iter(),
            is_opaque,
            operators: 0,
            inner: 0,
            open: (0, 0),
            deepest: 0,
            previous: None,
        }
    }

    fn begin_expression(&mut self, open: (usize, usize)) {
        (self.operators, self.inner) = open;
        self.open = open;
    }

    fn count(&mut self, token: &TokenTree) {
        let (joined, follows_block, is_attribute) = match &self.previous {
            Some(TokenTree::Punct(it)) => (
                (it.spacing() == Spacing::Joint).then(|| it.as_char()),
                false,
                matches!(it.as_char(), '#' | '!'),
            ),
            Some(TokenTree::Group(it)) => (None, it.delimiter() == Delimiter::Brace, false),
            _ => (None, false, false),
        };
        match token {
            TokenTree::Punct(it) => match (joined, it.as_char()) {
                (_, ';') | (Some('='), '>') => self.begin_expression((0, 0)),
                (_, ',') => self.begin_expression(self.open),
                (_, '#') | (Some('#'), '!') => {}
                (_, '<' | '|') => {
                    self.operators += if it.as_char() == '<' { NESTING } else { NESTING / 2 };
                    self.open = (self.operators, self.inner);
                }
                (_, '=' | '@' | '&') | (Some('.'), '.') | (Some('-'), '>') => self.operators += NESTING / 2,
                _ => self.operators += 1,
            },
            TokenTree::Ident(word) => {
                // Items, loops and conditions follow one another without semicolons.
                if follows_block && !["as", "else", "in"].iter().any(|it| word == it) {
                    self.begin_expression((0, 0));
                }
                self.operators += if NESTING_WORDS.iter().any(|it| word == it) {
                    NESTING / 2
                } else {
                    usize::from(word == "as")
                };
            }
            TokenTree::Group(_) => self.operators += usize::from(!is_attribute),
            TokenTree::Literal(_) => {}
        }
    }
}

/// Refuses tokens that are too deep, at the place where they become so.
pub fn check(tokens: TokenStream) -> Result<()> {
    let (mut levels, mut place) = (vec![Level::new(tokens, false)], Span::call_site());
    let mut is_formula = false;
    loop {
        let enclosing = NESTING * (levels.len() - 1);
        let Some(level) = levels.last_mut() else { unreachable!("the outermost level returns") };
        level.deepest = level.deepest.max(level.operators + level.inner);
        if enclosing + level.deepest > MAX_DEPTH {
            let message = format!(
                "this expression is too deep: the limit is {MAX_DEPTH} operators and calls, and each enclosing \
                 bracket counts for {NESTING}. Name its parts with `let`, or use a loop"
            );
            return Err(Error::new(place, message));
        }
        let Some(token) = level.tokens.next() else {
            let depth = level.deepest + NESTING;
            levels.pop();
            let Some(outer) = levels.last_mut() else { return Ok(()) };
            outer.inner = outer.inner.max(depth);
            continue;
        };
        if !level.is_opaque {
            level.count(&token);
        }
        (place, level.previous) = (token.span(), Some(token.clone()));
        let is_opaque = level.is_opaque || is_formula;
        is_formula = match token {
            TokenTree::Group(group) => {
                place = group.span_open();
                levels.push(Level::new(group.stream(), is_opaque));
                false
            }
            TokenTree::Ident(name) => name == "contractions",
            TokenTree::Punct(it) => is_formula && it.as_char() == '!',
            TokenTree::Literal(_) => false,
        };
    }
}
