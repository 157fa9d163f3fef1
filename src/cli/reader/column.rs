//! Collects one column's cells and decides whether they are numbers or text.
//!
//! A column starts as a dictionary of its distinct cells, which keeps every spelling until there is
//! enough to judge by. One that proves numeric is from then on parsed as it is read.

use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashMap;
use pncrit::formula::wording::{list, quoted};
use pncrit::formula::{Column, Factor, Numbering, Request, is_missing_marker};

use super::doubts::{self, FEW_LEVELS};
use super::number::{any_number, as_list, count_marks, is_code, is_number, readings};
use super::records::{Record, clean};
use super::totals::is_label;
use super::{Decimal, Format, ReadError};
use crate::cli::limits;

/// The number of distinct cells at which a column's type is judged early.
const ENOUGH_TO_JUDGE: usize = 200;

/// What is known about the whole file.
pub struct Context<'a> {
    format: &'a Format,
    delimiter: u8,
    /// The decimal mark of the file's first rows, if they agree on one, and whether some comma in
    /// them can be nothing else.
    decimal: Option<Decimal>,
    has_decimal_comma: bool,
    /// For each `--missing` marker, its value if it is a number, and whether a cell has matched it.
    markers: Vec<(Option<f64>, AtomicBool)>,
}

impl<'a> Context<'a> {
    pub fn new(format: &'a Format, delimiter: u8, sample: &[Record]) -> Self {
        let cells = Vec::from_iter(sample.iter().filter(|row| !row.is_remark(0)).flat_map(Record::texts));
        let has_decimal_comma =
            matches!(count_marks(cells.iter().filter(|it| as_list(it).is_none())), (0, 1..));
        let decimal = match count_marks(cells) {
            (1.., 0) => Some(Decimal::Point),
            (points, commas) => (points == 0 && commas > 0).then_some(Decimal::Comma),
        };
        let markers =
            format.missing.iter().map(|marker| (any_number(marker), AtomicBool::new(false))).collect();
        Self { format, delimiter, decimal, has_decimal_comma, markers }
    }

    /// A warning for each `--missing` marker that no cell has matched.
    pub fn unused_markers(&self) -> impl Iterator<Item = String> {
        let unused =
            self.format.missing.iter().zip(&self.markers).filter(|it| !it.1.1.load(Ordering::Relaxed));
        unused.map(|(text, _)| format!("--missing {} matches no cell of the columns used.", quoted(text)))
    }

    /// Whether a cell is missing. If it has a `value`, any spelling of a marker's value is.
    fn is_missing(&self, text: &str, value: Option<f64>) -> bool {
        let matching = self
            .format
            .missing
            .iter()
            .zip(&self.markers)
            .filter(|(marker, (number, _))| *marker == text || (value.is_some() && *number == value));
        matching.map(|(_, (_, is_used))| is_used.store(true, Ordering::Relaxed)).count() > 0
            || (is_missing_marker(text) && !self.format.not_missing.iter().any(|kept| kept == text))
    }
}

/// The refusal of a word among numbers.
pub fn not_a_number(column: &str, text: &str, line: u64) -> ReadError {
    let reason = "is not a number, though most of the column is numeric. Mend the cell, or use --missing if it marks \
                  a missing value, --decimal if it has another decimal mark, or factor() if it holds categories";
    ReadError::cell(column, text, line, reason)
}

/// A distinct cell.
struct Entry {
    text: String,
    first_line: u64,
    count: usize,
}

/// A column being read.
pub struct ColumnBuilder<'a> {
    request: &'a Request,
    position: usize,
    context: &'a Context<'a>,
    index: HashMap<Box<[u8]>, u32>,
    entries: Vec<Entry>,
    entry_bytes: usize,
    codes: Vec<u32>,
    /// Once the column has proved numeric, these take the dictionary's place.
    parsed: Option<(Decimal, Vec<f64>)>,
}

impl<'a> ColumnBuilder<'a> {
    pub fn new(request: &'a Request, position: usize, context: &'a Context<'a>) -> Self {
        let (index, entries, entry_bytes, codes, parsed) = Default::default();
        Self { request, position, context, index, entries, entry_bytes, codes, parsed }
    }

