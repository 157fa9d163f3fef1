//! The range of an innermost loop, as generated code spells it.

use pulp::Simd;

use super::{Real, Sum, Ties};

/// The values of the innermost index, from zero, and how much each counts in a sum over a symmetric group.
#[derive(Clone, Copy)]
pub struct Line {
    len: usize,
    ties: Ties,
    last: Option<Ties>,
}

impl Line {
    /// All of a size.
    #[inline(always)]
    pub fn whole(len: usize, ties: Ties) -> Self {
        Self { len, ties, last: None }
    }

    /// Up to the index before it in its group, with which the last value ties.
    #[inline(always)]
    pub fn up_to(previous: usize, ties: Ties) -> Self {
        Self::ending(previous, ties, ties.then(true))
    }

    /// Up to `end`, which has the ties `last`.
    #[inline(always)]
    pub fn ending(end: usize, ties: Ties, last: Ties) -> Self {
        Self { len: end + 1, ties, last: Some(last) }
    }

    /// Adds the product of the `common` lines times the sum of the `terms`, each a number times some lines.
    #[inline(always)]
    pub fn add_to<S: Simd, T: Real, const C: usize, const L: usize, const N: usize>(
        self,
        sum: &mut Sum<S, T>,
        common: [&[T]; C],
        terms: [(T, [&[T]; L]); N],
    ) {
        sum.add(self.len, self.ties, self.last, common, terms);
    }
}
