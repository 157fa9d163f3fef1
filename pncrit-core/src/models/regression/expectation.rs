//! Expectations under the model, for each row.

use std::sync::OnceLock;

use super::integrand::Point;
use super::model::RowModel;
use super::places::{counts, information_places};
use super::sample::{Block, Prepared, rows_times};
use crate::calculus::derivatives_below;
use crate::formulas::Divergence;
use crate::models::LikelihoodError;
use crate::numerics::passes::{Pass, for_rows};
use crate::numerics::quadrature::landmarks;

/// Gs, its derivative in each predictor, T3 and T4, all in the predictors and packed.
pub(super) struct Expectations {
    pub direction: Divergence,
    /// For a model with no shortcut, all of them row by row.
    integrated: Vec<f64>,
}

impl Expectations {
    /// For a fit that is asked only about the data.
    pub fn unneeded() -> Self {
        Self { direction: Divergence::default(), integrated: Vec::new() }
    }

    pub fn new(
        sample: &Prepared<'_>,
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
                let multiple = self.direction.multiples()[usize::from(place >= derivatives_below(4, k))];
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
