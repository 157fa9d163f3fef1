//! Sums over a block of rows of outer products of two or three vectors.
//!
//! Each vector is stored as one line of rows for each of its entries. The product of the leading
//! factors is formed for a few index pairs at a time, where it stays in the first-level cache, and
//! is dotted with the lines of the last factor in a tile of registers. Vectors run along the rows,
//! so a symmetric result wastes almost nothing at its diagonal: about p³/6 multiply-adds a row.

use std::mem::MaybeUninit;
use std::ops::Range;

use pulp::Simd;

use super::accumulator::Accumulator;
use super::buffer::{CACHE_LINE, prefetch};
use super::{Kernels, Real, Shared, count, is_parallel, packed, share, vectorize};
use crate::__simd as simd;

/// The most rows in a block. It is no multiple of a large power of two, so that lines do not
/// compete for the same sets of the cache.
pub const MAX_BLOCK: usize = 496;
/// A block is a multiple of this, which is a whole number of registers of either scalar.
pub const BLOCK_STEP: usize = 16;
/// The most leading pairs in a tile.
const MAX_PAIRS: usize = 6;
/// Vectors with no more entries than this would leave most of a large tile unused.
const FEW_ENTRIES: usize = 6;

/// The arithmetic of third moments over a set of rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// That of the formula.
    #[default]
    Full,
    /// Each block is multiplied in `f32`, and the blocks are added in the formula's scalar. It is
    /// about twice as fast and good to six digits, which suits Monte Carlo draws but not data.
    Single,
}

/// A moment that is ready to be added to its result.
pub struct Moment<'a, T> {
    operands: Operands<'a, T>,
    single: Option<&'a mut super::Buffer<f32>>,
}

#[derive(Clone, Copy)]
struct Operands<'a, T> {
    /// The distance between lines, and how much of each is summed.
    block: usize,
    rows: usize,
    weight: Option<&'a [T]>,
    /// Absent for a second moment.
    first: Option<&'a [T]>,
    second: &'a [T],
    third: &'a [T],
    /// Whether the result packs the first index with the second, and the second with the third.
    packed: [bool; 2],
}

impl<T: Real> Kernels<T> {
    /// The sum over `block` rows of `weight` times the outer product of `vectors`. `packed` says
    /// for each two neighbours whether the result stores them as a symmetric group.
    #[inline]
    pub fn moment<'a>(
        &'a mut self,
        block: usize,
        precision: Precision,
        weight: Option<&'a [T]>,
        vectors: &[&'a [T]],
        packed: &[bool],
    ) -> Moment<'a, T> {
        let (first, second, third, packed) = match (vectors, packed) {
            (&[second, third], &[inner]) => (None, second, third, [false, inner]),
            (&[first, second, third], &[outer, inner]) => (Some(first), second, third, [outer, inner]),
            _ => unreachable!("the compiler passes two or three vectors"),
        };
        let single = (precision == Precision::Single && first.is_some()).then_some(&mut self.single);
        Moment { operands: Operands { block, rows: block, weight, first, second, third, packed }, single }
    }
}

impl<T: Real> Moment<'_, T> {
    /// Over only the first `rows` of the block, which fill whole cache lines in the precision used.
    pub(crate) fn leading(self, rows: usize) -> Self {
        Self { operands: Operands { rows, ..self.operands }, ..self }
    }

    /// Adds `scale` times the moment to `result`.
    // Never inlined, so that other crates call this crate's copy and compile none of their own.
    #[inline(never)]
    pub fn add(self, result: &mut [T], scale: T) {
        let Operands { block, rows, weight, first, second, third, packed } = self.operands;
        let Some(buffer) = self.single else { return self.operands.add(result, scale) };
        let given = [third, second, first.unwrap_or_default(), weight.unwrap_or_default()];
        // A vector that appears more than once is converted once.
        let original =
            |at: usize| (0..at).find(|&earlier| std::ptr::eq(given[earlier], given[at])).unwrap_or(at);
        let start = |at: usize| {
            (0..at)
                .filter(|&earlier| original(earlier) == earlier)
                .map(|earlier| given[earlier].len())
                .sum::<usize>()
        };
        let narrow = buffer.unset(start(given.len()));
        for at in (0..given.len()).filter(|&at| original(at) == at) {
            let pairs = narrow[start(at)..].iter_mut().zip(given[at]);
            vectorize(
                #[inline(always)]
                || pairs.for_each(|(narrow, wide)| *narrow = wide.widen() as f32),
            );
        }
        let [third, second, first, narrow_weight] =
            [0, 1, 2, 3].map(|at| &narrow[start(original(at))..][..given[at].len()]);
        Operands {
            block,
            rows,
            weight: weight.map(|_| narrow_weight),
            first: Some(first),
            second,
            third,
            packed,
        }
        .add(result, scale);
    }
}

