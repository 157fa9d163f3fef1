//! What generated code does entry by entry: signs, powers and literal indices.

use super::{Real, TensorError};
use crate::kernels::vectorize;

/// The sign of the permutation that makes indices descend, or zero if two are equal.
#[inline(always)]
pub fn sign<T: Real>(indices: &[usize]) -> T {
    let mut sign = 1_i8;
    for (at, later) in indices.iter().enumerate() {
        indices[..at].iter().for_each(|earlier| sign *= earlier.cmp(later) as i8);
    }
    T::of(sign.into())
}

/// A number to the power of a fraction.
#[inline(always)]
pub fn raise<T: Real>(base: T, [numerator, denominator]: [i32; 2]) -> T {
    match (numerator, denominator) {
        (-1, 1) => base.recip(),
        (_, 1) => base.powi(numerator),
        (_, 2) => base.sqrt().powi(numerator),
        _ => base.powf(T::ratio(numerator.into(), denominator.into())),
    }
}

/// The same, if it is finite.
#[inline]
pub fn power<T: Real>(name: &'static str, base: T, exponent: [i32; 2]) -> Result<T, TensorError> {
    let (power, [numerator, denominator]) = (raise(base, exponent), exponent.map(f64::from));
    if power.is_finite() {
        Ok(power)
    } else {
        Err(TensorError::Power { tensor: name, value: base.widen(), exponent: numerator / denominator })
    }
}

/// The power of each entry. `ones` has a block of ones for each of the last slots, which run over rows:
/// where one has ended the result is zero, like everything else there.
#[inline]
pub fn powers<T: Real>(
    result: &mut [T],
    name: &'static str,
    base: &[T],
    exponent: [i32; 2],
    ones: &[&[T]],
) -> Result<(), TensorError> {
    let result = &mut result[..base.len()];
    vectorize(
        #[inline(always)]
        || result.iter_mut().zip(base).for_each(|(power, &base)| *power = raise(base, exponent)),
    );
    let mut run = 1;
    for ones in ones.iter().rev() {
        let rows = ones.partition_point(|one| !one.is_zero());
        result.chunks_exact_mut(ones.len() * run).for_each(|block| block[rows * run..].fill(T::zero()));
        run *= ones.len();
    }
    match result.iter().position(|power| !power.is_finite()) {
        Some(at) => power(name, base[at], exponent).map(drop),
        None => Ok(()),
    }
}

/// Turns zeros into the vector that picks this index of a size.
pub fn unit<T: Real>(vector: &mut [T], index: usize, size: &'static str) -> Result<(), TensorError> {
    let len = vector.len();
    vector.get_mut(index).map(|entry| *entry = T::one()).ok_or(TensorError::Index { index, size, len })
}
