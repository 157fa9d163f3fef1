//! Between a small dense array and its packed entries, by a table that is made once.

use std::sync::OnceLock;

use super::convert::{Tolerance, for_each_index};
use super::{Real, Symmetry, TensorError};

/// For each entry of a dense array, where it is stored and with which sign.
pub struct Places {
    sizes: &'static [usize],
    symmetry: Symmetry,
    table: OnceLock<Vec<(usize, f64)>>,
}

impl Places {
    /// For sizes and a symmetry that the compiler has checked.
    pub const fn new(sizes: &'static [usize], symmetry: Symmetry) -> Self {
        Self { sizes, symmetry, table: OnceLock::new() }
    }

    #[inline]
    fn table(&self) -> &[(usize, f64)] {
        self.table.get_or_init(|| {
            let (layout, mut table) =
                (self.symmetry.layout(self.sizes).expect("the compiler checks it"), Vec::new());
            for_each_index(self.sizes, |index| table.push((layout.offset(index), self.symmetry.sign(index))));
            table
        })
    }

    /// The packed entries of an array, which must have the symmetry up to rounding.
    #[inline]
    pub fn pack<T: Real, const N: usize>(
        &self,
        name: &'static str,
        dense: &[T],
    ) -> Result<[T; N], TensorError> {
        let (table, mut packed) = (self.table(), [T::zero(); N]);
        table.iter().zip(dense).for_each(|(&(at, sign), &value)| packed[at] = T::of(sign) * value);
        let (mirror, tolerance) =
            (|&(at, sign): &(usize, f64)| T::of(sign) * packed[at], Tolerance::of(&packed));
        match table.iter().zip(dense).position(|(place, &value)| !tolerance.allows(value, mirror(place))) {
            None => Ok(packed),
            Some(at) => Err(self.fault(name, at, dense[at].widen(), mirror(&table[at]).widen())),
        }
    }

    #[cold]
    fn fault(&self, name: &'static str, at: usize, value: f64, mirror: f64) -> TensorError {
        let index = Symmetry::NONE.layout(self.sizes).map(|dense| dense.index(at)).unwrap_or_default();
        TensorError::Asymmetric { tensor: name, index, value, mirror }
    }

    /// Writes every entry of the array.
    #[inline]
    pub fn spread<T: Real>(&self, packed: &[T], dense: &mut [T]) {
        self.table().iter().zip(dense).for_each(|(&(at, sign), entry)| *entry = T::of(sign) * packed[at]);
    }
}
