//! The innermost part of a product: a few rows by a few registers of columns.

use pulp::Simd;

use crate::kernels::accumulator::Accumulator;
use crate::kernels::buffer::{CACHE_LINE, prefetch};
use crate::kernels::{Real, vectorize_with};

/// The rows of a tile, in every instruction set.
pub const TILE: usize = 6;
/// A last tile with no more rows than this leaves the others out.
const SHORT_TILE: usize = 4;

/// The most registers of columns in a tile. The sums, one line of columns and two entries of the
/// left operand must all stay in registers: 12 + 2 + 2 of AVX2's 16, and 24 + 4 + 2 of the 32 that
/// AVX-512 and NEON have. Plain scalars take four columns, which the compiler pairs where it can.
pub const fn registers<S: Simd>() -> usize {
    if S::REGISTER_COUNT >= 32 || S::F64_LANES == 1 { 4 } else { 2 }
}

/// The rows of the result in one tile.
#[derive(Clone, Copy, Default)]
pub struct Rows {
    pub starts: [u32; TILE],
    /// How many columns each stores, which is none for a row past the last.
    pub lens: [u32; TILE],
    /// Of the rows that exist.
    pub shortest: u32,
    pub longest: u32,
}

impl Rows {
    /// The tiles of the rows that start at these offsets.
    pub fn tiles(starts: &[u32], len: impl Fn(usize) -> usize) -> Vec<Self> {
        let mut tiles = vec![Self { shortest: u32::MAX, ..Self::default() }; starts.len().div_ceil(TILE)];
        for (row, &start) in starts.iter().enumerate() {
            let (tile, len) = (&mut tiles[row / TILE], len(row) as u32);
            (tile.starts[row % TILE], tile.lens[row % TILE]) = (start, len);
            (tile.shortest, tile.longest) = (len.min(tile.shortest), len.max(tile.longest));
        }
        tiles
    }

    #[inline(always)]
    pub fn is_short(&self) -> bool {
        self.lens[SHORT_TILE] == 0
    }
}

/// Where the entries of successive tiles of `N` rows lie in an operand.
#[derive(Clone, Copy)]
pub enum Offsets<'a, const N: usize> {
    /// At the sum of an offset for the row and one for the inner tuple. `outer` runs on to the
    /// operand's last tile.
    Separable { outer: &'a [[u32; N]], inner: &'a [u32] },
    /// For each inner tuple, the offsets of all the rows. Those of the next tile lie `stride` further on.
    Listed { offsets: &'a [[u32; N]], stride: usize },
}

/// What to fetch from the left operand while a tile is computed.
#[derive(Clone, Copy, Default)]
pub struct Ahead {
    /// How many tiles on.
    pub tiles: usize,
    /// How far to go on with each inner tuple.
    pub step: usize,
}

/// Some tiles of rows of one height, against the columns of a panel.
#[derive(Clone, Copy)]
pub struct Tiles<'a, T> {
    pub left: *const T,
    pub offsets: Offsets<'a, TILE>,
    pub ahead: Ahead,
    /// Column zero of the right operand, and how far past it each inner tuple's lies. Only the
    /// panel's columns need exist.
    pub right: *const T,
    pub lines: &'a [u32],
    /// Of the whole operand. If it is less than a register, no more is read.
    pub width: usize,
    /// How far it is to the next tile of columns, for each column of a tile.
    pub spacing: usize,
    pub result: *mut T,
    pub rows: &'a [Rows],
    /// The tiles are computed once for each of these offsets of `left`, `right` and `result`.
    pub batches: &'a [[usize; 3]],
    pub scale: T,
    pub overwrite: bool,
    /// Whether the result is too large to be in the cache.
    pub fetch_result: bool,
}

