//! The influence of each observation on c1 = ½ tr(AG) in an exponential family.
//!
//! In the frame, a row y adds yyᵀ − G to G. It also moves θ̂ by y, and with it Gt by K3s·y.

use super::plug_in::Framed;
use super::sample::View;
use crate::report::Influence;
use crate::tensor::{Tensor, TensorError, Workspace};

crate::contractions! {
    tensor G[p, p]: diagonal;
    tensor K3s[p, p, p]: symmetric;
    rows r: data;
    tensor y[data, p];
    tensor frequency[data];

    let drift[k] = G[i,j] * K3s[i,j,k];
    let value[r] = 1/2 * y[r,i] * y[r,i] - 1/2 * y[r,k] * drift[k] - 1/2 * G[i,i];

    fn powers {
        first = mean(r, frequency[r] * value[r]);
        second = mean(r, frequency[r] * value[r] * value[r]);
        third = mean(r, frequency[r] * value[r] * value[r] * value[r]);
    }

    binding sampled {
        rows s: draws;
        tensor z[draws, p];
        tensor weight[draws];
        K3s[i,j,k] = mean(s, weight[s] * z[s,i] * z[s,j] * z[s,k]);
    }
}

impl From<powers::Outputs<f64>> for Influence {
    fn from(powers::Outputs { first, second, third }: powers::Outputs<f64>) -> Self {
        Self::from_moments(first, second, third)
    }
}

/// From data in the frame with these `variances`, and the model's third cumulant there.
pub(crate) fn with_cumulant(
    workspace: &mut Workspace,
    data: &View<'_>,
    variances: &Tensor,
    third: &Tensor,
) -> Result<Influence, TensorError> {
    data.with_rows(|data| {
        Ok(powers(workspace, powers::Inputs { G: variances, K3s: third, data: &data })?.into())
    })
}

impl Framed<'_, '_> {
    pub(crate) fn influence(&self, workspace: &mut Workspace) -> Result<Influence, TensorError> {
        self.data.with_rows(|data| {
            self.draws.with_rows(|draws| {
                let inputs =
                    powers::sampled::Inputs { G: self.frame.variances(), data: &data, draws: &draws };
                Ok(powers::sampled(workspace, inputs)?.into())
            })
        })
    }
}
