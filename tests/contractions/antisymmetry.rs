//! Antisymmetric tensors, symmetries from generators, and `P`. Random formulas cover their arithmetic.

use std::assert_matches;

use pncrit::contractions;
use pncrit::tensor::{Symmetry, Tensor, TensorError, Workspace};

use crate::{assert_close, random};

const SKEW: Symmetry = Symmetry::NONE.antisymmetric(&[0, 1]);

#[test]
fn an_antisymmetric_tensor_has_signs_and_zeros() {
    let tensor = Tensor::from_dense(&[2, 2], SKEW, &[0.0, -3.0, 3.0, 0.0]).unwrap();
    assert_eq!((tensor.packed(), tensor.get(&[0, 1])), (&[0.0, 3.0, 0.0][..], Some(-3.0)));
    assert_eq!(tensor.to_matrix().unwrap().as_slice(), [0.0, 3.0, -3.0, 0.0]);
    for wrong in [[0.0, 3.0, 3.0, 0.0], [1.0, -3.0, 3.0, 0.0]] {
        assert_matches!(Tensor::from_dense(&[2, 2], SKEW, &wrong), Err(TensorError::NotSymmetric { .. }));
    }
    assert_matches!(
        Tensor::from_packed(&[2, 2], SKEW, &[0.0, 3.0, 1.0]),
        Err(TensorError::NotSymmetric { .. })
    );
    assert_matches!(
        Tensor::<f64>::zeros(&[2; 3], SKEW.symmetric(&[1, 2])),
        Err(TensorError::BadSymmetry { .. })
    );
}

#[test]
fn the_alternating_tensor_gives_a_determinant_and_a_wedge() {
    contractions! {
        tensor E[p, p, p]: antisymmetric;
        tensor M[p, p];
        tensor F[p, p]: antisymmetric;
        tensor v[p];
        fn forms {
            determinant = E[i,j,k] * E[a,b,c] * M[i,a] * M[j,b] * M[k,c] / 6;
            wedge[i,j,k]: antisymmetric = P(i / j, k) * v[i] * F[j,k];
        }
    }
    let e = &Tensor::from_fn(&[3; 3], Symmetry::NONE.antisymmetric(&[0, 1, 2]), |_| -1.0).unwrap();
    let (m, f, v) = (&random(1, &[3, 3], Symmetry::NONE), &random(2, &[3, 3], SKEW), [1.0, 2.0, 3.0]);
    let workspace = &mut Workspace::new();
    let found = forms(workspace, forms::Inputs { E: e, M: m, F: f, v: &v }).unwrap();
    let volume: f64 = (0..3).map(|i| v[i] * f.get(&[(i + 1) % 3, (i + 2) % 3]).unwrap()).sum();
    assert_close(&[found.determinant], &[m.to_matrix().unwrap().determinant()], 1e-14);
    assert_close(&found.wedge.to_dense(), &Vec::from_iter(e.to_dense().iter().map(|e| e * volume)), 1e-14);
}

#[test]
fn an_antisymmetric_matrix_has_an_inverse() {
    contractions! {
        tensor J[p, p]: antisymmetric;
        tensor K[p, p]: inverse(J);
        fn invert[i,j]: antisymmetric = K[i,j];
    }
    let j = &random(1, &[6, 6], SKEW);
    let found = invert(&mut Workspace::new(), invert::Inputs { J: j }).unwrap().to_matrix().unwrap();
    assert_close(found.as_slice(), j.to_matrix().unwrap().try_inverse().unwrap().as_slice(), 1e-11);
}

#[test]
fn a_symmetry_that_storage_does_not_enforce_is_checked() {
    contractions! {
        tensor C[p, p, p]: symmetric((0, 1, 2));
        fn square = C[i,j,k] * C[j,k,i];
    }
    let cyclic = |at: &[usize]| f64::from(at[1] == (at[0] + 1) % 3 && at[2] == (at[0] + 2) % 3);
    let mut tensor = Tensor::from_fn(&[3; 3], Symmetry::NONE, cyclic).unwrap();
    let run = |tensor: &Tensor| square(&mut Workspace::new(), square::Inputs { C: tensor });
    assert_eq!(run(&tensor), Ok(3.0));
    tensor.update(|entries| entries[5] = 2.0);
    assert_eq!(
        run(&tensor).unwrap_err().to_string(),
        "C[0, 1, 2] is 2, but its declared symmetry makes it 1"
    );
}
