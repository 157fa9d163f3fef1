//! Matrix products straight on packed symmetric tensors.
//!
//! A library GEMM needs strided operands, so each step would first unpack its tensor, and then
//! compute both triangles of a symmetric result. Here the left operand is read entry by entry
//! through a table of offsets, which costs nothing beside the multiply-adds, and each row of the
//! result stops at its diagonal.

mod layout;
mod panel;
mod tile;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;
use smallvec::SmallVec;

use super::buffer::CACHE_LINE;
use super::{Buffer, Kernels, Real, Shared, instruction_set, is_parallel, share};
use layout::{Addresses, Layout, Tuples, entries};
use panel::{GATHERED, Panel};
use tile::{Ahead, Rows, TILE};

/// The most inner tuples in a panel. A tile's rows of the left operand then stay in the first-level cache.
const DEPTH: usize = 256;
/// The bytes of a panel, which should take no more than half of the second-level cache. That is
/// often 512 KiB where registers have 32 bytes, and at least 1 MiB where they have 64.
const PANEL_BYTES: [usize; 2] = [1 << 18, 1 << 19];
/// About the most bytes that the second-level cache holds, and those of operands that share the first.
const IN_CACHE: usize = 1 << 20;
const IN_NEAREST_CACHE: usize = 1 << 14;
/// The tiles of rows that a thread takes at a time.
const JOB: usize = 8;

/// All that follows from a product's layouts and sizes, and from the instruction set.
pub struct Prepared {
    set: Arch,
    sizes: SmallVec<usize, 8>,
    /// Of the left operand, the right operand and the result.
    lens: [usize; 3],
    /// The offsets of those three in each batch.
    batches: Vec<[usize; 3]>,
    blocks: Vec<Block>,
    tiles: Vec<Rows>,
    left: Addresses<TILE>,
    right: Addresses<GATHERED>,
    /// What each inner tuple counts for, unless each counts once.
    weights: Option<Vec<f64>>,
    /// The inner tuples of a panel.
    depth: usize,
    /// Whether the columns of the right operand are neighbours in memory.
    contiguous: bool,
    /// The distance between inner tuples in a packed panel, and its multiples.
    packed_stride: usize,
    packed_lines: Vec<u32>,
    /// The room for a packed panel, or zero if none is packed.
    packed_len: usize,
    ahead: Ahead,
    /// The most tiles of rows that go through the panel's columns together.
    tiles_together: usize,
    /// Whether each tile's rows of the left operand are copied, since they would not stay in the cache.
    copies_left: bool,
}

/// Some columns of some batches: the part of the result that one series of panels makes.
struct Block {
    batches: Range<usize>,
    columns: Range<usize>,
    /// Whether the right operand needs no copy. If it does, there is one batch.
    in_place: bool,
}

/// A product that is ready for its operands.
pub struct Product<'a, T> {
    prepared: &'a Prepared,
    work: &'a mut Buffer<T>,
}

impl<T: Real> Kernels<T> {
    /// The product with these layouts, as in `(i j k), k l -> (i j) l`, and these sizes of the
    /// indices in their order of appearance. Its tables are kept under `number`.
    #[inline]
    pub fn product(&mut self, number: usize, layouts: &str, sizes: &[usize]) -> Product<'_, T> {
        if !matches!(self.products.get(number), Some(Some(prepared)) if prepared.sizes.iter().eq(sizes)) {
            self.prepare(number, layouts, sizes);
        }
        Product { prepared: self.products[number].as_ref().expect("prepared above"), work: &mut self.work }
    }

    #[cold]
    #[inline(never)]
    fn prepare(&mut self, number: usize, layouts: &str, sizes: &[usize]) {
        self.products.resize_with(self.products.len().max(number + 1), || None);
        self.products[number] = Some(Prepared::new(layouts, sizes, size_of::<T>()));
    }
}

/// The bytes of a register, or zero for plain scalars, and how many make the width of a tile.
struct TileShape;

impl WithSimd for TileShape {
    type Output = (usize, usize);

    fn with_simd<S: Simd>(self, _: S) -> (usize, usize) {
        (if S::F64_LANES == 1 { 0 } else { size_of::<S::f64s>() }, tile::registers::<S>())
    }
}

