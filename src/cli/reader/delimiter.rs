//! What separates the cells.

use super::ReadError;
use super::number::is_number;

const DELIMITERS: [u8; 4] = *b",;\t|";

const SAMPLE_LINES: usize = 100;

/// The delimiter of a file that starts with `text`, and should have the columns `wanted`.
pub fn find(text: &str, wanted: &[&str]) -> Result<u8, ReadError> {
    // Excel reads a first line such as `sep=;`.
    if let [b's', b'e', b'p', b'=', stated, ..] = *text.trim_prefix('"').as_bytes() {
        return Ok(stated);
    }
    fn content(text: &str) -> Vec<&str> {
        let is_content =
            |line: &&str| !line.trim().is_empty() && !line.starts_with('#') && !line.starts_with("```");
        text.lines().filter(is_content).take(SAMPLE_LINES).collect()
    }
    // Each quoted cell shrinks to one quote.
    let outside = Vec::from_iter(text.split('"').step_by(2).take(100 * SAMPLE_LINES)).join("\"");
    let lines = content(&outside);
    let found_in = |least: usize| -> Vec<u8> {
        let count = |delimiter: &u8| lines.iter().filter(|line| line.as_bytes().contains(delimiter)).count();
        DELIMITERS.into_iter().filter(|delimiter| count(delimiter) >= least).collect()
    };
    match (&found_in(1)[..], &found_in(lines.len())[..]) {
        // The sniffer takes longer to start than a small file takes to assess, and here has no choice.
        ([], _) => Ok(if is_spaced(&lines, wanted) { b' ' } else { b',' }),
        ([only], _) | (_, [only]) => Ok(*only),
        (somewhere, everywhere) => {
            let sniffed = csv_nose::Sniffer::new().sniff_bytes(content(text).join("\n").as_bytes());
            // In `1,5;2,5` the commas may as well be decimal marks.
            let is_clear = |found: &u8| somewhere.contains(found) && (*found != b',' || everywhere.len() < 2);
            sniffed.ok().map(|it| it.dialect.delimiter).filter(is_clear).ok_or(ReadError::UnclearDelimiter)
        }
    }
}

/// Whether spaces separate numbers and quoted text, as NumPy and R write them, and not the words of
/// one column. Without a header, `1 200` may be one number.
fn is_spaced(lines: &[&str], wanted: &[&str]) -> bool {
    let [first, second, ..] = lines else { return false };
    let width = |line: &str| line.split_ascii_whitespace().count();
    let is_value = |word: &str| word == "\"" || is_number(word);
    width(second) > 1
        && !wanted.iter().any(|name| name.eq_ignore_ascii_case(first.trim()))
        && second.split(' ').any(is_value)
        && !(is_number(first.trim()) && is_number(second.trim()))
        && (width(first) > 1 || first.starts_with('"') && second.starts_with('"'))
}
