//! `contractions!`, the tensors that it works on, and the two formulas written in it.

mod allocations;
mod antisymmetry;
mod bindings;
mod borrowed;
mod calculus;
mod clusters;
mod draws;
mod formulas;
mod language;
mod plans;
mod rows;
mod sparse;
mod tensors;

use pncrit::tensor::{Symmetry, Tensor};
use rand::prelude::*;

fn random(seed: u64, sizes: &[usize], symmetry: Symmetry) -> Tensor {
    let mut rng = SmallRng::seed_from_u64(seed);
    Tensor::from_fn(sizes, symmetry, |_| rng.random_range(-1.0..1.0)).unwrap()
}

/// A well-conditioned positive definite matrix.
fn positive(seed: u64, p: usize) -> Tensor {
    let noise = random(seed, &[p, p], Symmetry::full(2));
    let entry = |at: &[usize]| noise.get(at).unwrap() / p as f64 + if at[0] == at[1] { 2.0 } else { 0.0 };
    Tensor::from_fn(&[p, p], Symmetry::full(2), entry).unwrap()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= tolerance * expected.abs().max(1.0),
            "entry {at} is {found}, not {expected}"
        );
    }
}

fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}
