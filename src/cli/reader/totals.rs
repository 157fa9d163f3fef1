//! Finds the rows that are labelled as totals and equal the sum of the rows that they cover.

use std::collections::BTreeMap;

use pncrit::formula::wording::quoted;
use pncrit::formula::{Column, Factor, Table};

use super::column::not_a_number;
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

/// Takes the totals out of `table`, whose file has this `header`. A label marks totals only if every
/// row that has it is one, so that a level called `Total` stays a level.
pub fn leave_out(table: &mut Table, labels: &[Label], header: &[String]) -> Result<(), ReadError> {
    let (rows, mut numbers, mut factors) = (table.rows(), Vec::new(), Vec::new());
    for column in table.names().into_iter().filter_map(|name| table.column(name)) {
        match column {
            Column::Numbers(values) => numbers.push(values),
            Column::Levels(factor) => factors.push(factor),
        }
    }
    let (mut is_plain, mut by_text) = (vec![true; rows], BTreeMap::<_, Vec<usize>>::new());
    for Label { row, position, text } in labels {
        is_plain[*row] = false;
        by_text.entry((*position, text)).or_default().push(*row);
    }
    // The most values other than zero that add up to this row's: from the block above it, the block
    // below it, or the rows that share its other categories.
    let parts_of = |total: usize| {
        let level = |it: &Factor| it.levels.get(it.codes[total] as usize).map(|it| is_label(it.as_bytes()));
        let shared = Vec::from_iter(factors.iter().filter(|it| level(it) == Some(false)).map(|it| &it.codes));
        let is_alike = |&row: &usize| is_plain[row] && shared.iter().all(|codes| codes[row] == codes[total]);
        let parts = |covered: Vec<usize>| {
            numbers.iter().filter_map(|it| summands(it, covered.iter().copied(), total)).max()
        };
        let above = parts((0..total).rev().take_while(|&row| is_plain[row]).collect());
        let below = parts((total + 1..rows).take_while(|&row| is_plain[row]).collect());
        above.max(below).or_else(|| parts((0..rows).filter(is_alike).collect()))
    };
    let (mut kept, mut warnings) = (vec![true; rows], Vec::new());
    for ((position, text), labelled) in by_text {
        let (line, name) = (table.numbering.of(labelled[0]).number(), header.get(position));
        if labelled.iter().try_fold(0, |most, &row| Some(parts_of(row)?.max(most))) > Some(1) {
            labelled.iter().for_each(|&row| kept[row] = false);
        } else if let Some(name) = name.filter(|it| matches!(table.column(it), Some(Column::Numbers(_)))) {
            return Err(not_a_number(name, text, line));
        } else if labelled == [0] || labelled == [rows - 1] {
            warnings.push(format!("Line {line} says {} but is no sum, so it counts as data.", quoted(text)));
        }
    }
    // With no label, a sum may be chance, and in a short table it often is.
    let is_sum = |all: &[f64]| all[rows - 1].abs() > 1.0 && summands(all, 0..rows - 1, rows - 1).is_some();
    if rows > 10 && is_plain[rows - 1] && !numbers.is_empty() && numbers.iter().all(|all| is_sum(all)) {
        let line = table.numbering.of(rows - 1).number();
        warnings.push(format!("Line {line} equals the sum of the rows above; remove it if it is a total."));
    }
    table.warnings.append(&mut warnings);
    if kept.contains(&false) {
        let places = (0..rows).filter(|&row| !kept[row]).map(|row| table.numbering.of(row));
        table.warnings.extend(left_out("total", places.collect()));
        table.retain(&kept);
    }
    Ok(())
}

/// The number of `covered` values other than zero, if they add up to the one in row `total`. Whole
/// numbers must do so exactly, and others to the four digits that a rounded sum keeps.
fn summands(values: &[f64], covered: impl Iterator<Item = usize> + Clone, total: usize) -> Option<usize> {
    let parts = || covered.clone().map(|row| values[row]).filter(|value| value.abs() > 0.0);
    let gap = (parts().sum::<f64>() - values[total]).abs();
    let is_rounding = gap <= 1e-4 * values[total].abs() && parts().any(|value| value.fract() != 0.0);
    (gap == 0.0 || is_rounding).then(|| parts().count())
}
