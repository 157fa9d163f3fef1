//! Exact derivatives of models written as ordinary Rust, and the functions that models may call.

mod algebra;
mod elementary;
mod functions;
#[doc(hidden)]
pub mod glue;
mod number;
mod special;

#[doc(hidden)]
pub use algebra::{Algebra, Derivatives};
pub use functions::{ln_beta, log_det, log_sum_exp, sigmoid, softplus};
#[doc(hidden)]
pub use number::Number;
pub use special::{erf, erfc, ln_gamma, polygamma};
