//! Third-order tensors of a design with structure. They are summed in the design's own basis, and turned
//! into the whitened frame once. The formula's own rows are dense, and would cost p³/6 steps each.
//!
//! With many indicator columns a row has few entries. With many predictors on one design, each product
//! of three columns serves every three predictors.

use super::derivatives::tuples;
use super::expectation::Needed;
use super::first_order::FittedRegression;
use super::sample::Block;
use crate::formulas::Frame;
use crate::kernels::{count, packed};
use crate::numerics::passes::{BLOCK, Lane, Lanes, Pass, for_rows};
use crate::tensor::{Symmetry, Tensor, TensorError, Workspace};

crate::contractions! {
    tensor axes[p, p];
    tensor full[p, p, p]: symmetric;
    tensor partial[p, p, p]: symmetric(0, 1);

    fn turn_full[i,j,k]: symmetric = full[a,b,c] * axes[a,i] * axes[b,j] * axes[c,k];
    fn turn_partial[i,j,k]: symmetric(0, 1) = partial[a,b,c] * axes[a,i] * axes[b,j] * axes[c,k];
}

/// Products of columns are made this many at a time, which keeps them in the second-level cache.
const PRODUCTS_AT_ONCE: usize = 128;

/// The tensors in the whitened frame.
pub(super) struct Cubic {
    pub l3: Tensor,
    pub l21: Tensor,
    pub l111: Tensor,
    pub t3: Tensor,
}

/// For three indices i ≥ j ≥ k: L3, L111 and T3, and then L21 with the score's index on k, j and i.
type Entries = [f64; 6];

/// The tensors in the design's basis.
struct Sums {
    p: usize,
    /// L3, L111 and T3, packed.
    full: Vec<[f64; 3]>,
    /// L21.
    partial: Vec<f64>,
}

impl Sums {
    #[inline]
    fn add(&mut self, [i, j, k]: [usize; 3], factor: f64, [l3, l111, t3, on_k, on_j, on_i]: Entries) {
        self.full[packed([i, j, k])].iter_mut().zip([l3, l111, t3]).for_each(|(sum, it)| *sum += factor * it);
        self.partial[packed([i, j]) * self.p + k] += factor * on_k;
        self.partial[packed([i, k]) * self.p + j] += f64::from(j != k) * factor * on_j;
        self.partial[packed([j, k]) * self.p + i] += f64::from(i != j) * factor * on_i;
    }
}

