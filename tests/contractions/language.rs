//! The scope of sums, hygiene, and the other places where index notation can mislead. Plain
//! products and seeded random formulas are in the crate `tests/generated`.
#![deny(warnings, clippy::pedantic)]
#![forbid(unsafe_code)]
#![allow(clippy::float_cmp, clippy::cast_precision_loss)]

use pncrit::contractions;
use pncrit::nalgebra::DMatrix;
use pncrit::tensor::{Rows, Symmetry, Tensor, TensorError, Workspace};

use crate::{assert_close, on_threads, random};

fn vector(entries: &[f64]) -> Tensor {
    Tensor::from_vector(entries).unwrap()
}

fn square(seed: u64, p: usize) -> (Tensor, DMatrix<f64>) {
    let tensor = random(seed, &[p, p], Symmetry::NONE);
    let matrix = tensor.to_matrix().unwrap();
    (tensor, matrix)
}

#[track_caller]
fn assert_matrix(found: &Tensor, expected: &DMatrix<f64>) {
    assert_close(found.to_matrix().unwrap().as_slice(), expected.as_slice(), 1e-12);
}

#[test]
fn each_product_sums_its_own_indices() {
    contractions! {
        tensor a[p, p];
        tensor b[p, p];
        let square[i,j] = a[i,k] * a[k,j];
        fn scopes {
            apart[i,j] = a[i,k] * b[j,k] + a[m,j] * b[m,i];
            bracketed = a[k,l] * b[k,l] * (a[k,k] + b[k,l] * b[l,k]);
            substituted[i,j] = square[i,k] * square[k,j];
            again[k,i] = apart[k,j] * (a[j,i] - 0.5 * b[j,i]) / 2;
            symmetrised[i,j]: symmetric = square[i,j] + square[j,i];
        }
    }
    let ((a, x), (b, y)) = (square(1, 7), square(2, 7));
    let mut workspace = Workspace::new();
    let found = scopes(&mut workspace, scopes::Inputs { a: &a, b: &b }).unwrap();
    let apart = &x * y.transpose() + y.transpose() * &x;
    assert_matrix(found.apart, &apart);
    assert_close(&[found.bracketed], &[x.dot(&y) * (x.trace() + (&y * &y).trace())], 1e-12);
    assert_matrix(found.substituted, &x.pow(4));
    assert_matrix(found.again, &(apart * (&x - y / 2.0) / 2.0));
    assert_eq!(found.symmetrised.symmetry(), Symmetry::full(2));
    assert_matrix(found.symmetrised, &(x.pow(2) + x.pow(2).transpose()));
}

#[test]
fn a_term_without_an_index_is_the_same_for_all_its_values() {
    contractions! {
        tensor x[p];
        tensor I[p, p]: identity;
        fn spread {
            shifted = (x[i] + 1) * (x[i] + 1);
            table[i,j] = x[i] - x[j];
            size = I[i,i];
            ridge[i,j] = x[i] * x[j] + 2 * I[i,j];
            nothing[i] = x[i] - x[i];
        }
    }
    let mut workspace = Workspace::new();
    let found = spread(&mut workspace, spread::Inputs { x: &vector(&[1.0, 3.0]) }).unwrap();
    assert_eq!((found.shifted, found.size), (20.0, 2.0));
    assert_eq!(found.table.packed(), [0.0, -2.0, 2.0, 0.0]);
    assert_eq!(found.ridge.packed(), [3.0, 3.0, 3.0, 11.0]);
    assert_eq!(found.nothing.packed(), [0.0; 2]);
}

#[test]
fn a_difference_is_taken_before_it_is_squared() {
    contractions! {
        tensor x[p];
        tensor centre[p];
        tensor W[p, p]: symmetric;
        let gap[i] = x[i] - centre[i];
        fn distances {
            plain = (x[i] - centre[i]) * (x[i] - centre[i]);
            weighted = gap[i] * W[i,j] * gap[j];
        }
    }
    let (x, centre) = (&vector(&[1e12 + 1.0, 1e12 + 2.0]), &vector(&[1e12; 2]));
    let weights = Tensor::from_packed(&[2, 2], Symmetry::full(2), &[1.0, 1.0, 3.0]).unwrap();
    let found = distances(&mut Workspace::new(), distances::Inputs { x, centre, W: &weights }).unwrap();
    assert_eq!((found.plain, found.weighted), (5.0, 17.0));
}

