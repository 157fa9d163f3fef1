//! Why a file is refused. Names and cells in these fields are already quoted.

use crate::cli::limits::{self, OverMemory};

/// A file that cannot be read, or not without guessing.
#[derive(Debug, thiserror::Error)]
pub enum TableError {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("this is not a text table. Save a workbook as CSV, unpack an archive, or name the --encoding")]
    NotText,
    #[error("the file is empty")]
    Empty,
    #[error("the file has a header but no rows of data")]
    NoRows,
    #[error("it is not clear what separates the cells; say so with --delimiter")]
    UnclearDelimiter,
    #[error("line {line} opens a quote that is never closed")]
    UnclosedQuote { line: u64 },
    #[error(
        "line {line} has {found}, but the table has {expected}: {text}. Mend or remove the line; \
         if the table starts elsewhere or has another separator, use --skip or --delimiter \
         (one column with decimal commas needs --delimiter ';')"
    )]
    Ragged { line: u64, found: String, expected: String, text: String },
    #[error("there is no column {name}{advice}")]
    UnknownColumn { name: String, advice: String },
    #[error("columns {first} and {second} are both named {name}; rename one")]
    DuplicateColumn { name: String, first: usize, second: usize },
    #[error("column {column} has no values")]
    EmptyColumn { column: String },
    #[error("every row has a missing value ({gaps})")]
    NoCompleteRow { gaps: String },
    #[error(
        "line {line}: {cell} is not a number, though most of column {column} is numeric. Mend the cell, \
         or use --missing if it marks a missing value, --decimal if it has another decimal mark, \
         or factor() if the column holds categories"
    )]
    NotANumber { line: u64, column: String, cell: String },
    #[error("line {line}: {cell} in column {column} is not a finite number")]
    NotFinite { line: u64, column: String, cell: String },
    #[error(
        "line {line}: {cell} in column {column} may have a decimal mark or a thousands separator; \
         name the decimal mark with --decimal point or --decimal comma"
    )]
    AmbiguousNumber { line: u64, column: String, cell: String },
    #[error(
        "line {line}: {cell} in column {column} looks like another spelling of {usual}. \
         Mend the cell, or put the column in factor() to keep the two apart"
    )]
    Misspelt { line: u64, column: String, cell: String, usual: String },
    #[error(
        "column {column} holds dates, or numbers with units or other marks, such as {cell} on line {line}. \
         Write them as plain numbers, or put the column in factor() if each is a category"
    )]
    DecoratedNumbers { line: u64, column: String, cell: String },
    #[error(
        "column {column} has more than {} distinct values, the limit; is it an identifier?",
        limits::LEVELS
    )]
    TooManyLevels { column: String },
    #[error(transparent)]
    Memory(#[from] OverMemory),
}