impl<P: Real> Operands<'_, P> {
    fn sizes(&self) -> [usize; 3] {
        [self.first.map_or(self.block, <[P]>::len), self.second.len(), self.third.len()]
            .map(|len| len / self.block)
    }

    /// Where the result's entries for a leading pair start, and how many there are.
    #[inline(always)]
    fn target(&self, [_, seconds, thirds]: [usize; 3], a: usize, b: usize) -> (usize, usize) {
        match self.packed {
            [true, true] => (packed([a, b, 0]), b + 1),
            [true, false] => (packed([a, b]) * thirds, thirds),
            [false, true] => (a * count(seconds, 2) + packed([b, 0]), b + 1),
            [false, false] => ((a * seconds + b) * thirds, thirds),
        }
    }

    fn add<T: Real>(&self, result: &mut [T], scale: T) {
        assert!(self.block.is_multiple_of(BLOCK_STEP) && (1..=MAX_BLOCK).contains(&self.block));
        assert!(self.rows <= self.block && (self.rows * size_of::<P>()).is_multiple_of(CACHE_LINE));
        let sizes @ [firsts, seconds, thirds] = self.sizes();
        assert!(self.weight.is_none_or(|weight| weight.len() == self.block));
        assert!((!self.packed[0] || firsts == seconds) && (!self.packed[1] || seconds == thirds));
        assert_eq!(result.len(), self.target(sizes, firsts, 0).0);
        let work = result.len() * self.block;
        let result = &Shared(result.as_mut_ptr());
        let run = |seconds: Range<usize>| {
            // SAFETY: the sizes were checked above, and the ranges of the calls do not overlap.
            simd!(|lanes| unsafe { self.add_range(lanes, seconds, result.0, scale) });
        };
        if is_parallel(work) {
            // Each entry is the same sum however the pairs fall into tiles.
            let step = if firsts == 1 { 2 * MAX_PAIRS } else { 2 };
            share(seconds.div_ceil(step), &|job| run(job * step..seconds.min((job + 1) * step)));
        } else {
            run(0..seconds);
        }
    }

    /// Adds the entries whose second index is in `seconds`.
    ///
    /// # Safety
    /// `result` must have the entries that `target` describes, and no other thread may use these.
    #[inline(always)]
    unsafe fn add_range<S: Simd, T: Real>(&self, simd: S, seconds: Range<usize>, result: *mut T, scale: T) {
        #[repr(align(64))]
        struct Products<P>(MaybeUninit<[P; (MAX_PAIRS + 1) * MAX_BLOCK]>);
        let mut products = Products::<P>(MaybeUninit::uninit());
        let products = products.0.as_mut_ptr().cast::<P>();
        let (sizes, block) = (self.sizes(), self.block);
        // The sums, a register for each line of the last vector and one for a pair fill 12 + 3 + 1 of
        // AVX2's 16 registers, and 24 + 4 + 1 of the 32 that AVX-512 and NEON have.
        let is_small = S::F64_LANES == 1 || sizes[1] <= FEW_ENTRIES;
        let (high, wide) = match (is_small, S::REGISTER_COUNT) {
            (true, _) => (3, 3),
            (false, ..32) => (4, 3),
            (false, _) => (MAX_PAIRS, 4),
        };
        let mut pairs = seconds
            .flat_map(|b| (if self.packed[0] { b } else { 0 }..sizes[0]).map(move |a| (a, b)))
            .peekable();
        // The weight times a line of the second vector serves every pair with that line.
        let (weighted, mut weighted_line) = (products.wrapping_add(MAX_PAIRS * block), None);
        while pairs.peek().is_some() {
            // A pair that is missing from the last tile reads any line and writes nothing.
            let mut tile = Tile {
                lines: [self.second.as_ptr(); MAX_PAIRS],
                targets: [(0, 0); MAX_PAIRS],
                result,
                scale,
                block,
                rows: self.rows,
            };
            let mut width = 0;
            for (at, (a, b)) in (0..high).zip(&mut pairs) {
                tile.targets[at] = self.target(sizes, a, b);
                width = width.max(tile.targets[at].1);
                let second = &self.second[b * block..][..self.rows];
                // SAFETY: each line has at least `rows` entries, and so has each part of `products`.
                tile.lines[at] = unsafe {
                    let (mut second, first) = (second.as_ptr(), self.first.map(|first| &first[a * block..]));
                    if let (Some(_), Some(weight)) = (first, self.weight) {
                        if weighted_line.replace(b) != Some(b) {
                            multiply(simd, weighted, [second, weight.as_ptr()], self.rows);
                        }
                        second = weighted;
                    }
                    match first.or(self.weight) {
                        Some(other) => {
                            multiply(simd, products.add(at * block), [second, other.as_ptr()], self.rows)
                        }
                        None => second,
                    }
                };
            }
            for c in (0..width).step_by(wide) {
                let third = self.third[c * block..].as_ptr();
                // SAFETY: `width` is at most the number of lines of the third vector.
                unsafe {
                    if const { S::F64_LANES == 1 } || is_small {
                        tile.add_up_to::<S, 3, 3>(simd, third, c, width - c);
                    } else if const { S::REGISTER_COUNT < 32 } {
                        tile.add_up_to::<S, 4, 3>(simd, third, c, width - c);
                    } else {
                        tile.add_up_to::<S, MAX_PAIRS, 4>(simd, third, c, width - c);
                    }
                }
            }
        }
    }
}

