//! Telling whether two models were fitted to the same rows.

use crate::numerics::numbers::Numbers;

/// A digest of the values that a model gives a density to: in a regression, the response. It does not
/// depend on the order of the rows or of the columns, and a weight counts as repeated rows.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Fingerprint {
    rows: u64,
    /// This one does depend on the order, which matters only for pairing the rows.
    sequence: u64,
}

impl PartialEq for Fingerprint {
    fn eq(&self, other: &Self) -> bool {
        self.rows == other.rows
    }
}

impl Fingerprint {
    /// The fingerprint of rows that each occur `count` times.
    pub(crate) fn of<T: Numbers>(rows: &[T], count: impl Fn(usize) -> u64) -> Self {
        let mut fingerprint = Self::default();
        for (index, row) in rows.iter().enumerate() {
            fingerprint.add(row, count(index));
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
        self.rows = self.rows.wrapping_add(scramble(digest).wrapping_mul(count));
        if count > 0 {
            self.sequence = self.sequence.wrapping_add(self.rows);
        }
    }

    pub(crate) fn has_order_of(&self, other: &Self) -> bool {
        self.sequence == other.sequence
    }
}

/// The two halves of a wide product, folded, so that every input bit reaches every output bit.
#[inline]
fn scramble(bits: u64) -> u64 {
    let product = u128::from(bits ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}
