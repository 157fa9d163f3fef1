//! Replicates of an exponential family, which need only the mean of the statistics.

use nalgebra::DMatrix;

use super::Family;
use super::estimate::Nearby;
use super::side_by_side::{SideBySide, Vectorised};
use super::solver::{LogPartition, MeanLikelihood};
use crate::Error;
use crate::calculus::{Audit, Need, Tape};
use crate::fit::Sample;
use crate::fit::refit::{LossRows, Outcome, Population, Refit, Refitter, Resample, tolerance};
use crate::fit::sandwich::singular_information;
use crate::formulas::Divergence;
use crate::kernels::inner;
use crate::numerics::cholesky::Cholesky;
use crate::numerics::newton::{Newton, Objective, Taylor, TaylorMut};
use crate::numerics::passes::{BLOCK, across};
use crate::numerics::random::{Random, RowSampler, stream};

/// A family's Ψ with its type erased.
pub(crate) trait ErasedFamily: Sync {
    /// As [`LogPartition::at`]. The tape is left ready for derivatives up to `order`.
    fn at(&self, tape: &mut Tape, order: usize, theta: &[f64], out: TaylorMut<'_>);

    /// As [`LogPartition::check_digits`], for a tape that is inexact.
    fn audit(&self, _theta: &[f64], _has_converged: bool) -> Result<(), usize> {
        Ok(())
    }

    /// Roughly the nanoseconds that `at` takes.
    fn cost(&self, p: usize) -> f64;

    /// The same family in a form that vectorises, if it has one.
    fn vectorised(&self) -> Option<&dyn Vectorised> {
        None
    }
}

impl<M: Family> ErasedFamily for &M {
    fn at(&self, tape: &mut Tape, order: usize, theta: &[f64], out: TaylorMut<'_>) {
        *out.value = f64::NAN;
        if Family::in_domain(*self, theta) {
            *out.value = tape.record_log_partition(
                theta,
                order,
                &|theta| self.differentiable_log_partition(theta),
                out.information,
            );
        }
        if out.value.is_finite() {
            out.gradient.copy_from_slice(tape.gradient());
        }
    }

    fn audit(&self, theta: &[f64], has_converged: bool) -> Result<(), usize> {
        let mut audit = Audit::new(Need::log_partition(4), has_converged);
        audit.add(theta, 1.0, &|theta| self.differentiable_log_partition(theta));
        audit.lost().map_or(Ok(()), Err)
    }

    fn cost(&self, p: usize) -> f64 {
        20.0 * (p as f64).powf(2.3)
    }

    fn vectorised(&self) -> Option<&dyn Vectorised> {
        Some(*self)
    }
}

/// A family with a tape of its own, which is left at the last θ.
pub(crate) struct Taped<'a> {
    pub family: &'a dyn ErasedFamily,
    pub tape: Tape,
    /// The highest derivatives that will be taken from it.
    pub order: usize,
}

impl LogPartition for Taped<'_> {
    fn at(&mut self, theta: &[f64], out: TaylorMut<'_>) {
        self.family.at(&mut self.tape, self.order, theta, out);
    }

    fn check_digits(&self, theta: &[f64], has_converged: bool) -> Result<(), usize> {
        if self.tape.is_inexact() { self.family.audit(theta, has_converged) } else { Ok(()) }
    }
}

/// A family at the population's estimate.
pub(super) struct Projection<'a> {
    family: Box<dyn ErasedFamily + 'a>,
    best: Vec<f64>,
    /// Ψ there.
    at_best: Taylor,
    inverse: DMatrix<f64>,
    /// Each unit's sum of statistics less their mean, as a column.
    statistics: DMatrix<f64>,
    /// Each unit's weight, unless all are 1.
    weights: Option<Vec<f64>>,
    direction: Divergence,
}

impl<'a> Projection<'a> {
    pub fn new(
        (family, best, mut statistics): Nearby<'a>,
        sample: Sample<'_>,
        direction: Divergence,
    ) -> Result<Self, Error> {
        let mut at_best = Taylor::new(best.len());
        family.at(&mut Tape::default(), 2, &best, at_best.parts());
        let inverse = Cholesky::of(at_best.information(), 0.0).map_err(|_| singular_information())?.inverse();
        let weights = sample.grouping.map(|_| sample.unit_sums(|_| 1.0));
        if weights.is_some() {
            let sums = (0..best.len()).flat_map(|j| sample.unit_sums(|row| statistics[(j, row)]));
            statistics = DMatrix::from_row_slice(best.len(), sample.distinct(), &Vec::from_iter(sums));
        }
        Ok(Self { family, best, at_best, inverse, statistics, weights, direction })
    }

    /// The gain in likelihood is the reverse divergence, and the two add up to (θ̂ − θ*)·score.
    fn loss(&self, error: &[f64], score: &[f64], gain: f64) -> f64 {
        if self.direction == Divergence::Reverse { gain } else { inner(error, score) - gain }
    }
}

impl Population for Projection<'_> {
    fn refit(&self, _loss_rows: usize) -> Box<dyn Refit + '_> {
        let sample = Statistics {
            projection: self,
            psi: Taped { family: &*self.family, tape: Tape::default(), order: 2 },
            rows: Vec::new(),
            weight: 1.0,
            score: self.best.clone(),
            mean: self.best.clone(),
        };
        let alone = Refitter::new(sample, &self.best, &self.inverse, LossRows::Unneeded);
        match self.family.vectorised().filter(|_| self.best.len() <= 2 && self.weights.is_none()) {
            Some(family) => Box::new(Batched { family, alone, batch: SideBySide::new() }),
            None => Box::new(alone),
        }
    }

    fn cost(&self, n: usize) -> f64 {
        (n * (2 + self.best.len())) as f64 + 5.0 * self.family.cost(self.best.len())
    }
}

