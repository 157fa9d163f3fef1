//! Splits decoded text into rows of cells, each with its line number.

use csv_core::ReadFieldResult;
use pncrit::formula::Memory;
use unicode_normalization::UnicodeNormalization;

use super::ReadError;
use super::decode::Decoded;
use super::number::is_number;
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
    pub starts_with_quote: bool,
}

/// A cell as a person reads it: without padding, and with each space and accented letter spelled one way.
pub fn clean(cell: &[u8]) -> String {
    let is_padding = |c: char| c.is_whitespace() || matches!(c, '\0' | '\u{1a}' | '\u{200b}' | '\u{feff}');
    let text = String::from_utf8_lossy(cell);
    let text = text.trim_matches(is_padding);
    // Quotes that follow a space are left on by the splitter.
    let unquoted = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let text = unquoted.map_or(text, |inner| inner.trim_matches(is_padding));
    if text.is_ascii() { text.to_owned() } else { text.replace(['\u{a0}', '\u{202f}'], " ").nfc().collect() }
}

impl Record {
    /// The number of cells.
    pub fn width(&self) -> usize {
        self.ends.len()
    }

    /// A cell as it stands, which is empty past the end of the row.
    #[inline]
    pub fn cell(&self, position: usize) -> &[u8] {
        let Some(&end) = self.ends.get(position) else { return &[] };
        &self.bytes[position.checked_sub(1).map_or(0, |before| self.ends[before] + 1)..end]
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.width()).map(|position| self.cell(position))
    }

    /// As much of it as a message or a setting needs.
    pub fn start(&self) -> String {
        String::from_utf8_lossy(&self.bytes[..self.bytes.len().min(80)]).into_owned()
    }

    /// The numbers of eight bytes that it takes, with the copies that are made of it.
    pub fn held(&self) -> f64 {
        self.bytes.len() as f64 / 2.0 + 8.0 * self.ends.len() as f64
    }

    pub fn text(&self, position: usize) -> String {
        clean(self.cell(position))
    }

    pub fn texts(&self) -> impl Iterator<Item = String> {
        self.cells().map(clean)
    }

    pub fn has_number(&self) -> bool {
        self.texts().any(|text| is_number(&text))
    }

    /// Whether the line is no row of a table of `width` columns: a `#` line or an empty one of another
    /// width, a Markdown fence, or Excel's note of the separator.
    #[inline]
    pub fn is_remark(&self, width: usize) -> bool {
        match self.bytes[..] {
            [] | [b'#', ..] => self.width() != width,
            [b'`', b'`', b'`', ..] => self.width() == 1,
            _ => self.line == 1 && self.bytes.starts_with(b"sep="),
        }
    }

    pub fn is_blank(&self) -> bool {
        self.texts().all(|text| text.is_empty())
    }

    /// Makes each run of spaces one delimiter.
    fn close_up(&mut self) {
        let spaced = std::mem::replace(self, Self { bytes: Vec::new(), ends: Vec::new(), ..*self });
        for cell in spaced.cells().filter(|cell| !cell.is_empty()) {
            self.bytes.extend_from_slice(cell);
            // NumPy's `# ` belongs to the first name.
            self.ends.extend((self.bytes != b"#").then_some(self.bytes.len()));
            self.bytes.push(b' ');
        }
        self.bytes.pop();
        self.ends.resize(self.width().max(1), self.bytes.len());
    }
}

/// The rows of a text.
pub struct Records {
    text: Decoded,
    memory: Memory,
    pub delimiter: u8,
    splitter: csv_core::Reader,
    lines_read: u64,
}

impl Records {
    /// Splits `text`, which starts after `lines_above` lines of the file.
    pub fn new(text: Decoded, delimiter: u8, lines_above: u64, memory: Memory) -> Self {
        let line_end = csv_core::Terminator::Any(b'\n');
        let splitter = csv_core::ReaderBuilder::new().delimiter(delimiter).terminator(line_end).build();
        Self { text, memory, delimiter, splitter, lines_read: lines_above }
    }

    /// Fills `record` with the next one, and says whether there was one.
    pub fn next(&mut self, record: &mut Record) -> Result<bool, ReadError> {
        let text @ &[first, ..] = self.text.peek()? else { return Ok(false) };
        record.bytes.clear();
        record.ends.clear();
        (record.line, record.breaks, record.starts_with_quote) = (self.lines_read + 1, 0, first == b'"');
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
        if self.delimiter == b' ' {
            record.close_up();
        }
        Ok(true)
    }

    fn split_quoted(&mut self, record: &mut Record) -> Result<(), ReadError> {
        let (mut piece, first_line) = ([0; 256], self.splitter.line());
        loop {
            let text = self.text.peek()?;
            // Every line ends in a break, so only an open quote lets a row run into the end of the text.
            (!text.is_empty()).ok_or(ReadError::UnclosedQuote { line: record.line })?;
            if record.bytes.len() > limits::ROW_BYTES {
                let hint =
                    if self.splitter.line() > first_line { "; is a quote left open there?" } else { "" };
                return Err(ReadError::LongRow { line: record.line, hint });
            }
            self.memory.admit(record.held(), || format!("the row on line {}", record.line))?;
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
