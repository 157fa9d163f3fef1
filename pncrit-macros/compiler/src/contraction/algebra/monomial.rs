//! Products of indexed tensors.

use std::collections::BTreeSet;

use crate::contraction::symbols::{SizeId, TensorId};
use crate::contraction::symmetry::Sign;

/// An exact coefficient.
pub type Rational = num_rational::Ratio<i64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Index {
    pub id: usize,
    pub size: SizeId,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Factor {
    pub tensor: TensorId,
    pub indices: Vec<Index>,
}

/// One term of a tensor's definition. For a tensor of order `k`, the indices with ids below `k`
/// are its slots, and all others are summed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Monomial {
    pub coefficient: Rational,
    pub factors: Vec<Factor>,
}

impl Index {
    /// With the id that `images` gives it, if it is a slot.
    pub fn permuted(self, images: &[usize]) -> Self {
        Self { id: images.get(self.id).copied().unwrap_or(self.id), ..self }
    }
}

impl Factor {
    /// A tensor as the left-hand side of its definition.
    pub fn head(tensor: TensorId, sizes: &[SizeId]) -> Self {
        Self { tensor, indices: sizes.iter().enumerate().map(|(id, &size)| Index { id, size }).collect() }
    }

    pub fn rename(&self, f: impl FnMut(Index) -> Index) -> Self {
        Self { tensor: self.tensor, indices: self.indices.iter().copied().map(f).collect() }
    }
}

impl Monomial {
    pub fn of(factors: Vec<Factor>) -> Self {
        Self { coefficient: Rational::ONE, factors }
    }

    pub fn signed(self, sign: Sign) -> Self {
        Self { coefficient: self.coefficient * sign, ..self }
    }

    pub fn indices(&self) -> BTreeSet<Index> {
        self.factors.iter().flat_map(|factor| factor.indices.iter().copied()).collect()
    }

    pub fn rename(&self, mut f: impl FnMut(Index) -> Index) -> Self {
        Self {
            coefficient: self.coefficient,
            factors: self.factors.iter().map(|factor| factor.rename(&mut f)).collect(),
        }
    }

    /// With `free[k]` as slot `k`, and the other indices numbered after them as they appear.
    pub fn with_slots(&self, free: &[Index]) -> Self {
        let mut order = free.to_vec();
        self.rename(|index| {
            let id = order.iter().position(|&known| known == index).unwrap_or_else(|| {
                order.push(index);
                order.len() - 1
            });
            Index { id, ..index }
        })
    }

    /// As part of another term: slot `k` becomes `at[k]`, and summed ids move up by `shift`.
    pub fn instantiate(&self, at: &[Index], shift: usize) -> Self {
        self.rename(|index| at.get(index.id).copied().unwrap_or(Index { id: index.id + shift, ..index }))
    }
}
