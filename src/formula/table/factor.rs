//! Categorical columns, and how text becomes one.

use std::borrow::Cow;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Whether a cell stands for a missing value, as R, Excel, pandas, SPSS, Stata, SAS and databases
/// write one. `None` does not, since it is a common answer, and nor do `Na` and `Nan`.
pub fn is_missing_marker(text: &str) -> bool {
    const MARKERS: [&str; 34] = [
        "", "NA", "na", "N/A", "n/a", "N/a", "<NA>", "NaN", "nan", "NAN", "-NaN", "-nan", "NaT", "null",
        "NULL", "Null", "\\N", "?", ".", "#N/A", "#N/A N/A", "#NA", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!",
        "#NAME?", "#NUM!", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN", "$null$", "._",
    ];
    // Stata and SAS have a marker for each letter.
    MARKERS.contains(&text) || matches!(text.as_bytes(), [b'.', letter] if letter.is_ascii_alphabetic())
}

/// A categorical column.
#[derive(Clone, Debug, PartialEq)]
pub struct Factor<'a> {
    /// The levels in order. The first is the reference.
    pub levels: Cow<'a, [String]>,
    /// For each row, the position of its level, or [`Factor::MISSING`].
    pub codes: Cow<'a, [u32]>,
    /// Whether the levels' order is a ranking.
    pub is_ordered: bool,
}

impl<'a> Factor<'a> {
    /// The code of a missing value. It has the bits of −1, which is pandas' code for one.
    pub const MISSING: u32 = u32::MAX;

    /// The levels of a column of truth values, as R spells them.
    pub const LOGICAL: [&'static str; 2] = ["FALSE", "TRUE"];

    /// Codes into `levels`, which keep the order given.
    pub fn new(levels: impl IntoIterator<Item: Into<String>>, codes: impl Into<Cow<'a, [u32]>>) -> Self {
        Self { levels: levels.into_iter().map(Into::into).collect(), codes: codes.into(), is_ordered: false }
    }

    /// Cells of text, of which those that [`is_missing_marker`] knows are missing.
    pub fn from_text<'t>(cells: impl IntoIterator<Item = &'t str>) -> Self {
        let (mut known, mut labels) = (HashMap::default(), Vec::new());
        let code = |cell: &'t str| {
            *known.entry(cell).or_insert_with(|| {
                labels.push(Some(cell).filter(|cell| !is_missing_marker(cell)));
                labels.len() as u32 - 1
            })
        };
        let codes = cells.into_iter().map(code).collect();
        Self::from_labels(&labels, codes)
    }

    /// Codes into `labels`, which may repeat, and where `None` is missing. The levels are put in
    /// dictionary order, or in numeric order if all are numbers. `true` and `false` are truth values
    /// in any letter case.
    pub fn from_labels(labels: &[Option<&str>], codes: Vec<u32>) -> Self {
        let truth = |label: &str| Self::LOGICAL.into_iter().find(|truth| truth.eq_ignore_ascii_case(label));
        let is_logical = labels.iter().flatten().all(|label| truth(label).is_some());
        let spelled = labels.iter().map(|&label| if is_logical { label.and_then(truth) } else { label });
        let mut order: Vec<(&str, usize)> = spelled.zip(0..).filter_map(|(it, at)| Some((it?, at))).collect();
        order.sort_by_cached_key(|&(label, _)| (dictionary_key(label), std::cmp::Reverse(label)));
        let number = |label: &str| label.parse::<f64>().ok().filter(|number| number.is_finite());
        if order.iter().all(|(label, _)| number(label).is_some()) {
            order.sort_by(|a, b| number(a.0).unwrap_or(0.0).total_cmp(&number(b.0).unwrap_or(0.0)));
        }
        let (mut levels, mut recoded) = (Vec::new(), vec![Self::MISSING; labels.len()]);
        for (label, at) in order {
            if levels.last() != Some(&label) {
                levels.push(label);
            }
            recoded[at] = levels.len() as u32 - 1;
        }
        let mut factor = Self::new(levels, codes);
        factor.recode(&recoded);
        factor
    }

    /// One level for each distinct number, in increasing order.
    pub(crate) fn from_numbers(numbers: &[f64]) -> Self {
        // Adding zero turns −0 into 0.
        let bits: foldhash::HashSet<u64> = numbers.iter().map(|number| (number + 0.0).to_bits()).collect();
        let mut distinct: Vec<f64> = bits.into_iter().map(f64::from_bits).collect();
        distinct.sort_unstable_by(f64::total_cmp);
        let codes = numbers.iter().map(|number| distinct.partition_point(|level| level < number) as u32);
        Self::new(distinct.iter().map(f64::to_string), Vec::from_iter(codes))
    }

    /// The number of rows at each level.
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.levels.len()];
        for &code in self.codes.iter() {
            counts.get_mut(code as usize).into_iter().for_each(|count| *count += 1);
        }
        counts
    }

    /// The first row at a level, or 0 if there is none.
    pub fn first_row(&self, level: usize) -> usize {
        self.codes.iter().position(|&code| code as usize == level).unwrap_or(0)
    }

    /// Each level as 0 or 1, if all are truth values.
    pub(crate) fn truths(&self) -> Option<Vec<f64>> {
        let truth = |level: &String| Self::LOGICAL.iter().position(|it| it == level).map(|at| at as f64);
        self.levels.iter().map(truth).collect()
    }

    pub(crate) fn view(&self) -> Factor<'_> {
        let (levels, codes) = (Cow::Borrowed(&*self.levels), Cow::Borrowed(&*self.codes));
        Factor { levels, codes, is_ordered: self.is_ordered }
    }

    pub(crate) fn drop_unused_levels(&mut self) {
        let counts = self.counts();
        if counts.contains(&0) {
            self.select_levels(&Vec::from_iter((0..counts.len()).filter(|&level| counts[level] > 0)));
        }
    }

    /// Keeps these levels, in this order.
    pub(crate) fn select_levels(&mut self, order: &[usize]) {
        let mut recoded = vec![Self::MISSING; self.levels.len()];
        order.iter().zip(0..).for_each(|(&level, code)| recoded[level] = code);
        self.levels = order.iter().map(|&level| self.levels[level].clone()).collect();
        self.recode(&recoded);
    }

    fn recode(&mut self, recoded: &[u32]) {
        for code in self.codes.to_mut() {
            *code = recoded.get(*code as usize).copied().unwrap_or(Self::MISSING);
        }
    }
}

/// Orders text as an English locale does: signs, then digits, then letters. Accents only break a
/// tie, and then small letters come before capitals.
fn dictionary_key(label: &str) -> (Vec<(u8, char)>, Vec<char>) {
    let spelled: Vec<char> = label.nfd().flat_map(char::to_lowercase).collect();
    let class = |&c: &char| (u8::from(c.is_alphanumeric()) + u8::from(c.is_alphabetic()), c);
    (spelled.iter().filter(|&&c| !is_combining_mark(c)).map(class).collect(), spelled)
}
