//! Matrix products straight on packed symmetric tensors.
//!
//! A library GEMM needs strided operands, so each step would first unpack its tensor, and then
//! compute both triangles of a symmetric result. Here the left operand is read entry by entry
//! through a table of offsets, which costs nothing beside the multiply-adds, and each row of the
//! result stops at its diagonal.

mod layout;
mod panel;
mod prepared;
mod tile;

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::{Buffer, Kernels, Real, Shared, is_parallel, share};
use panel::Panel;
use prepared::Block;
pub use prepared::Prepared;
use tile::Rows;

/// The tiles of rows that a thread takes at a time.
const JOB: usize = 8;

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
        if prepared.blocks.is_empty() && overwrite {
            return result.fill(T::zero());
        }
        let is_gram = !prepared.lower_triangle.is_empty() && overwrite && std::ptr::eq(left, right);
        let rows: &[Rows] = if is_gram { &prepared.lower_triangle } else { &prepared.tiles };
        let (depth, blocks, tiles) = (prepared.left.inner.len(), &prepared.blocks, rows.len());
        let (madds, whole) = (result.len() * depth, result);
        let result = Shared(whole.as_mut_ptr());
        let compute = |block: &Block, packed: &mut [T], by_rows: bool| {
            let mut first = 0;
            while first < depth {
                let (inner, overwrite) = (first..depth.min(first + prepared.depth), overwrite && first == 0);
                first = inner.end;
                let mut panel = Panel { prepared, rows, block, inner, left, right, result, scale, overwrite };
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
            blocks.iter().for_each(|block| compute(block, packed, by_rows));
        } else {
            let (next, room) = (AtomicUsize::new(0), prepared.packed_len.max(1));
            work.unset(threads * room).par_chunks_exact_mut(room).for_each(|packed| {
                while let Some(block) = blocks.get(next.fetch_add(1, Ordering::Relaxed)) {
                    compute(block, packed, false);
                }
            });
        }
        if is_gram {
            mirror(whole, prepared.right.rows);
        }
    }
}

/// Copies the lower triangle of a square matrix to the upper, in squares that stay in the cache.
#[inline(never)]
fn mirror<T: Real>(matrix: &mut [T], size: usize) {
    const SIDE: usize = 32;
    for top in (0..size).step_by(SIDE) {
        for first in (top..size).step_by(SIDE) {
            for row in top..size.min(top + SIDE) {
                for column in first.max(row + 1)..size.min(first + SIDE) {
                    matrix[row * size + column] = matrix[column * size + row];
                }
            }
        }
    }
}
