//! c2 of a fitted log-density: its rows, in the whitened frame, for Theorem 1.

use std::cell::RefCell;
use std::ops::Range;

use super::expectation::Expected;
use super::first_order::FittedDensity;
use super::fit::Scratch;
use crate::formulas::Frame;
use crate::formulas::operator::{Contraction, in_frame};
use crate::formulas::theorem1::terms::{self, density};
use crate::kernels::{count, dot};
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
            .generated(self.sample.rows.len(), |rows, block| self.fill(frame, rows, block));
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

    fn fill(&self, frame: &Frame, rows: Range<usize>, mut block: density::data::Block<'_>) {
        let (p, axes) = (self.theta.len(), frame.directions().as_slice());
        let (mut scratch, mut packed, mut image) = (Scratch::default(), vec![0.0; count(p, 3)], vec![0.0; p]);
        for (slot, index) in rows.enumerate() {
            self.record(&mut scratch, 3, index);
            scratch.hessian();
            block.frequency.line(0)[slot] = self.sample.shares[index] * self.sample.rows.len() as f64;
            for (i, axis) in axes.chunks(p).enumerate() {
                block.z.line(i)[slot] = dot(p, [axis, scratch.tape.gradient()]);
                image
                    .iter_mut()
                    .zip(scratch.matrix.chunks(p))
                    .for_each(|(out, row)| *out = dot(p, [row, axis]));
                for (j, other) in axes.chunks(p).take(i + 1).enumerate() {
                    block.l2.line(count(i, 2) + j)[slot] = dot(p, [&image, other]);
                }
            }
            scratch.tape.third_and_fourth(axes, frame.variances().packed(), &mut packed);
            block.l3.lines().zip(&packed).for_each(|(line, &value)| line[slot] = value);
        }
    }
}
