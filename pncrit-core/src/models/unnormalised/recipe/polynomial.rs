//! A model built at run time, whose statistics are products and powers of the coordinates.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::sync::Arc;

use crate::models::unnormalised::reference::check_reference;
use crate::models::unnormalised::{Margin, UnnormalisedError};
use crate::{Error, pn_model};

/// A coordinate this many of its standard deviations from 0 is centred, if that leaves the model the same.
const LARGE_OFFSET: f64 = 30.0;

/// The maximum entropy model whose statistics are products of coordinates.
#[derive(Clone, Debug)]
pub struct Polynomial {
    pub(super) names: Vec<String>,
    pub(super) margins: Vec<Margin>,
    /// Factors whose indices follow the coordinates'.
    features: Vec<Feature>,
    /// Each term's factors in increasing order, repeated for a power.
    pub(super) terms: Vec<Vec<usize>>,
    /// What is subtracted from each coordinate.
    origins: Vec<f64>,
    /// For each coordinate, the terms that hold it.
    appearances: Vec<Appearances>,
}

/// A function of one coordinate.
#[derive(Clone)]
struct Feature {
    name: String,
    coordinate: usize,
    function: Arc<dyn Fn(f64) -> f64 + Send + Sync>,
}

impl fmt::Debug for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

#[derive(Clone, Debug, Default)]
struct Appearances {
    /// The terms that are this coordinate times another, with the other's index and origin.
    pairs: Vec<(usize, usize, f64)>,
    rest: Vec<usize>,
}

#[pn_model]
impl Polynomial {
    const NAME: &str = "maximum entropy";

