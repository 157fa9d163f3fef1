//! The expansion of `#[pn_model]`.
//!
//! The item is kept as written. Each function that the parameters flow through gets a *twin* over a
//! scalar that carries derivatives (`twins`), and an `impl` block becomes the trait implementation
//! for its kind of model (`family`, `regression`, `density`).

mod block;
mod density;
mod depth;
mod explain;
mod family;
mod helper;
mod regression;
mod twins;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Item, ItemImpl, Result};

use block::Block;
pub use explain::{Expansion, explain};

/// Expands the attribute. After an error the item is still emitted, so that one mistake gives one
/// message.
pub fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    // An item that is too deep for us may well overflow the compiler's stack too, so it is dropped.
    if let Err(error) = depth::check(item.clone()) {
        return error.into_compile_error();
    }
    let generated = syn::parse2(item.clone()).and_then(|parsed| generate(&arguments, &parsed));
    let generated = generated.unwrap_or_else(Error::into_compile_error);
    quote!(#item #generated)
}

/// What the attribute adds beside the item.
fn generate(arguments: &TokenStream, item: &Item) -> Result<TokenStream> {
    if !arguments.is_empty() {
        return Err(Error::new_spanned(arguments, "`#[pn_model]` takes no arguments"));
    }
    match item {
        Item::Fn(function) => helper::function(function),
        Item::Impl(ItemImpl { trait_: Some((path, _)), .. }) => {
            Err(Error::new_spanned(path, "put `#[pn_model]` on a plain `impl Model { … }`, without a trait"))
        }
        Item::Impl(item) => {
            let block = Block::new(item);
            if block.function("log_density").is_some() || block.function("log_likelihood").is_some() {
                density::expand(&block)
            } else if block.function("statistics").is_some() || block.function("log_partition").is_some() {
                family::expand(&block)
            } else {
                helper::methods(&block)
            }
        }
        _ => Err(Error::new(
            proc_macro2::Span::call_site(),
            "put `#[pn_model]` on an `impl` block or a function",
        )),
    }
}
