//! Why a command gave no answer.

use std::io;

use pncrit::formula::wording::printable;
use pncrit::formula::{self, OverMemory, TableError};

use super::reader::ReadError;

/// The ways in which a command ends without an answer.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The options do not go together.
    #[error("{0}")]
    Usage(String),
    /// The data or the model are refused.
    #[error("{0}")]
    Refused(String),
    /// A file is not a table that can be read.
    #[error("{file}: {error}")]
    File { file: String, error: ReadError },
    /// The library refuses.
    #[error(transparent)]
    Library(formula::Error),
    /// The answer could not be printed.
    #[error("cannot write the answer: {0}")]
    Output(#[from] io::Error),
}

macro_rules! from_library {
    ($($error:ty),*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::Library(error.into())
            }
        }
    )*};
}
from_library!(formula::Error, pncrit::Error, OverMemory, TableError);

impl Failure {
    /// The message, safe to show on a terminal.
    pub fn printable(&self) -> String {
        let is_over_memory = |error: &formula::Error| matches!(error, formula::Error::Memory(_));
        let needs_memory = match self {
            Self::Library(formula::Error::InModel { error, .. }) => is_over_memory(error),
            Self::Library(error) => is_over_memory(error),
            other => matches!(other, Self::File { error: ReadError::Memory(_), .. }),
        };
        let message = self.to_string().lines().map(printable).collect::<Vec<_>>().join("\n");
        message + if needs_memory { "; raise it with --memory" } else { "" }
    }

    /// The exit status.
    pub fn status(&self) -> u8 {
        if matches!(self, Self::Usage(_)) { 2 } else { 1 }
    }
}
