//! Plain Newton steps for a family with one or two parameters, on many samples side by side.

use crate::calculus::{Jet, Need};
use crate::models::family::Family;
use crate::numerics::newton::Taylor;
use crate::numerics::passes::{BLOCK, Lane, across, for_rows, leading};

/// The same for every sample, so that none depends on which others are beside it.
const STEPS: usize = 5;

/// A family with its type erased.
pub(crate) trait Vectorised {
    /// Ψ and its packed derivatives to order 2, at `count` points with one or two coordinates.
    fn log_partitions(&self, count: usize, theta: &[Lane], out: &mut [Lane; 6]);
    fn in_domain(&self, theta: &[f64]) -> bool;
}

impl<M: Family> Vectorised for M {
    fn log_partitions(&self, count: usize, theta: &[Lane], out: &mut [Lane; 6]) {
        fn fill<const P: usize>(model: &impl Family, count: usize, theta: &[Lane; P], out: &mut [Lane; 6]) {
            for_rows!(row in count => {
                let jet = model.differentiable_log_partition(&Jet::<P, 2>::variables(across(theta, row)));
                jet.0.for_each(#[inline(always)] |place, value| out[place][row] = value);
                // The sample is then fitted alone, where its derivatives can be mended.
                if jet.0.is_doubtful(Need::log_partition(2)) {
                    out[0][row] = f64::NAN;
                    out[1][row] = f64::NAN;
                }
            });
        }
        match theta.len() {
            1 => fill::<1>(self, count, leading(theta), out),
            _ => fill::<2>(self, count, leading(theta), out),
        }
    }

    fn in_domain(&self, theta: &[f64]) -> bool {
        Family::in_domain(self, theta)
    }
}

/// One lane for each sample. A single parameter is treated as the first of two.
pub(super) struct SideBySide {
    /// Each sample's mean statistics, less the population's.
    pub scores: [Lane; 2],
    pub theta: [Lane; 2],
    /// Ψ and its packed derivatives.
    derivatives: [Lane; 6],
    decrements: [Lane; STEPS],
    /// The mean log-likelihood after the last step, less that at the population's estimate.
    gain: Lane,
}

impl SideBySide {
    pub fn new() -> Box<Self> {
        let lane = [0.0; BLOCK];
        Box::new(Self {
            scores: [lane; 2],
            theta: [lane; 2],
            derivatives: [lane; 6],
            decrements: [lane; STEPS],
            gain: lane,
        })
    }

    /// `at_best` is Ψ at the population's estimate `best`.
    pub fn solve(&mut self, family: &dyn Vectorised, best: &[f64], at_best: &Taylor, count: usize) {
        let (p, second) = (best.len(), |values: &[f64]| if best.len() == 2 { values[1] } else { 0.0 });
        let [best, mean] = [best, at_best.gradient()].map(|values| [values[0], second(values)]);
        let psi = at_best.value();
        self.theta = best.map(|start| [start; BLOCK]);
        for decrement in &mut self.decrements {
            family.log_partitions(count, &self.theta[..p], &mut self.derivatives);
            if p == 1 {
                self.derivatives[3] = self.derivatives[2];
                (self.derivatives[2], self.derivatives[5]) = ([0.0; BLOCK], [1.0; BLOCK]);
            }
            for_rows!(r in count, at = &self.derivatives, scores = &self.scores, theta = &mut self.theta, gain = &mut self.gain => {
                let residual = [scores[0][r] - (at[1][r] - mean[0]), scores[1][r] - (at[2][r] - mean[1])];
                let slope = at[4][r] / at[3][r];
                let (rest, pivot) = (residual[1] - slope * residual[0], at[5][r] - slope * at[4][r]);
                let (alone, last) = (residual[0] / at[3][r], rest / pivot);
                let is_regular = (at[3][r] > 0.0) & (pivot > 1e-9 * at[5][r]) & (pivot > 0.0);
                decrement[r] = if is_regular { alone * residual[0] + last * rest } else { f64::NAN };
                let rise = (theta[0][r] - best[0]) * (mean[0] + scores[0][r]) + (theta[1][r] - best[1]) * (mean[1] + scores[1][r]);
                gain[r] = rise - (at[0][r] - psi) + 0.5 * decrement[r];
                theta[0][r] += alone - slope * last;
                theta[1][r] += last;
            });
        }
    }

    /// The quadratic term and the gain, if the decrements fell as they do only near a maximum.
    pub fn result(&self, slot: usize, tolerance: f64) -> Option<(f64, f64)> {
        let (first, last) = (self.decrements[0][slot], self.decrements[STEPS - 1][slot]);
        (last <= tolerance.min(1e-5 * first) && self.gain[slot].is_finite())
            .then_some((0.5 * first, self.gain[slot]))
    }
}
