//! What separates the cells.

use super::TableError;
use super::records::is_decoration;

const DELIMITERS: [u8; 4] = *b",;\t|";

const SAMPLE_LINES: usize = 100;

/// The delimiter of a file that starts with `text`.
pub fn find(text: &str) -> Result<u8, TableError> {
    let is_content =
        |line: &&str| !line.trim().is_empty() && !line.starts_with('#') && !is_decoration(line.as_bytes());
    let lines: Vec<&str> = text.lines().filter(is_content).take(SAMPLE_LINES).collect();
    let found_in = |least: usize| -> Vec<u8> {
        let count = |delimiter: &u8| lines.iter().filter(|line| line.as_bytes().contains(delimiter)).count();
        DELIMITERS.into_iter().filter(|delimiter| count(delimiter) >= least).collect()
    };
    match (&found_in(1)[..], &found_in(lines.len())[..]) {
        // The sniffer takes longer to start than a small file takes to assess, and here has no choice.
        ([], _) => Ok(b','),
        ([only], _) | (_, [only]) => Ok(*only),
        (somewhere, everywhere) => {
            let sniffed = csv_nose::Sniffer::new().sniff_bytes(lines.join("\n").as_bytes());
            // In `1,5;2,5` the commas may as well be decimal marks.
            let is_clear = |found: &u8| somewhere.contains(found) && (*found != b',' || everywhere.len() < 2);
            sniffed.ok().map(|it| it.dialect.delimiter).filter(is_clear).ok_or(TableError::UnclearDelimiter)
        }
    }
}
