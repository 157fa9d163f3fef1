//! Random inputs for a case: dense for the naive loops, and as the generated code takes them.

use std::collections::BTreeMap;

use pncrit::tensor::{Input, Pairing, Real, Rows, Sparse, Symmetry, Tensor, View};
use rand::prelude::*;

use crate::case::{Case, Structure};
use crate::naive::{Sizes, flatten, for_each_index, shape};

pub struct Given<'a, T: Real> {
    case: &'a Case,
    sizes: &'a Sizes,
    ends: Vec<usize>,
    /// All the entries of each tensor, row-major.
    pub dense: Vec<Vec<f64>>,
    narrowed: Vec<Vec<T>>,
    pub tensors: Vec<Tensor<T>>,
    pub sparse: BTreeMap<usize, Sparse<T>>,
}

impl<'a, T: Real> Given<'a, T> {
    pub fn new(rng: &mut StdRng, case: &'a Case, sizes: &'a Sizes) -> Self {
        let mut ends: Vec<usize> = (1..sizes[&'g']).map(|_| rng.random_range(0..=sizes[&'n'])).collect();
        ends.push(sizes[&'n']);
        ends.sort_unstable();
        let mut given = Self {
            case,
            sizes,
            ends,
            dense: vec![],
            narrowed: vec![],
            tensors: vec![],
            sparse: BTreeMap::new(),
        };
        for (at, (letters, structure)) in case.tensors.iter().enumerate() {
            let shape = shape(letters, sizes);
            let density = if case.sparse.contains(&at) { 0.3 } else { 1.0 };
            let dense = dense(rng, &shape, structure, &given.ends, density);
            let narrowed: Vec<T> = dense.iter().map(|&entry| T::of(entry)).collect();
            given.tensors.push(packed(&shape, structure, &narrowed));
            given.sparse.extend(case.sparse.contains(&at).then(|| (at, listed(&given.tensors[at]))));
            given.dense.push(dense);
            given.narrowed.push(narrowed);
        }
        given
    }

    pub fn rows(&self, size: char) -> Rows<'_, T> {
        let is_given = |structure: &Structure| !matches!(structure, Structure::Member | Structure::Power(..));
        let own = self
            .case
            .tensors
            .iter()
            .enumerate()
            .filter(|(_, (sizes, structure))| sizes.starts_with(size) && is_given(structure));
        let rows = if size == 'g' { Rows::groups(&self.ends) } else { Rows::new(self.sizes[&size]) };
        own.fold(rows, |rows, (at, _)| match self.sparse.get(&at) {
            Some(sparse) => rows.sparse(sparse),
            None => rows.row_major(&self.tensors[at].sizes()[1..], self.tensors[at].packed()),
        })
    }

    /// Every other tensor is a view of its dense entries, and so is one whose storage the compiler chooses.
    pub fn input(&self, at: usize) -> Box<dyn Input<T> + '_> {
        let (tensor, structure) = (&self.tensors[at], &self.case.tensors[at].1);
        match structure {
            Structure::Diagonal => Box::new(tensor.packed()),
            _ if at.is_multiple_of(2) && !matches!(structure, Structure::Cycles(..)) => Box::new(tensor),
            _ => Box::new(View::new(tensor.sizes(), &self.narrowed[at])),
        }
    }

    pub fn contract(&self, operator: usize, pairings: &[Pairing<T>]) -> T {
        let (shape, mut entries, mut sum) =
            (self.tensors[operator].sizes(), self.dense[operator].iter(), 0.0);
        for_each_index(shape, |index| {
            let entry =
                |pair: &Pairing<T>| pair.matrix[flatten(pair.slots.map(|slot| index[slot]), shape)].widen();
            sum += entries.next().unwrap() * pairings.iter().map(entry).product::<f64>();
        });
        T::of(sum)
    }
}

