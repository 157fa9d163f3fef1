//! Each kind of binding gives what the same formula gives on dense tensors.

use pncrit::contractions;
use pncrit::expansion::corollary1::terms;
use pncrit::nalgebra::DMatrix;
use pncrit::tensor::{Pairing, Rows, Symmetry, Tensor, Workspace};

use crate::{assert_close, on_threads, positive, random};

fn matrix(seed: u64, rows: usize, p: usize) -> DMatrix<f64> {
    random(seed, &[rows, p], Symmetry::NONE).to_matrix().unwrap().map(f64::exp)
}

#[test]
fn an_operator_is_given_the_matrices_of_the_plan() {
    let p = 5;
    let (k3, k4) = (random(1, &[p; 3], Symmetry::full(3)), random(2, &[p; 4], Symmetry::full(4)));
    let (g, dense) = (&random(3, &[p], Symmetry::NONE), k4.to_dense());
    let contract = |pairings: &[Pairing<f64>]| {
        let term = |(at, entry): (usize, &f64)| {
            let index = [at / p / p / p, at / p / p % p, at / p % p, at % p];
            pairings.iter().fold(*entry, |term, pair| {
                term * pair.matrix[index[pair.slots[0]] * p + index[pair.slots[1]]]
            })
        };
        dense.iter().enumerate().map(term).sum()
    };
    let workspace = &mut Workspace::new();
    let stored =
        terms::whitened(workspace, terms::whitened::Inputs { G: g, K3: &k3, K3s: &k3, K4s: &k4 }).unwrap();
    let inputs = terms::differentiated::Inputs { G: g, K3: &k3, K3s: &k3, K4s: &contract };
    assert_close(&[terms::differentiated(workspace, inputs).unwrap().t3], &[stored.t3], 1e-13);
}

contractions! {
    size p = m + d;
    size d = 1;
    tensor A[p, p]: symmetric;
    tensor K[p, p, p]: symmetric;
    tensor Q[p, p, p, p]: symmetric;
    fn invariants {
        cubic = K[i,j,k] * A[i,l] * A[j,u] * A[k,v] * K[l,u,v];
        quartic = Q[i,j,k,l] * A[i,j] * A[k,l];
    }

    binding blocks {
        rows r: data;
        tensor x[data, m];
        tensor a[data];
        tensor b[data];
        K[i: m, j: m, k: m] = mean(r, a[r] * x[r,i] * x[r,j] * x[r,k]);
        K[i: m, j: d, k: m] = mean(r, b[r] * x[r,i] * x[r,k]);
        K[i: d, j: d, k: d] = 2;
        Q[i: m, j: m, k: d, l: d] = mean(r, a[r] * x[r,i] * x[r,j]);
    }

    binding centred {
        rows r: data;
        tensor y[data, p];
        tensor centre[p];
        tensor C[p, p]: symmetric;
        tensor A[p, p]: inverse(C);
        centre[i] = mean(r, y[r,i]);
        let z[r,i] = y[r,i] - centre[i];
        C[i,j] = mean(r, z[r,i] * z[r,j]);
        K[i,j,k] = mean(r, z[r,i] * z[r,j] * z[r,k]);
        Q[i,j,k,l] = mean(r, z[r,i] * z[r,j] * z[r,k] * z[r,l]) - C[i,j] * C[k,l] - C[i,k] * C[j,l] - C[i,l] * C[j,k];
    }
}

fn moment(rows: &DMatrix<f64>, weights: impl Fn(usize) -> f64, columns: &[usize]) -> f64 {
    let term =
        |row: usize| columns.iter().fold(weights(row), |product, &column| product * rows[(row, column)]);
    (0..rows.nrows()).map(term).sum::<f64>() / rows.nrows() as f64
}

