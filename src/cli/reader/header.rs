//! Finds where the table starts, below any title, and what its columns are called.

use std::collections::{BTreeMap, BTreeSet};

use pncrit::formula::wording::{list, quoted};
use pncrit::formula::{TableError, find_column, is_missing_marker};

use super::number::is_number;
use super::records::Record;
use super::totals::is_label;
use super::{Format, ReadError};

/// An end of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    First,
    Last,
}

/// The names of a table's columns.
#[derive(Debug)]
pub struct Header {
    /// One for each column. Row names and other unnamed columns have an empty one.
    pub names: Vec<String>,
    /// The row that gave the names, if any did.
    record: Option<Record>,
    /// The line on which the data may start.
    pub(super) body: u64,
    /// Whether some column is numeric, so that a row of the names cannot be data.
    pub(super) heads_numbers: bool,
}

impl Header {
    /// Finds the header among a file's first `rows`. The columns that the user has asked for, `wanted`,
    /// are the best evidence of where it is.
    pub(super) fn find(
        rows: &[Record],
        wanted: &[&str],
        format: &Format,
        warnings: &mut Vec<String>,
    ) -> Result<Self, ReadError> {
        let top = rows.iter().position(|row| !row.is_blank()).ok_or(ReadError::Empty)?;
        let widths = rows.iter().filter(|row| !row.is_remark(0)).map(Record::width);
        let width = commonest(widths).or(rows.last().map(Record::width)).unwrap_or(1);
        let candidates = if format.skip.is_some() { &rows[..=top] } else { rows };
        let stated = format.header.or(format.header_rows.map(|_| true));
        let is_sought = !wanted.is_empty() && stated != Some(false);
        let names_all =
            |row: &Record| !row.is_remark(width) && absent(&names_in(row, wanted), wanted).is_none();
        let named = candidates.iter().position(|row| is_sought && names_all(row));
        let start = named.or_else(|| first_full_row(candidates, width)).unwrap_or(top);
        let (first, line) = (&rows[start], rows[start].line);
        let is_row = |row: &&Record| !row.is_remark(width) && !row.is_blank();
        let below = Vec::from_iter(rows[start + 1..].iter().filter(is_row));
        let is_like_data = |row: &&Record| row.width() == width && !row.is_remark(0) && row.has_number();
        let skipped = |row: &Record| format!("Line {} is above the header and was skipped.", row.line);
        warnings.extend(rows[..start].iter().filter(is_like_data).map(skipped));

        let is_numeric = |at: &usize| {
            let cells = below.iter().filter(|row| row.bytes != first.bytes).map(|row| row.text(*at));
            let cells = cells.filter(|text| !is_missing_marker(text));
            cells.map(|text| if is_number(&text) { 1 } else { -1 }).sum::<i32>() > 0
        };
        let numeric = Vec::from_iter((0..width).filter(is_numeric));
        let heads_numbers = numeric.iter().any(|&at| is_word(&first.text(at)));
        // pandas numbers its columns from 0, after an unnamed one for the index.
        let mut numbered = first.texts().skip_while(String::is_empty).enumerate();
        if stated.is_none() && named.is_none() && numbered.all(|(at, text)| text == at.to_string()) {
            let advice = "as pandas names columns; use --header if it is names, or --no-header if it is data";
            return Err(ReadError::Layout(format!("line {line} counts from 0, {advice}")));
        }
        // A row without numbers is a header, unless the user counts columns and the row is like the rest.
        let by_position = !wanted.is_empty() && wanted.iter().all(|name| is_positional(name));
        let is_like_names = !first.has_number() && (!by_position || heads_numbers);
        let names = (1..=first.width()).map(|number| format!("V{number}")).collect();
        let mut header = Self { names, record: None, body: line, heads_numbers };
        if stated.unwrap_or(named.is_some() || is_like_names) {
            (header.names, header.record) = (names_in(first, wanted), Some(first.clone()));
            match format.unnamed.map_or_else(|| unnamed_column(first, &below), |side| Ok(Some(side)))? {
                Some(Side::First) => header.names.insert(0, String::new()),
                Some(Side::Last) => header.names.push(String::new()),
                None => {}
            }
            let taken = format.header_rows.map_or_else(|| header.rows_taken(&below, &numeric, format), Ok)?;
            header.body = below.iter().take(taken - 1).next_back().map_or(line, |row| row.line) + 1;
        }
        let Some(name) = absent(&header.names, wanted) else { return Ok(header) };
        let advice = match &header.names[..] {
            [only] if only.contains(' ') => "If spaces separate the cells, use --delimiter space",
            _ if header.record.is_none() => "The file seems to have no header; if it has, use --header",
            _ if is_positional(name) => "If those are data, use --no-header",
            _ if let Some(warning) = warnings.first() => warning,
            // The library points at the name in its formula.
            _ => return Ok(header),
        };
        let (name, columns) = (quoted(name), list(header.names.iter().map(|name| quoted(name))));
        Err(ReadError::Layout(format!("there is no column {name}, only {columns}. {advice}")))
    }

