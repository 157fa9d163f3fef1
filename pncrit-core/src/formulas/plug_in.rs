//! Corollary 1 with every cumulant replaced by that of a sample.

use super::corollary1::terms;
use super::view::View;
use super::{DrawsError, Frame, Sample};
use crate::tensor::{Precision, Workspace};

/// The terms of Corollary 1 from the statistics of the data and of points that stand for the model,
/// each about its own mean.
///
/// This is exact for weighted quadrature nodes. For random draws it is biased, by about 2p³/N in
/// t2: use [`from_draws`](super::from_draws). `precision` applies to the model's points only.
pub fn plug_in(
    workspace: &mut Workspace,
    data: Sample<'_>,
    model: Sample<'_>,
    precision: Precision,
) -> Result<terms::Outputs<f64>, DrawsError> {
    let (data, mut model) = views(data, model)?;
    model.whiten(workspace)?;
    Framed::new(workspace, data, model)?.terms(workspace, precision)
}

impl Frame {
    /// The frame in which `model` has the identity for its covariance, and `data` a diagonal. It
    /// keeps its digits under offsets of 1e9 and condition numbers of 1e12.
    pub fn of_samples(
        workspace: &mut Workspace,
        data: Sample<'_>,
        model: Sample<'_>,
    ) -> Result<Self, DrawsError> {
        let (data, mut model) = views(data, model)?;
        model.whiten(workspace)?;
        Ok(Framed::new(workspace, data, model)?.frame)
    }
}

pub(crate) fn views<'a, 'b>(data: Sample<'a>, draws: Sample<'b>) -> Result<(View<'a>, View<'b>), DrawsError> {
    let (data, draws) = (data.view("data")?, draws.view("draws")?);
    if data.p() != draws.p() {
        return Err(DrawsError::Statistics { data: data.p(), draws: draws.p() });
    }
    // The third moments are the largest thing to come, so their limit is checked before any pass.
    crate::tensor::checks::within_limit((data.p() as f64).powi(3) / 6.0)?;
    Ok((data, draws))
}

/// Data and draws, centred and in their frame.
pub(crate) struct Framed<'a, 'b> {
    pub frame: Frame,
    pub data: View<'a>,
    pub draws: View<'b>,
}

impl<'a, 'b> Framed<'a, 'b> {
    /// From data that are not yet rotated, and whitened draws.
    pub fn new(
        workspace: &mut Workspace,
        mut data: View<'a>,
        mut draws: View<'b>,
    ) -> Result<Self, DrawsError> {
        let (frame, axes) =
            data.diagonalise(workspace, draws.map.as_ref().expect("the draws are whitened"))?;
        draws.rotate(&axes);
        Ok(Self { frame, data, draws })
    }

    pub fn terms(
        &self,
        workspace: &mut Workspace,
        precision: Precision,
    ) -> Result<terms::Outputs<f64>, DrawsError> {
        self.data.with_rows(|data| {
            self.draws.with_rows(|draws| {
                let draws = &draws.with_precision(precision);
                Ok(terms::sampled(
                    workspace,
                    terms::sampled::Inputs { G: self.frame.variances(), data: &data, draws },
                )?)
            })
        })
    }
}
