//! From a formula's terms and a table to the columns of a model.
//!
//! `evaluate` computes an expression for every row, `variable` describes each variable as a factor
//! or as products of powers, and `layout` applies R's coding rules. `request` says which columns
//! that will read.

mod arithmetic;
mod bases;
mod evaluate;
mod factors;
mod layout;
mod request;
mod response;
mod splines;
mod variable;

pub use arithmetic::curve;
pub use bases::Poly;
pub use evaluate::Evaluator;
pub use layout::model_matrix;
pub use request::{Categories, Request, add_requests};
pub use response::Response;
pub use variable::{Variable, Variables};
