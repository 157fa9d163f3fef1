//! Models without a normalising constant, through the public interface.

mod agreement;
mod hazards;
mod recipe;
mod support;
mod uses;
#[path = "../../examples/wine/model.rs"]
mod wine;
