//! The innermost part of a product: a few rows by a few registers of columns.

use pulp::Simd;

use super::layout::TILE;
use crate::kernels::Real;

/// The most registers of columns in a tile.
pub const REGISTERS: usize = 3;

/// A row of the result: where it starts, and how many columns it stores.
#[derive(Clone, Copy, Default)]
pub struct Row {
    pub start: u32,
    pub len: u32,
}

pub struct Tile<'a, T> {
    pub left: *const T,
    /// For each inner tuple, the offsets in `left` of the tile's rows.
    pub offsets: &'a [[u32; TILE]],
    /// The tile's first column, and how far past it each inner tuple's lies.
    pub right: *const T,
    pub right_offsets: &'a [u32],
    pub result: *mut T,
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
        #[cfg(target_arch = "x86_64")]
        for row in self.rows {
            for column in (self.column..self.column + self.width).step_by(64 / size_of::<T>()) {
                let address = self.result.wrapping_add(row.start as usize + column);
                // SAFETY: a prefetch reads nothing, so any address will do.
                unsafe { std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0) };
            }
        }
    }

    /// # Safety
    /// Every offset must lie in `left`, `right` must have `width` entries for each inner tuple,
    /// the rows must lie in `result`, and `width` must be from one to `REGISTERS` registers.
    #[inline(always)]
    pub unsafe fn run<S: Simd>(&self, simd: S) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.width.div_ceil(T::lanes::<S>()) {
                1 => self.rows::<S, TILE, 1>(simd, 0),
                2 if S::REGISTER_COUNT >= 32 => self.rows::<S, TILE, 2>(simd, 0),
                _ if S::REGISTER_COUNT >= 32 => self.rows::<S, TILE, REGISTERS>(simd, 0),
                registers => {
                    for first in [0, TILE / 2] {
                        match registers {
                            2 => self.rows::<S, { TILE / 2 }, 2>(simd, first),
                            _ => self.rows::<S, { TILE / 2 }, REGISTERS>(simd, first),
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
        let mut sums = [[zero; WIDE]; HIGH];
        // SAFETY: the caller's promise; the last register of columns is masked.
        unsafe {
            for (offsets, &right) in self.offsets.iter().zip(self.right_offsets) {
                let right = self.right.add(right as usize);
                let mut columns = [zero; WIDE];
                for (at, column) in columns.iter_mut().enumerate() {
                    let from = right.add(at * lanes);
                    *column =
                        if at + 1 < WIDE { T::load::<S>(from) } else { T::load_masked(simd, tail, from) };
                }
                for (row, sums) in sums.iter_mut().enumerate() {
                    let entry = T::splat(simd, *self.left.add(*offsets.get_unchecked(first + row) as usize));
                    for (sum, column) in sums.iter_mut().zip(columns) {
                        *sum = T::times_plus(simd, entry, column, *sum);
                    }
                }
            }
            // Spelled out, because a loop that the compiler left rolled would keep the sums in memory.
            macro_rules! store {
                ($($row:literal)*) => {$(
                    if let Some(&sums) = sums.get($row) {
                        self.store(simd, first + $row, sums);
                    }
                )*};
            }
            store!(0 1 2 3 4 5 6 7);
        }
    }

    /// # Safety
    /// As for `run`, with `row` in the tile.
    #[inline(always)]
    unsafe fn store<S: Simd, const WIDE: usize>(&self, simd: S, row: usize, sums: [T::Vector<S>; WIDE]) {
        let (lanes, scale) = (T::lanes::<S>(), T::splat(simd, self.scale));
        // SAFETY: the caller's promise; the row's last register is masked.
        unsafe {
            let Row { start, len } = *self.rows.get_unchecked(row);
            let to = self.result.wrapping_add(start as usize + self.column);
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
