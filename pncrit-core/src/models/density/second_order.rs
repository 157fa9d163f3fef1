//! c2 of a fitted log-density: its units, in the whitened frame, for Theorem 1.

use std::cell::RefCell;
use std::ops::Range;

use super::expectation::Expected;
use super::first_order::FittedDensity;
use super::fit::Scratch;
use crate::formulas::Frame;
use crate::formulas::operator::{Contraction, in_frame};
use crate::formulas::theorem1::terms::{self, density};
use crate::kernels::{axpy, count, dot};
use crate::tensor::{Pairing, Symmetry, Tensor, TensorError, Workspace};

impl FittedDensity<'_> {
    /// `model_fourth` contracts T4 along other directions than the frame's.
    pub(super) fn terms(
        &self,
        frame: &Frame,
        expected: &Expected,
        model_fourth: impl FnMut(&[f64], &[f64]) -> f64,
    ) -> Result<terms::Outputs<f64>, TensorError> {
        let (p, contraction) = (self.theta.len(), RefCell::new(Contraction::default()));
        let fourth = |pairings: &[Pairing<'_, f64>]| {
            contraction.borrow_mut().of(pairings, &mut |directions, weights| {
                let directions = frame.directions() * nalgebra::DMatrixView::from_slice(directions, p, p);
                self.third_and_fourth(directions.as_slice(), weights).1
            })
        };
        let rows = density::data::Sizes { p }
            .generated(self.units.distinct(), |rows, block| self.fill(frame, rows, block));
        let inputs = density::Inputs {
            G: frame.variances(),
            Gs: &frame.express(&expected.information)?,
            T3: &Tensor::from_packed(&[p; 3], Symmetry::full(3), &expected.third)?,
            L4: &fourth,
            T4: &in_frame(frame, expected.fourth, model_fourth),
            data: &rows.rows(),
        };
        terms::density(&mut Workspace::new(), inputs)
    }

    /// Writes the derivatives of some units, which are sums over their rows.
    fn fill(&self, frame: &Frame, units: Range<usize>, mut block: density::data::Block<'_>) {
        let (p, axes) = (self.theta.len(), frame.directions().as_slice());
        let (mut scratch, mut packed, mut image) = (Scratch::default(), vec![0.0; count(p, 3)], vec![0.0; p]);
        let (mut score, mut hessian, mut third) = (vec![0.0; p], vec![0.0; p * p], packed.clone());
        for (slot, unit) in units.enumerate() {
            for sums in [&mut score, &mut hessian, &mut third] {
                sums.fill(0.0);
            }
            for row in self.units.members(unit) {
                let scale = self.units.scale(row);
                self.record_row(&mut scratch, 3, row);
                scratch.hessian();
                axpy(scale, scratch.tape.gradient(), &mut score);
                axpy(scale, &scratch.matrix, &mut hessian);
                scratch.tape.third_and_fourth(axes, frame.variances().packed(), &mut packed);
                axpy(scale, &packed, &mut third);
            }
            block.frequency.line(0)[slot] = self.units.probability(unit) * self.units.distinct() as f64;
            for (i, axis) in axes.chunks(p).enumerate() {
                block.z.line(i)[slot] = dot(p, [axis, &score]);
                image.iter_mut().zip(hessian.chunks(p)).for_each(|(out, row)| *out = dot(p, [row, axis]));
                for (j, other) in axes.chunks(p).take(i + 1).enumerate() {
                    block.l2.line(count(i, 2) + j)[slot] = dot(p, [&image, other]);
                }
            }
            block.l3.lines().zip(&third).for_each(|(line, &value)| line[slot] = value);
        }
    }
}
