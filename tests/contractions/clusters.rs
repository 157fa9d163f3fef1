//! Theorem 1's binding for clusters, against its dense tensors summed by hand.

use std::ops::Range;

use pncrit::expansion::theorem1::terms;
use pncrit::expansion::theorem1::terms::clustered;
use pncrit::tensor::{Rows, Symmetry, Tensor, Workspace};

use crate::{assert_close, positive, random};

const P: usize = 4;
const ENDS: [usize; 6] = [1, 1, 4, 530, 537, 560];
const N: usize = ENDS[ENDS.len() - 1];
const SCALE: f64 = ENDS.len() as f64 / N as f64;

/// The inputs besides the rows' derivatives.
struct Shared {
    variances: Tensor,
    expected: Tensor,
    frequency: Vec<f64>,
}

fn shared(expected: Tensor) -> Shared {
    let noise = random(2, &[N], Symmetry::NONE).to_dense();
    let total: f64 = noise.iter().map(|noise| noise.exp()).sum();
    let frequency = noise.iter().map(|noise| noise.exp() * N as f64 / total).collect();
    Shared { variances: Tensor::from_vector(&[0.5, 1.0, 2.0, 1.5]).unwrap(), expected, frequency }
}

fn full(order: usize, entry: impl FnMut(&[usize]) -> f64) -> Tensor {
    Tensor::from_fn(&vec![P; order], Symmetry::full(order), entry).unwrap()
}

fn identity() -> Tensor {
    full(2, |at| f64::from(at[0] == at[1]))
}

/// A tensor over the rows that is symmetric in its `order` other slots.
fn per_row(seed: u64, size: usize, order: usize) -> Tensor {
    random(seed, &[vec![N], vec![size; order]].concat(), Symmetry::NONE.symmetric(&Vec::from_iter(1..=order)))
}

fn entry(tensor: &Tensor, row: usize, at: &[usize]) -> f64 {
    tensor.get(&[&[row], at].concat()).unwrap()
}

fn with<'a>(rows: Rows<'a>, tensor: &'a Tensor) -> Rows<'a> {
    rows.row_major(&tensor.sizes()[1..], tensor.packed())
}

/// Every index of `order` slots of this size.
fn indices(size: usize, order: u32) -> impl Iterator<Item = Vec<usize>> {
    (0..size.pow(order)).map(move |at| (0..order).map(|slot| at / size.pow(slot) % size).collect())
}

impl Shared {
    fn sum(&self, rows: Range<usize>, value: impl Fn(usize) -> f64) -> f64 {
        rows.map(|row| self.frequency[row] * value(row)).sum()
    }

    fn mean(&self, order: usize, value: impl Fn(usize, &[usize]) -> f64) -> Tensor {
        full(order, |at| self.sum(0..N, |row| value(row, at)) / N as f64)
    }

    /// c2, where `derivative` gives those of a row's ℓ up to the third.
    fn by_hand(&self, derivative: impl Fn(usize, &[usize]) -> f64, [l4, t3, t4]: [&Tensor; 3]) -> f64 {
        let of_cluster = |cluster: usize| {
            let rows = ENDS[..cluster].last().copied().unwrap_or(0)..ENDS[cluster];
            [1, 2, 3].map(|order| full(order, |at| SCALE * self.sum(rows.clone(), |row| derivative(row, at))))
        };
        let clusters = Vec::from_fn(ENDS.len(), of_cluster);
        let moment = |orders: &[usize], symmetry| {
            let product = |cluster: &[Tensor; 3], mut at: &[usize]| -> f64 {
                orders
                    .iter()
                    .map(|&order| cluster[order - 1].get(at.split_off(..order).unwrap()).unwrap())
                    .product()
            };
            let mean = |at: &[usize]| {
                clusters.iter().map(|cluster| product(cluster, at)).sum::<f64>() / ENDS.len() as f64
            };
            Tensor::from_fn(&vec![P; orders.iter().sum()], symmetry, mean).unwrap()
        };
        let pairs = Symmetry::full(2).symmetric(&[2, 3]);
        let inputs = terms::Inputs {
            G: &full(2, |at| f64::from(at[0] == at[1]) * self.variances.packed()[at[0]]),
            Gt: &identity(),
            Gs: &self.expected,
            L3: &moment(&[3], Symmetry::full(3)),
            L21: &moment(&[2, 1], Symmetry::full(2)),
            L111: &moment(&[1, 1, 1], Symmetry::full(3)),
            L4: l4,
            L31: &moment(&[3, 1], Symmetry::full(3)),
            L22: &moment(&[2, 2], pairs.exchange([0, 1], [2, 3])),
            L211: &moment(&[2, 1, 1], pairs),
            T3: t3,
            T4: t4,
        };
        terms(&mut Workspace::new(), inputs).unwrap().c2
    }
}

#[test]
fn a_regression_with_two_predictors() {
    let (shared, q, m) = (shared(positive(1, P)), 2, 2);
    let (z, rest, w) =
        (per_row(3, P, 1), random(4, &[N, q, m], Symmetry::NONE), random(5, &[m, P], Symmetry::NONE));
    let own = [1, 2, 3, 4].map(|order| per_row(5 + order as u64, q, order));
    let (t4, t3, first) = (per_row(10, q, 4), per_row(11, q, 3), [1.0, 0.0]);
    let gradient = |at: &[usize]| {
        let others = (0..m).map(|c| entry(&rest, at[0], &[at[1], c]) * w.get(&[c, at[2]]).unwrap());
        first[at[1]] * entry(&z, at[0], &at[2..]) + others.sum::<f64>()
    };
    let gradients = Tensor::from_fn(&[N, q, P], Symmetry::NONE, gradient).unwrap();
    let chain = |tensor: &Tensor, row: usize, at: &[usize]| -> f64 {
        let term = |by: Vec<usize>| {
            by.iter().zip(at).fold(entry(tensor, row, &by), |product, (a, i)| {
                product * gradients.packed()[(row * q + a) * P + i]
            })
        };
        indices(q, at.len() as u32).map(term).sum()
    };
    let means = [(&own[3], 4), (&t3, 3), (&t4, 4)]
        .map(|(tensor, order)| shared.mean(order, |row, at| chain(tensor, row, at)));
    let expected = shared.by_hand(|row, at| chain(&own[at.len() - 1], row, at), means.each_ref());

    let data = &[&z, &rest]
        .into_iter()
        .chain(&own)
        .chain([&t4, &t3])
        .fold(Rows::new(N).scalars(&shared.frequency), with);
    let (clusters, Shared { variances, expected: information, .. }) = (&Rows::groups(&ENDS), &shared);
    let inputs = clustered::Inputs {
        G: variances,
        Gs: information,
        first: &first,
        W: &w,
        scale: SCALE,
        data,
        units: clusters,
    };
    assert_close(&[clustered(&mut Workspace::new(), inputs).unwrap().c2], &[expected], 1e-12);
}
