//! The columns that a formula reads, and how it uses each.

use crate::formula::language::{Expr, FACTOR, Kind, Operator, Terms};

/// A column that a model needs, and what a reader of text should know of its use.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    /// Its name, as the data spell it.
    pub name: String,
    /// Whether some use takes it as categories, so that `042` and `42` must stay apart.
    pub is_category: bool,
    /// Whether every use says so outright, as `factor()` does, so that any text is meant as a level.
    pub is_declared: bool,
}

/// Which of a formula's variables are categories.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Categories {
    /// Those that it declares, beside any that hold text.
    Declared,
    /// All on its right-hand side, as in a table.
    AllTerms,
}

impl Request {
    /// Adds the request to a list that has each column once.
    pub(crate) fn add_to(self, requests: &mut Vec<Self>) {
        match requests.iter_mut().find(|other| other.name == self.name) {
            Some(other) => {
                other.is_category |= self.is_category;
                other.is_declared &= self.is_declared;
            }
            None => requests.push(self),
        }
    }
}

/// Adds the columns that `terms` read.
pub fn add_requests(terms: &Terms, categories: Categories, requests: &mut Vec<Request>) {
    terms.response.iter().for_each(|expr| add(expr, false, false, requests));
    for part in terms.parts() {
        part.used().for_each(|expr| add(expr, categories == Categories::AllTerms, false, requests));
        part.offsets.iter().for_each(|expr| add(expr, false, false, requests));
    }
}

fn add(expr: &Expr, is_category: bool, is_declared: bool, requests: &mut Vec<Request>) {
    let (is_category, is_declared) = match &expr.kind {
        Kind::Column(name) => {
            return Request { name: name.clone(), is_category, is_declared }.add_to(requests);
        }
        Kind::Call(function, _) if FACTOR.contains(&function.as_str()) => (true, true),
        Kind::Chain(_, rest) => {
            let is_text = |side: &&Expr| matches!(side.kind, Kind::Text(_));
            (rest[0].0 == Operator::Within || expr.children().iter().any(is_text), false)
        }
        _ => (false, false),
    };
    expr.children().into_iter().for_each(|child| add(child, is_category, is_declared, requests));
}
