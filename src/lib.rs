//! Is the sample large enough for this model, even though the model is wrong?

pub use pncrit_core::*;