impl<T: Real> Tiles<'_, T> {
    /// Computes so many `registers` of columns from the `first`, with which a tile must start.
    ///
    /// # Safety
    /// There must be a line, and offsets for every tile and line, and they must lie in `left`. The rows must lie in
    /// `result`, and each line of `right` must have the registers whole, or be narrower than one.
    #[inline(always)]
    pub unsafe fn run<S: Simd>(&self, simd: S, first: usize, registers: usize) {
        let widest = const { self::registers::<S>() };
        let (whole, rest) = (registers / widest, registers % widest);
        let last = first + whole * widest * T::lanes::<S>();
        // Conditions on constants keep the shapes that a set never uses from being compiled.
        macro_rules! run {
            ($wide:literal, $first:expr, $count:expr) => {
                if self.rows[0].is_short() {
                    self.shaped::<S, SHORT_TILE, $wide>(simd, $first, $count)
                } else {
                    self.shaped::<S, TILE, $wide>(simd, $first, $count)
                }
            };
        }
        // SAFETY: the caller's promise.
        unsafe {
            if const { S::F64_LANES == 1 } {
                self.shaped::<S, TILE, 4>(simd, first, whole);
                for column in 0..rest {
                    // Within a tile the columns are neighbours, whatever the spacing of the tiles.
                    let right = self.right.wrapping_add(column).wrapping_sub(column * self.spacing);
                    Self { right, ..*self }.shaped::<S, TILE, 1>(simd, last + column, 1);
                }
            } else if const { self::registers::<S>() == 2 } {
                if whole > 0 {
                    run!(2, first, whole);
                }
                if rest > 0 {
                    run!(1, last, 1);
                }
            } else {
                if whole > 0 {
                    run!(4, first, whole);
                }
                match rest {
                    1 => run!(1, last, 1),
                    2 => run!(2, last, 1),
                    3 => run!(3, last, 1),
                    _ => {}
                }
            }
        }
    }

    /// Computes `count` tiles of columns from the `first` on. Each shape is a function of its own,
    /// so that nothing else competes for its registers.
    ///
    /// # Safety
    /// As for `run`.
    #[inline(never)]
    unsafe fn shaped<S: Simd, const HIGH: usize, const WIDE: usize>(
        &self,
        simd: S,
        first: usize,
        count: usize,
    ) {
        vectorize_with(
            simd,
            #[inline(always)]
            move || {
                let width = WIDE * T::lanes::<S>();
                for (tile, rows) in self.rows.iter().enumerate() {
                    for turn in 0..count {
                        for &[left, right, result] in self.batches {
                            let (left, column) = (self.left.wrapping_add(left), first + turn * width);
                            let right = self.right.wrapping_add(right + column * self.spacing);
                            let result = self.result.wrapping_add(result + column);
                            if WIDE > 1 && self.fetch_result {
                                fetch(result, rows, width);
                            }
                            // SAFETY: the caller's promise.
                            unsafe {
                                let sums = self.sums::<S, HIGH, WIDE>(simd, left, right, tile, turn);
                                self.store(simd, sums, rows, result, column);
                            }
                        }
                    }
                }
            },
        );
    }

    /// The sums of one `tile` of rows. Its tiles of columns each fetch a later row in their `turn`.
    ///
    /// # Safety
    /// As for `run`, with `left` at the batch and `right` at the tile's columns.
    #[inline(always)]
    unsafe fn sums<S: Simd, const HIGH: usize, const WIDE: usize>(
        &self,
        simd: S,
        left: *const T,
        right: *const T,
        tile: usize,
        turn: usize,
    ) -> [[T::Vector<S>; WIDE]; HIGH] {
        let zero = T::splat(simd, T::zero());
        let (mut sums, narrow) = ([[Accumulator::<S, T>::zero(); WIDE]; HIGH], T::first(simd, self.width));
        macro_rules! add_line {
            ($line:expr, |$row:ident| $entry:expr) => {
                let mut columns = [zero; WIDE];
                for at in 0..WIDE {
                    let from = right.add($line as usize).add(at * T::lanes::<S>());
                    columns[at] =
                        if WIDE == 1 { T::load_masked(simd, narrow, from) } else { T::load::<S>(from) };
                }
                for $row in 0..HIGH {
                    let entry = T::splat(simd, *$entry);
                    for at in 0..WIDE {
                        sums[$row][at].add(simd, entry, columns[at]);
                    }
                }
            };
        }
        // SAFETY: the caller's promise.
        unsafe {
            match self.offsets {
                Offsets::Separable { outer, inner } => {
                    let (mut starts, inner) = ([left; HIGH], inner.get_unchecked(..self.lines.len()));
                    for (start, &offset) in starts.iter_mut().zip(outer.get_unchecked(tile)) {
                        *start = left.add(offset as usize);
                    }
                    let later = outer.get_unchecked((tile + self.ahead.tiles).min(outer.len() - 1));
                    let mut ahead = left.wrapping_add((later[turn % TILE] + inner.get_unchecked(0)) as usize);
                    for (&offset, &line) in inner.iter().zip(self.lines) {
                        // Nothing follows a short tile.
                        if HIGH == TILE {
                            prefetch(ahead);
                            ahead = ahead.wrapping_add(self.ahead.step);
                        }
                        add_line!(line, |row| starts[row].add(offset as usize));
                    }
                }
                Offsets::Listed { offsets, stride } => {
                    let offsets = offsets.get_unchecked(tile * stride..tile * stride + self.lines.len());
                    for (offsets, &line) in offsets.iter().zip(self.lines) {
                        prefetch(left.wrapping_add(offsets[0] as usize + 3 * TILE));
                        add_line!(line, |row| left.add(offsets[row] as usize));
                    }
                }
            }
        }
        let mut vectors = [[zero; WIDE]; HIGH];
        for row in 0..HIGH {
            for at in 0..WIDE {
                vectors[row][at] = sums[row][at].get();
            }
        }
        vectors
    }

    /// # Safety
    /// As for `run`, with `result` at the batch and the tile's first `column`.
    #[inline(always)]
    unsafe fn store<S: Simd, const HIGH: usize, const WIDE: usize>(
        &self,
        simd: S,
        mut sums: [[T::Vector<S>; WIDE]; HIGH],
        Rows { starts, lens, shortest, .. }: &Rows,
        result: *mut T,
        column: usize,
    ) {
        let (lanes, overwrite) = (T::lanes::<S>(), self.overwrite);
        // Spelled out, because a loop that the compiler left rolled would keep the sums in memory.
        macro_rules! for_each_row {
            (|$row:ident| $body:expr) => {
                for_each_row!($row, $body, 0 1 2 3 4 5)
            };
            ($row:ident, $body:expr, $($number:literal)*) => {{$(
                if const { $number < HIGH } {
                    let $row = $number % HIGH;
                    $body;
                }
            )*}};
        }
        let place = |row: usize, at: usize| result.wrapping_add(starts[row] as usize + at * lanes);
        if self.scale != T::one() {
            let scale = T::splat(simd, self.scale);
            for_each_row!(|row| for sum in &mut sums[row] {
                *sum = T::times(simd, scale, *sum);
            });
        }
        let last = column + (WIDE - 1) * lanes;
        // SAFETY: the caller's promise; no row is touched past its length.
        unsafe {
            if WIDE == 1 || last <= *shortest as usize && lens[HIGH - 1] > 0 {
                if !overwrite {
                    for_each_row!(|row| for (at, sum) in sums[row][..WIDE - 1].iter_mut().enumerate() {
                        *sum = T::plus(simd, *sum, T::load::<S>(place(row, at)));
                    });
                }
                for_each_row!(|row| {
                    for (at, &sum) in sums[row][..WIDE - 1].iter().enumerate() {
                        T::store::<S>(place(row, at), sum);
                    }
                    let count = (lens[row] as usize).saturating_sub(last);
                    put(simd, place(row, WIDE - 1), count, sums[row][WIDE - 1], overwrite);
                });
                return;
            }
            // A copy, so that only this path indexes the sums by a variable.
            let mut spilled = [sums[0]; HIGH];
            for_each_row!(|row| spilled[row] = sums[row]);
            for (row, sums) in spilled.iter().enumerate() {
                let len = (lens[row] as usize).saturating_sub(column);
                let to = result.wrapping_add(starts[row] as usize);
                for (at, &sum) in sums.iter().enumerate().take(len.div_ceil(lanes)) {
                    put(simd, to.add(at * lanes), len - at * lanes, sum, overwrite);
                }
            }
        }
    }
}

/// Asks for the cache lines of a tile of the result, so that they arrive while it is computed.
#[inline(always)]
fn fetch<T>(result: *const T, rows: &Rows, width: usize) {
    for start in rows.starts {
        for line in 0..=width * size_of::<T>() / CACHE_LINE {
            prefetch(result.wrapping_add(start as usize).wrapping_byte_add(line * CACHE_LINE));
        }
    }
}

/// Stores or adds up to `count` lanes.
///
/// # Safety
/// They must be readable and writable.
#[inline(always)]
unsafe fn put<S: Simd, T: Real>(simd: S, to: *mut T, count: usize, mut sum: T::Vector<S>, overwrite: bool) {
    // SAFETY: the caller's promise.
    unsafe {
        if count >= T::lanes::<S>() {
            if !overwrite {
                sum = T::plus(simd, sum, T::load::<S>(to));
            }
            T::store::<S>(to, sum);
        } else if count > 0 {
            if !overwrite {
                sum = T::plus(simd, sum, T::load_masked(simd, T::first(simd, count), to));
            }
            T::store_first(simd, count, to, sum);
        }
    }
}
