//! Is the sample large enough for this model, even though the model is wrong?

pub mod inspect;

pub use pncrit_core::calculus::{ln_gamma, log_det, log_sum_exp};
pub use pncrit_core::expansion::Divergence;
pub use pncrit_core::family::assess;
pub use pncrit_core::report::{Options, Report, Verdict, compare};
pub use pncrit_core::*;
