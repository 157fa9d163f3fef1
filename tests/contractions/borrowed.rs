//! Inputs and outputs that are the caller's, and the functions on plain arrays.

use pncrit::contractions;
use pncrit::nalgebra::DMatrix;
use pncrit::tensor::{Input, Symmetry, Tensor, View, Workspace};

use crate::{assert_close, random};

contractions! {
    tensor A[m, p];
    tensor S[p, p]: symmetric;
    tensor x[p];
    fn apply[i] = A[i,j] * S[j,k] * x[k];
    fn both {
        image[i] = S[i,j] * x[j];
        form = x[i] * image[i];
    }
}

fn applied(a: &dyn Input, s: &dyn Input, x: &dyn Input) -> Result<Vec<f64>, String> {
    let found = apply(&mut Workspace::new(), apply::Inputs { A: a, S: s, x }).map(Tensor::to_dense);
    found.map_err(|error| error.to_string())
}

#[test]
fn every_kind_of_input_gives_the_same_result() {
    let (a, s, x) = (
        random(1, &[37, 5], Symmetry::NONE),
        random(2, &[5, 5], Symmetry::full(2)),
        random(3, &[5], Symmetry::NONE),
    );
    let (matrix, square, vector) = (a.to_matrix().unwrap(), s.to_matrix().unwrap(), x.to_vector().unwrap());
    let expected = applied(&a, &s, &x);
    assert_close(expected.as_ref().unwrap(), (&matrix * &square * &vector).as_slice(), 1e-13);
    assert_eq!(applied(&matrix, &square, &vector), expected);
    assert_eq!(applied(&matrix.clone().insert_row(0, 9.0).rows(1, 37), &&s, &x.packed()), expected);
    let packed = View::packed(&[5, 5], Symmetry::full(2), s.packed());
    assert_eq!(applied(&View::new(&[37, 5], a.packed()), &packed, &x.to_dense()), expected);
    #[cfg(feature = "ndarray")]
    {
        let view = |shape, entries| pncrit::ndarray::ArrayView2::from_shape(shape, entries).unwrap();
        let (transposed, square) = (view((5, 37), matrix.as_slice()), view((5, 5), square.as_slice()));
        assert_eq!(applied(&transposed.t(), &square, &x), expected);
        assert_eq!(applied(&view((37, 5), a.packed()), &square.t(), &x), expected);
    }
}

#[test]
fn a_faulty_borrowed_input_is_named() {
    let (square, x) = (View::new(&[2, 2], &[1.0, 2.0, 2.0, 1.0]), [1.0, 1.0]);
    let error = |a: &dyn Input, s: &dyn Input| applied(a, s, &x).unwrap_err();
    assert_eq!(error(&View::new(&[2, 2], &[1.0; 3]), &square), "A has 3 entries, but its sizes need 4");
    assert_eq!(error(&View::new(&[1, 2], &[1.0, f64::NAN]), &square), "A[0, 1] is NaN, and must be finite");
    let lopsided = DMatrix::from_row_slice(2, 2, &[1.0, 2.0, 3.0, 1.0]);
    assert_eq!(error(&square, &lopsided), "S[0, 1] is 2, but its declared symmetry makes it 3");
    assert_eq!(
        error(&lopsided.map(|entry| 1.0 / (entry - 3.0)), &square),
        "A[1, 0] is inf, and must be finite"
    );
}

#[test]
fn a_result_in_the_callers_memory_feeds_the_next_call() {
    let (workspace, s) = (&mut Workspace::new(), &View::new(&[2, 2], &[1.0, 1.0, 1.0, 0.0]));
    let (mut x, mut image, mut form) = (Tensor::from_vector(&[1.0, 0.0]).unwrap(), Tensor::empty(), 0.0);
    for _ in 0..10 {
        let targets = both::Targets { image: &mut image, form: &mut form };
        both::evaluate_into(workspace, both::Inputs { S: s, x: &x }, targets).unwrap();
        std::mem::swap(&mut x, &mut image);
    }
    assert_eq!((x.packed(), form), (&[89.0, 55.0][..], 6765.0));

    let (inputs, mut room) = (apply::Inputs { A: s, S: s, x: &x }, [0.0; 3]);
    apply::evaluate_into(workspace, inputs, &mut &mut room[1..]).unwrap();
    assert_eq!(room, [0.0, 233.0, 144.0]);
    let error = apply::evaluate_into(workspace, inputs, &mut room).unwrap_err();
    assert_eq!(error.to_string(), "apply has 3 entries, but its sizes need 2");
}

#[test]
fn small_fixed_sizes_take_and_return_plain_arrays() {
    contractions! {
        tensor R[3, 3];
        tensor S[3, 3]: symmetric;
        tensor scale;
        fn turn {
            turned[i,j]: symmetric = R[i,k] * S[k,l] * R[j,l];
            spin[i,j]: antisymmetric = P(i, j) * R[i,j];
            trace = scale * turned[i,i];
        }
    }
    let (r, mut s) = (
        [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 0.0]],
        [[1.0, 2.0, 3.0], [2.0, 4.0, 5.0], [3.0, 5.0, 6.0]],
    );
    let run = |s: &[[f64; 3]; 3]| turn::evaluate_arrays(turn::ArrayInputs { R: &r, S: s, scale: 2.0 });
    let found = run(&s).unwrap();
    assert_eq!((found.turned, found.trace), ([[4.0, 5.0, 2.0], [5.0, 6.0, 3.0], [2.0, 3.0, 1.0]], 22.0));
    assert_eq!(found.spin, [[0.0, 1.0, -1.0], [-1.0, 0.0, 1.0], [1.0, -1.0, 0.0]]);
    assert_eq!(allocation_counter::measure(|| _ = run(&s)).count_total, 0);
    s[0][1] = 7.0;
    assert_eq!(run(&s).unwrap_err().to_string(), "S[0, 1] is 7, but its declared symmetry makes it 2");
    s[0][1] = f64::INFINITY;
    assert_eq!(run(&s).unwrap_err().to_string(), "S[0, 1] is inf, and must be finite");
}
