//! What the Python and R packages share: a request and borrowed columns go in, and the command
//! line's JSON comes out, with its text and its picture.

mod columns;
mod commands;
mod failure;
mod request;
mod worker;

pub use columns::Values;
pub use commands::Answer;
pub use failure::Failure;
pub use request::Request;
pub use worker::{Job, Outcome, Waiter, abandon_threads, job, threads};
