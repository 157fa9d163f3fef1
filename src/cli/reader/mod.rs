//! Reads the columns that a command needs from a file, and accounts for every record in it.
//!
//! A file is streamed once: `unpack` opens an archive or a workbook, `decode` makes it UTF-8, `records`
//! splits it, `header` finds where the table starts, `rows` walks the rows, `column` decides what each
//! column holds, and `totals` finds the rows that only sum others.

mod column;
mod decode;
mod delimiter;
mod doubts;
mod error;
mod header;
mod number;
mod records;
mod rows;
#[cfg(test)]
mod tests;
mod totals;
mod unpack;

use std::io::Read;

use column::{ColumnBuilder, Context};
pub use error::ReadError;
pub use header::{Header, Side};
pub use number::Decimal;
use pncrit::formula::wording::count;
use pncrit::formula::{Memory, Numbering, Place, Request, Table, find_column};
use rayon::prelude::*;
use records::{Record, Records};
pub use rows::Aside;

/// The rows, remarks apart, from which the header and the decimal mark are judged.
const SAMPLE_ROWS: usize = 40;

/// The most remarks that may stand above a header.
const SAMPLE_REMARKS: usize = 1_000;

/// What the user has said about a file. Whatever is left open is worked out from the file.
#[derive(Clone, Debug, Default)]
pub struct Format {
    /// The byte between cells. A space stands for any run of spaces.
    pub delimiter: Option<u8>,
    pub decimal: Option<Decimal>,
    pub encoding: Option<&'static encoding_rs::Encoding>,
    /// A workbook's sheet, by name or by number from 1.
    pub sheet: Option<String>,
    /// How many lines stand above the table.
    pub skip: Option<u64>,
    /// Whether the table's first row names its columns.
    pub header: Option<bool>,
    /// How many rows the header takes. The first has the names.
    pub header_rows: Option<usize>,
    /// The column that a header lacks a name for, if it is one name short.
    pub unnamed: Option<Side>,
    /// Further markers of a missing value, and usual ones that are values here.
    pub missing: Vec<String>,
    pub not_missing: Vec<String>,
    /// Whether the file holds a sampler's draws.
    pub is_from_sampler: bool,
    pub memory: Memory,
}

/// A file whose header has been found, and what has been learnt of the rows read so far.
pub struct Reader<'a> {
    pub header: Header,
    format: &'a Format,
    /// The first records, which were read to find the header, and then the rest.
    sample: std::vec::IntoIter<Record>,
    rest: Records,
    rows: usize,
    /// The cells that may mark their rows as totals.
    labels: Vec<totals::Label>,
    table: Table<'static>,
    asides: Vec<Aside>,
}

impl<'a> Reader<'a> {
    /// Reads as far as the header, which is expected to have the names `wanted`.
    pub fn open(input: Box<dyn Read + Send>, format: &'a Format, wanted: &[&str]) -> Result<Self, ReadError> {
        let mut table = Table::new();
        table.numbering = Numbering::lines();
        let (input, is_sheet) = unpack::unpack(input, format, &mut table.warnings)?;
        let encoding = if is_sheet { Some(encoding_rs::UTF_8) } else { format.encoding };
        let mut text = decode::Decoded::new(input, encoding)?;
        let skipped = text.skip_lines(format.skip.unwrap_or(0))?;
        let delimiter = match format.delimiter {
            _ if is_sheet => b',',
            Some(delimiter) => delimiter,
            None => delimiter::find(&String::from_utf8_lossy(text.peek()?), wanted)?,
        };
        let mut rest = Records::new(text, delimiter, skipped, format.memory);
        let (mut sample, mut record, mut rows) = (Vec::new(), Record::default(), 0);
        while rows < SAMPLE_ROWS && sample.len() < SAMPLE_REMARKS && rest.next(&mut record)? {
            rows += usize::from(!record.is_remark(0));
            sample.push(std::mem::take(&mut record));
            format.memory.admit(sample.iter().map(Record::held).sum(), || "the first rows".into())?;
        }
        let header = Header::find(&sample, wanted, format, &mut table.warnings)?;
        let (sample, labels, asides) = (sample.into_iter(), Vec::new(), Vec::new());
        Ok(Self { header, format, sample, rest, rows: 0, labels, table, asides })
    }

    /// The complete rows of the requested columns. The warnings name every other record below the header.
    pub fn table(self, requests: &[Request]) -> Result<Table<'static>, ReadError> {
        let body = self.header.body;
        let (mut table, asides) = self.read(requests)?;
        for (noun, is_comment) in [("repeated header", false), ("comment", true)] {
            let found = asides.iter().filter(|it| it.line >= body && it.comment.is_some() == is_comment);
            table.warnings.extend(left_out(noun, found.map(|it| Place::Line(it.line)).collect()));
        }
        Ok(table.complete()?)
    }

    /// The requested columns, missing values and all, and the lines that are not data.
    pub fn read(mut self, requests: &[Request]) -> Result<(Table<'static>, Vec<Aside>), ReadError> {
        let context = Context::new(self.format, self.rest.delimiter, self.sample.as_slice());
        let column = |it| Ok(ColumnBuilder::new(it, find_column(&self.header.names, &it.name)?, &context));
        let mut columns = requests.iter().map(column).collect::<Result<Vec<_>, ReadError>>()?;

        // One batch is split while the one before is parsed. A small file starts no threads.
        let (mut batch, mut next) = (Vec::new(), Vec::new());
        let (memory, mut has_more) = (self.format.memory, self.fill(&mut batch)?);
        if has_more {
            // Inside the pool, no thread has to be woken for each batch.
            rayon::scope(|_| {
                while has_more {
                    let (rows, notes) = (self.rows, 16 * (self.asides.len() + self.labels.len()));
                    let held = notes + columns.iter().map(|column| column.held(rows)).sum::<usize>();
                    memory.admit(held as f64, || format!("{rows} rows of {} columns", requests.len()))?;
                    let parse = || columns.par_iter_mut().find_map_first(|it| it.extend(&batch).err());
                    let (filled, error) = rayon::join(|| self.fill(&mut next), parse);
                    has_more = error.map_or(filled, Err)?;
                    std::mem::swap(&mut batch, &mut next);
                }
                Ok::<_, ReadError>(())
            })?;
        }
        columns.iter_mut().try_for_each(|column| column.extend(&batch))?;
        (self.rows > 0).ok_or(ReadError::NoRows)?;

        let mut table = self.table;
        for (column, request) in columns.into_iter().zip(requests) {
            let values = column.finish(&table.numbering, &mut table.warnings)?;
            table = table.with(&request.name, values);
        }
        totals::leave_out(&mut table, &self.labels, &self.header.names)?;
        table.warnings.extend(context.unused_markers());
        Ok((table, self.asides))
    }
}

fn left_out(noun: &str, places: Vec<Place>) -> Option<String> {
    (!places.is_empty()).then(|| format!("Left out {}: {}.", count(places.len(), noun), Place::list(places)))
}
