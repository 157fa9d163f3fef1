//! The influence of each observation on c1 = ½ tr(AG) in an exponential family.
//!
//! In the frame, a row y adds yyᵀ − G to G. It also moves θ̂ by y, and with it Gt by K3s·y.

use super::plug_in::Framed;
use super::view::View;
use super::{Divergence, Expansion};
use crate::tensor::{Tensor, TensorError, Workspace};

/// The spread over the rows of their influence on c1, by the infinitesimal jackknife. In a table c1
/// is constant, and the influence is on c2/n.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Influence {
    /// The variance of the influence values: n times the sampling variance of c1.
    pub variance: f64,
    /// Their standardised third moment.
    pub skewness: f64,
}

impl Influence {
    /// From the means over the rows of the influence values, their squares and their cubes.
    pub(crate) fn from_moments(mean: f64, square: f64, cube: f64) -> Self {
        let variance = square - mean * mean;
        let cubed_spread = variance * variance.sqrt();
        if variance <= 0.0 || cubed_spread == 0.0 {
            return Self::default();
        }
        Self { variance, skewness: (cube - mean * (3.0 * variance + mean * mean)) / cubed_spread }
    }
}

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
    /// Completes c1, c2 and the risk's Monte Carlo error with the influence of the data.
    pub(crate) fn into_expansion(
        self,
        workspace: &mut Workspace,
        divergence: Divergence,
        [c1, c2, risk_mc_se]: [f64; 3],
    ) -> Result<Expansion, TensorError> {
        let Self { frame, data, draws } = self;
        let powers = data.with_rows(|data| {
            draws.with_rows(|draws| {
                powers::sampled(
                    workspace,
                    powers::sampled::Inputs { G: frame.variances(), data: &data, draws: &draws },
                )
            })
        })?;
        Ok(Expansion { divergence, c1, c2, risk_mc_se, influence: powers.into(), frame })
    }
}
