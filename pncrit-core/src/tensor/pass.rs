//! Runs a pass over rows, on all cores if it is large.
//!
//! The blocks are divided into segments by the sizes alone. Each segment has totals of its own, and
//! these are added in order, so the result does not depend on the number of threads.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::workspace::Scratch;
use super::{Real, TensorError};
use crate::kernels::{Buffer, axpy};

/// A segment has at least this many multiply-adds, and this many more for each entry of its totals.
const SEGMENT_WORK: f64 = 5e5;
const WORK_PER_ENTRY: f64 = 1500.0;
const MAX_SEGMENTS: usize = 256;
/// The most entries in all the segments' totals.
const PARTIAL_ENTRIES: usize = 1 << 22;
/// Totals so large that fewer segments fit are left to the kernels, which divide their entries.
const FEWEST_SEGMENTS: usize = 8;

/// The ranges of rows in the blocks of a pass.
#[derive(Clone)]
pub struct Blocks {
    rows: Range<usize>,
    block: usize,
}

impl Blocks {
    pub(crate) fn new(rows: Range<usize>, block: usize) -> Self {
        Self { rows, block }
    }
}

impl Iterator for Blocks {
    type Item = Range<usize>;

    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        let block = self.rows.start..self.rows.end.min(self.rows.start + self.block);
        self.rows.start = block.end;
        (!block.is_empty()).then_some(block)
    }
}

/// The memory of the passes of one plan.
#[derive(Default)]
pub struct Threads<T: Real> {
    idle: Mutex<Vec<Scratch<T>>>,
    partials: Buffer<T>,
}

impl<T: Real> Threads<T> {
    /// Calls `body` for each block, to add to the `totals`. `work` is the multiply-adds of the pass.
    pub fn pass<const N: usize>(
        &mut self,
        blocks: Blocks,
        work: f64,
        mut totals: [&mut [T]; N],
        body: impl Fn(Range<usize>, [&mut [T]; N], &mut Scratch<T>) -> Result<(), TensorError> + Sync,
    ) -> Result<(), TensorError> {
        let idle = &self.idle;
        let run = |mut blocks: Blocks, totals: &mut [&mut [T]; N]| {
            let lock = || idle.lock().unwrap_or_else(PoisonError::into_inner);
            let mut scratch = lock().pop().unwrap_or_default();
            let outcome = blocks
                .try_for_each(|rows| body(rows, totals.each_mut().map(|total| &mut **total), &mut scratch));
            lock().push(scratch);
            outcome
        };
        let lens = totals.each_ref().map(|total| total.len());
        let (entries, count) = (lens.iter().sum::<usize>().max(1), blocks.rows.len().div_ceil(blocks.block));
        let room = PARTIAL_ENTRIES / entries;
        let segments = ((work / (SEGMENT_WORK + WORK_PER_ENTRY * entries as f64)) as usize)
            .min(count)
            .min(room)
            .min(MAX_SEGMENTS);
        if segments < 2 || room < FEWEST_SEGMENTS {
            return run(blocks, &mut totals);
        }
        // Padding keeps two threads off one cache line.
        let stride = entries.next_multiple_of(16);
        let partials = self.partials.zeroed(segments * stride);
        let edge = |segment: usize| blocks.rows.end.min(segment * count / segments * blocks.block);
        let segment = |(at, partial): (usize, &mut [T])| {
            run(Blocks { rows: edge(at)..edge(at + 1), block: blocks.block }, &mut split(partial, lens)).err()
        };
        let failure = match rayon::current_num_threads() {
            1 => partials.chunks_exact_mut(stride).enumerate().find_map(segment),
            _ => partials.par_chunks_exact_mut(stride).enumerate().find_map_first(segment),
        };
        for partial in partials.chunks_exact_mut(stride) {
            totals.iter_mut().zip(split(partial, lens)).for_each(|(total, part)| axpy(T::one(), part, total));
        }
        failure.map_or(Ok(()), Err)
    }
}

/// Consecutive parts of these lengths.
pub(super) fn split<T, const N: usize>(mut entries: &mut [T], lens: [usize; N]) -> [&mut [T]; N] {
    lens.map(|len| entries.split_off_mut(..len).expect("the lengths fit"))
}
