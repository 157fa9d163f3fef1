//! Walks the records below the header. Each is a row of data, an aside or a refusal.

use pncrit::formula::wording::{count, quoted};

use super::records::Record;
use super::totals::{Label, is_label};
use super::{ReadError, Reader};

/// The size of a batch: enough to be worth a thread's while, and small enough to stay in the cache.
const BATCH_BYTES: usize = 1 << 18;

/// A line that is not data: a comment, of which the start is kept, or else the header.
pub struct Aside {
    pub line: u64,
    pub rows_above: usize,
    pub comment: Option<String>,
}

impl Reader<'_> {
    /// Refills `batch` with rows of data, and says whether more follow.
    pub(super) fn fill(&mut self, batch: &mut Vec<Record>) -> Result<bool, ReadError> {
        let (mut filled, mut size) = (0, 0);
        while size < BATCH_BYTES {
            batch.resize_with(batch.len().max(filled + 1), Record::default);
            match self.sample.next() {
                Some(sampled) => batch[filled] = sampled,
                None if self.rest.next(&mut batch[filled])? => {}
                None => break,
            }
            size += batch[filled].bytes.len() + size_of::<Record>();
            filled += usize::from(self.accept(&batch[filled])?);
        }
        batch.truncate(filled);
        Ok(size >= BATCH_BYTES)
    }

    /// Takes note of a record, and says whether it is data.
    #[inline]
    fn accept(&mut self, record: &Record) -> Result<bool, ReadError> {
        let (header, line, found) = (&self.header, record.line, record.width());
        let (width, is_header) = (header.names.len(), header.is_repeated_by(record));
        // A row may lack unnamed cells at its end, or have empty ones to spare.
        let fits = header.names.iter().skip(found).all(String::is_empty)
            && (width..found).all(|extra| record.text(extra).is_empty());
        // No cell of a sampler's file starts with `# `, and nor does one in a lone column of numbers.
        let has_comments = self.format.is_from_sampler || (width == 1 && header.heads_numbers);
        let is_comment = record.is_remark(width) || (has_comments && record.bytes.starts_with(b"# "));
        if line < header.body
            || is_comment
            || (is_header && header.heads_numbers)
            || (!fits && record.is_blank())
        {
            let comment = (!is_header).then(|| record.start());
            self.asides.extend((!record.is_blank()).then_some(Aside {
                line,
                rows_above: self.rows,
                comment,
            }));
            return Ok(false);
        }
        if !fits {
            let (found, expected) = (count(found, "cell"), count(width, "column"));
            return Err(ReadError::Ragged { line, found, expected, text: quoted(&record.start()) });
        }
        let delimiters = || memchr::memchr_iter(self.rest.delimiter, &record.bytes).count() as u64;
        if is_header {
            self.doubt(line, "equals the header. No column is numeric, so it counts as data.");
        } else if record.breaks > 0 && delimiters() >= (record.breaks + 1) * (width as u64 - 1) {
            self.doubt(line, "opens a quote around what look like further rows, and they count as one.");
        }
        if let Some(position) = record.cells().position(is_label) {
            self.labels.push(Label { row: self.rows, position, text: record.text(position) });
        }
        self.table.numbering.push(self.rows, line);
        self.rows += 1;
        Ok(true)
    }

    /// Warns of the first line of each kind.
    fn doubt(&mut self, line: u64, doubt: &str) {
        if !self.table.warnings.iter().any(|warning| warning.ends_with(doubt)) {
            self.table.warnings.push(format!("Line {line} {doubt}"));
        }
    }
}
