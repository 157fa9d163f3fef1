//! Reads a table in two steps: first its header, then the columns that turn out to be needed.

use std::io::Read;

use rayon::prelude::*;

use super::column::{ColumnBuilder, Context};
use super::decode::Decoded;
use super::number::{Evidence, is_number};
use super::records::{Record, Records};
use super::rows::{Batch, Census, Rows};
use super::{Format, Header, Table, TableError, Values, delimiter};
use crate::cli::limits::Memory;
use crate::cli::wording::count;

/// The rows, remarks apart, from which the header and the decimal mark are judged.
const SAMPLE_ROWS: usize = 40;

/// The most remarks that may stand above a header.
const SAMPLE_REMARKS: usize = 1_000;

/// A column that a command needs.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// Its name in the header.
    pub name: String,
    /// Whether the user has declared it categorical, so that any text is a level.
    pub as_factor: bool,
}

/// A file whose header has been found and whose rows are yet to be read.
pub struct Reader<'a, R> {
    format: &'a Format,
    delimiter: u8,
    header: Header,
    /// The first rows below the header.
    sample: Vec<Record>,
    rest: Records<R>,
    warnings: Vec<String>,
}

impl<'a, R: Read + Send> Reader<'a, R> {
    /// Reads as far as the header, which is expected to have the names `wanted`.
    pub fn open(input: R, format: &'a Format, wanted: &[&str]) -> Result<Self, TableError> {
        let mut text = Decoded::new(input, format.encoding)?;
        if is_binary(text.peek()?) {
            return Err(TableError::NotText);
        }
        let mut skipped = 0;
        while skipped < format.skip.unwrap_or(0) && text.skip_line()? {
            skipped += 1;
        }
        let delimiter = match format.delimiter {
            Some(delimiter) => delimiter,
            None => delimiter::find(&String::from_utf8_lossy(text.peek()?))?,
        };
        let mut rest = Records::new(text, delimiter, skipped);
        let (mut sample, mut record, mut rows) = (Vec::new(), Record::default(), 0);
        while rows < SAMPLE_ROWS && sample.len() < SAMPLE_REMARKS && rest.next(&mut record)? {
            rows += usize::from(!record.is_remark(0));
            sample.push(record.clone());
        }
        let (header, above) = Header::find(&sample, wanted, format)?;
        let is_like_data = |row: &Record| {
            row.width() == header.width() && !row.is_remark(0) && row.texts().any(|text| is_number(&text))
        };
        let titles = &sample[..above - usize::from(header.record.is_some())];
        let doubtful = titles.iter().find(|row| is_like_data(row));
        let warnings = doubtful.map(|row| format!("Line {} is above the header and was skipped.", row.line));
        sample.drain(..above);
        Ok(Self { format, delimiter, header, sample, rest, warnings: warnings.into_iter().collect() })
    }

    /// The table's header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Reads the requested columns, and drops the rows that lack a value in any of them.
    pub fn read(self, requests: &[Request], memory: Memory) -> Result<Table, TableError> {
        let Self { format, delimiter, header, sample, rest, mut warnings } = self;
        let decimal = Evidence::of(sample.iter().filter(|row| !row.is_remark(0)).flat_map(Record::texts));
        let context = Context { format, delimiter, decimal: decimal.unanimous() };
        let positions = requests.iter().map(|request| Ok(header.resolve(&request.name)?.0));
        let positions = positions.collect::<Result<_, TableError>>()?;
        let mut rows = Rows::new(header, delimiter, positions, sample, rest);
        let mut columns: Vec<_> =
            requests.iter().map(|request| ColumnBuilder::new(request, &context)).collect();

        // One batch is split while the one before is parsed. A small file starts no threads.
        let (mut batch, mut next) = (Batch::default(), Batch::default());
        let mut has_more = rows.fill(&mut batch)?;
        loop {
            let (count, width) = (rows.census.rows, columns.len());
            memory.admit(count as f64 * width as f64, || format!("{count} rows of {width} columns"))?;
            let parse = |(at, column): (usize, &mut ColumnBuilder)| column.extend(batch.column(at)).err();
            if !has_more {
                columns.iter_mut().enumerate().find_map(parse).map_or(Ok(()), Err)?;
                break;
            }
            let parse_all = || columns.par_iter_mut().enumerate().find_map_first(parse);
            let (filled, error) = rayon::join(|| rows.fill(&mut next), parse_all);
            has_more = error.map_or(filled, Err)?;
            std::mem::swap(&mut batch, &mut next);
        }
        warnings.append(&mut rows.census.warnings);
        assemble(columns, rows.census, warnings)
    }
}

fn assemble(
    columns: Vec<ColumnBuilder>,
    census: Census,
    mut warnings: Vec<String>,
) -> Result<Table, TableError> {
    let Census { rows, lines, warm_ups, .. } = census;
    let mut kept = vec![true; rows];
    warm_ups.into_iter().for_each(|range| kept[range.start.min(rows)..range.end.min(rows)].fill(false));
    if !kept.contains(&true) {
        return Err(TableError::NoRows);
    }
    let columns =
        columns.into_iter().map(|column| column.finish(&lines, &mut warnings)).collect::<Result<_, _>>()?;
    let mut table = Table { columns, rows, rows_dropped: 0, lines, warnings };
    if kept.contains(&false) {
        table.retain(&kept);
        table.warnings.push(format!("Left out {} of warm-up.", count(rows - table.rows, "row")));
    }
    if ends_in_sums(&table) {
        let line = table.lines.of(table.rows - 1);
        table
            .warnings
            .push(format!("Line {line} equals the sum of the rows above; remove it if it is a total."));
    }
    table.drop_incomplete_rows()?;
    Ok(table)
}

/// Workbooks, archives and UTF-16 without its mark are full of control characters.
fn is_binary(start: &[u8]) -> bool {
    let start = &start[..start.len().min(1024)];
    let controls = start.iter().filter(|&&byte| byte < b'\t').count();
    controls > 4 && 50 * controls > start.len() && start.iter().take(20).any(|&byte| byte < b'\t')
}

/// Whether every numeric column ends in the sum of its other values, as under an unlabelled total.
fn ends_in_sums(table: &Table) -> bool {
    let is_summed = |numbers: &[f64]| {
        numbers.split_last().is_some_and(|(last, above)| {
            let sum: f64 = above.iter().filter(|number| !number.is_nan()).sum();
            last.abs() > 1.0 && (sum - last).abs() <= 1e-4 * last.abs()
        })
    };
    let numeric = table.columns.iter().filter_map(|column| match &column.values {
        Values::Numbers(numbers) => Some(numbers),
        Values::Levels(_) => None,
    });
    let mut numeric = numeric.peekable();
    table.rows > 10 && numeric.peek().is_some() && numeric.all(|numbers| is_summed(numbers))
}
