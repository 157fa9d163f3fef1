//! Third-order tensors of a design with many indicator columns. They are summed in the design's own
//! basis, where a row has few entries, and turned into the whitened frame once. The formula's own
//! rows are dense, and would cost p³/6 steps each.

use super::first_order::FittedRegression;
use super::places::place_of;
use super::sample::Block;
use crate::calculus::derivatives_below;
use crate::formulas::Frame;
use crate::kernels::{count, packed};
use crate::numerics::passes::Pass;
use crate::tensor::{Symmetry, Tensor, TensorError, Workspace};

crate::contractions! {
    tensor axes[p, p];
    tensor full[p, p, p]: symmetric;
    tensor partial[p, p, p]: symmetric(0, 1);

    fn turn_full[i,j,k]: symmetric = full[a,b,c] * axes[a,i] * axes[b,j] * axes[c,k];
    fn turn_partial[i,j,k]: symmetric(0, 1) = partial[a,b,c] * axes[a,i] * axes[b,j] * axes[c,k];
}

impl FittedRegression<'_> {
    /// L3, L21, L111 and T3.
    pub fn sparse_cubic(&self, block: &mut Block, frame: &Frame) -> Result<[Tensor; 4], TensorError> {
        let (sample, p, k) = (&self.sample, self.theta.len(), self.sample.bases.len());
        let (mut full, mut partial) = (vec![[0.0; 3]; count(p, 3)], vec![0.0; count(p, 2) * p]);
        // For each three predictors a ≥ b ≥ c: the weights in the three symmetric tensors, and in L21
        // with the score's slot on c, b and a.
        let mut weights = vec![([0.0; 3], [0.0; 3]); count(k, 3)];
        let mut entries: Vec<(usize, usize, f64)> = Vec::new();
        for rows in Pass::blocks(0..sample.response.len()) {
            self.load(block, rows);
            self.expectations.load_higher(sample.model, block);
            for row in 0..block.range.len() {
                let (own, share) = (|place: usize| block.derivatives[place][row], block.share[row]);
                for ((_, (a, b)), c) in sample.pairs().flat_map(|pair| (0..=pair.1.1).map(move |c| (pair, c)))
                {
                    let (place, mixed) =
                        (packed([a, b, c]), |i, j, score: usize| own(place_of(k, [i, j])) * own(1 + score));
                    let symmetric = [
                        own(derivatives_below(3, k) + place),
                        own(1 + a) * own(1 + b) * own(1 + c),
                        block.expected[place][row],
                    ];
                    weights[place] = (symmetric, [mixed(a, b, c), mixed(a, c, b), mixed(b, c, a)]);
                }
                entries.clear();
                for (a, features) in block.features.iter().enumerate() {
                    entries.extend(
                        features.entries(row).map(|(column, value)| (a, sample.starts[a] + column, value)),
                    );
                }
                for (first, &(a, i, x)) in entries.iter().enumerate() {
                    for (second, &(b, j, y)) in entries[..=first].iter().enumerate() {
                        for &(c, l, z) in &entries[..=second] {
                            let (product, (symmetric, mixed)) =
                                (share * x * y * z, weights[packed([a, b, c])]);
                            full[packed([i, j, l])]
                                .iter_mut()
                                .zip(symmetric)
                                .for_each(|(sum, weight)| *sum += product * weight);
                            partial[packed([i, j]) * p + l] += product * mixed[0];
                            partial[packed([i, l]) * p + j] += f64::from(j != l) * product * mixed[1];
                            partial[packed([j, l]) * p + i] += f64::from(i != j) * product * mixed[2];
                        }
                    }
                }
            }
        }

        let (axes, workspace) =
            (&Tensor::from_matrix(frame.directions(), Symmetry::NONE)?, &mut Workspace::new());
        let tensor =
            Tensor::from_packed(&[p; 3], Symmetry::NONE.symmetric(&[0, 1]), &std::mem::take(&mut partial))?;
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
        Ok([turned(0)?, l21, turned(1)?, turned(2)?])
    }
}
