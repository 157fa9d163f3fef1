//! The check of what a model declares against its log-likelihood.

use super::derivatives::{Derivatives, Expected};
use super::expectation::{Integrated, Needed, from_shortcut};
use super::integrand::TheoremIntegrand;
use super::integrator::Integrator;
use super::interpolation::Functions;
use super::model::RowLanes;
use super::sample::{Block, Prepared};
use crate::formulas::Divergence;
use crate::models::LikelihoodError;
use crate::numerics::passes::{BLOCK, Lane};

/// Checks the model's shortcuts, and that its density integrates to 1, at one row. That row has
/// moderate predictors if the model allows them, so that no extreme fit can raise a false alarm.
pub(super) fn check(sample: &Prepared<'_>, block: &mut Block, theta: &[f64]) -> Result<(), LikelihoodError> {
    let (model, traits, k) = (sample.model, sample.model.traits(), sample.bases.len());
    if !traits.has_shortcut() && !traits.is_location {
        return Ok(());
    }
    let mut integrator = Integrator::new(model, &[]);
    let mut predictors: Vec<Lane> = Vec::from_fn(k, |a| [if a == 0 { 0.7 } else { 1.5 }; BLOCK]);
    let mut outcome = model.support().typical();
    if !integrator.log_density(outcome, &predictors).is_finite() {
        let row =
            sample.weights.and_then(|weights| weights.iter().position(|&weight| weight > 0.0)).unwrap_or(0);
        block.load(sample, row..row + 1, theta);
        predictors.copy_from_slice(&block.predictors);
        outcome = block.response[0][0];
    }
    let differs = |a: f64, b: f64, size: f64| a.is_nan() || (a - b).abs() > 1e-5 * size;
    if traits.is_location {
        let (here, mut moved) = (integrator.log_density(outcome, &predictors), predictors.clone());
        moved[0][0] += 1.0;
        if differs(integrator.log_density(outcome + 1.0, &moved), here, 1.0 + here.abs()) {
            return Err(LikelihoodError::WrongShortcut { item: "LOCATION" });
        }
    }
    if !traits.has_shortcut() {
        return Ok(());
    }

    let direction = Divergence::Forward;
    let functions = Integrated { integrand: TheoremIntegrand { model, direction }, landmarks: &[] };
    let integrated = functions.at(&Vec::from_iter(predictors.iter().map(|lane| lane[0]).chain([outcome])))?;
    let mut response = vec![[outcome; BLOCK]; traits.columns];
    model.respond(1, &mut response);
    let rows = RowLanes { count: 1, response: &response, predictors: &predictors, factor: &[1.0; BLOCK] };
    let (mut own, mut declared) = (Derivatives::new(k), Expected::new(k));
    model.differentiate(4, rows, &mut own);
    for needed in [Needed::Slopes, Needed::Higher] {
        from_shortcut(model, rows, &own, direction, needed, &mut declared);
    }
    let mut pairs = declared.lanes.iter().zip(&integrated).zip(functions.sizes(&integrated));
    if pairs.any(|((declared, &integrated), size)| differs(declared[0], integrated, size)) {
        let item = if traits.is_canonical { "CANONICAL" } else { "divergence" };
        return Err(LikelihoodError::WrongShortcut { item });
    }
    Ok(())
}
