//! The kernels against plain loops, in every instruction set that this processor has.

use std::cell::Cell;

use approx::assert_abs_diff_eq;
use pulp::Arch;

use super::*;
use crate::__simd as simd;

thread_local! {
    pub static CHOSEN: Cell<Option<Arch>> = const { Cell::new(None) };
}

const SIZES: [usize; 9] = [1, 2, 3, 5, 8, 9, 13, 17, 27];

fn for_each_set(test: impl Fn()) {
    #[cfg(target_arch = "x86_64")]
    let narrower = pulp::x86::V3::try_new().map(Arch::V3);
    #[cfg(not(target_arch = "x86_64"))]
    let narrower = None;
    for set in [Arch::new(), Arch::Scalar].into_iter().chain(narrower) {
        CHOSEN.set(Some(set));
        test();
    }
}

fn for_each_set_and_size(test: impl Fn(usize)) {
    for_each_set(|| SIZES.into_iter().for_each(&test));
}

fn entries(len: usize, seed: f64) -> Vec<f64> {
    (0..len).map(|at| (seed * (at * at + 1) as f64).sin()).collect()
}

fn triples(p: usize) -> impl Iterator<Item = [usize; 3]> {
    (0..p).flat_map(|i| (0..=i).flat_map(move |j| (0..=j).map(move |k| [i, j, k])))
}

/// Checks `set` and `add` in both scalars against a sum over every value of every index. An index is
/// one letter, and the sizes are in order of appearance.
fn check_product(layouts: &str, sizes: &[usize]) {
    let mut letters: Vec<char> = Vec::new();
    let mut index = |letter: char| {
        letters.extend((!letters.contains(&letter)).then_some(letter));
        letters.iter().position(|&known| known == letter).unwrap()
    };
    let tensors: Vec<Vec<Vec<usize>>> = layouts
        .split([',', '>'])
        .map(|tensor| {
            let (mut groups, mut open) = (Vec::new(), false);
            for letter in tensor.chars() {
                groups.extend((!open && (letter == '(' || letter.is_alphabetic())).then(Vec::new));
                open = (open || letter == '(') && letter != ')';
                if letter.is_alphabetic() {
                    groups.last_mut().unwrap().push(index(letter));
                }
            }
            groups
        })
        .collect();
    let stored = |group: &Vec<usize>| count(sizes[group[0]], group.len());
    let [left, right, before] =
        [0, 1, 2].map(|at| entries(tensors[at].iter().map(stored).product(), 1.0 + at as f64));

    let (mut sums, mut values) = (vec![0.0; before.len()], vec![0; sizes.len()]);
    for _ in 0..sizes.iter().product() {
        let offset = |tensor: usize| {
            tensors[tensor].iter().fold(0, |offset, group| {
                let mut own = [0; 4];
                own.iter_mut().zip(group).for_each(|(own, &index)| *own = values[index]);
                offset * stored(group) + unordered(&mut own[..group.len()])
            })
        };
        if tensors[2].iter().all(|group| group.is_sorted_by(|&a, &b| values[a] >= values[b])) {
            sums[offset(2)] += left[offset(0)] * right[offset(1)];
        }
        for (value, size) in values.iter_mut().zip(sizes) {
            *value = (*value + 1) % size;
            if *value > 0 {
                break;
            }
        }
    }

    fn check<T: Real>(layouts: &str, sizes: &[usize], given: [&[f64]; 3], sums: &[f64], tolerance: f64) {
        let [left, right, mut added] = given.map(|all| all.iter().map(|&x| T::of(x)).collect::<Vec<T>>());
        let (mut kernels, mut set) = (Kernels::default(), vec![T::nan(); sums.len()]);
        kernels.product(0, layouts, sizes).set(&mut set, T::one(), &left, &right);
        kernels.product(0, layouts, sizes).add(&mut added, T::of(0.5), &left, &right);
        for (at, sum) in sums.iter().enumerate() {
            let errors = [set[at].widen() - sum, added[at].widen() - given[2][at] - 0.5 * sum];
            assert!(
                errors.iter().all(|error| error.abs() < tolerance),
                "{layouts} at {sizes:?} with {:?}: entry {at} is off by {errors:?}",
                instruction_set()
            );
        }
    }
    for_each_set(|| {
        check::<f64>(layouts, sizes, [&left, &right, &before], &sums, 1e-12);
        check::<f32>(layouts, sizes, [&left, &right, &before], &sums, 5e-4);
    });
}

#[test]
fn products_with_every_remainder_of_a_tile() {
    for rows in (1..=13).chain([31]) {
        for columns in (1..=34).chain([47, 48, 49, 63, 64, 65, 70]) {
            check_product("i j, j k -> i k", &[rows, 5, columns]);
            check_product("j i, k j -> i k", &[3, rows, columns]);
        }
    }
}

#[test]
fn products_of_packed_operands_and_results() {
    for p in SIZES {
        for layouts in [
            "(i j l), l k -> (i j k)",
            "(j i l), l k -> (i j) k",
            "(l i) j, l k -> i (j k)",
            "(k i) l, (l k) j -> (i j)",
            "i (k l), (k l j) -> i j",
            "i l, l (j k) -> i (j k)",
        ] {
            check_product(layouts, &[p; 4]);
        }
        check_product("(j k i), (j k) -> i", &[p; 3]);
    }
}

#[test]
fn batches_of_products() {
    for p in SIZES {
        check_product("q i j, q j k -> q i k", &[5, p, 3, p]);
        check_product("i q j, j q k -> i q k", &[p, 3, 4, p]);
        check_product("q i j, q k j -> q i k", &[3, p, 11 * p, p]);
    }
}

