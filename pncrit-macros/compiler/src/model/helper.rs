//! Helpers outside a model's block. Their callers are unknown, so any `f64` they take may depend on
//! the parameters.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ItemFn, Result, parse_quote};

use super::block::{Block, arguments};
use super::twins::{self, Function, mentions_f64};

fn numeric_arguments(signature: &syn::Signature) -> Vec<usize> {
    arguments(signature).enumerate().filter(|(_, it)| mentions_f64(&it.ty)).map(|(index, _)| index).collect()
}

/// The twin of a free function. It hangs on a type of the same name, so that `use` brings both.
pub fn function(item: &ItemFn) -> Result<TokenStream> {
    let ItemFn { vis, sig, block, attrs, .. } = item;
    let active = numeric_arguments(sig);
    if active.is_empty() {
        return Err(Error::new_spanned(&sig.ident, "this function takes no `f64`: remove `#[pn_model]`"));
    }
    let name = &sig.ident;
    let function = Function { attributes: attrs, visibility: vis, signature: sig, body: block };
    let mut twin = twins::rewrite(&[function], &[(0, &active)])?.remove(0);
    // One tuple of arguments lets a single stand-in report a missing twin of any arity.
    let (patterns, types): (Vec<_>, Vec<_>) =
        arguments(&twin.sig).map(|it| (it.pat.clone(), it.ty.clone())).unzip();
    twin.sig.inputs = parse_quote!((#(#patterns,)*): (#(#types,)*));
    twin.sig.ident = parse_quote!(differentiable);
    Ok(quote! {
        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code)]
        #vis enum #name {}
        impl #name { #twin }
    })
}

/// The twins of a block that holds only helpers.
pub fn methods(block: &Block<'_>) -> Result<TokenStream> {
    let roots: Vec<(String, Vec<usize>)> =
        block.functions().map(|it| (it.sig.ident.to_string(), numeric_arguments(&it.sig))).collect();
    let roots: Vec<(&str, &[usize])> = roots
        .iter()
        .filter(|(_, active)| !active.is_empty())
        .map(|(name, active)| (&**name, &**active))
        .collect();
    if roots.is_empty() {
        let message =
            "a model needs `statistics` with `log_partition` or `reference`, or else a `log_density`";
        return Err(Error::new_spanned(&block.item.self_ty, message));
    }
    block.twins(&roots)
}
