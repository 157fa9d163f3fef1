//! Expectations under the model, for each row.

use std::sync::OnceLock;

use super::model::{RowModel, Rows};
use super::sample::{Block, Sample, rows_times};
use crate::calculus::derivatives_below;
use crate::expansion::Divergence;
use crate::likelihood::passes::{BLOCK, Lane, Pass, for_rows};
use crate::likelihood::quadrature::{Integrand, Quadrature, landmarks};
use crate::likelihood::{LikelihoodError, Support};

/// Gs, its derivative in each predictor, T3 and T4, all in the predictors and packed.
pub(super) struct Expectations {
    pub direction: Divergence,
    /// For a model with no shortcut, all of them row by row.
    integrated: Vec<f64>,
}

/// How many of the expectations are Gs with its derivatives, and how many are T3 and T4.
fn counts(k: usize) -> (usize, usize) {
    ((k + 1) * k * (k + 1) / 2, derivatives_below(5, k) - derivatives_below(3, k))
}

impl Expectations {
    pub fn new(
        sample: &Sample<'_>,
        block: &mut Block,
        theta: &[f64],
        direction: Divergence,
    ) -> Result<Self, LikelihoodError> {
        let (model, traits) = (sample.model, sample.model.traits());
        if traits.has_shortcut() {
            return Ok(Self { direction, integrated: Vec::new() });
        }
        let (information, higher) = counts(model.predictors());
        let (width, landmarks) = (information + higher, landmarks(&sample.response));
        let mut integrated = vec![0.0; width * sample.response.len()];
        let has_failed = OnceLock::new();
        let integrate = |block: &mut Block, rows, out: &mut [f64]| {
            block.load(sample, rows, theta);
            let mut point = Point::new(model, direction);
            let mut last = None;
            for row in (0..block.range.len()).filter(|&row| block.presence[row] > 0.0) {
                match last {
                    Some(last) if block.predictors.iter().all(|lane| lane[row] == lane[last]) => {
                        out.copy_within(last * width..(last + 1) * width, row * width);
                    }
                    _ => {
                        point
                            .predictors
                            .iter_mut()
                            .zip(block.predictors.iter())
                            .for_each(|(at, lane)| *at = lane[row]);
                        point.expect((block.response[row], &landmarks), &mut out[row * width..][..width])?;
                    }
                }
                last = Some(row);
            }
            Ok::<(), LikelihoodError>(())
        };
        let pass = Pass { rows: sample.response.len(), work: 20_000 };
        pass.sum(block, &mut [], &mut integrated, &|block, rows, _, out| {
            if has_failed.get().is_none() && integrate(block, rows, out).is_err() {
                has_failed.get_or_init(|| ());
            }
        });
        // Which thread fails first is chance, so the error to report is found again in order.
        for rows in Pass::blocks(0..if has_failed.get().is_some() { pass.rows } else { 0 }) {
            integrate(block, rows, &mut integrated)?;
        }
        Ok(Self { direction, integrated })
    }

    /// Puts Gs and its derivatives in `block.expected`. The block has its derivatives to order 4.
    pub fn load_information(&self, model: &dyn RowModel, block: &mut Block) {
        let (k, count) = (model.predictors(), counts(model.predictors()).0);
        let out = block.expected.resize(count);
        if model.traits().is_canonical {
            for (out, place) in out.iter_mut().zip(information_places(k)) {
                for_rows!(row in block.count, own = &block.derivatives[place] => out[row] = -own[row]);
            }
        } else if model.traits().has_divergence {
            model.information(rows_times!(block.presence), out);
        } else {
            self.copy(k, 0, block);
        }
    }

    /// Puts T3 and T4 in `block.expected`. The block has its derivatives to order 4.
    pub fn load_higher(&self, model: &dyn RowModel, block: &mut Block) {
        let (k, (information, count)) = (model.predictors(), counts(model.predictors()));
        let out = block.expected.resize(count);
        if model.traits().is_canonical {
            for (out, place) in out.iter_mut().zip(derivatives_below(3, k)..) {
                let multiple =
                    canonical_multiple(self.direction, if place < derivatives_below(4, k) { 3 } else { 4 });
                for_rows!(row in block.count, own = &block.derivatives[place] => out[row] = multiple * own[row]);
            }
        } else if model.traits().has_divergence {
            model.higher(rows_times!(block.presence), self.direction, out);
        } else {
            self.copy(k, information, block);
        }
    }

    fn copy(&self, k: usize, first: usize, block: &mut Block) {
        let width = counts(k).0 + counts(k).1;
        for slot in 0..block.range.len() {
            let values = &self.integrated[block.row(slot) * width..][first..width];
            block.expected.iter_mut().zip(values).for_each(|(lane, &value)| lane[slot] = value);
        }
    }
}

/// Under a canonical link T3 and T4 are multiples of L3 and L4.
pub(super) fn canonical_multiple(direction: Divergence, order: u8) -> f64 {
    if direction == Divergence::Forward { 1.0 } else { f64::from(order - 1) }
}