#[test]
fn products_of_several_panels() {
    check_product("i j, j k -> i k", &[7, 300, 611]);
    check_product("i j, j k -> i k", &[19, 259, 1027]);
    check_product("j i, k j -> i k", &[270, 13, 401]);
    check_product("j i, j k -> (i k)", &[40, 290, 290]);
}

#[test]
fn products_whose_lines_lie_a_power_of_two_apart() {
    for depth in [9, 70] {
        check_product("j i, j k -> i k", &[depth, 256, 261]);
        check_product("i j, j k -> i k", &[20, depth, 256]);
    }
    check_product("j q i, q j k -> q i k", &[11, 2, 128, 261]);
}

#[test]
fn products_whose_columns_lie_in_runs() {
    for run in [3, 4, 8, 16, 17] {
        check_product("i j, k j l -> i k l", &[8, 7, 5, run]);
    }
}

#[test]
fn a_packed_operand_with_too_many_offsets_to_keep() {
    check_product("(i j l), l k -> (i j) k", &[162, 162, 162, 1]);
}

#[test]
fn a_tensor_times_itself_is_as_times_its_copy() {
    let (depth, width) = (259, 7 * 43);
    let x = entries(depth * width, 1.0);
    for_each_set(|| {
        for (layouts, sizes) in [
            ("q i a, q j b -> i a j b", &[depth, 7, 43, 7, 43][..]),
            ("q i a, q j b -> a i j b", &[depth, 7, 43, 7, 43]),
            ("i q, j q -> i j", &[width, depth, width]),
            ("i q, q j -> i j", &[width, depth, width]),
        ] {
            let [own, copied] = [&x, &x.clone()].map(|right| {
                let mut result = vec![f64::NAN; width * width];
                Kernels::default().product(0, layouts, sizes).set(&mut result, 0.5, &x, right);
                result
            });
            assert!(own == copied, "{layouts}");
        }
    });
}

#[test]
fn empty_products() {
    for sizes in [[0, 3, 4], [3, 0, 4], [3, 4, 0]] {
        check_product("i j, j k -> i k", &sizes);
    }
}

#[test]
fn no_digit_of_a_product_depends_on_the_threads() {
    // The first is shared by rows, and the others by blocks, packed and in place.
    for sizes @ [batches, rows, depth, columns] in [[1, 200, 301, 75], [1, 20, 301, 5001], [90, 24, 60, 37]] {
        let (left, right) = (entries(batches * rows * depth, 1.0), entries(batches * depth * columns, 2.0));
        let [alone, shared] = [1, 3].map(|threads| {
            let mut result = vec![f64::NAN; batches * rows * columns];
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let mut kernels = Kernels::default();
                kernels.product(0, "q i j, q j k -> q i k", &sizes).set(&mut result, 1.0, &left, &right);
            });
            result
        });
        assert!(alone == shared, "at {sizes:?}");
    }
}

#[test]
fn moments_with_and_without_symmetry_and_weights() {
    const ROWS: usize = 2 * BLOCK_STEP;
    for_each_set_and_size(|p| {
        let ([x, y], weight) = ([1.0, 3.0].map(|seed| entries(p * ROWS, seed)), entries(ROWS, 2.0));
        let cases: [(&[&[f64]], &[bool]); 5] = [
            (&[&x, &x], &[true]),
            (&[&x, &y], &[false]),
            (&[&x, &x, &y], &[true, false]),
            (&[&y, &x, &x], &[false, true]),
            (&[&x, &y, &x], &[false, false]),
        ];
        for ((vectors, packed), weight) in
            cases.into_iter().flat_map(|case| [(case, None), (case, Some(&weight[..]))])
        {
            let order = vectors.len() as u32;
            let expected: Vec<f64> = (0..p.pow(order))
                .map(|at| (0..order).rev().map(|place| at / p.pow(place) % p).collect::<Vec<_>>())
                .filter(|index| {
                    index.windows(2).zip(packed).all(|(pair, packed)| !packed || pair[0] >= pair[1])
                })
                .map(|index| {
                    let factors =
                        |row: usize| vectors.iter().zip(&index).map(move |(x, i)| x[i * ROWS + row]);
                    (0..ROWS).map(|row| weight.map_or(1.0, |w| w[row]) * factors(row).product::<f64>()).sum()
                })
                .collect();
            let mut result = vec![1.0; expected.len()];
            Kernels::default().moment(ROWS, Precision::Full, weight, vectors, packed).add(&mut result, 2.0);
            for (found, sum) in result.into_iter().zip(expected) {
                assert_abs_diff_eq!(found, 1.0 + 2.0 * sum, epsilon = 1e-13);
            }
        }
    });
}

#[test]
fn an_update_stops_at_the_end_of_its_line() {
    for_each_set(|| {
        for len in 0..40 {
            let (x, mut y) = (entries(len, 1.0), [1.0; 48]);
            let (narrow_x, mut narrow_y) = (x.iter().map(|&x| x as f32).collect::<Vec<_>>(), [1.0; 48]);
            axpy(2.0, &x, &mut y[..len]);
            axpy(2.0, &narrow_x, &mut narrow_y[..len]);
            for (at, (found, narrow)) in y.into_iter().zip(narrow_y).enumerate() {
                assert_eq!(found, 1.0 + 2.0 * x.get(at).unwrap_or(&0.0));
                assert_abs_diff_eq!(narrow, found as f32, epsilon = 1e-6);
            }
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