/// Permutations of the slots that generate a structure's symmetry, each as cycles and a sign.
fn generators(structure: &Structure) -> Vec<(Vec<Vec<usize>>, i64)> {
    match structure {
        Structure::Groups(groups) => groups
            .iter()
            .flat_map(|(group, sign)| group.windows(2).map(|pair| (vec![pair.to_vec()], *sign)))
            .collect(),
        Structure::Exchange(sign) => {
            let within = (*sign != 0).then(|| (vec![vec![0, 1]], *sign));
            within.into_iter().chain([(vec![vec![0, 2], vec![1, 3]], 1)]).collect()
        }
        Structure::Cycles(cycles, sign) => vec![(cycles.clone(), *sign)],
        _ => Vec::new(),
    }
}

/// One number is drawn for each orbit of entries. It is zero if the orbit reaches an entry with both signs.
fn dense(rng: &mut StdRng, shape: &[usize], structure: &Structure, ends: &[usize], density: f64) -> Vec<f64> {
    let (mut entries, generators) = (vec![f64::NAN; shape.iter().product()], generators(structure));
    for_each_index(shape, |index| {
        let (draw, offset) =
            (rng.random_range(-1.0_f32..1.0), |index: &[usize]| flatten(index.iter().copied(), shape));
        if !entries[offset(index)].is_nan() {
            return;
        }
        let value = match (structure, index) {
            _ if !rng.random_bool(density) => 0.0,
            (Structure::Identity, [i, j]) => f32::from(i == j),
            (Structure::Diagonal, [i, j]) if i != j => 0.0,
            (Structure::Member, [group, row]) => f32::from(ends.partition_point(|end| end <= row) == *group),
            // Square matrices get a dominant diagonal, so that any of them can be inverted.
            (_, [i, j]) if i == j && shape[0] == shape[1] => draw + 2.0 + shape[0] as f32,
            _ => draw,
        };
        let (mut orbit, mut next, mut vanishes) = (vec![(index.to_vec(), f64::from(value))], 0, false);
        while let Some((index, value)) = orbit.get(next).cloned() {
            for (cycles, sign) in &generators {
                let mut image = index.clone();
                cycles
                    .iter()
                    .flat_map(|cycle| cycle.windows(2))
                    .for_each(|pair| image.swap(pair[0], pair[1]));
                match orbit.iter().find(|(known, _)| *known == image) {
                    Some((_, known)) => vanishes |= *known != *sign as f64 * value,
                    None => orbit.push((image, *sign as f64 * value)),
                }
            }
            next += 1;
        }
        orbit.iter().for_each(|(index, value)| entries[offset(index)] = if vanishes { 0.0 } else { *value });
    });
    entries
}

fn packed<T: Real>(shape: &[usize], structure: &Structure, dense: &[T]) -> Tensor<T> {
    let grouped = |symmetry: Symmetry, group: &[usize], sign: i64| match sign {
        0 => symmetry,
        1 => symmetry.symmetric(group),
        _ => symmetry.antisymmetric(group),
    };
    let symmetry = match structure {
        Structure::Diagonal => {
            return Tensor::from_fn(&shape[..1], Symmetry::NONE, |at| dense[at[0] * (shape[0] + 1)]).unwrap();
        }
        Structure::Groups(groups) => {
            groups.iter().fold(Symmetry::NONE, |symmetry, (group, sign)| grouped(symmetry, group, *sign))
        }
        Structure::Exchange(sign) => {
            grouped(grouped(Symmetry::NONE, &[0, 1], *sign), &[2, 3], *sign).exchange([0, 1], [2, 3])
        }
        _ => Symmetry::NONE,
    };
    Tensor::from_dense(shape, symmetry, dense).unwrap()
}

/// The stored entries that are not zero.
fn listed<T: Real>(tensor: &Tensor<T>) -> Sparse<T> {
    let mut entries = Vec::new();
    let visit = |index: &[usize]| {
        entries
            .extend(tensor.get(index).filter(|value| !value.is_zero()).map(|value| (index.to_vec(), value)));
        T::zero()
    };
    Tensor::from_fn(tensor.sizes(), tensor.symmetry(), visit).unwrap();
    Sparse::new(tensor.sizes(), tensor.symmetry(), entries).unwrap()
}
