//! The kernels against plain loops, in every instruction set that this processor has.

use std::cell::Cell;

use approx::assert_abs_diff_eq;
use pulp::Arch;

use super::*;
use crate::__simd as simd;

thread_local! {
    pub static CHOSEN: Cell<Option<Arch>> = const { Cell::new(None) };
}

fn for_each_set_and_size(test: impl Fn(usize)) {
    #[cfg(target_arch = "x86_64")]
    let narrower = pulp::x86::V3::try_new().map(Arch::V3);
    #[cfg(not(target_arch = "x86_64"))]
    let narrower = None;
    for set in [Arch::new(), Arch::Scalar].into_iter().chain(narrower) {
        CHOSEN.set(Some(set));
        [1, 2, 3, 5, 8, 9, 13, 17, 27].into_iter().for_each(&test);
    }
}

fn entries(len: usize, seed: f64) -> Vec<f64> {
    (0..len).map(|at| (seed * (at * at + 1) as f64).sin()).collect()
}

fn triples(p: usize) -> impl Iterator<Item = [usize; 3]> {
    (0..p).flat_map(|i| (0..=i).flat_map(move |j| (0..=j).map(move |k| [i, j, k])))
}

#[test]
fn a_product_of_packed_operands() {
    for_each_set_and_size(|p| {
        let (left, right) = (entries(count(p, 3), 1.0), entries(p * p, 2.0));
        let mut result = vec![1.0; count(p, 3)];
        Kernels::default().product(0, "(i j l), l k -> (i j k)", &[p; 4]).add(
            &mut result,
            2.0,
            &left,
            &right,
        );
        for (found, [i, j, k]) in result.into_iter().zip(triples(p)) {
            let sum: f64 = (0..p).map(|l| left[unordered([i, j, l])] * right[l * p + k]).sum();
            assert_abs_diff_eq!(found, 1.0 + 2.0 * sum, epsilon = 1e-13);
        }
    });
}

#[test]
fn a_batch_of_deep_products_with_a_transposed_operand() {
    for_each_set_and_size(|p| {
        let (batches, depth) = (3, 11 * p);
        let [left, right] = [1.0, 2.0].map(|seed| entries(batches * p * depth, seed));
        let mut result = vec![f64::NAN; batches * p * p];
        let mut kernels = Kernels::default();
        kernels.product(0, "q i j, q k j -> q i k", &[batches, p, depth, p]).set(
            &mut result,
            1.0,
            &left,
            &right,
        );
        for (at, found) in result.into_iter().enumerate() {
            let (row, column) = (at / p, at / (p * p) * p + at % p);
            let sum: f64 = (0..depth).map(|j| left[row * depth + j] * right[column * depth + j]).sum();
            assert_abs_diff_eq!(found, sum, epsilon = 1e-12);
        }
    });
}

#[test]
fn a_third_moment_in_both_precisions() {
    const ROWS: usize = 3 * BLOCK_STEP;
    for_each_set_and_size(|p| {
        let (x, weight) = (entries(p * ROWS, 1.0), entries(ROWS, 2.0));
        for (precision, epsilon) in [(Precision::Full, 1e-13), (Precision::Single, 1e-5)] {
            let mut result = vec![0.0; count(p, 3)];
            Kernels::default()
                .moment(ROWS, precision, Some(&weight), &[&x[..]; 3], &[true; 2])
                .add(&mut result, 1.0);
            for (found, indices) in result.into_iter().zip(triples(p)) {
                let term =
                    |row: usize| weight[row] * indices.iter().map(|i| x[i * ROWS + row]).product::<f64>();
                assert_abs_diff_eq!(found, (0..ROWS).map(term).sum::<f64>(), epsilon = epsilon);
            }
        }
    });
}

#[test]
fn a_line_whose_last_entry_is_tied() {
    for_each_set_and_size(|len| {
        let (x, y) = (entries(len, 1.0), entries(len, 2.0));
        let found = simd!(|lanes| {
            let mut sum = Sum::new(lanes);
            sum.add(len, Ties::NONE, Some(Ties::NONE.then(true)), [&x], [(3.0, [&y[..]])]);
            sum.total()
        });
        let whole: f64 = x.iter().zip(&y).map(|(x, y)| x * y).sum();
        assert_abs_diff_eq!(inner(&x, &y), whole, epsilon = 1e-13);
        assert_abs_diff_eq!(found, 3.0 * (whole - 0.5 * x[len - 1] * y[len - 1]), epsilon = 1e-13);
    });
}

#[test]
fn the_inverse_of_a_positive_definite_matrix() {
    for_each_set_and_size(|p| {
        let (mut matrix, mut inverse) = (entries(count(p, 2), 1.0), vec![0.0; p * p]);
        (0..p).for_each(|i| matrix[packed([i, i])] += 1.0 + p as f64);
        Kernels::default().invert_positive_definite(&mut inverse, "M", &matrix, p).unwrap();
        for (i, j) in (0..p * p).map(|at| (at / p, at % p)) {
            let sum: f64 = (0..p).map(|k| matrix[unordered([i, k])] * inverse[k * p + j]).sum();
            assert_abs_diff_eq!(sum, f64::from(i == j), epsilon = 1e-14);
        }
    });
}
