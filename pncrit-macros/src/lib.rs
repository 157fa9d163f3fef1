//! The procedural macros of pncrit. Use them through the `pncrit` crate.
