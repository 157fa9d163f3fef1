//! The expansion of `contractions!`.
