//! Conversions between packed tensors, dense slices and nalgebra's types.

use nalgebra::{DMatrix, DVector, Dim, Matrix, RawStorage};

use super::{MAX_ORDER, Real, Symmetry, Tensor, TensorError};

/// Visits every index, row-major.
pub(super) fn for_each_index(sizes: &[usize], mut visit: impl FnMut(&[usize])) {
    let index = &mut [0; MAX_ORDER][..sizes.len()];
    for _ in 0..sizes.iter().product() {
        visit(index);
        for (at, &size) in index.iter_mut().zip(sizes).rev() {
            *at = if *at + 1 < size { *at + 1 } else { 0 };
            if *at != 0 {
                break;
            }
        }
    }
}

pub(super) fn row_major(sizes: &[usize], index: &[usize]) -> usize {
    index.iter().zip(sizes).fold(0, |offset, (at, size)| offset * size + at)
}

/// How far two entries that a symmetry makes equal may differ. Sums taken in another order differ in their
/// last digits, and an entry in which large terms cancel carries their rounding.
pub(super) struct Tolerance<T> {
    relative: T,
    absolute: T,
}

impl<T: Real> Tolerance<T> {
    #[inline]
    pub fn of(entries: &[T]) -> Self {
        let largest = entries
            .iter()
            .filter(|value| value.is_finite())
            .fold(T::zero(), |most, value| most.max(value.abs()));
        Self { relative: T::epsilon().powf(T::ratio(2, 3)), absolute: T::epsilon() * T::of(64.0) * largest }
    }

    #[inline]
    pub fn allows(&self, value: T, mirror: T) -> bool {
        value.is_finite() && (value - mirror).abs() <= self.relative * value.abs() + self.absolute
    }
}

impl<T: Real> Tensor<T> {
    /// From all the entries, row-major. They must have the symmetry up to rounding.
    pub fn from_dense(sizes: &[usize], symmetry: Symmetry, entries: &[T]) -> Result<Self, TensorError> {
        symmetry.layout(sizes)?;
        let expected = sizes.iter().fold(1, |len: usize, &size| len.saturating_mul(size));
        if entries.len() != expected {
            return Err(TensorError::Length { expected, found: entries.len() });
        }
        if symmetry == Symmetry::NONE {
            return Self::from_packed(sizes, symmetry, entries);
        }
        Self::checked(sizes, symmetry, |index| entries[row_major(sizes, index)])
    }

    fn checked(
        sizes: &[usize],
        symmetry: Symmetry,
        entry: impl Fn(&[usize]) -> T,
    ) -> Result<Self, TensorError> {
        let mut tensor = Self::empty();
        tensor.pack(sizes, symmetry, entry).map(|()| tensor)
    }

    /// Takes these sizes and entries, which must have the symmetry up to rounding.
    pub(super) fn pack(
        &mut self,
        sizes: &[usize],
        symmetry: Symmetry,
        entry: impl Fn(&[usize]) -> T,
    ) -> Result<(), TensorError> {
        self.refill(sizes, symmetry, &entry)?;
        if symmetry == Symmetry::NONE {
            return Ok(());
        }
        let (layout, tolerance, mut outcome) = (self.layout(), Tolerance::of(self.packed()), Ok(()));
        let (stored, finite) = (self.entries.as_mut_slice(), &mut self.finite);
        for_each_index(sizes, |index| {
            let (value, mirror) = (entry(index), layout.entry(stored, index));
            if !value.is_finite() {
                // It is kept, so that the formula can report it under the tensor's name.
                (stored[layout.offset(index)], *finite) = (value, false);
            } else if mirror.is_finite() && !tolerance.allows(value, mirror) && outcome.is_ok() {
                let (index, value, mirror) = (index.to_vec(), value.widen(), mirror.widen());
                outcome = Err(TensorError::NotSymmetric { symmetry, index, value, mirror });
            }
        });
        outcome
    }

    /// A tensor with one slot, such as the diagonal of a matrix.
    pub fn from_vector(entries: &[T]) -> Result<Self, TensorError> {
        Self::from_packed(&[entries.len()], Symmetry::NONE, entries)
    }

    /// From any nalgebra matrix or view. It must have the symmetry up to rounding.
    pub fn from_matrix<R: Dim, C: Dim, S: RawStorage<T, R, C>>(
        matrix: &Matrix<T, R, C, S>,
        symmetry: Symmetry,
    ) -> Result<Self, TensorError> {
        Self::checked(&[matrix.nrows(), matrix.ncols()], symmetry, |index| matrix[(index[0], index[1])])
    }

    /// The same entries, packed by another symmetry, which they must have up to rounding.
    pub fn with_symmetry(&self, symmetry: Symmetry) -> Result<Self, TensorError> {
        let layout = self.layout();
        Self::checked(&self.sizes, symmetry, |index| layout.entry(self.packed(), index))
    }

    /// All the entries, row-major.
    pub fn to_dense(&self) -> Vec<T> {
        let (layout, mut dense) = (self.layout(), Vec::new());
        for_each_index(&self.sizes, |index| dense.push(layout.entry(self.packed(), index)));
        dense
    }

    /// A tensor with one slot as an nalgebra vector.
    pub fn to_vector(&self) -> Result<DVector<T>, TensorError> {
        match self.sizes[..] {
            [_] => Ok(DVector::from_column_slice(self.packed())),
            _ => Err(TensorError::Order { expected: 1, found: self.sizes.len() }),
        }
    }

    /// A tensor with two slots as an nalgebra matrix.
    pub fn to_matrix(&self) -> Result<DMatrix<T>, TensorError> {
        let [rows, columns] = self.sizes[..] else {
            return Err(TensorError::Order { expected: 2, found: self.sizes.len() });
        };
        if self.symmetry == Symmetry::NONE {
            return Ok(DMatrix::from_row_slice(rows, columns, self.packed()));
        }
        if self.symmetry.has_signs() {
            return Ok(DMatrix::from_row_slice(rows, columns, &self.to_dense()));
        }
        let mut matrix = DMatrix::zeros(rows, columns);
        crate::kernels::unpack(matrix.as_mut_slice(), self.packed(), rows);
        Ok(matrix)
    }
}
