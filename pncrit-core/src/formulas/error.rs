//! What can be wrong with rows of data and draws.

use crate::tensor::TensorError;

/// Data and draws could not give the coefficients. `sample` is `data` or `draws`, and rows and
/// statistics count from zero.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields are")]
pub enum DrawsError {
    /// There is nothing to take a mean over.
    #[error("the {sample} have no statistics, or no rows with a positive weight")]
    Empty { sample: &'static str },
    /// The entries or the weights do not fill the rows.
    #[error("the {sample} have {found} entries or weights where their rows need {expected}")]
    Length { sample: &'static str, expected: usize, found: usize },
    /// The two samples have different statistics.
    #[error("the data have {data} statistics, but the draws have {draws}")]
    Statistics { data: usize, draws: usize },
    /// A weight is negative or not finite.
    #[error("row {row} of the {sample} has the weight {value}; weights are finite and not negative")]
    Weight { sample: &'static str, row: usize, value: f64 },
    /// A statistic is infinite or NaN.
    #[error("statistic {statistic} is {value} in row {row} of the {sample}")]
    NonFinite { sample: &'static str, row: usize, statistic: usize, value: f64 },
    /// The model's covariance is singular.
    #[error("in the {sample}, statistic {statistic} is constant or follows from those before it")]
    Collinear { sample: &'static str, statistic: usize },
    /// The Monte Carlo error could not be trusted.
    #[error(
        "the draws are worth about {effective:.0} independent ones, and at least {needed} are needed; draw more"
    )]
    TooFewDraws { effective: f64, needed: usize },
    /// The draws are not from near the estimate.
    #[error(
        "the mean of the draws is {distance:.3} standard deviations from the data's, most of all in statistic \
         {statistic}, which is too far to reweight; draw again nearer to the estimate"
    )]
    TooFar { distance: f64, statistic: usize },
    /// The number of batches is out of range.
    #[error("the draws can be divided into 10 to 1000 batches, not {batches}")]
    Batches { batches: usize },
    /// A formula refused its tensors.
    #[error(transparent)]
    Tensor(#[from] TensorError),
}

impl DrawsError {
    /// The same error, where the statistics were the `kept` ones of a longer list.
    pub(crate) fn renumbered(mut self, kept: &[usize]) -> Self {
        if let Self::NonFinite { statistic, .. }
        | Self::Collinear { statistic, .. }
        | Self::TooFar { statistic, .. } = &mut self
        {
            *statistic = kept[*statistic];
        }
        self
    }
}