    /// The numbers of eight bytes that `rows` take. Sorting a distinct text takes far more than keeping it.
    pub fn held(&self, rows: usize) -> usize {
        rows + 48 * self.entries.len() + 2 * self.entry_bytes
    }

    /// Adds the column's cell in each of `rows`.
    pub fn extend(&mut self, rows: &[Record]) -> Result<(), ReadError> {
        let position = self.position;
        let mut cells = rows.iter().map(|row| (row.cell(position).trim_ascii(), row.line));
        while self.parsed.is_none() {
            let Some((cell, line)) = cells.next() else { return Ok(()) };
            if let Some(&code) = self.index.get(cell) {
                self.entries[code as usize].count += 1;
                self.codes.push(code);
                continue;
            }
            if self.entries.len() == limits::LEVELS {
                return Err(ReadError::TooManyLevels { column: quoted(&self.request.name) });
            }
            self.codes.push(self.entries.len() as u32);
            self.index.insert(cell.into(), self.entries.len() as u32);
            self.entries.push(Entry { text: clean(cell), first_line: line, count: 1 });
            self.entry_bytes += cell.len();
            if self.entries.len() == ENOUGH_TO_JUDGE && !self.request.is_category && self.is_mostly_numeric()
            {
                (self.parsed, self.codes) = (Some(self.parse()?), Vec::new());
            }
        }
        let Some((decimal, mut numbers)) = self.parsed.take() else { return Ok(()) };
        for (cell, line) in cells {
            numbers.push(match decimal.parse_plain(cell) {
                Some(number) if self.context.markers.iter().all(|marker| marker.0 != Some(number)) => number,
                _ => self.number(&clean(cell), decimal, line)?,
            });
        }
        self.parsed = Some((decimal, numbers));
        Ok(())
    }

