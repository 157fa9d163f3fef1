//! Replicates of a multinomial, in time that does not grow with n.

use rand_distr::{Binomial, Distribution};

use crate::fit::refit::{Failure, Outcome, Population, Refit};
use crate::formulas::Divergence;
use crate::numerics::random::{Random, RowSampler};

pub(super) struct Table {
    /// For each cell that can occur: its probability, and the same given that no earlier cell occurs.
    cells: Vec<(f64, f64)>,
    direction: Divergence,
}

impl Table {
    pub fn new(counts: &[f64], direction: Divergence) -> Self {
        let total: f64 = counts.iter().sum();
        let mut left = total;
        let cell = |&count: &f64| {
            let given = count / left;
            left -= count;
            (count / total, given)
        };
        Self { cells: counts.iter().filter(|&&count| count > 0.0).map(cell).collect(), direction }
    }
}

impl Population for Table {
    fn refit(&self, _loss_rows: usize) -> Box<dyn Refit + '_> {
        Box::new(self)
    }

    fn cost(&self, _n: usize) -> f64 {
        60.0 * self.cells.len() as f64
    }
}

impl Refit for &Table {
    fn replicate(&mut self, _: &RowSampler, n: usize, random: &mut Random) -> Outcome {
        let (mut left, mut quadratic, mut loss) = (n as u64, 0.0, 0.0);
        for &(probability, given) in &self.cells {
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
