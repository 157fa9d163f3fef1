//! The tuned code that generated formulas call. SIMD is chosen at run time, and this is the only
//! module with `unsafe`.
#![allow(unsafe_code)]

mod accumulator;
mod buffer;
mod invert;
mod line;
mod lines;
mod moment;
mod offsets;
mod product;
mod real;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

use rayon::prelude::*;

pub use buffer::Buffer;
pub use invert::NoInverse;
pub use line::Line;
pub use lines::{Sum, Ties, add_product, all_finite, axpy, dot, inner};
pub use moment::{BLOCK_STEP, MAX_BLOCK, Precision};
pub use offsets::{count, embedding, identity, packed, unordered, unpack};
pub use real::{Real, instruction_set, vectorize, vectorize_with};

/// A kernel with fewer multiply-adds than this stays on its own thread.
const PARALLEL_WORK: usize = 4_000_000;

/// The index tables and the working memory of the kernels on one thread.
#[derive(Default)]
pub struct Kernels<T> {
    products: Vec<Option<product::Prepared>>,
    work: Buffer<T>,
    single: Buffer<f32>,
    pivots: Vec<usize>,
}

/// Whether to spread this many multiply-adds over threads. A small job never starts the pool.
#[inline]
fn is_parallel(work: usize) -> bool {
    work >= PARALLEL_WORK && rayon::current_num_threads() > 1
}

/// Runs the jobs on all threads. The callback is not generic, so rayon is compiled for it once.
fn share(jobs: usize, job: &(dyn Fn(usize) + Sync)) {
    (0..jobs).into_par_iter().with_max_len(1).for_each(job);
}

/// A result that several threads write, each to entries of its own.
#[derive(Clone, Copy)]
struct Shared<T>(*mut T);

// SAFETY: the kernels that hold one give each entry to exactly one thread.
unsafe impl<T: Send> Sync for Shared<T> {}
