//! A tensor that stores each distinct entry once.

use std::fmt;

use smallvec::SmallVec;

use super::layout::Layout;
use super::{MAX_ORDER, Real, Symmetry, TensorError};
use crate::kernels::{Buffer, all_finite};

/// A tensor, packed by its [`Symmetry`].
///
/// A symmetric group of slots is stored for descending indices in lexicographic order, so that
/// `(i, j, k)` lies at `i(i+1)(i+2)/6 + j(j+1)/2 + k`. The groups are row-major in the order of
/// their first slots. A tensor notes when it is written whether it is finite, so a formula can
/// refuse it by name without reading it again.
#[derive(Clone)]
pub struct Tensor<T: Real = f64> {
    pub(super) sizes: SmallVec<usize, MAX_ORDER>,
    pub(super) symmetry: Symmetry,
    pub(super) entries: Buffer<T>,
    /// Whether the entries are known to be finite.
    pub(super) finite: bool,
}

impl<T: Real> Tensor<T> {
    /// A tensor of zeros.
    pub fn zeros(sizes: &[usize], symmetry: Symmetry) -> Result<Self, TensorError> {
        let mut entries = Buffer::default();
        entries.zeroed(symmetry.entries(sizes)?);
        Ok(Self { sizes: sizes.into(), symmetry, entries, finite: true })
    }

    /// Calls `entry` once for each stored index that antisymmetry does not make zero.
    pub fn from_fn(
        sizes: &[usize],
        symmetry: Symmetry,
        entry: impl FnMut(&[usize]) -> T,
    ) -> Result<Self, TensorError> {
        let mut tensor = Self::empty();
        tensor.refill(sizes, symmetry, entry).map(|()| tensor)
    }

    pub(super) fn refill(
        &mut self,
        sizes: &[usize],
        symmetry: Symmetry,
        mut entry: impl FnMut(&[usize]) -> T,
    ) -> Result<(), TensorError> {
        self.reshape(sizes, symmetry)?;
        let layout = self.layout();
        self.update(|entries| {
            let mut entries = entries.iter_mut();
            layout.for_each(|index| {
                let is_free = !symmetry.has_signs() || !symmetry.sign::<T>(index).is_zero();
                entries.next().filter(|_| is_free).into_iter().for_each(|slot| *slot = entry(index));
            });
        });
        Ok(())
    }

    /// Takes this shape, and returns entries with stale values.
    #[inline]
    pub(super) fn reshape(&mut self, sizes: &[usize], symmetry: Symmetry) -> Result<&mut [T], TensorError> {
        let mut len = self.packed().len();
        if self.symmetry != symmetry || !self.sizes.iter().eq(sizes) {
            len = symmetry.entries(sizes)?;
            (self.sizes, self.symmetry) = (sizes.into(), symmetry);
        }
        self.finite = false;
        Ok(self.entries.unset(len))
    }

    /// From entries in the order of storage.
    pub fn from_packed(sizes: &[usize], symmetry: Symmetry, entries: &[T]) -> Result<Self, TensorError> {
        check_packed(sizes, symmetry, entries)?;
        let mut tensor = Self::zeros(sizes, symmetry)?;
        tensor.update(|stored| stored.copy_from_slice(entries));
        Ok(tensor)
    }

    /// The size of each slot.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// The symmetry by which it is packed.
    pub fn symmetry(&self) -> Symmetry {
        self.symmetry
    }

    /// The stored entries. Without symmetry, these are all of them, row-major.
    pub fn packed(&self) -> &[T] {
        self.entries.as_slice()
    }

    /// Changes the stored entries in place. Those that are zero by antisymmetry stay so.
    pub fn update<R>(&mut self, change: impl FnOnce(&mut [T]) -> R) -> R {
        let result = change(self.entries.as_mut_slice());
        if self.symmetry.has_signs() {
            self.layout().for_each_zero(|run| self.entries.as_mut_slice()[run].fill(T::zero()));
        }
        self.finite = all_finite(self.packed());
        result
    }

    /// The entry at an index, if that lies within the sizes.
    pub fn get(&self, index: &[usize]) -> Option<T> {
        let inside =
            index.len() == self.sizes.len() && index.iter().zip(&self.sizes).all(|(at, size)| at < size);
        inside.then(|| self.layout().entry(self.packed(), index))
    }

    pub(super) fn layout(&self) -> Layout {
        self.symmetry.layout(&self.sizes).expect("checked when the tensor was made")
    }

    /// A vector with no entries, for a formula to write its result to.
    pub fn empty() -> Self {
        Self { sizes: [0].into(), symmetry: Symmetry::NONE, entries: Buffer::default(), finite: true }
    }
}

/// Refuses entries that cannot be those of a packed tensor.
pub(super) fn check_packed<T: Real>(
    sizes: &[usize],
    symmetry: Symmetry,
    entries: &[T],
) -> Result<(), TensorError> {
    let expected = symmetry.entries(sizes)?;
    if entries.len() != expected {
        return Err(TensorError::Length { expected, found: entries.len() });
    }
    if !symmetry.has_signs() {
        return Ok(());
    }
    let (layout, mut stray) = (symmetry.layout(sizes)?, None);
    layout.for_each_zero(|mut run| stray = stray.or_else(|| run.find(|&at| !entries[at].is_zero())));
    stray.map_or(Ok(()), |at| {
        let value = entries[at].widen();
        Err(TensorError::NotSymmetric { symmetry, index: layout.index(at), value, mirror: -value })
    })
}

impl<T: Real> PartialEq for Tensor<T> {
    fn eq(&self, other: &Self) -> bool {
        self.sizes == other.sizes && self.symmetry == other.symmetry && self.packed() == other.packed()
    }
}

impl<T: Real> fmt::Debug for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Tensor {:?}, {}: {:?}", self.sizes, self.symmetry, self.packed())
    }
}
