//! The compiler behind pncrit's macros. It is an ordinary library, so that tests and the command
//! line can call it.

pub mod contraction;
pub mod model;
