//! Fitting a model again and again, to resamples of one population, without allocating.

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::kernels::inner;
use crate::numerics::newton::{Newton, Objective, Stall, Taylor};
use crate::numerics::random::{Random, RowSampler, stream};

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

    /// If the last replicate had no estimate, the change of parameters that its rows did not pin down.
    fn culprit(&self) -> Option<Vec<f64>> {
        None
    }

    /// The evaluations of the likelihood so far.
    fn evaluations(&self) -> u64 {
        0
    }

    /// Runs consecutive replicates of a seed, from a first index on. Each one's outcome depends only on its index.
    fn replicates(
        &mut self,
        rows: &RowSampler,
        n: usize,
        (seed, first): (u64, u64),
        outcomes: &mut [Outcome],
    ) {
        for (outcome, index) in outcomes.iter_mut().zip(first..) {
            *outcome = self.replicate(rows, n, &mut stream(seed, index));
        }
    }
}

/// A model fitted to a whole population, ready to be refitted.
pub(crate) trait Population: Sync {
    /// Makes one thread's buffers. A loss that is a mean over more than `loss_rows` rows may be estimated.
    fn refit(&self, loss_rows: usize) -> Box<dyn Refit + '_>;

    /// Roughly the nanoseconds that one replicate of `n` units takes, with [`USUAL_EVALUATIONS`]. It decides how many are affordable,
    /// which a clock cannot do without changing the result.
    fn cost(&self, n: usize) -> f64;

    /// The term that plays the largest part in a change of the parameters, where the model has terms.
    fn blame(&self, _change: &[f64]) -> Option<String> {
        None
    }
}

/// The evaluations of the likelihood in an easy refit. One that fails can take hundreds.
pub(crate) const USUAL_EVALUATIONS: f64 = 6.0;

/// The decrement at which to take a last step. The estimate is then off by about as much, which moves
/// n² times the loss by about 10⁻⁴.
pub(crate) fn tolerance(n: usize) -> f64 {
    (1e-4 / (n as f64 * (n as f64).sqrt())).clamp(Newton::EXACT, 1e-7)
}

/// What only the model knows of a resample: its mean log-likelihood, and the divergence of its estimate.
pub(crate) trait Resample: Objective {
    /// Takes `count` units of the population as the present sample.
    fn draw(&mut self, sampler: &RowSampler, count: usize, random: &mut Random);

    /// Takes `count` rows that count alike, for the loss. With 0 it takes them all, with their weights.
    fn draw_rows(&mut self, sampler: &RowSampler, count: usize, random: &mut Random) {
        self.draw(sampler, count, random);
    }

    /// The mean log-likelihood of the present units over the objective, if that is a mean over their rows.
    fn scale(&self) -> f64 {
        1.0
    }

    /// The mean over the present rows of the divergence between the population's estimate and `fit`'s, which
    /// differ by `error`. If `less_quadratic`, each row's divergence is less its own quadratic approximation.
    fn divergence(&mut self, fit: &Newton, error: &[f64], less_quadratic: bool) -> f64;
}

/// The rows over which the divergence is a mean.
#[derive(Clone, Copy)]
pub(crate) enum LossRows<'a> {
    /// None: it depends on the parameters alone.
    Unneeded,
    /// Any one, since they all have the same predictors.
    One,
    All,
    /// Too many. Its quadratic part, from Gs, is still exact, and the small remainder is estimated from
    /// this many rows, drawn afresh.
    Sampled(usize, &'a DMatrix<f64>),
}

impl<'a> LossRows<'a> {
    /// For `rows` that differ in their predictors, of which only so many are `affordable`.
    pub fn among(rows: usize, affordable: usize, information: &'a DMatrix<f64>) -> Self {
        if rows <= affordable { Self::All } else { Self::Sampled(affordable / 2, information) }
    }
}

/// Newton's method from the population's own estimate, and the loss where it ends.
pub(crate) struct Refitter<'a, R> {
    pub resample: R,
    best: &'a [f64],
    /// A Gs A.
    score_weight: &'a DMatrix<f64>,
    loss_rows: LossRows<'a>,
    newton: Newton,
    stall: Option<Stall>,
    start: Start,
    error: Vec<f64>,
}

