//! Rewrites functions of `f64` as functions of a scalar that carries derivatives.
//!
//! Only *active* values, those that depend on the parameters, change type, so code that handles data
//! alone may do anything. Activity is found from the syntax, by rewriting every function again and
//! again until nothing more is learnt; the last rewriting is the result.

mod activity;
mod calls;
mod expressions;
mod functions;
mod matrices;
mod methods;
mod scope;

use quote::format_ident;
use syn::{
    Attribute, Block, Error, FnArg, Ident, ItemFn, Result, ReturnType, Signature, Visibility, parse_quote,
};

use activity::Activity;
pub use activity::{is_f64, mentions_f64};
use scope::{Facts, Rewriter};

/// A function as written, free or in a block.
pub struct Function<'a> {
    pub attributes: &'a [Attribute],
    pub visibility: &'a Visibility,
    pub signature: &'a Signature,
    pub body: &'a Block,
}

/// The name of a method's twin.
pub fn twin_name(name: &Ident) -> Ident {
    format_ident!("{name}_under_pn_model", span = name.span())
}

/// The twins of the `roots` and of the functions that they pass active values to. A root is an index
/// into `functions` with the positions of its active arguments. Every `f64` in a twin's result is active.
pub fn rewrite(functions: &[Function<'_>], roots: &[(usize, &[usize])]) -> Result<Vec<ItemFn>> {
    let mut facts: Vec<Facts> = functions.iter().map(|it| Facts::new(it.signature)).collect();
    for &(index, active) in roots {
        for (position, argument) in super::block::arguments(functions[index].signature).enumerate() {
            if active.contains(&position) {
                facts[index].arguments[position] = Activity::of_type(&argument.ty);
            }
        }
    }
    loop {
        let before = facts.clone();
        let mut errors = Vec::new();
        let twins = (0..functions.len())
            .filter(|&index| before[index].arguments.iter().any(Activity::is_active))
            .map(|index| twin(Rewriter::new(functions, &mut facts, index, &mut errors), &functions[index]))
            .collect();
        if facts == before {
            let combined = errors.into_iter().reduce(|mut all: Error, error| {
                all.combine(error);
                all
            });
            return combined.map_or(Ok(twins), Err);
        }
    }
}

fn twin(mut rewriter: Rewriter<'_>, function: &Function<'_>) -> ItemFn {
    let (mut signature, mut body) = (function.signature.clone(), function.body.clone());
    if let Some(parameter) = signature.generics.type_params().next() {
        rewriter
            .refuse(parameter, "a function of the parameters cannot be generic: write `f64` or `impl Trait`");
    }
    let activities = rewriter.facts().arguments.clone();
    let typed =
        signature.inputs.iter_mut().filter_map(|it| if let FnArg::Typed(it) = it { Some(it) } else { None });
    for (position, (argument, activity)) in typed.zip(activities).enumerate() {
        let function = rewriter.bind_function(&argument.pat, &argument.ty, &activity);
        let mut activity = function.unwrap_or_else(|| rewriter.bind(&mut argument.pat, &activity, &[]));
        // A buffer that the body fills must be active for the caller too.
        if activity.is_active() {
            activity = rewriter.facts().arguments[position].absorb(&activity);
        }
        activity.retype(&mut argument.ty);
    }
    let result = Activity::of_output(&function.signature.output);
    if let ReturnType::Type(_, ty) = &mut signature.output {
        result.retype(ty);
    }
    rewriter.function_body(&mut body, &result);

    signature.ident = twin_name(&signature.ident);
    signature.constness = None;
    signature.generics.params.push(parse_quote!(__A: ::pncrit::__private::calculus::Algebra));
    let kept =
        function.attributes.iter().filter(|it| ["cfg", "allow"].iter().any(|name| it.path().is_ident(name)));
    let visibility = function.visibility;
    parse_quote! {
        #(#kept)*
        #[doc(hidden)]
        #[inline(always)]
        #[allow(unused, clippy::all, clippy::pedantic, clippy::nursery)]
        #visibility #signature #body
    }
}
