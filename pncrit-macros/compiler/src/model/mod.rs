//! The expansion of `#[pn_model]`.
