//! Exponential families whose normalising constant is unknown.
