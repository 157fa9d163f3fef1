//! Exponential families.

use proc_macro2::TokenStream;
use syn::Result;

use super::block::Block;

/// The trait implementations for a block with `statistics`.
pub fn expand(block: &Block<'_>) -> Result<TokenStream> {
    block.twins(&[("log_partition", &[0])])
}