/// The mean statistics of a resample.
struct Statistics<'a> {
    projection: &'a Projection<'a>,
    psi: Taped<'a>,
    rows: Vec<u32>,
    /// The mean weight of its units.
    weight: f64,
    /// `mean` less the population's.
    score: Vec<f64>,
    mean: Vec<f64>,
}

impl Objective for Statistics<'_> {
    fn evaluate(&mut self, theta: &[f64], out: &mut Taylor) {
        let Projection { best, at_best, .. } = self.projection;
        for (mean, (centre, score)) in self.mean.iter_mut().zip(at_best.gradient().iter().zip(&self.score)) {
            *mean = centre + score;
        }
        MeanLikelihood { psi: &mut self.psi, mean: &self.mean, known: (best, at_best) }.evaluate(theta, out);
    }
}

impl Resample for Statistics<'_> {
    fn draw(&mut self, sampler: &RowSampler, n: usize, random: &mut Random) {
        sampler.draw(n, random, &mut self.rows);
        mean_of_rows(self.projection.statistics.as_slice(), &self.rows, &mut self.score);
        if let Some(weights) = &self.projection.weights {
            mean_of_rows(weights, &self.rows, std::slice::from_mut(&mut self.weight));
            self.score.iter_mut().for_each(|score| *score /= self.weight);
        }
    }

    fn scale(&self) -> f64 {
        self.weight
    }

    fn divergence(&mut self, fit: &Newton, error: &[f64], _: bool) -> f64 {
        let Projection { best, at_best, .. } = self.projection;
        self.projection.loss(error, &self.score, fit.maximum - (inner(best, &self.mean) - at_best.value()))
    }
}

/// With one or two parameters a fit is too short to fill the vector units, so many are run side by side.
/// Any that this does not settle is then fitted alone, with all the safeguards.
struct Batched<'a> {
    family: &'a dyn Vectorised,
    alone: Refitter<'a, Statistics<'a>>,
    batch: Box<SideBySide>,
}

impl Refit for Batched<'_> {
    fn replicate(&mut self, sampler: &RowSampler, n: usize, random: &mut Random) -> Outcome {
        self.alone.replicate(sampler, n, random)
    }

    fn evaluations(&self) -> u64 {
        self.alone.evaluations()
    }

    fn replicates(
        &mut self,
        sampler: &RowSampler,
        n: usize,
        (seed, first): (u64, u64),
        outcomes: &mut [Outcome],
    ) {
        let projection = self.alone.resample.projection;
        let (best, p) = (&projection.best, projection.best.len());
        for (outcomes, first) in outcomes.chunks_mut(BLOCK).zip((first..).step_by(BLOCK)) {
            for slot in 0..outcomes.len() {
                self.alone.resample.draw(sampler, n, &mut stream(seed, first + slot as u64));
                (0..p).for_each(|j| self.batch.scores[j][slot] = self.alone.resample.score[j]);
            }
            self.batch.solve(self.family, best, &projection.at_best, outcomes.len());
            for (slot, outcome) in outcomes.iter_mut().enumerate() {
                let (theta, score) = (across(&self.batch.theta, slot), across(&self.batch.scores, slot));
                *outcome = match self.batch.result(slot, tolerance(n)) {
                    Some((quadratic, gain)) if self.family.in_domain(&theta[..p]) => {
                        let error = [theta[0] - best[0], theta[p - 1] - best[p - 1]];
                        Outcome { quadratic, loss: Ok(projection.loss(&error[..p], &score[..p], gain)) }
                    }
                    _ => {
                        self.alone.resample.score.copy_from_slice(&score[..p]);
                        // A family's loss draws no rows, so any stream will do.
                        self.alone.fit(sampler, n, &mut stream(seed, first))
                    }
                };
            }
        }
    }
}

fn mean_of_rows(statistics: &[f64], rows: &[u32], mean: &mut [f64]) {
    /// Four running sums, so that each addition need not wait for the last.
    fn fixed<const P: usize>(statistics: &[[f64; P]], rows: &[u32], total: &mut [f64]) {
        let (mut sums, (fours, rest)) = ([[0.0; P]; 4], rows.as_chunks::<4>());
        let mut add = |rows: &[u32]| {
            for (sum, &row) in sums.iter_mut().zip(rows) {
                sum.iter_mut().zip(&statistics[row as usize]).for_each(|(sum, statistic)| *sum += statistic);
            }
        };
        fours.iter().for_each(|rows| add(rows));
        add(rest);
        (0..P).for_each(|j| total[j] = sums.iter().map(|sum| sum[j]).sum());
    }
    match mean.len() {
        1 => fixed::<1>(statistics.as_chunks().0, rows, mean),
        2 => fixed::<2>(statistics.as_chunks().0, rows, mean),
        p => {
            mean.fill(0.0);
            for &row in rows {
                mean.iter_mut()
                    .zip(&statistics[row as usize * p..])
                    .for_each(|(sum, statistic)| *sum += statistic);
            }
        }
    }
    let share = (rows.len() as f64).recip();
    mean.iter_mut().for_each(|sum| *sum *= share);
}
