//! Replicates of an exponential family, which need only the mean of the statistics.

use nalgebra::DMatrix;

use crate::Error;
use crate::calculus::{Jet, Tape, Variable};
use crate::expansion::Divergence;
use crate::family::Family;
use crate::likelihood::newton::Objective;
use crate::likelihood::random::{Random, RowSampler};
use crate::likelihood::refit::{Outcome, Refit, Refitter};

/// Writes Ψ′, the lower triangle of Ψ″ and last Ψ, which is NaN outside the domain.
pub(super) type LogPartition<'a> = dyn Fn(&mut Tape, &[f64], &mut [f64]) + Sync + 'a;

/// A family's [`LogPartition`]. Jets are quicker than a tape for a few parameters.
pub(super) fn log_partition<M: Family>(model: &M, tape: &mut Tape, theta: &[f64], out: &mut [f64]) {
    fn by_jets<const P: usize>(model: &impl Family, theta: &[f64], out: &mut [f64]) {
        let mut packed = [0.0; 6];
        let variables = Jet::<P, 2>::variables(std::array::from_fn(|j| theta[j]));
        model.differentiable_log_partition(&variables).0.for_each(|place, value| packed[place] = value);
        for i in 0..P {
            out[i] = packed[1 + i];
            (0..=i).for_each(|j| out[P + i * P + j] = packed[1 + P + i * (i + 1) / 2 + j]);
        }
        out[P + P * P] = packed[0];
    }
    match theta.len() {
        p if !model.in_domain(theta) => out[p + p * p] = f64::NAN,
        1 => by_jets::<1>(model, theta, out),
        2 => by_jets::<2>(model, theta, out),
        p => {
            out[p + p * p] =
                tape.record(theta, |theta| model.differentiable_log_partition::<Variable>(theta));
            out[..p].copy_from_slice(tape.gradient());
            tape.hessian(&mut out[p..p + p * p]);
        }
    }
}

/// A family at the population's estimate.
pub(super) struct Projection<'a> {
    log_partition: &'a LogPartition<'a>,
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
        log_partition: &'a LogPartition<'a>,
        best: Vec<f64>,
        mut statistics: Vec<f64>,
        direction: Divergence,
    ) -> Result<Self, Error> {
        let p = best.len();
        let mut at_best = vec![0.0; p + p * p + 1];
        log_partition(&mut Tape::default(), &best, &mut at_best);
        statistics
            .iter_mut()
            .zip(at_best[..p].iter().cycle())
            .for_each(|(statistic, mean)| *statistic -= mean);
        let factor = DMatrix::from_row_slice(p, p, &at_best[p..p + p * p]).cholesky();
        let inverse = factor
            .ok_or_else(|| Error::Overflow { what: "the inverse of the information".into() })?
            .inverse();
        Ok(Self { log_partition, best, at_best, inverse, statistics, direction })
    }

    pub fn refit(&self) -> Box<dyn Refit + '_> {
        let sample = MeanLikelihood { projection: self, tape: Tape::default(), score: self.best.clone() };
        Box::new(Resampler { refitter: Refitter::new(&self.best, &self.inverse), sample, rows: Vec::new() })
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
            log_partition(&mut self.tape, theta, derivatives);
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
}

impl Refit for Resampler<'_> {
    fn replicate(&mut self, sampler: &RowSampler, n: usize, random: &mut Random) -> Outcome {
        let Projection { best, statistics, direction, .. } = self.sample.projection;
        sampler.draw(n, random, &mut self.rows);
        mean_of_rows(statistics, &self.rows, &mut self.sample.score);
        self.refitter.fit(&mut self.sample, n).measure(|| {
            // The gain in likelihood is the reverse divergence, and the two add up to (θ̂ − θ*)·score.
            let newton = &self.refitter.newton;
            let both: f64 = (0..best.len()).map(|j| (newton.theta[j] - best[j]) * self.sample.score[j]).sum();
            if *direction == Divergence::Reverse { newton.maximum } else { both - newton.maximum }
        })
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
