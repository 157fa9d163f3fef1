//! Replicates of an exponential family, which need only the mean of the statistics.

use nalgebra::DMatrix;

use super::batch::{SideBySide, Vectorised};
use crate::Error;
use crate::calculus::{Tape, Variable};
use crate::expansion::Divergence;
use crate::family::Family;
use crate::fitting::invert_information;
use crate::fitting::newton::Objective;
use crate::fitting::passes::{BLOCK, across};
use crate::fitting::random::{Random, RowSampler, stream};
use crate::fitting::refit::{Outcome, Refit, Refitter, one_by_one, tolerance};

/// A family's Ψ with its type erased.
pub(super) trait ErasedFamily: Sync {
    /// Writes Ψ′, the lower triangle of Ψ″ and last Ψ, which is NaN outside the domain.
    fn at(&self, tape: &mut Tape, theta: &[f64], out: &mut [f64]);

    /// The same family in a form that vectorises, if it has one.
    fn vectorised(&self) -> Option<&dyn Vectorised> {
        None
    }
}

impl<M: Family> ErasedFamily for M {
    fn at(&self, tape: &mut Tape, theta: &[f64], out: &mut [f64]) {
        let p = theta.len();
        out[p + p * p] = f64::NAN;
        if Family::in_domain(self, theta) {
            out[p + p * p] = tape.record(theta, |theta| self.differentiable_log_partition::<Variable>(theta));
            out[..p].copy_from_slice(tape.gradient());
            tape.hessian(&mut out[p..p + p * p]);
        }
    }

    fn vectorised(&self) -> Option<&dyn Vectorised> {
        Some(self)
    }
}

/// A family at the population's estimate.
pub(super) struct Projection<'a> {
    log_partition: &'a dyn ErasedFamily,
    best: Vec<f64>,
    /// What `log_partition` gives there.
    at_best: Vec<f64>,
    inverse: DMatrix<f64>,
    /// Row by row, less the model's mean.
    statistics: Vec<f64>,
    direction: Divergence,
}

impl<'a> Projection<'a> {
    pub fn new(
        log_partition: &'a dyn ErasedFamily,
        best: Vec<f64>,
        mut statistics: Vec<f64>,
        direction: Divergence,
    ) -> Result<Self, Error> {
        let p = best.len();
        let mut at_best = vec![0.0; p + p * p + 1];
        log_partition.at(&mut Tape::default(), &best, &mut at_best);
        statistics
            .iter_mut()
            .zip(at_best[..p].iter().cycle())
            .for_each(|(statistic, mean)| *statistic -= mean);
        let inverse = invert_information(DMatrix::from_row_slice(p, p, &at_best[p..p + p * p]))?;
        Ok(Self { log_partition, best, at_best, inverse, statistics, direction })
    }

    /// The gain in likelihood is the reverse divergence, and the two add up to (θ̂ − θ*)·score.
    fn loss(&self, theta: &[f64], score: &[f64], gain: f64) -> f64 {
        let both: f64 = theta
            .iter()
            .zip(&self.best)
            .zip(score)
            .map(|((theta, best), score)| (theta - best) * score)
            .sum();
        if self.direction == Divergence::Reverse { gain } else { both - gain }
    }

    pub fn refit(&self) -> Box<dyn Refit + '_> {
        let sample = MeanLikelihood { projection: self, tape: Tape::default(), score: self.best.clone() };
        Box::new(Resampler {
            refitter: Refitter::new(&self.best, &self.inverse),
            sample,
            rows: Vec::new(),
            batch: SideBySide::new(),
        })
    }
}

/// The mean log-likelihood of a sample, less its value at the population's estimate.
struct MeanLikelihood<'a> {
    projection: &'a Projection<'a>,
    tape: Tape,
    /// The sample's mean statistics, less the population's.
    score: Vec<f64>,
}

impl Objective for MeanLikelihood<'_> {
    fn evaluate(&mut self, theta: &[f64], derivatives: &mut [f64]) {
        let (Projection { log_partition, best, at_best, .. }, p) = (self.projection, theta.len());
        if theta == best {
            derivatives.copy_from_slice(at_best);
        } else {
            log_partition.at(&mut self.tape, theta, derivatives);
        }
        let mut value = at_best[p + p * p] - derivatives[p + p * p];
        for j in 0..p {
            value += (theta[j] - best[j]) * (at_best[j] + self.score[j]);
            derivatives[j] = self.score[j] - (derivatives[j] - at_best[j]);
        }
        derivatives[p + p * p] = value;
    }
}

struct Resampler<'a> {
    refitter: Refitter<'a>,
    sample: MeanLikelihood<'a>,
    rows: Vec<u32>,
    batch: Box<SideBySide>,
}

impl Resampler<'_> {
    fn draw(&mut self, sampler: &RowSampler, n: usize, random: &mut Random) {
        sampler.draw(n, random, &mut self.rows);
        mean_of_rows(&self.sample.projection.statistics, &self.rows, &mut self.sample.score);
    }

    fn fit(&mut self, n: usize) -> Outcome {
        self.refitter.fit(&mut self.sample, n).measure(|| {
            self.sample.projection.loss(
                &self.refitter.newton.theta,
                &self.sample.score,
                self.refitter.newton.maximum,
            )
        })
    }
}

impl Refit for Resampler<'_> {
    fn replicate(&mut self, sampler: &RowSampler, n: usize, random: &mut Random) -> Outcome {
        self.draw(sampler, n, random);
        self.fit(n)
    }

    /// With one or two parameters a fit is too short to fill the vector units, so many are run side
    /// by side. Any that this does not settle is then fitted with all the safeguards.
    fn replicates(
        &mut self,
        sampler: &RowSampler,
        n: usize,
        (seed, first): (u64, u64),
        outcomes: &mut [Outcome],
    ) {
        let (projection, p) = (self.sample.projection, self.sample.score.len());
        let Some(family) = projection.log_partition.vectorised().filter(|_| p <= 2) else {
            return one_by_one(self, sampler, n, (seed, first), outcomes);
        };
        for (outcomes, first) in outcomes.chunks_mut(BLOCK).zip((first..).step_by(BLOCK)) {
            for slot in 0..outcomes.len() {
                self.draw(sampler, n, &mut stream(seed, first + slot as u64));
                (0..p).for_each(|j| self.batch.scores[j][slot] = self.sample.score[j]);
            }
            self.batch.solve(family, &projection.best, &projection.at_best, outcomes.len());
            for (slot, outcome) in outcomes.iter_mut().enumerate() {
                let (theta, score) = (across(&self.batch.theta, slot), across(&self.batch.scores, slot));
                *outcome = match self.batch.result(slot, tolerance(n)) {
                    Some((quadratic, gain)) if family.in_domain(&theta[..p]) => {
                        Outcome { quadratic, loss: Ok(projection.loss(&theta[..p], &score[..p], gain)) }
                    }
                    _ => {
                        self.sample.score.copy_from_slice(&score[..p]);
                        self.fit(n)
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
