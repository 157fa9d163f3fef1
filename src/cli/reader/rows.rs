//! Walks the records below the header. Each is a row of data, an aside or a refusal.

use std::ops::Range;

use pncrit::formula::Numbering;
use pncrit::formula::wording::{count, quoted};

use super::records::{Record, Records};
use super::totals::{Label, is_label};
use super::{Header, ReadError};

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

/// A line that is not data: a comment, or else the header.
pub struct Aside {
    pub line: u64,
    pub rows_above: usize,
    /// The start of its text.
    pub comment: Option<String>,
    /// Whether it stands below the first header.
    pub is_in_table: bool,
}

/// The rows of a table, and what has been learnt of those read so far.
pub struct Rows {
    delimiter: u8,
    /// The first records, which were read to find the header, and then the rest.
    sample: std::vec::IntoIter<Record>,
    rest: Records,
    pub count: usize,
    pub numbering: Numbering,
    pub asides: Vec<Aside>,
    /// The cells that may mark their rows as totals.
    pub labels: Vec<Label>,
    pub warnings: Vec<String>,
    /// Each of these doubts is raised once: rows inside a quote, and a row that equals the header.
    has_warned: [bool; 2],
}

impl Rows {
    /// The rows of `sample` that are below the `header`, then the `rest`.
    pub fn new(
        header: &Header,
        delimiter: u8,
        mut sample: Vec<Record>,
        rest: Records,
        warnings: Vec<String>,
    ) -> Self {
        let (count, asides, labels, has_warned) = Default::default();
        let (below, numbering) = (sample.split_off(header.body).into_iter(), Numbering::lines());
        let mut rows =
            Self { delimiter, sample: below, rest, count, numbering, asides, labels, warnings, has_warned };
        sample.iter().for_each(|record| rows.set_aside(record, header, false));
        rows
    }

    /// The numbers of eight bytes that its notes take.
    pub fn held(&self) -> f64 {
        16.0 * (self.asides.len() + self.labels.len()) as f64
    }

    /// Refills `batch` with the cells at `positions`, and says whether more rows follow.
    pub fn fill(
        &mut self,
        batch: &mut Batch,
        header: &Header,
        positions: &[usize],
    ) -> Result<bool, ReadError> {
        batch.bytes.clear();
        batch.lines.clear();
        batch.cells.resize(positions.len(), Vec::new());
        batch.cells.iter_mut().for_each(Vec::clear);
        let width = header.names.len();
        // A row may leave off the unnamed columns at its end.
        let least = header.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let (mut record, mut size) = (Record::default(), 0);
        while size < BATCH_BYTES {
            match self.sample.next() {
                Some(sampled) => record = sampled,
                None if self.rest.next(&mut record)? => {}
                None => return Ok(false),
            }
            size += record.bytes.len() + 1;
            let (found, line) = (record.width(), record.line);
            let fits = found >= least && (width..found).all(|extra| record.text(extra).is_empty());
            let is_header = repeats(&record, header);
            // A lone column of numbers has no `# ` cell, so there such a line is a comment after all.
            let is_comment = record.is_remark(width)
                || (width == 1 && header.heads_numbers && record.bytes.starts_with(b"# "));
            if is_comment || (is_header && header.heads_numbers) || (!fits && record.is_blank()) {
                self.set_aside(&record, header, true);
                continue;
            }
            if !fits {
                let text = quoted(&String::from_utf8_lossy(&record.bytes));
                return Err(ReadError::Ragged {
                    line,
                    found: count(found, "cell"),
                    expected: count(width, "column"),
                    text,
                });
            }
            if is_header && !std::mem::replace(&mut self.has_warned[1], true) {
                self.warnings.push(format!(
                    "Line {line} equals the header. No column is numeric, so it counts as data."
                ));
            }
            let delimiters = || memchr::memchr_iter(self.delimiter, &record.bytes).count() as u64;
            if record.breaks > 0
                && delimiters() >= (record.breaks + 1) * (width as u64 - 1)
                && !std::mem::replace(&mut self.has_warned[0], true)
            {
                let last = line + record.breaks;
                self.warnings
                    .push(format!("Lines {line} to {last} are inside one pair of quotes, and are one row."));
            }
            if let Some(position) = record.cells().position(is_label) {
                self.labels.push(Label { row: self.count, position, text: record.text(position) });
            }
            let start = batch.bytes.len();
            for (cells, &position) in batch.cells.iter_mut().zip(positions) {
                let range = record.range(position);
                cells.push(start + range.start..start + range.end);
            }
            batch.bytes.extend_from_slice(&record.bytes);
            batch.lines.push(line);
            self.numbering.push(self.count, line);
            self.count += 1;
        }
        Ok(true)
    }

    fn set_aside(&mut self, record: &Record, header: &Header, is_in_table: bool) {
        let start = || String::from_utf8_lossy(&record.bytes[..record.bytes.len().min(64)]).into_owned();
        let comment = (!repeats(record, header)).then(start);
        if !record.is_blank() {
            self.asides.push(Aside { line: record.line, rows_above: self.count, comment, is_in_table });
        }
    }
}

/// Files that were joined end to end repeat their header, each with any byte-order mark.
fn repeats(record: &Record, header: &Header) -> bool {
    header.record.as_ref().is_some_and(|it| it.bytes == record.bytes.trim_prefix("\u{feff}".as_bytes()))
}
