//! Collects one column's cells and decides whether they are numbers or text.
//!
//! A column starts as a dictionary of its distinct cells, which keeps every spelling until there is
//! enough to judge by. One that proves numeric is from then on parsed as it is read.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashMap;
use pncrit::formula::wording::{list, quoted};
use pncrit::formula::{Column, Factor, Numbering, Request, is_missing_marker};

use super::doubts::{self, FEW_LEVELS};
use super::number::{Evidence, any_number, as_list, is_code, is_number};
use super::records::{Record, clean};
use super::totals::is_label;
use super::{Decimal, Format, ReadError};
use crate::cli::limits;

/// The number of distinct cells at which a column's type is judged early.
const ENOUGH_TO_JUDGE: usize = 200;

/// What is known about the whole file.
pub struct Context<'a> {
    pub format: &'a Format,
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
            Evidence::of(cells.iter().filter(|it| as_list(it).is_none())).unanimous() == Some(Decimal::Comma);
        let markers =
            format.missing.iter().map(|marker| (any_number(marker), AtomicBool::new(false))).collect();
        Self { format, delimiter, decimal: Evidence::of(cells).unanimous(), has_decimal_comma, markers }
    }

    pub fn unused_markers(&self) -> impl Iterator<Item = &str> {
        let markers = self.format.missing.iter().zip(&self.markers);
        markers.filter(|(_, (_, is_used))| !is_used.load(Ordering::Relaxed)).map(|(text, _)| text.as_str())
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

/// A distinct cell.
struct Entry {
    text: String,
    first_line: u64,
    count: usize,
}

/// A column being read.
pub struct ColumnBuilder<'a> {
    request: &'a Request,
    context: &'a Context<'a>,
    index: HashMap<Box<[u8]>, u32>,
    entries: Vec<Entry>,
    entry_bytes: usize,
    codes: Vec<u32>,
    /// Once the column has proved numeric, these take the dictionary's place.
    parsed: Option<(Decimal, Vec<f64>)>,
}

impl<'a> ColumnBuilder<'a> {
    pub fn new(request: &'a Request, context: &'a Context<'a>) -> Self {
        let (index, entries, entry_bytes, codes, parsed) = Default::default();
        Self { request, context, index, entries, entry_bytes, codes, parsed }
    }

    /// The numbers of eight bytes that `rows` take. Sorting a distinct text takes far more than keeping it.
    pub fn held(&self, rows: usize) -> f64 {
        (rows + 48 * self.entries.len() + 2 * self.entry_bytes) as f64
    }

