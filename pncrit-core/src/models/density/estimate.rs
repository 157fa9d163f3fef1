//! From a log-density bound to its rows to an estimate.

use nalgebra::DMatrix;

use super::MAX_DENSITY_PARAMETERS;
use super::expectation::{Context, DrawBatch, Expected};
use super::first_order::FittedDensity;
use super::fit::{MeanLikelihood, Scratch, WeightedRows};
use super::model::ErasedDensity;
use super::resample::Resampling;
use crate::Error;
use crate::fit::refit::Population;
use crate::fit::sandwich::Sandwich;
use crate::fit::{DeltaMethod, Estimate, Expansion, Fingerprint, Fitted, Sample, Then};
use crate::formulas::{Divergence, Frame};
use crate::models::error::check_parameters;
use crate::models::{LikelihoodError, name_or};
use crate::numerics::newton::{Newton, Stall};

/// The spread between this many sets of draws gives the Monte Carlo error.
const BATCHES: usize = 10;

/// Checked data and settings, without the model's types.
pub(super) struct Problem<'a> {
    pub model: &'a dyn ErasedDensity,
    pub name: &'static str,
    pub names: &'a [String],
    pub sample: Sample<'a>,
    pub fingerprint: Option<Fingerprint>,
    pub draws: usize,
    pub seed: u64,
}

impl Problem<'_> {
    /// The estimate, whose parameters are θ itself.
    pub fn estimate(&self, start: &[f64], direction: Divergence, then: Then<'_>) -> Result<(), Error> {
        if !(1000..=u32::MAX as usize).contains(&self.draws) {
            let requirement = "at least 1,000 and below 2³²";
            return Err(Error::InvalidOption {
                name: "the number of draws",
                value: self.draws as f64,
                requirement,
            });
        }
        let (p, size) = (start.len(), self.sample.n as f64);
        let (rows, shares): (Vec<u32>, Vec<f64>) =
            self.sample.present().map(|row| (row as u32, self.sample.weight(row) / size)).unzip();
        let sample = WeightedRows { model: self.model, rows: &rows, shares: &shares };
        let theta = &self.maximise(sample, start)?;
        let fitted = FittedDensity { sample, units: self.sample, theta };
        let unit_scores = fitted.unit_scores()?;
        let (observed, scores, mean_log_likelihood) = fitted.moments(&unit_scores);
        let sandwich = Sandwich::new(observed, scores, None)?;
        let frame = Frame::new(&sandwich.observed, &sandwich.scores)?;
        let (axes, variances) = (frame.directions(), frame.variances().packed());
        let context = Context {
            sample,
            theta,
            names: self.names,
            direction,
            covariance: &sandwich.covariance,
            axes,
            variances,
        };

        // Both coefficients are linear in the expectations, so the mean over batches is unbiased.
        let batches = if self.model.support().is_some() { 1 } else { BATCHES };
        let (mut expansions, mut mean) = (Vec::new(), None::<Expected>);
        for index in 0..batches as u64 {
            let batch = (batches > 1).then(|| DrawBatch {
                seed: self.seed,
                index,
                draws: self.draws.div_ceil(batches),
            });
            let expected = context.expect(batch);
            self.model.check_responses()?;
            let expected = expected?;
            let fourth = |directions: &[f64], variances: &[f64]| {
                let axes = &DMatrix::from_column_slice(p, p, directions);
                Context { axes, variances, ..context }.expect(batch).map_or(f64::NAN, |again| again.fourth)
            };
            let terms = fitted.terms(&frame, &expected, fourth)?;
            expansions.push(Expansion::new(terms.c1, terms.c2, direction));
            mean = Some(expected.into_mean(mean, expansions.len()));
        }
        let Expected { information, slope, traces, .. } = mean.expect("there is a batch");
        let sandwich =
            Sandwich { unit_scores, ..Sandwich::new(sandwich.observed, sandwich.scores, Some(information))? };
        let c2 = expansions.iter().filter_map(|it| it.c2).sum::<f64>() / batches as f64;
        let expansion = Expansion::new(sandwich.c1, c2, direction);
        let scatter: f64 = expansions.iter().map(|it| (it.at(size) - expansion.at(size)).powi(2)).sum();

        let named = theta.iter().enumerate().map(|(j, &value)| (name_or(self.names, j, "parameter"), value));
        let whole = Whole { fitted, sandwich: &sandwich, direction, rows: self.sample.rows };
        then(Estimate {
            effective_parameters: sandwich.effective_parameters,
            has_unvarying_score: sandwich.has_unvarying_score(self.sample),
            contributions: fitted.contributions(&sandwich, axes, &slope, &traces),
            risk_mc_se: if batches > 1 { (scatter / (batches * (batches - 1)) as f64).sqrt() } else { 0.0 },
            log_likelihood: Some(size * mean_log_likelihood),
            parameters: whole.delta().parameters(named, self.sample.n),
            fingerprint: self.fingerprint,
            fitted: &whole,
            ..Estimate::new(self.name.into(), self.sample, p, expansion)
        })
    }

    fn maximise(&self, sample: WeightedRows<'_>, start: &[f64]) -> Result<Vec<f64>, Error> {
        check_parameters(start.len(), MAX_DENSITY_PARAMETERS)?;
        self.sample.allow(start.len())?;
        let (mut newton, scratch) = (Newton::new(start.into()), &mut Scratch::default());
        let outcome =
            newton.maximise(&mut MeanLikelihood { sample, scratch, is_parallel: true }, Newton::EXACT);
        if let Some(j) = sample.lost_digits(&newton.theta, outcome.is_ok()) {
            return Err(Error::LostDigits {
                function: "log_density",
                parameter: name_or(self.names, j, "parameter"),
            });
        }
        let mut first_bad_row = |theta: &[f64]| {
            let is_bad = |&index: &usize| {
                let value = sample.record_sum(&mut scratch.tape, 2, index..index + 1, theta);
                scratch.hessian();
                !(value + scratch.tape.gradient().iter().chain(&scratch.matrix).sum::<f64>()).is_finite()
            };
            (0..sample.rows.len()).find(is_bad).map(|index| sample.rows[index] as usize)
        };
        match outcome {
            Ok(()) => Ok(newton.theta),
            Err(Stall::BadStart) => Err(LikelihoodError::BadStart { row: first_bad_row(start) }.into()),
            Err(Stall::Blocked) => Err(Error::Undefined {
                function: "log_density",
                row: first_bad_row(&newton.obstacle),
                point: newton.obstacle,
            }),
            Err(stall) => {
                let moving =
                    newton.culprit(stall).into_iter().enumerate().filter(|&(_, change)| change != 0.0);
                let names = moving.map(|(j, _)| name_or(self.names, j, "parameter")).collect();
                Err(LikelihoodError::stalled(stall, names).into())
            }
        }
    }
}

