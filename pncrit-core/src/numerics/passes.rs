//! Sums over rows, a block at a time, with the same result on any number of threads.

use std::ops::{Deref, DerefMut, Range};

use rayon::prelude::*;

use crate::kernels::Buffer;
use crate::tensor::pass::Blocks;

/// Rows in a block. It is not a power of two, so that columns do not compete for cache sets.
pub(crate) const BLOCK: usize = 240;

/// A lane is one quantity, such as a predictor, for each row of a block.
pub(crate) type Lane = [f64; BLOCK];

/// Lanes that start on a cache line.
#[derive(Default)]
pub(crate) struct Lanes(Buffer<f64>);

impl Lanes {
    pub fn new(count: usize) -> Self {
        let mut lanes = Self::default();
        lanes.resize(count);
        lanes
    }

    /// This many lanes, which hold zeros or stale values. Only growing past an earlier size allocates.
    pub fn resize(&mut self, count: usize) -> &mut [Lane] {
        self.0.unset(count * BLOCK).as_chunks_mut().0
    }
}

impl Deref for Lanes {
    type Target = [Lane];

    fn deref(&self) -> &[Lane] {
        self.0.as_slice().as_chunks().0
    }
}

impl DerefMut for Lanes {
    fn deref_mut(&mut self) -> &mut [Lane] {
        self.0.as_mut_slice().as_chunks_mut().0
    }
}

impl Clone for Lanes {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.len());
        copy.copy_from_slice(self);
        copy
    }
}

/// Adds a block of rows to the totals, and writes its part of the per-row output.
pub(crate) type Visit<'a, W> = dyn Fn(&mut W, Range<usize>, &mut [f64], &mut [f64]) + Sync + 'a;

/// The size of a pass, which alone decides how it is split.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Pass {
    pub rows: usize,
    /// Roughly the arithmetic operations for one row, or 0 to stay on the calling thread.
    pub work: usize,
}

impl Pass {
    pub fn blocks(rows: Range<usize>) -> Blocks {
        Blocks::new(rows, BLOCK)
    }

    /// Overwrites `totals`, and `per_row`, which holds the same number of values for each row.
    /// A small pass uses `scratch` and allocates nothing. A large one gives each task a copy.
    pub fn sum<W: Clone + Sync>(
        self,
        scratch: &mut W,
        totals: &mut [f64],
        per_row: &mut [f64],
        visit: &Visit<'_, W>,
    ) {
        let stride = per_row.len() / self.rows.max(1);
        let run = |scratch: &mut W, rows: Range<usize>, totals: &mut [f64], per_row: &mut [f64]| {
            for block in Self::blocks(rows.clone()) {
                let output = (block.start - rows.start) * stride..(block.end - rows.start) * stride;
                visit(scratch, block, totals, &mut per_row[output]);
            }
        };
        totals.fill(0.0);
        let affordable = ((1 << 21) / totals.len().max(1)).clamp(2, 32);
        let tasks = (self.rows.saturating_mul(self.work) >> 20).min(affordable);
        if tasks < 2 {
            return run(scratch, 0..self.rows, totals, per_row);
        }
        let length = self.rows.div_ceil(tasks);
        let length = if length > BLOCK { length.next_multiple_of(BLOCK) } else { length };
        let mut outputs = per_row.chunks_mut((length * stride).max(1));
        let parts: Vec<_> = (0..self.rows).step_by(length).map(|start| (start, outputs.next())).collect();
        let (template, width) = (&*scratch, totals.len());
        let sum_part = |(start, output): (usize, Option<&mut [f64]>)| {
            let mut part = vec![0.0; width];
            run(
                &mut template.clone(),
                start..(start + length).min(self.rows),
                &mut part,
                output.unwrap_or_default(),
            );
            part
        };
        for part in parts.into_par_iter().map(sum_part).collect::<Vec<_>>() {
            totals.iter_mut().zip(part).for_each(|(total, part)| *total += part);
        }
    }
}

/// Runs a loop over the rows of a block with the best instruction set.
///
/// The body may use only references and numbers, which are moved into it: name anything else in the
/// list of bindings. The compiler then holds them in registers, and can vectorise the loop, provided
/// that any slice is cut to its length in that list too, so that the body cannot panic.
macro_rules! for_rows {
    ($row:ident in $rows:expr $(, $name:ident = $value:expr)* => $body:expr) => {
        $crate::kernels::vectorize(#[inline(always)] || {
            let rows = $rows.min($crate::numerics::passes::BLOCK);
            $(let $name = $value;)*
            $crate::numerics::passes::each_row(rows, #[inline(always)] move |$row: usize| { $body; });
        })
    };
}
pub(crate) use for_rows;

#[inline(always)]
pub(crate) fn each_row(rows: usize, mut body: impl FnMut(usize)) {
    for row in 0..rows {
        body(row);
    }
}

/// The first `N` lanes, of which there must be that many.
#[inline(always)]
pub(crate) fn leading<const N: usize>(lanes: &[Lane]) -> &[Lane; N] {
    &lanes.as_chunks().0[0]
}

/// One row of the lanes.
#[inline(always)]
pub(crate) fn across<const N: usize>(lanes: &[Lane; N], row: usize) -> [f64; N] {
    let mut values = [0.0; N];
    // An iterator here is unrolled too late for the loop around it to vectorise.
    #[allow(clippy::needless_range_loop)]
    for index in 0..N {
        values[index] = lanes[index][row];
    }
    values
}
