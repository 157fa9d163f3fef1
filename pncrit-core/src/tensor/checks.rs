//! The checks that generated code makes on its inputs.

use super::convert::{Tolerance, for_each_index, row_major};
use super::input::Storage;
use super::packed::check_packed;
use super::symmetry::Slots;
use super::{Input, MAX_ENTRIES, Real, Symmetry, Tensor, TensorError};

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
    pub(super) part: Part,
}

/// What a tensor over rows holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Dense,
    /// The values of a sparse tensor's entries.
    Values,
    /// Their positions in one slot. Its sizes are the count of entries and the size of that slot.
    Positions,
}

/// `origin` says where the sizes came from.
#[inline(always)]
pub fn expect<'a>(
    name: &'static str,
    sizes: &'a [usize],
    symmetry: Symmetry,
    origin: &'static str,
) -> Expected<'a> {
    Expected { name, sizes, symmetry, origin, part: Part::Dense }
}

impl Expected<'_> {
    /// The packed entries of an input that is as declared: its own, or else a `copy`. Borrowed entries are
    /// not scanned, which can take as long as the formula; `blame` does that if a result is not finite.
    pub fn of<'t, T: Real>(
        self,
        input: &'t dyn Input<T>,
        copy: &'t mut Tensor<T>,
    ) -> Result<&'t [T], TensorError> {
        let (Self { name, sizes, symmetry, .. }, found) = (self, input.input_sizes(self.sizes.len()));
        if found[..] != *sizes {
            return Err(self.other_sizes(&found));
        }
        let named = |error| match error {
            TensorError::Length { expected, found } => TensorError::Entries { tensor: name, expected, found },
            TensorError::NotSymmetric { index, value, mirror, .. } => {
                TensorError::Asymmetric { tensor: name, index, value, mirror }
            }
            other => other,
        };
        match input.input_storage() {
            Storage::Packed { symmetry: found, .. } if found != symmetry => {
                return Err(TensorError::Symmetry { tensor: name, expected: symmetry, found });
            }
            Storage::Packed { entries, finite: Some(true), .. } => return Ok(entries),
            Storage::Packed { entries, finite: Some(false), .. } => {
                return first_non_finite(name, sizes.len(), input).map_or(Ok(entries), Err);
            }
            Storage::Packed { entries, .. } => {
                return check_packed(sizes, symmetry, entries).map(|()| entries).map_err(named);
            }
            Storage::RowMajor(entries) => {
                check_packed(sizes, Symmetry::NONE, entries).map_err(named)?;
                if symmetry == Symmetry::NONE {
                    return Ok(entries);
                }
                copy.pack(sizes, symmetry, |index| entries[row_major(sizes, index)]).map_err(named)?;
            }
            Storage::Scattered if symmetry == Symmetry::NONE => {
                copy.reshape(sizes, symmetry)?;
                copy.update(|dense| input.input_copy(sizes, dense));
            }
            Storage::Scattered => {
                copy.pack(sizes, symmetry, |index| input.input_entry(index)).map_err(named)?
            }
        }
        let fault = if copy.finite { None } else { first_non_finite(name, sizes.len(), input) };
        fault.map_or(Ok(copy.packed()), Err)
    }

    /// Refuses packed entries that the permutation of their slots does not multiply by `sign`.
    pub fn invariant<T: Real>(self, entries: &[T], images: &[usize], sign: i64) -> Result<(), TensorError> {
        let (layout, tolerance) = (self.symmetry.layout(self.sizes)?, Tolerance::of(entries));
        let (mut stored, mut outcome) = (entries.iter(), Ok(()));
        layout.for_each(|index| {
            let image: Slots = images.iter().map(|&slot| index[slot]).collect();
            let mirror = T::ratio(sign, 1) * layout.entry(entries, &image);
            if let Some(value) =
                stored.next().filter(|&&value| outcome.is_ok() && !tolerance.allows(value, mirror))
            {
                let (index, value, mirror) = (index.to_vec(), value.widen(), mirror.widen());
                outcome = Err(TensorError::Asymmetric { tensor: self.name, index, value, mirror });
            }
        });
        outcome
    }

    /// As the values of a sparse tensor over rows.
    pub fn values(self) -> Self {
        Self { part: Part::Values, ..self }
    }

    /// As its positions in one slot.
    pub fn positions(self) -> Self {
        Self { part: Part::Positions, ..self }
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

#[cold]
fn first_non_finite<T: Real>(
    tensor: &'static str,
    order: usize,
    input: &dyn Input<T>,
) -> Option<TensorError> {
    let sizes = input.input_sizes(order);
    let stored = |entries: &[T], symmetry: Symmetry| {
        let at = entries.iter().position(|value| !value.is_finite())?;
        Some((symmetry.layout(&sizes).ok()?.index(at), entries[at]))
    };
    let first = match input.input_storage() {
        Storage::Packed { finite: Some(true), .. } => None,
        Storage::Packed { entries, symmetry, .. } => stored(entries, symmetry),
        Storage::RowMajor(entries) => stored(entries, Symmetry::NONE),
        Storage::Scattered => {
            let mut first = None;
            for_each_index(&sizes, |index| {
                let value = input.input_entry(index);
                if !value.is_finite() && first.is_none() {
                    first = Some((index.to_vec(), value));
                }
            });
            first
        }
    };
    first.map(|(index, value)| TensorError::NonFinite { tensor, index, value: value.widen() })
}

/// The entry that is not finite among inputs with these names and orders, if that can have caused the error.
#[cold]
pub fn blame<T: Real>(error: TensorError, inputs: &[(&'static str, usize, &dyn Input<T>)]) -> TensorError {
    use TensorError::{Asymmetric, NotPositiveDefinite, Overflow, Power, Singular, Undefined};
    if !matches!(
        error,
        Overflow { .. }
            | Undefined { .. }
            | Power { .. }
            | Singular { .. }
            | NotPositiveDefinite { .. }
            | Asymmetric { .. }
    ) {
        return error;
    }
    inputs.iter().find_map(|&(name, order, input)| first_non_finite(name, order, input)).unwrap_or(error)
}

/// The size of a slot. A missing slot is reported when the tensor is checked.
#[inline]
pub fn size<T: Real>(input: &dyn Input<T>, order: usize, slot: usize) -> usize {
    input.input_sizes(order).get(slot).copied().unwrap_or(0)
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
