//! A tensor that lists its entries.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::checks::Expected;
use super::symmetry::Slots;
use super::{MAX_ENTRIES, Real, Symmetry, TensorError};

/// A tensor that is zero but for a list of entries, for a formula that declares it `sparse`.
#[derive(Clone, Debug)]
pub struct Sparse<T: Real = f64> {
    sizes: Slots,
    symmetry: Symmetry,
    /// The values in the order of their indices, and then their positions in each slot. Positions are
    /// scalars too, so that they pass through blocks of rows like any other tensor.
    parts: Vec<T>,
    /// Where the entries for each value of the first slot start, and where the last end.
    starts: OnceLock<Vec<usize>>,
}

impl<T: Real> Sparse<T> {
    /// From indices and their values, in any order. Of entries that the symmetry ties together, give one.
    pub fn new<I: AsRef<[usize]>>(
        sizes: &[usize],
        symmetry: Symmetry,
        entries: impl IntoIterator<Item = (I, T)>,
    ) -> Result<Self, TensorError> {
        symmetry.check(sizes)?;
        sizes.iter().try_for_each(|&size| check_size::<T>(size))?;
        let (mut listed, swaps): (Vec<(Slots, T)>, _) = (Vec::new(), symmetry.swaps());
        for (index, value) in entries {
            let (index, refuse) = (index.as_ref(), |index: &[usize], problem| TensorError::Entry {
                index: index.to_vec(),
                problem,
            });
            if index.len() != sizes.len() || index.iter().zip(sizes).any(|(at, size)| at >= size) {
                return Err(refuse(index, "lies outside the sizes"));
            }
            let sign = symmetry.sign::<T>(index);
            if !value.is_finite() || sign.is_zero() && !value.is_zero() {
                return Err(refuse(
                    index,
                    if sign.is_zero() { "must be zero by antisymmetry" } else { "must be finite" },
                ));
            }
            let (mut next, mut seen) = (listed.len(), BTreeSet::new());
            listed.push((index.into(), value));
            while next < listed.len() {
                for swap in &swaps {
                    let mut image = listed[next].0.clone();
                    swap.iter().for_each(|&[a, b]| image.swap(a, b));
                    if image[..] != *index && seen.insert(image.clone()) {
                        let value = value * sign * symmetry.sign::<T>(&image);
                        listed.push((image, value));
                    }
                }
                next += 1;
            }
            if listed.len() * (sizes.len() + 1) > MAX_ENTRIES {
                return Err(TensorError::TooLarge { entries: (listed.len() * (sizes.len() + 1)) as f64 });
            }
        }
        listed.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        if let Some([(index, _), _]) = listed.array_windows().find(|[a, b]| a.0 == b.0) {
            return Err(TensorError::Entry {
                index: index.to_vec(),
                problem: "is given twice, itself or by symmetry",
            });
        }
        let mut parts: Vec<T> = listed.iter().map(|(_, value)| *value).collect();
        (0..sizes.len())
            .for_each(|slot| parts.extend(listed.iter().map(|(index, _)| T::of(index[slot] as f64))));
        Ok(Self { sizes: sizes.into(), symmetry, parts, starts: OnceLock::new() })
    }

    /// The size of each slot.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// How many entries it lists, with their images under its symmetry.
    pub fn entries(&self) -> usize {
        self.parts.len() / (self.sizes.len() + 1)
    }

    /// The values for part 0, and the positions in slot `part - 1` for the others.
    pub(super) fn part(&self, part: usize) -> &[T] {
        &self.parts[part * self.entries()..][..self.entries()]
    }

    pub(super) fn starts(&self) -> &[usize] {
        self.starts.get_or_init(|| {
            let Some(&rows) = self.sizes.first() else { return vec![0] };
            Vec::from_fn(rows + 1, |row| self.part(1).partition_point(|&at| position(at) < row))
        })
    }
}

/// Refuses a size whose positions the scalar cannot hold exactly.
pub(super) fn check_size<T: Real>(size: usize) -> Result<(), TensorError> {
    let limit = MAX_ENTRIES.min((2.0 / T::epsilon().widen()) as usize);
    (size <= limit).ok_or(TensorError::SparseSize { size, limit })
}

/// The index that a stored position stands for.
#[inline(always)]
pub fn position<T: Real>(stored: T) -> usize {
    stored.widen() as i32 as usize
}

impl Expected<'_> {
    /// The values and the positions of a sparse tensor that is as declared.
    pub fn sparse<T: Real, const PARTS: usize>(
        self,
        tensor: &Sparse<T>,
    ) -> Result<[&[T]; PARTS], TensorError> {
        if tensor.sizes() != self.sizes {
            return Err(self.other_sizes(tensor.sizes()));
        }
        if tensor.symmetry != self.symmetry {
            return Err(TensorError::Symmetry {
                tensor: self.name,
                expected: self.symmetry,
                found: tensor.symmetry,
            });
        }
        Ok(std::array::from_fn(|part| tensor.part(part)))
    }
}
