//! Derivatives in the predictors for each row of a block, and their expectations under the model.
//!
//! Both are symmetric, so each set of indices has one lane. They are reached by those indices, in any
//! order: `derivatives.of([a, b])` is ∂²ℓ / ∂ηₐ ∂η_b.

use std::ops::Range;

use crate::calculus::derivatives_below;
use crate::numerics::passes::{Lane, Lanes, for_rows};

/// Every set of `ORDER` indices below `k`, each in decreasing order, as packed storage lists them.
pub(super) fn tuples<const ORDER: usize>(k: usize) -> impl Iterator<Item = [usize; ORDER]> {
    std::iter::successors((k > 0).then_some([0; ORDER]), move |&(mut tuple)| {
        let slot = (0..ORDER).rfind(|&slot| tuple[slot] < if slot == 0 { k - 1 } else { tuple[slot - 1] })?;
        tuple[slot] += 1;
        tuple[slot + 1..].fill(0);
        Some(tuple)
    })
}

/// Where a set of indices comes among those of its size.
#[inline]
fn rank<const ORDER: usize>(mut indices: [usize; ORDER]) -> usize {
    indices.sort_unstable();
    indices.iter().enumerate().map(|(slot, &index)| derivatives_below(index, slot + 1)).sum()
}

/// Where a derivative in `k` predictors comes in the sequence of `Jet::for_each`.
#[inline]
pub(super) fn position<const ORDER: usize>(k: usize, indices: [usize; ORDER]) -> usize {
    derivatives_below(ORDER, k) + rank(indices)
}

/// The log-likelihood and its derivatives up to order 4.
#[derive(Clone)]
pub(super) struct Derivatives {
    predictors: usize,
    lanes: Lanes,
}

impl Derivatives {
    pub fn new(predictors: usize) -> Self {
        Self { predictors, lanes: Lanes::new(derivatives_below(5, predictors)) }
    }

    pub fn log_likelihood(&self) -> &Lane {
        &self.lanes[0]
    }

    pub fn of<const ORDER: usize>(&self, indices: [usize; ORDER]) -> &Lane {
        &self.lanes[position(self.predictors, indices)]
    }

    pub fn of_mut<const ORDER: usize>(&mut self, indices: [usize; ORDER]) -> &mut Lane {
        &mut self.lanes[position(self.predictors, indices)]
    }

    /// All those of one order, packed.
    pub fn of_order(&self, order: usize) -> &[Lane] {
        &self.lanes[derivatives_below(order, self.predictors)..derivatives_below(order + 1, self.predictors)]
    }

    /// The log-likelihood and then each order in turn, as a jet lists them.
    pub fn up_to(&mut self, order: usize) -> &mut [Lane] {
        &mut self.lanes[..derivatives_below(order + 1, self.predictors)]
    }

    /// Multiplies the first `count` rows, which must be finite.
    pub fn scale(&mut self, order: usize, count: usize, factor: &Lane) {
        for lane in self.up_to(order) {
            for_rows!(row in count, lane = &mut *lane => lane[row] *= factor[row]);
        }
    }
}

/// The parts of what Theorem 1 needs from the model at a row, in the order in which they are stored.
#[derive(Clone, Copy)]
pub(super) enum Part {
    /// Gs, packed.
    Information,
    /// The derivative of Gs in each predictor in turn.
    Slopes,
    /// T3, packed.
    Third,
    /// T4, packed.
    Fourth,
}

impl Part {
    /// Its lanes, for `k` predictors.
    pub const fn lanes(self, k: usize) -> Range<usize> {
        let pairs = k * (k + 1) / 2;
        let third = (k + 1) * pairs;
        let fourth = third + pairs * (k + 2) / 3;
        match self {
            Self::Information => 0..pairs,
            Self::Slopes => pairs..third,
            Self::Third => third..fourth,
            Self::Fourth => fourth..fourth + pairs * (k + 2) * (k + 3) / 12,
        }
    }

    /// The lanes of all the parts.
    pub const fn total(k: usize) -> usize {
        Self::Fourth.lanes(k).end
    }
}

/// Expectations under the model.
#[derive(Clone)]
pub(super) struct Expected {
    predictors: usize,
    pub lanes: Lanes,
}

impl Expected {
    pub fn new(predictors: usize) -> Self {
        Self { predictors, lanes: Lanes::new(Part::total(predictors)) }
    }

    pub fn information(&self, pair: [usize; 2]) -> &Lane {
        &self.lanes[rank(pair)]
    }

    /// The derivative of the information in predictor `c`.
    pub fn slope(&self, pair: [usize; 2], c: usize) -> &Lane {
        &self.part(Part::Slopes)[c * Part::Information.lanes(self.predictors).len() + rank(pair)]
    }

    pub fn third(&self, indices: [usize; 3]) -> &Lane {
        &self.part(Part::Third)[rank(indices)]
    }

    pub fn part(&self, part: Part) -> &[Lane] {
        &self.lanes[part.lanes(self.predictors)]
    }
}

/// The indices of the slopes of Gs, in their order: the pair, and last the predictor that moves.
pub(super) fn slopes(k: usize) -> impl Iterator<Item = [usize; 3]> {
    (0..k).flat_map(move |c| tuples(k).map(move |[a, b]| [a, b, c]))
}

/// For each expectation in turn, the product of `factor` over its indices.
pub(super) fn products_over_indices(
    k: usize,
    factor: impl Fn(usize) -> f64 + Copy,
) -> impl Iterator<Item = f64> {
    fn product<const ORDER: usize>(indices: [usize; ORDER], factor: impl Fn(usize) -> f64) -> f64 {
        indices.into_iter().map(factor).product()
    }
    (tuples::<2>(k).map(move |indices| product(indices, factor)))
        .chain(slopes(k).chain(tuples(k)).map(move |indices| product(indices, factor)))
        .chain(tuples::<4>(k).map(move |indices| product(indices, factor)))
}

/// The lane of Gs[a, a].
pub(super) fn diagonal(a: usize) -> usize {
    rank([a, a])
}
