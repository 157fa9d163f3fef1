//! Sums over the rows of each group.

use std::ops::Range;

use super::Real;
use super::pass::Blocks;
use crate::kernels::vectorize;

/// The rows of a block of groups.
pub struct Members<'a> {
    start: usize,
    ends: &'a [usize],
}

impl<'a> Members<'a> {
    /// Of these `groups`, where `ends` has the end of every group.
    pub(super) fn new(ends: &'a [usize], groups: &Range<usize>) -> Self {
        Self { start: ends[..groups.start].last().copied().unwrap_or(0), ends: &ends[groups.clone()] }
    }

    /// The ranges of the blocks of these rows.
    pub fn blocks(&self, block: usize) -> Blocks {
        Blocks::new(self.start..self.ends.last().copied().unwrap_or(self.start), block)
    }

    /// Adds each of the `rows` in `block` to its group in `sums`. Both have a line for each entry.
    pub fn add<T: Real>(
        &self,
        rows: &Range<usize>,
        sums: &mut [T],
        groups: usize,
        block: &[T],
        stride: usize,
    ) {
        let first = self.ends.partition_point(|&end| end <= rows.start);
        let ends = &self.ends[first..=self.ends.partition_point(|&end| end < rows.end)];
        // Several lines go together, so that they share each branch on the length of a group.
        let (mut sums, block) = (sums.chunks_exact_mut(LINES * groups), block.chunks_exact(LINES * stride));
        let rest = block.remainder();
        vectorize(
            #[inline(always)]
            || {
                for (block, sums) in block.zip(&mut sums) {
                    add_lines::<T, LINES>(rows, ends, &mut sums[first..], groups, block, stride);
                }
                for (line, sums) in
                    rest.chunks_exact(stride).zip(sums.into_remainder().chunks_exact_mut(groups))
                {
                    add_lines::<T, 1>(rows, ends, &mut sums[first..], groups, line, stride);
                }
            },
        );
    }
}

/// The lines that are summed together, and the partial sums of each: together they fit in registers.
const LINES: usize = 4;
const LANES: usize = 4;

#[inline(always)]
fn add_lines<T: Real, const N: usize>(
    rows: &Range<usize>,
    ends: &[usize],
    sums: &mut [T],
    groups: usize,
    block: &[T],
    stride: usize,
) {
    let mut start = 0;
    for (group, &end) in ends.iter().enumerate() {
        let len = end.min(rows.end) - rows.start - start;
        let lines: [_; N] =
            std::array::from_fn(|line| block[line * stride + start..][..len].as_chunks::<LANES>());
        let mut partials = [[T::zero(); LANES]; N];
        for at in 0..len / LANES {
            for (partial, (whole, _)) in partials.iter_mut().zip(&lines) {
                *partial = std::array::from_fn(|lane| partial[lane] + whole[at][lane]);
            }
        }
        let mut totals = partials.map(|[a, b, c, d]| (a + c) + (b + d));
        for at in 0..len % LANES {
            totals.iter_mut().zip(&lines).for_each(|(total, (_, rest))| *total += rest[at]);
        }
        totals.into_iter().enumerate().for_each(|(line, total)| sums[line * groups + group] += total);
        start += len;
    }
}