/// Writes the product of two lines to `to`, and returns it.
///
/// # Safety
/// All three must have `len` entries, which fill whole cache lines.
#[inline(always)]
unsafe fn multiply<S: Simd, P: Real>(simd: S, to: *mut P, [a, b]: [*const P; 2], len: usize) -> *const P {
    let (per_line, mut line) = (CACHE_LINE / size_of::<P>(), 0);
    while line < len {
        for register in 0..per_line / P::lanes::<S>() {
            let at = line + register * P::lanes::<S>();
            // SAFETY: the caller's promise.
            unsafe {
                P::store::<S>(to.add(at), P::times(simd, P::load::<S>(a.add(at)), P::load::<S>(b.add(at))))
            };
        }
        line += per_line;
    }
    to
}

#[derive(Clone, Copy)]
struct Tile<P, T> {
    lines: [*const P; MAX_PAIRS],
    targets: [(usize, usize); MAX_PAIRS],
    result: *mut T,
    scale: T,
    block: usize,
    rows: usize,
}

impl<P: Real, T: Real> Tile<P, T> {
    /// # Safety
    /// As for `add`, where the last vector has `left` more lines.
    #[inline(always)]
    unsafe fn add_up_to<S: Simd, const PAIRS: usize, const WIDTH: usize>(
        &self,
        simd: S,
        third: *const P,
        column: usize,
        left: usize,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            match left {
                1 => self.add::<S, PAIRS, 1>(simd, third, column),
                2 => self.add::<S, PAIRS, 2>(simd, third, column),
                3 if const { WIDTH > 3 } => self.add::<S, PAIRS, 3>(simd, third, column),
                _ => self.add::<S, PAIRS, WIDTH>(simd, third, column),
            }
        }
    }

    /// Adds the dot products of the first `PAIRS` with `WIDTH` lines of the last vector, the first of which is `column`.
    ///
    /// # Safety
    /// All lines must have `rows` entries, and the targets must lie in the result.
    #[inline(always)]
    unsafe fn add<S: Simd, const PAIRS: usize, const WIDTH: usize>(
        &self,
        simd: S,
        third: *const P,
        column: usize,
    ) {
        let zero = P::splat(simd, P::zero());
        let mut sums = [[Accumulator::<S, P>::zero(); WIDTH]; PAIRS];
        let (mut at, Self { lines, block, rows, .. }) = (0, *self);
        for (start, _) in &self.targets[..PAIRS] {
            prefetch(self.result.wrapping_add(start + column + WIDTH));
        }
        // SAFETY: the caller's promise.
        unsafe {
            while at < rows {
                let mut lasts = [zero; WIDTH];
                for (c, last) in lasts.iter_mut().enumerate() {
                    *last = P::load::<S>(third.add(c * block + at));
                }
                for (sums, line) in sums.iter_mut().zip(lines) {
                    let leading = P::load::<S>(line.add(at));
                    for (sum, last) in sums.iter_mut().zip(lasts) {
                        sum.add(simd, leading, last);
                    }
                }
                at += P::lanes::<S>();
            }
            // Spelled out, because a loop that the compiler left rolled would keep the sums in memory.
            let mut totals = [[P::zero(); 4]; PAIRS];
            macro_rules! total {
                ($($pair:literal)*) => {$(
                    if let (Some(sums), Some(totals)) = (sums.get($pair), totals.get_mut($pair)) {
                        let mut four = [zero; 4];
                        for (vector, sum) in four.iter_mut().zip(sums) {
                            *vector = sum.get();
                        }
                        *totals = P::totals(simd, four);
                    }
                )*};
            }
            total!(0 1 2 3 4 5);
            let (result, scale) = (self.result, self.scale);
            for (totals, &(start, len)) in totals.iter().zip(&self.targets) {
                let add = |c: usize| *result.add(start + column + c) += scale * T::of(totals[c].widen());
                if column + WIDTH <= len {
                    (0..WIDTH).for_each(add);
                } else {
                    (0..WIDTH - 1).filter(|c| column + c < len).for_each(add);
                }
            }
        }
    }
}
