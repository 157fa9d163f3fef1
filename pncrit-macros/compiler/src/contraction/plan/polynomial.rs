//! Counts as functions of the sizes.

use std::collections::BTreeMap;

use crate::contraction::symbols::SizeId;

/// The number of index tuples in some symmetric groups, each given by its size and rank.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extent(pub Vec<(SizeId, usize)>);

impl Extent {
    pub fn count(&self, sizes: &[f64]) -> f64 {
        let mut count = 1.0;
        for &(size, rank) in &self.0 {
            for step in 0..rank {
                count *= (sizes[size.0] + step as f64) / (step + 1) as f64;
            }
        }
        count
    }
}

/// A sum of the leading terms of extents: a coefficient for each sorted list of sizes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Polynomial(pub BTreeMap<Vec<SizeId>, f64>);

impl Polynomial {
    pub fn add(&mut self, coefficient: f64, extent: &Extent) {
        let mut powers: Vec<SizeId> = extent.0.iter().flat_map(|&(size, rank)| vec![size; rank]).collect();
        powers.sort_unstable();
        let orderings: f64 = extent.0.iter().flat_map(|&(_, rank)| 1..=rank).map(|k| k as f64).product();
        *self.0.entry(powers).or_default() += coefficient / orderings;
    }

    pub fn at(&self, sizes: &[f64]) -> f64 {
        self.0.iter().map(|(powers, c)| powers.iter().fold(*c, |product, size| product * sizes[size.0])).sum()
    }

    /// Without the terms that another term outgrows in every size.
    pub fn leading(&self) -> Self {
        let power = |powers: &[SizeId], size: &SizeId| powers.iter().filter(|&other| other == size).count();
        let divides = |a: &Vec<SizeId>, b: &Vec<SizeId>| {
            a != b && a.iter().all(|size| power(a, size) <= power(b, size))
        };
        let mut leading = self.clone();
        leading.0.retain(|powers, _| !self.0.keys().any(|other| divides(powers, other)));
        leading
    }
}
