//! The checks that generated code makes on its inputs and results.

use super::{MAX_ENTRIES, Real, Symmetry, Tensor, TensorError};
use crate::kernels::{Buffer, all_finite};

/// A tensor that is known only by its contractions. It is given one [`Pairing`] for each pair of
/// its slots, and returns the sum over all indices of the tensor times those matrices.
pub type Operator<'a, T> = dyn Fn(&[Pairing<'_, T>]) -> T + 'a;

/// A matrix that an [`Operator`] is contracted with.
#[derive(Clone, Copy, Debug)]
pub struct Pairing<'a, T> {
    /// The operator's slots for the rows and for the columns of the matrix.
    pub slots: [usize; 2],
    /// All its entries, row-major. It need not be symmetric.
    pub matrix: &'a [T],
}

/// What a formula declares about an input.
#[derive(Clone, Copy)]
pub struct Expected<'a> {
    pub(super) name: &'static str,
    pub(super) sizes: &'a [usize],
    pub(super) symmetry: Symmetry,
    origin: &'static str,
}

/// `origin` says where the sizes came from.
#[inline(always)]
pub fn expect<'a>(
    name: &'static str,
    sizes: &'a [usize],
    symmetry: Symmetry,
    origin: &'static str,
) -> Expected<'a> {
    Expected { name, sizes, symmetry, origin }
}

impl Expected<'_> {
    /// The entries of a tensor that is as declared, and finite.
    #[inline(always)]
    pub fn of<T: Real>(self, tensor: &Tensor<T>) -> Result<&[T], TensorError> {
        if tensor.finite && tensor.symmetry == self.symmetry && tensor.sizes.iter().eq(self.sizes) {
            return Ok(tensor.packed());
        }
        Err(self.fault(tensor))
    }

    #[cold]
    fn fault<T: Real>(self, tensor: &Tensor<T>) -> TensorError {
        if tensor.sizes() != self.sizes {
            return self.other_sizes(tensor.sizes());
        }
        if tensor.symmetry != self.symmetry {
            return TensorError::Symmetry {
                tensor: self.name,
                expected: self.symmetry,
                found: tensor.symmetry,
            };
        }
        let (mut entries, mut first) = (tensor.packed().iter(), None);
        tensor.layout().for_each(|index| {
            if let Some(value) = entries.next().filter(|value| !value.is_finite()) {
                first.get_or_insert_with(|| (index.to_vec(), value.widen()));
            }
        });
        let (index, value) = first.unwrap_or_default();
        TensorError::NonFinite { tensor: self.name, index, value }
    }

    pub(super) fn other_sizes(self, found: &[usize]) -> TensorError {
        TensorError::Sizes {
            tensor: self.name,
            expected: self.sizes.to_vec(),
            found: found.to_vec(),
            origin: self.origin,
        }
    }
}

/// The size of a slot. A missing slot is reported when the tensor is checked.
#[inline(always)]
pub fn size<T: Real>(tensor: &Tensor<T>, slot: usize) -> usize {
    tensor.sizes.get(slot).copied().unwrap_or(0)
}

/// A scalar input, if it is finite.
#[inline(always)]
pub fn scalar<T: Real>(name: &'static str, value: T) -> Result<T, TensorError> {
    if value.is_finite() {
        Ok(value)
    } else {
        Err(TensorError::NonFinite { tensor: name, index: Vec::new(), value: value.widen() })
    }
}

/// A scalar result, if it is finite.
#[inline(always)]
pub fn finite<T: Real>(output: &'static str, value: T) -> Result<T, TensorError> {
    if value.is_finite() { Ok(value) } else { Err(TensorError::Overflow { output }) }
}

/// Gives a result its shape, and returns its storage.
#[inline]
pub fn output<'a, T: Real>(
    tensor: &'a mut Tensor<T>,
    sizes: &[usize],
    symmetry: Symmetry,
) -> Result<Storage<'a, T>, TensorError> {
    let mut len = tensor.packed().len();
    if tensor.symmetry != symmetry || !tensor.sizes.iter().eq(sizes) {
        len = symmetry.entries(sizes)?;
        (tensor.sizes, tensor.symmetry) = (sizes.into(), symmetry);
    }
    Ok(Storage { entries: &mut tensor.entries, len })
}

/// The storage of a result.
pub struct Storage<'a, T> {
    entries: &'a mut Buffer<T>,
    len: usize,
}

impl<'a, T: Real> Storage<'a, T> {
    /// With whatever values it had.
    #[inline]
    pub fn unset(self) -> &'a mut [T] {
        self.entries.unset(self.len)
    }

    /// Filled with zeros.
    #[inline]
    pub fn zeroed(self) -> &'a mut [T] {
        self.entries.zeroed(self.len)
    }
}

/// A tensor result, if it is finite.
#[inline]
pub fn finish<'a, T: Real>(
    output: &'static str,
    tensor: &'a Tensor<T>,
) -> Result<&'a Tensor<T>, TensorError> {
    if all_finite(tensor.packed()) { Ok(tensor) } else { Err(TensorError::Overflow { output }) }
}

/// Refuses, before anything is allocated, a call whose intermediates would be too large.
#[inline(always)]
pub fn within_limit(entries: f64) -> Result<(), TensorError> {
    if entries <= MAX_ENTRIES as f64 { Ok(()) } else { Err(TensorError::TooLarge { entries }) }
}

/// One term of a cost polynomial.
#[inline(always)]
pub fn term<const N: usize>(coefficient: f64, sizes: [usize; N]) -> f64 {
    sizes.iter().fold(coefficient, |product, &size| product * size as f64)
}

/// The position of the least time.
#[inline(always)]
pub fn cheapest<const N: usize>(times: [f64; N]) -> usize {
    (1..N).fold(0, |best, plan| if times[plan] < times[best] { plan } else { best })
}
