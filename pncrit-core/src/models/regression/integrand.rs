//! Expectations at one row by sums or quadrature, and the check of a model's shortcuts against them.

use super::model::{RowLanes, RowModel};
use super::places::{counts, information_places, place_of};
use super::sample::{Block, Prepared};
use crate::calculus::derivatives_below;
use crate::formulas::Divergence;
use crate::models::{LikelihoodError, Support};
use crate::numerics::passes::{BLOCK, Lane, Lanes};
use crate::numerics::quadrature::{Line, PANEL, PanelIntegrand, Quadrature};

/// The integrand at one row's predictors: the expectations, and then the score.
pub(super) struct Point<'m> {
    model: &'m dyn RowModel,
    direction: Divergence,
    support: Support,
    pub predictors: Vec<f64>,
    /// The points of a panel, their base measure, and then the predictors beside each.
    inputs: Lanes,
    /// The log-density and its derivatives there.
    own: Lanes,
    /// The integrands of T3 and T4.
    higher: Lanes,
    /// For each function, the derivative that it is made from.
    places: Vec<usize>,
    /// For each derivative, the predictors that it is taken in.
    indices: Vec<Vec<usize>>,
    /// For each function, what makes it about 1.
    units: Vec<f64>,
    quadrature: Quadrature,
}

impl<'m> Point<'m> {
    pub fn new(model: &'m dyn RowModel, direction: Divergence) -> Self {
        let k = model.predictors();
        let mut indices: Vec<Vec<usize>> = vec![Vec::new()];
        for order in 1..=4 {
            let shorter = indices[derivatives_below(order - 1, k)..].to_vec();
            for first in 0..k {
                let tails = shorter.iter().filter(|tail| tail.iter().all(|&index| index <= first));
                indices.extend(tails.map(|tail| [&[first], &tail[..]].concat()));
            }
        }
        let places: Vec<usize> =
            information_places(k).chain(derivatives_below(3, k)..indices.len()).chain(1..=k).collect();
        Self {
            model,
            direction,
            support: model.support(),
            predictors: vec![0.0; k],
            inputs: Lanes::new(2 + k),
            own: Lanes::new(indices.len()),
            higher: Lanes::new(counts(k).1),
            units: vec![1.0; places.len()],
            places,
            indices,
            quadrature: Quadrature::default(),
        }
    }

    fn differentiate(&mut self, points: &[f64]) {
        let [response, base, predictors @ ..] = &mut *self.inputs else { return };
        let count = if points.len() == 1 { 1 } else { points.len().next_multiple_of(8) };
        response[..PANEL].fill(points[0]);
        response[..points.len()].copy_from_slice(points);
        predictors.iter_mut().zip(&self.predictors).for_each(|(lane, &at)| lane[..PANEL].fill(at));
        let rows = RowLanes { count, response, predictors, factor: &[1.0; BLOCK] };
        self.model.to_fourth_order(rows, &mut self.own);
        self.model.higher_integrands(rows.count, self.direction, &self.own, &mut self.higher);
        self.model.log_base_measure(rows, base);
        self.own[0].iter_mut().zip(&base[..points.len()]).for_each(|(value, base)| *value += base);
    }

    pub fn expect(&mut self, starts: (f64, &[f64]), out: &mut [f64]) -> Result<(), LikelihoodError> {
        let k = self.predictors.len();
        self.differentiate(&[starts.0]);
        let unit = |a: usize| {
            Some(self.own[place_of(k, [a, a])][0].abs().sqrt().recip()).filter(|it| it.is_normal())
        };
        for (product, &place) in self.units.iter_mut().zip(&self.places) {
            *product = self.indices[place]
                .iter()
                .map(|&a| unit(a).unwrap_or(1.0))
                .product::<f64>()
                .clamp(1e-200, 1e200);
        }
        let (mut quadrature, support) = (std::mem::take(&mut self.quadrature), self.support.clone());
        let means = quadrature.expect(&support, starts, self.places.len(), self)?;
        out.iter_mut().zip(means.iter().zip(&self.units)).for_each(|(out, (mean, unit))| *out = mean / unit);
        for a in 0..k {
            let (score, information) =
                (means[out.len() + a] / self.units[out.len() + a], out[a * (a + 3) / 2]);
            if score * score > 1e-10 * information.abs() + 1e-20 / self.units[out.len() + a].powi(2) {
                return Err(LikelihoodError::ScoreNotCentred { parameter: self.model.name_of(a) });
            }
        }
        self.quadrature = quadrature;
        Ok(())
    }
}

