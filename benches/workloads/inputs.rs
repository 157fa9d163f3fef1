//! Inputs that `peers/inputs.py` makes too, so that the results of the two sides can be compared.

use pncrit::tensor::{Symmetry, Tensor};

/// A prime whose remainders all have different cubes.
const MODULUS: usize = 10_007;

/// A scrambled number within ±½. Slots with the same letter in `pattern` can be permuted, and so
/// can the whole groups of a letter and its capital: `aaAA` has the eightfold symmetry.
pub fn entry(seed: usize, pattern: &str, index: &[usize]) -> f64 {
    let (mut total, mut rest) = (0, index);
    for group in pattern.as_bytes().chunk_by(|a, b| a == b) {
        let salt = 31 * seed + usize::from(group[0].to_ascii_lowercase());
        let members = rest.split_off(..group.len()).expect("a letter for each slot");
        let sum: usize = members.iter().map(|at| (at + salt).pow(3) % MODULUS).sum();
        total += sum.pow(3) % MODULUS;
    }
    (total % MODULUS) as f64 / (MODULUS - 1) as f64 - 0.5
}

pub fn tensor(seed: usize, pattern: &str, sizes: &[usize], symmetry: Symmetry) -> Tensor {
    Tensor::from_fn(sizes, symmetry, |index| entry(seed, pattern, index)).unwrap()
}

pub fn dense(seed: usize, sizes: &[usize]) -> Tensor {
    tensor(seed, &"abcd"[..sizes.len()], sizes, Symmetry::NONE)
}

pub fn symmetric(seed: usize, p: usize, order: usize) -> Tensor {
    tensor(seed, &"aaaa"[..order], &vec![p; order], Symmetry::full(order))
}

/// Antisymmetric in the first two slots and in the last two.
pub fn antisymmetric(seed: usize, sizes: [usize; 4]) -> Tensor {
    let sign = |a: usize, b: usize| f64::from(a.cmp(&b) as i8);
    Tensor::from_fn(&sizes, Symmetry::NONE, |at| {
        sign(at[0], at[1]) * sign(at[2], at[3]) * entry(seed, "aabb", at)
    })
    .unwrap()
}

/// Positive definite, since its diagonal dominates.
pub fn covariance(seed: usize, p: usize) -> Tensor {
    Tensor::from_fn(&[p, p], Symmetry::full(2), |at| {
        entry(seed, "aa", at) / p as f64 + f64::from(at[0] == at[1])
    })
    .unwrap()
}

/// One number that depends on every entry of a result, and on its place.
pub fn digest(result: &Tensor) -> f64 {
    let weights = dense(0, result.sizes());
    result.to_dense().iter().zip(weights.packed()).map(|(entry, weight)| entry * weight).sum()
}
