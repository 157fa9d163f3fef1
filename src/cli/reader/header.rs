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
    pub(super) record: Option<Record>,
    /// The number of the file's records that precede the data.
    pub(super) body: usize,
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
        let width = commonest(rows.iter().filter(|row| !row.is_remark(0)).map(Record::width));
        let width =
            width.or(rows.iter().rfind(|row| !row.is_blank()).map(Record::width)).ok_or(ReadError::Empty)?;
        let top = rows.iter().position(|row| !row.is_blank()).unwrap_or(0);
        let candidates = if format.skip.is_some() { &rows[..=top] } else { rows };
        let stated = format.header.or(format.header_rows.map(|_| true));
        let is_sought = !wanted.is_empty() && stated != Some(false);
        let is_absent = |names: &[String], name| {
            matches!(find_column(names, name), Err(TableError::UnknownColumn { .. }))
        };
        let names_all = |row: &Record| {
            let names = names_in(row, wanted);
            !row.is_remark(width) && !wanted.iter().any(|name| is_absent(&names, name))
        };
        let named = candidates.iter().position(|row| is_sought && names_all(row));
        let start = named.or_else(|| first_full_row(candidates, width)).unwrap_or(top);
        let (first, line) = (&rows[start], rows[start].line);
        let below =
            Vec::from_iter(rows[start + 1..].iter().filter(|row| !row.is_remark(width) && !row.is_blank()));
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
            let advice =
                "may be data, or the names that pandas gives; say which with --no-header or --header";
            return Err(ReadError::Header(format!("line {line} counts from 0, and {advice}")));
        }
        // A row without numbers is a header, unless the user counts columns and the row is like the rest.
        let by_position = !wanted.is_empty() && wanted.iter().all(|name| is_positional(name));
        let has_names =
            stated.unwrap_or(named.is_some() || (!first.has_number() && (!by_position || heads_numbers)));
        let names = (1..=first.width()).map(|number| format!("V{number}")).collect();
        let mut header = Self { names, record: None, body: start, heads_numbers };
        if has_names {
            let mut names = names_in(first, wanted);
            match format.unnamed.map_or_else(|| unnamed_column(first, &below), |side| Ok(Some(side)))? {
                Some(Side::First) => names.insert(0, String::new()),
                Some(Side::Last) => names.push(String::new()),
                None => {}
            }
            let extra = match format.header_rows {
                Some(count) => count - 1,
                None => refuse_further_headers(first, &below, &numeric, format).map(|()| 0)?,
            };
            let last = below[..extra.min(below.len())].last().map_or(line, |row| row.line);
            let body = rows.partition_point(|row| row.line <= last);
            header = Self { names, record: Some(first.clone()), body, heads_numbers };
        }
        match wanted.iter().find(|name| is_absent(&header.names, name)) {
            Some(name) if let Some(advice) = header.advice(name).or_else(|| warnings.first().cloned()) => {
                let columns = list(header.names.iter().map(|name| quoted(name)));
                Err(ReadError::Header(format!(
                    "there is no column {}, only {columns}. {advice}",
                    quoted(name)
                )))
            }
            _ => Ok(header),
        }
    }

    /// The option that may be missing, where a column is.
    fn advice(&self, name: &str) -> Option<String> {
        match (&self.names[..], &self.record) {
            ([only], _) if only.contains(' ') => {
                Some("If spaces separate the cells, use --delimiter space".into())
            }
            (_, None) => Some("The file seems to have no header; if it has, use --header".into()),
            (_, Some(Record { line, .. })) => {
                is_positional(name).then(|| format!("If line {line} is no header, use --no-header"))
            }
        }
    }
}

/// A row's cells as names. NumPy puts `# ` before the first, which keeps it only if it is `wanted` so.
fn names_in(row: &Record, wanted: &[&str]) -> Vec<String> {
    let mut names: Vec<String> = row.texts().collect();
    if let Some(first) =
        names.first_mut().filter(|first| !wanted.iter().any(|it| it.eq_ignore_ascii_case(first)))
    {
        *first = first.trim_prefix("# ").trim_start().to_owned();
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
    let names = header.width();
    if !below.iter().all(|row| row.width() == names + 1) || below.iter().all(|row| row.text(names).is_empty())
    {
        return Ok(None);
    }
    let firsts = Vec::from_iter(below.iter().map(|row| row.text(0)));
    let are_quoted = header.starts_with_quote && below.iter().all(|row| row.starts_with_quote);
    let names_a_counter =
        ["id", "index", "no", "nr", "obs", "row"].contains(&&*header.text(0).to_lowercase());
    let are_counted =
        firsts.iter().zip(1..).all(|(text, number)| *text == format!("{number}")) && !names_a_counter;
    if (are_quoted && BTreeSet::from_iter(&firsts).len() == firsts.len()) || (are_counted && names > 1) {
        return Ok(Some(Side::First));
    }
    Err(ReadError::Header(format!(
        "line {} has {} cells, which is one more than the header. Say which column has no name with --unnamed first \
         or --unnamed last (one column with decimal commas needs --delimiter ';')",
        below[0].line,
        names + 1
    )))
}

/// Survey tools put the questions and their codes under the names. Such a row has words of its own in
/// the `numeric` columns, or one of the tools' marks.
fn refuse_further_headers(
    header: &Record,
    below: &[&Record],
    numeric: &[usize],
    format: &Format,
) -> Result<(), ReadError> {
    let is_further = |row: &&Record| {
        let is_own = |&at: &usize| {
            let text = row.text(at);
            is_word(&text)
                && !format.missing.contains(&text)
                && below.iter().filter(|it| it.text(at) == text).count() == 1
        };
        let has_no_number = numeric.iter().all(|&at| !is_number(&row.text(at)));
        let is_other = row.bytes == header.bytes || row.texts().any(|text| is_label(text.as_bytes()));
        row.texts().any(|text| text.starts_with("{\"ImportId\"") || text == "Open-Ended Response")
            || (has_no_number && !is_other && numeric.iter().any(is_own))
    };
    let leading = below.iter().take(2).take_while(|row| numeric.iter().all(|&at| !is_number(&row.text(at))));
    let Some((last, _)) = leading.enumerate().filter(|(_, row)| is_further(row)).last() else {
        return Ok(());
    };
    Err(ReadError::Header(format!(
        "line {} looks like more of the header: {}. Keep only the names with --header-rows {}, or use --header-rows 1 if it is data",
        below[0].line,
        quoted(&String::from_utf8_lossy(&below[0].bytes)),
        last + 2
    )))
}