#[test]
fn names_of_the_user_meet_none_of_the_generated_code() {
    contractions! {
        tensor T[n, n];
        tensor Vec[n];
        tensor i[n];
        tensor acc;
        tensor None[sum];
        tensor In[sum];
        tensor rt;
        fn Result {
            workspace[n] = acc * T[n, i] * i[i] + rt * Vec[n];
            r#type = None[T] * In[T];
        }
    }
    let (t, v) =
        (Tensor::from_dense(&[2, 2], Symmetry::NONE, &[1.0, 2.0, 3.0, 4.0]).unwrap(), vector(&[1.0, -1.0]));
    let inputs = Result::Inputs { T: &t, Vec: &v, i: &v, acc: 2.0, None: &v, In: &v, rt: 10.0 };
    let mut workspace = Workspace::new();
    let found = Result(&mut workspace, inputs).unwrap();
    assert_eq!((found.workspace.packed(), found.r#type), (&[8.0, -12.0][..], 2.0));
}

#[test]
fn the_order_of_a_chain_follows_the_sizes_of_the_call() {
    contractions! {
        tensor A[a, b];
        tensor B[b, c];
        tensor C[c, d];
        fn chain[i,l] = A[i,j] * B[j,k] * C[k,l];
    }
    // The wide cases also cross the panels of the product kernel, and run on several threads.
    for [a, b, c, d] in [[2, 700, 3, 500], [530, 300, 290, 2], [270, 260, 515, 250]] {
        let [x, y, z] = [[a, b], [b, c], [c, d]].map(|sizes| random(3, &sizes, Symmetry::NONE));
        let run = || chain(&mut Workspace::new(), chain::Inputs { A: &x, B: &y, C: &z }).unwrap().clone();
        let found = on_threads(1, run);
        assert_eq!(found, on_threads(3, run));
        let expected = x.to_matrix().unwrap() * y.to_matrix().unwrap() * z.to_matrix().unwrap();
        assert_close(found.to_matrix().unwrap().as_slice(), expected.as_slice(), 1e-11);
    }
}

#[test]
fn a_large_packed_operand_is_read_without_a_table() {
    contractions! {
        tensor K[p, p, p]: symmetric;
        tensor M[p, q];
        fn rotate[i,j,a]: symmetric(0, 1) = K[i,j,k] * M[k,a];
    }
    let (p, q) = (170, 5);
    let (k, m) = (random(1, &[p; 3], Symmetry::full(3)), random(2, &[p, q], Symmetry::NONE));
    let mut workspace = Workspace::new();
    let found = rotate(&mut workspace, rotate::Inputs { K: &k, M: &m }).unwrap();
    for [i, j, a] in (0..500).map(|step| [step * 37 % p, step * step % p, step % q]) {
        let expected = (0..p).map(|l| k.get(&[i, j, l]).unwrap() * m.get(&[l, a]).unwrap()).sum();
        assert_close(&[found.get(&[i, j, a]).unwrap()], &[expected], 1e-12);
    }
}

#[test]
fn a_general_inverse_pivots_and_names_a_singular_matrix() {
    contractions! {
        tensor M[p, p];
        tensor N[p, p]: inverse(M);
        fn invert[i,j] = N[i,j];
    }
    let mut workspace = Workspace::new();
    let (tensor, matrix) = square(4, 19);
    assert_matrix(
        invert(&mut workspace, invert::Inputs { M: &tensor }).unwrap(),
        &matrix.try_inverse().unwrap(),
    );
    let singular = Tensor::from_dense(&[2, 2], Symmetry::NONE, &[0.1, 0.3, 0.2, 0.6]).unwrap();
    assert_eq!(
        invert(&mut workspace, invert::Inputs { M: &singular }),
        Err(TensorError::Singular { tensor: "M", row: 1 })
    );
}

#[test]
fn results_past_the_limits_are_errors() {
    contractions! {
        tensor x[p];
        fn cube[i,j,k] = x[i] * x[j] * x[k];
    }
    let mut workspace = Workspace::new();
    let mut error = |x: &[f64]| cube(&mut workspace, cube::Inputs { x: &vector(x) }).unwrap_err();
    assert_eq!(error(&[1e200]), TensorError::Overflow { output: "cube" });
    assert!(matches!(error(&vec![1.0; 3_000_000]), TensorError::TooLarge { .. }));
}

#[test]
fn a_product_of_sums_is_not_multiplied_out() {
    contractions! {
        tensor A[p, p];
        tensor x[p];
        tensor z[p];
        tensor d[p];
        rows r, s: data;
        tensor y[data, p];
        d[i] = z[i] - x[i];
        let e[i] = z[i] - A[i,j] * x[j];
        let u = 1 + d[i] * d[i];
        fn squares {
            residual = e[i] * e[i];
            defined = d[i] * d[i];
            table[i,j]: symmetric = (z[i] - z[j]) * (z[i] - z[j]);
            pairs = mean(r, s, (y[r,i] - y[s,i]) * (y[r,i] - y[s,i]));
            power = u * u * u * u * u * u * u * u * u * u * u * u * u * u;
        }
    }
    let identity = Tensor::from_dense(&[2, 2], Symmetry::NONE, &[1.0, 0.0, 0.0, 1.0]).unwrap();
    let (x, z) = (&vector(&[1e12; 2]), &vector(&[1e12 + 1.0, 1e12 + 2.0]));
    let y = DMatrix::from_fn(400, 2, |row, _| 1e12 + (row % 2) as f64);
    let inputs = squares::Inputs { A: &identity, x, z, data: &Rows::new(400).matrix(&y) };
    let mut workspace = Workspace::new();
    let found = squares(&mut workspace, inputs).unwrap();
    assert_eq!((found.residual, found.defined, found.power), (5.0, 5.0, 6.0_f64.powi(14)));
    assert_eq!(found.table.packed(), [0.0, 1.0, 0.0]);
    assert_close(&[found.pairs], &[1.0], 1e-13);
}

#[test]
fn a_true_symmetry_is_accepted() {
    contractions! {
        tensor A[p, p];
        tensor D[p, p]: diagonal;
        fn symmetric {
            gram[i,j] = A[i,k] * A[j,k];
            ridge[i,j]: symmetric = gram[i,j] + D[i,j];
        };
    }
    let ((a, x), d) = (square(1, 3), vector(&[1.0, 2.0, 3.0]));
    let mut workspace = Workspace::new();
    let found = symmetric(&mut workspace, symmetric::Inputs { A: &a, D: &d }).unwrap();
    assert_matrix(found.ridge, &(&x * x.transpose() + DMatrix::from_diagonal(&d.to_vector().unwrap())));
}

#[test]
fn an_expression_from_another_macro_keeps_its_brackets() {
    macro_rules! doubled {
        ($sum:expr) => {
            contractions! { tensor x[p]; tensor z[p]; fn doubled[i] = 2 * $sum; }
        };
    }
    doubled!(x[i] + z[i]);
    let inputs = doubled::Inputs { x: &vector(&[1.0]), z: &vector(&[10.0]) };
    assert_eq!(doubled(&mut Workspace::new(), inputs).unwrap().packed(), [22.0]);
}

#[test]
fn a_rust_constant_fixes_a_size() {
    const N: usize = 2;
    const EXTRA: usize = 1;
    contractions! {
        size d = N;
        size twice = 2 * N;
        size longer = d + EXTRA;
        tensor x[d];
        tensor I[twice, twice]: identity;
        tensor J[longer, longer]: identity;
        fn sized = x[i] * x[i] + 100 * I[j,j] + 10 * J[k,k];
    }
    let run = |x: &[f64]| sized(&mut Workspace::new(), sized::Inputs { x: &vector(x) });
    assert_eq!(run(&[1.0, 2.0]), Ok(435.0));
    assert_eq!(
        run(&[1.0; 3]).unwrap_err().to_string(),
        "x has sizes [3], but the formula needs [2] (d is the constant N)"
    );
}