impl Prepared {
    fn new(layouts: &str, sizes: &[usize], scalar_bytes: usize) -> Self {
        let layouts = layout::parse(layouts);
        let lens = layouts.each_ref().map(|layout| entries(layout, sizes));
        assert!(
            lens.iter().all(|&len| u32::try_from(len).is_ok()),
            "tensors are limited before they get here"
        );
        let [left, right, result] = &layouts;
        let has = |layout: &Layout, index: &usize| layout.iter().any(|group| group.contains(index));
        let part = |in_left: bool, in_right: bool| {
            let within = |group: &Vec<usize>| {
                group
                    .iter()
                    .copied()
                    .filter(|index| (has(left, index), has(right, index)) == (in_left, in_right))
                    .collect()
            };
            let mut groups: Layout =
                result.iter().map(within).filter(|group: &Vec<usize>| !group.is_empty()).collect();
            if in_left {
                // The result is written a line at a time but the left operand is read by entries,
                // so it is the one to go through in order.
                groups.sort_by_key(|group| left.iter().position(|stored| stored.contains(&group[0])));
            }
            Tuples::new(groups, sizes)
        };
        let (batch, mut rows, columns) = (part(true, true), part(true, false), part(false, true));
        let shared = |(a, b): (&Vec<usize>, &Vec<usize>)| {
            a.iter().copied().filter(|index| b.contains(index) && !has(result, index)).collect()
        };
        let pairs = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
        let inner =
            Tuples::new(pairs.map(shared).filter(|group: &Vec<usize>| !group.is_empty()).collect(), sizes);

        // Where the result packs the column with a row index, a row ends at that index. Rows of one
        // length go together, so that a tile computes little that it does not store.
        let diagonal = result.last().and_then(|group| match group[..] {
            [.., row, column] if rows.has(row) && columns.has(column) => Some(row),
            _ => None,
        });
        if let Some(index) = diagonal {
            // Long rows lose less by differing a little than by reading a cache line for each entry.
            const LONG: usize = 40;
            match sizes[index] {
                ..LONG => rows.sort_by(index, usize::MAX, 1),
                size => rows.sort_by(index, TILE * size, TILE),
            }
        }
        let mut tiles = vec![Rows { shortest: u32::MAX, ..Rows::default() }; rows.len.div_ceil(TILE)];
        let mut end = 0;
        for (row, start) in rows.offsets(result, sizes, |_| true).into_iter().enumerate() {
            let len = diagonal.map_or(columns.len, |index| rows.value(row, index) + 1) as u32;
            let tile = &mut tiles[row / TILE];
            (tile.starts[row % TILE], tile.lens[row % TILE]) = (start, len);
            (tile.shortest, tile.longest) = (len.min(tile.shortest), len.max(tile.longest));
            end = end.max((start + len) as usize);
        }
        let starts = layouts.each_ref().map(|layout| batch.offsets(layout, sizes, |_| true));
        let batches: Vec<[usize; 3]> =
            (0..batch.len).map(|at| starts.each_ref().map(|starts| starts[at] as usize)).collect();
        let last_batch = batches.iter().map(|starts| starts[2]).max();
        assert!(
            lens[2] == 0 || last_batch.unwrap_or(0) + end == lens[2],
            "the columns end the result's layout"
        );

        let mut prepared = Self {
            set: instruction_set(),
            sizes: sizes.into(),
            lens,
            batches,
            blocks: Vec::new(),
            tiles,
            left: Addresses::new(left, sizes, &rows, &inner),
            right: Addresses::new(right, sizes, &columns, &inner),
            weights: inner.groups.iter().any(|group| group.len() > 1).then(|| inner.multiplicities()),
            depth: 0,
            contiguous: false,
            packed_lines: Vec::new(),
            packed_stride: 0,
            packed_len: 0,
            ahead: Ahead::default(),
            tiles_together: 1,
            copies_left: false,
        };
        if lens[2] > 0 && inner.len > 0 {
            prepared.left.tabulate();
            prepared.right.tabulate();
            prepared.divide(scalar_bytes);
        }
        prepared
    }

