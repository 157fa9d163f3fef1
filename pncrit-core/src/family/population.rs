//! Corollary 1 for a family at a known θ, with the truth given by its cumulants.

use std::cell::RefCell;

use nalgebra::DMatrix;

use super::FamilyError;
use super::cumulants::{contracted_with, is_one_matrix_twice};
use super::model::Family;
use super::sample::check_statistics;
use crate::calculus::Tape;
use crate::error::{Error, check_length};
use crate::expansion::Frame;
use crate::expansion::corollary1::terms;
use crate::tensor::{Pairing, Symmetry, Tensor, Workspace};

/// From this many statistics on, finding the whitened frame saves more than it costs.
const WHITENED_FROM: usize = 56;

crate::contractions! {
    tensor K3[p, p, p]: symmetric;
    tensor F[p, p];
    fn rotated[i,j,k]: symmetric = K3[a,b,c] * F[a,i] * F[b,j] * F[c,k];
}

/// Corollary 1 at a known θ, from the truth's cumulants instead of data. It keeps its memory between
/// calls.
#[derive(Default)]
pub struct Population {
    tape: Tape,
    workspace: Workspace,
    rotation: Workspace,
    /// Ψ″ and Ψ‴.
    cumulants: Option<[Tensor; 2]>,
    matrix: Vec<f64>,
    vector: Vec<f64>,
}

impl Population {
    /// The terms of the risk of a family whose best member is `theta`, when the statistics truly have this
    /// `covariance` and `third` cumulant. Both are symmetric tensors.
    ///
    /// # Errors
    /// If the sizes differ, `theta` is outside the domain, or Ψ″ is not positive definite there.
    pub fn terms<M: Family>(
        &mut self,
        model: &M,
        theta: &[f64],
        covariance: &Tensor,
        third: &Tensor,
    ) -> Result<terms::Outputs<f64>, Error> {
        let (p, expected) =
            (theta.len(), model.dimension().or(covariance.sizes().first().copied()).unwrap_or(0));
        check_length("θ", p, expected)?;
        check_statistics(p)?;
        if !(model.in_domain(theta)
            && self.tape.record(theta, |theta| model.differentiable_log_partition(theta)).is_finite())
        {
            return Err(FamilyError::OutsideDomain.into());
        }
        self.recorded_terms(p, covariance, third)
    }

    fn recorded_terms(
        &mut self,
        p: usize,
        covariance: &Tensor,
        third: &Tensor,
    ) -> Result<terms::Outputs<f64>, Error> {
        let Self { tape, workspace, rotation, cumulants, matrix, vector } = self;
        let [model_second, model_third] = match cumulants {
            Some(kept) if matrix.len() == p * p => kept,
            _ => cumulants.insert([
                Tensor::zeros(&[p; 2], Symmetry::full(2))?,
                Tensor::zeros(&[p; 3], Symmetry::full(3))?,
            ]),
        };
        matrix.resize(p * p, 0.0);
        vector.resize(p, 0.0);
        tape.hessian(matrix);
        if p >= WHITENED_FROM {
            let frame = Frame::new(&DMatrix::from_column_slice(p, p, matrix), &covariance.to_matrix()?)?;
            let (directions, variances) = (frame.directions(), frame.variances());
            let fourth = model_third
                .update(|third| tape.third_and_fourth(directions.as_slice(), variances.packed(), third));
            let inputs = rotated::Inputs { K3: third, F: &Tensor::from_matrix(directions, Symmetry::NONE)? };
            let (k3, operator) = (rotated(rotation, inputs)?, contracted_with(variances, fourth));
            let inputs =
                terms::differentiated::Inputs { G: variances, K3: k3, K3s: model_third, K4s: &operator };
            return Ok(terms::differentiated(workspace, inputs)?);
        }
        model_second.update(|packed| {
            let lower = matrix.chunks(p).enumerate().flat_map(|(i, row)| &row[..=i]);
            lower.enumerate().for_each(|(index, &entry)| packed[index] = entry);
        });
        model_third.update(|packed| tape.third(packed));
        let parts = RefCell::new((tape, matrix, vector));

        let operator = |pairings: &[Pairing<'_, f64>]| {
            if !is_one_matrix_twice(pairings) {
                return f64::NAN;
            }
            let (tape, directions, weights) = &mut *parts.borrow_mut();
            directions.copy_from_slice(pairings[0].matrix);
            factorise(directions, weights);
            tape.fourth(directions, weights)
        };
        let inputs = terms::contracted::Inputs {
            G: covariance,
            Gt: model_second,
            K3: third,
            K3s: model_third,
            K4s: &operator,
        };
        Ok(terms::contracted(workspace, inputs)?)
    }
}

/// Overwrites a semi-definite matrix with directions v, one after another, such that it was Σ weight v vᵀ.
fn factorise(matrix: &mut [f64], weights: &mut [f64]) {
    let p = weights.len();
    (0..p).for_each(|k| weights[k] = matrix[k * p + k]);
    for k in 0..p {
        let (direction, later) = matrix[k * p..].split_at_mut(p);
        weights[k] = if direction[k].abs() > 1e-14 * weights[k].abs() { direction[k].recip() } else { 0.0 };
        direction[..k].fill(0.0);
        for (i, row) in (k + 1..).zip(later.chunks_mut(p)) {
            let multiplier = weights[k] * direction[i];
            row[i..].iter_mut().zip(&direction[i..]).for_each(|(entry, above)| *entry -= multiplier * above);
        }
    }
}
