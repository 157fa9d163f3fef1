//! Expectations under the model, for each row: from a shortcut if the model has one, and otherwise
//! summed or integrated at some predictors and interpolated between them.

use std::ops::Range;

use rayon::prelude::*;

use super::derivatives::{Derivatives, Expected, Part, diagonal, products_over_indices, slopes};
use super::integrand::TheoremIntegrand;
use super::integrator::{Integrator, RowIntegrand};
use super::interpolation::{Functions, Interpolant};
use super::model::{RowLanes, RowModel};
use super::sample::{Block, Prepared, rows_times};
use crate::formulas::Divergence;
use crate::models::LikelihoodError;
use crate::numerics::passes::{BLOCK, Lanes, for_rows};
use crate::numerics::quadrature::landmarks;
use crate::numerics::support::Support;

/// Which of the expectations a pass over the rows reads.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Needed {
    /// Gs.
    Information,
    /// Gs, and its derivative in each predictor.
    Slopes,
    /// T3 and T4.
    Higher,
}

impl Needed {
    fn lanes(self, k: usize) -> Range<usize> {
        match self {
            Self::Information => Part::Information.lanes(k),
            Self::Slopes => 0..Part::Slopes.lanes(k).end,
            Self::Higher => Part::Third.lanes(k).start..Part::total(k),
        }
    }
}

/// Gs, its slopes, T3 and T4, all in the predictors.
#[derive(Default)]
pub(super) struct Expectations {
    pub direction: Divergence,
    /// Responses spread over the data's range, for a model with no shortcut.
    pub landmarks: Vec<f64>,
    interpolant: Interpolant,
}

impl Expectations {
    /// For a fit that is asked only about the data.
    pub fn unneeded() -> Self {
        Self::default()
    }

    pub fn new(
        sample: &Prepared<'_>,
        block: &mut Block,
        theta: &[f64],
        direction: Divergence,
    ) -> Result<Self, LikelihoodError> {
        let model = sample.model;
        if model.traits().has_shortcut() {
            return Ok(Self { direction, ..Self::default() });
        }
        let (mut points, mut rows) = (Vec::new(), Vec::new());
        sample.for_each_block(block, theta, &mut |block| {
            for (slot, row) in block.range.clone().enumerate() {
                points.extend(block.predictors.iter().chain(&block.response[..1]).map(|lane| lane[slot]));
                rows.extend((block.presence[slot] > 0.0).then_some(row as u32));
            }
        });
        let landmarks = landmarks(&sample.response);
        let functions =
            Integrated { integrand: TheoremIntegrand { model, direction }, landmarks: &landmarks };
        Ok(Self { direction, interpolant: Interpolant::new(&functions, &points, rows)?, landmarks })
    }

    /// Puts them in `block.expected`, times each row's weight in the loss. Under a canonical link the
    /// block must have its derivatives to order 4.
    pub fn load(&self, model: &dyn RowModel, block: &mut Block, needed: Needed) {
        if model.traits().has_shortcut() {
            let (rows, out) = (rows_times!(block.loss_weight), &mut block.expected);
            return from_shortcut(model, rows, &block.derivatives, self.direction, needed, out);
        }
        let (lanes, rows) = (needed.lanes(model.predictors()), block.selection.rows(block.range.clone()));
        let out = &mut block.expected.lanes;
        self.interpolant.load(rows, &block.predictors, lanes.clone(), &mut block.scratch.images, out);
        for lane in out[lanes].iter_mut().filter(|_| model.traits().has_trials) {
            for_rows!(r in block.count, weight = &block.loss_weight => lane[r] *= weight[r]);
        }
    }
}

