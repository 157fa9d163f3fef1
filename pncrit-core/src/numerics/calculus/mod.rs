//! Exact derivatives of models written as ordinary Rust, and the functions that models may call.
//!
//! A body runs on a `Number` over some `Algebra`, which is a way of carrying derivatives: jets for a few
//! variables, and a tape for many.

mod algebra;
mod bessel;
mod digits;
mod elementary;
mod functions;
#[doc(hidden)]
pub mod glue;
mod jet;
mod normal;
mod number;
mod special;
mod stirling;
mod tape;
pub(crate) mod vectorised;

#[doc(hidden)]
pub use algebra::{Algebra, Derivatives};
pub(crate) use digits::{Audit, Auditor, Bridge, Need};
pub(crate) use functions::eliminate;
pub use functions::{ln_beta, log_det, log_sum_exp, sigmoid};
pub(crate) use jet::{Jet, MovingJet, derivatives_below};
#[doc(hidden)]
pub use number::Number;
pub use special::{
    digamma, erf, erfc, ln_1p_shortfall, ln_bessel_i0, ln_gamma, ln_gamma_excess, ln_normal_cdf, polygamma,
    softplus,
};
pub(crate) use special::{digamma_excess, small_ln_1p_shortfall};
pub(crate) use tape::{Tape, Variable};
