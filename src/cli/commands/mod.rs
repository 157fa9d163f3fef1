//! One file for each command.

mod bins;
mod check;
mod compare;
mod draws;
mod explain;
mod plan;
mod simulate;

pub use bins::bins;
pub use check::check;
pub use compare::compare;
pub use draws::draws;
pub use explain::explain;
pub use plan::plan;
pub use simulate::{merge, simulate};