impl PanelIntegrand for Point<'_> {
    fn log_density_at(&mut self, point: f64) -> f64 {
        self.model.log_density(point, &self.predictors)
    }

    fn evaluate_all(&mut self, points: &[f64], lines: &mut [Line]) {
        let k = self.predictors.len();
        let (pairs, (information, higher)) = (k * (k + 1) / 2, counts(k));
        self.differentiate(points);
        let own = |place: usize| &self.own[place][..points.len()];
        for (slot, (line, (&place, &unit))) in
            lines[1..].iter_mut().zip(self.places.iter().zip(&self.units)).enumerate()
        {
            let is_higher = (information..information + higher).contains(&slot);
            let source =
                if is_higher { &self.higher[slot - information][..points.len()] } else { own(place) };
            let factor = if slot < information { -unit } else { unit };
            line.iter_mut().zip(source).for_each(|(out, value)| *out = factor * value);
            // In the derivatives of Gs the density moves with the predictor, as well as the curvature.
            if (pairs..information).contains(&slot) {
                let terms = own(1 + k + slot % pairs).iter().zip(own(slot / pairs));
                line.iter_mut()
                    .zip(terms)
                    .for_each(|(out, (curvature, score))| *out += factor * curvature * score);
            }
        }
        lines[0][..points.len()].copy_from_slice(own(0));
    }
}

/// Checks the model's shortcuts, and that its density integrates to 1, at one row. That row has
/// moderate predictors if the model allows them, so that no extreme fit can raise a false alarm.
pub(super) fn check_shortcuts(
    sample: &Prepared<'_>,
    block: &mut Block,
    theta: &[f64],
) -> Result<(), LikelihoodError> {
    let (model, traits, k) = (sample.model, sample.model.traits(), sample.bases.len());
    let mut point = Point::new(model, Divergence::Forward);
    point.predictors.fill(1.5);
    point.predictors[0] = 0.7;
    let mut response = point.support.typical();
    if !point.log_density_at(response).is_finite() {
        let row =
            sample.weights.and_then(|weights| weights.iter().position(|&weight| weight > 0.0)).unwrap_or(0);
        block.load(sample, row..row + 1, theta);
        point.predictors.iter_mut().zip(block.predictors.iter()).for_each(|(at, lane)| *at = lane[0]);
        response = block.response[0];
    }
    let differs =
        |a: f64, b: f64, unit: f64| a.is_nan() || (a - b).abs() * unit > 1e-5 * (1.0 + b.abs() * unit);
    if traits.is_location {
        let moved = [&[point.predictors[0] + 1.0], &point.predictors[1..]].concat();
        if differs(model.log_density(response + 1.0, &moved), point.log_density_at(response), 1.0) {
            return Err(LikelihoodError::WrongShortcut { item: "LOCATION" });
        }
    }
    if !traits.has_shortcut() {
        return Ok(());
    }
    let (information, higher) = counts(k);
    let mut integrated = vec![0.0; information + higher];
    point.expect((response, &[]), &mut integrated)?;
    let declared: Vec<f64> = if traits.is_canonical {
        point.differentiate(&[response]);
        let sign = |slot: usize| if slot < information { -1.0 } else { 1.0 };
        (0..integrated.len()).map(|slot| sign(slot) * point.own[point.places[slot]][0]).collect()
    } else {
        let predictors: Vec<Lane> = point.predictors.iter().map(|&at| [at; BLOCK]).collect();
        let rows =
            RowLanes { count: 1, response: &block.response, predictors: &predictors, factor: &[1.0; BLOCK] };
        let lanes = block.expected.resize(integrated.len());
        model.information(rows, lanes);
        model.higher(rows, Divergence::Forward, &mut lanes[information..]);
        lanes.iter().map(|lane| lane[0]).collect()
    };
    if (0..declared.len()).any(|slot| differs(declared[slot], integrated[slot], point.units[slot])) {
        let item = if traits.is_canonical { "CANONICAL" } else { "divergence" };
        return Err(LikelihoodError::WrongShortcut { item });
    }
    Ok(())
}
