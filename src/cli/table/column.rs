//! Collects one column's cells and decides whether they are numbers or text.
//!
//! A column starts as a dictionary of its distinct cells, which keeps every spelling until there is
//! enough to judge by. One that proves numeric is from then on parsed as it is read.

use foldhash::HashMap;

use super::number::{Evidence, is_missing_marker, is_number};
use super::records::clean;
use super::{Column, Decimal, Factor, Format, Lines, Request, TableError, Values};
use crate::cli::limits;
use crate::cli::wording::quoted;

/// The number of distinct cells at which a column's type is judged early.
const ENOUGH_TO_JUDGE: usize = 200;

/// With no more levels than this, a column of doses or dates is plausibly a factor.
const FEW_LEVELS: usize = 12;

/// Among more levels than this, some are bound to look alike.
const MANY_LEVELS: usize = 1_000;

/// A spelling this many times rarer than its lookalike is taken for a slip.
const SLIP_RATIO: usize = 4;

/// What is known about the whole file.
pub struct Context<'a> {
    /// The user's options.
    pub format: &'a Format,
    /// The delimiter in use.
    pub delimiter: u8,
    /// The decimal mark of the file's first rows, if they agree on one.
    pub decimal: Option<Decimal>,
}

/// A distinct cell.
struct Entry {
    text: String,
    first_line: u64,
    count: usize,
}

enum Cells {
    Dictionary { index: HashMap<Box<[u8]>, u32>, entries: Vec<Entry>, codes: Vec<u32> },
    Numbers { decimal: Decimal, numbers: Vec<f64> },
}

/// A column being read.
pub struct ColumnBuilder<'a> {
    rules: Rules<'a>,
    cells: Cells,
}

/// How one column's cells are interpreted.
struct Rules<'a> {
    request: &'a Request,
    context: &'a Context<'a>,
}

impl<'a> ColumnBuilder<'a> {
    /// An empty column.
    pub fn new(request: &'a Request, context: &'a Context<'a>) -> Self {
        let cells = Cells::Dictionary { index: HashMap::default(), entries: Vec::new(), codes: Vec::new() };
        Self { rules: Rules { request, context }, cells }
    }

    /// Adds cells, each with its line.
    pub fn extend<'c>(&mut self, cells: impl Iterator<Item = (&'c [u8], u64)>) -> Result<(), TableError> {
        let mut cells = cells.map(|(cell, line)| (cell.trim_ascii(), line));
        let (rules, has_markers) = (&self.rules, !self.rules.context.format.missing.is_empty());
        if let Cells::Dictionary { index, entries, codes } = &mut self.cells {
            for (cell, line) in cells.by_ref() {
                if let Some(&code) = index.get(cell) {
                    entries[code as usize].count += 1;
                    codes.push(code);
                    continue;
                }
                if entries.len() == limits::LEVELS {
                    return Err(TableError::TooManyLevels { column: rules.name() });
                }
                codes.push(entries.len() as u32);
                index.insert(cell.into(), entries.len() as u32);
                entries.push(Entry { text: clean(cell), first_line: line, count: 1 });
                if entries.len() == ENOUGH_TO_JUDGE
                    && !rules.request.as_factor
                    && rules.tally(entries).is_mostly_numeric()
                {
                    let decimal = rules.decimal(entries)?;
                    self.cells = Cells::Numbers { decimal, numbers: rules.numbers(entries, codes, decimal)? };
                    break;
                }
            }
        }
        if let Cells::Numbers { decimal, numbers } = &mut self.cells {
            for (cell, line) in cells {
                numbers.push(match decimal.parse_plain(cell) {
                    Some(number) if !has_markers || !rules.is_declared_missing(cell) => number,
                    _ => rules.number(&clean(cell), *decimal, line)?,
                });
            }
        }
        Ok(())
    }

    /// The finished column, with missing values still in it.
    pub fn finish(self, lines: &Lines, warnings: &mut Vec<String>) -> Result<Column, TableError> {
        let Self { rules, cells } = self;
        let values = match cells {
            Cells::Numbers { numbers, .. } => Values::Numbers(numbers),
            Cells::Dictionary { entries, codes, .. } => {
                let tally = rules.tally(&entries);
                let keeps_text = rules.request.as_factor && (tally.texts.rows > 0 || tally.has_long_codes);
                if tally.is_mostly_numeric() && !keeps_text {
                    Values::Numbers(rules.numbers(&entries, &codes, rules.decimal(&entries)?)?)
                } else {
                    let factor = rules.factor(&entries, codes, &tally);
                    if !rules.request.as_factor {
                        warnings.extend(rules.question(&factor, lines)?);
                    }
                    Values::Levels(factor)
                }
            }
        };
        Ok(Column { name: rules.request.name.clone(), values })
    }
}

#[derive(Default)]
struct Occurrences {
    rows: usize,
    distinct: usize,
}

/// What a column holds, apart from the markers of missing numbers.
#[derive(Default)]
struct Tally {
    numbers: Occurrences,
    texts: Occurrences,
    /// Whether some code has more digits than a number keeps.
    has_long_codes: bool,
}

