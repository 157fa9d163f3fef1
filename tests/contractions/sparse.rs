//! Sparse tensors at sizes that no dense one could have, their callbacks, and what is refused.

use pncrit::contractions;
use pncrit::tensor::{Rows, Sparse, Symmetry, Tensor, Workspace};

use crate::assert_close;

#[test]
fn the_cost_follows_the_count_of_entries() {
    contractions! {
        tensor K[p, p, p]: symmetric, sparse;
        tensor x[p];
        fn square[i] = K[i,j,k] * x[j] * x[k];
    }
    let p = 100_000;
    let k = &Sparse::new(&[p; 3], Symmetry::full(3), (1..p).map(|i| ([i, 0, 0], 1.0))).unwrap();
    let workspace = &mut Workspace::new();
    let found = square(workspace, square::Inputs { K: k, x: &vec![2.0; p] }).unwrap().packed();
    assert_eq!(found[0], 8.0 * (p - 1) as f64);
    assert!(found[1..].iter().all(|&entry| entry == 4.0));
}

contractions! {
    rows r: data;
    tensor x[data, p]: sparse;
    tensor w[data];
    fn third[i,j,k]: symmetric = mean(r, w[r] * x[r,i] * x[r,j] * x[r,k]);
}

fn moment(data: &Rows) -> Result<Tensor, String> {
    third(&mut Workspace::new(), third::Inputs { data }).cloned().map_err(|error| error.to_string())
}

#[test]
fn sparse_rows_come_from_memory_or_from_a_callback() {
    let (n, p) = (700, 40);
    let entries = |row: usize| [(1 + row % 39, 1.0 + row as f64 / 100.0), (0, 1.0)].into_iter().take(row % 3);
    let weights = Vec::from_fn(n, |row| (row as f64).cos());
    let generated = |p| {
        third::data::Sizes { p, x_entries: 2 }.generated(n, |rows, mut block| {
            block.w.line(0).copy_from_slice(&weights[rows.clone()]);
            for (at, row) in rows.enumerate() {
                entries(row)
                    .enumerate()
                    .for_each(|(entry, (column, value))| block.x.set(at, entry, [column], value));
            }
        })
    };
    let listed = (0..n).flat_map(|row| entries(row).map(move |(column, value)| ([row, column], value)));
    let x = Sparse::new(&[n, p], Symmetry::NONE, listed).unwrap();
    let entry = |row, column| entries(row).find(|entry| entry.0 == column).map_or(0.0, |entry| entry.1);
    let mean = |at: &[usize]| {
        (0..n)
            .map(|row| at.iter().fold(weights[row], |product, &column| product * entry(row, column)))
            .sum::<f64>()
            / n as f64
    };
    let expected = Tensor::from_fn(&[p; 3], Symmetry::full(3), mean).unwrap();
    assert_close(moment(&generated(p).rows()).unwrap().packed(), expected.packed(), 1e-13);
    assert_close(
        moment(&Rows::new(n).sparse(&x).scalars(&weights)).unwrap().packed(),
        expected.packed(),
        1e-13,
    );

    assert_eq!(
        moment(&generated(39).rows()).unwrap_err(),
        "data has the index 39 in row 38 of x, whose slot has size 39"
    );
    assert_eq!(
        moment(&Rows::new(5).sparse(&x).scalars(&weights[..5])).unwrap_err(),
        "data has 5 rows, but x has 700"
    );
}

#[test]
fn faulty_entries_are_refused() {
    let error = |symmetry, entries: &[([usize; 2], f64)]| {
        Sparse::new(&[3, 3], symmetry, entries.iter().copied()).unwrap_err().to_string()
    };
    assert_eq!(
        error(Symmetry::NONE, &[([0, 3], 1.0)]),
        "the entry [0, 3] of a sparse tensor lies outside the sizes"
    );
    assert_eq!(
        error(Symmetry::NONE, &[([0, 1], f64::NAN)]),
        "the entry [0, 1] of a sparse tensor must be finite"
    );
    assert!(
        error(Symmetry::full(2), &[([0, 1], 1.0), ([1, 0], 1.0)])
            .ends_with("is given twice, itself or by symmetry")
    );
    assert!(error(Symmetry::NONE.antisymmetric(&[0, 1]), &[([1, 1], 1.0)]).ends_with("zero by antisymmetry"));
    assert!(Sparse::new(&[1 << 25], Symmetry::NONE, [([0], 1.0_f32)]).is_err());
}