/// A fitted log-density with its sandwich.
struct Whole<'a> {
    fitted: FittedDensity<'a>,
    sandwich: &'a Sandwich,
    direction: Divergence,
    /// The number of rows, absent ones included.
    rows: usize,
}

impl Whole<'_> {
    fn delta(&self) -> DeltaMethod {
        let p = self.fitted.theta.len();
        DeltaMethod::new(DMatrix::identity(p, p), self.sandwich.covariance.clone())
    }
}

impl Fitted for Whole<'_> {
    fn scores(&self) -> Result<(DeltaMethod, DMatrix<f64>), Error> {
        let (mut scores, scratch) =
            (DMatrix::zeros(self.rows, self.fitted.theta.len()), &mut Scratch::default());
        for (index, &row) in self.fitted.sample.rows.iter().enumerate() {
            self.fitted.record(scratch, 1, index);
            scores.row_mut(row as usize).copy_from_slice(scratch.tape.gradient());
        }
        Ok((self.delta(), scores))
    }

    fn population(&self) -> Result<Option<Box<dyn Population + '_>>, Error> {
        let Self { fitted, sandwich, direction, .. } = *self;
        let Some(support) = fitted.sample.model.support() else { return Ok(None) };
        Ok(Some(Box::new(Resampling {
            fitted,
            sandwich,
            direction,
            support,
            landmarks: fitted.sample.landmarks(),
        })))
    }
}
