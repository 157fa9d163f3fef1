//! What a callback is given to fill: a block of rows, as one line for each entry of each tensor.

use std::ops::Range;

use nalgebra::DMatrix;

use super::Real;
use crate::kernels::{Buffer, Kernels};

/// One block for a callback to fill.
pub struct RowBlock<'a, 'b, T: Real> {
    /// The rows that are wanted.
    pub rows: Range<usize>,
    /// The distance between lines. It is at least the number of rows; the rest is ignored.
    pub stride: usize,
    /// Each tensor as one line for each of its entries: entry `e` of row `rows.start + r` belongs
    /// at `e * stride + r`. They hold stale values, so every entry must be written.
    pub tensors: &'a mut [&'b mut [T]],
    pub(crate) filler: &'a mut Filler<T>,
}

/// The memory of a callback on one thread.
#[derive(Default)]
pub struct Filler<T: Real> {
    raw: Buffer<T>,
    kernels: Kernels<T>,
}

impl<T: Real> Filler<T> {
    /// Lets `fill` write a block with a line for each row of `matrix`, and sets `rotated` to the
    /// block times the matrix.
    pub(crate) fn rotate(
        &mut self,
        rotated: &mut [T],
        stride: usize,
        matrix: &DMatrix<T>,
        fill: impl FnOnce(&mut [T]),
    ) {
        let raw = self.raw.unset(matrix.nrows() * stride);
        fill(raw);
        let sizes = [matrix.ncols(), matrix.nrows(), stride];
        self.kernels.product(0, "i j, j r -> i r", &sizes).set(rotated, T::one(), matrix.as_slice(), raw);
    }
}

/// One tensor of a block of rows: for each of its packed entries, a line with a value for each row.
/// The lines hold stale values.
#[derive(Debug)]
pub struct Lines<'a, T = f64> {
    entries: &'a mut [T],
    stride: usize,
    rows: usize,
}

impl<T> Lines<'_, T> {
    /// The line of the entry at this place in the order of storage.
    ///
    /// # Panics
    /// If a row has no such entry.
    #[inline]
    pub fn line(&mut self, entry: usize) -> &mut [T] {
        &mut self.entries[entry * self.stride..][..self.rows]
    }

    /// The line of each entry, in the order of storage.
    #[inline]
    pub fn lines(&mut self) -> impl ExactSizeIterator<Item = &mut [T]> {
        let rows = self.rows;
        self.entries.chunks_exact_mut(self.stride).map(move |line| &mut line[..rows])
    }

    /// All the lines, and the distance between them. What lies past the last row is ignored.
    #[inline]
    pub fn strided(&mut self) -> (&mut [T], usize) {
        (self.entries, self.stride)
    }
}

/// A sparse tensor of a block of rows, with `ORDER` slots besides the row's. It starts as zeros.
#[derive(Debug)]
pub struct SparseLines<'a, T, const ORDER: usize> {
    values: Lines<'a, T>,
    positions: [Lines<'a, T>; ORDER],
}

impl<T: Real, const ORDER: usize> SparseLines<'_, T, ORDER> {
    /// Sets one of the entries of a row, which counts from the start of the block. Entries at one index add up.
    ///
    /// # Panics
    /// If the block has no such row, or a row has no room for so many entries.
    #[inline]
    pub fn set(&mut self, row: usize, entry: usize, index: [usize; ORDER], value: T) {
        self.values.line(entry)[row] = value;
        self.positions
            .iter_mut()
            .zip(index)
            .for_each(|(lines, at)| lines.line(entry)[row] = T::of(at as f64));
    }
}

/// Hands generated code the tensors of a block, in their order of declaration.
pub struct InOrder<'a, 'b, T> {
    tensors: std::slice::IterMut<'a, &'b mut [T]>,
    stride: usize,
    rows: usize,
}

impl<'a, 'b, T: Real> InOrder<'a, 'b, T> {
    pub(super) fn new(block: RowBlock<'a, 'b, T>) -> Self {
        Self { tensors: block.tensors.iter_mut(), stride: block.stride, rows: block.rows.len() }
    }

    /// The next tensor, which is sparse.
    pub fn sparse<const ORDER: usize>(&mut self) -> SparseLines<'a, T, ORDER> {
        let mut zeros = || {
            let lines = self.lines();
            lines.entries.fill(T::zero());
            lines
        };
        SparseLines { values: zeros(), positions: [(); ORDER].map(|()| zeros()) }
    }

    /// The next tensor.
    #[inline]
    pub fn lines(&mut self) -> Lines<'a, T> {
        let entries = self.tensors.next().expect("the rows were checked against the formula");
        Lines { entries, stride: self.stride, rows: self.rows }
    }
}