pub(super) fn from_shortcut(
    model: &dyn RowModel,
    rows: RowLanes<'_>,
    own: &Derivatives,
    direction: Divergence,
    needed: Needed,
    out: &mut Expected,
) {
    let k = model.predictors();
    let out = &mut out.lanes[needed.lanes(k).start..];
    if !model.traits().is_canonical {
        return if needed == Needed::Higher {
            model.higher(rows, direction, out)
        } else {
            model.information(rows, out)
        };
    }
    let mut out = out.iter_mut();
    let mut push = |multiple: f64, own: &[f64; BLOCK]| {
        if let Some(out) = out.next() {
            for_rows!(r in rows.count => out[r] = multiple * own[r]);
        }
    };
    if needed == Needed::Higher {
        for (order, multiple) in (3..).zip(direction.multiples()) {
            own.of_order(order).iter().for_each(|own| push(multiple, own));
        }
        return;
    }
    own.of_order(2).iter().for_each(|own| push(-1.0, own));
    if needed == Needed::Slopes {
        slopes(k).for_each(|indices| push(-1.0, own.of(indices)));
    }
}

/// The expectations as sums or integrals.
pub(super) struct Integrated<'a> {
    pub integrand: TheoremIntegrand<'a>,
    pub landmarks: &'a [f64],
}

impl Integrated<'_> {
    /// At no more points than a block holds.
    fn at_block(&self, points: &[f64]) -> Result<Vec<f64>, LikelihoodError> {
        let (model, k) = (self.integrand.model, self.predictors());
        let (mut inputs, mut factor, count) = (Lanes::new(k + 1), [0.0; BLOCK], points.len() / (k + 1));
        // The rows that pad the last vector repeat the first ones.
        for (slot, point) in points.chunks(k + 1).cycle().take(count.next_multiple_of(8)).enumerate() {
            inputs.iter_mut().zip(point).for_each(|(lane, &value)| lane[slot] = value);
        }
        factor[..count].fill(1.0);
        let (predictors, response) = inputs.split_at(k);
        let rows = RowLanes { count: count.next_multiple_of(8), response, predictors, factor: &factor };
        let mut means = Lanes::new(self.integrand.functions());
        Integrator::new(model, self.landmarks).means(&self.integrand, rows, &mut means)?;
        let (expected, scores) = means.split_at(Part::total(k));
        for (a, score) in scores.iter().enumerate() {
            let is_off =
                |slot: usize| score[slot].powi(2) > 1e-10 * expected[diagonal(a)][slot].abs() + 1e-20;
            if (0..count).any(is_off) {
                return Err(LikelihoodError::ScoreNotCentred { parameter: model.name_of(a) });
            }
        }
        Ok((0..count).flat_map(|slot| expected.iter().map(move |lane| lane[slot])).collect())
    }
}

impl Functions for Integrated<'_> {
    fn predictors(&self) -> usize {
        self.integrand.model.predictors()
    }

    fn count(&self) -> usize {
        Part::total(self.predictors())
    }

    /// A polynomial in two predictors has more terms than a typical sum over outcomes.
    fn most_sides(&self) -> usize {
        if matches!(self.integrand.model.support(), Support::Finite(_) | Support::Counts) { 1 } else { 2 }
    }

    fn at(&self, points: &[f64]) -> Result<Vec<f64>, LikelihoodError> {
        let length = BLOCK * (self.predictors() + 1);
        if points.len() <= length {
            return if points.is_empty() { Ok(Vec::new()) } else { self.at_block(points) };
        }
        // The first block is done alone, so that a model that cannot be integrated fails at once.
        let mut values = self.at_block(&points[..length])?;
        let others: Vec<_> =
            points[length..].par_chunks(length).map(|points| self.at_block(points)).collect();
        for block in others {
            values.extend(block?);
        }
        Ok(values)
    }

    /// A function may pass through 0, or vanish, so the information also lends each a size.
    fn sizes(&self, values: &[f64]) -> Vec<f64> {
        let natural = products_over_indices(self.predictors(), |a| values[diagonal(a)].abs().sqrt());
        natural.zip(values).map(|(natural, value)| natural + value.abs()).collect()
    }
}
