//! A repeated call allocates nothing, and memory does not grow with the rows.

use pncrit::expansion::{Sample, corollary1, plug_in};
use pncrit::nalgebra::DMatrix;
use pncrit::tensor::{Precision, Rows, Symmetry, Tensor, Workspace};

use crate::{on_threads, positive, random};

fn noise(row: usize, column: usize) -> f64 {
    ((row * 7919 + column * 104_729) as f64).powi(2).sin()
}

#[test]
fn a_repeated_call_allocates_nothing() {
    let p = 13;
    let (g, gt, variances) = (positive(1, p), positive(2, p), Tensor::from_vector(&vec![1.0; p]).unwrap());
    let [k3, k4] = [3, 4].map(|order| random(3, &vec![p; order], Symmetry::full(order)));
    let (matrix, weights) = (DMatrix::from_fn(700, p, noise), vec![1.0; 700]);
    let rows = Rows::new(700).matrix(&matrix).scalars(&weights);
    let workspace = &mut Workspace::new();
    let mut both = || {
        let dense = corollary1::terms::Inputs { G: &g, Gt: &gt, K3: &k3, K3s: &k3, K4s: &k4 };
        corollary1::terms(workspace, dense).unwrap();
        let sampled = corollary1::terms::sampled::Inputs { G: &variances, data: &rows, draws: &rows };
        corollary1::terms::sampled(workspace, sampled).unwrap();
    };
    assert!(allocation_counter::measure(&mut both).count_total > 0);
    assert_eq!(allocation_counter::measure(&mut both).count_total, 0);
}

#[test]
fn memory_is_cubic_in_p_whatever_the_rows() {
    let peak = |p: usize, rows: usize| {
        let fill = |rows: std::ops::Range<usize>, block: &mut [f64], stride: usize| {
            (0..p).for_each(|j| {
                rows.clone().enumerate().for_each(|(r, row)| block[j * stride + r] = noise(row, j))
            });
        };
        let sample = Sample::generated(rows, p, &fill);
        let run = || _ = plug_in(&mut Workspace::new(), sample, sample, Precision::Single).unwrap();
        on_threads(1, || allocation_counter::measure(run).bytes_max)
    };
    assert!(peak(6, 300_000) < peak(6, 3_000) + 50_000);
    assert!(peak(200, 3_000) < 50_000_000);
}
