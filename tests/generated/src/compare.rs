//! Runs generated code and naive loops on the same inputs, at many sizes.

use std::sync::LazyLock;

use pncrit::tensor::{Real, Workspace};
use rand::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::case::{Case, FIXED_SIZE};
use crate::inputs::Given;
use crate::naive::{self, Sizes};

/// Values of p, q, n, m and g: empty, single, below a register, across registers, tiles and blocks.
const SIZES: [[usize; 5]; 9] = [
    [0, 2, 3, 1, 2],
    [1, 1, 1, 2, 1],
    [2, 0, 17, 5, 20],
    [3, 2, 4, 2, 3],
    [3, 4, 600, 3, 3],
    [5, 9, 7, 190, 510],
    [9, 2, 20, 4, 4],
    [26, 3, 5, 2, 2],
    [300, 13, 3, 2, 1],
];
/// Sizes at which the naive loops would take more steps than this are left out.
const MAX_STEPS: f64 = 1.5e6;
/// Sizes at which a matrix product, and a pass over rows, is divided among threads. They are slow, so the
/// first is for single terms only, and the second for formulas over rows.
const THREADED_PRODUCT: [usize; 5] = [170, 150, 3, 2, 2];
const THREADED_PASS: [usize; 5] = [8, 6, 20_000, 2, 5];
const MAX_THREADED_STEPS: f64 = 7e6;

static POOLS: LazyLock<[ThreadPool; 2]> =
    LazyLock::new(|| [1, 3].map(|threads| ThreadPoolBuilder::new().num_threads(threads).build().unwrap()));

/// Runs generated code on a case's inputs, and returns all entries of its output.
type Generated<'a, T> = dyn Fn(&mut Workspace<T>, &Given<T>) -> Vec<T> + Sync + 'a;

/// One workspace serves all the sizes, and each call is repeated on more threads, so stale memory would show.
pub fn compare<T: Real>(case: &Case, generated: &Generated<T>) {
    let (mut workspace, mut rng, mut compared) = (Workspace::new(), StdRng::seed_from_u64(1), 0);
    let threaded = match case.tensors.iter().any(|(sizes, _)| sizes.starts_with('n')) {
        true => Some(THREADED_PASS),
        false => (case.output.1.len() == 1).then_some(THREADED_PRODUCT),
    };
    let limited = SIZES
        .map(|sizes| (sizes, MAX_STEPS))
        .into_iter()
        .chain(threaded.map(|sizes| (sizes, MAX_THREADED_STEPS)));
    for ([p, q, n, m, g], limit) in limited {
        let sizes: Sizes = "pqnmgdz".chars().zip([p, q, n, m, g, FIXED_SIZE, p + FIXED_SIZE]).collect();
        if naive::steps(case, &sizes) > limit {
            continue;
        }
        let given = Given::new(&mut rng, case, &sizes);
        let expected = naive::value(case, &sizes, &given.dense);
        let [found, again] = POOLS.each_ref().map(|pool| pool.install(|| generated(&mut workspace, &given)));
        assert!(found == again, "a second call differs at {sizes:?}");
        assert_eq!(found.len(), expected.len(), "at {sizes:?}");
        let largest = expected.iter().fold(0.0, |most: f64, (_, magnitude)| most.max(*magnitude));
        for (at, (found, (expected, _))) in found.iter().zip(&expected).enumerate() {
            assert!(
                (found.widen() - expected).abs() <= 200.0 * T::epsilon().widen() * largest,
                "entry {at} is {found}, not {expected}, at {sizes:?} in {case:?}"
            );
        }
        compared += 1;
    }
    assert!(compared >= 3, "too few sizes were compared");
}