/// A resample at the population's estimate.
struct Start {
    score: Vec<f64>,
    /// The diagonal of the information.
    curvatures: Vec<f64>,
    /// Those of all resamples so far.
    evaluations: u64,
}

impl<'a, R: Resample> Refitter<'a, R> {
    pub fn new(
        resample: R,
        best: &'a [f64],
        score_weight: &'a DMatrix<f64>,
        loss_rows: LossRows<'a>,
    ) -> Self {
        let (start, newton) =
            (Start { score: best.into(), curvatures: best.into(), evaluations: 0 }, Newton::new(best.into()));
        Self { resample, best, score_weight, loss_rows, newton, stall: None, start, error: best.into() }
    }

    /// Fits the `n` rows that have been drawn.
    pub fn fit(&mut self, sampler: &RowSampler, n: usize, random: &mut Random) -> Outcome {
        self.newton.theta.copy_from_slice(self.best);
        let mut watched =
            Watched { objective: &mut self.resample, start: &mut self.start, has_started: false };
        self.stall = self.newton.maximise(&mut watched, tolerance(n)).err();
        let loss = match self.stall {
            None => {
                Some(self.loss(sampler, random)).filter(|loss| loss.is_finite()).ok_or(Failure::NoDivergence)
            }
            Some(Stall::Receding) => Err(Failure::Separation),
            Some(Stall::Flat) => Err(Failure::Singular),
            Some(Stall::BadStart | Stall::Blocked | Stall::Exhausted) => Err(Failure::NoMaximum),
        };
        Outcome {
            quadratic: self.resample.scale().powi(2) * half_form(self.score_weight, &self.start.score),
            loss,
        }
    }

    fn loss(&mut self, sampler: &RowSampler, random: &mut Random) -> f64 {
        for (error, (estimate, best)) in self.error.iter_mut().zip(self.newton.theta.iter().zip(self.best)) {
            *error = estimate - best;
        }
        let (count, quadratic) = match self.loss_rows {
            LossRows::Unneeded => return self.resample.divergence(&self.newton, &self.error, false),
            LossRows::One => (1, None),
            LossRows::All => (0, None),
            LossRows::Sampled(count, information) => (count, Some(half_form(information, &self.error))),
        };
        self.resample.draw_rows(sampler.of_rows(), count, random);
        self.resample.divergence(&self.newton, &self.error, quadratic.is_some()) + quadratic.unwrap_or(0.0)
    }
}

impl<R: Resample> Refit for Refitter<'_, R> {
    fn replicate(&mut self, sampler: &RowSampler, n: usize, random: &mut Random) -> Outcome {
        self.resample.draw(sampler, n, random);
        self.fit(sampler, n, random)
    }

    fn evaluations(&self) -> u64 {
        self.start.evaluations
    }

    fn culprit(&self) -> Option<Vec<f64>> {
        self.stall.filter(|&stall| stall != Stall::BadStart).map(|stall| self.newton.culprit(stall))
    }
}

/// ½ vᵀ M v.
fn half_form(matrix: &DMatrix<f64>, vector: &[f64]) -> f64 {
    let columns = matrix.as_slice().chunks(vector.len()).zip(vector);
    0.5 * columns.map(|(column, entry)| entry * inner(column, vector)).sum::<f64>()
}

/// Keeps the first score, and stops a scale from shrinking until it fits rounding errors.
struct Watched<'a> {
    objective: &'a mut dyn Objective,
    start: &'a mut Start,
    has_started: bool,
}

impl Objective for Watched<'_> {
    fn evaluate(&mut self, theta: &[f64], out: &mut Taylor) {
        self.objective.evaluate(theta, out);
        let (out, Start { score, curvatures, evaluations }) = (out.parts(), &mut *self.start);
        *evaluations += 1;
        let diagonal = out.information.iter().step_by(theta.len() + 1).map(|entry| entry.abs());
        if !std::mem::replace(&mut self.has_started, true) {
            score.copy_from_slice(out.gradient);
            curvatures.iter_mut().zip(diagonal).for_each(|(first, entry)| *first = entry);
        } else if diagonal.zip(curvatures).any(|(entry, first)| *first > 0.0 && entry > 1e20 * *first) {
            *out.value = f64::NAN;
        }
    }

    fn recedes(&mut self, theta: &[f64], step: &[f64]) -> bool {
        self.objective.recedes(theta, step)
    }
}
