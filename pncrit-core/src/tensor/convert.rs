//! Conversions between packed tensors, dense slices and nalgebra's types.

use nalgebra::{DMatrix, DVector, Dim, Matrix, RawStorage};

use super::{MAX_ORDER, Real, Symmetry, Tensor, TensorError};

/// Visits every index, row-major.
fn for_each_index<E>(sizes: &[usize], mut visit: impl FnMut(&[usize]) -> Result<(), E>) -> Result<(), E> {
    let index = &mut [0; MAX_ORDER][..sizes.len()];
    for _ in 0..sizes.iter().product() {
        visit(index)?;
        for (at, &size) in index.iter_mut().zip(sizes).rev() {
            *at = if *at + 1 < size { *at + 1 } else { 0 };
            if *at != 0 {
                break;
            }
        }
    }
    Ok(())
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
        Self::checked(sizes, symmetry, |index| {
            entries[index.iter().zip(sizes).fold(0, |offset, (at, size)| offset * size + at)]
        })
    }

    fn checked(
        sizes: &[usize],
        symmetry: Symmetry,
        entry: impl Fn(&[usize]) -> T,
    ) -> Result<Self, TensorError> {
        let mut tensor = Self::from_fn(sizes, symmetry, &entry)?;
        if symmetry == Symmetry::NONE {
            return Ok(tensor);
        }
        let layout = tensor.layout();
        // Sums taken in another order differ in their last digits, and an entry in which large
        // terms cancel carries their rounding.
        let largest = tensor
            .packed()
            .iter()
            .filter(|value| value.is_finite())
            .fold(T::zero(), |most, value| most.max(value.abs()));
        let (relative, absolute) = (T::epsilon().powf(T::ratio(2, 3)), T::epsilon() * T::of(64.0) * largest);
        tensor.update(|stored| {
            for_each_index(sizes, |index| {
                let (value, mirror) = (entry(index), &mut stored[layout.offset(index)]);
                if !value.is_finite() {
                    // It is kept, so that the formula can report it under the tensor's name.
                    *mirror = value;
                } else if mirror.is_finite() && (value - *mirror).abs() > relative * value.abs() + absolute {
                    return Err(TensorError::NotSymmetric {
                        symmetry,
                        index: index.to_vec(),
                        value: value.widen(),
                        mirror: mirror.widen(),
                    });
                }
                Ok(())
            })
        })?;
        Ok(tensor)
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
        Self::checked(&self.sizes, symmetry, |index| self.packed()[layout.offset(index)])
    }

    /// All the entries, row-major.
    pub fn to_dense(&self) -> Vec<T> {
        let (layout, mut dense) = (self.layout(), Vec::new());
        let Ok(()) = for_each_index::<std::convert::Infallible>(&self.sizes, |index| {
            dense.push(self.packed()[layout.offset(index)]);
            Ok(())
        });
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
        let mut matrix = DMatrix::zeros(rows, columns);
        crate::kernels::unpack(matrix.as_mut_slice(), self.packed(), rows);
        Ok(matrix)
    }
}
