//! What separates the cells.

use super::TableError;
use super::records::is_decoration;

/// A delimiter for a file with one column: a control character that text does not contain.
const NONE: u8 = 0x1f;

const SAMPLE_LINES: usize = 100;

/// The delimiter of a file that starts with `text` and should have the columns `names`.
pub fn find(text: &str, names: &[&str]) -> Result<u8, TableError> {
    if let [b's', b'e', b'p', b'=', delimiter, b'\n', ..] = text.as_bytes() {
        return Ok(*delimiter);
    }
    let is_content =
        |line: &&str| !line.trim().is_empty() && !line.starts_with('#') && !is_decoration(line.as_bytes());
    let lines: Vec<&str> = text.lines().filter(is_content).take(SAMPLE_LINES).collect();
    let present = |delimiter: &u8| match delimiter {
        b',' => lines.iter().any(|line| has_comma_outside_numbers(line)),
        _ => lines.iter().any(|line| line.as_bytes().contains(delimiter)),
    };
    let candidates: Vec<u8> = b",;\t|".iter().copied().filter(present).collect();
    match candidates[..] {
        [] => Ok(without_candidates(text, &lines, names)),
        // The sniffer takes longer to start than a small file takes to assess, and here has no choice.
        [only] => Ok(only),
        _ => {
            let sniffed = csv_nose::Sniffer::new().sniff_bytes(lines.join("\n").as_bytes());
            let delimiter = sniffed.ok().map(|metadata| metadata.dialect.delimiter);
            delimiter.filter(|found| candidates.contains(found)).ok_or(TableError::UnclearDelimiter)
        }
    }
}

/// A comma between digits may be a decimal mark, so it is no evidence of a delimiter.
fn has_comma_outside_numbers(line: &str) -> bool {
    let is_digit = |at: usize| line.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    line.match_indices(',').any(|(at, _)| !(is_digit(at.wrapping_sub(1)) && is_digit(at + 1)))
}

/// Tells apart numbers between commas, columns between spaces and a single column.
fn without_candidates(text: &str, lines: &[&str], names: &[&str]) -> u8 {
    let is_name =
        |line: &str| names.iter().any(|name| line.trim().trim_matches('"').eq_ignore_ascii_case(name));
    let last = lines.last().map_or("", |line| line.trim());
    if last.contains("\" ") {
        b' '
    } else if text.lines().take(SAMPLE_LINES).any(is_name) {
        NONE
    } else if last.contains(' ') {
        b' '
    } else if lines
        .iter()
        .skip_while(|line| line.contains(char::is_alphabetic) && !line.contains(','))
        .all(|line| line.contains(','))
    {
        b','
    } else {
        NONE
    }
}
