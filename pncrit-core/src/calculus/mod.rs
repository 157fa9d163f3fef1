//! Exact derivatives of models written as ordinary Rust, and the functions that models may call.

mod algebra;
mod elementary;
mod functions;
#[doc(hidden)]
pub mod glue;
mod number;
mod special;
mod tape;

#[doc(hidden)]
pub use algebra::{Algebra, Derivatives};
pub(crate) use functions::eliminate;
pub use functions::{ln_beta, log_det, log_sum_exp, sigmoid, softplus};
#[doc(hidden)]
pub use number::Number;
pub use special::{erf, erfc, ln_1p_shortfall, ln_gamma, ln_gamma_excess, polygamma};
pub(crate) use tape::{Tape, Variable};
