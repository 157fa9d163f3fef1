//! A table of named columns in memory, and its complete rows.

mod factor;
mod numbering;

use std::borrow::Cow;

pub use factor::{Factor, is_missing_marker};
pub use numbering::{Numbering, Place};
use unicode_normalization::UnicodeNormalization;

use super::wording::{count, list, nearest, number, quoted};
use crate::Report;

/// Why a table cannot be used. Names and cells in these fields are in quotes.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum TableError {
    /// No column has the name.
    #[error("there is no column {name}{advice}")]
    UnknownColumn {
        /// The name.
        name: String,
        /// The nearest name, or all of them.
        advice: String,
    },
    /// Two columns have the name.
    #[error("columns {} and {} are both named {name}; rename one", positions[0] + 1, positions[1] + 1)]
    DuplicateColumn {
        /// The name.
        name: String,
        /// Their positions, from 0.
        positions: [usize; 2],
    },
    /// The columns are not equally long.
    #[error("column {column} has {found} values, but the table has {expected} rows")]
    Length {
        /// The column.
        column: String,
        /// Its length.
        found: usize,
        /// The length of the first column.
        expected: usize,
    },
    /// A cell is not what its column must hold.
    #[error("column {column} must hold {requirement}, but has {cell} {place:#}")]
    BadCell {
        /// The column.
        column: String,
        /// What it must hold.
        requirement: &'static str,
        /// The first cell that is something else.
        cell: String,
        /// Its row.
        place: Place,
    },
    /// Every cell of a column is missing.
    #[error("column {column} has no values")]
    EmptyColumn {
        /// The column.
        column: String,
    },
    /// No row has all the values that are needed.
    #[error("every row has a missing value ({gaps})")]
    NoCompleteRow {
        /// How many each column lacks.
        gaps: String,
    },
}

/// The values of a column.
#[derive(Clone, Debug, PartialEq)]
pub enum Column<'a> {
    /// Numbers, with NaN for a missing one.
    Numbers(Cow<'a, [f64]>),
    /// Categories.
    Levels(Factor<'a>),
}

/// Named columns of equal length. They are borrowed, and only those that a model uses are looked at.
#[derive(Clone, Debug, Default)]
pub struct Table<'a> {
    columns: Vec<(String, Column<'a>)>,
    rows: usize,
    /// Whether `complete` has nothing left to do.
    is_complete: bool,
    /// What messages call each row.
    pub numbering: Numbering,
    /// The number of rows that were left out for missing values.
    pub rows_dropped: usize,
    /// What the reader of any report on these rows should know.
    pub warnings: Vec<String>,
}

/// The position of `name` among `names`. Letter case counts only where it must.
///
/// # Errors
/// If no name matches, or several do.
pub fn find_column(names: &[impl AsRef<str>], name: &str) -> Result<usize, TableError> {
    let named = || names.iter().map(AsRef::as_ref).enumerate().filter(|(_, other)| !other.is_empty());
    let matching = |is_same: &dyn Fn(&str) -> bool| -> Vec<usize> {
        named().filter(|(_, other)| is_same(other)).map(|(at, _)| at).collect()
    };
    let mut found = matching(&|other| other == name);
    if found.is_empty() {
        found = matching(&|other| other.trim().nfc().eq(name.trim().nfc()));
    }
    if found.is_empty() {
        let lowercase = name.trim().to_lowercase();
        found = matching(&|other| other.trim().to_lowercase().nfc().eq(lowercase.nfc()));
    }
    match found[..] {
        [at] => Ok(at),
        [first, second, ..] => {
            Err(TableError::DuplicateColumn { name: quoted(name), positions: [first, second] })
        }
        [] => {
            let advice = match nearest(name, named().map(|(_, other)| other)) {
                Some(near) => format!("; did you mean {}?", quoted(near)),
                None if names.is_empty() => String::new(),
                None => format!(", only {}", list(named().map(|(_, other)| quoted(other)))),
            };
            Err(TableError::UnknownColumn { name: quoted(name), advice })
        }
    }
}

impl Column<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Levels(factor) => factor.codes.len(),
        }
    }

    pub(super) fn view(&self) -> Column<'_> {
        match self {
            Self::Numbers(numbers) => Column::Numbers(Cow::Borrowed(numbers)),
            Self::Levels(factor) => Column::Levels(factor.view()),
        }
    }

    /// A cell, as a message shows it.
    pub(super) fn cell(&self, row: usize) -> String {
        match self {
            Self::Numbers(numbers) => number(numbers[row]),
            Self::Levels(Factor { levels, codes, .. }) => {
                levels.get(codes[row] as usize).map_or_else(|| codes[row].to_string(), |level| quoted(level))
            }
        }
    }

    /// The rows that have no usable value. Most columns have none, and a test of all at once vectorises.
    fn gaps(&self) -> Vec<usize> {
        fn rows<T: Copy>(values: &[T], is_gap: impl Fn(T) -> bool) -> Vec<usize> {
            let has_gap = values.iter().fold(false, |found, &value| found | is_gap(value));
            if has_gap { (0..values.len()).filter(|&row| is_gap(values[row])).collect() } else { Vec::new() }
        }
        match self {
            Self::Numbers(numbers) => rows(numbers, |number| !number.is_finite()),
            Self::Levels(factor) => rows(&factor.codes, |code| code >= factor.levels.len() as u32),
        }
    }

    fn retain(&mut self, kept: &[bool]) {
        fn retain<T: Copy>(values: &mut Cow<[T]>, kept: &[bool]) {
            let mut kept = kept.iter();
            values.to_mut().retain(|_| kept.next() == Some(&true));
        }
        match self {
            Self::Numbers(numbers) => retain(numbers, kept),
            Self::Levels(factor) => retain(&mut factor.codes, kept),
        }
    }
}