    /// Files that were joined end to end repeat their header, each with any byte-order mark.
    pub(super) fn is_repeated_by(&self, row: &Record) -> bool {
        self.record.as_ref().is_some_and(|it| it.bytes == row.bytes.trim_prefix("\u{feff}".as_bytes()))
    }

    /// 1, unless a survey tool seems to have put questions and codes under the names. Such a row has
    /// words of its own in the `numeric` columns, or one of the tools' marks.
    fn rows_taken(&self, below: &[&Record], numeric: &[usize], format: &Format) -> Result<usize, ReadError> {
        let is_further = |row: &&Record| {
            let is_rare = |at: usize| below.iter().filter(|it| it.cell(at) == row.cell(at)).count() == 1;
            let is_own = |&at: &usize| {
                is_word(&row.text(at)) && !format.missing.contains(&row.text(at)) && is_rare(at)
            };
            row.texts().any(|text| text.starts_with("{\"ImportId\"") || text == "Open-Ended Response")
                || (numeric.iter().any(is_own) && !self.is_repeated_by(row) && !row.cells().any(is_label))
        };
        let leading =
            below.iter().take(2).take_while(|row| !numeric.iter().any(|&at| is_number(&row.text(at))));
        let Some(last) = below[..leading.count()].iter().rposition(is_further) else { return Ok(1) };
        let (line, text, rows) = (below[0].line, quoted(&below[0].start()), last + 2);
        Err(ReadError::Layout(format!(
            "line {line} looks like more of the header: {text}. Keep only the names with --header-rows {rows}, \
             or use --header-rows 1 if it is data"
        )))
    }
}

/// The first of the `wanted` that is not among the `names`.
fn absent<'w>(names: &[String], wanted: &[&'w str]) -> Option<&'w str> {
    wanted.iter().copied().find(|it| matches!(find_column(names, it), Err(TableError::UnknownColumn { .. })))
}

/// A row's cells as names. NumPy puts `# ` before the first, which keeps it only if it is `wanted` so.
fn names_in(row: &Record, wanted: &[&str]) -> Vec<String> {
    let is_wanted = |name: &str| wanted.iter().any(|it| it.eq_ignore_ascii_case(name));
    let first =
        Some(row.text(0)).map(|it| if is_wanted(&it) { it } else { it.trim_prefix("# ").trim().into() });
    first.into_iter().chain(row.texts().skip(1)).collect()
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
    let usual = commonest(rows.iter().filter(|row| !row.is_remark(0)).map(filled))?;
    (0..rows.len()).find(|&at| {
        let row = &rows[at];
        let is_full = 2 * filled(row) > usual || row.has_number();
        let lacks_a_corner = row.width() == width && filled(row) + 1 == width && row.text(0).is_empty();
        // A `#` line of the table's width is a comment after all if names follow.
        let precedes_numbers =
            || rows.get(at + 1).is_some_and(|next| next.has_number() && !next.is_remark(width));
        let is_remark = row.is_remark(width) || (row.is_remark(0) && !precedes_numbers());
        !is_remark && !row.is_blank() && row.width() + 1 >= width && (is_full || lacks_a_corner)
    })
}

fn is_positional(name: &str) -> bool {
    name.strip_prefix(['V', 'v']).is_some_and(|number| number.parse::<usize>().is_ok())
}

fn is_word(text: &str) -> bool {
    text.contains(char::is_alphabetic) && !is_number(text) && !is_missing_marker(text)
}

/// R's `write.table` gives its row names no name, and quotes them or counts them from 1. Under any
/// other header that is one name short, the column without one may as well be the last.
fn unnamed_column(header: &Record, below: &[&Record]) -> Result<Option<Side>, ReadError> {
    let (names, cells) = (header.width(), header.width() + 1);
    if below.iter().any(|row| row.width() != cells) || below.iter().all(|row| row.text(names).is_empty()) {
        return Ok(None);
    }
    let are_distinct = BTreeSet::from_iter(below.iter().map(|row| row.cell(0))).len() == below.len();
    let are_quoted = header.starts_with_quote && below.iter().all(|row| row.starts_with_quote);
    let are_counted = below.iter().zip(1..).all(|(row, number)| row.text(0) == format!("{number}"));
    let is_named = ["id", "index", "no", "nr", "obs", "row"].contains(&&*header.text(0).to_lowercase());
    if (are_quoted && are_distinct) || (are_counted && !is_named && names > 1) {
        return Ok(Some(Side::First));
    }
    Err(ReadError::Layout(format!(
        "line {} has {cells} cells, which is one more than the header. Say which column has no name with \
         --unnamed first or --unnamed last (one column with decimal commas needs --delimiter ';')",
        below[0].line
    )))
}
