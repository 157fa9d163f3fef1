//! Exact derivatives of models written as ordinary Rust, and the functions that models may call.

mod algebra;
mod elementary;
mod functions;
#[doc(hidden)]
pub mod glue;
mod jet;
mod jet_special;
mod number;
mod special;
mod tape;
pub(crate) mod vectorised;

#[doc(hidden)]
pub use algebra::{Algebra, Derivatives};
pub(crate) use functions::eliminate;
pub use functions::{ln_beta, log_det, log_sum_exp, sigmoid, softplus};
pub(crate) use jet::{Jet, MovingJet, derivatives_below};
pub use jet_special::ln_sigmoid;
pub(crate) use jet_special::{stirling_gap, stirling_slope};
#[doc(hidden)]
pub use number::Number;
pub use special::{erf, erfc, ln_1p_shortfall, ln_gamma, ln_gamma_excess, polygamma};
pub(crate) use tape::{Tape, Variable};