impl FittedRegression<'_> {
    /// Whether a row has so few entries that their products cost less than the formula's.
    pub fn is_sparse(&self) -> bool {
        3 * self.sample.entries() < self.theta.len()
    }

    /// Whether enough predictors share one design for its products to repay their making.
    pub fn shares_products(&self) -> bool {
        self.sample.has_one_basis && self.sample.bases.len() >= 3
    }

    pub fn cubic(&self, block: &mut Block, frame: &Frame) -> Result<Cubic, TensorError> {
        let p = self.theta.len();
        let mut sums = Sums { p, full: vec![[0.0; 3]; count(p, 3)], partial: vec![0.0; count(p, 2) * p] };
        if self.is_sparse() {
            self.sum_sparse(block, &mut sums);
        } else {
            self.sum_shared(block, &mut sums);
        }

        let Sums { full, partial, .. } = sums;
        let (axes, workspace) =
            (&Tensor::from_matrix(frame.directions(), Symmetry::NONE)?, &mut Workspace::new());
        let tensor = Tensor::from_packed(&[p; 3], Symmetry::NONE.symmetric(&[0, 1]), &{ partial })?;
        let l21 =
            turn_partial(&mut Workspace::new(), turn_partial::Inputs { axes, partial: &tensor })?.clone();
        drop(tensor);
        let mut turned = |which: usize| {
            let mut tensor = Tensor::zeros(&[p; 3], Symmetry::full(3))?;
            tensor.update(|entries| {
                entries.iter_mut().zip(&full).for_each(|(entry, sums)| *entry = sums[which])
            });
            turn_full(workspace, turn_full::Inputs { axes, full: &tensor }).cloned()
        };
        Ok(Cubic { l3: turned(0)?, l21, l111: turned(1)?, t3: turned(2)? })
    }

    /// Reads some rows. For each three predictors, writes the lanes of their [`Entries`], times the rows' shares.
    fn load_weights(&self, block: &mut Block, rows: std::ops::Range<usize>, weights: &mut [Lane]) {
        self.load(block, rows);
        self.expectations.load(self.sample.model, block, Needed::Higher);
        let (own, share, scale, one) = (&block.derivatives, &block.share, &block.scale, &[1.0; BLOCK]);
        for ([a, b, c], lanes) in tuples(self.sample.bases.len()).zip(weights.chunks_mut(6)) {
            let factors = [
                [own.of([a, b, c]), one, one],
                [own.of([a]), own.of([b]), own.of([c])],
                [block.expected.third([a, b, c]), one, one],
                [own.of([a, b]), own.of([c]), one],
                [own.of([a, c]), own.of([b]), one],
                [own.of([b, c]), own.of([a]), one],
            ];
            // A sampling weight counts in each factor, and the share has it once.
            let scales = [[one, one], [scale, scale], [one, one], [scale, one], [scale, one], [scale, one]];
            for ((lane, [x, y, z]), [u, v]) in lanes.iter_mut().zip(factors).zip(scales) {
                for_rows!(r in block.count => lane[r] = share[r] * x[r] * y[r] * z[r] * u[r] * v[r]);
            }
        }
    }

    fn sum_sparse(&self, block: &mut Block, sums: &mut Sums) {
        let sample = &self.sample;
        let mut weights = Lanes::new(6 * count(sample.bases.len(), 3));
        let (mut entries, mut of_row): (Vec<(usize, usize, f64)>, Vec<Entries>) = Default::default();
        for rows in Pass::blocks(0..sample.response.len()) {
            self.load_weights(block, rows, &mut weights);
            for row in 0..block.range.len() {
                of_row.clear();
                of_row.extend(
                    weights.as_chunks::<6>().0.iter().map(|lanes| lanes.each_ref().map(|lane| lane[row])),
                );
                entries.clear();
                for (a, features) in block.features.iter().enumerate() {
                    entries.extend(
                        features.entries(row).map(|(column, value)| (a, sample.starts[a] + column, value)),
                    );
                }
                for (first, &(a, i, x)) in entries.iter().enumerate() {
                    for (second, &(b, j, y)) in entries[..=first].iter().enumerate() {
                        for &(c, k, z) in &entries[..=second] {
                            sums.add([i, j, k], x * y * z, of_row[packed([a, b, c])]);
                        }
                    }
                }
            }
        }
    }

    fn sum_shared(&self, block: &mut Block, sums: &mut Sums) {
        let (sample, width) = (&self.sample, self.sample.starts[1]);
        let (mut weights, mut columns) = (Lanes::new(6 * count(sample.bases.len(), 3)), Lanes::new(width));
        let (mut products, triples) = (Lanes::default(), Vec::from_iter(tuples::<3>(width)));
        // For each three columns, the entries of each three predictors.
        let (stride, mut moments) = (weights.len(), vec![0.0; triples.len() * weights.len()]);
        for rows in Pass::blocks(0..sample.response.len()) {
            self.load_weights(block, rows, &mut weights);
            columns.fill([0.0; BLOCK]);
            block.features[0].expand(&mut columns);
            for (triples, moments) in
                triples.chunks(PRODUCTS_AT_ONCE).zip(moments.chunks_mut(PRODUCTS_AT_ONCE * stride))
            {
                for (lane, triple) in products.resize(triples.len()).iter_mut().zip(triples) {
                    let [x, y, z] = triple.map(|column| &columns[column]);
                    for_rows!(r in block.count => lane[r] = x[r] * y[r] * z[r]);
                }
                block.scratch.products.add_moment(
                    block.count,
                    &block.presence,
                    [&products, &weights],
                    moments,
                    stride,
                );
            }
        }
        for indices in tuples::<3>(sums.p) {
            let (predictors, mut columns) =
                (indices.map(|index| index / width), indices.map(|index| index % width));
            columns.sort_unstable_by(|a, b| b.cmp(a));
            sums.add(indices, 1.0, moments[packed(columns) * stride..].as_chunks().0[packed(predictors)]);
        }
    }
}
