//! Innermost loops: sums and updates along contiguous lines of entries.

use pulp::Simd;

use super::Real;
use crate::__simd as simd;

/// Shorter lines are not worth a call into vector code.
const SHORT: usize = 12;

/// The product of the lines at one register's worth of positions.
///
/// # Safety
/// Each line must have the lanes of `mask`, or a whole register, from `at` on.
#[inline(always)]
unsafe fn product<S: Simd, T: Real, const N: usize>(
    simd: S,
    mut product: T::Vector<S>,
    lines: &[&[T]; N],
    at: usize,
    mask: Option<T::Mask<S>>,
) -> T::Vector<S> {
    for line in lines {
        // SAFETY: the caller's promise.
        let entries = unsafe {
            match mask {
                Some(mask) => T::load_masked(simd, mask, line.as_ptr().add(at)),
                None => T::load::<S>(line.as_ptr().add(at)),
            }
        };
        product = T::times(simd, product, entries);
    }
    product
}

#[inline(always)]
fn cut<T, const N: usize>(mut lines: [&[T]; N], len: usize) -> [&[T]; N] {
    for line in &mut lines {
        *line = &line[..len];
    }
    lines
}

/// The sum over the first `len` positions of the product of the lines.
#[inline(always)]
pub fn dot<T: Real, const N: usize>(len: usize, lines: [&[T]; N]) -> T {
    let lines = cut(lines, len);
    if len >= SHORT {
        return long_dot(len, lines);
    }
    (0..len).fold(T::zero(), |sum, at| sum + lines.iter().fold(T::one(), |product, line| product * line[at]))
}

#[inline(never)]
fn long_dot<T: Real, const N: usize>(len: usize, lines: [&[T]; N]) -> T {
    simd!(|lanes| dot_with(lanes, len, lines))
}

#[inline(always)]
fn dot_with<S: Simd, T: Real, const N: usize>(simd: S, len: usize, lines: [&[T]; N]) -> T {
    let (lines, lanes, one) = (cut(lines, len), T::lanes::<S>(), T::splat(simd, T::one()));
    let mut sums = [T::splat(simd, T::zero()); 4];
    let mut at = 0;
    while at + sums.len() * lanes <= len {
        for sum in &mut sums {
            // SAFETY: every line has `len` entries, and at + lanes <= len.
            *sum = T::plus(simd, *sum, unsafe { product(simd, one, &lines, at, None) });
            at += lanes;
        }
    }
    while at < len {
        // SAFETY: the mask ends at `len`.
        sums[0] =
            T::plus(simd, sums[0], unsafe { product(simd, one, &lines, at, Some(T::first(simd, len - at))) });
        at += lanes;
    }
    T::total(simd, T::plus(simd, T::plus(simd, sums[0], sums[1]), T::plus(simd, sums[2], sums[3])))
}

/// Adds `scale` times the product of the lines to the first `len` entries of `result`.
#[inline(always)]
pub fn add_product<T: Real, const N: usize>(len: usize, result: &mut [T], scale: T, lines: [&[T]; N]) {
    let (result, lines) = (&mut result[..len], cut(lines, len));
    if len >= SHORT {
        return long_add_product(result, scale, lines);
    }
    for (at, entry) in result.iter_mut().enumerate() {
        *entry += lines.iter().fold(scale, |product, line| product * line[at]);
    }
}

#[inline(never)]
fn long_add_product<T: Real, const N: usize>(result: &mut [T], scale: T, lines: [&[T]; N]) {
    simd!(|lanes| add_product_with(lanes, result, scale, lines));
}

#[inline(always)]
fn add_product_with<S: Simd, T: Real, const N: usize>(simd: S, result: &mut [T], scale: T, lines: [&[T]; N]) {
    let (len, lanes, scale) = (result.len(), T::lanes::<S>(), T::splat(simd, scale));
    let (result, lines) = (result.as_mut_ptr(), cut(lines, len));
    let mut at = 0;
    // SAFETY: the result and every line have `len` entries, and the last register is masked.
    unsafe {
        while at + lanes <= len {
            let sum = T::plus(simd, T::load::<S>(result.add(at)), product(simd, scale, &lines, at, None));
            T::store::<S>(result.add(at), sum);
            at += lanes;
        }
        if at < len {
            let mask = T::first(simd, len - at);
            let sum = T::plus(
                simd,
                T::load_masked(simd, mask, result.add(at)),
                product(simd, scale, &lines, at, Some(mask)),
            );
            T::store_first(simd, len - at, result.add(at), sum);
        }
    }
}

