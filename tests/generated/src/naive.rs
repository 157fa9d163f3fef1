//! Random inputs for a case, and its value by one loop over all indices of each term.

use std::collections::BTreeMap;

use nalgebra::DMatrix;
use pncrit::tensor::{Real, Rows, Symmetry, Tensor, Workspace};
use rand::prelude::*;

use crate::case::{Case, FIXED_SIZE, Structure, counts_rows};

/// Values of p, q, n and m: empty, single, below a register, across registers, tiles and blocks.
const SIZES: [[usize; 4]; 8] = [
    [0, 2, 3, 1],
    [1, 1, 1, 2],
    [2, 0, 17, 5],
    [3, 4, 600, 3],
    [5, 9, 7, 190],
    [9, 2, 20, 4],
    [26, 3, 5, 2],
    [300, 13, 3, 2],
];
/// Sizes at which the naive loops would take more steps than this are left out.
const MAX_STEPS: f64 = 1.5e6;

type Sizes = BTreeMap<char, usize>;

/// The inputs of a case as the generated code takes them.
pub struct Given<'a, T: Real> {
    case: &'a Case,
    sizes: &'a Sizes,
    pub tensors: Vec<Tensor<T>>,
}

impl<T: Real> Given<'_, T> {
    pub fn rows(&self, size: char) -> Rows<'_, T> {
        let own =
            self.case.tensors.iter().zip(&self.tensors).filter(|((sizes, _), _)| sizes.starts_with(size));
        own.fold(Rows::new(self.sizes[&size]), |rows, (_, tensor)| {
            rows.row_major(&tensor.sizes()[1..], tensor.packed())
        })
    }
}

fn unflatten(mut offset: usize, sizes: &[usize]) -> Vec<usize> {
    let mut index = vec![0; sizes.len()];
    for (at, size) in index.iter_mut().zip(sizes).rev() {
        (*at, offset) = (offset % size, offset / size);
    }
    index
}

/// All entries, row-major. Each is drawn from the least index that the structure makes it equal to.
fn dense(rng: &mut StdRng, sizes: &[usize], structure: &Structure, earlier: &[Vec<f64>]) -> Vec<f64> {
    if let Structure::Inverse(of) = structure {
        return DMatrix::from_column_slice(sizes[0], sizes[0], &earlier[*of])
            .try_inverse()
            .expect("dominant diagonal")
            .as_slice()
            .into();
    }
    let draws: Vec<f64> =
        (0..sizes.iter().product()).map(|_| f64::from(rng.random_range(-1.0_f32..1.0))).collect();
    let entry = |offset: usize| {
        let mut index = unflatten(offset, sizes);
        let mut sort = |group: &[usize]| {
            let mut values: Vec<usize> = group.iter().map(|&slot| index[slot]).collect();
            values.sort_unstable();
            group.iter().zip(values).for_each(|(&slot, value)| index[slot] = value);
        };
        match structure {
            Structure::Groups(groups) => groups.iter().for_each(|group| sort(group)),
            Structure::Exchange(true) => [[0, 1], [2, 3]].iter().for_each(|pair| sort(pair)),
            _ => {}
        }
        if matches!(structure, Structure::Exchange(_)) && index[2..] < index[..2] {
            index.rotate_left(2);
        }
        let draw = draws[index.iter().zip(sizes).fold(0, |offset, (at, size)| offset * size + at)];
        // Square matrices get a dominant diagonal, so that any of them can be inverted.
        match (structure, &index[..]) {
            (Structure::Identity, [i, j]) => f64::from(i == j),
            (Structure::Diagonal, [i, j]) if i != j => 0.0,
            (_, [i, j]) if i == j && sizes[0] == sizes[1] => f64::from((draw + 1.0 + sizes[0] as f64) as f32),
            _ => draw,
        }
    };
    (0..draws.len()).map(entry).collect()
}

fn packed<T: Real>(sizes: &[usize], structure: &Structure, dense: &[f64]) -> Tensor<T> {
    let entries: Vec<T> = dense.iter().map(|&entry| T::of(entry)).collect();
    let pairs = Symmetry::NONE.symmetric(&[0, 1]).symmetric(&[2, 3]);
    let symmetry = match structure {
        Structure::Diagonal => {
            return Tensor::from_fn(&sizes[..1], Symmetry::NONE, |at| entries[at[0] * (sizes[0] + 1)])
                .unwrap();
        }
        Structure::Groups(groups) => {
            groups.iter().fold(Symmetry::NONE, |symmetry, group| symmetry.symmetric(group))
        }
        Structure::Exchange(symmetric) => {
            if *symmetric { pairs } else { Symmetry::NONE }.exchange([0, 1], [2, 3])
        }
        _ => Symmetry::NONE,
    };
    Tensor::from_dense(sizes, symmetry, &entries).unwrap()
}

