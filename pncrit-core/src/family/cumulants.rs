//! Corollary 1 for a family, with the model's cumulants from the derivatives of Ψ.

use nalgebra::DMatrix;

use super::observed::Observed;
use crate::Error;
use crate::calculus::Tape;
use crate::expansion::corollary1::terms;
use crate::expansion::frame::whitening;
use crate::expansion::{Divergence, Expansion, influence};
use crate::tensor::{Pairing, Symmetry, Tensor, Workspace};

/// The expansion at the θ that is on the tape, where Ψ″ is `covariance`.
pub fn expand(
    tape: &mut Tape,
    covariance: &[f64],
    observed: &Observed<'_>,
    divergence: Divergence,
) -> Result<Expansion, Error> {
    let p = observed.mean.len();
    let whitening = whitening(&DMatrix::from_column_slice(p, p, covariance))?;
    Workspace::for_model(p, |workspace| {
        observed.with_view(|mut data| {
            let frame = data.diagonalise(workspace, &whitening)?.0;
            let (variances, mut third) = (frame.variances(), Tensor::zeros(&[p; 3], Symmetry::full(3))?);
            let fourth = third.update(|third| {
                tape.third_and_fourth(frame.directions().as_slice(), variances.packed(), third)
            });
            let operator = contracted_with(variances, fourth);
            let terms = data.with_rows(|data| {
                terms::fitted(
                    workspace,
                    terms::fitted::Inputs { G: variances, K3s: &third, K4s: &operator, data: &data },
                )
            })?;
            let influence = influence::with_cumulant(workspace, &data, variances, &third)?;
            Ok(Expansion {
                divergence,
                c1: terms.c1,
                c2: terms.c2(divergence),
                risk_mc_se: 0.0,
                influence,
                frame,
            })
        })
    })
}

/// The only contraction of K4s that the tape offers. A callback answers any other with NaN, which the
/// formula refuses.
pub fn is_one_matrix_twice(pairings: &[Pairing<'_, f64>]) -> bool {
    matches!(pairings, [first, second] if first.matrix == second.matrix)
}

/// K4s as an operator whose contraction with the diagonal G, twice, is already known to be `fourth`.
pub fn contracted_with(variances: &Tensor, fourth: f64) -> impl Copy + Fn(&[Pairing<'_, f64>]) -> f64 {
    move |pairings| {
        let diagonal = variances.packed();
        let is_row_of_g = |(i, row): (usize, &[f64])| {
            row.iter().enumerate().all(|(j, &entry)| entry == if i == j { diagonal[i] } else { 0.0 })
        };
        let is_known = is_one_matrix_twice(pairings)
            && pairings[0].matrix.chunks(diagonal.len()).enumerate().all(is_row_of_g);
        if is_known { fourth } else { f64::NAN }
    }
}