impl<'a> Table<'a> {
    /// A table with no column yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column. The first one fixes the number of rows.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, column: Column<'a>) -> Self {
        if self.columns.is_empty() {
            self.rows = column.len();
        }
        self.columns.push((name.into(), column));
        Self { is_complete: false, ..self }
    }

    /// Adds a column of numbers, with NaN for a missing one.
    #[must_use]
    pub fn numbers(self, name: impl Into<String>, values: impl Into<Cow<'a, [f64]>>) -> Self {
        self.with(name, Column::Numbers(values.into()))
    }

    /// Adds a column of categories.
    #[must_use]
    pub fn factor(self, name: impl Into<String>, factor: Factor<'a>) -> Self {
        self.with(name, Column::Levels(factor))
    }

    /// Adds a column of text, as [`Factor::from_text`] reads it.
    #[must_use]
    pub fn text<'t>(self, name: impl Into<String>, cells: impl IntoIterator<Item = &'t str>) -> Self {
        self.factor(name, Factor::from_text(cells))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The columns' names, in order.
    pub fn names(&self) -> Vec<&str> {
        self.columns.iter().map(|(name, _)| name.as_str()).collect()
    }

    /// The column of exactly this name.
    pub fn column(&self, name: &str) -> Option<&Column<'a>> {
        self.columns.iter().find(|(other, _)| other == name).map(|(_, column)| column)
    }

    /// The values of a numeric column. Truth values count as 0 and 1.
    ///
    /// # Errors
    /// If there is no such column, or it holds text.
    pub fn numeric(&self, name: &str) -> Result<Cow<'_, [f64]>, TableError> {
        match &self.columns[find_column(&self.names(), name)?].1 {
            Column::Numbers(numbers) => Ok(Cow::Borrowed(numbers)),
            Column::Levels(factor) => numbers_of(factor).map_err(|row| self.bad_cell(name, "numbers", row)),
        }
    }

    /// The values of a column that counts observations.
    pub(super) fn counts(&self, name: &str) -> Result<Cow<'_, [f64]>, TableError> {
        let counts = self.numeric(name)?;
        match counts.iter().position(|&count| !is_count(count)) {
            Some(row) => Err(self.bad_cell(name, "whole counts, at least 0", row)),
            None => Ok(counts),
        }
    }

    /// The values of a column of sampling weights.
    pub(super) fn weights(&self, name: &str) -> Result<Cow<'_, [f64]>, TableError> {
        let weights = self.numeric(name)?;
        match weights.iter().position(|&weight| weight < 0.0) {
            Some(row) => Err(self.bad_cell(name, "sampling weights, which cannot be negative", row)),
            None => Ok(weights),
        }
    }

    /// The rows that have a value in every column, with a warning that names the others. Levels that
    /// no such row has are gone too. A borrowed column is copied only if something is left out of it.
    ///
    /// # Errors
    /// If the columns differ in length, a number is infinite, a code is no level's, or no row is left.
    pub fn complete(mut self) -> Result<Self, TableError> {
        if self.is_complete {
            return Ok(self);
        }
        let (mut kept, mut gaps) = (Vec::new(), Vec::new());
        for (name, column) in &self.columns {
            if column.len() != self.rows {
                return Err(TableError::Length {
                    column: quoted(name),
                    found: column.len(),
                    expected: self.rows,
                });
            }
            let rows = column.gaps();
            for &row in &rows {
                let (is_missing, requirement) = match column {
                    Column::Numbers(numbers) => (numbers[row].is_nan(), "finite numbers"),
                    Column::Levels(factor) => {
                        (factor.codes[row] == Factor::MISSING, "the codes of its levels")
                    }
                };
                is_missing.ok_or_else(|| self.bad_cell(name, requirement, row))?;
                kept.resize(self.rows, true);
                kept[row] = false;
            }
            if rows.len() == self.rows {
                return Err(TableError::EmptyColumn { column: quoted(name) });
            }
            gaps.extend((!rows.is_empty()).then(|| format!("{} in {}", rows.len(), quoted(name))));
        }
        if !gaps.is_empty() {
            let (gaps, before) = (list(gaps), self.rows);
            kept.contains(&true).ok_or_else(|| TableError::NoCompleteRow { gaps: gaps.clone() })?;
            let places = Place::list((0..before).filter(|&row| !kept[row]).map(|row| self.numbering.of(row)));
            self.retain(&kept);
            self.rows_dropped += before - self.rows;
            let dropped = count(before - self.rows, "row");
            self.warnings.push(format!("Dropped {dropped} with missing values ({gaps}): {places}."));
        }
        for (_, column) in &mut self.columns {
            if let Column::Levels(factor) = column {
                factor.drop_unused_levels();
            }
        }
        Ok(Self { is_complete: true, ..self })
    }

    /// Keeps the rows for which `kept` is true. They keep their places.
    pub fn retain(&mut self, kept: &[bool]) {
        let rows = || (0..self.rows).filter(|&row| kept.get(row) == Some(&true));
        (self.numbering, self.rows) = (self.numbering.of_rows(rows()), rows().count());
        self.columns.iter_mut().for_each(|(_, column)| column.retain(kept));
        self.is_complete = false;
    }

    /// Adds to a report on these rows what became of the others.
    pub fn annotate(&self, report: &mut Report) {
        report.rows_dropped = self.rows_dropped;
        for unit in &mut report.influential {
            unit.place = self.numbering.of(unit.row).to_string();
        }
        report.warnings.splice(0..0, self.warnings.iter().cloned());
    }

    /// The complete rows of some of the columns.
    pub(super) fn select<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Result<Table<'_>, TableError> {
        let all = self.names();
        let column = |name: &str| Ok((name.to_owned(), self.columns[find_column(&all, name)?].1.view()));
        let columns = names.into_iter().map(column).collect::<Result<_, TableError>>()?;
        Table { columns, numbering: self.numbering.clone(), warnings: self.warnings.clone(), ..*self }
            .complete()
    }

    /// The memory that the columns take, in numbers of eight bytes.
    pub(super) fn size(&self) -> f64 {
        self.rows as f64 * self.columns.len() as f64
    }

    fn bad_cell(&self, name: &str, requirement: &'static str, row: usize) -> TableError {
        let cell = self.column(name).map(|column| column.cell(row)).unwrap_or_default();
        TableError::BadCell { column: quoted(name), requirement, cell, place: self.numbering.of(row) }
    }
}

/// Whether a value can be a number of observations.
pub(super) fn is_count(value: f64) -> bool {
    value >= 0.0 && value.fract() == 0.0
}

/// Truth values as 0 and 1, or else a row that shows that the factor is not numeric.
pub(super) fn numbers_of(factor: &Factor) -> Result<Cow<'static, [f64]>, usize> {
    let Some(truths) = factor.truths() else {
        let level = factor.levels.iter().position(|level| level.parse::<f64>().is_err());
        return Err(factor.first_row(level.unwrap_or(0)));
    };
    Ok(factor.codes.iter().map(|&code| truths.get(code as usize).copied().unwrap_or(f64::NAN)).collect())
}
