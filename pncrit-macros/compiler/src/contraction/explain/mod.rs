//! What the compiler makes of the macro calls in a source file, as values that print.

mod display;
mod table;

use std::fmt;

use proc_macro2::{TokenStream, TokenTree};

use super::algebra::{self, System};
use super::plan::typical_size;
use super::symbols::{SizeKind, Symbols, TensorId};
use super::syntax::{self, Item};
use super::{Compiled, check, compile, emit, notation};

/// Which binding to explain, and at which sizes.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// `None` is the formula as declared.
    pub binding: Option<String>,
    /// Sizes by name. The others take the values that plans are first made for.
    pub sizes: Vec<(String, usize)>,
}

/// One function under one binding.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// The name of the function.
    pub function: String,
    /// The binding in force.
    pub binding: Option<String>,
    /// All the bindings of the call.
    pub bindings: Vec<String>,
    /// The sizes at which costs are given.
    pub sizes: Vec<(String, usize)>,
    /// The outputs, then the other tensors that are computed from a definition.
    pub outputs: Vec<OutputTerms>,
    /// The plans that the generated code chooses among.
    pub plans: Vec<PlanTable>,
    /// The flops of summing every written term over all its indices.
    pub naive_flops: f64,
    /// The generated Rust.
    pub code: String,
}

/// The terms of one tensor.
#[derive(Clone, Debug)]
pub struct OutputTerms {
    /// The tensor's name.
    pub name: String,
    /// With brackets multiplied out.
    pub written: Vec<String>,
    /// After the binding is substituted and equal terms are merged.
    pub merged: Vec<String>,
}

/// The steps of one plan.
#[derive(Clone, Debug)]
pub struct PlanTable {
    /// Whether this is the plan that runs at the given sizes.
    pub chosen: bool,
    /// In the order of execution.
    pub steps: Vec<PlanRow>,
    /// The leading terms of the count of multiply-adds.
    pub scaling: String,
    /// The flops of all steps; a multiply-add is two.
    pub flops: f64,
    /// The bytes of f64 workspace on one thread.
    pub bytes: f64,
}

/// One step.
#[derive(Clone, Debug)]
pub struct PlanRow {
    /// In index notation.
    pub expression: String,
    /// The passes over rows that the step runs in, outermost first.
    pub passes: Vec<String>,
    /// What carries it out.
    pub kernel: &'static str,
    /// How its multiply-adds grow.
    pub scaling: String,
    /// The highest power in `scaling`, rows apart.
    pub degree: usize,
    /// Its flops at the given sizes.
    pub flops: f64,
    /// The bytes of its f64 result.
    pub bytes: f64,
}

/// Why a source could not be explained.
#[derive(Debug)]
pub enum ExplainError {
    /// The source is not Rust, or a call has mistakes.
    Source(syn::Error),
    /// The request names a binding or a size that the source does not have.
    Unknown {
        /// `binding`, `run-time size` or `output`.
        what: &'static str,
        /// The name asked for.
        name: String,
        /// The names that there are.
        known: Vec<String>,
    },
}

impl fmt::Display for ExplainError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Source(error) => error.fmt(f),
            Self::Unknown { what, name, known } if known.is_empty() => {
                write!(f, "there is no {what} `{name}`, nor any other")
            }
            Self::Unknown { what, name, known } => {
                write!(f, "there is no {what} `{name}`; choose from {}", known.join(", "))
            }
        }
    }
}

impl std::error::Error for ExplainError {}

impl From<syn::Error> for ExplainError {
    fn from(error: syn::Error) -> Self {
        Self::Source(error)
    }
}

/// Explains every function of every `contractions!` call in the Rust source that has the binding.
pub fn explain(source: &str, request: &Request) -> Result<Vec<Explanation>, ExplainError> {
    let (mut explanations, mut sizes) = (Vec::new(), Vec::new());
    each_compiled(source, request.binding.as_deref(), |items, compiled| {
        let open = compiled.formula.symbols.sizes.iter().filter(|size| {
            matches!(size.kind, SizeKind::Runtime { .. } | SizeKind::Constant | SizeKind::Rows { .. })
        });
        sizes.extend(open.map(|size| size.name.clone()));
        explanations.push(explanation(items, compiled, request));
        Ok(())
    })?;
    match request.sizes.iter().find(|(name, _)| !sizes.contains(name)) {
        Some((name, _)) => Err(unknown("run-time size", name, sizes)),
        None => Ok(explanations),
    }
}

