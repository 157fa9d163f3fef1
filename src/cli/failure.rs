//! Why a command gave no answer.

use std::io;

use super::formula::Mistake;
use super::limits::OverMemory;
use super::table::{Lines, TableError};
use super::wording::printable;

/// The ways in which a command ends without an answer.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The options do not go together.
    #[error("{0}")]
    Usage(String),
    /// The data or the model are refused.
    #[error("{0}")]
    Refused(String),
    /// A mistake in a formula whose text has yet to be attached.
    #[error(transparent)]
    Formula(#[from] Mistake),
    /// A file is not a table that can be read.
    #[error("{file}: {error}")]
    Table { file: String, error: TableError },
    /// The job is too large.
    #[error(transparent)]
    Memory(#[from] OverMemory),
    /// The library refuses.
    #[error(transparent)]
    Library(#[from] pncrit::Error),
    /// The answer could not be printed.
    #[error("cannot write the answer: {0}")]
    Output(#[from] io::Error),
}

impl Failure {
    /// The message, safe to show on a terminal.
    pub fn printable(&self) -> String {
        self.to_string().lines().map(printable).collect::<Vec<_>>().join("\n")
    }

    /// The library counts rows from 0, and the user counts the lines of a file.
    pub fn at_line(self, lines: &Lines) -> Self {
        match self {
            Self::Library(error) if let Some(row) = error.row() => {
                let line = lines.of(row);
                let message =
                    error.to_string().replacen(&format!("in row {row}"), &format!("on line {line}"), 1);
                Self::Refused(message.replacen(&format!("row {row}"), &format!("line {line}"), 1))
            }
            other => other,
        }
    }

    /// Shows a mistake's place in the formula that it came from.
    pub fn in_formula(self, source: &str) -> Self {
        match self {
            Self::Formula(mistake) => Self::Refused(mistake.pointing_into(source)),
            other => other,
        }
    }
}
