//! Vectorised loops over the rows of a block. `rows` is always a whole number of vectors.

use std::ops::Range;

use crate::kernels::{Kernels, Precision, add_product, dot, vectorize};
use crate::numerics::passes::{BLOCK, Lane, Lanes, for_rows};

const VECTOR: usize = 8;

/// The rows of the data that make up a block.
pub(super) enum Picked<'a> {
    Run(Range<usize>),
    Listed(&'a [u32]),
}

impl Picked<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Run(rows) => rows.len(),
            Self::Listed(rows) => rows.len(),
        }
    }

    pub fn padded(&self) -> usize {
        self.len().next_multiple_of(VECTOR)
    }

    #[inline(always)]
    pub fn gather<T: Copy, U>(&self, source: &[T], out: &mut [U], map: impl Fn(T) -> U) {
        self.combine(source, out, |out, value| *out = map(value));
    }

    pub fn gather_if_given(&self, source: Option<&[f64]>, out: &mut Lane) {
        if let Some(source) = source {
            self.gather(source, out, |value| value);
        }
    }

    #[inline(always)]
    pub fn multiply(&self, factors: Option<&[f64]>, out: &mut Lane) {
        if let Some(factors) = factors {
            self.combine(factors, out, |out, factor| *out *= factor);
        }
    }

    #[inline(always)]
    fn combine<T: Copy, U>(&self, source: &[T], out: &mut [U], apply: impl Fn(&mut U, T)) {
        match self {
            Self::Run(rows) => {
                for (out, &value) in out.iter_mut().zip(&source[rows.clone()]) {
                    apply(out, value);
                }
            }
            Self::Listed(rows) => {
                for (out, &row) in out.iter_mut().zip(*rows) {
                    apply(out, source[row as usize]);
                }
            }
        }
    }
}

/// The weighted sum of a column, and its greatest distance from its first value.
pub(super) fn summarise(values: &[f64], weights: Option<&[f64]>) -> (f64, f64) {
    let (mut sum, mut reach, first) = (0.0, 0, values.first().copied().unwrap_or(0.0));
    for (index, chunk) in values.chunks(2048).enumerate() {
        sum += weights
            .map_or_else(|| dot(chunk.len(), [chunk]), |all| dot(chunk.len(), [chunk, &all[2048 * index..]]));
        // Non-negative numbers are ordered as their bits are, and a maximum of integers vectorises.
        let distances = chunk.iter().map(move |value| (value - first).abs().to_bits());
        reach = vectorize(
            #[inline(always)]
            move || distances.fold(reach, u64::max),
        );
    }
    (sum, f64::from_bits(reach))
}

/// Adds Σ `coefficient(i)` × lane i, several lanes at a time so that `out` is read less often.
#[inline(always)]
pub(super) fn add_combination(
    rows: usize,
    coefficient: impl Fn(usize) -> f64,
    lanes: &[Lane],
    out: &mut Lane,
) {
    let (fours, rest) = lanes.as_chunks::<4>();
    for (index, [a, b, c, d]) in fours.iter().enumerate() {
        let at = 4 * index;
        let (ka, kb, kc, kd) =
            (coefficient(at), coefficient(at + 1), coefficient(at + 2), coefficient(at + 3));
        for_rows!(r in rows, out = &mut *out => out[r] += (ka * a[r] + kb * b[r]) + (kc * c[r] + kd * d[r]));
    }
    for (index, lane) in (4 * fours.len()..).zip(rest) {
        add_product(rows, out, coefficient(index), [lane]);
    }
}

/// The memory of the matrix kernels. A copy starts empty.
#[derive(Default)]
pub(super) struct Products {
    kernels: Kernels<f64>,
    matrix: Vec<f64>,
}

impl Clone for Products {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Products {
    /// Adds Σ weight × left rightᵀ to a row-major matrix: only its lower triangle if the two are the same.
    pub fn add_moment(
        &mut self,
        rows: usize,
        weight: &Lane,
        [left, right]: [&[Lane]; 2],
        out: &mut [f64],
        stride: usize,
    ) {
        let is_same = std::ptr::eq(left, right);
        let length = |i: usize| if is_same { i + 1 } else { right.len() };
        // The kernel works in tiles of several columns.
        if left.len().min(right.len()) < 3 {
            for (i, lane) in left.iter().enumerate() {
                (0..length(i)).for_each(|j| out[i * stride + j] += dot(rows, [weight, lane, &right[j]]));
            }
            return;
        }
        self.matrix.clear();
        self.matrix.resize((0..left.len()).map(length).sum(), 0.0);
        let vectors = [left.as_flattened(), right.as_flattened()];
        self.kernels
            .moment(BLOCK, Precision::Full, Some(weight), &vectors, &[is_same])
            .leading(rows)
            .add(&mut self.matrix, 1.0);
        let mut sums = self.matrix.iter();
        for i in 0..left.len() {
            out[i * stride..][..length(i)].iter_mut().zip(&mut sums).for_each(|(out, sum)| *out += sum);
        }
    }

    /// Sets lane j of `out` to Σ M[i, j] × lane i, for a row-major M.
    pub fn transform(
        &mut self,
        rows: usize,
        lanes: &[Lane],
        matrix: &[f64],
        stride: usize,
        out: &mut [Lane],
    ) {
        // The kernel's tables are not worth making for a few columns.
        if lanes.len().min(out.len()) < 8 {
            for (j, out) in out.iter_mut().enumerate() {
                out.fill(0.0);
                add_combination(rows, |i| matrix[i * stride + j], lanes, out);
            }
            return;
        }
        self.matrix.clear();
        (0..lanes.len()).for_each(|i| self.matrix.extend_from_slice(&matrix[i * stride..][..out.len()]));
        let product = self.kernels.product(out.len(), "i j, i r -> j r", &[lanes.len(), out.len(), BLOCK]);
        product.set(out.as_flattened_mut(), 1.0, &self.matrix, lanes.as_flattened());
    }
}

/// Working memory for the arithmetic on a block.
#[derive(Clone, Default)]
pub(super) struct Scratch {
    pub products: Products,
    pub images: Lanes,
}
