//! Models given by a log-density.

use proc_macro2::TokenStream;
use syn::{Error, Result};

use super::block::Block;

/// The trait implementation for a block with a `log_density`.
pub fn expand(block: &Block<'_>) -> Result<TokenStream> {
    Err(Error::new_spanned(&block.item.self_ty, "give `statistics` and `log_partition`"))
}
