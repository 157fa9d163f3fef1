//! Packed storage, conversions, and what is refused.

use pncrit::nalgebra::{DMatrix, Matrix2};
use pncrit::tensor::{Symmetry, Tensor, TensorError};

use crate::random;

const PAIRS: Symmetry = Symmetry::NONE.symmetric(&[0, 1]).symmetric(&[2, 3]);

#[test]
fn each_distinct_entry_is_stored_once() {
    let cases = [
        (Symmetry::NONE, 625),
        (Symmetry::full(4), 70),
        (Symmetry::full(3), 175),
        (Symmetry::NONE.symmetric(&[3, 1]), 375),
        (PAIRS, 225),
        (PAIRS.exchange([3, 2], [0, 1]), 120),
        (Symmetry::NONE.exchange([0, 2], [1, 3]), 325),
    ];
    for (symmetry, entries) in cases {
        let tensor = random(1, &[5; 4], symmetry);
        let mut dense = tensor.to_dense();
        assert_eq!(Tensor::from_dense(&[5; 4], symmetry, &dense).unwrap(), tensor);
        assert_eq!(tensor.get(&[1, 2, 3, 4]), Some(dense[125 + 50 + 15 + 4]));
        dense.sort_by(f64::total_cmp);
        dense.dedup();
        assert_eq!((tensor.packed().len(), dense.len()), (entries, entries), "{symmetry}");
    }
}

#[test]
fn matrices_convert_both_ways() {
    let general = DMatrix::from_row_slice(2, 3, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    let tensor = Tensor::from_matrix(&general, Symmetry::NONE).unwrap();
    assert_eq!(tensor.packed(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(tensor.to_matrix().unwrap(), general);
    let symmetric = Tensor::from_matrix(&Matrix2::new(1.0_f32, 2.0, 2.0, 3.0), Symmetry::full(2)).unwrap();
    assert_eq!(symmetric.packed(), [1.0, 2.0, 3.0]);
    assert_eq!(
        symmetric.to_matrix().unwrap().as_slice(),
        symmetric.with_symmetry(Symmetry::NONE).unwrap().packed()
    );
    assert_eq!(Tensor::from_vector(&[1.0, 2.0]).unwrap().to_vector().unwrap().as_slice(), [1.0, 2.0]);
    assert_eq!(tensor.to_vector(), Err(TensorError::Order { expected: 1, found: 2 }));
}

#[test]
fn asymmetry_is_an_error_but_rounding_is_not() {
    let matrix = |upper: f64| Tensor::from_dense(&[2, 2], Symmetry::full(2), &[1e6, upper, 0.3, 1.0]);
    assert!(matrix(0.1 + 0.2).is_ok());
    assert_eq!(
        matrix(0.3001).unwrap_err().to_string(),
        "the entries are not symmetric(0, 1): [0, 1] is 0.3001, but its mirror image is 0.3"
    );
}

#[test]
fn impossible_shapes_are_refused_before_allocating() {
    let zeros = |sizes: &[usize], symmetry| Tensor::<f64>::zeros(sizes, symmetry).unwrap_err();
    assert!(matches!(zeros(&[2, 3], Symmetry::full(2)), TensorError::BadSymmetry { .. }));
    assert!(matches!(zeros(&[2, 2], Symmetry::full(3)), TensorError::BadSymmetry { .. }));
    assert!(matches!(zeros(&[1; 9], Symmetry::full(99)), TensorError::BadSymmetry { .. }));
    assert!(matches!(
        zeros(&[2; 4], Symmetry::full(2).exchange([0, 1], [2, 3])),
        TensorError::BadSymmetry { .. }
    ));
    assert!(matches!(zeros(&[usize::MAX; 4], Symmetry::full(4)), TensorError::TooLarge { .. }));
    assert_eq!(
        Tensor::from_dense(&[2, 2], Symmetry::NONE, &[1.0]),
        Err(TensorError::Length { expected: 4, found: 1 })
    );
}