    /// The finished column.
    pub fn finish(
        mut self,
        lines: &Numbering,
        warnings: &mut Vec<String>,
    ) -> Result<Column<'static>, ReadError> {
        if self.parsed.is_none() && self.is_mostly_numeric() && !self.keeps_text() {
            self.parsed = Some(self.parse()?);
        }
        let name = quoted(&self.request.name);
        if let Some((_, numbers)) = self.parsed {
            warnings.extend(doubts::of_numbers(&numbers, &name));
            return Ok(Column::Numbers(numbers.into()));
        }
        let labels = Vec::from_iter(self.entries.iter().map(|it| self.is_value(it).then_some(&*it.text)));
        let is_usual = |it: &&Entry| !it.text.is_empty() && is_missing_marker(&it.text) && !self.is_value(it);
        let markers = list(self.entries.iter().filter(is_usual).map(|entry| quoted(&entry.text)));
        let note = format!("In column {name}, {markers} counts as missing; --not-missing makes it a level.");
        let factor = Factor::from_labels(&labels, std::mem::take(&mut self.codes));
        warnings.extend((!markers.is_empty()).then_some(note));
        warnings.extend(doubts::equal_numbers(&factor.levels, &name));
        if !self.request.is_declared {
            warnings.extend(doubts::of_factor(&factor, &self.request.name, lines)?);
        }
        Ok(Column::Levels(factor))
    }

    fn is_value(&self, Entry { text, .. }: &Entry) -> bool {
        let may_match = !self.context.markers.is_empty() && !is_code(text);
        !self.context.is_missing(text, may_match.then(|| any_number(text)).flatten())
    }

    fn values(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| self.is_value(entry))
    }

    /// A few words may fill most rows of a numeric column, as when they stand for "not measured".
    fn is_mostly_numeric(&self) -> bool {
        let (numbers, texts): (Vec<_>, Vec<_>) = self.values().partition(|entry| is_number(&entry.text));
        let rows = |entries: &[&Entry]| entries.iter().map(|entry| entry.count).sum::<usize>();
        rows(&numbers) > rows(&texts) || numbers.len() > FEW_LEVELS * texts.len().max(1)
    }

    /// A category is its text wherever numbers would lose some of it, or would merge two spellings.
    fn keeps_text(&self) -> bool {
        let Request { is_category, is_declared, .. } = *self.request;
        let mut words = self.values().filter(|it| !is_number(&it.text));
        if !is_category || words.any(|it| is_declared || !is_label(it.text.as_bytes())) {
            return is_category && is_declared;
        }
        let mut spellings = HashMap::default();
        let clashes =
            |text| spellings.insert(any_number(text).map(f64::to_bits), text).is_some_and(|it| it != text);
        let texts = || self.values().map(|entry| entry.text.as_str()).filter(|text| is_number(text));
        self.decimal().is_err() || texts().any(is_code) || texts().any(clashes)
    }

    /// The column's own cells decide its decimal mark, and the rest of the file breaks a tie.
    fn decimal(&self) -> Result<Decimal, ReadError> {
        let Context { format, delimiter, decimal: elsewhere, has_decimal_comma, .. } = *self.context;
        let values = Vec::from_iter(self.values());
        let refusal =
            |it: &Entry, reason| ReadError::cell(&self.request.name, &it.text, it.first_line, reason);
        // Surveys write several answers in order, or at least with codes that also stand alone.
        let is_answer =
            |code: u8| values.iter().take(ENOUGH_TO_JUDGE).any(|entry| entry.text.parse() == Ok(code));
        let is_list = |entry: &&&Entry| as_list(&entry.text).is_some_and(|(a, b)| a < b || is_answer(b));
        let with_comma = || values.iter().filter(|entry| entry.text.contains(','));
        let may_be_lists =
            format.decimal.is_none() && !has_decimal_comma && with_comma().all(|it| is_list(&it));
        if let Some(first) = with_comma().next().filter(|_| may_be_lists) {
            return Err(refusal(
                first,
                "may be a number or a list of codes; use --decimal comma, or factor()",
            ));
        }
        let (points, commas) = count_marks(values.iter().map(|entry| &entry.text));
        if format.decimal.is_some() || points + commas > 0 {
            return Ok(format.decimal.unwrap_or(if commas > points {
                Decimal::Comma
            } else {
                Decimal::Point
            }));
        }
        // What is left has no mark, or is like `1,234`.
        let is_ambiguous = |it: &&&Entry| matches!(readings(&it.text), [Some(a), Some(b)] if a != b);
        let Some(first) = values.iter().find(is_ambiguous) else {
            return Ok(elsewhere.unwrap_or(Decimal::Point));
        };
        let has_integers = values.iter().any(|it| is_number(&it.text) && !is_ambiguous(&it));
        let settled = match elsewhere {
            _ if first.text.contains(',') => elsewhere,
            // A point is a decimal mark, unless the file has the signs of a place where it groups thousands.
            Some(Decimal::Comma) if delimiter != b',' => None,
            None if delimiter == b';' && has_integers => None,
            _ => Some(Decimal::Point),
        };
        let reason = "may have a decimal mark or a thousands separator; name the mark with --decimal point or --decimal comma";
        settled.ok_or_else(|| refusal(first, reason))
    }

    fn number(&self, text: &str, decimal: Decimal, line: u64) -> Result<f64, ReadError> {
        match decimal.parse(text) {
            // `totals` refuses a label whose row is no total.
            value if self.context.is_missing(text, value) || is_label(text.as_bytes()) => Ok(f64::NAN),
            Some(number) if number.is_finite() => Ok(number),
            Some(_) => Err(ReadError::cell(&self.request.name, text, line, "is not a finite number")),
            None => Err(not_a_number(&self.request.name, text, line)),
        }
    }

    fn parse(&self) -> Result<(Decimal, Vec<f64>), ReadError> {
        let decimal = self.decimal()?;
        let number = |it: &Entry| self.number(&it.text, decimal, it.first_line);
        let distinct = self.entries.iter().map(number).collect::<Result<Vec<f64>, _>>()?;
        Ok((decimal, self.codes.iter().map(|&code| distinct[code as usize]).collect()))
    }
}
