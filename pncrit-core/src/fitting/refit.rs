//! Fitting a model again and again, to resamples of one population, without allocating.

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::newton::{Newton, Objective, Stall};
use super::random::{Random, RowSampler, stream};
use crate::kernels::inner;
use crate::report::Report;

/// Why a replicate has no loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Failure {
    /// Some rows can be predicted perfectly, so the estimate is infinite.
    Separation,
    /// The sample does not determine every parameter, as when a level is missing from it.
    Singular,
    /// The fit found no maximum.
    NoMaximum,
    /// A cell of a table is empty, which makes the forward divergence infinite.
    EmptyCell,
    /// The divergence from the estimate is not finite, or its integral did not converge.
    NoDivergence,
}

impl Failure {
    /// Every cause.
    pub const ALL: [Self; 5] =
        [Self::Separation, Self::Singular, Self::NoMaximum, Self::EmptyCell, Self::NoDivergence];

    /// The cause in a word or two.
    pub fn name(self) -> &'static str {
        match self {
            Self::Separation => "separation",
            Self::Singular => "singular",
            Self::NoMaximum => "no_maximum",
            Self::EmptyCell => "empty_cell",
            Self::NoDivergence => "no_divergence",
        }
    }
}

/// What one replicate gives.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outcome {
    /// The loss to first order: a quadratic in the mean score, whose expectation is exactly c1/n.
    pub quadratic: f64,
    pub loss: Result<f64, Failure>,
}

/// One thread's buffers for drawing a sample of `n` rows, fitting it and measuring the loss.
pub(crate) trait Refit {
    fn replicate(&mut self, rows: &RowSampler, n: usize, random: &mut Random) -> Outcome;

    /// Runs consecutive replicates of a seed, from a first index on. Each one's outcome depends only on its index.
    fn replicates(&mut self, rows: &RowSampler, n: usize, streams: (u64, u64), outcomes: &mut [Outcome]) {
        one_by_one(self, rows, n, streams, outcomes);
    }
}

pub(crate) fn one_by_one(
    refit: &mut (impl Refit + ?Sized),
    rows: &RowSampler,
    n: usize,
    (seed, first): (u64, u64),
    outcomes: &mut [Outcome],
) {
    for (outcome, index) in outcomes.iter_mut().zip(first..) {
        *outcome = refit.replicate(rows, n, &mut stream(seed, index));
    }
}

/// A model fitted to a whole population, ready to be refitted.
pub(crate) struct Population<'a> {
    pub report: Report,
    pub rows: RowSampler,
    /// Makes one thread's buffers.
    pub refit: &'a (dyn Fn() -> Box<dyn Refit + 'a> + Sync),
}

/// The decrement at which to take a last step. The estimate is then off by about as much, which moves
/// n² times the loss by about 10⁻⁴.
pub(crate) fn tolerance(n: usize) -> f64 {
    (1e-4 / (n as f64 * (n as f64).sqrt())).clamp(Newton::EXACT, 1e-7)
}

/// Newton's method from the population's own estimate.
pub(crate) struct Refitter<'a> {
    best: &'a [f64],
    /// A Gs A.
    score_weight: &'a DMatrix<f64>,
    pub newton: Newton,
    /// The mean score at the start, and then the diagonal of the information there.
    first: Vec<f64>,
}

impl<'a> Refitter<'a> {
    pub fn new(best: &'a [f64], score_weight: &'a DMatrix<f64>) -> Self {
        Self { best, score_weight, newton: Newton::new(best.to_vec()), first: vec![0.0; 2 * best.len()] }
    }

    /// Fits a sample of `n` rows. The outcome's loss is 0 where there is an estimate.
    pub fn fit(&mut self, objective: &mut dyn Objective, n: usize) -> Outcome {
        self.newton.theta.copy_from_slice(self.best);
        let mut watched = Watched { objective, first: &mut self.first, has_started: false };
        let loss =
            self.newton.maximise(&mut watched, tolerance(n)).map(|()| 0.0).map_err(|stall| match stall {
                Stall::Receding => Failure::Separation,
                Stall::Flat => Failure::Singular,
                Stall::BadStart | Stall::Exhausted => Failure::NoMaximum,
            });
        let score = &self.first[..self.best.len()];
        let terms =
            self.score_weight.as_slice().chunks(score.len()).zip(score).map(|(row, s)| s * inner(row, score));
        Outcome { quadratic: 0.5 * terms.sum::<f64>(), loss }
    }
}

impl Outcome {
    /// Measures the loss, if there is an estimate.
    pub fn measure(self, divergence: impl FnOnce() -> f64) -> Self {
        let finite = |loss: f64| if loss.is_finite() { Ok(loss) } else { Err(Failure::NoDivergence) };
        Self { loss: self.loss.and_then(|_| finite(divergence())), ..self }
    }
}

/// Keeps the first score, and stops a scale from shrinking until it fits rounding errors.
struct Watched<'a> {
    objective: &'a mut dyn Objective,
    first: &'a mut [f64],
    has_started: bool,
}

impl Objective for Watched<'_> {
    fn evaluate(&mut self, theta: &[f64], derivatives: &mut [f64]) {
        self.objective.evaluate(theta, derivatives);
        let p = theta.len();
        let (score, diagonal) = self.first.split_at_mut(p);
        let entry = |j: usize| derivatives[p + j * (p + 1)].abs();
        if !std::mem::replace(&mut self.has_started, true) {
            (0..p).for_each(|j| (score[j], diagonal[j]) = (derivatives[j], entry(j)));
        } else if (0..p).any(|j| diagonal[j] > 0.0 && entry(j) > 1e20 * diagonal[j]) {
            derivatives[p + p * p] = f64::NAN;
        }
    }

    fn recedes(&mut self, theta: &[f64], step: &[f64]) -> bool {
        self.objective.recedes(theta, step)
    }
}
