//! Whether a regression predicts better than no predictors at all, and what each of its terms brings.

use serde::{Deserialize, Serialize};

use super::need::Need;
use crate::Error;
use crate::fit::{Criterion, Estimate, NullModel, Options, Request};

/// The shrinkage that `n_for_prediction` aims at, as in Riley's first criterion.
pub(super) const AIMED_SHRINKAGE: f64 = 0.9;

/// A regression against its null model, which has only the intercept, the offset and a constant dispersion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prediction {
    /// The null model's bias-corrected cross entropy less this model's, for one row: what the predictors
    /// would gain with unlimited data.
    pub gain: f64,
    /// This model's tr(AG)/(2n) less the null model's: what estimating their coefficients loses.
    pub excess: f64,
    /// gain/(gain + excess), between 0 and 1: the share of the apparent gain that is real.
    pub shrinkage: f64,
    /// The n that brings the shrinkage to 0.9. There is none if the gain cannot be told from 0.
    pub n_for_prediction: Option<u64>,
    /// Whether this fit is expected to predict new rows better than the null model: gain > excess.
    pub beats_null: bool,
}

impl Prediction {
    /// There is none for a model with no more parameters than its null model.
    pub(super) fn of(estimate: &Estimate<'_>, null: &NullModel) -> Option<Self> {
        let extra = estimate.p.checked_sub(null.p).filter(|&extra| extra > 0)? as f64;
        let simpler = Estimate {
            log_likelihood: Some(null.log_likelihood),
            effective_parameters: null.effective_parameters,
            ..Estimate::new(String::new(), estimate.sample, null.p, estimate.expansion)
        };
        let (gain, excess) =
            (simpler.cross_entropy()? - estimate.cross_entropy()?, estimate.optimism() - simpler.optimism());
        // With useless predictors the apparent gain is a scaled chi-square, with this standard deviation.
        let noise = (2.0 / extra).sqrt() * excess.max(estimate.optimism() * extra / estimate.p as f64);
        let size = estimate.sample.n as f64 * excess / gain * AIMED_SHRINKAGE / (1.0 - AIMED_SHRINKAGE);
        (gain + excess).is_finite().then(|| Self {
            gain,
            excess,
            shrinkage: if gain > 0.0 { gain / (gain + excess.max(0.0)) } else { 0.0 },
            n_for_prediction: (gain > 2.0 * noise).then(|| (size.ceil() as u64).max(estimate.p as u64 + 1)),
            beats_null: gain > excess,
        })
    }
}

/// What leaving one term out of a regression would do. The interactions that contain it go with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TermEffect {
    /// The term.
    pub term: String,
    /// The parameters that go. This and the rest are absent if the smaller model has no estimate.
    pub parameters: Option<usize>,
    /// The rise in the bias-corrected cross entropy, for one row.
    pub gain_lost: Option<f64>,
    /// The n that the smaller model requires.
    pub n_required: Option<u64>,
}

impl TermEffect {
    pub(super) fn all(estimate: &Estimate<'_>, criterion: &Criterion, options: &Options) -> Vec<Self> {
        let effect = |term: String| {
            let found = Request::with::<_, Error>(
                |then| estimate.fitted.without(&term, then),
                |smaller| {
                    smaller.check_finite()?;
                    let lost = smaller
                        .cross_entropy()
                        .zip(estimate.cross_entropy())
                        .map(|(without, with)| without - with);
                    Ok((
                        estimate.p.checked_sub(smaller.p),
                        lost,
                        Some(Need::of(&smaller, criterion, options)?.required),
                    ))
                },
            );
            let (parameters, gain_lost, n_required) = found.unwrap_or_default();
            Self { term, parameters, gain_lost, n_required }
        };
        estimate.fitted.terms().into_iter().map(effect).collect()
    }
}