/// The value of each entry of the output, with the sum of the magnitudes that went into it.
fn evaluate(case: &Case, sizes: &Sizes, dense: &[Vec<f64>]) -> Vec<(f64, f64)> {
    let free: Vec<(char, char)> =
        case.indices(&case.terms[0]).into_iter().filter(|(index, _)| case.output.contains(*index)).collect();
    let extent = |index: char| {
        sizes[&free.iter().find(|(other, _)| *other == index).expect("the first term has it").1]
    };
    let mut result = vec![(0.0, 0.0); case.output.chars().map(extent).product()];
    for term @ ((numerator, denominator), factors) in &case.terms {
        let indices: BTreeMap<char, char> = case.indices(term).into_iter().chain(free.clone()).collect();
        let extents: Vec<usize> = indices.values().map(|size| sizes[size]).collect();
        let rows: usize =
            indices.values().filter(|&&size| counts_rows(size)).map(|size| sizes[size]).product();
        let positions = |letters: &str| {
            letters.chars().map(|letter| indices.keys().position(|&index| index == letter).unwrap()).collect()
        };
        let slots: Vec<Vec<usize>> = factors
            .iter()
            .map(|(_, letters)| letters)
            .chain([&case.output])
            .map(|letters| positions(letters))
            .collect();
        for step in 0..extents.iter().product() {
            let values = unflatten(step, &extents);
            let offset =
                |slots: &[usize]| slots.iter().fold(0, |offset, &at| offset * extents[at] + values[at]);
            let product: f64 = factors
                .iter()
                .zip(&slots)
                .map(|((tensor, _), slots)| dense[*tensor][offset(slots)])
                .product();
            let value = product * *numerator as f64 / *denominator as f64 / rows as f64;
            let (sum, magnitude) = &mut result[offset(&slots[factors.len()])];
            (*sum, *magnitude) = (*sum + value, *magnitude + value.abs());
        }
    }
    result
}

/// Runs generated code on a case's inputs, and returns all entries of its output.
type Generated<'a, T> = dyn FnMut(&mut Workspace<T>, &Given<T>) -> Vec<T> + 'a;

/// One workspace serves all the sizes, and each call is repeated, so stale memory would show.
pub fn compare<T: Real>(case: &Case, generated: &mut Generated<T>) {
    let (mut workspace, mut rng, mut compared) = (Workspace::new(), StdRng::seed_from_u64(1), 0);
    for [p, q, n, m] in SIZES {
        let sizes: Sizes = [('p', p), ('q', q), ('n', n), ('m', m), ('d', FIXED_SIZE)].into();
        let count = |letters: &mut dyn Iterator<Item = char>| {
            letters.map(|size| sizes[&size] as f64).product::<f64>()
        };
        let free =
            || case.indices(&case.terms[0]).into_iter().filter(|(index, _)| case.output.contains(*index));
        let steps = |term| {
            count(&mut case.indices(term).into_iter().chain(free()).collect::<BTreeMap<_, _>>().into_values())
        };
        let entries = case.tensors.iter().map(|(letters, _)| 10.0 * count(&mut letters.chars()));
        if case.terms.iter().map(steps).chain(entries).sum::<f64>() > MAX_STEPS {
            continue;
        }
        let (mut all, mut tensors) = (Vec::new(), Vec::new());
        for (letters, structure) in &case.tensors {
            let shape: Vec<usize> = letters.chars().map(|size| sizes[&size]).collect();
            all.push(dense(&mut rng, &shape, structure, &all));
            tensors.push(packed(&shape, structure, &all[all.len() - 1]));
        }
        let (expected, given) = (evaluate(case, &sizes, &all), Given { case, sizes: &sizes, tensors });
        let found = generated(&mut workspace, &given);
        assert_eq!(found, generated(&mut workspace, &given), "a second call differs at {sizes:?}");
        assert_eq!(found.len(), expected.len(), "at {sizes:?}");
        let tolerance = 200.0
            * T::epsilon().widen()
            * expected.iter().fold(0.0, |most: f64, (_, magnitude)| most.max(*magnitude));
        for (at, (found, (expected, _))) in found.iter().zip(&expected).enumerate() {
            assert!(
                (found.widen() - expected).abs() <= tolerance,
                "entry {at} is {found}, not {expected}, at {sizes:?} in {case:?}"
            );
        }
        compared += 1;
    }
    assert!(compared >= 3, "too few sizes were compared");
}
