//! Why a file is refused. Names and cells in these fields are already quoted.

use pncrit::formula::wording::quoted;
use pncrit::formula::{OverMemory, TableError};

use crate::cli::limits;

/// A file that cannot be read, or not without guessing.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("this is not a text table. Save it as CSV, unpack it, or name the --encoding")]
    NotText,
    #[error(
        "this is {name} file. Save it as CSV: pandas.{python}(FILE).to_csv(\"data.csv\", index=False) in Python, \
         or write.csv({r}(FILE), \"data.csv\") in R"
    )]
    Foreign { name: &'static str, python: &'static str, r: &'static str },
    #[error("the file is empty")]
    Empty,
    #[error("the file has a header but no rows of data")]
    NoRows,
    #[error("it is not clear what separates the cells; say so with --delimiter")]
    UnclearDelimiter,
    #[error("line {line} opens a quote that is never closed")]
    UnclosedQuote { line: u64 },
    #[error("the row on line {line} is over the limit of {} MiB{hint}", limits::ROW_BYTES >> 20)]
    LongRow { line: u64, hint: &'static str },
    #[error(
        "line {line} has {found}, but the table has {expected}: {text}. Mend or remove the line; \
         if the table starts elsewhere or has another separator, use --skip or --delimiter \
         (one column with decimal commas needs --delimiter ';')"
    )]
    Ragged { line: u64, found: String, expected: String, text: String },
    /// The sheet, the header or the kind of draws is not what it must be, or is unclear.
    #[error("{0}")]
    Layout(String),
    /// One cell is refused, for this `reason`.
    #[error("line {line}: {cell} in column {column} {reason}")]
    Cell { line: u64, column: String, cell: String, reason: String },
    #[error(
        "column {column} has more than {} distinct values, the limit; is it an identifier?",
        limits::LEVELS
    )]
    TooManyLevels { column: String },
    #[error(transparent)]
    Table(#[from] TableError),
    #[error(transparent)]
    Memory(#[from] OverMemory),
}

impl ReadError {
    pub(super) fn cell(column: &str, text: &str, line: u64, reason: &str) -> Self {
        Self::Cell { line, column: quoted(column), cell: quoted(text), reason: reason.into() }
    }
}