fn dense(a: &Tensor, k: impl Fn(&[usize]) -> f64, q: impl Fn(&[usize]) -> f64) -> [f64; 2] {
    let p = a.sizes()[0];
    let (k, q) = (
        Tensor::from_fn(&[p; 3], Symmetry::full(3), k).unwrap(),
        Tensor::from_fn(&[p; 4], Symmetry::full(4), q).unwrap(),
    );
    let found = invariants(&mut Workspace::new(), invariants::Inputs { A: a, K: &k, Q: &q }).unwrap();
    [found.cubic, found.quartic]
}

#[test]
fn a_tensor_is_bound_block_by_block() {
    let (n, m) = (40, 4);
    let (x, a, b, metric) = (matrix(1, n, m), matrix(2, n, 1), matrix(3, n, 1), positive(4, m + 1));
    // Stored indices descend, so those of the last part come first.
    let k = |at: &[usize]| match at.iter().filter(|&&index| index == m).count() {
        0 => moment(&x, |row| a[row], at),
        1 => moment(&x, |row| b[row], &at[1..]),
        2 => 0.0,
        _ => 2.0,
    };
    let q = |at: &[usize]| if at[1] == m && at[2] < m { moment(&x, |row| a[row], &at[2..]) } else { 0.0 };
    let data = &Rows::new(n).matrix(&x).scalars(a.as_slice()).scalars(b.as_slice());
    let found =
        invariants::blocks(&mut Workspace::new(), invariants::blocks::Inputs { A: &metric, data }).unwrap();
    assert_close(&[found.cubic, found.quartic], &dense(&metric, k, q), 1e-12);
}

#[test]
fn later_passes_use_the_results_of_earlier_ones() {
    let (n, p) = (1100, 6);
    let y = matrix(5, n, p).add_scalar(1e3);
    let z = DMatrix::from_fn(n, p, |row, column| y[(row, column)] - y.column(column).mean());
    let c = z.transpose() * &z / n as f64;
    let a = Tensor::from_matrix(&c.clone().try_inverse().unwrap(), Symmetry::full(2)).unwrap();
    let q = |at: &[usize]| {
        let pairs = |i: usize, j: usize, k: usize| c[(at[0], at[i])] * c[(at[j], at[k])];
        moment(&z, |_| 1.0, at) - pairs(1, 2, 3) - pairs(2, 1, 3) - pairs(3, 1, 2)
    };
    let data = &Rows::new(n).matrix(&y);
    let found = invariants::centred(&mut Workspace::new(), invariants::centred::Inputs { data }).unwrap();
    assert_close(&[found.cubic, found.quartic], &dense(&a, |at| moment(&z, |_| 1.0, at), q), 1e-10);
}

#[test]
fn the_number_of_threads_changes_no_digit() {
    // Divided by segments of rows, by entries of the moment, and by the Gram route's blocks.
    for (n, p) in [(60_000, 9), (3_000, 150), (900, 300)] {
        let (rows, weights, g) = (matrix(6, n, p), matrix(7, n, 1), &random(8, &[p], Symmetry::NONE));
        let run = || {
            let rows = &Rows::new(n).matrix(&rows).scalars(weights.as_slice());
            let found = terms::sampled(
                &mut Workspace::new(),
                terms::sampled::Inputs { G: g, data: rows, draws: rows },
            )
            .unwrap();
            [found.t1, found.t2, found.t3]
        };
        assert_eq!(on_threads(1, run), on_threads(3, run));
    }
}

#[test]
fn faulty_rows_are_named() {
    let error = |data: &Rows| {
        invariants::centred(&mut Workspace::new(), invariants::centred::Inputs { data })
            .unwrap_err()
            .to_string()
    };
    let mut y = matrix(9, 900, 3);
    assert_eq!(
        error(&Rows::new(800).matrix(&y)),
        "data has 800 rows of 3 for y, but 2700 entries were given"
    );
    assert_eq!(error(&Rows::new(900)), "data supplies 0 tensors, but the formula declares y");
    assert_eq!(error(&Rows::new(0).row_major(&[3], &[])), "data has no rows to take a mean over");
    y[(777, 2)] = f64::NAN;
    assert_eq!(error(&Rows::new(900).matrix(&y)), "y[777, 2] is NaN, and must be finite");
}
