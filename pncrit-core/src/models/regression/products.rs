//! Columns that are products of variables, which are centred before they are multiplied.
//!
//! The square of a timestamp has no digits left for its curvature. Centring first keeps them, and
//! leaves the model unchanged as long as it has every lower-order term. The design remembers the
//! way back, so `basis` judges aliasing and gives estimates in the columns that were asked for.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use nalgebra::DMatrix;

use super::design::{Design, Indicators};
use crate::error::{Error, check_finite, check_length};

/// Whole numbers up to this are read without rounding.
const LARGEST_EXACT: f64 = (1_u64 << 53) as f64;

/// The columns of one term that share a numeric part, for [`Design::of_products`].
#[derive(Clone, Debug)]
pub struct Product<'a> {
    /// The term's name.
    pub term: String,
    /// The numeric part: the exponent of each variable in it, by position.
    pub powers: BTreeMap<usize, u32>,
    /// Each column's name, and the level that it indicates of each factor in the term.
    pub columns: Vec<(String, BTreeMap<usize, usize>)>,
    /// If the term has factors, each row's column, or [`Indicators::NONE`].
    pub codes: Option<Cow<'a, [u32]>>,
    /// The name of the level whose rows have no column, for messages.
    pub reference: Option<String>,
}

/// What a column is, as a function of the variables and the factors.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Signature {
    powers: BTreeMap<usize, u32>,
    levels: BTreeMap<usize, usize>,
}

/// A sum of columns, each with its weight.
type Combination = Vec<(usize, f64)>;

impl<'a> Design<'a> {
    /// A design of `products` of numeric `variables` and of factors with these `level_counts`. It
    /// keeps the digits that powers and products lose when a variable is far from zero.
    ///
    /// # Errors
    /// If a variable does not have `rows` values, or a product overflows.
    ///
    /// # Panics
    /// If a product has no column, or refers to a variable that is not given.
    pub fn of_products(
        rows: usize,
        has_intercept: bool,
        variables: &[Cow<'a, [f64]>],
        level_counts: &BTreeMap<usize, usize>,
        products: Vec<Product<'a>>,
    ) -> Result<Self, Error> {
        variables.iter().try_for_each(|values| check_length("a variable", values.len(), rows))?;
        let mut design = Self::new(rows);
        if has_intercept {
            design.intercept();
        }
        let centring = Centring::new(has_intercept, &products, variables, level_counts);
        for Product { term, powers, columns, codes, reference } in products {
            let values = centring.multiply(&powers, variables);
            if let Some(Cow::Owned(values)) = &values {
                check_finite(format_args!("`{term}`"), values)?;
            }
            let mut names: Vec<String> = columns.into_iter().map(|(name, _)| name).collect();
            match codes {
                None => design.column(term, names.remove(0), values.unwrap_or_default()),
                Some(codes) => design.indicators(term, Indicators { names, codes, values, reference }),
            }
            .rounded(powers.keys().map(|&variable| centring.rounding[variable]).fold(1.0, f64::max));
        }
        design.uncentred = centring.uncentred;
        Ok(design)
    }
}

/// The centres that are subtracted, and the way back.
struct Centring {
    /// For each variable, its centre, or zero.
    centres: Vec<f64>,
    /// For each variable, how many times larger its rounding error has become beside its values.
    rounding: Vec<f64>,
    uncentred: Option<DMatrix<f64>>,
}

impl Centring {
    /// Centres every variable that would gain from it and leaves the span of the columns as it is.
    fn new(
        has_intercept: bool,
        products: &[Product<'_>],
        variables: &[Cow<'_, [f64]>],
        level_counts: &BTreeMap<usize, usize>,
    ) -> Self {
        let count = variables.len();
        let mut centring = Self { centres: vec![0.0; count], rounding: vec![1.0; count], uncentred: None };
        let multiplied = || products.iter().map(|it| &it.powers).filter(|it| it.values().sum::<u32>() > 1);
        if multiplied().next().is_none() {
            return centring;
        }
        let mut columns = Vec::from_iter(has_intercept.then(Signature::default));
        for Product { powers, columns: own, .. } in products {
            let signatures = own.iter().map(|it| Signature { powers: powers.clone(), levels: it.1.clone() });
            columns.extend(signatures);
        }
        let positions = columns.iter().enumerate().rev().map(|(at, column)| (column, at)).collect();
        let (span, width) = (Span { columns: &columns, positions, level_counts }, columns.len());
        for (variable, values) in variables.iter().enumerate() {
            if multiplied().any(|powers| powers.contains_key(&variable))
                && let Some((centre, spread)) = distant_centre(values)
                && let Some(shifted) = span.shifted(variable, centre)
            {
                let before = centring.uncentred.unwrap_or_else(|| DMatrix::identity(width, width));
                centring.uncentred = Some(DMatrix::from_fn(width, width, |row, column| {
                    shifted[column].iter().map(|&(at, weight)| weight * before[(row, at)]).sum()
                }));
                centring.centres[variable] = centre;
                if values.iter().any(|value| value.fract() != 0.0 || value.abs() > LARGEST_EXACT) {
                    centring.rounding[variable] = centre.abs() / spread;
                }
            }
        }
        centring
    }

    /// The values of a numeric part, unless it is empty. A plain variable is not copied.
    fn multiply<'a>(
        &self,
        powers: &BTreeMap<usize, u32>,
        variables: &[Cow<'a, [f64]>],
    ) -> Option<Cow<'a, [f64]>> {
        let (&first, &exponent) = powers.first_key_value()?;
        if powers.len() == 1 && exponent == 1 && self.centres[first] == 0.0 {
            return Some(variables[first].clone());
        }
        let mut values = vec![1.0; variables[first].len()];
        for (&at, &exponent) in powers {
            let factors = variables[at].iter().map(|value| (value - self.centres[at]).powi(exponent as i32));
            values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
        }
        Some(values.into())
    }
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
