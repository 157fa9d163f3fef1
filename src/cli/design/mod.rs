//! From a formula's terms and a table to the columns of a model.
//!
//! `evaluate` computes an expression for every row, `variable` describes each variable as a factor
//! or as products of powers, and `layout` applies R's coding rules.

mod arithmetic;
mod evaluate;
mod layout;
mod variable;

pub use arithmetic::curve;
pub use evaluate::{Evaluator, Value, requests};
pub use layout::model_matrix;
pub use variable::{Poly, Variable, Variables};
