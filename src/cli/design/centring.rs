//! Centres variables before they are multiplied.
//!
//! The square of a timestamp has no digits left for its curvature. Centring first keeps them, and
//! leaves the model unchanged as long as it has every lower-order term.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use super::variable::Monomial;

/// Whole numbers up to this are read without rounding.
const LARGEST_EXACT: f64 = (1_u64 << 53) as f64;

/// What a column is, as a function of the variables.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    /// Its numeric part.
    pub powers: Monomial,
    /// For each factor in it, the level that it indicates.
    pub levels: BTreeMap<usize, usize>,
}

/// A sum of columns, each with its weight.
type Combination = Vec<(usize, f64)>;

/// The centres that were subtracted, and the way back.
pub struct Centring {
    /// For each base, its centre, or zero.
    pub centres: Vec<f64>,
    /// For each base, how many times larger its rounding error has become beside its values.
    pub rounding: Vec<f64>,
    /// Each centred column in terms of the formula's own, or nothing if no base was centred.
    pub expansions: Option<Vec<Vec<f64>>>,
}

/// Centres every base that would gain from it and leaves the span of `columns` as it is.
/// `level_counts` has the number of levels of each factor.
pub fn centre(
    columns: &[Signature],
    bases: &[Cow<[f64]>],
    level_counts: &BTreeMap<usize, usize>,
) -> Centring {
    let positions = columns.iter().enumerate().rev().map(|(at, column)| (column, at)).collect();
    let span = Span { columns, positions, level_counts };
    let mut centring =
        Centring { centres: vec![0.0; bases.len()], rounding: vec![1.0; bases.len()], expansions: None };
    for (base, values) in bases.iter().enumerate() {
        let is_multiplied =
            |column: &Signature| column.powers.contains_key(&base) && column.powers.values().sum::<u32>() > 1;
        if columns.iter().any(is_multiplied)
            && let Some((centre, spread)) = distant_centre(values)
            && let Some(shifted) = span.shifted(base, centre)
        {
            let unit = |at: usize| (0..columns.len()).map(|other| f64::from(other == at)).collect();
            let before = centring.expansions.unwrap_or_else(|| (0..columns.len()).map(unit).collect());
            let combine = |combination: &Combination| {
                let entry =
                    |row: usize| combination.iter().map(|&(at, weight)| weight * before[at][row]).sum();
                (0..columns.len()).map(entry).collect()
            };
            centring.expansions = Some(shifted.iter().map(combine).collect());
            centring.centres[base] = centre;
            if values.iter().any(|value| value.fract() != 0.0 || value.abs() > LARGEST_EXACT) {
                centring.rounding[base] = centre.abs() / spread;
            }
        }
    }
    centring
}

/// The mean and spread of `values`, if they are far from zero compared with that spread.
fn distant_centre(values: &[f64]) -> Option<(f64, f64)> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let spread = values.iter().map(|value| (value - mean).abs()).sum::<f64>() / values.len() as f64;
    let is_constant = values.iter().all(|value| *value == values[0]);
    let is_indicator = values.iter().all(|&value| value == 0.0 || value == 1.0);
    (mean.abs() > spread && !is_constant && !is_indicator).then_some((mean, spread))
}

/// The space that the columns span.
struct Span<'a> {
    columns: &'a [Signature],
    positions: HashMap<&'a Signature, usize>,
    level_counts: &'a BTreeMap<usize, usize>,
}

impl Span<'_> {
    /// Each column with `base − centre` for `base`, by the binomial theorem, if all stay in the span.
    fn shifted(&self, base: usize, centre: f64) -> Option<Vec<Combination>> {
        let expand = |(at, column): (usize, &Signature)| {
            let exponent = column.powers.get(&base).copied().unwrap_or(0);
            let (mut combination, mut lower, mut weight) = (vec![(at, 1.0)], column.clone(), 1.0);
            for power in (0..exponent).rev() {
                weight *= -centre * f64::from(power + 1) / f64::from(exponent - power);
                lower.powers.insert(base, power);
                lower.powers.retain(|_, power| *power > 0);
                combination.extend(self.express(&lower)?.into_iter().map(|(at, sign)| (at, sign * weight)));
            }
            Some(combination)
        };
        self.columns.iter().enumerate().map(expand).collect()
    }

    /// A column as it stands, or through the fact that a factor's indicators add up to one.
    fn express(&self, wanted: &Signature) -> Option<Combination> {
        if let Some(&at) = self.positions.get(wanted) {
            return Some(vec![(at, 1.0)]);
        }
        self.level_counts.iter().find_map(|(&factor, &count)| {
            let at_levels = |first: usize, sign: f64| -> Option<Combination> {
                let mut column = wanted.clone();
                let locate = |level: usize| {
                    column.levels.insert(factor, level);
                    Some((*self.positions.get(&column)?, sign))
                };
                (first..count).map(locate).collect()
            };
            match wanted.levels.get(&factor) {
                None => at_levels(0, 1.0),
                Some(0) => {
                    let mut margin = wanted.clone();
                    margin.levels.remove(&factor);
                    Some([vec![(*self.positions.get(&margin)?, 1.0)], at_levels(1, -1.0)?].concat())
                }
                Some(_) => None,
            }
        })
    }
}
