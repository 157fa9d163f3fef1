//! Opens gzip and workbooks, and names the formats that are not read.

use std::io::{Cursor, Read};

use calamine::{Data, Reader, Xlsx, XlsxError};
use pncrit::formula::wording::{list, quoted};

use super::{Format, ReadError};

type Bytes = Box<dyn Read + Send>;

/// The text in `input`, and whether it is a sheet, as CSV with a line for each of its rows.
pub fn unpack(input: Bytes, format: &Format, warnings: &mut Vec<String>) -> Result<(Bytes, bool), ReadError> {
    let (mut start, mut input) = peek(input)?;
    if start.starts_with(b"\x1f\x8b") {
        (start, input) = peek(Box::new(flate2::read::MultiGzDecoder::new(input)))?;
    }
    let foreign = |name, python, r| Err(ReadError::Foreign { name, python, r });
    match start[..] {
        [b'P', b'K', 3, 4, ..] => Ok((Box::new(Cursor::new(sheet(input, format, warnings)?)), true)),
        _ if format.sheet.is_some() => Err(ReadError::Layout("--sheet needs an .xlsx workbook".into())),
        [b'P', b'A', b'R', b'1', ..b' ', ..] => foreign("a Parquet", "read_parquet", "arrow::read_parquet"),
        [b'$', b'F', b'L', b'2' | b'3', ..] => foreign("an SPSS", "read_spss", "haven::read_sav"),
        _ if matches!(start[..], [102..=115, 1 | 2, 1, ..]) || start.starts_with(b"<stata_dta>") => {
            foreign("a Stata", "read_stata", "haven::read_dta")
        }
        [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            foreign("an old or encrypted Excel", "read_excel", "readxl::read_excel")
        }
        _ => Ok((input, false)),
    }
}

/// The first bytes, and all of them.
fn peek(mut input: Bytes) -> Result<(Vec<u8>, Bytes), ReadError> {
    let mut start = Vec::new();
    input.by_ref().take(16).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(input))))
}

fn sheet(mut input: Bytes, format: &Format, warnings: &mut Vec<String>) -> Result<String, ReadError> {
    let broken = |error: XlsxError| {
        ReadError::Layout(format!("this is no .xlsx workbook ({error}); unpack a .zip first"))
    };
    let mut bytes = Vec::new();
    input.read_to_end(&mut bytes)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(broken)?;
    let names = workbook.sheet_names();
    let (wanted, all) = (format.sheet.as_deref(), list(names.iter().map(|name| quoted(name))));
    let numbered = || names.get(wanted.unwrap_or("1").parse::<usize>().ok()?.checked_sub(1)?);
    let name =
        names.iter().find(|name| wanted.is_some_and(|it| it.eq_ignore_ascii_case(name))).or_else(numbered);
    let name = name.ok_or_else(|| ReadError::Layout(format!("there is no such --sheet, only {all}")))?;
    warnings.extend(
        (wanted.is_none() && names.len() > 1)
            .then(|| format!("Read the first of the sheets {all}; --sheet picks another.")),
    );

    // Each row's text, and the number of commas in it.
    let (mut rows, mut width, mut size) = (Vec::<(String, usize)>::new(), 0, 0);
    let mut cells = workbook.worksheet_cells_reader(name).map_err(broken)?;
    while let Some(cell) = cells.next_cell().map_err(broken)? {
        let text = match Data::from(cell.get_value().clone()) {
            Data::Empty => continue,
            Data::DateTime(date) if date.is_datetime() => {
                let (year, month, day, hour, minute, second, _) = date.to_ymd_hms_milli();
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
                    .replace(" 00:00:00", "")
            }
            Data::String(text) => format!("\"{}\"", text.replace('"', "\"\"").replace(['\r', '\n'], " ")),
            other => other.to_string(),
        };
        let (row, column) = (cell.get_position().0 as usize, cell.get_position().1 as usize);
        let height = rows.len().max(row + 1);
        (width, size) = (width.max(column), size + text.len());
        format.memory.admit((size + height * (width + 32)) as f64 / 4.0, || "the sheet".into())?;
        rows.resize(height, Default::default());
        let (line, commas) = &mut rows[row];
        *line += &(",".repeat(column.saturating_sub(*commas)) + &text);
        *commas = column;
    }
    Ok(rows.into_iter().map(|(line, commas)| line + &",".repeat(width - commas) + "\n").collect())
}
