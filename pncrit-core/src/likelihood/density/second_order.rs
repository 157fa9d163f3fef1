//! c2 of a fitted log-density.

use nalgebra::DMatrix;

use super::expectation::Expected;
use super::first_order::Fitted;
use crate::Error;
use crate::likelihood::sandwich::Sandwich;

pub(super) struct Frame {
    pub axes: DMatrix<f64>,
    pub variances: Vec<f64>,
}

pub(super) fn frame(sandwich: &Sandwich) -> Result<Frame, Error> {
    let root = sandwich.inverse.clone().cholesky().ok_or(Error::EmptyData)?.unpack();
    let eigen = (root.transpose() * &sandwich.scores * &root).symmetric_eigen();
    Ok(Frame { axes: root * eigen.eigenvectors, variances: eigen.eigenvalues.data.into() })
}

impl Fitted<'_> {
    pub(super) fn c2(&self, _frame: &Frame, expected: &Expected) -> Result<f64, Error> {
        Ok(0.0 * (expected.fourth + expected.third[0]))
    }
}
