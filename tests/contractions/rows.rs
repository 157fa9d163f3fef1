//! Outputs for each row, callbacks that get their tensors by name, and sums within groups.

use pncrit::contractions;
use pncrit::nalgebra::DMatrix;
use pncrit::tensor::{Rows, Symmetry, Workspace};

use crate::{assert_close, on_threads, random};

fn matrix(seed: u64, rows: usize, p: usize) -> DMatrix<f64> {
    random(seed, &[rows, p], Symmetry::NONE).to_matrix().unwrap()
}

contractions! {
    rows r: data;
    tensor x[data, p];
    tensor w[data];
    tensor C[p, p]: symmetric;
    tensor P[p, p]: inverse(C);
    C[i,j] = mean(r, w[r] * x[r,i] * x[r,j]);
    fn hat {
        leverage[r] = w[r] * x[r,i] * P[i,j] * x[r,j];
        direction[r,i] = P[i,j] * x[r,j];
        average = mean(r, leverage[r]);
    }
}

#[test]
fn an_output_for_each_row_uses_means_from_an_earlier_pass() {
    for (n, p) in [(7, 3), (40_001, 9)] {
        let (x, w) = (matrix(1, n, p), matrix(2, n, 1).map(f64::exp));
        let run = || {
            let (workspace, data) = (&mut Workspace::new(), &Rows::new(n).matrix(&x).scalars(w.as_slice()));
            let found = hat(workspace, hat::Inputs { data }).unwrap();
            (found.leverage.clone(), found.direction.clone(), found.average)
        };
        let found = on_threads(1, run);
        assert_eq!(found, on_threads(3, run));
        let weighted = DMatrix::from_fn(n, p, |row, column| w[row] * x[(row, column)]);
        let directions = &x * (x.transpose() * &weighted / n as f64).try_inverse().unwrap();
        assert_close(found.0.packed(), directions.component_mul(&weighted).column_sum().as_slice(), 1e-11);
        assert_close(found.1.to_matrix().unwrap().as_slice(), directions.as_slice(), 1e-11);
        assert_close(&[found.2], &[p as f64], 1e-11);
    }
}

#[test]
fn a_callback_fills_its_tensors_by_name() {
    let (n, p) = (1234, 4);
    let (x, w) = (matrix(1, n, p), matrix(2, n, 1).map(f64::exp));
    let named = hat::data::Sizes { p }.generated(n, |rows, mut block| {
        block.w.line(0).copy_from_slice(&w.as_slice()[rows.clone()]);
        for (line, column) in block.x.lines().zip(x.as_slice().chunks(n)) {
            line.copy_from_slice(&column[rows.clone()]);
        }
    });
    let run = |data: &Rows| hat(&mut Workspace::new(), hat::Inputs { data }).unwrap().leverage.clone();
    assert_eq!(run(&named.rows()), run(&Rows::new(n).matrix(&x).scalars(w.as_slice())));
}

contractions! {
    rows r: data;
    groups g: units of data;
    tensor x[data, p];
    tensor v[units];
    tensor M[p, p];
    let s[g,i] = sum(r in g, x[r,i]);
    fn clustered {
        size[g] = sum(r in g, 1);
        meat[i,j]: symmetric = mean(g, v[g] * s[g,i] * s[g,j]);
        mixed = mean(g, sum(r in g, x[r,i] * x[r,j] * x[r,k]) * s[g,k] * M[i,j]);
        plain = mean(r, x[r,i] * x[r,i]);
    }
}

#[test]
fn rows_are_summed_within_groups_of_any_sizes() {
    let (p, m) = (6, &random(3, &[6, 6], Symmetry::NONE));
    let many: Vec<usize> = (0..9_000).map(|group| group * group % 11).collect();
    for sizes in [&[1][..], &[0, 3, 0, 1_500, 2, 0], &[9_000, 1, 20_000, 0, 7_000, 12_000, 0], &many] {
        let ends: Vec<usize> = (sizes.iter())
            .scan(0, |end, size| {
                *end += size;
                Some(*end)
            })
            .collect();
        let (n, groups) = (ends[ends.len() - 1], ends.len());
        let (x, v) = (matrix(1, n, p), matrix(2, groups, 1));
        let run = || {
            let (data, units) = (&Rows::new(n).matrix(&x), &Rows::groups(&ends).scalars(v.as_slice()));
            let workspace = &mut Workspace::new();
            let found = clustered(workspace, clustered::Inputs { M: m, data, units }).unwrap();
            (found.size.to_dense(), found.meat.to_dense(), [found.mixed, found.plain])
        };
        let found = on_threads(1, run);
        assert_eq!(found, on_threads(3, run));

        let forms = (&x * m.to_matrix().unwrap()).component_mul(&x).column_sum();
        let (mut meat, mut mixed) = (DMatrix::zeros(p, p), 0.0);
        for (group, (&end, &size)) in ends.iter().zip(sizes).enumerate() {
            let rows = x.rows(end - size, size);
            let score = rows.row_sum();
            meat += score.transpose() * &score * v[group] / groups as f64;
            mixed += (rows * score.transpose()).dot(&forms.rows(end - size, size)) / groups as f64;
        }
        assert!(found.0.iter().zip(sizes).all(|(&found, &size)| found == size as f64));
        assert_close(&found.1, meat.as_slice(), 1e-10);
        assert_close(&found.2, &[mixed, x.norm_squared() / n as f64], 1e-10);
    }
}

#[test]
fn groups_that_do_not_divide_their_rows_are_refused() {
    let (x, m) = (matrix(1, 5, 2), &random(3, &[2, 2], Symmetry::NONE));
    let error = |units: Rows| {
        let inputs =
            clustered::Inputs { M: m, data: &Rows::new(5).matrix(&x), units: &units.scalars(&[1.0; 3]) };
        clustered(&mut Workspace::new(), inputs).unwrap_err().to_string()
    };
    assert_eq!(error(Rows::groups(&[1, 2, 4])), "units ends at row 4, but data has 5 rows");
    assert_eq!(error(Rows::groups(&[3, 2, 5])), "units has group 1 end at row 2, before its start at 3");
    assert_eq!(error(Rows::new(3)), "units groups the rows of data, so it must come from `Rows::groups`");
}
