//! The expansion of `contractions!`: index notation in, factored and fused Rust out.
//!
//! The function `compile` shows the chain of stages. Each is a module, with a printable value between it and
//! the next.

mod algebra;
mod check;
mod emit;
mod explain;
mod notation;
mod plan;
mod schedule;
mod symbols;
mod symmetry;
mod syntax;

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use syn::Error;

use algebra::Reduced;
use check::Formula;
pub use explain::{
    ExplainError, Explanation, OutputTerms, PlanRow, PlanTable, Request, canonical_terms, explain,
};
use schedule::{Home, Schedule};
use syntax::{Binding, Function, Item};

/// One function under one binding, after every stage but emission.
struct Compiled<'a> {
    function: &'a Function,
    binding: Option<&'a Binding>,
    formula: Formula,
    reduced: Reduced,
    /// The plans that can win. The generated code picks one by the sizes of the call.
    schedules: Vec<Schedule>,
    /// The plan for plain arrays, if all sizes are fixed and small.
    on_arrays: Option<Schedule>,
}

/// The code for one call of the macro, or its errors.
pub fn expand(input: TokenStream) -> TokenStream {
    let mut errors = Vec::new();
    let items = syntax::parse(input, &mut errors);
    let bindings: Vec<Option<&Binding>> =
        [None].into_iter().chain(check::bindings(&items).map(Some)).collect();
    let code = compile(&items, &bindings, errors).and_then(|compiled| {
        let modules = emit::emit(&compiled).parse().map_err(Error::from);
        [modules].into_iter().chain(compiled.iter().map(emit::constants)).collect()
    });
    code.unwrap_or_else(Error::into_compile_error)
}

/// Every function of a call under each of `bindings`. `errors` are those of parsing.
fn compile<'a>(
    items: &'a [Item],
    bindings: &[Option<&'a Binding>],
    mut errors: Vec<Error>,
) -> syn::Result<Vec<Compiled<'a>>> {
    // A statement that did not parse would make every use of its name a second error.
    all_of(&mut errors)?;
    check::distinct(check::functions(items).map(|function| &function.name), &mut errors);
    check::distinct(check::bindings(items).map(|binding| &binding.name), &mut errors);
    let checked: Vec<Vec<Formula>> =
        bindings.iter().map(|&binding| check::check(items, binding, &mut errors)).collect();
    all_of(&mut errors)?;

    let mut compiled = Vec::new();
    for (&binding, formulas) in bindings.iter().zip(checked) {
        for (function, formula) in check::functions(items).zip(formulas) {
            let stages = algebra::reduce(&formula).and_then(|reduced| {
                let plans = plan::plans(&reduced.systems).map_err(|operator| {
                    let name = &formula.symbols[operator].name;
                    let message = format!(
                        "the operator `{name}` must be contracted with one matrix for each pair of its slots"
                    );
                    Error::new(function.name.span(), message)
                })?;
                let schedule = |plan, home| schedule::schedule(plan, &formula.inputs, home);
                let on_arrays = emit::fits_arrays(&formula).then(|| schedule(plans[0].clone(), Home::Stack));
                let schedules = plans.into_iter().map(|plan| schedule(plan, Home::Workspace)).collect();
                Ok(Compiled { function, binding, formula, reduced, schedules, on_arrays })
            });
            match stages {
                Ok(done) => compiled.push(done),
                Err(error) => errors.push(error),
            }
        }
    }
    all_of(&mut errors).map(|()| compiled)
}

/// The errors as one. A mistake outside the bindings is found under each of them, and told once.
fn all_of(errors: &mut Vec<Error>) -> syn::Result<()> {
    let mut seen = BTreeSet::new();
    let distinct = errors.drain(..).filter(|error| seen.insert(format!("{:?} {error}", error.span())));
    let all = distinct.reduce(|mut all, error| {
        all.combine(error);
        all
    });
    all.map_or(Ok(()), Err)
}