    /// Cuts the product into panels of nearly equal size, and decides what to copy.
    fn divide(&mut self, scalar_bytes: usize) {
        let (register_bytes, registers) = self.set.dispatch(TileShape);
        let lanes = (register_bytes / scalar_bytes).max(1);
        let (tile_width, depth, width) = (lanes * registers, self.left.inner.len(), self.right.rows);
        let evenly = |len: usize, most: usize| len.div_ceil(len.div_ceil(most));
        self.depth = evenly(depth, DEPTH);
        let fitting = PANEL_BYTES[usize::from(register_bytes >= 64)] / scalar_bytes / self.depth;
        let panel_width = evenly(width, fitting / tile_width * tile_width).next_multiple_of(tile_width);
        self.packed_stride = tile_width.min(width.next_multiple_of(lanes.max(GATHERED)));

        self.contiguous = self.right.has_outer_stride(1) && self.weights.is_none();
        let stride = self.right.inner.get(1).map_or(0, |&offset| offset as usize);
        // Lines a large power of two apart compete for a few places in the cache.
        let evicts_itself = |stride: usize| (stride * scalar_bytes).is_multiple_of(1024) && depth > 8;
        let is_cached = depth * width * scalar_bytes <= IN_CACHE && !evicts_itself(stride);
        // A copy repays itself over many tiles, and sooner where it brings the lines onto whole registers.
        let few_tiles = match is_cached {
            true if stride.is_multiple_of(lanes) => 16,
            true => 4,
            false => 2,
        };
        let unpacked = self.contiguous && self.tiles.len() <= few_tiles;
        // Tiles read whole registers, and so may read past a line's end, but never past the operand's.
        let last_line = self.right.inner.iter().max().map_or(0, |&offset| offset as usize);
        let fits = |batch: &[usize; 3], end: usize| {
            width < lanes || batch[1] + last_line + end.next_multiple_of(lanes) <= self.lens[1]
        };
        let batch_bytes = self.lens.iter().sum::<usize>() * scalar_bytes / self.batches.len();
        let together = (IN_NEAREST_CACHE / batch_bytes.max(1)).max(1);
        let mut first = 0;
        while first < self.batches.len() {
            let rest = self.batches[first..].iter().take(together);
            let count = rest.take_while(|batch| unpacked && fits(batch, width)).count().max(1);
            self.blocks.extend((0..width).step_by(panel_width).map(|column| {
                let columns = column..width.min(column + panel_width);
                let in_place = unpacked && fits(&self.batches[first], columns.end);
                Block { batches: first..first + count, columns, in_place }
            }));
            first += count;
        }
        if self.blocks.iter().any(|block| !block.in_place) {
            self.packed_lines = (0..self.depth).map(|line| (line * self.packed_stride) as u32).collect();
            // Each thread's room starts on a cache line.
            self.packed_len = (panel_width * self.depth).next_multiple_of(CACHE_LINE / scalar_bytes);
        }

        let stride = self.left.inner_stride();
        if stride == Some(1) && depth <= DEPTH && self.left.has_outer_stride(depth) {
            // The next tile's rows are one run, which a single tile of columns can fetch.
            self.ahead = Ahead { tiles: 1, step: TILE };
        } else if let Some(stride) = stride {
            // Rows that are neighbours share their cache lines with the next tile's.
            self.ahead = Ahead { tiles: if self.left.has_outer_stride(1) { 3 } else { 1 }, step: stride };
        }
        let step = self.left.inner.get(1).map_or(0, |&offset| offset as usize);
        self.copies_left = evicts_itself(step) && together == 1 && panel_width >= 4 * tile_width;
        if self.left.is_kept() && !self.copies_left {
            self.tiles_together = (IN_NEAREST_CACHE / (TILE * self.depth * scalar_bytes)).max(1);
        }
    }
}

impl<T: Real> Product<'_, T> {
    /// Sets `result` to `scale` times the product.
    #[inline]
    pub fn set(self, result: &mut [T], scale: T, left: &[T], right: &[T]) {
        self.run(result, scale, left, right, true);
    }

    /// Adds `scale` times the product to `result`.
    #[inline]
    pub fn add(self, result: &mut [T], scale: T, left: &[T], right: &[T]) {
        self.run(result, scale, left, right, false);
    }

    // Never inlined, so that other crates call this crate's copy and compile none of their own.
    #[inline(never)]
    fn run(self, result: &mut [T], scale: T, left: &[T], right: &[T], overwrite: bool) {
        let Self { prepared, work } = self;
        assert!(left.len() == prepared.lens[0] && right.len() == prepared.lens[1]);
        assert!(result.len() == prepared.lens[2]);
        let (depth, blocks, tiles) = (prepared.left.inner.len(), &prepared.blocks, prepared.tiles.len());
        if blocks.is_empty() && overwrite {
            return result.fill(T::zero());
        }
        let madds = result.len() * depth;
        let result = Shared(result.as_mut_ptr());
        let compute = |block: &Block, packed: &mut [T], by_rows: bool| {
            let mut first = 0;
            while first < depth {
                let (inner, overwrite) = (first..depth.min(first + prepared.depth), overwrite && first == 0);
                first = inner.end;
                let mut panel = Panel { prepared, block, inner, left, right, result, scale, overwrite };
                if !block.in_place {
                    panel.pack(right, packed);
                    panel.right = packed;
                }
                if by_rows {
                    share(tiles.div_ceil(JOB), &|job| panel.multiply(job * JOB..tiles.min((job + 1) * JOB)));
                } else {
                    panel.multiply(0..tiles);
                }
            }
        };
        // However the work is shared, each entry is the same sum.
        let threads = if is_parallel(madds) { rayon::current_num_threads() } else { 1 };
        if threads == 1 || blocks.len() < 3 * threads {
            let by_rows = threads > 1 && tiles > JOB;
            let packed = work.unset(prepared.packed_len);
            return blocks.iter().for_each(|block| compute(block, packed, by_rows));
        }
        let (next, room) = (AtomicUsize::new(0), prepared.packed_len.max(1));
        work.unset(threads * room).par_chunks_exact_mut(room).for_each(|packed| {
            while let Some(block) = blocks.get(next.fetch_add(1, Ordering::Relaxed)) {
                compute(block, packed, false);
            }
        });
    }
}
