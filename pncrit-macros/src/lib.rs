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

/// Compiles tensor formulas in index notation to factored, fused Rust.
///
/// ```text
/// contractions! {
///     tensor G[p, p]: symmetric;
///     tensor A[p, p]: inverse(G);
///     tensor K[p, p, p]: symmetric;
///
///     pub fn skewness = K[i, j, k] * A[i, l] * A[j, m] * A[k, n] * K[l, m, n];
///
///     binding sampled {
///         rows r: data;
///         tensor y[data, p];
///         K[i, j, k] = mean(r, y[r, i] * y[r, j] * y[r, k]);
///     }
/// }
/// ```
///
/// This gives `skewness(&mut workspace, skewness::Inputs { G, K })` and
/// `skewness::sampled(&mut workspace, skewness::sampled::Inputs { G, data })`, for `f64` and `f32`.
/// `docs/contractions.md` describes the language, and `pncrit explain` shows what a call becomes.
#[proc_macro]
pub fn contractions(input: TokenStream) -> TokenStream {
    pncrit_compiler::contraction::expand(input.into()).into()
}
