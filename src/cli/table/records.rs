//! Splits decoded text into rows of cells, each with its line number.

use std::io::Read;
use std::ops::Range;

use csv_core::ReadFieldResult;
use unicode_normalization::UnicodeNormalization;

use super::TableError;
use super::decode::Decoded;
use crate::cli::limits;

/// One row of the file.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// The cells, unquoted but not trimmed, with a delimiter between them.
    pub bytes: Vec<u8>,
    /// Where each cell ends.
    ends: Vec<usize>,
    /// The line on which the row starts.
    pub line: u64,
    /// The line breaks inside its cells.
    pub breaks: u64,
}

/// A cell as a person reads it: without padding, and with each accented letter spelled one way.
pub fn clean(cell: &[u8]) -> String {
    let is_padding = |c: char| c.is_whitespace() || matches!(c, '\0' | '\u{1a}' | '\u{200b}' | '\u{feff}');
    let text = String::from_utf8_lossy(cell);
    let text = text.trim_matches(is_padding);
    // Quotes that follow a space are left on by the splitter.
    let unquoted = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let text = unquoted.map_or(text, |inner| inner.trim_matches(is_padding));
    if text.is_ascii() { text.to_owned() } else { text.nfc().collect() }
}

/// Whether a line is a Markdown fence or Excel's note of the separator.
pub fn is_decoration(line: &[u8]) -> bool {
    line.starts_with(b"```") || line.starts_with(b"sep=")
}

impl Record {
    /// The number of cells.
    pub fn width(&self) -> usize {
        self.ends.len()
    }

    /// Where in `bytes` a cell is.
    #[inline]
    pub fn range(&self, position: usize) -> Range<usize> {
        position.checked_sub(1).map_or(0, |before| self.ends[before] + 1)..self.ends[position]
    }

    /// A cleaned cell, which is empty past the end of the row.
    pub fn text(&self, position: usize) -> String {
        if position < self.width() { clean(&self.bytes[self.range(position)]) } else { String::new() }
    }

    /// The cleaned cells.
    pub fn texts(&self) -> impl Iterator<Item = String> {
        (0..self.width()).map(|position| self.text(position))
    }

    /// Whether the row is a comment or decoration in a table of `width` columns. A cell such as
    /// `#1` or `#N/A` may start a row of data.
    #[inline]
    pub fn is_remark(&self, width: usize) -> bool {
        match self.bytes[..] {
            [b'#'] | [b'#', b' ', ..] => true,
            [b'#', ..] => self.width() != width,
            _ => is_decoration(&self.bytes),
        }
    }

    fn is_blank(&self) -> bool {
        !self.bytes.iter().any(u8::is_ascii_alphanumeric) && self.texts().all(|text| text.is_empty())
    }

    /// Makes each run of spaces one delimiter.
    fn close_up(&mut self) {
        let spaced =
            Self { bytes: std::mem::take(&mut self.bytes), ends: std::mem::take(&mut self.ends), ..*self };
        for range in
            (0..spaced.width()).map(|position| spaced.range(position)).filter(|range| !range.is_empty())
        {
            self.bytes.extend_from_slice(&spaced.bytes[range]);
            self.ends.push(self.bytes.len());
            self.bytes.push(b' ');
        }
        self.bytes.pop();
    }
}

/// The rows of a text.
pub struct Records<R> {
    text: Decoded<R>,
    delimiter: u8,
    splitter: csv_core::Reader,
    lines_read: u64,
}

impl<R: Read> Records<R> {
    /// Splits `text`, which starts after `lines_above` lines of the file.
    pub fn new(text: Decoded<R>, delimiter: u8, lines_above: u64) -> Self {
        let line_end = csv_core::Terminator::Any(b'\n');
        let splitter = csv_core::ReaderBuilder::new().delimiter(delimiter).terminator(line_end).build();
        Self { text, delimiter, splitter, lines_read: lines_above }
    }

    /// Fills `record` with the next row that is not blank, and says whether there was one.
    pub fn next(&mut self, record: &mut Record) -> Result<bool, TableError> {
        loop {
            let text = self.text.peek()?;
            if text.is_empty() {
                return Ok(false);
            }
            record.bytes.clear();
            record.ends.clear();
            (record.line, record.breaks) = (self.lines_read + 1, 0);
            // A line without quotes is split several times faster by searching than byte by byte.
            match memchr::memchr2(b'\n', b'"', text).filter(|&end| text[end] == b'\n') {
                Some(end) => {
                    record.bytes.extend_from_slice(&text[..end]);
                    record.ends.extend(memchr::memchr_iter(self.delimiter, &text[..end]));
                    record.ends.push(end);
                    self.text.consume(end + 1);
                }
                None => self.split_quoted(record)?,
            }
            self.lines_read += 1 + record.breaks;
            if !record.is_blank() {
                if self.delimiter == b' ' {
                    record.close_up();
                }
                return Ok(true);
            }
        }
    }

    fn split_quoted(&mut self, record: &mut Record) -> Result<(), TableError> {
        let (mut piece, first_line) = ([0; 256], self.splitter.line());
        loop {
            let text = self.text.peek()?;
            // Every line ends in a break, so only an open quote lets a row run into the end of the text.
            if text.is_empty() || record.bytes.len() as u64 > limits::ROW_BYTES {
                return Err(TableError::UnclosedQuote { line: record.line });
            }
            let (outcome, read, written) = self.splitter.read_field(text, &mut piece);
            self.text.consume(read);
            record.bytes.extend_from_slice(&piece[..written]);
            if let ReadFieldResult::Field { record_end } = outcome {
                record.ends.push(record.bytes.len());
                if record_end {
                    record.breaks = self.splitter.line() - first_line - 1;
                    return Ok(());
                }
                record.bytes.push(self.delimiter);
            }
        }
    }
}
