//! Where each derivative and each expectation lies among the lanes of a block, for `k` predictors.

use crate::calculus::derivatives_below;

/// How many of the expectations are Gs with its derivatives, and how many are T3 and T4.
pub(super) fn counts(k: usize) -> (usize, usize) {
    ((k + 1) * k * (k + 1) / 2, derivatives_below(5, k) - derivatives_below(3, k))
}

/// The place of a derivative, given the predictors that it is taken in.
pub(super) fn place_of<const ORDER: usize>(k: usize, mut indices: [usize; ORDER]) -> usize {
    indices.sort_unstable();
    let packed = indices.iter().enumerate().map(|(slot, &index)| derivatives_below(index, slot + 1));
    derivatives_below(ORDER, k) + packed.sum::<usize>()
}

/// The places of the log-likelihood's derivatives that correspond to Gs and to its derivatives.
pub(super) fn information_places(k: usize) -> impl Iterator<Item = usize> {
    let pairs = move || (0..k).flat_map(|a| (0..=a).map(move |b| (a, b)));
    let slopes = (0..k).flat_map(move |c| pairs().map(move |(a, b)| place_of(k, [a, b, c])));
    pairs().map(move |(a, b)| place_of(k, [a, b])).chain(slopes)
}
