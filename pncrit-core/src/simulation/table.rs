//! Replicates of a multinomial, in time that does not grow with n.

use rand_distr::{Binomial, Distribution};

use crate::expansion::Divergence;
use crate::fitting::random::{Random, RowSampler};
use crate::fitting::refit::{Failure, Outcome, Refit};

/// For each cell that can occur: its probability, and the same given that no earlier cell occurs.
pub(super) fn cells(weights: &[f64]) -> Vec<(f64, f64)> {
    let total: f64 = weights.iter().sum();
    let mut left = total;
    let cell = |&weight: &f64| {
        let given = weight / left;
        left -= weight;
        (weight / total, given)
    };
    weights.iter().filter(|&&weight| weight > 0.0).map(cell).collect()
}

pub(super) struct Table<'a> {
    pub cells: &'a [(f64, f64)],
    pub direction: Divergence,
}

impl Refit for Table<'_> {
    fn replicate(&mut self, _: &RowSampler, n: usize, random: &mut Random) -> Outcome {
        let (mut left, mut quadratic, mut loss) = (n as u64, 0.0, 0.0);
        for &(probability, given) in self.cells {
            let count = Binomial::new(left, given).map_or(left, |law| law.sample(random));
            left -= count;
            let excess = count as f64 / n as f64 / probability - 1.0;
            quadratic += 0.5 * probability * excess * excess;
            loss += probability
                * match self.direction {
                    Divergence::Forward => excess - excess.ln_1p(),
                    Divergence::Reverse if count == 0 => 1.0,
                    Divergence::Reverse => (1.0 + excess) * excess.ln_1p() - excess,
                };
        }
        Outcome { quadratic, loss: if loss.is_finite() { Ok(loss) } else { Err(Failure::EmptyCell) } }
    }
}
