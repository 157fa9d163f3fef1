//! Text columns as factors, and the signs that a column was not meant as one.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

/// A categorical column.
#[derive(Clone, Debug, PartialEq)]
pub struct Factor {
    /// The levels in order. The first is the reference.
    pub levels: Vec<String>,
    /// For each row, the position of its level.
    pub codes: Vec<u32>,
}

impl Factor {
    /// The code of a missing value, until incomplete rows are dropped.
    pub(super) const MISSING: u32 = u32::MAX;

    /// The levels of a column of truth values, as R spells them.
    pub const LOGICAL: [&str; 2] = ["FALSE", "TRUE"];

    /// Builds a factor from codes into `labels`, which may repeat, and where `None` is missing.
    /// Levels are in dictionary order.
    pub(super) fn from_labels(labels: &[Option<&str>], mut codes: Vec<u32>) -> Self {
        let mut order: Vec<(&str, usize)> =
            labels.iter().zip(0..).filter_map(|(&l, at)| Some((l?, at))).collect();
        order.sort_by_cached_key(|&(label, _)| (label.to_lowercase(), label));
        let mut levels: Vec<String> = Vec::new();
        let mut recoded = vec![Self::MISSING; labels.len()];
        for (label, at) in order {
            if levels.last().is_none_or(|last| last != label) {
                levels.push(label.to_owned());
            }
            recoded[at] = levels.len() as u32 - 1;
        }
        codes.iter_mut().for_each(|code| *code = recoded[*code as usize]);
        Self { levels, codes }
    }

    /// One level for each distinct number, in increasing order.
    pub fn from_numbers(numbers: &[f64]) -> Self {
        // Adding zero turns −0 into 0.
        let mut distinct: Vec<f64> = numbers.iter().map(|number| number + 0.0).collect();
        distinct.sort_unstable_by(f64::total_cmp);
        distinct.dedup();
        let codes = numbers.iter().map(|number| distinct.partition_point(|level| level < number) as u32);
        Self { codes: codes.collect(), levels: distinct.iter().map(f64::to_string).collect() }
    }

    /// The number of rows at each level.
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.levels.len()];
        self.codes.iter().filter(|&&code| code != Self::MISSING).for_each(|&code| counts[code as usize] += 1);
        counts
    }

    /// The first row at a level.
    pub fn first_row(&self, level: usize) -> usize {
        self.codes.iter().position(|&code| code as usize == level).unwrap_or(0)
    }

    /// Removes the levels that no row has.
    pub fn drop_unused_levels(&mut self) {
        let counts = self.counts();
        let mut recoded = Vec::with_capacity(counts.len());
        for (level, count) in std::mem::take(&mut self.levels).into_iter().zip(counts) {
            recoded.push(self.levels.len() as u32);
            self.levels.extend((count > 0).then_some(level));
        }
        self.codes
            .iter_mut()
            .for_each(|code| *code = recoded.get(*code as usize).copied().unwrap_or(Self::MISSING));
    }

    /// Two levels that differ only in letter case, letter width or a final full stop: the rarer first.
    pub(super) fn lookalikes(&self, counts: &[usize]) -> Option<(usize, usize)> {
        let mut seen = HashMap::new();
        self.levels.iter().enumerate().find_map(|(level, text)| {
            let folded: String = text.trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect();
            let other = seen.insert(folded, level)?;
            Some(if counts[level] < counts[other] { (level, other) } else { (other, level) })
        })
    }

    /// Whether the levels differ only in a number, as `5%` and `10%` do.
    pub(super) fn has_one_unit(&self) -> bool {
        let is_numeric = |c: char| c.is_ascii_digit() || matches!(c, '.' | ',' | '-');
        let mut units = self.levels.iter().map(|level| level.trim_matches(is_numeric));
        units.next().is_some_and(|first| units.all(|unit| unit == first) && !first.is_empty())
    }

    /// A level such as `12.5 kg`, `$5`, `(3.2)` or `2024-01-31`, if nearly all levels are like that.
    pub(super) fn decorated_number(&self) -> Option<usize> {
        let is_decorated = |text: &String| {
            let body = text.trim_start_matches(['$', '€', '£', '¥', '(', '<', '>', '-', '+', '~', ' ']);
            let digits = body.chars().filter(char::is_ascii_digit).count();
            body.starts_with(|c: char| c.is_ascii_digit())
                && body.chars().filter(|c| c.is_alphabetic()).count() <= digits.max(6)
        };
        let decorated = self.levels.iter().filter(|text| is_decorated(text)).count();
        let example =
            self.levels.iter().position(|text| is_decorated(text) && !super::number::is_number(text));
        example.filter(|_| 10 * decorated >= 9 * self.levels.len())
    }
}
