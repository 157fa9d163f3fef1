//! Exact derivatives of models written as ordinary Rust.
