//! c2 of a fitted log-density: its rows, in the whitened frame, for Theorem 1.

use nalgebra::{DMatrix, DMatrixView};

use super::expectation::Expected;
use super::first_order::FittedDensity;
use super::fit::Scratch;
use crate::expansion::Frame;
use crate::expansion::theorem1::terms::{self, density};
use crate::kernels::{count, dot};
use crate::likelihood::sandwich::in_frame;
use crate::tensor::{Pairing, RowBlock, Rows, Symmetry, Tensor, TensorError, Workspace};

impl FittedDensity<'_> {
    pub(super) fn c2(&self, frame: &Frame, expected: &Expected) -> Result<f64, TensorError> {
        let p = self.theta.len();
        let fill = |block: RowBlock<'_, '_, f64>| self.fill(frame, block);
        let fourth = |pairings: &[Pairing<'_, f64>]| {
            let [a, b] = [0, 1].map(|which| DMatrixView::from_slice(pairings[which].matrix, p, p));
            self.fourth(frame, a + a.transpose(), b + b.transpose()) / 4.0
        };
        let is_g = |pairing: &Pairing<'_, f64>| {
            let entry =
                |at: usize| if at.is_multiple_of(p + 1) { frame.variances().packed()[at / p] } else { 0.0 };
            pairing.matrix.iter().enumerate().all(|(at, &value)| value == entry(at))
        };
        let inputs = density::Inputs {
            G: frame.variances(),
            Gs: &in_frame(&expected.information, frame)?,
            T3: &Tensor::from_packed(&[p; 3], Symmetry::full(3), &expected.third)?,
            L4: &fourth,
            // The theorem contracts T4 with G twice and with nothing else, so that is all that was kept.
            T4: &|pairings| if pairings.iter().all(is_g) { expected.fourth } else { f64::NAN },
            data: &Rows::generated(self.sample.rows.len(), &[&[], &[p], &[p; 2], &[p; 3]], &fill),
        };
        Ok(terms::density(&mut Workspace::new(), inputs)?.c2)
    }

    /// L4 against two symmetric matrices, by polarisation: the tape contracts with one matrix twice.
    fn fourth(&self, frame: &Frame, a: DMatrix<f64>, b: DMatrix<f64>) -> f64 {
        let scale = a.norm() * b.norm();
        let twice = |matrix: DMatrix<f64>| {
            let eigen = matrix.symmetric_eigen();
            self.third_and_fourth(&(frame.directions() * eigen.eigenvectors), eigen.eigenvalues.as_slice()).1
        };
        if scale == 0.0 {
            return 0.0;
        }
        let (a, b) = (a.normalize(), b.normalize());
        0.25 * scale * (twice(&a + &b) - twice(a - b))
    }

    fn fill(&self, frame: &Frame, RowBlock { rows, stride, tensors, .. }: RowBlock<'_, '_, f64>) {
        let [frequency, scores, second, third] = tensors else {
            unreachable!("the binding has four tensors")
        };
        let (p, axes) = (self.theta.len(), frame.directions().as_slice());
        let (mut scratch, mut packed, mut image) = (Scratch::default(), vec![0.0; count(p, 3)], vec![0.0; p]);
        for (slot, index) in rows.enumerate() {
            self.record(&mut scratch, index);
            scratch.hessian();
            frequency[slot] = self.sample.shares[index] * self.sample.rows.len() as f64;
            for (i, axis) in axes.chunks(p).enumerate() {
                scores[i * stride + slot] = dot(p, [axis, scratch.tape.gradient()]);
                image
                    .iter_mut()
                    .zip(scratch.matrix.chunks(p))
                    .for_each(|(out, row)| *out = dot(p, [row, axis]));
                for (j, other) in axes.chunks(p).take(i + 1).enumerate() {
                    second[(count(i, 2) + j) * stride + slot] = dot(p, [&image, other]);
                }
            }
            scratch.tape.third_and_fourth(axes, frame.variances().packed(), &mut packed);
            third[slot..].iter_mut().step_by(stride).zip(&packed).for_each(|(out, &value)| *out = value);
        }
    }
}