    /// Adds cells, each with its line.
    pub fn extend<'c>(&mut self, cells: impl Iterator<Item = (&'c [u8], u64)>) -> Result<(), ReadError> {
        let mut cells = cells.map(|(cell, line)| (cell.trim_ascii(), line));
        while self.parsed.is_none() {
            let Some((cell, line)) = cells.next() else { return Ok(()) };
            if let Some(&code) = self.index.get(cell) {
                self.entries[code as usize].count += 1;
                self.codes.push(code);
                continue;
            }
            (self.entries.len() < limits::LEVELS)
                .ok_or_else(|| ReadError::TooManyLevels { column: self.name() })?;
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

    /// The values so far, if they are numbers.
    pub fn as_numbers(&self) -> Option<Cow<'_, [f64]>> {
        match &self.parsed {
            Some((_, numbers)) => Some(numbers.into()),
            None => self
                .is_mostly_numeric()
                .then(|| self.parse().ok())
                .flatten()
                .map(|(_, numbers)| numbers.into()),
        }
    }

    /// A code for each row's text, unless the text in `row` is missing or labels a total.
    pub fn codes_unless_label(&self, row: usize) -> Option<&[u32]> {
        let text = &self.entries[*self.codes.get(row)? as usize].text;
        (!is_label(text.as_bytes()) && !is_missing_marker(text)).then_some(&self.codes)
    }

    /// Whether text in the column is a mistake.
    pub fn must_be_numeric(&self) -> bool {
        self.parsed.is_some() || (!self.request.is_declared && self.is_mostly_numeric())
    }

    /// The finished column. Rows that are not `kept` do not count in what it is taken for.
    pub fn finish(
        mut self,
        kept: &[bool],
        numbering: &Numbering,
        warnings: &mut Vec<String>,
    ) -> Result<Column<'static>, ReadError> {
        self.codes
            .iter()
            .zip(kept)
            .filter(|it| !it.1)
            .for_each(|(&code, _)| self.entries[code as usize].count -= 1);
        if self.parsed.is_none() && self.is_mostly_numeric() && !self.keeps_text() {
            self.parsed = Some(self.parse()?);
        }
        if let Some((_, numbers)) = self.parsed {
            warnings.extend(doubts::of_numbers(&numbers, &quoted(&self.request.name)));
            return Ok(Column::Numbers(numbers.into()));
        }
        let labels =
            Vec::from_iter(self.entries.iter().map(|entry| self.is_value(entry).then_some(&*entry.text)));
        let usual = |it: &&Entry| {
            it.count > 0 && !it.text.is_empty() && is_missing_marker(&it.text) && !self.is_value(it)
        };
        let markers = list(self.entries.iter().filter(usual).map(|entry| quoted(&entry.text)));
        let name = self.name();
        let note = format!("In column {name}, {markers} counts as missing; --not-missing makes it a level.");
        warnings.extend((!markers.is_empty()).then_some(note));
        let factor = Factor::from_labels(&labels, std::mem::take(&mut self.codes));
        warnings.extend(doubts::equal_numbers(&factor.levels, &name));
        if !self.request.is_declared {
            warnings.extend(doubts::of_factor(&factor, &name, numbering)?);
        }
        Ok(Column::Levels(factor))
    }

    pub fn not_a_number(&self, text: &str, line: u64) -> ReadError {
        let advice = "Mend the cell, or use --missing if it marks a missing value, --decimal if it has another \
                      decimal mark, or factor() if the column holds categories";
        self.refusal(text, line, &format!("is not a number, though most of the column is numeric. {advice}"))
    }

    fn refusal(&self, text: &str, line: u64, reason: &str) -> ReadError {
        ReadError::Cell { line, column: self.name(), cell: quoted(text), reason: reason.into() }
    }

    fn name(&self) -> String {
        quoted(&self.request.name)
    }

    fn is_value(&self, Entry { text, count, .. }: &Entry) -> bool {
        let may_match = !self.context.markers.is_empty() && !is_code(text);
        *count > 0 && !self.context.is_missing(text, may_match.then(|| any_number(text)).flatten())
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
        let has_words = || self.values().any(|entry| !is_number(&entry.text));
        let mut spellings = HashMap::default();
        let loses_text = |Entry { text, .. }: &Entry| {
            let value = any_number(text).map(f64::to_bits);
            is_code(text) || spellings.insert(value, text.clone()).is_some_and(|other| other != *text)
        };
        match self.request {
            Request { is_category: false, .. } => false,
            Request { is_declared, .. } if has_words() => *is_declared,
            _ => self.decimal().is_err() || self.values().any(loses_text),
        }
    }

    /// The column's own cells decide its decimal mark, and the rest of the file breaks a tie.
    fn decimal(&self) -> Result<Decimal, ReadError> {
        let Context { format, delimiter, decimal: elsewhere, has_decimal_comma, .. } = *self.context;
        let values = Vec::from_iter(self.values());
        let evidence = Evidence::of(values.iter().map(|entry| &entry.text));
        // Surveys write several answers in order, or at least with codes that also stand alone.
        let is_answer =
            |code: u8| values.iter().take(ENOUGH_TO_JUDGE).any(|entry| entry.text.parse() == Ok(code));
        let is_list = |entry: &&&Entry| as_list(&entry.text).is_some_and(|(a, b)| a < b || is_answer(b));
        let with_comma = || values.iter().filter(|entry| entry.text.contains(','));
        if let Some(first) = with_comma().next()
            && format.decimal.is_none()
            && !has_decimal_comma
            && with_comma().all(|entry| is_list(&entry))
        {
            let reason = "may be a number or a list of codes; use --decimal comma for numbers, or factor() for categories";
            return Err(self.refusal(&first.text, first.first_line, reason));
        }
        if let Some(decimal) = format.decimal.or(evidence.majority()) {
            return Ok(decimal);
        }
        let Some(Entry { text, first_line, .. }) = evidence.first_ambiguous.map(|at| values[at]) else {
            return Ok(elsewhere.unwrap_or(Decimal::Point));
        };
        let settled = match elsewhere {
            _ if text.contains(',') => elsewhere,
            // A point is a decimal mark, unless the file has the signs of a place where it groups thousands.
            Some(Decimal::Comma) if delimiter != b',' => None,
            None if delimiter == b';' && evidence.has_integers => None,
            _ => Some(Decimal::Point),
        };
        let reason = "may have a decimal mark or a thousands separator; name the mark with --decimal point or --decimal comma";
        settled.ok_or_else(|| self.refusal(text, *first_line, reason))
    }

    fn number(&self, text: &str, decimal: Decimal, line: u64) -> Result<f64, ReadError> {
        match decimal.parse(text) {
            // `totals` refuses a label whose row is no total.
            value if self.context.is_missing(text, value) || is_label(text.as_bytes()) => Ok(f64::NAN),
            Some(number) if number.is_finite() => Ok(number),
            Some(_) => Err(self.refusal(text, line, "is not a finite number")),
            None => Err(self.not_a_number(text, line)),
        }
    }

    fn parse(&self) -> Result<(Decimal, Vec<f64>), ReadError> {
        let decimal = self.decimal()?;
        let number = |it: &Entry| {
            if it.count > 0 { self.number(&it.text, decimal, it.first_line) } else { Ok(f64::NAN) }
        };
        let distinct = self.entries.iter().map(number).collect::<Result<Vec<f64>, _>>()?;
        Ok((decimal, self.codes.iter().map(|&code| distinct[code as usize]).collect()))
    }
}
