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
    /// By function.
    results: Keyed<Vec<Tensor<T>>>,
    memory: Memory<T>,
}

/// All of a workspace but its results.
#[derive(Default)]
pub struct Memory<T: Real> {
    /// Of the inputs that cannot be read where they lie.
    copies: Vec<Tensor<T>>,
    plans: Plans<T>,
}

/// The memory of each plan that has run.
#[derive(Default)]
pub struct Plans<T: Real>(Keyed<PlanMemory<T>>);

#[derive(Default)]
struct PlanMemory<T: Real> {
    buffers: Vec<Buffer<T>>,
    kernels: Kernels<T>,
    threads: Threads<T>,
}

/// Values by the address of a [`PlanId`].
#[derive(Default)]
struct Keyed<V>(Vec<(usize, V)>);

impl<V: Default> Keyed<V> {
    #[inline]
    fn get(&mut self, id: &'static PlanId) -> &mut V {
        let key = std::ptr::from_ref(id).addr();
        let at = self.0.iter().position(|&(other, _)| other == key).unwrap_or_else(|| self.add(key));
        &mut self.0[at].1
    }

    #[cold]
    fn add(&mut self, key: usize) -> usize {
        self.0.push((key, V::default()));
        self.0.len() - 1
    }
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

impl<T: Real> Workspace<T> {
    /// An empty workspace. It allocates nothing until it is used.
    pub fn new() -> Self {
        Self::default()
    }

    #[doc(hidden)]
    #[inline]
    pub fn results<const R: usize>(
        &mut self,
        function: &'static PlanId,
    ) -> (&mut [Tensor<T>; R], &mut Memory<T>) {
        (first(self.results.get(function), Tensor::empty), &mut self.memory)
    }

    #[doc(hidden)]
    #[inline]
    pub fn memory(&mut self) -> &mut Memory<T> {
        &mut self.memory
    }
}

impl<T: Real> Memory<T> {
    /// Room for a copy of each input, and the rest.
    #[inline]
    pub fn split<const N: usize>(&mut self) -> (&mut [Tensor<T>; N], &mut Plans<T>) {
        (first(&mut self.copies, Tensor::empty), &mut self.plans)
    }
}

impl<T: Real> Plans<T> {
    /// The buffers, kernels and threads of one plan.
    #[inline]
    pub fn parts<const B: usize>(
        &mut self,
        plan: &'static PlanId,
    ) -> (&mut [Buffer<T>; B], &mut Kernels<T>, &mut Threads<T>) {
        let PlanMemory { buffers, kernels, threads } = self.0.get(plan);
        (first(buffers, Buffer::default), kernels, threads)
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
