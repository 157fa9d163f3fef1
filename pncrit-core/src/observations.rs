//! How many observations a sample has, and which.

use crate::error::{Error, check_length};

/// Above this, counts are no longer exact in an `f64`.
const MAX_SAMPLE_SIZE: u64 = 1 << 53;

/// The number of observations in `rows` rows with optional frequency weights, which it checks.
pub(crate) fn sample_size(rows: usize, weights: Option<&[f64]>) -> Result<u64, Error> {
    let mut n = rows as u64;
    if let Some(weights) = weights {
        check_length("the list of weights", weights.len(), rows)?;
        n = 0;
        for (row, &value) in weights.iter().enumerate() {
            let count = value as i64;
            if count < 0 || count as f64 != value {
                return Err(Error::InvalidWeight { row, value });
            }
            n = n.saturating_add(count as u64);
        }
    }
    match n {
        0 => Err(Error::EmptyData),
        1..=MAX_SAMPLE_SIZE => Ok(n),
        _ => Err(Error::TooLarge { what: "the number of observations", size: n, limit: MAX_SAMPLE_SIZE }),
    }
}

/// An observation that consists of numbers. Errors can then quote it, and a comparison can check
/// that models were fitted to the same rows. Implement it for your own type to get both.
pub trait Numbers {
    /// Calls `visit` on each number, always in the same order.
    fn for_each_number(&self, visit: &mut impl FnMut(f64));
}

macro_rules! scalar_numbers {
    ($($scalar:ty)*) => {$(
        impl Numbers for $scalar {
            #[inline]
            fn for_each_number(&self, visit: &mut impl FnMut(f64)) {
                visit(*self as f64);
            }
        }
    )*};
}
scalar_numbers!(f64 f32 u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

impl Numbers for bool {
    fn for_each_number(&self, visit: &mut impl FnMut(f64)) {
        visit(f64::from(*self));
    }
}

macro_rules! sequence_numbers {
    ($([$($generics:tt)*] $sequence:ty),*) => {$(
        impl<T: Numbers, $($generics)*> Numbers for $sequence {
            fn for_each_number(&self, visit: &mut impl FnMut(f64)) {
                self.iter().for_each(|item| item.for_each_number(visit));
            }
        }
    )*};
}
sequence_numbers!([] [T], [] Vec<T>, [const N: usize] [T; N]);

macro_rules! tuple_numbers {
    ($(($($item:ident $index:tt),*))*) => {$(
        impl<$($item: Numbers),*> Numbers for ($($item,)*) {
            fn for_each_number(&self, visit: &mut impl FnMut(f64)) {
                $(self.$index.for_each_number(visit);)*
            }
        }
    )*};
}
tuple_numbers!((T 0, U 1) (T 0, U 1, V 2) (T 0, U 1, V 2, W 3));

/// A digest of the values that a model gives a density to: in a regression, the response. It does not
/// depend on the order of the rows or of the columns, and a weight counts as repeated rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fingerprint(u64);

impl Fingerprint {
    /// The fingerprint of rows with optional frequency weights.
    pub(crate) fn of<T: Numbers>(rows: &[T], weights: Option<&[f64]>) -> Self {
        let mut fingerprint = Self::default();
        for (index, row) in rows.iter().enumerate() {
            fingerprint.add(row, weights.and_then(|weights| weights.get(index)).map_or(1, |&w| w as u64));
        }
        fingerprint
    }

    /// Takes in `count` copies of a row.
    #[inline]
    pub(crate) fn add<T: Numbers + ?Sized>(&mut self, row: &T, count: u64) {
        let mut digest = 0;
        row.for_each_number(&mut |value| digest = Self::digest(digest, value));
        self.add_digest(digest, count);
    }

    /// The digest of one row, which starts at 0, after one more of its numbers.
    #[inline]
    pub(crate) fn digest(digest: u64, value: f64) -> u64 {
        // Adding zero turns −0 into 0.
        digest.wrapping_add(scramble((value + 0.0).to_bits()))
    }

    #[inline]
    pub(crate) fn add_digest(&mut self, digest: u64, count: u64) {
        self.0 = self.0.wrapping_add(scramble(digest).wrapping_mul(count));
    }
}

/// The two halves of a wide product, folded, so that every input bit reaches every output bit.
#[inline]
fn scramble(bits: u64) -> u64 {
    let product = u128::from(bits ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}
