//! Vectorised loops over the rows of a block. `rows` is always a whole number of vectors.

use std::ops::Range;

use crate::likelihood::kernels::vectorize;
use crate::likelihood::passes::{BLOCK, Lane, for_rows};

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

pub(super) fn reserve(scratch: &mut Vec<Lane>, lanes: usize) -> &mut [Lane] {
    if scratch.len() < lanes {
        scratch.resize(lanes, [0.0; BLOCK]);
    }
    &mut scratch[..lanes]
}

/// The weighted sum of a column, and its smallest and largest values.
pub(super) fn summarise(values: &[f64], weights: Option<&[f64]>) -> (f64, f64, f64) {
    let (mut sums, mut lows, mut highs) =
        ([0.0; VECTOR], [f64::INFINITY; VECTOR], [f64::NEG_INFINITY; VECTOR]);
    let (whole, rest) = values.as_chunks::<VECTOR>();
    vectorize(
        #[inline(always)]
        || {
            for vector in whole {
                for i in 0..VECTOR {
                    sums[i] += vector[i];
                    lows[i] = if vector[i] < lows[i] { vector[i] } else { lows[i] };
                    highs[i] = if vector[i] > highs[i] { vector[i] } else { highs[i] };
                }
            }
        },
    );
    let sum = weights.map_or_else(
        || sums.iter().chain(rest).sum(),
        |weights| crate::likelihood::kernels::dot(weights, values),
    );
    let extreme = |lanes: [f64; VECTOR], pick: fn(f64, f64) -> f64| {
        lanes.iter().chain(rest).copied().fold(lanes[0], pick)
    };
    (sum, extreme(lows, f64::min), extreme(highs, f64::max))
}

#[inline(always)]
fn vectors(lane: &Lane, rows: usize) -> &[[f64; VECTOR]] {
    lane[..rows].as_chunks().0
}

#[inline(always)]
fn dot(rows: usize, a: &Lane, b: &Lane) -> f64 {
    let mut sums = [0.0; VECTOR];
    for (a, b) in vectors(a, rows).iter().zip(vectors(b, rows)) {
        for i in 0..VECTOR {
            sums[i] += a[i] * b[i];
        }
    }
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}

pub(super) fn add_dots(rows: usize, weight: &Lane, lanes: &[Lane], out: &mut [f64]) {
    vectorize(
        #[inline(always)]
        || {
            for (out, lane) in out.iter_mut().zip(lanes) {
                *out += dot(rows, weight, lane);
            }
        },
    );
}

pub(super) fn add_combination(rows: usize, coefficients: &[f64], lanes: &[Lane], out: &mut Lane) {
    for (lane, &coefficient) in lanes.iter().zip(coefficients) {
        for_rows!(row in rows, out = &mut *out => out[row] += coefficient * lane[row]);
    }
}

pub(super) fn sum_of_products(rows: usize, left: &[Lane], right: &[Lane], out: &mut Lane) {
    out.fill(0.0);
    for (left, right) in left.iter().zip(right) {
        for_rows!(row in rows, out = &mut *out => out[row] += left[row] * right[row]);
    }
}

pub(super) fn add_products(
    rows: usize,
    left: &[Lane],
    right: &[Lane],
    weight: &Lane,
    scratch: &mut Vec<Lane>,
    out: &mut [f64],
    stride: usize,
) {
    let weighted = &mut reserve(scratch, 1)[0];
    for (i, lane) in left.iter().enumerate() {
        for_rows!(row in rows, weighted = &mut *weighted => weighted[row] = weight[row] * lane[row]);
        let right = if std::ptr::eq(left, right) { &right[..=i] } else { right };
        add_dots(rows, weighted, right, &mut out[i * stride..]);
    }
}

pub(super) fn transform(rows: usize, lanes: &[Lane], matrix: &[f64], stride: usize, out: &mut [Lane]) {
    for (j, out) in out.iter_mut().enumerate() {
        out.fill(0.0);
        for (i, lane) in lanes.iter().enumerate() {
            let entry = matrix[i * stride + j];
            for_rows!(row in rows, out = &mut *out => out[row] += entry * lane[row]);
        }
    }
}