/// The distinct terms of an output with every definition substituted, in canonical form and
/// sorted. Two outputs of one call are equal as formulas if and only if these are.
pub fn canonical_terms(
    source: &str,
    binding: Option<&str>,
    output: &str,
) -> Result<Vec<String>, ExplainError> {
    let (mut found, mut known) = (None, Vec::new());
    each_compiled(source, binding, |_, Compiled { formula, .. }| {
        for &id in &formula.outputs {
            known.push(formula.symbols[id].name.clone());
            if formula.symbols[id].name == output {
                let (symbols, terms) = algebra::flattened(formula, id)?;
                let mut terms: Vec<String> = terms
                    .iter()
                    .map(|term| notation::term(&symbols, term, symbols[id].sizes.len(), &[]))
                    .collect();
                terms.sort();
                found = Some(terms);
            }
        }
        Ok(())
    })?;
    found.ok_or_else(|| unknown("output", output, known))
}

fn unknown(what: &'static str, name: &str, mut known: Vec<String>) -> ExplainError {
    known.sort();
    known.dedup();
    ExplainError::Unknown { what, name: name.to_owned(), known }
}

fn each_compiled(
    source: &str,
    binding: Option<&str>,
    mut f: impl FnMut(&[Item], &Compiled) -> syn::Result<()>,
) -> Result<(), ExplainError> {
    let (mut known, mut matched) = (Vec::new(), false);
    for call in calls(source.trim_start_matches('\u{feff}').parse().map_err(syn::Error::from)?) {
        let mut errors = Vec::new();
        let items = syntax::parse(call, &mut errors);
        known.extend(check::bindings(&items).map(|binding| binding.name.to_string()));
        let chosen = check::bindings(&items).find(|other| binding.is_some_and(|name| other.name == name));
        if chosen.is_some() == binding.is_some() || !errors.is_empty() {
            matched = true;
            compile(&items, &[chosen], errors)?.iter().try_for_each(|compiled| f(&items, compiled))?;
        }
    }
    binding.filter(|_| !matched).map_or(Ok(()), |name| Err(unknown("binding", name, known)))
}

/// The arguments of each call of the macro, in the order of the source.
fn calls(source: TokenStream) -> Vec<TokenStream> {
    let (mut calls, mut open) = (Vec::new(), vec![source.into_iter()]);
    let mut before = [String::new(), String::new()];
    while let Some(tokens) = open.last_mut() {
        let token = tokens.next();
        let word = match token {
            Some(TokenTree::Group(ref group)) if before == ["contractions", "!"] => {
                calls.push(group.stream());
                String::new()
            }
            Some(TokenTree::Group(group)) => {
                open.push(group.stream().into_iter());
                String::new()
            }
            Some(token) => token.to_string(),
            None => {
                open.pop();
                String::new()
            }
        };
        before = [std::mem::take(&mut before[1]), word];
    }
    calls
}

fn explanation(items: &[Item], compiled: &Compiled, request: &Request) -> Explanation {
    let Compiled { formula, reduced, schedules, .. } = compiled;
    let symbols: &Symbols = &formula.symbols;
    let sizes = symbols.size_values(|size| {
        let given = request.sizes.iter().rfind(|(name, _)| *name == symbols[size].name);
        given.map_or_else(|| typical_size(symbols, size), |&(_, value)| value as f64)
    });
    let times = schedules.iter().map(|schedule| schedule.time.at(&sizes));
    let chosen = times.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at);
    let terms = |system: &System, tensor: TensorId| -> Vec<String> {
        let (terms, defined) = (system.equations.get(&tensor).into_iter().flatten(), &system.symbols[tensor]);
        terms
            .map(|term| notation::term(&system.symbols, term, defined.sizes.len(), &defined.letters))
            .collect()
    };
    let merged = &reduced.systems[0];
    let others = merged.equations.keys().filter(|tensor| !formula.outputs.contains(tensor));
    let output = |&tensor: &TensorId| OutputTerms {
        name: merged.symbols[tensor].name.clone(),
        written: terms(
            if reduced.written.equations.contains_key(&tensor) { &reduced.written } else { merged },
            tensor,
        ),
        merged: terms(merged, tensor),
    };
    let naive = |term: &algebra::Monomial| {
        term.indices().iter().fold(term.factors.len() as f64, |flops, index| flops * sizes[index.size.0])
    };
    Explanation {
        function: compiled.function.name.to_string(),
        binding: compiled.binding.map(|binding| binding.name.to_string()),
        bindings: check::bindings(items).map(|binding| binding.name.to_string()).collect(),
        sizes: symbols
            .sizes
            .iter()
            .zip(&sizes)
            .map(|(size, &value)| (size.name.clone(), value as usize))
            .collect(),
        outputs: formula.outputs.iter().chain(others).map(output).collect(),
        plans: schedules
            .iter()
            .enumerate()
            .map(|(at, schedule)| table::table(schedule, &sizes, Some(at) == chosen))
            .collect(),
        naive_flops: reduced.written.equations.values().flatten().map(naive).sum(),
        code: emit::emit(std::slice::from_ref(compiled)),
    }
}