    /// The model on coordinates with these names and reference margins. A term lists the coordinates to
    /// multiply: `[0, 1]` is x₀x₁, and `[2, 2]` is x₂².
    ///
    /// # Errors
    /// If a margin is invalid or has no name, or a term names a coordinate that does not exist.
    pub fn new(
        names: impl IntoIterator<Item = impl Into<String>>,
        margins: Vec<Margin>,
        terms: Vec<Vec<usize>>,
    ) -> Result<Self, Error> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        check_reference(&margins, &names, Some(names.len()))?;
        let (features, origins, appearances) = Default::default();
        let mut model = Self { names, margins, features, terms: Vec::new(), origins, appearances };
        model.add_terms(terms)?;
        Ok(model)
    }

    /// Defines a function of one coordinate, such as its logarithm or the indicator of a level. Terms
    /// added later may use the index returned as they would a coordinate's.
    ///
    /// # Errors
    /// If the coordinate does not exist.
    pub fn feature(
        &mut self,
        name: impl Into<String>,
        coordinate: usize,
        function: impl Fn(f64) -> f64 + Send + Sync + 'static,
    ) -> Result<usize, Error> {
        check_index(coordinate, self.margins.len())?;
        self.features.push(Feature { name: name.into(), coordinate, function: Arc::new(function) });
        Ok(self.margins.len() + self.features.len() - 1)
    }

    /// Appends terms.
    ///
    /// # Errors
    /// If a term names a coordinate or feature that does not exist.
    pub fn add_terms(&mut self, terms: Vec<Vec<usize>>) -> Result<(), Error> {
        terms
            .iter()
            .flatten()
            .try_for_each(|&index| check_index(index, self.margins.len() + self.features.len()))?;
        self.set_terms([self.terms.clone(), terms].concat());
        Ok(())
    }

    fn feature_at(&self, factor: usize) -> Option<&Feature> {
        self.features.get(factor.checked_sub(self.margins.len())?)
    }

    /// A coordinate or a feature at a point, before any origin is subtracted.
    #[inline]
    pub(super) fn factor(&self, factor: usize, x: impl Fn(usize) -> f64) -> f64 {
        self.feature_at(factor).map_or_else(|| x(factor), |it| (it.function)(x(it.coordinate)))
    }

    /// The terms, each as the coordinates and features that it multiplies.
    pub fn terms(&self) -> &[Vec<usize>] {
        &self.terms
    }

    pub(super) fn set_terms(&mut self, mut terms: Vec<Vec<usize>>) {
        terms.iter_mut().for_each(|term| term.sort_unstable());
        let known: HashSet<&[usize]> = terms.iter().map(Vec::as_slice).chain([&[][..]]).collect();
        // A shift of x changes nothing if each term with a factor x is also there without that factor.
        let can_shift = |j: usize| {
            let lowered = terms.iter().filter_map(|term| {
                term.binary_search(&j).ok().map(|at| [&term[..at], &term[at + 1..]].concat())
            });
            lowered.into_iter().all(|term| known.contains(term.as_slice()))
        };
        let origin =
            |(j, margin): (usize, &Margin)| large_offset(margin).filter(|_| can_shift(j)).unwrap_or(0.0);
        self.origins = self.margins.iter().enumerate().map(origin).collect();
        self.appearances = vec![Appearances::default(); self.margins.len()];
        for (index, term) in terms.iter().enumerate() {
            match term[..] {
                [i, j] if i != j && j < self.margins.len() => {
                    self.appearances[i].pairs.push((index, j, self.origins[j]));
                    self.appearances[j].pairs.push((index, i, self.origins[i]));
                }
                _ => {
                    let coordinate =
                        |&factor: &usize| self.feature_at(factor).map_or(factor, |it| it.coordinate);
                    let coordinates: BTreeSet<usize> = term.iter().map(coordinate).collect();
                    coordinates.into_iter().for_each(|j| self.appearances[j].rest.push(index));
                }
            }
        }
        self.terms = terms;
    }

    #[inline]
    pub(super) fn product(&self, term: &[usize], x: impl Fn(usize) -> f64) -> f64 {
        match *term {
            [i, j] if j < self.origins.len() => (x(i) - self.origins[i]) * (x(j) - self.origins[j]),
            _ => term.iter().map(|&j| self.factor(j, &x) - self.origins.get(j).unwrap_or(&0.0)).product(),
        }
    }

    fn statistics(&self, x: &[f64]) -> impl Iterator<Item = f64> {
        self.terms.iter().map(|term| self.product(term, |j| x[j]))
    }
    fn reference(&self) -> Vec<Margin> {
        self.margins.clone()
    }
    #[inline]
    fn exponent_change(&self, theta: &[f64], x: &[f64], coordinate: usize, value: f64) -> f64 {
        let Appearances { pairs, rest } = &self.appearances[coordinate];
        let slope: f64 = pairs.iter().map(|&(index, other, origin)| theta[index] * (x[other] - origin)).sum();
        let changes = rest.iter().map(|&index| {
            let moved = self.product(&self.terms[index], |j| if j == coordinate { value } else { x[j] });
            theta[index] * (moved - self.product(&self.terms[index], |j| x[j]))
        });
        slope * (value - x[coordinate]) + changes.sum::<f64>()
    }
    fn coordinate_names(&self) -> &[String] {
        &self.names
    }
    pub(super) fn statistic_names(&self) -> Vec<String> {
        let factor = |run: &[usize]| {
            let (name, origin) = self
                .feature_at(run[0])
                .map_or_else(|| (&self.names[run[0]], self.origins[run[0]]), |it| (&it.name, 0.0));
            let base = if origin == 0.0 {
                name.clone()
            } else {
                format!("({name} {} {})", if origin > 0.0 { '-' } else { '+' }, origin.abs())
            };
            if run.len() == 1 { base } else { format!("{base}^{}", run.len()) }
        };
        self.terms
            .iter()
            .map(|term| term.chunk_by(usize::eq).map(factor).collect::<Vec<_>>().join(":"))
            .collect()
    }
}

fn check_index(index: usize, count: usize) -> Result<(), UnnormalisedError> {
    let requirement = "among the model's coordinates and features";
    if index < count { Ok(()) } else { Err(UnnormalisedError::InvalidCoordinate { index, requirement }) }
}

/// A round number near the margin's centre, if that is far from 0.
fn large_offset(margin: &Margin) -> Option<f64> {
    let (low, high) = match margin.levels() {
        Some(levels) => (*levels.first()?, *levels.last()?),
        None => (margin.locate(-margin.spread()).0, margin.locate(margin.spread()).0),
    };
    let (centre, spread) = (low.midpoint(high), 0.5 * (high - low));
    let digits = -spread.log10().floor();
    let rounded = if digits > 0.0 {
        (centre * 10_f64.powf(digits)).round() / 10_f64.powf(digits)
    } else {
        centre.round()
    };
    (spread > 0.0 && centre.abs() > LARGE_OFFSET * spread).then_some(rounded)
}
