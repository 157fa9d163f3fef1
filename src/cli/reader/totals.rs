//! Finds the rows that are labelled as totals and equal the sum of the rows that they cover.

use std::collections::BTreeMap;

use pncrit::formula::wording::quoted;

use super::column::ColumnBuilder;
use super::rows::Rows;
use super::{ReadError, left_out};

/// A cell that may mark its row as a total.
pub struct Label {
    pub row: usize,
    pub position: usize,
    pub text: String,
}

/// Whether a cell is a word that spreadsheets, R or pandas put beside a sum.
#[inline]
pub fn is_label(cell: &[u8]) -> bool {
    // Every cell of a file comes here, and most end in a digit.
    if cell.last().is_none_or(|last| last.is_ascii_digit() && cell[0] | 0x20 != b't') {
        return false;
    }
    let cell = cell.trim_ascii().trim_suffix(b":");
    let is =
        |part: Option<&[u8]>, word: &str| part.is_some_and(|part| part.eq_ignore_ascii_case(word.as_bytes()));
    is(cell.get(..5), "total")
        || is(cell.get(cell.len().saturating_sub(5)..), "total")
        || ["sum", "all", "overall", "summe", "gesamt"].iter().any(|word| is(Some(cell), word))
}

/// For each row, whether it is data, or nothing if all are. A label marks totals only if every row
/// that has it is one, so that a level called `Total` stays a level.
pub fn rows_to_keep(
    rows: &mut Rows,
    columns: &[ColumnBuilder],
    positions: &[usize],
) -> Result<Vec<bool>, ReadError> {
    if rows.labels.is_empty() {
        return Ok(Vec::new());
    }
    let (mut is_plain, mut by_text) = (vec![true; rows.count], BTreeMap::<_, Vec<&Label>>::new());
    for label in &rows.labels {
        is_plain[label.row] = false;
        by_text.entry((label.position, &label.text)).or_default().push(label);
    }
    let numbers = Vec::from_iter(columns.iter().map(ColumnBuilder::as_numbers));
    let texts = Vec::from_iter(columns.iter().zip(&numbers).filter(|it| it.1.is_none()).map(|it| it.0));
    // The most values other than zero that add up to this row's: from the block above it, the block
    // below it, or the rows that share its other categories.
    let parts_of = |total: usize| {
        let shared = Vec::from_iter(texts.iter().filter_map(|column| column.codes_unless_label(total)));
        let is_alike = |&row: &usize| is_plain[row] && shared.iter().all(|codes| codes[row] == codes[total]);
        let parts = |covered: &mut dyn Iterator<Item = usize>| {
            let covered = Vec::from_iter(covered);
            numbers.iter().flatten().filter_map(|values| summands(values, &covered, total)).max()
        };
        parts(&mut (0..total).rev().take_while(|&row| is_plain[row]))
            .max(parts(&mut (total + 1..rows.count).take_while(|&row| is_plain[row])))
            .or_else(|| parts(&mut (0..rows.count).filter(is_alike)))
    };
    let mut kept = vec![true; rows.count];
    for ((position, text), labels) in by_text {
        let line = rows.numbering.of(labels[0].row).number();
        let most = labels.iter().try_fold(0, |most, label| Some(parts_of(label.row)?.max(most)));
        if most.is_some_and(|parts| parts > 1) {
            labels.iter().for_each(|label| kept[label.row] = false);
        } else if let Some(at) =
            positions.iter().position(|&it| it == position).filter(|&at| columns[at].must_be_numeric())
        {
            return Err(columns[at].not_a_number(text, line));
        } else if labels.len() == 1 && [0, rows.count - 1].contains(&labels[0].row) {
            let doubt = "but is not the sum of other rows, so it counts as data";
            rows.warnings.push(format!("Line {line} is labelled {}, {doubt}.", quoted(text)));
        }
    }
    let places = (0..rows.count).filter(|&row| !kept[row]).map(|row| rows.numbering.of(row));
    rows.warnings.extend(left_out("total", places.collect()));
    Ok(kept)
}

/// The number of `covered` values other than zero, if they add up to the one in row `total`. Whole
/// numbers must do so exactly, and others to the four digits that a rounded sum keeps.
fn summands(values: &[f64], covered: &[usize], total: usize) -> Option<usize> {
    let parts = || covered.iter().map(|&row| values[row]).filter(|value| value.abs() > 0.0);
    let gap = (parts().sum::<f64>() - values[total]).abs();
    let is_rounding = gap <= 1e-4 * values[total].abs() && parts().any(|value| value.fract() != 0.0);
    ((gap == 0.0 && !covered.is_empty()) || is_rounding).then(|| parts().count())
}
