//! Finds where the table starts, below any title, and what its columns are called.

use std::collections::{BTreeMap, BTreeSet};

use super::number::{is_missing_marker, is_number};
use super::records::{Record, clean};
use super::{Format, TableError};
use crate::cli::wording::{list, nearest, quoted};

/// The names of a table's columns.
#[derive(Debug)]
pub struct Header {
    /// One for each column. Row names and other unnamed columns have an empty one.
    names: Vec<String>,
    /// The row that gave the names, if any did.
    pub(super) record: Option<Record>,
}

impl Header {
    /// Finds the header among a file's first `rows`, and how many of them precede the data.
    /// The columns that the user has asked for, `wanted`, are the best evidence of where it is.
    pub(super) fn find(
        rows: &[Record],
        wanted: &[&str],
        format: &Format,
    ) -> Result<(Self, usize), TableError> {
        let width = commonest(rows.iter().filter(|row| !row.is_remark(0)).map(|row| row.width()));
        let width = width.or(rows.last().map(|row| row.width())).ok_or(TableError::Empty)?;
        let candidates = if format.skip.is_some() { &rows[..1] } else { rows };
        let names_all = |row: &Record| {
            let names: Vec<String> = names_in(row).iter().map(|name| name.to_lowercase()).collect();
            wanted.iter().all(|name| names.contains(&name.to_lowercase()))
        };
        let is_sought = !wanted.is_empty() && format.header != Some(false);
        let named = candidates.iter().position(|row| is_sought && names_all(row));
        let start = named.or_else(|| first_full_row(candidates, width)).unwrap_or(0);

        let by_position = !wanted.is_empty() && wanted.iter().all(|name| is_positional(name));
        let guess = || named.is_some() || looks_like_names(&rows[start], &rows[start + 1..], by_position);
        if !format.header.unwrap_or_else(guess) {
            let names = (1..=rows[start].width()).map(|number| format!("V{number}")).collect();
            return Ok((Self { names, record: None }, start));
        }
        let mut names = names_in(&rows[start]);
        if has_row_names(names.len(), &rows[start + 1..]) {
            names.insert(0, String::new());
        }
        Ok((Self { names, record: Some(rows[start].clone()) }, start + 1))
    }

    /// The number of columns, named or not.
    pub(super) fn width(&self) -> usize {
        self.names.len()
    }

    /// The number of cells that a row must have: up to the last named column.
    pub(super) fn named_width(&self) -> usize {
        self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1)
    }

    /// The names of the columns that have one.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str).filter(|name| !name.is_empty())
    }

    /// The position and the header's spelling of a column. Letter case counts only where it must.
    pub fn resolve(&self, name: &str) -> Result<(usize, &str), TableError> {
        let name = clean(name.as_bytes());
        let matching = |same: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.width()).filter(|&at| !name.is_empty() && same(&self.names[at])).collect()
        };
        let mut found = matching(&|other| other == name);
        if found.is_empty() {
            let lowercase = name.to_lowercase();
            found = matching(&|other| other.to_lowercase() == lowercase);
        }
        match found[..] {
            [at] => Ok((at, &self.names[at])),
            [first, second, ..] => {
                Err(TableError::DuplicateColumn { name: quoted(&name), first: first + 1, second: second + 1 })
            }
            [] => Err(TableError::UnknownColumn { name: quoted(&name), advice: self.advice(&name) }),
        }
    }

    fn advice(&self, name: &str) -> String {
        let columns = list(self.names().map(quoted));
        match (nearest(name, self.names()), &self.record) {
            _ if self.width() == 1 && self.names[0].contains(' ') => {
                format!(". The only one is {columns}; if spaces separate the cells, use --delimiter space")
            }
            (_, None) => {
                format!(". The file seems to have no header (else use --header), so it has {columns}")
            }
            (_, Some(record)) if is_positional(name) => {
                format!(". Line {} was taken for a header (else use --no-header): {columns}", record.line)
            }
            (Some(near), _) => format!("; did you mean {}?", quoted(near)),
            (None, Some(record)) => format!(". The header on line {} has {columns}", record.line),
        }
    }
}

/// A row's cells as names, without the `#` that NumPy puts before a header.
fn names_in(row: &Record) -> Vec<String> {
    let mut names: Vec<String> = row.texts().collect();
    if let Some(first) = names.first_mut()
        && let Some(name) = first.strip_prefix("# ")
    {
        *first = name.trim_start().to_owned();
    }
    names
}

/// The value that occurs most often, and the largest of several such.
fn commonest(values: impl Iterator<Item = usize>) -> Option<usize> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0_usize) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(value, _)| value)
}

/// The first row that is neither a remark, nor a title, nor sparse headings over groups of columns.
fn first_full_row(rows: &[Record], width: usize) -> Option<usize> {
    let filled = |row: &Record| row.texts().filter(|text| !text.is_empty()).count();
    let usual = commonest(rows.iter().filter(|row| !row.is_remark(width)).map(filled))?;
    rows.iter().position(|row| {
        let is_full = 2 * filled(row) > usual || row.texts().any(|text| is_number(&text));
        let lacks_a_corner = row.width() == width && filled(row) + 1 == width && row.text(0).is_empty();
        !row.is_remark(width) && row.width() + 1 >= width && (is_full || lacks_a_corner)
    })
}

fn is_positional(name: &str) -> bool {
    name.strip_prefix(['V', 'v']).is_some_and(|number| number.parse::<usize>().is_ok())
}

/// A row without numbers is a header, unless the user counts columns and the row is like the rest.
fn looks_like_names(row: &Record, below: &[Record], by_position: bool) -> bool {
    let heads_numbers = |(at, text): (usize, String)| {
        let is_numeric = |row: &&Record| is_number(&row.text(at));
        !is_missing_marker(&text) && 2 * below.iter().filter(is_numeric).count() > below.len()
    };
    !row.texts().any(|text| is_number(&text)) && (!by_position || row.texts().enumerate().any(heads_numbers))
}

/// R's `write.table` leaves the row names out of the header, so every row has one cell more.
fn has_row_names(names: usize, below: &[Record]) -> bool {
    let data = || below.iter().filter(|row| !row.is_remark(names + 1));
    let first_cells: BTreeSet<_> = data().map(|row| row.text(0)).collect();
    // Under a single name, `1,5` is more likely a decimal than a row name and a value.
    names > 1
        && data().all(|row| row.width() == names + 1)
        && data().any(|row| !row.text(names).is_empty())
        && first_cells.len() == data().count()
}
