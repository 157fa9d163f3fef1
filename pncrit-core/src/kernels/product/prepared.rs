//! What a product works out once from its layouts and sizes: its tiles, its blocks, and what to copy.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};
use smallvec::SmallVec;

use super::layout::{self, Addresses, Layout, Tuples, entries};
use super::panel::GATHERED;
use super::tile::{self, Ahead, Rows, TILE};
use crate::kernels::buffer::{CACHE_LINE, second_level_cache};
use crate::kernels::instruction_set;

/// The most inner tuples in a panel. A tile's rows of the left operand then stay in the first-level cache.
pub const DEPTH: usize = 256;
/// The bytes of operands that can stay in the first-level cache beside others.
const IN_NEAREST_CACHE: usize = 1 << 14;

/// All that follows from a product's layouts and sizes, and from the instruction set.
pub struct Prepared {
    pub(super) set: Arch,
    pub(super) sizes: SmallVec<usize, 8>,
    /// Of the left operand, the right operand and the result.
    pub(super) lens: [usize; 3],
    /// The offsets of those three in each batch.
    pub(super) batches: Vec<[usize; 3]>,
    pub(super) blocks: Vec<Block>,
    pub(super) tiles: Vec<Rows>,
    /// The tiles for when both operands are one tensor, if the result is then a symmetric matrix.
    pub(super) lower_triangle: Vec<Rows>,
    pub(super) left: Addresses<TILE>,
    pub(super) right: Addresses<GATHERED>,
    /// What each inner tuple counts for, unless each counts once.
    pub(super) weights: Option<Vec<f64>>,
    /// The inner tuples of a panel.
    pub(super) depth: usize,
    /// Whether each register's columns of the right operand are neighbours in memory.
    pub(super) in_registers: bool,
    /// The distance between inner tuples in a packed panel, and its multiples.
    pub(super) packed_stride: usize,
    pub(super) packed_lines: Vec<u32>,
    /// The room for a packed panel, or zero if none is packed.
    pub(super) packed_len: usize,
    pub(super) ahead: Ahead,
    /// Whether the result is too large to be in the cache.
    pub(super) fetches_result: bool,
    /// The most tiles of rows that go through the panel's columns together.
    pub(super) tiles_together: usize,
    /// Whether each tile's rows of the left operand are copied, since they would not stay in the cache.
    pub(super) copies_left: bool,
}

/// Some columns of some batches: the part of the result that one series of panels makes.
pub struct Block {
    pub(super) batches: Range<usize>,
    pub(super) columns: Range<usize>,
    /// Whether the right operand needs no copy. If it does, there is one batch.
    pub(super) in_place: bool,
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
    pub(super) fn new(layouts: &str, sizes: &[usize], scalar_bytes: usize) -> Self {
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
        let row_starts = rows.offsets(result, sizes, &|_| true);
        let len = |row: usize| diagonal.map_or(columns.len, |index| rows.value(row, index) + 1);
        let end =
            row_starts.iter().enumerate().map(|(row, &start)| start as usize + len(row)).max().unwrap_or(0);
        let starts = layouts.each_ref().map(|layout| batch.offsets(layout, sizes, &|_| true));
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
            tiles: Rows::tiles(&row_starts, len),
            lower_triangle: Vec::new(),
            left: Addresses::new(left, sizes, &rows, &inner),
            right: Addresses::new(right, sizes, &columns, &inner),
            weights: inner.groups.iter().any(|group| group.len() > 1).then(|| inner.multiplicities()),
            depth: 0,
            in_registers: false,
            packed_lines: Vec::new(),
            packed_stride: 0,
            packed_len: 0,
            ahead: Ahead::default(),
            fetches_result: lens[2] * scalar_bytes > second_level_cache(),
            tiles_together: 1,
            copies_left: false,
        };
        if lens[2] > 0 && inner.len > 0 {
            prepared.left.tabulate();
            prepared.right.tabulate();
            prepared.divide(scalar_bytes);
        }
        // Smaller products would save less than it costs to fill the upper triangle.
        const WORTH_MIRRORING: usize = 64;
        if columns.len.min(inner.len) >= WORTH_MIRRORING
            && batch.len == 1
            && prepared.left.is_same(&prepared.right)
            && row_starts.iter().enumerate().all(|(row, &start)| start as usize == row * columns.len)
        {
            prepared.lower_triangle = Rows::tiles(&row_starts, |row| row + 1);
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
        // A panel leaves half of the cache to the rows and the result. Its width changes no digit.
        let cache = second_level_cache();
        let fitting = cache / 2 / scalar_bytes / self.depth;
        let panel_width = evenly(width, fitting / tile_width * tile_width).next_multiple_of(tile_width);
        self.packed_stride = tile_width.min(width.next_multiple_of(lanes.max(GATHERED)));

        self.in_registers = self.right.has_runs(lanes) && self.weights.is_none();
        let is_cached = depth * width * scalar_bytes <= cache && !self.right.evicts_itself(scalar_bytes);
        // A copy repays itself over many tiles, and sooner where it brings the lines onto whole registers.
        let few_tiles = match is_cached {
            true if self.right.first_step().is_multiple_of(lanes) => 16,
            true => 4,
            false => 2,
        };
        let unpacked = self.in_registers && self.right.has_outer_stride(1) && self.tiles.len() <= few_tiles;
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
        self.choose_left_reads(scalar_bytes, together == 1 && panel_width >= 4 * tile_width);
    }

    /// Decides what to fetch of the left operand and whether to copy it, if its rows are `read_often`.
    fn choose_left_reads(&mut self, scalar_bytes: usize, read_often: bool) {
        let depth = self.left.inner.len();
        let stride = self.left.inner_stride();
        if stride == Some(1) && depth <= DEPTH && self.left.has_outer_stride(depth) {
            // The next tile's rows are one run, which a single tile of columns can fetch.
            self.ahead = Ahead { tiles: 1, step: TILE };
        } else if let Some(stride) = stride {
            // Rows that are neighbours share their cache lines with the next tile's.
            self.ahead = Ahead { tiles: if self.left.has_outer_stride(1) { 3 } else { 1 }, step: stride };
        }
        self.copies_left = read_often && self.left.is_separable() && self.left.evicts_itself(scalar_bytes);
        if self.left.is_kept() && !self.copies_left {
            self.tiles_together = (IN_NEAREST_CACHE / (TILE * self.depth * scalar_bytes)).max(1);
        }
    }
}
