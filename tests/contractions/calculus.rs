//! Powers, literal indices and derivatives, where random formulas do not reach: their errors, and closed forms.

use pncrit::contractions;
use pncrit::nalgebra::{DMatrix, DVector};
use pncrit::tensor::{Rows, Symmetry, Workspace};

use crate::{assert_close, positive, random};

#[test]
fn a_power_that_is_not_finite_is_named() {
    contractions! {
        tensor x[p];
        tensor y[p];
        fn ratios[i] = x[i]^(1/2) / y[i];
        fn gaps = x[i] * x[j] / (x[i] - y[j]);
    }
    let workspace = &mut Workspace::new();
    let mut run = |x: [f64; 2], y: [f64; 2]| {
        let found = ratios(workspace, ratios::Inputs { x: &x, y: &y });
        found.map(|found| found.to_dense()).map_err(|error| error.to_string())
    };
    assert_eq!(run([4.0, 9.0], [2.0, -4.0]).unwrap(), [1.0, -0.75]);
    assert_eq!(run([4.0, 9.0], [2.0, 0.0]).unwrap_err(), "y has the value 0, whose power -1 is not finite");
    assert_eq!(
        run([4.0, -9.0], [2.0, 1.0]).unwrap_err(),
        "x has the value -9, whose power 0.5 is not finite"
    );
    assert_eq!(
        gaps(workspace, gaps::Inputs { x: &[1.0, 2.0], y: &[2.0, 3.0] }).unwrap_err().to_string(),
        "gaps is not finite: it divides by zero, takes a root of a negative number, or overflows"
    );
}

#[test]
fn the_end_of_a_block_of_rows_divides_by_nothing() {
    contractions! {
        rows r, s: data;
        tensor x[data];
        fn means {
            harmonic = 1 / mean(r, 1 / x[r]);
            pairs = mean(r, s, 1 / (x[r] + x[s]));
        }
    }
    let x = Vec::from_fn(201, |row| row as f64 + 1.0);
    let found = means(&mut Workspace::new(), means::Inputs { data: &Rows::new(201).scalars(&x) }).unwrap();
    let mean = |value: &dyn Fn(f64) -> f64| x.iter().map(|&x| value(x)).sum::<f64>() / 201.0;
    assert_close(
        &[found.harmonic, found.pairs],
        &[1.0 / mean(&f64::recip), mean(&|a| mean(&|b| 1.0 / (a + b)))],
        1e-13,
    );
}

#[test]
fn a_literal_index_must_lie_within_its_size() {
    contractions! {
        tensor A[2, p];
        fn corner = A[1, 2] - A[0, 0];
    }
    let run = |columns| {
        corner(
            &mut Workspace::new(),
            corner::Inputs { A: &DMatrix::from_fn(2, columns, |i, j| (10 * i + j) as f64) },
        )
    };
    assert_eq!(run(3), Ok(12.0));
    assert_eq!(run(2).unwrap_err().to_string(), "the formula reads index 2, counted from 0, but p is 2");
}

#[test]
fn derivatives_go_through_an_inverse_and_have_the_symmetry() {
    contractions! {
        tensor C[p, p]: symmetric;
        tensor A[p, p]: inverse(C);
        tensor x[p];
        tensor y[p];
        fn form {
            value = x[i] * A[i,j] * y[j];
            by_matrix[i,j]: symmetric = derivative(value, C);
            by_x[i] = derivative(value, x);
            mixed[i,j] = derivative(by_x[i], y[j]);
            divergence = derivative(x[i] * value, x[i]);
        }
    }
    let p = 7;
    let (c, [x, y]) =
        (&positive(1, p), [2, 3].map(|seed| random(seed, &[p], Symmetry::NONE).to_vector().unwrap()));
    let workspace = &mut Workspace::new();
    let found = form(workspace, form::Inputs { C: c, x: &x, y: &y }).unwrap();
    let inverse = c.to_matrix().unwrap().try_inverse().unwrap();
    let [u, v]: [DVector<f64>; 2] = [&inverse * &x, &inverse * &y];
    assert_close(
        &found.by_matrix.to_dense(),
        ((&u * v.transpose() + &v * u.transpose()) / -2.0).as_slice(),
        1e-13,
    );
    assert_close(found.by_x.packed(), v.as_slice(), 1e-13);
    assert_close(found.mixed.packed(), inverse.as_slice(), 1e-13);
    assert_close(&[found.divergence], &[(p + 1) as f64 * x.dot(&v)], 1e-13);
}
