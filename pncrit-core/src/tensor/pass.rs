//! Runs a pass over rows, on all cores if it is large.
//!
//! The blocks are divided into segments by the sizes alone. Each segment has totals of its own, and
//! these are added in order, so the result does not depend on the number of threads.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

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
/// A block of groups costs the same however few groups it has, so a segment that is cut by its rows has
/// at least this many for each place in a block.
const ROWS_PER_GROUP: usize = 32;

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

/// All the rows of a pass, to be cut into segments.
pub struct Extent<'a> {
    pub(super) len: usize,
    pub(super) block: usize,
    /// If these rows are groups, where each ends among its members. Otherwise empty.
    pub(super) ends: &'a [usize],
}

impl Extent<'_> {
    fn whole_blocks(&self) -> usize {
        self.len.div_ceil(self.block)
    }

    fn members(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    fn most_segments(&self) -> usize {
        self.whole_blocks().max(self.len.min(self.members() / (ROWS_PER_GROUP * self.block)))
    }

    /// Where a segment starts. A few large groups are divided by their members instead of by blocks.
    fn edge(&self, segment: usize, segments: usize) -> usize {
        if segments <= self.whole_blocks() {
            return self.len.min(segment * self.whole_blocks() / segments * self.block);
        }
        match segment {
            0 => 0,
            _ => self.ends.partition_point(|&end| end <= segment * self.members() / segments),
        }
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
    /// Calls `body` for each block, to add to the `totals` and to write the block's rows of the `outputs`.
    /// `work` is the multiply-adds of the pass.
    pub fn pass<const N: usize, const M: usize>(
        &mut self,
        extent: Extent<'_>,
        work: f64,
        mut totals: [&mut [T]; N],
        outputs: [&mut [T]; M],
        body: impl Fn(Range<usize>, [&mut [T]; N], [&mut [T]; M], &mut Scratch<T>) -> Result<(), TensorError>
        + Sync,
    ) -> Result<(), TensorError> {
        let (idle, widths) = (&self.idle, outputs.each_ref().map(|output| output.len() / extent.len));
        let run = |mut blocks: Blocks, totals: &mut [&mut [T]; N], mut outputs: [&mut [T]; M]| {
            let mut scratch = lock(idle).pop().unwrap_or_default();
            let outcome = blocks.try_for_each(|rows| {
                let outputs = take_rows(&mut outputs, widths, rows.len());
                body(rows, totals.each_mut().map(|total| &mut **total), outputs, &mut scratch)
            });
            lock(idle).push(scratch);
            outcome
        };
        let lens = totals.each_ref().map(|total| total.len());
        let entries = lens.iter().sum::<usize>().max(1);
        let room = PARTIAL_ENTRIES / entries;
        let segments = ((work / (SEGMENT_WORK + WORK_PER_ENTRY * entries as f64)) as usize)
            .min(extent.most_segments())
            .min(room)
            .min(MAX_SEGMENTS);
        if segments < 2 || room < FEWEST_SEGMENTS {
            return run(Blocks::new(0..extent.len, extent.block), &mut totals, outputs);
        }
        // Padding keeps two threads off one cache line.
        let stride = entries.next_multiple_of(16);
        let partials = self.partials.zeroed(segments * stride);
        // Segments are handed out in order, so every one before a failure runs, and the first failure is known.
        let (queue, failure) =
            (Mutex::new((partials.chunks_exact_mut(stride).enumerate(), outputs)), Mutex::new(None));
        repeat(segments, &|| {
            let mut waiting = lock(&queue);
            let Some((at, partial)) = waiting.0.next().filter(|_| lock(&failure).is_none()) else { return };
            let rows = extent.edge(at, segments)..extent.edge(at + 1, segments);
            let outputs = take_rows(&mut waiting.1, widths, rows.len());
            drop(waiting);
            if let Err(error) = run(Blocks::new(rows, extent.block), &mut split(partial, lens), outputs) {
                let mut first = lock(&failure);
                if first.as_ref().is_none_or(|&(earlier, _)| at < earlier) {
                    *first = Some((at, error));
                }
            }
        });
        for partial in partials.chunks_exact_mut(stride) {
            totals.iter_mut().zip(split(partial, lens)).for_each(|(total, part)| axpy(T::one(), part, total));
        }
        lock(&failure).take().map_or(Ok(()), |(_, error)| Err(error))
    }
}

fn lock<V>(mutex: &Mutex<V>) -> MutexGuard<'_, V> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs a job this many times, on all threads. It is not generic, so that it is compiled once.
fn repeat(times: usize, job: &(dyn Fn() + Sync)) {
    match rayon::current_num_threads() {
        1 => (0..times).for_each(|_| job()),
        _ => (0..times).into_par_iter().for_each(|_| job()),
    }
}

/// Splits the next `rows` off each output.
fn take_rows<'a, T, const M: usize>(
    outputs: &mut [&'a mut [T]; M],
    widths: [usize; M],
    rows: usize,
) -> [&'a mut [T]; M] {
    std::array::from_fn(|at| outputs[at].split_off_mut(..rows * widths[at]).expect("an output has every row"))
}

/// Copies a block, which has a line for each entry, to its rows of an output.
pub fn store<T: Real>(rows: &mut [T], block: &[T], stride: usize) {
    let width = block.len() / stride;
    for (column, line) in block.chunks_exact(stride).enumerate() {
        rows[column..].iter_mut().step_by(width).zip(line).for_each(|(to, from)| *to = *from);
    }
}

/// Consecutive parts of these lengths.
pub(super) fn split<T, const N: usize>(mut entries: &mut [T], lens: [usize; N]) -> [&mut [T]; N] {
    lens.map(|len| entries.split_off_mut(..len).expect("the lengths fit"))
}
