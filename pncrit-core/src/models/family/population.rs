//! Corollary 1 for a family at a known θ, with the truth given by its cumulants.

use std::cell::RefCell;

use nalgebra::DMatrix;

use super::FamilyError;
use super::model::Family;
use super::refit::ErasedFamily;
use super::sample::check_statistics;
use super::solver::lost_digits;
use crate::calculus::Tape;
use crate::error::{Error, check_length};
use crate::formulas::Frame;
use crate::formulas::corollary1::terms;
use crate::formulas::operator::{Contraction, in_frame};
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
    contraction: Contraction,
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
        self.matrix.resize(p * p, 0.0);
        let function = |theta: &[_]| model.differentiable_log_partition(theta);
        if !(model.in_domain(theta)
            && self.tape.record_log_partition(theta, 4, &function, &mut self.matrix).is_finite())
        {
            return Err(FamilyError::OutsideDomain.into());
        }
        if self.tape.is_inexact() {
            ErasedFamily::audit(&model, theta, true)
                .map_err(|j| lost_digits("log_partition", &model.statistic_names(), j))?;
        }
        self.recorded_terms(p, covariance, third)
    }

    fn recorded_terms(
        &mut self,
        p: usize,
        covariance: &Tensor,
        third: &Tensor,
    ) -> Result<terms::Outputs<f64>, Error> {
        let Self { tape, workspace, rotation, cumulants, matrix, contraction } = self;
        let [model_second, model_third] = match cumulants {
            Some(kept) if kept[0].sizes()[0] == p => kept,
            _ => cumulants.insert([
                Tensor::zeros(&[p; 2], Symmetry::full(2))?,
                Tensor::zeros(&[p; 3], Symmetry::full(3))?,
            ]),
        };

        if p >= WHITENED_FROM {
            let frame = Frame::new(&DMatrix::from_column_slice(p, p, matrix), &covariance.to_matrix()?)?;
            let (directions, variances) = (frame.directions(), frame.variances());
            let fourth = model_third
                .update(|third| tape.third_and_fourth(directions.as_slice(), variances.packed(), third));
            let inputs = rotated::Inputs { K3: third, F: &Tensor::from_matrix(directions, Symmetry::NONE)? };
            let k3 = rotated(rotation, inputs)?;
            let operator = in_frame(&frame, fourth, |directions, weights| tape.fourth(directions, weights));
            let inputs =
                terms::differentiated::Inputs { G: variances, K3: k3, K3s: model_third, K4s: &operator };
            return Ok(terms::differentiated(workspace, inputs)?);
        }
        model_second.update(|packed| {
            let lower = matrix.chunks(p).enumerate().flat_map(|(i, row)| &row[..=i]);
            lower.enumerate().for_each(|(index, &entry)| packed[index] = entry);
        });
        model_third.update(|packed| tape.third(packed));
        let parts = RefCell::new((tape, contraction));
        let operator = |pairings: &[Pairing<'_, f64>]| {
            let (tape, contraction) = &mut *parts.borrow_mut();
            contraction.of(pairings, &mut |directions, weights| tape.fourth(directions, weights))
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