impl Tally {
    /// A few words may fill most rows of a numeric column, as when they stand for "not measured".
    fn is_mostly_numeric(&self) -> bool {
        self.numbers.rows > self.texts.rows || self.numbers.distinct > FEW_LEVELS * self.texts.distinct.max(1)
    }
}

impl Rules<'_> {
    fn name(&self) -> String {
        quoted(&self.request.name)
    }

    fn is_declared_missing(&self, text: impl AsRef<[u8]>) -> bool {
        self.context.format.missing.iter().any(|marker| marker.as_bytes() == text.as_ref())
    }

    fn tally(&self, entries: &[Entry]) -> Tally {
        let mut tally = Tally::default();
        for Entry { text, count, .. } in entries {
            if !is_missing_marker(text) && !self.is_declared_missing(text) {
                let kind = if is_number(text) { &mut tally.numbers } else { &mut tally.texts };
                kind.rows += count;
                kind.distinct += 1;
                tally.has_long_codes |= text.len() > 15 && text.bytes().all(|byte| byte.is_ascii_digit());
            }
        }
        tally
    }

    /// The column's own cells decide its decimal mark, and the rest of the file breaks a tie.
    fn decimal(&self, entries: &[Entry]) -> Result<Decimal, TableError> {
        let Context { format, delimiter, decimal: elsewhere } = *self.context;
        let evidence = Evidence::of(entries.iter().map(|entry| &entry.text));
        if let Some(decimal) = format.decimal.or(evidence.majority()) {
            return Ok(decimal);
        }
        let Some(Entry { text, first_line, .. }) = evidence.first_ambiguous.map(|at| &entries[at]) else {
            return Ok(elsewhere.unwrap_or(Decimal::Point));
        };
        let settled = match elsewhere {
            _ if text.contains(',') => elsewhere,
            // A point is a decimal mark, unless the file has the signs of a place where it groups thousands.
            Some(Decimal::Comma) if delimiter != b',' => None,
            None if delimiter == b';' && evidence.has_integers => None,
            _ => Some(Decimal::Point),
        };
        settled.ok_or_else(|| TableError::AmbiguousNumber {
            line: *first_line,
            column: self.name(),
            cell: quoted(text),
        })
    }

    fn number(&self, text: &str, decimal: Decimal, line: u64) -> Result<f64, TableError> {
        if is_missing_marker(text) || self.is_declared_missing(text) {
            return Ok(f64::NAN);
        }
        match decimal.parse(text) {
            Some(number) if number.is_finite() => Ok(number),
            Some(_) => Err(TableError::NotFinite { line, column: self.name(), cell: quoted(text) }),
            None => Err(TableError::NotANumber { line, column: self.name(), cell: quoted(text) }),
        }
    }

    fn numbers(&self, entries: &[Entry], codes: &[u32], decimal: Decimal) -> Result<Vec<f64>, TableError> {
        let distinct = entries.iter().map(|entry| self.number(&entry.text, decimal, entry.first_line));
        let distinct = distinct.collect::<Result<Vec<f64>, _>>()?;
        Ok(codes.iter().map(|&code| distinct[code as usize]).collect())
    }

    fn factor(&self, entries: &[Entry], codes: Vec<u32>, tally: &Tally) -> Factor {
        let has_no_text = tally.is_mostly_numeric() || tally.texts.rows == 0;
        let is_missing = |text: &str| {
            matches!(text, "" | "NA")
                || self.is_declared_missing(text)
                || (has_no_text && is_missing_marker(text))
        };
        let mut labels: Vec<Option<&str>> =
            entries.iter().map(|entry| Some(entry.text.as_str()).filter(|text| !is_missing(text))).collect();
        let logical =
            |label: &str| Factor::LOGICAL.into_iter().find(|truth| truth.eq_ignore_ascii_case(label));
        if labels.iter().flatten().all(|label| logical(label).is_some()) {
            labels.iter_mut().for_each(|label| *label = label.and_then(logical));
        }
        Factor::from_labels(&labels, codes)
    }

    /// Refuses, or warns of, a factor that the user may not have meant.
    fn question(&self, factor: &Factor, lines: &Lines) -> Result<Option<String>, TableError> {
        let (column, levels, counts) = (self.name(), factor.levels.len(), factor.counts());
        let place = |level: usize| (lines.of(factor.first_row(level)), quoted(&factor.levels[level]));
        if (levels > FEW_LEVELS || (levels > 2 && factor.has_one_unit()))
            && let Some((line, cell)) = factor.decorated_number().map(place)
        {
            if levels > FEW_LEVELS && 2 * levels > factor.codes.len() {
                return Err(TableError::DecoratedNumbers { line, column, cell });
            }
            return Ok(Some(format!(
                "Column {column} has text such as {cell}, so it is a factor with {levels} levels."
            )));
        }
        let lookalikes = if levels <= MANY_LEVELS { factor.lookalikes(&counts) } else { None };
        let Some((rare, common)) = lookalikes else { return Ok(None) };
        let ((line, cell), usual) = (place(rare), quoted(&factor.levels[common]));
        if counts[rare] * SLIP_RATIO <= counts[common] {
            return Err(TableError::Misspelt { line, column, cell, usual });
        }
        Ok(Some(format!(
            "Column {column} has both {usual} and {cell} (line {line}), which are separate levels."
        )))
    }
}
