//! The innermost part of a product: a few rows by a few registers of columns.

use pulp::Simd;

use super::layout::TILE;
use crate::kernels::Real;
use crate::kernels::buffer::CACHE_LINE;

/// The most registers of columns in a tile.
pub const REGISTERS: usize = 3;

/// A row of the result: where it starts, and how many columns it stores.
#[derive(Clone, Copy, Default)]
pub struct Row {
    pub start: u32,
    pub len: u32,
}

/// Where the entries of a tile's rows lie in an operand.
#[derive(Clone, Copy)]
pub enum Offsets<'a> {
    /// At the sum of an offset for the row and one for the inner tuple.
    Separable { outer: [u32; TILE], inner: &'a [u32] },
    /// For each inner tuple, the offsets of all the rows.
    Listed(&'a [[u32; TILE]]),
}

pub struct Tile<'a, T> {
    pub left: *const T,
    pub offsets: Offsets<'a>,
    /// The tile's first column, and how far past it each inner tuple's lies.
    pub right: *const T,
    pub right_offsets: &'a [u32],
    pub result: *mut T,
    /// The tile is computed once for each of these offsets of `left`, `right` and `result`.
    pub batches: &'a [[usize; 3]],
    pub rows: &'a [Row; TILE],
    pub column: usize,
    pub width: usize,
    pub scale: T,
    pub overwrite: bool,
}

impl<T: Real> Tile<'_, T> {
    /// Asks for the result's cache lines, so that they arrive while the tile is computed.
    #[inline(always)]
    pub fn prefetch_result(&self) {
        for row in self.rows {
            for column in (self.column..self.column + self.width).step_by(CACHE_LINE / size_of::<T>()) {
                prefetch(self.result.wrapping_add(self.batches[0][2] + row.start as usize + column));
            }
        }
    }

    /// # Safety
    /// Every offset must lie in `left`, `right` must have `width` entries for each inner tuple,
    /// the rows must lie in `result`, and `width` must be from one to `REGISTERS` registers.
    #[inline(always)]
    pub unsafe fn run<S: Simd>(&self, simd: S) {
        const HALF: usize = TILE / 2;
        let (registers, is_short) = (self.width.div_ceil(T::lanes::<S>()), self.rows[HALF].len == 0);
        // SAFETY: the caller's promise.
        unsafe {
            match registers {
                1 if !is_short => self.rows::<S, TILE, 1>(simd, 0),
                2 if !is_short && S::REGISTER_COUNT >= 32 => self.rows::<S, TILE, 2>(simd, 0),
                _ if !is_short && S::REGISTER_COUNT >= 32 => self.rows::<S, TILE, REGISTERS>(simd, 0),
                _ => {
                    for half in 0..if is_short { 1 } else { 2 } {
                        match registers {
                            1 => self.rows::<S, HALF, 1>(simd, half * HALF),
                            2 => self.rows::<S, HALF, 2>(simd, half * HALF),
                            _ => self.rows::<S, HALF, REGISTERS>(simd, half * HALF),
                        }
                    }
                }
            }
        }
    }

    /// # Safety
    /// As for `run`, with `width` ending in register `WIDE`.
    #[inline(always)]
    unsafe fn rows<S: Simd, const HIGH: usize, const WIDE: usize>(&self, simd: S, first: usize) {
        let (lanes, zero) = (T::lanes::<S>(), T::splat(simd, T::zero()));
        let tail = T::first(simd, self.width - (WIDE - 1) * lanes);
        // SAFETY: the caller's promise; the last register of columns is masked.
        unsafe {
            for &[left, right, result] in self.batches {
                let (left, right) = (self.left.add(left), self.right.add(right));
                let mut sums = [[zero; WIDE]; HIGH];
                macro_rules! multiply {
                    ($offsets:expr, |$row:ident, $offset:ident| $entry:expr) => {
                        for ($offset, &line) in $offsets.iter().zip(self.right_offsets) {
                            let mut columns = [zero; WIDE];
                            for (at, column) in columns.iter_mut().enumerate() {
                                let from = right.add(line as usize + at * lanes);
                                *column = if at + 1 < WIDE {
                                    T::load::<S>(from)
                                } else {
                                    T::load_masked(simd, tail, from)
                                };
                            }
                            for ($row, sums) in sums.iter_mut().enumerate() {
                                let entry = T::splat(simd, *$entry);
                                for (sum, column) in sums.iter_mut().zip(columns) {
                                    *sum = T::times_plus(simd, entry, column, *sum);
                                }
                            }
                        }
                    };
                }
                match &self.offsets {
                    Offsets::Separable { outer, inner } => {
                        let mut starts = [left; HIGH];
                        for (row, start) in starts.iter_mut().enumerate() {
                            *start = left.add(*outer.get_unchecked(first + row) as usize);
                        }
                        multiply!(inner, |row, offset| {
                            // Where the rows are neighbours each inner tuple is a stream of its own, and those
                            // are more than the processor follows. A wide tile has the time to ask ahead.
                            if WIDE == REGISTERS && row == 0 {
                                prefetch(starts[0].wrapping_add(*offset as usize + 2 * TILE));
                            }
                            starts[row].add(*offset as usize)
                        });
                    }
                    Offsets::Listed(offsets) => {
                        multiply!(offsets, |row, offsets| left
                            .add(*offsets.get_unchecked(first + row) as usize));
                    }
                }
                // Spelled out, because a loop that the compiler left rolled would keep the sums in memory.
                macro_rules! store {
                    ($($row:literal)*) => {$(
                        if let Some(&sums) = sums.get($row) {
                            self.store(simd, self.result.add(result), first + $row, sums);
                        }
                    )*};
                }
                store!(0 1 2 3 4 5 6 7);
            }
        }
    }

    /// # Safety
    /// As for `run`, with `row` in the tile.
    #[inline(always)]
    unsafe fn store<S: Simd, const WIDE: usize>(
        &self,
        simd: S,
        result: *mut T,
        row: usize,
        sums: [T::Vector<S>; WIDE],
    ) {
        let (lanes, scale) = (T::lanes::<S>(), T::splat(simd, self.scale));
        // SAFETY: the caller's promise; the row's last register is masked.
        unsafe {
            let Row { start, len } = *self.rows.get_unchecked(row);
            let to = result.wrapping_add(start as usize + self.column);
            let stored = (len as usize).saturating_sub(self.column);
            for (at, &sum) in sums.iter().enumerate() {
                let (to, mut sum) = (to.wrapping_add(at * lanes), T::times(simd, scale, sum));
                if (at + 1) * lanes <= stored {
                    if !self.overwrite {
                        sum = T::plus(simd, sum, T::load::<S>(to));
                    }
                    T::store::<S>(to, sum);
                } else if at * lanes < stored {
                    let mask = T::first(simd, stored - at * lanes);
                    if !self.overwrite {
                        sum = T::plus(simd, sum, T::load_masked(simd, mask, to));
                    }
                    T::store_masked(simd, mask, to, sum);
                }
            }
        }
    }
}

#[inline(always)]
fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing, so any address will do.
    unsafe {
        std::arch::x86_64::_mm_prefetch(_address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
}
