//! The two formulas on dense tensors and on draws, and formulas as users write them.

use std::hint::black_box;

use pncrit::expansion::{Divergence, DrawsOptions, Sample, corollary1, from_draws, plug_in, theorem1};
use pncrit::nalgebra::DMatrix;
use pncrit::tensor::{Precision, Symmetry, Tensor, Workspace};
use rand::prelude::*;
use rand_distr::{Gamma, StandardNormal};

use crate::best_seconds;

pncrit::contractions! {
    tensor X[p, p, p, p];
    tensor C[p, p];
    fn basis_change[i,j,k,l] = X[a,b,c,d] * C[a,i] * C[b,j] * C[c,k] * C[d,l];

    tensor S[p, p, p, p]: symmetric(0, 1), symmetric(2, 3), exchange((0, 1), (2, 3));
    fn symmetric_basis_change[i,j,k,l]: symmetric(0, 1), symmetric(2, 3)
        = S[a,b,c,d] * C[a,i] * C[b,j] * C[c,k] * C[d,l];
}

pncrit::contractions! {
    tensor A[batch, p, p];
    tensor B[batch, p, p];
    fn batched_product[q,i,k] = A[q,i,j] * B[q,j,k];
}

/// Seconds per call, or `None` if the workload is not one of these.
pub fn time(name: &str, sizes: &[usize]) -> Option<f64> {
    let (workspace, rng) = (&mut Workspace::new(), &mut SmallRng::seed_from_u64(1));
    let pairs = Symmetry::NONE.symmetric(&[0, 1]).symmetric(&[2, 3]);
    let exchanged = pairs.exchange([0, 1], [2, 3]);
    Some(match (name, sizes) {
        ("corollary-dense", &[p]) => {
            let [g, gt] = [(); 2].map(|()| covariance(rng, p));
            let [k3, k3s, k4s] = [3, 3, 4].map(|order| random(rng, &vec![p; order], Symmetry::full(order)));
            let inputs = corollary1::terms::Inputs { G: &g, Gt: &gt, K3: &k3, K3s: &k3s, K4s: &k4s };
            best_seconds(|| corollary1::terms(workspace, black_box(inputs)).unwrap().c2(Divergence::Forward))
        }
        ("theorem-dense", &[p]) => {
            let [g, gt, gs] = [(); 3].map(|()| covariance(rng, p));
            let [l3, l111, t3, l4, t4] =
                [3, 3, 3, 4, 4].map(|order| random(rng, &vec![p; order], Symmetry::full(order)));
            let l21 = random(rng, &[p; 3], Symmetry::full(2));
            let [l31, l22, l211] =
                [Symmetry::full(3), exchanged, pairs].map(|symmetry| random(rng, &[p; 4], symmetry));
            let inputs = theorem1::terms::Inputs {
                G: &g,
                Gt: &gt,
                Gs: &gs,
                L3: &l3,
                L21: &l21,
                L111: &l111,
                L4: &l4,
                L31: &l31,
                L22: &l22,
                L211: &l211,
                T3: &t3,
                T4: &t4,
            };
            best_seconds(|| theorem1::terms(workspace, black_box(inputs)).unwrap().c2)
        }
        ("corollary-draws" | "corollary-draws-f64" | "draws-with-errors", &[p, n, count]) => {
            let gamma = Gamma::new(3.0, 1.0).unwrap();
            let [mut data, draws] =
                [n, count].map(|rows| DMatrix::from_fn(rows, p, |_, _| rng.sample(gamma)));
            // The draws are to be from near the estimate.
            data.column_iter_mut().for_each(|mut column| column.add_scalar_mut(3.0 - column.mean()));
            let (data, draws) = (Sample::from_matrix(&data), Sample::from_matrix(&draws));
            let precision = if name == "corollary-draws" { Precision::Single } else { Precision::Full };
            match name {
                "draws-with-errors" => {
                    best_seconds(|| from_draws(data, draws, &DrawsOptions::default()).unwrap().c2)
                }
                _ => best_seconds(|| {
                    plug_in(workspace, data, draws, precision).unwrap().c2(Divergence::Forward)
                }),
            }
        }
        ("basis-change", &[p]) => {
            let (x, c) = (random(rng, &[p; 4], Symmetry::NONE), random(rng, &[p; 2], Symmetry::NONE));
            best_seconds(|| {
                basis_change(workspace, basis_change::Inputs { X: &x, C: &c }).unwrap().packed()[0]
            })
        }
        ("symmetric-basis-change", &[p]) => {
            let (x, c) = (random(rng, &[p; 4], exchanged), random(rng, &[p; 2], Symmetry::NONE));
            let inputs = symmetric_basis_change::Inputs { S: &x, C: &c };
            best_seconds(|| symmetric_basis_change(workspace, inputs).unwrap().packed()[0])
        }
        ("batched-product", &[batch, p]) => {
            let [a, b] = [(); 2].map(|()| random(rng, &[batch, p, p], Symmetry::NONE));
            best_seconds(|| {
                batched_product(workspace, batched_product::Inputs { A: &a, B: &b }).unwrap().packed()[0]
            })
        }
        _ => return None,
    })
}

fn random(rng: &mut SmallRng, sizes: &[usize], symmetry: Symmetry) -> Tensor {
    Tensor::from_fn(sizes, symmetry, |_| rng.sample(StandardNormal)).unwrap()
}

fn covariance(rng: &mut SmallRng, p: usize) -> Tensor {
    let root = DMatrix::<f64>::from_fn(p, 3 * p, |_, _| rng.sample(StandardNormal));
    Tensor::from_matrix(&(&root * root.transpose() / (3 * p) as f64), Symmetry::full(2)).unwrap()
}
