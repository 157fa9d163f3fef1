//! The memory that formulas keep between calls.

use std::cell::Cell;
use std::fmt;
use std::sync::atomic::AtomicU8;

use super::block::Filler;
use super::pass::Threads;
use super::{Real, Tensor};
use crate::kernels::{Buffer, Kernels};

/// The intermediates, index tables and tensor results of formulas.
///
/// It grows to fit, so a call that repeats an earlier one's formula and sizes allocates nothing.
/// One workspace can serve many formulas, and keeps the memory of each until it is dropped.
#[derive(Default)]
pub struct Workspace<T: Real = f64> {
    plans: Vec<PlanMemory<T>>,
}

#[derive(Default)]
struct PlanMemory<T: Real> {
    /// The address of the plan's [`PlanId`].
    plan: usize,
    buffers: Vec<Buffer<T>>,
    results: Vec<Tensor<T>>,
    kernels: Kernels<T>,
    threads: Threads<T>,
}

/// A static whose address tells one generated plan from another. It could be written to, so no
/// linker merges two of them.
#[derive(Default)]
pub struct PlanId(#[allow(dead_code)] AtomicU8);

impl PlanId {
    /// For a plan's static.
    pub const fn new() -> Self {
        Self(AtomicU8::new(0))
    }
}

/// The buffers, tensor results, kernels and threads of one plan.
type Parts<'a, T, const B: usize, const R: usize> =
    (&'a mut [Buffer<T>; B], &'a mut [Tensor<T>; R], &'a mut Kernels<T>, &'a mut Threads<T>);

impl<T: Real> Workspace<T> {
    /// An empty workspace. It allocates nothing until it is used.
    pub fn new() -> Self {
        Self::default()
    }

    #[doc(hidden)]
    #[inline]
    pub fn parts<const B: usize, const R: usize>(&mut self, plan: &'static PlanId) -> Parts<'_, T, B, R> {
        let plan = std::ptr::from_ref(plan).addr();
        let at = self.plans.iter().position(|memory| memory.plan == plan).unwrap_or_else(|| self.add(plan));
        let PlanMemory { buffers, results, kernels, threads, .. } = &mut self.plans[at];
        (first(buffers, Buffer::default), first(results, Tensor::empty), kernels, threads)
    }

    #[cold]
    fn add(&mut self, plan: usize) -> usize {
        self.plans.push(PlanMemory { plan, ..PlanMemory::default() });
        self.plans.len() - 1
    }
}

impl Workspace {
    /// Runs `work` for a model with `p` parameters. A small one gets a workspace that the thread keeps, since
    /// its tables take longer to make than its formulas take to run.
    pub(crate) fn for_model<R>(p: usize, work: impl FnOnce(&mut Self) -> R) -> R {
        const KEPT_UP_TO: usize = 24;
        thread_local! {
            static KEPT: Cell<Workspace> = Cell::default();
        }
        if p > KEPT_UP_TO {
            return work(&mut Self::new());
        }
        let mut workspace = KEPT.take();
        let result = work(&mut workspace);
        KEPT.set(workspace);
        result
    }
}

impl<T: Real> fmt::Debug for Workspace<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Workspace").finish_non_exhaustive()
    }
}

/// The memory of one thread in a pass over rows.
#[derive(Default)]
pub struct Scratch<T: Real> {
    buffers: Vec<Buffer<T>>,
    kernels: Kernels<T>,
    filler: Filler<T>,
}

impl<T: Real> Scratch<T> {
    /// The buffers, the kernels, and the memory for sources of rows.
    #[inline]
    pub fn parts<const B: usize>(&mut self) -> (&mut [Buffer<T>; B], &mut Kernels<T>, &mut Filler<T>) {
        (first(&mut self.buffers, Buffer::default), &mut self.kernels, &mut self.filler)
    }
}

#[inline(always)]
fn first<I, const N: usize>(items: &mut Vec<I>, new: fn() -> I) -> &mut [I; N] {
    if items.len() < N {
        items.resize_with(N, new);
    }
    items.first_chunk_mut().expect("grown above")
}
