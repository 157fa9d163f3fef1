//! From a log-density bound to its rows to an estimate.

use super::expectation::{Context, DrawBatch, Expected};
use super::first_order::FittedDensity;
use super::fit::{MeanLikelihood, Scratch, WeightedRows};
use super::{MAX_DENSITY_PARAMETERS, Settings};
use crate::error::{Error, check_length, check_limit};
use crate::expansion::{Divergence, Frame};
use crate::family::name_or;
use crate::fitting::newton::{Newton, Stall};
use crate::likelihood::LikelihoodError;
use crate::likelihood::error::check_parameters;
use crate::likelihood::sandwich::Sandwich;
use crate::observations::{Fingerprint, sample_size};
use crate::report::{Estimate, Parameter};

/// The spread between this many sets of draws gives the Monte Carlo error.
const BATCHES: usize = 10;

/// Checked data and settings, without the model's types.
#[derive(Default)]
pub(super) struct Problem {
    pub rows: Vec<u32>,
    pub shares: Vec<f64>,
    n: u64,
    pub model: &'static str,
    pub names: Vec<String>,
    pub start: Vec<f64>,
    pub fingerprint: Option<Fingerprint>,
    draws: usize,
    seed: u64,
}

impl Problem {
    pub fn new(
        responses: usize,
        predictors: usize,
        Settings { weights, draws, seed, .. }: Settings<'_>,
    ) -> Result<Self, Error> {
        let n = sample_size(responses, weights)?;
        check_length("the list of predictors", predictors, responses)?;
        check_limit("the number of rows", responses, u32::MAX as usize)?;
        if !(1000..=u32::MAX as usize).contains(&draws) {
            let requirement = "at least 1,000 and below 2³²";
            return Err(Error::InvalidOption {
                name: "the number of draws",
                value: draws as f64,
                requirement,
            });
        }
        let weight = |row: u32| weights.map_or(1.0, |weights| weights[row as usize]);
        let rows: Vec<u32> = (0..responses as u32).filter(|&row| weight(row) > 0.0).collect();
        let shares = rows.iter().map(|&row| weight(row) / n as f64).collect();
        Ok(Self { rows, shares, n, draws, seed, ..Self::default() })
    }

    /// The estimate, whose parameters are θ itself, and its sandwich.
    pub fn estimate(
        &self,
        sample: WeightedRows<'_>,
        direction: Divergence,
    ) -> Result<(Estimate, Sandwich), Error> {
        let (theta, size) = (self.maximise(sample)?, self.n as f64);
        let fitted = FittedDensity { sample, theta: &theta };
        let (observed, scores, mean_log_likelihood) = fitted.moments();
        let sandwich = Sandwich::new(observed, scores, None)?;
        let frame = Frame::new(&sandwich.observed, &sandwich.scores)?;
        let (axes, variances) = (frame.directions(), frame.variances().packed());
        let context = Context {
            sample,
            theta: &theta,
            names: &self.names,
            direction,
            covariance: &sandwich.covariance,
            axes,
            variances,
        };

        // Both coefficients are linear in the expectations, so the mean over batches is unbiased.
        let batches = if sample.model.support().is_some() { 1 } else { BATCHES };
        let (mut terms, mut mean) = (Vec::new(), None::<Expected>);
        for index in 0..batches as u64 {
            let batch = (batches > 1).then(|| DrawBatch {
                seed: self.seed,
                index,
                draws: self.draws.div_ceil(batches),
            });
            let expected = context.expect(batch)?;
            terms.push((0.5 * sandwich.covariance.dot(&expected.information), fitted.c2(&frame, &expected)?));
            mean = Some(expected.into_mean(mean, terms.len()));
        }
        let Some(Expected { information, slope, traces, .. }) = mean else {
            unreachable!("there is a batch")
        };
        let sandwich = Sandwich::new(sandwich.observed, sandwich.scores, Some(information))?;
        let (c1, c2) = (sandwich.c1(), terms.iter().map(|(_, c2)| c2).sum::<f64>() / batches as f64);
        let scatter: f64 =
            terms.iter().map(|term| ((term.0 - c1 + (term.1 - c2) / size) / size).powi(2)).sum();

        let parameter = |(j, &estimate): (usize, &f64)| Parameter {
            name: name_or(&self.names, j, "parameter"),
            estimate,
            robust_se: (sandwich.covariance[(j, j)].max(0.0) / size).sqrt(),
        };
        let estimate = Estimate {
            model: self.model.into(),
            n: self.n,
            p: theta.len(),
            divergence: direction,
            c1,
            c2,
            effective_parameters: sandwich.effective_parameters(),
            influence: fitted.influence(&sandwich, axes, &slope, &traces),
            risk_mc_se: if batches > 1 { (scatter / (batches * (batches - 1)) as f64).sqrt() } else { 0.0 },
            log_likelihood: Some(size * mean_log_likelihood),
            parameters: theta.iter().enumerate().map(parameter).collect(),
            fingerprint: self.fingerprint,
            ..Estimate::default()
        };
        Ok((estimate, sandwich))
    }

    fn maximise(&self, sample: WeightedRows<'_>) -> Result<Vec<f64>, Error> {
        let p = self.start.len();
        check_parameters(p, MAX_DENSITY_PARAMETERS)?;
        if self.n <= p as u64 {
            return Err(Error::TooFewRows { n: self.n, p });
        }
        let (mut newton, mut scratch) = (Newton::new(self.start.clone()), Scratch::default());
        let outcome = newton.maximise(
            &mut MeanLikelihood { sample, scratch: &mut scratch, is_parallel: true },
            Newton::EXACT,
        );
        match outcome {
            Ok(()) => Ok(newton.theta),
            Err(Stall::BadStart) => {
                let is_bad = |&index: &usize| {
                    let value = sample.record_sum(&mut scratch.tape, index..index + 1, &self.start);
                    !(value + scratch.tape.gradient().iter().sum::<f64>()).is_finite()
                };
                let row = (0..self.rows.len()).find(is_bad).map(|index| self.rows[index] as usize);
                Err(LikelihoodError::BadStart { row }.into())
            }
            Err(stall) => {
                let moving =
                    newton.culprit(stall).into_iter().enumerate().filter(|&(_, change)| change != 0.0);
                let names = moving.map(|(j, _)| name_or(&self.names, j, "parameter")).collect();
                Err(LikelihoodError::stalled(stall, names).into())
            }
        }
    }
}
