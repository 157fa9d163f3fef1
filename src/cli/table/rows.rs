//! Walks the rows below the header, and gathers the needed cells of those that are data.

use std::io::Read;
use std::ops::Range;

use super::number::is_number;
use super::records::{Record, Records};
use super::{Header, Lines, TableError};
use crate::cli::wording::{count, quoted};

/// The size of a batch: enough to be worth a thread's while, and small enough to stay in the cache.
const BATCH_BYTES: usize = 1 << 18;

/// Some consecutive rows.
#[derive(Default)]
pub struct Batch {
    bytes: Vec<u8>,
    /// For each needed column, the place of its cell in each row.
    cells: Vec<Vec<Range<usize>>>,
    lines: Vec<u64>,
}

impl Batch {
    /// The cells of a needed column, each with its line.
    pub fn column(&self, column: usize) -> impl Iterator<Item = (&[u8], u64)> {
        self.cells[column].iter().zip(&self.lines).map(|(range, &line)| (&self.bytes[range.clone()], line))
    }
}

/// What has been learnt of the rows so far.
#[derive(Default)]
pub struct Census {
    /// The number of rows of data.
    pub rows: usize,
    /// Their lines.
    pub lines: Lines,
    /// The rows that CmdStan wrote before its sampler had adapted.
    pub warm_ups: Vec<Range<usize>>,
    /// What the user should know.
    pub warnings: Vec<String>,
    has_swallowed_rows: bool,
    rows_above_last_header: usize,
}

/// The rows of a table that have yet to be read.
pub struct Rows<R> {
    header: Header,
    delimiter: u8,
    /// The positions of the needed columns.
    positions: Vec<usize>,
    /// The first rows, which were read to find the header, and how many have been passed on.
    sample: (Vec<Record>, usize),
    rest: Records<R>,
    /// The latest row is held back until the next is seen, since the last may hold totals.
    held: Option<Record>,
    previous: Record,
    /// What has been learnt so far.
    pub census: Census,
}

impl<R: Read> Rows<R> {
    /// The rows of `sample`, then the `rest`.
    pub fn new(
        header: Header,
        delimiter: u8,
        positions: Vec<usize>,
        sample: Vec<Record>,
        rest: Records<R>,
    ) -> Self {
        let (held, previous, census) = Default::default();
        Self { header, delimiter, positions, sample: (sample, 0), rest, held, previous, census }
    }

    /// Refills `batch`, and says whether more rows follow.
    pub fn fill(&mut self, batch: &mut Batch) -> Result<bool, TableError> {
        batch.bytes.clear();
        batch.lines.clear();
        batch.cells.resize(self.positions.len(), Vec::new());
        batch.cells.iter_mut().for_each(Vec::clear);
        let mut next = Record::default();
        while batch.bytes.len() < BATCH_BYTES {
            if !self.read(&mut next)? {
                self.finish(batch)?;
                return Ok(false);
            }
            if self.is_data(&next)
                && let Some(held) = self.held.replace(std::mem::take(&mut next))
            {
                self.accept(&held, batch)?;
                next = std::mem::replace(&mut self.previous, held);
            }
        }
        Ok(true)
    }

    fn read(&mut self, record: &mut Record) -> Result<bool, TableError> {
        let (sample, passed) = &mut self.sample;
        let Some(sampled) = sample.get(*passed) else { return self.rest.next(record) };
        record.clone_from(sampled);
        *passed += 1;
        Ok(true)
    }

    /// Files that were joined end to end repeat their header, and CmdStan may save its warm-up between
    /// a header and a remark.
    fn is_data(&mut self, record: &Record) -> bool {
        let rows_above = self.census.rows + usize::from(self.held.is_some());
        if record.is_remark(self.header.width()) {
            if record.bytes.starts_with(b"# Adaptation terminated") {
                self.census.warm_ups.push(self.census.rows_above_last_header..rows_above);
            }
            return false;
        }
        let is_header =
            record.width() > 1 && self.header.record.as_ref().is_some_and(|it| it.bytes == record.bytes);
        if is_header {
            self.census.rows_above_last_header = rows_above;
        }
        !is_header
    }

    fn accept(&mut self, record: &Record, batch: &mut Batch) -> Result<(), TableError> {
        let (found, width, census) = (record.width(), self.header.width(), &mut self.census);
        if found < self.header.named_width() || (width..found).any(|extra| !record.text(extra).is_empty()) {
            let text = quoted(&String::from_utf8_lossy(&record.bytes));
            let (found, expected) = (count(found, "cell"), count(width, "column"));
            return Err(TableError::Ragged { line: record.line, found, expected, text });
        }
        if record.breaks > 0 && !census.has_swallowed_rows {
            let delimiters = memchr::memchr_iter(self.delimiter, &record.bytes).count() as u64;
            if delimiters >= (record.breaks + 1) * (width as u64 - 1) {
                let (first, last) = (record.line, record.line + record.breaks);
                census
                    .warnings
                    .push(format!("Lines {first} to {last} are inside one pair of quotes, and are one row."));
                census.has_swallowed_rows = true;
            }
        }
        let start = batch.bytes.len();
        for (cells, &position) in batch.cells.iter_mut().zip(&self.positions) {
            let range = record.range(position);
            cells.push(start + range.start..start + range.end);
        }
        batch.bytes.extend_from_slice(&record.bytes);
        batch.lines.push(record.line);
        census.lines.push(census.rows, record.line);
        census.rows += 1;
        Ok(())
    }

    fn finish(&mut self, batch: &mut Batch) -> Result<(), TableError> {
        let Some(last) = self.held.take() else { return Ok(()) };
        let Some(label) = self.totals_label(&last) else { return self.accept(&last, batch) };
        self.census
            .warnings
            .push(format!("Line {} is a row of totals ({label}) and was left out.", last.line));
        Ok(())
    }

    /// The word that marks `last` as a row of totals, unless rows above use it as a value.
    fn totals_label(&self, last: &Record) -> Option<String> {
        const LABELS: [&str; 6] = ["total", "totals", "grand total", "sum", "summe", "gesamt"];
        let (position, label) =
            last.texts().enumerate().find(|(_, text)| !text.is_empty() && !is_number(text))?;
        let mut above = self.sample.0.iter().chain([&self.previous]).filter(|row| row.line < last.line);
        let is_label = LABELS.contains(&label.trim_end_matches(':').to_lowercase().as_str());
        (is_label && !above.any(|row| row.text(position) == label)).then(|| quoted(&label))
    }
}
