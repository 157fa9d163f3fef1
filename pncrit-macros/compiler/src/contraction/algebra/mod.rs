//! From checked expressions to sums of distinct monomials with exact coefficients.

pub mod canonical;
mod derivative;
mod expand;
mod monomial;
mod simplify;

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::Span;
use syn::Error;

use super::check::Formula;
use super::symbols::{Kind, Symbols, TensorId};
use expand::Expander;
pub use monomial::{Factor, Index, Monomial, Rational};

/// The most terms that one definition may expand to.
const MAX_TERMS: usize = 4096;
/// The most factors in a term, and the most indices: the planner keeps sets of each in 128 bits.
pub const MAX_FACTORS: usize = 120;
/// Substituting a mean with more terms than this multiplies the work by more than it can save.
const MAX_STREAMED_TERMS: usize = 2;

/// A stated limit that a formula went past.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Terms,
    Factors,
    Coefficient,
}

impl Limit {
    fn at(self, span: Span) -> Error {
        Error::new(
            span,
            match self {
                Self::Terms => format!(
                    "this expands to more than {MAX_TERMS} terms; make a part of it an output of its own"
                ),
                Self::Factors => format!(
                    "a term has more than {MAX_FACTORS} factors or indices; make a part of it an output of its own"
                ),
                Self::Coefficient => {
                    "a coefficient does not fit a 64-bit fraction; pass it as a scalar tensor".to_owned()
                }
            },
        )
    }
}

/// The tensors to compute, each as a sum of terms over inputs and over each other.
#[derive(Clone, Debug)]
pub struct System {
    pub symbols: Symbols,
    pub equations: BTreeMap<TensorId, Vec<Monomial>>,
    pub outputs: Vec<TensorId>,
}

/// A formula after the algebra.
pub struct Reduced {
    /// The definitions multiplied out, before any binding is substituted or any terms merge.
    pub written: System,
    /// Ways to compute the outputs. The first builds the third-order means. Another may substitute
    /// them, which opens the streaming and Gram-matrix routes, and one may compute more `let`s first.
    pub systems: Vec<System>,
}

pub fn reduce(formula: &Formula) -> syn::Result<Reduced> {
    let mut reducer = Reducer { formula, expander: Expander::new(formula) };
    let (mut substituted, mut streamable) = (BTreeSet::new(), BTreeSet::new());
    let mut has_dressed = false;
    let inverted = |id| formula.symbols.tensors.iter().any(|tensor| tensor.kind == Kind::Inverse(id));
    for (&tensor, definition) in &formula.definitions {
        let terms = reducer.expander.merged(tensor).map_err(|limit| limit.at(definition.span))?;
        let symbols = &reducer.expander.symbols;
        has_dressed |= symbols[tensor].kind == (Kind::Let { inline: false })
            && reducer.expander.is_dressed(&terms, symbols[tensor].sizes.len());
        if symbols[tensor].kind != Kind::Bound || inverted(tensor) {
            continue;
        }
        let has_mean =
            terms.iter().flat_map(|term| &term.factors).any(|factor| symbols.has_rows(factor.tensor));
        // Streaming groups against groups would sum each group again for every block of the others.
        let has_groups =
            terms.iter().flat_map(Monomial::indices).any(|index| symbols.grouped_rows(index.size).is_some());
        match symbols[tensor].sizes.len() {
            0..=3 if has_mean || definition.pieces.len() > 1 => {
                if symbols[tensor].sizes.len() == 3 && terms.len() <= MAX_STREAMED_TERMS && !has_groups {
                    streamable.insert(tensor);
                }
            }
            0..=2 if terms.len() > 1 => {}
            _ => drop(substituted.insert(tensor)),
        }
    }
    reducer.check_symmetries(&substituted)?;
    let mut systems = vec![reducer.system(&substituted)?];
    if streamable.iter().any(|tensor| systems[0].equations.contains_key(tensor)) {
        // This route is only an alternative, so a limit that it meets is no error.
        systems.extend(reducer.system(&(&substituted | &streamable)).ok());
    }
    if has_dressed {
        let mut other = Reducer { formula, expander: Expander::new(formula) };
        other.expander.keeps_dressed = true;
        systems.extend(other.system(&substituted).ok());
    }
    let written =
        reducer.collect(|reducer, tensor| Ok(reducer.expander.written(tensor).unwrap_or_default()))?;
    Ok(Reduced { written, systems })
}

