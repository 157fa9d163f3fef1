//! What a formula can take for a tensor: a packed tensor, or entries that lie elsewhere.

use std::borrow::Cow;
use std::sync::Arc;

use nalgebra::{Dim, Matrix, RawStorage};

use super::convert::for_each_index;
use super::symmetry::Slots;
use super::{Real, Symmetry, Tensor};

/// An input of a formula: a [`Tensor`], a [`View`] of a slice, an nalgebra matrix or vector, a `Vec`, array
/// or slice as a vector, or, with the feature `ndarray`, any of that crate's arrays and views.
///
/// Entries that lie as the formula stores them are read in place. Others are copied to the workspace, and
/// dense ones must then have the declared symmetry up to rounding.
pub trait Input<T: Real = f64>: Sync {
    /// The sizes, for a formula that declares `order` slots.
    #[doc(hidden)]
    fn input_sizes(&self, order: usize) -> Slots;

    #[doc(hidden)]
    fn input_storage(&self) -> Storage<'_, T>;

    /// An entry of `Storage::Scattered`.
    #[doc(hidden)]
    fn input_entry(&self, _index: &[usize]) -> T {
        unreachable!("only scattered entries are read one by one")
    }

    /// Writes all the entries of `Storage::Scattered`, row-major.
    #[doc(hidden)]
    fn input_copy(&self, sizes: &[usize], dense: &mut [T]) {
        let mut dense = dense.iter_mut();
        for_each_index(sizes, |index| dense.next().into_iter().for_each(|to| *to = self.input_entry(index)));
    }
}

/// Where the entries of an input are.
#[derive(Clone, Copy, Debug)]
pub enum Storage<'a, T> {
    /// `finite` is whether they are known to be so.
    Packed {
        entries: &'a [T],
        symmetry: Symmetry,
        finite: Option<bool>,
    },
    RowMajor(&'a [T]),
    Scattered,
}

/// A borrowed slice as a tensor. Its length is checked when a formula takes it.
#[derive(Clone, Debug)]
pub struct View<'a, T = f64> {
    sizes: Slots,
    storage: Storage<'a, T>,
}

impl<'a, T: Real> View<'a, T> {
    /// All the entries, row-major.
    pub fn new(sizes: &[usize], entries: &'a [T]) -> Self {
        Self { sizes: sizes.into(), storage: Storage::RowMajor(entries) }
    }

    /// Entries in the order in which a [`Tensor`] with this symmetry stores them.
    pub fn packed(sizes: &[usize], symmetry: Symmetry, entries: &'a [T]) -> Self {
        Self { sizes: sizes.into(), storage: Storage::Packed { entries, symmetry, finite: None } }
    }
}

impl<T: Real> Input<T> for View<'_, T> {
    fn input_sizes(&self, _: usize) -> Slots {
        self.sizes.clone()
    }

    fn input_storage(&self) -> Storage<'_, T> {
        self.storage
    }
}

impl<T: Real> Input<T> for Tensor<T> {
    fn input_sizes(&self, _: usize) -> Slots {
        self.sizes.clone()
    }

    fn input_storage(&self) -> Storage<'_, T> {
        Storage::Packed { entries: self.packed(), symmetry: self.symmetry, finite: Some(self.finite) }
    }
}

macro_rules! vectors {
    ($([$($generics:tt)*] $vector:ty),*) => {$(
        impl<T: Real, $($generics)*> Input<T> for $vector {
            fn input_sizes(&self, _: usize) -> Slots {
                [self.len()].into()
            }

            fn input_storage(&self) -> Storage<'_, T> {
                Storage::RowMajor(self)
            }
        }
    )*};
}

vectors!([] [T], [] Vec<T>, [const N: usize] [T; N]);

macro_rules! pointers {
    ($([$($bound:tt)*] $pointer:ty),*) => {$(
        impl<T: Real, I: Input<T> + $($bound)*> Input<T> for $pointer {
            fn input_sizes(&self, order: usize) -> Slots {
                (**self).input_sizes(order)
            }

            fn input_storage(&self) -> Storage<'_, T> {
                (**self).input_storage()
            }

            fn input_entry(&self, index: &[usize]) -> T {
                (**self).input_entry(index)
            }

            fn input_copy(&self, sizes: &[usize], dense: &mut [T]) {
                (**self).input_copy(sizes, dense);
            }
        }
    )*};
}

pointers!([?Sized] &I, [?Sized] &mut I, [?Sized] Box<I>, [Send + ?Sized] Arc<I>, [Clone] Cow<'_, I>);

impl<T: Real, R: Dim, C: Dim, S: RawStorage<T, R, C> + Sync> Input<T> for Matrix<T, R, C, S> {
    fn input_sizes(&self, order: usize) -> Slots {
        let is_vector = order == 1 && (self.nrows() == 1 || self.ncols() == 1);
        if is_vector { [self.len()].into() } else { [self.nrows(), self.ncols()].into() }
    }

    fn input_storage(&self) -> Storage<'_, T> {
        Storage::Scattered
    }

    fn input_entry(&self, index: &[usize]) -> T {
        if let &[row, column] = index { self[(row, column)] } else { self[index[0]] }
    }

    fn input_copy(&self, _: &[usize], dense: &mut [T]) {
        // A band of rows takes whole cache lines from each column.
        const BAND: usize = 16;
        let (rows, columns) = self.shape();
        for first in (0..rows).step_by(BAND) {
            for column in 0..columns {
                (first..rows.min(first + BAND))
                    .for_each(|row| dense[row * columns + column] = self[(row, column)]);
            }
        }
    }
}

#[cfg(feature = "ndarray")]
impl<T: Real, S: ndarray::Data<Elem = T> + Sync, D: ndarray::Dimension> Input<T>
    for ndarray::ArrayBase<S, D>
{
    fn input_sizes(&self, _: usize) -> Slots {
        self.shape().into()
    }

    fn input_storage(&self) -> Storage<'_, T> {
        self.as_slice().map_or(Storage::Scattered, Storage::RowMajor)
    }

    fn input_entry(&self, index: &[usize]) -> T {
        self.view().into_dyn()[index]
    }

    fn input_copy(&self, _: &[usize], dense: &mut [T]) {
        ndarray::ArrayViewMut::from_shape(self.raw_dim(), dense)
            .expect("it has this many entries")
            .assign(self);
    }
}
