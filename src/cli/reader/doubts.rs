//! The signs that a column does not hold what the user takes it for. None of them changes the data.

use std::collections::HashMap;

use pncrit::formula::wording::quoted;
use pncrit::formula::{Factor, Numbering};
use unicode_normalization::UnicodeNormalization;

use super::ReadError;
use super::number::{any_number, is_number};

/// With no more levels than this, a column of doses or dates is plausibly a factor.
pub const FEW_LEVELS: usize = 12;

/// Among more levels than this, some are bound to look alike.
const MANY_LEVELS: usize = 1_000;

/// A spelling this many times rarer than its lookalike is taken for a slip.
const SLIP_RATIO: usize = 4;

/// Refuses, or warns of, a factor that the user may not have meant.
pub fn of_factor(factor: &Factor, name: &str, numbering: &Numbering) -> Result<Option<String>, ReadError> {
    let (levels, counts, column) = (&factor.levels, factor.counts(), quoted(name));
    let line = |level: usize| numbering.of(factor.first_row(level)).number();
    let refusal =
        |level: usize, reason: &str| Err(ReadError::cell(name, &levels[level], line(level), reason));
    // Levels such as `12.5 kg`, `$5`, `(3.2)` or `2024-01-31`.
    let is_decorated = |text: &&String| {
        let body = text.trim_start_matches(['$', '€', '£', '¥', '(', '<', '>', '-', '+', '~', ' ']);
        let digits = body.chars().filter(char::is_ascii_digit).count();
        body.starts_with(|c: char| c.is_ascii_digit())
            && body.chars().filter(|c| c.is_alphabetic()).count() <= digits.max(6)
    };
    let unit = |level: &str| level.trim_matches(|c: char| c.is_ascii_digit() || ".,-".contains(c)).to_owned();
    let has_one_unit =
        || levels.iter().all(|level| !unit(level).is_empty() && unit(level) == unit(&levels[0]));
    if (levels.len() > FEW_LEVELS || (levels.len() > 2 && has_one_unit()))
        && 10 * levels.iter().filter(is_decorated).count() >= 9 * levels.len()
        && let Some(example) = levels.iter().position(|text| is_decorated(&text) && !is_number(text))
    {
        if levels.len() > FEW_LEVELS && 2 * levels.len() > factor.codes.len() {
            let reason = "is one of many dates, or numbers with units or other marks. Write them as plain \
                          numbers, or put the column in factor() if each is a category";
            return refusal(example, reason);
        }
        let (cell, levels) = (quoted(&levels[example]), levels.len());
        return Ok(Some(format!(
            "Column {column} has text such as {cell}, so it is a factor with {levels} levels."
        )));
    }

    // Two levels that differ only in letter case, letter width or a final full stop.
    let mut seen = HashMap::new();
    let lookalikes =
        levels.iter().enumerate().filter(|_| levels.len() <= MANY_LEVELS).find_map(|(level, text)| {
            let folded: String = text.trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect();
            let other = seen.insert(folded, level)?;
            Some(if counts[level] < counts[other] { (level, other) } else { (other, level) })
        });
    let Some((rare, common)) = lookalikes else { return Ok(None) };
    let (cell, usual) = (quoted(&levels[rare]), quoted(&levels[common]));
    if counts[rare] * SLIP_RATIO <= counts[common] {
        let advice = "Mend the cell, or put the column in factor() to keep the two apart";
        return refusal(rare, &format!("looks like another spelling of {usual}. {advice}"));
    }
    Ok(Some(format!(
        "Column {column} has both {usual} and {cell} (line {}), which are separate levels.",
        line(rare)
    )))
}

/// Warns of two levels such as `1` and `1.0`, which are neighbours once sorted.
pub fn equal_numbers(levels: &[String], column: &str) -> Option<String> {
    let are_equal = |[a, b]: &&[String; 2]| any_number(a).is_some_and(|value| Some(value) == any_number(b));
    let [a, b] =
        levels.array_windows().take(MANY_LEVELS).find(are_equal)?.each_ref().map(|level| quoted(level));
    Some(format!("Column {column} has both {a} and {b}, which are separate levels."))
}

/// Warns of a repeated code such as −999 that is further from the other values than half their range.
pub fn of_numbers(numbers: &[f64], column: &str) -> Option<String> {
    const CODES: [f64; 6] = [-9999.0, -999.0, -99.0, 99.0, 999.0, 9999.0];
    let is_code = |x: f64| (x.abs() == 99.0) | (x.abs() == 999.0) | (x.abs() == 9999.0);
    (numbers.iter().filter(|&&x| is_code(x)).count() > 1).then_some(())?;
    let others = numbers.iter().filter(|&&x| !is_code(x));
    let (low, high) = others.fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
    let count = |code: f64| numbers.iter().filter(|&&x| x == code).count();
    let is_far =
        |&code: &f64| low < high && (low - code).max(code - high) > 0.5 * (high - low) && count(code) > 1;
    let code = CODES.into_iter().find(is_far)?;
    Some(format!(
        "Column {column} has {code} in {} rows, far from its other values. If it marks a missing value, use --missing {code}.",
        count(code)
    ))
}