/// The terms of an output with every definition substituted, so that two formulas can be compared.
pub fn flattened(formula: &Formula, output: TensorId) -> syn::Result<(Symbols, Vec<Monomial>)> {
    let mut expander = Expander::new(formula);
    let terms = expander
        .substituted(output, &|_, kind| matches!(kind, Kind::Let { .. } | Kind::Bound | Kind::Computed));
    Ok((expander.symbols, terms.map_err(|limit| limit.at(formula.definitions[&output].span))?))
}

struct Reducer<'a> {
    formula: &'a Formula,
    expander: Expander<'a>,
}

impl Reducer<'_> {
    fn span(&self, tensor: TensorId) -> Span {
        self.formula.definitions.get(&tensor).map_or_else(Span::call_site, |definition| definition.span)
    }

    fn terms(&mut self, tensor: TensorId, substituted: &BTreeSet<TensorId>) -> syn::Result<Vec<Monomial>> {
        let span = self.span(tensor);
        let terms = self
            .expander
            .substituted(tensor, &|id, _| substituted.contains(&id))
            .map_err(|limit| limit.at(span))?;
        // A sparse factor becomes one for its values, and one for each slot.
        let parts = |term: &Monomial| {
            term.factors.iter().flat_map(|factor| self.expander.symbols.parts(factor.tensor)).count()
        };
        if terms.iter().any(|term| term.indices().len().max(term.factors.len()) + parts(term) > MAX_FACTORS) {
            return Err(Limit::Factors.at(span));
        }
        Ok(terms)
    }

    /// Terms merge, and storage is packed, on the strength of a declared symmetry, so it must hold.
    fn check_symmetries(&mut self, substituted: &BTreeSet<TensorId>) -> syn::Result<()> {
        for &tensor in self.formula.definitions.keys() {
            let declared = &self.formula.symbols[tensor];
            let generators = declared.symmetry.generators(declared.sizes.len());
            if generators.is_empty() {
                continue;
            }
            let terms = self.terms(tensor, substituted)?;
            let holds = |symbols: &mut Symbols, terms: &[Monomial]| {
                generators.iter().all(|swap| simplify::invariant(symbols, terms, &declared.sizes, swap))
            };
            // A symmetry may show only inside the sums and outputs that are computed first.
            if !holds(&mut self.expander.symbols, &terms)
                && !flattened(self.formula, tensor)
                    .is_ok_and(|(mut symbols, terms)| holds(&mut symbols, &terms))
            {
                let message = format!(
                    "this right-hand side does not have the symmetry declared for `{}`",
                    declared.name
                );
                return Err(Error::new(self.span(tensor), message));
            }
        }
        Ok(())
    }

    fn system(&mut self, substituted: &BTreeSet<TensorId>) -> syn::Result<System> {
        self.collect(|reducer, tensor| reducer.terms(tensor, substituted))
    }

    /// The equations of the outputs and of all that they need.
    fn collect(
        &mut self,
        terms_of: impl Fn(&mut Self, TensorId) -> syn::Result<Vec<Monomial>>,
    ) -> syn::Result<System> {
        let mut equations = BTreeMap::new();
        let mut pending = self.formula.outputs.clone();
        while let Some(tensor) = pending.pop() {
            match self.expander.symbols[tensor].kind {
                Kind::Inverse(of) | Kind::Power(of, _) => pending.push(of),
                Kind::Let { .. } | Kind::Bound | Kind::Computed if !equations.contains_key(&tensor) => {
                    let terms = terms_of(self, tensor)?;
                    pending.extend(terms.iter().flat_map(|term| &term.factors).map(|factor| factor.tensor));
                    equations.insert(tensor, terms);
                }
                _ => {}
            }
        }
        Ok(System {
            symbols: self.expander.symbols.clone(),
            equations,
            outputs: self.formula.outputs.clone(),
        })
    }
}
