//! The procedural macros of pncrit. Use them through the `pncrit` crate.

use proc_macro::TokenStream;

/// Turns an `impl` block of ordinary Rust into a model with exact derivatives, or a function into a
/// helper that models may call.
///
/// The block's functions say which kind of model it is:
///
/// | functions | model |
/// |---|---|
/// | `statistics` and `log_partition` | an exponential family |
/// | `statistics` and `reference` | an exponential family whose normalising constant is unknown |
/// | `log_density` | any smooth model, or a regression |
/// | none of these | helpers for other models |
///
/// `docs/models.md` lists the optional functions and what a body may contain.
#[proc_macro_attribute]
pub fn pn_model(arguments: TokenStream, item: TokenStream) -> TokenStream {
    pncrit_compiler::model::expand(arguments.into(), item.into()).into()
}