/// The inner product over the length of `a`.
#[inline]
pub fn inner<T: Real>(a: &[T], b: &[T]) -> T {
    dot(a.len(), [a, b])
}

/// Adds `scale` times `x` to `y`.
#[inline(always)]
pub fn axpy<T: Real>(scale: T, x: &[T], y: &mut [T]) {
    add_product(y.len(), y, scale, [x]);
}

/// Whether no entry is infinite or NaN.
pub fn all_finite<T: Real>(entries: &[T]) -> bool {
    super::vectorize(
        #[inline(always)]
        || entries.iter().fold(true, |finite, entry| finite & (entry.abs() < T::infinity())),
    )
}

/// For a tuple of descending indices, one over the number of permutations that leave it as it is.
#[derive(Clone, Copy)]
pub struct Ties {
    /// How many of the latest indices are equal.
    run: usize,
    share: f64,
}

impl Ties {
    /// For the first index of a group.
    pub const NONE: Self = Self { run: 1, share: 1.0 };

    /// With one more index, which is `equal` to the last or below it.
    #[inline(always)]
    pub fn then(self, equal: bool) -> Self {
        const RECIPROCALS: [f64; 16] = {
            let (mut table, mut run) = ([1.0; 16], 1);
            while run < 16 {
                table[run] = 1.0 / run as f64;
                run += 1;
            }
            table
        };
        if !equal {
            return self.apart();
        }
        Self { run: self.run + 1, share: self.share * RECIPROCALS[(self.run + 1) % 16] }
    }

    /// With the first index of another group.
    #[inline(always)]
    pub fn apart(self) -> Self {
        Self { run: 1, ..self }
    }

    /// The weight of the tuple.
    #[inline(always)]
    pub fn share<T: Real>(self) -> T {
        T::of(self.share)
    }
}

/// A sum over many short lines, kept in a register until the end.
pub struct Sum<S: Simd, T: Real> {
    simd: S,
    lanes: T::Vector<S>,
}

impl<S: Simd, T: Real> Sum<S, T> {
    /// An empty sum.
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { simd, lanes: T::splat(simd, T::zero()) }
    }

    /// Adds, over `len` positions, the product of the `common` lines times the sum of the `terms`,
    /// each a number times some lines. Positions are weighted by `ties`, and the last by `last`.
    #[inline(always)]
    pub fn add<const C: usize, const L: usize, const N: usize>(
        &mut self,
        len: usize,
        ties: Ties,
        last: Option<Ties>,
        common: [&[T]; C],
        mut terms: [(T, [&[T]; L]); N],
    ) {
        let (simd, lanes, common) = (self.simd, T::lanes::<S>(), cut(common, len));
        for (_, lines) in &mut terms {
            *lines = cut(*lines, len);
        }
        let mut share = T::splat(simd, ties.share());
        let mut at = 0;
        while at + lanes < len {
            // SAFETY: every line has `len` entries, and at + lanes < len.
            unsafe { self.add_register(share, &common, &terms, at, None) };
            at += lanes;
        }
        if let Some(last) = last {
            share = T::select(
                simd,
                T::first(simd, (len - at).wrapping_sub(1)),
                share,
                T::splat(simd, last.share()),
            );
        }
        // SAFETY: the mask ends at `len`.
        unsafe { self.add_register(share, &common, &terms, at, Some(T::first(simd, len - at))) };
    }

    /// # Safety
    /// As for [`product`].
    #[inline(always)]
    unsafe fn add_register<const C: usize, const L: usize, const N: usize>(
        &mut self,
        share: T::Vector<S>,
        common: &[&[T]; C],
        terms: &[(T, [&[T]; L]); N],
        at: usize,
        mask: Option<T::Mask<S>>,
    ) {
        let simd = self.simd;
        // SAFETY: the caller's promise.
        unsafe {
            let mut sum = product(simd, T::splat(simd, terms[0].0), &terms[0].1, at, mask);
            for (scale, lines) in &terms[1..] {
                sum = T::times_plus(
                    simd,
                    T::splat(simd, *scale),
                    product(simd, T::splat(simd, T::one()), lines, at, mask),
                    sum,
                );
            }
            self.lanes = T::times_plus(simd, sum, product(simd, share, common, at, mask), self.lanes);
        }
    }

    /// The sum.
    #[inline(always)]
    pub fn total(self) -> T {
        T::total(self.simd, self.lanes)
    }
}
