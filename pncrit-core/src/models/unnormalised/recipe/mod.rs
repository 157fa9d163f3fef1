//! The paper's recipe for formulating a model: split the rows, match independent margins to one half,
//! take products of the coordinates as statistics, and prune those that are nearly alike.

mod margins;
mod polynomial;
mod pruning;

use rand::seq::SliceRandom;

pub use polynomial::Polynomial;
pub use pruning::Dropped;

/// Splits the indices of `rows` rows at random into a base half, on which to formulate a model, and the
/// rest, on which to estimate it. Each is in increasing order, and an odd row goes to the base.
pub fn split(rows: usize, seed: u64) -> (Vec<usize>, Vec<usize>) {
    let mut is_base: Vec<bool> = (0..rows).map(|row| row % 2 == 0).collect();
    is_base.shuffle(&mut super::sampling::stream(seed, 6, 0));
    (0..rows).partition(|&row| is_base[row])
}

/// The terms xᵢ xⱼ for i < j < `coordinates`, in lexicographic order.
pub fn pairwise_products(coordinates: usize) -> Vec<Vec<usize>> {
    (0..coordinates).flat_map(|i| (i + 1..coordinates).map(move |j| vec![i, j])).collect()
}
