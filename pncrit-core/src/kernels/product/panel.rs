//! A part of the right operand that fits in the cache, and its product with the rows of the left.

use std::mem::MaybeUninit;
use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::prepared::{Block, DEPTH, Prepared};
use super::tile::{Ahead, Offsets, Rows, TILE, Tiles, registers};
use crate::kernels::buffer::prefetch;
use crate::kernels::{Real, Shared};

/// Scattered columns are gathered this many at a time. It divides the width of every tile.
pub const GATHERED: usize = 4;

pub struct Panel<'a, T> {
    pub prepared: &'a Prepared,
    pub rows: &'a [Rows],
    pub block: &'a Block,
    pub inner: Range<usize>,
    pub left: &'a [T],
    /// The whole operand if the block reads it in place, or else the panel as `pack` wrote it.
    pub right: &'a [T],
    pub result: Shared<T>,
    pub scale: T,
    pub overwrite: bool,
}

impl<T: Real> Panel<'_, T> {
    /// Copies the panel out of the whole operand `right`, so that each tile of columns is contiguous.
    pub fn pack(&self, right: &[T], packed: &mut [T]) {
        struct Pack<'a, T>(&'a Panel<'a, T>, &'a [T], &'a mut [T]);
        impl<T: Real> WithSimd for Pack<'_, T> {
            type Output = ();

            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                // SAFETY: `pack` checks both lengths.
                unsafe { self.0.copy_lines(simd, self.1.as_ptr(), self.2.as_mut_ptr()) }
            }
        }
        let prepared = self.prepared;
        // The offsets were made for an operand of this length, and the room for the largest panel.
        assert!(right.len() == prepared.lens[1] && packed.len() >= prepared.packed_len);
        let right = &right[prepared.batches[self.block.batches.start][1]..];
        if prepared.in_registers {
            prepared.set.dispatch(Pack(self, right, packed));
        } else {
            // SAFETY: both lengths were checked above.
            unsafe { self.gather(right.as_ptr(), packed.as_mut_ptr()) }
        }
    }

    /// # Safety
    /// The offsets must lie in `right`, and `packed` must have room for the panel in whole tiles.
    #[inline(always)]
    unsafe fn copy_lines<S: Simd>(&self, simd: S, right: *const T, packed: *mut T) {
        /// Lines that lie far apart are more than the processor fetches by itself.
        const LINES_AHEAD: usize = 4;
        let (lanes, columns, stride) = (T::lanes::<S>(), &self.block.columns, self.prepared.packed_stride);
        let (tile_width, depth) = (registers::<S>() * lanes, self.inner.len());
        let (lines, whole) = (&self.prepared.right.inner[self.inner.clone()], columns.len() / lanes * lanes);
        let (starts, tail) =
            (&self.prepared.right.starts()[columns.clone()], T::first(simd, columns.len() - whole));
        for (k, &line) in lines.iter().enumerate() {
            let ahead = right.wrapping_add(lines[(k + LINES_AHEAD).min(depth - 1)] as usize);
            // SAFETY: the caller's promise; the last register is masked.
            unsafe {
                let (from, to) = (right.add(line as usize), packed.add(k * stride));
                let place =
                    |column: usize| to.add(column / tile_width * tile_width * depth + column % tile_width);
                let mut column = 0;
                while column < whole {
                    let start = *starts.get_unchecked(column) as usize;
                    prefetch(ahead.wrapping_add(start));
                    T::store::<S>(place(column), T::load::<S>(from.add(start)));
                    column += lanes;
                }
                if let Some(&start) = starts.get(whole) {
                    T::store::<S>(place(whole), T::load_masked(simd, tail, from.add(start as usize)));
                }
            }
        }
    }

    /// # Safety
    /// As for `copy_lines`.
    #[inline(never)]
    unsafe fn gather(&self, right: *const T, packed: *mut T) {
        let Prepared { right: addresses, weights, packed_stride: stride, .. } = self.prepared;
        let (columns, depth) = (&self.block.columns, self.inner.len());
        let (mut tile, mut within) = (0, 0);
        for group in columns.start / GATHERED..columns.end.div_ceil(GATHERED) {
            // SAFETY: the caller's promise.
            unsafe {
                let to = packed.add(tile + within);
                let line = |k: usize| &mut *to.add(k * stride).cast::<[T; GATHERED]>();
                addresses.with_tile(group, self.inner.clone(), |offsets| match offsets {
                    Offsets::Separable { outer, inner } => {
                        let starts = outer[0].map(|outer| right.add(outer as usize));
                        let next = outer.get(1).unwrap_or(&outer[0]);
                        for (k, &offset) in inner.iter().enumerate() {
                            prefetch(right.wrapping_add(next[k % GATHERED] as usize + offset as usize));
                            *line(k) = starts.map(|start| *start.add(offset as usize));
                        }
                    }
                    Offsets::Listed { offsets, .. } => {
                        for (k, offsets) in offsets[..depth].iter().enumerate() {
                            *line(k) = offsets.map(|offset| *right.add(offset as usize));
                        }
                    }
                });
                if let Some(weights) = weights {
                    for (k, &weight) in weights[self.inner.clone()].iter().enumerate() {
                        *line(k) = line(k).map(|entry| entry * T::of(weight));
                    }
                }
            }
            within += GATHERED;
            if within == *stride {
                (tile, within) = (tile + stride * depth, 0);
            }
        }
    }

    /// Multiplies these tiles of rows with the panel.
    #[inline(always)]
    pub fn multiply(&self, tiles: Range<usize>) {
        struct Multiply<'a, T>(&'a Panel<'a, T>, Range<usize>);
        impl<T: Real> WithSimd for Multiply<'_, T> {
            type Output = ();

            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                self.0.multiply_with(simd, self.1);
            }
        }
        self.prepared.set.dispatch(Multiply(self, tiles));
    }

    #[inline(always)]
    fn multiply_with<S: Simd>(&self, simd: S, tiles: Range<usize>) {
        let (prepared, Block { columns, in_place, .. }) = (self.prepared, self.block);
        let (batches, depth) = (&prepared.batches[self.block.batches.clone()], self.inner.len());
        // A tile adds its batch's offset and its column's, which a packed panel has left behind.
        let (right, lines, spacing) = match in_place {
            true => (self.right.as_ptr(), &prepared.right.inner[self.inner.clone()], 1),
            false => {
                let skipped = batches[0][1] + columns.start * depth;
                (self.right.as_ptr().wrapping_sub(skipped), &prepared.packed_lines[..depth], depth)
            }
        };
        let mut some = Tiles {
            left: self.left.as_ptr(),
            offsets: Offsets::Listed { offsets: &[], stride: 0 },
            ahead: prepared.ahead,
            right,
            lines,
            width: prepared.right.rows,
            spacing,
            result: self.result.0,
            rows: &[],
            batches,
            scale: self.scale,
            overwrite: self.overwrite,
            fetch_result: prepared.fetches_result,
        };
        let shape = |rows: &Rows| {
            let width = columns.end.min(rows.longest as usize).saturating_sub(columns.start);
            (width.div_ceil(T::lanes::<S>()), rows.is_short())
        };
        let mut at = tiles.start;
        while at < tiles.end {
            let (rows, own @ (registers, _)) = (&self.rows[at..tiles.end], shape(&self.rows[at]));
            // SAFETY: the offsets and rows were made for tensors of the lengths that `run` checked, and a
            // block is read in place only if its whole registers lie in the operand. Tiles and blocks
            // have entries of their own, so threads do not meet.
            unsafe {
                if prepared.left.is_kept() && !prepared.copies_left {
                    let alike = rows[1..]
                        .iter()
                        .take(prepared.tiles_together - 1)
                        .take_while(|rows| shape(rows) == own);
                    some.rows = &rows[..1 + alike.count()];
                    some.offsets = prepared.left.kept(at, self.inner.clone());
                    some.run(simd, columns.start, registers);
                } else {
                    some.rows = &rows[..1];
                    if registers > 0 {
                        self.multiply_alone(simd, &some, at, registers);
                    }
                }
            }
            at += some.rows.len();
        }
    }

    /// Multiplies a tile whose offsets must first be computed, or whose rows must be copied.
    ///
    /// # Safety
    /// As for `Tiles::run`, but for the offsets.
    #[inline(never)]
    unsafe fn multiply_alone<S: Simd>(&self, simd: S, tile: &Tiles<'_, T>, at: usize, registers: usize) {
        static COPIED_ROWS: [[u32; TILE]; 1] = [multiples(1)];
        static COPIED_LINES: [u32; DEPTH] = multiples(TILE);
        self.prepared.left.with_tile(at, self.inner.clone(), |offsets| {
            let (mut tile, mut copy) = (Tiles { offsets, ..*tile }, [MaybeUninit::uninit(); DEPTH]);
            // SAFETY: the caller's promise. A copy has an entry for each row and inner tuple.
            unsafe {
                if let (Offsets::Separable { outer, inner }, &[[batch, ..]]) = (offsets, tile.batches) {
                    let starts = outer[0].map(|outer| tile.left.add(batch + outer as usize));
                    for (line, &offset) in copy.iter_mut().zip(inner) {
                        prefetch(starts[0].wrapping_add(offset as usize + 2 * TILE));
                        line.write(starts.map(|start| *start.add(offset as usize)));
                    }
                    tile.left = copy.as_ptr().cast::<T>().wrapping_sub(batch);
                    tile.offsets = Offsets::Separable { outer: &COPIED_ROWS, inner: &COPIED_LINES };
                    tile.ahead = Ahead::default();
                }
                tile.run(simd, self.block.columns.start, registers);
            }
        });
    }
}

const fn multiples<const N: usize>(step: usize) -> [u32; N] {
    let (mut multiples, mut at) = ([0; N], 0);
    while at < N {
        multiples[at] = (at * step) as u32;
        at += 1;
    }
    multiples
}
