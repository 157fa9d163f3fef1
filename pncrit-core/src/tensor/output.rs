//! Where a formula can write a tensor, and the checks on its results.

use super::{Real, Symmetry, Tensor, TensorError};
use crate::kernels::all_finite;

/// A place for a tensor result. A [`Tensor`] or a `Vec` is resized to fit. A slice or an array must have
/// room for exactly the packed entries. After an error its entries mean nothing.
pub trait Output<T: Real = f64> {
    #[doc(hidden)]
    fn output_entries(
        &mut self,
        name: &'static str,
        sizes: &[usize],
        symmetry: Symmetry,
    ) -> Result<&mut [T], TensorError>;

    /// Notes that every entry has been written, and is finite.
    #[doc(hidden)]
    fn output_done(&mut self) {}
}

impl<T: Real> Output<T> for Tensor<T> {
    fn output_entries(
        &mut self,
        _: &'static str,
        sizes: &[usize],
        symmetry: Symmetry,
    ) -> Result<&mut [T], TensorError> {
        self.reshape(sizes, symmetry)
    }

    fn output_done(&mut self) {
        self.finite = true;
    }
}

impl<T: Real> Output<T> for Vec<T> {
    fn output_entries(
        &mut self,
        _: &'static str,
        sizes: &[usize],
        symmetry: Symmetry,
    ) -> Result<&mut [T], TensorError> {
        self.resize(symmetry.entries(sizes)?, T::zero());
        Ok(self)
    }
}

impl<T: Real> Output<T> for &mut [T] {
    fn output_entries(
        &mut self,
        name: &'static str,
        sizes: &[usize],
        symmetry: Symmetry,
    ) -> Result<&mut [T], TensorError> {
        exactly(self, name, symmetry.entries(sizes)?)
    }
}

impl<T: Real, const N: usize> Output<T> for [T; N] {
    fn output_entries(
        &mut self,
        name: &'static str,
        sizes: &[usize],
        symmetry: Symmetry,
    ) -> Result<&mut [T], TensorError> {
        exactly(self, name, symmetry.entries(sizes)?)
    }
}

fn exactly<'a, T>(
    entries: &'a mut [T],
    tensor: &'static str,
    expected: usize,
) -> Result<&'a mut [T], TensorError> {
    let found = entries.len();
    if found == expected { Ok(entries) } else { Err(TensorError::Entries { tensor, expected, found }) }
}

/// A scalar result, if it is finite.
#[inline(always)]
pub fn finite<T: Real>(output: &'static str, value: T) -> Result<T, TensorError> {
    if value.is_finite() { Ok(value) } else { Err(TensorError::Overflow { output }) }
}

/// Refuses a tensor result that is not finite, and clears the rounding from entries that must be zero.
#[inline(always)]
pub fn finish<T: Real>(
    output: &'static str,
    entries: &mut [T],
    sizes: &[usize],
    symmetry: Symmetry,
) -> Result<(), TensorError> {
    if symmetry.has_signs() {
        symmetry.layout(sizes)?.for_each_zero(|run| entries[run].fill(T::zero()));
    }
    all_finite(entries).ok_or(TensorError::Overflow { output })
}

/// For a formula with a power that is never stored, and so never checked on its own.
#[cold]
pub fn undefined(error: TensorError) -> TensorError {
    if let TensorError::Overflow { output } = error { TensorError::Undefined { output } } else { error }
}
