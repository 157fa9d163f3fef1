//! What the fits of every kind of model share.

pub mod newton;
pub mod passes;
pub mod random;
pub mod refit;

use nalgebra::DMatrix;

use crate::Error;
use crate::kernels::all_finite;

/// The inverse of an information matrix, of which the lower triangle is read.
pub fn invert_information(information: DMatrix<f64>) -> Result<DMatrix<f64>, Error> {
    let inverse = information.cholesky().map(|factor| factor.inverse());
    inverse.filter(|inverse| all_finite(inverse.as_slice())).ok_or_else(singular_information)
}

pub fn singular_information() -> Error {
    Error::Overflow { what: "the inverse of the information".into() }
}
