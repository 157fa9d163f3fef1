//! Matrix products straight on packed symmetric tensors.
//!
//! A library GEMM needs strided operands, so each step would first unpack its tensor, and then
//! compute both triangles of a symmetric result. Here the left operand is read entry by entry
//! through a table of offsets, which costs nothing beside the multiply-adds, and each row of the
//! result stops at its diagonal.

mod layout;
mod tile;

use std::ops::Range;

use pulp::Simd;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::{Buffer, Kernels, Real, Shared, is_parallel};
use crate::__simd as simd;
use layout::{Addresses, Layout, TILE, Tuples, entries};
use tile::{Offsets, REGISTERS, Row, Tile};

/// A panel of the right operand is this deep and this wide, to stay in the second-level cache.
/// The width is a multiple of every tile's.
const DEPTH: usize = 256;
const WIDTH: usize = 240;
/// About the most entries that the second-level cache holds.
const IN_CACHE: usize = 1 << 17;
const IN_NEAREST_CACHE: usize = 1 << 11;

/// All that follows from a product's layouts and sizes.
pub struct Prepared {
    sizes: SmallVec<usize, 8>,
    /// Of the left operand, the right operand and the result.
    lens: [usize; 3],
    batches: Vec<[usize; 3]>,
    /// How many batches fit in the first-level cache together, or 1.
    batches_in_cache: usize,
    /// The rows by tile, with the most columns that any of them stores.
    tiles: Vec<([Row; TILE], usize)>,
    left: Addresses,
    right: Addresses,
    /// What each inner tuple counts for, unless each counts once.
    weights: Option<Vec<f64>>,
    /// Whether the columns of the right operand are neighbours in memory.
    contiguous: bool,
    /// Whether the right operand needs no copy.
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
        if self.products.len() <= number {
            self.products.resize_with(number + 1, || None);
        }
        let slot = &mut self.products[number];
        if !slot.as_ref().is_some_and(|prepared| prepared.sizes.iter().eq(sizes)) {
            *slot = Some(Prepared::new(layouts, sizes));
        }
        Product { prepared: slot.as_ref().expect("set above"), work: &mut self.work }
    }
}

impl Prepared {
    #[cold]
    fn new(layouts: &str, sizes: &[usize]) -> Self {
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
        diagonal.into_iter().for_each(|index| rows.sort_by(index));
        let mut tiles = vec![([Row::default(); TILE], 0); rows.len.div_ceil(TILE)];
        for (row, start) in rows.offsets(result, sizes, |_| true).into_iter().enumerate() {
            let len = diagonal.map_or(columns.len, |index| rows.value(row, index) + 1);
            let (tile, widest) = &mut tiles[row / TILE];
            tile[row % TILE] = Row { start, len: len as u32 };
            *widest = len.max(*widest);
        }
        let starts = layouts.each_ref().map(|layout| batch.offsets(layout, sizes, |_| true));
        let batches: Vec<[usize; 3]> =
            (0..batch.len).map(|at| starts.each_ref().map(|starts| starts[at] as usize)).collect();
        let ends = tiles.iter().flat_map(|(rows, _)| rows).map(|row| (row.start + row.len) as usize);
        let last_batch = batches.iter().map(|starts| starts[2]).max();
        assert!(
            lens[2] == 0 || last_batch.unwrap_or(0) + ends.max().unwrap_or(0) == lens[2],
            "the columns end the result's layout"
        );

        let (mut left, mut right) =
            (Addresses::new(left, sizes, &rows, &inner), Addresses::new(right, sizes, &columns, &inner));
        let weights = inner.groups.iter().any(|group| group.len() > 1).then(|| inner.multiplicities());
        let in_order = right.outer.as_flattened()[..right.rows]
            .iter()
            .enumerate()
            .all(|(column, &offset)| offset as usize == column);
        let contiguous = right.is_separable() && in_order && weights.is_none();
        let stride = right.inner.get(1).map_or(0, |&offset| offset as usize);
        // Lines a large power of two apart would evict each other.
        let is_cached = inner.len * columns.len <= IN_CACHE && (stride % 256 != 0 || inner.len <= TILE);
        let in_place = contiguous && (is_cached || tiles.len() <= 2);
        left.tabulate();
        right.tabulate();
        let batches_in_cache = (IN_NEAREST_CACHE * batches.len() / lens.iter().sum::<usize>().max(1)).max(1);
        Self {
            sizes: sizes.into(),
            lens,
            batches,
            batches_in_cache,
            tiles,
            left,
            right,
            weights,
            contiguous,
            in_place,
        }
    }
}