/// The place of a derivative, given the predictors that it is taken in.
pub(super) fn place_of<const ORDER: usize>(k: usize, mut indices: [usize; ORDER]) -> usize {
    indices.sort_unstable();
    let packed = indices.iter().enumerate().map(|(slot, &index)| derivatives_below(index, slot + 1));
    derivatives_below(ORDER, k) + packed.sum::<usize>()
}

/// The places of the log-likelihood's derivatives that correspond to Gs and to its derivatives.
fn information_places(k: usize) -> impl Iterator<Item = usize> {
    let pairs = move || (0..k).flat_map(|a| (0..=a).map(move |b| (a, b)));
    let slopes = (0..k).flat_map(move |c| pairs().map(move |(a, b)| place_of(k, [a, b, c])));
    pairs().map(move |(a, b)| place_of(k, [a, b])).chain(slopes)
}

/// The integrand at one row's predictors: the expectations, and then the score.
struct Point<'m> {
    model: &'m dyn RowModel,
    direction: Divergence,
    support: Support,
    predictors: Vec<f64>,
    own: Vec<f64>,
    places: Vec<usize>,
    /// For each derivative, the predictors that it is taken in.
    indices: Vec<Vec<usize>>,
    /// For each function, what makes it about 1.
    units: Vec<f64>,
    quadrature: Quadrature,
}

impl<'m> Point<'m> {
    fn new(model: &'m dyn RowModel, direction: Divergence) -> Self {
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
            own: vec![0.0; indices.len()],
            units: vec![1.0; places.len()],
            places,
            indices,
            quadrature: Quadrature::default(),
        }
    }

    fn expect(&mut self, starts: (f64, &[f64]), out: &mut [f64]) -> Result<(), LikelihoodError> {
        let k = self.predictors.len();
        self.model.at_point(starts.0, &self.predictors, self.direction, &mut self.own, out);
        let unit =
            |a: usize| Some(self.own[place_of(k, [a, a])].abs().sqrt().recip()).filter(|it| it.is_normal());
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

impl Integrand for Point<'_> {
    fn log_density(&mut self, point: f64) -> f64 {
        self.model.log_density(point, &self.predictors)
    }

    fn evaluate(&mut self, point: f64, values: &mut [f64]) -> f64 {
        let k = self.predictors.len();
        let (pairs, (information, higher)) = (k * (k + 1) / 2, counts(k));
        self.model.at_point(
            point,
            &self.predictors,
            self.direction,
            &mut self.own,
            &mut values[information..],
        );
        let (scores, curvatures) = self.own[1..].split_at(k);
        for pair in 0..pairs {
            values[pair] = -curvatures[pair];
            // The density moves with the predictor, as well as the curvature.
            for (c, score) in scores.iter().enumerate() {
                let slot = (c + 1) * pairs + pair;
                values[slot] = -self.own[self.places[slot]] - curvatures[pair] * score;
            }
        }
        values[information + higher..].copy_from_slice(scores);
        values.iter_mut().zip(&self.units).for_each(|(value, unit)| *value *= unit);
        self.own[0]
    }
}

/// Checks the model's shortcuts, and that its density integrates to 1, at one row. That row has
/// moderate predictors if the model allows them, so that no extreme fit can raise a false alarm.
pub(super) fn check_shortcuts(
    sample: &Sample<'_>,
    block: &mut Block,
    theta: &[f64],
) -> Result<(), LikelihoodError> {
    let (model, traits, k) = (sample.model, sample.model.traits(), sample.bases.len());
    let mut point = Point::new(model, Divergence::Forward);
    point.predictors.fill(1.5);
    point.predictors[0] = 0.7;
    let mut response = point.support.typical();
    if !point.log_density(response).is_finite() {
        let row =
            sample.weights.and_then(|weights| weights.iter().position(|&weight| weight > 0.0)).unwrap_or(0);
        block.load(sample, row..row + 1, theta);
        point.predictors.iter_mut().zip(block.predictors.iter()).for_each(|(at, lane)| *at = lane[0]);
        response = block.response[0];
    }
    let differs = |a: f64, b: f64, unit: f64| !((a - b).abs() * unit <= 1e-5 * (1.0 + b.abs() * unit));
    if traits.is_location {
        let moved = [&[point.predictors[0] + 1.0], &point.predictors[1..]].concat();
        if differs(model.log_density(response + 1.0, &moved), point.log_density(response), 1.0) {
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
        model.at_point(
            response,
            &point.predictors,
            Divergence::Forward,
            &mut point.own,
            &mut vec![0.0; higher],
        );
        let sign = |slot: usize| if slot < information { -1.0 } else { 1.0 };
        (0..integrated.len()).map(|slot| sign(slot) * point.own[point.places[slot]]).collect()
    } else {
        let predictors: Vec<Lane> = point.predictors.iter().map(|&at| [at; BLOCK]).collect();
        let rows =
            Rows { count: 1, response: &block.response, predictors: &predictors, factor: &[1.0; BLOCK] };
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
