//! Reads the columns that a command needs from a delimited text file.
//!
//! A file is streamed once: `decode` makes it UTF-8, `records` splits it, `header` finds where the
//! table starts, `rows` walks the rows, and `column` decides what each column holds.

mod column;
mod decode;
mod delimiter;
mod error;
mod header;
mod levels;
mod lines;
mod number;
mod reader;
mod records;
mod rows;
#[cfg(test)]
mod tests;

pub use error::TableError;
pub use header::Header;
pub use levels::Factor;
pub use lines::Lines;
pub use number::Decimal;
pub use reader::{Reader, Request};

use super::wording::{count, list, quoted};

/// What the user has said about a file. Whatever is left open is worked out from the file.
#[derive(Clone, Debug, Default)]
pub struct Format {
    /// The byte between cells. A space stands for any run of spaces.
    pub delimiter: Option<u8>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// The character encoding.
    pub encoding: Option<&'static encoding_rs::Encoding>,
    /// How many lines stand above the table.
    pub skip: Option<u64>,
    /// Whether the table's first row names its columns.
    pub header: Option<bool>,
    /// Further spellings of a missing value.
    pub missing: Vec<String>,
}

/// The cells of a column.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// Finite numbers. Until incomplete rows are dropped, NaN marks a missing one.
    Numbers(Vec<f64>),
    /// Text.
    Levels(Factor),
}

/// A named column.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// The name, as in the header.
    pub name: String,
    /// One value for each row of the table.
    pub values: Values,
}

/// The rows of a file that have a value in every requested column.
#[derive(Debug)]
pub struct Table {
    /// The columns, in the order of the requests.
    pub columns: Vec<Column>,
    /// The number of rows kept.
    pub rows: usize,
    /// The number of rows left out for missing values.
    pub rows_dropped: usize,
    /// Where in the file each row stands.
    pub lines: Lines,
    /// What the user should know about how the file was read.
    pub warnings: Vec<String>,
}

impl Values {
    fn for_each_missing(&self, mut visit: impl FnMut(usize)) {
        match self {
            Self::Numbers(numbers) => {
                numbers.iter().enumerate().filter(|(_, x)| x.is_nan()).for_each(|(row, _)| visit(row));
            }
            Self::Levels(factor) => {
                let missing = factor.codes.iter().enumerate().filter(|&(_, &code)| code == Factor::MISSING);
                missing.for_each(|(row, _)| visit(row));
            }
        }
    }

    fn retain(&mut self, complete: &[bool]) {
        let mut complete = complete.iter().copied();
        match self {
            Self::Numbers(numbers) => numbers.retain(|_| complete.next() == Some(true)),
            Self::Levels(factor) => {
                factor.codes.retain(|_| complete.next() == Some(true));
                factor.drop_unused_levels();
            }
        }
    }
}

impl Table {
    /// The values of a requested column.
    pub fn values(&self, name: &str) -> Option<&Values> {
        self.columns.iter().find(|column| column.name == name).map(|column| &column.values)
    }

    fn drop_incomplete_rows(&mut self) -> Result<(), TableError> {
        let mut complete = vec![true; self.rows];
        let mut gaps = Vec::new();
        for column in &self.columns {
            let mut missing = 0;
            column.values.for_each_missing(|row| {
                complete[row] = false;
                missing += 1;
            });
            if missing == self.rows {
                return Err(TableError::EmptyColumn { column: quoted(&column.name) });
            }
            if missing > 0 {
                gaps.push(format!("{missing} in {}", quoted(&column.name)));
            }
        }
        if gaps.is_empty() {
            return Ok(());
        }
        let gaps = list(gaps);
        self.rows_dropped = complete.iter().filter(|&&kept| !kept).count();
        if self.rows_dropped == self.rows {
            return Err(TableError::NoCompleteRow { gaps });
        }
        self.warnings
            .push(format!("Dropped {} with missing values ({gaps}).", count(self.rows_dropped, "row")));
        self.retain(&complete);
        Ok(())
    }

    fn retain(&mut self, kept: &[bool]) {
        self.lines = self.lines.of_rows((0..self.rows).filter(|&row| kept[row]));
        self.rows = kept.iter().filter(|&&kept| kept).count();
        self.columns.iter_mut().for_each(|column| column.values.retain(kept));
    }
}