/// One panel of the right operand, and what it is multiplied with.
#[derive(Clone)]
struct Panel<'a, T> {
    prepared: &'a Prepared,
    left: &'a [T],
    /// The whole operand if it is read in place, or else the panel, tile after tile.
    right: &'a [T],
    result: Shared<T>,
    /// The offsets of `left`, `right` and `result` in each batch.
    batches: &'a [[usize; 3]],
    inner: Range<usize>,
    columns: Range<usize>,
    scale: T,
    overwrite: bool,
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

    fn run(self, result: &mut [T], scale: T, left: &[T], right: &[T], overwrite: bool) {
        let Self { prepared, work } = self;
        assert!(
            left.len() == prepared.lens[0]
                && right.len() == prepared.lens[1]
                && result.len() == prepared.lens[2]
        );
        let (depth, width) = (prepared.left.inner.len(), prepared.right.rows);
        if depth == 0 || result.is_empty() {
            return if overwrite {
                result.fill(T::zero())
            };
        }
        let madds = result.len() * depth;
        let (result, batches) = (Shared(result.as_mut_ptr()), &prepared.batches[..]);
        let whole = Panel {
            prepared,
            left,
            right,
            result,
            batches,
            inner: 0..depth,
            columns: 0..width,
            scale,
            overwrite,
        };
        let all = 0..prepared.tiles.len();
        if prepared.in_place && depth <= DEPTH {
            let group = prepared.batches_in_cache;
            let each = |batches| Panel { batches, ..whole.clone() }.multiply(all.clone());
            return match batches.len() {
                count if !is_parallel(madds) && count <= group => whole.multiply(all),
                _ if !is_parallel(madds) => batches.chunks(group).for_each(each),
                1 => whole.multiply_in_parallel(),
                _ => batches.par_chunks(group).for_each(each),
            };
        }
        let parallel = is_parallel(all.len() * TILE * depth.min(DEPTH) * width.min(WIDTH));
        for &[l, r, at] in batches {
            let batch = [[l, 0, at]];
            for first_column in (0..width).step_by(WIDTH) {
                for first in (0..depth).step_by(DEPTH) {
                    let mut panel = Panel { right: &right[r..], batches: &batch, ..whole.clone() };
                    panel.inner = first..depth.min(first + DEPTH);
                    panel.columns = first_column..width.min(first_column + WIDTH);
                    panel.overwrite &= first == 0;
                    if !prepared.in_place {
                        simd!(|lanes| panel.pack(lanes, work));
                        panel.right = work.as_slice();
                    }
                    if parallel { panel.multiply_in_parallel() } else { panel.multiply(all.clone()) }
                }
            }
        }
    }
}

impl<T: Real> Panel<'_, T> {
    /// Copies the panel so that each tile of columns is contiguous.
    #[inline(always)]
    fn pack<S: Simd>(&self, simd: S, work: &mut Buffer<T>) {
        let tile_width = tile_width::<S, T>(simd);
        let (right, depth) = (&self.prepared.right, self.inner.len());
        let packed = work.unset(self.columns.len().next_multiple_of(tile_width) * depth);
        if self.prepared.contiguous {
            for (k, &start) in right.inner[self.inner.clone()].iter().enumerate() {
                let line = &self.right[start as usize..][self.columns.clone()];
                for (tile, entries) in line.chunks(tile_width).enumerate() {
                    packed[(tile * depth + k) * tile_width..][..entries.len()].copy_from_slice(entries);
                }
            }
            return;
        }
        let (mut spare, weights) =
            (None, self.prepared.weights.as_ref().map(|weights| &weights[self.inner.clone()]));
        for first in self.columns.clone().step_by(TILE) {
            let offsets = right.tile(first / TILE, self.inner.start, depth, &mut spare);
            let places: [usize; TILE] = std::array::from_fn(|lane| {
                let column = first + lane - self.columns.start;
                column / tile_width * depth * tile_width + column % tile_width
            });
            let lanes = TILE.min(self.columns.end - first);
            for k in 0..depth {
                let from = match offsets {
                    Offsets::Separable { outer, inner } => outer.map(|outer| outer + inner[k]),
                    Offsets::Listed(offsets) => offsets[k],
                };
                let weight = weights.map_or(T::one(), |weights| T::of(weights[k]));
                for (place, from) in places.iter().zip(from).take(lanes) {
                    packed[place + k * tile_width] = self.right[from as usize] * weight;
                }
            }
        }
    }

    fn multiply_in_parallel(&self) {
        const JOB: usize = 4;
        let tiles = self.prepared.tiles.len();
        (0..tiles.div_ceil(JOB))
            .into_par_iter()
            .for_each(|job| self.multiply(job * JOB..tiles.min((job + 1) * JOB)));
    }

    fn multiply(&self, tiles: Range<usize>) {
        simd!(|lanes| self.multiply_with(lanes, tiles));
    }

    #[inline(always)]
    fn multiply_with<S: Simd>(&self, simd: S, tiles: Range<usize>) {
        let (step, depth, mut spare) = (tile_width::<S, T>(simd), self.inner.len(), None);
        let packed_offsets = const { &multiples(REGISTERS * size_of::<T::Vector<S>>() / size_of::<T>()) };
        for at in tiles {
            let (rows, widest) = &self.prepared.tiles[at];
            let offsets = self.prepared.left.tile(at, self.inner.start, depth, &mut spare);
            let (mut column, end) = (self.columns.start, self.columns.end.min(*widest));
            while column < end {
                let (start, right_offsets) = match self.prepared.in_place {
                    true => (column, &self.prepared.right.inner[self.inner.clone()]),
                    false => ((column - self.columns.start) * depth, &packed_offsets[..depth]),
                };
                let (left, right, width) =
                    (self.left.as_ptr(), self.right[start..].as_ptr(), step.min(end - column));
                let (result, scale, overwrite) = (self.result.0, self.scale, self.overwrite);
                let tile = Tile {
                    left,
                    offsets,
                    right,
                    right_offsets,
                    result,
                    batches: self.batches,
                    rows,
                    column,
                    width,
                    scale,
                    overwrite,
                };
                if self.prepared.lens[2] > IN_CACHE && self.batches.len() == 1 {
                    tile.prefetch_result();
                }
                // SAFETY: the offsets and rows were made for tensors of the lengths that `run`
                // checked. Tiles and batches have rows of their own, so threads do not meet.
                unsafe { tile.run(simd) };
                column += step;
            }
        }
    }
}

#[inline(always)]
fn tile_width<S: Simd, T: Real>(_: S) -> usize {
    REGISTERS * T::lanes::<S>()
}

const fn multiples(step: usize) -> [u32; DEPTH] {
    let (mut multiples, mut at) = ([0; DEPTH], 0);
    while at < DEPTH {
        multiples[at] = (at * step) as u32;
        at += 1;
    }
    multiples
}
