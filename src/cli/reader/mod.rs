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
use pncrit::formula::wording::{count, quoted};
use pncrit::formula::{Memory, Place, Request, Table, find_column};
use rayon::prelude::*;
use records::{Record, Records};
pub use rows::Aside;
use rows::{Batch, Rows};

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
    pub memory: Memory,
}

/// A file whose header has been found and whose rows are yet to be read.
pub struct Reader<'a> {
    pub header: Header,
    context: Context<'a>,
    rows: Rows,
}

/// The rows of a file, missing values and all, and its other lines.
pub struct Contents {
    pub table: Table<'static>,
    pub asides: Vec<Aside>,
}

impl<'a> Reader<'a> {
    /// Reads as far as the header, which is expected to have the names `wanted`.
    pub fn open(input: Box<dyn Read + Send>, format: &'a Format, wanted: &[&str]) -> Result<Self, ReadError> {
        let mut warnings = Vec::new();
        let (input, is_sheet) = unpack::unpack(input, format, &mut warnings)?;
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
        let header = Header::find(&sample, wanted, format, &mut warnings)?;
        let context = Context::new(format, delimiter, &sample[header.body..]);
        Ok(Self { rows: Rows::new(&header, delimiter, sample, rest, warnings), header, context })
    }

    /// Reads the requested columns.
    pub fn read(self, requests: &[Request]) -> Result<Contents, ReadError> {
        let Self { header, context, mut rows } = self;
        let positions = requests.iter().map(|request| find_column(&header.names, &request.name));
        let positions = positions.collect::<Result<Vec<_>, _>>()?;
        let mut columns =
            Vec::from_iter(requests.iter().map(|request| ColumnBuilder::new(request, &context)));

        // One batch is split while the one before is parsed. A small file starts no threads.
        let (mut batch, mut next) = (Batch::default(), Batch::default());
        let mut has_more = rows.fill(&mut batch, &header, &positions)?;
        loop {
            let held = rows.held() + columns.iter().map(|column| column.held(rows.count)).sum::<f64>();
            context
                .format
                .memory
                .admit(held, || format!("{} rows of {} columns", rows.count, requests.len()))?;
            let parse = |(at, column): (usize, &mut ColumnBuilder)| column.extend(batch.column(at)).err();
            if !has_more {
                columns.iter_mut().enumerate().find_map(parse).map_or(Ok(()), Err)?;
                break;
            }
            let parse_all = || columns.par_iter_mut().enumerate().find_map_first(parse);
            let (filled, error) = rayon::join(|| rows.fill(&mut next, &header, &positions), parse_all);
            has_more = error.map_or(filled, Err)?;
            std::mem::swap(&mut batch, &mut next);
        }
        (rows.count > 0).ok_or(ReadError::NoRows)?;

        let mut table = Table::new();
        let kept = totals::rows_to_keep(&mut rows, &columns, &positions)?;
        (table.numbering, table.warnings) = (rows.numbering, rows.warnings);
        for (column, request) in columns.into_iter().zip(requests) {
            let values = column.finish(&kept, &table.numbering, &mut table.warnings)?;
            table = table.with(&request.name, values);
        }
        if !kept.is_empty() {
            table.retain(&kept);
        }
        table.warnings.extend(doubts::unlabelled_total(&table));
        let unused = |marker| format!("--missing {} matches no cell of the columns used.", quoted(marker));
        table.warnings.extend(context.unused_markers().map(unused));
        Ok(Contents { table, asides: rows.asides })
    }
}

impl Contents {
    /// The rows with no missing value. The warnings name every other record below the header.
    pub fn into_complete_rows(self) -> Result<Table<'static>, ReadError> {
        let Self { mut table, asides } = self;
        for (noun, is_comment) in [("repeated header", false), ("comment", true)] {
            let found = asides.iter().filter(|it| it.is_in_table && it.comment.is_some() == is_comment);
            let lines = Vec::from_iter(found.map(|aside| Place::Line(aside.line)));
            table.warnings.extend(left_out(noun, lines));
        }
        Ok(table.complete()?)
    }
}

fn left_out(noun: &str, places: Vec<Place>) -> Option<String> {
    (!places.is_empty()).then(|| format!("Left out {}: {}.", count(places.len(), noun), Place::list(places)))
}
