//! The one error type.

use crate::answer::ComparisonError;
use crate::fit::UnitsError;
use crate::formulas::DrawsError;
use crate::kernels::all_finite;
use crate::models::LikelihoodError;
use crate::models::family::FamilyError;
use crate::models::unnormalised::UnnormalisedError;

/// Why pncrit gave no answer. Rows are counted from 0, as in the slice that was passed.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is nothing to fit.
    #[error("the data have no rows")]
    EmptyData,
    /// No model can be assessed on as few observations as it has parameters.
    #[error("{n} observations are too few for {p} parameters: at least {} are needed", p + 1)]
    TooFewRows {
        /// The number of observations.
        n: u64,
        /// The number of free parameters.
        p: usize,
    },
    /// A value in the data, or one computed from a single row, is NaN or infinite.
    #[error("{what} is {value} in row {row}")]
    NotFinite {
        /// The column or statistic.
        what: String,
        /// The first row in which it happens.
        row: usize,
        /// NaN or an infinity.
        value: f64,
    },
    /// The model gives an observation no probability, whatever its parameters.
    #[error("row {row}{} is outside the support of the {model} model", in_brackets(value))]
    OutsideSupport {
        /// The model's name.
        model: String,
        /// The first such row.
        row: usize,
        /// The observation, where it consists of numbers.
        value: Option<String>,
    },
    /// A frequency weight or a count is not a number of observations.
    #[error("the count in row {row} is {value}, but it must be a whole number, at least 0")]
    InvalidWeight {
        /// The first such row.
        row: usize,
        /// The weight.
        value: f64,
    },
    /// Terms of a model's function cancel, and neither they nor nearby points give its derivatives.
    #[error(
        "rounding leaves too few digits in the derivatives of `{function}` in `{parameter}`: its terms cancel, as \
         they do near 0/0 or in `(1.0 - p).ln()`. Use a series there, or `exp_m1`, `ln_1p` and the functions of \
         `pncrit::calculus`"
    )]
    LostDigits {
        /// The function of the model.
        function: &'static str,
        /// The parameter, statistic or predictor in which it is differentiated.
        parameter: String,
    },
    /// Two inputs that must be equally long are not.
    #[error("{what} has length {found}, but {expected} was expected")]
    LengthMismatch {
        /// The input of the wrong length.
        what: String,
        /// The length that the other inputs imply.
        expected: usize,
        /// Its length.
        found: usize,
    },
    /// The data do not vary.
    #[error("{what} is constant: every row has the same value")]
    ConstantData {
        /// The column, or the sample as a whole.
        what: String,
    },
    /// A setting is out of its range.
    #[error("{name} is {value}, but it must be {requirement}")]
    InvalidOption {
        /// The setting.
        name: &'static str,
        /// The value given.
        value: f64,
        /// The values allowed.
        requirement: &'static str,
    },
    /// The job is past a stated limit.
    #[error("{what} is {size}, above the limit of {limit}")]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// The count.
        size: u64,
        /// The largest count allowed.
        limit: u64,
    },
    /// A result left the range of floating-point numbers.
    #[error("{what} is not a finite number: rescale the data, or check the model near the estimate")]
    Overflow {
        /// The result.
        what: String,
    },
    /// NaN or overflow in the model's own function stopped the fit.
    #[error(
        "the fit cannot go on: `{function}` or one of its derivatives is NaN or overflows{} at {point:?}, and the \
         likelihood still rises towards there. If the model is defined there, write the function so that nothing \
         in it overflows or rounds to 0 or 1; if not, the estimate is on the edge of its domain",
        .row.map(|row| format!(" in row {row}")).unwrap_or_default()
    )]
    Undefined {
        /// The model's function.
        function: &'static str,
        /// The first row in which it fails, if it is a function of rows.
        row: Option<usize>,
        /// Its parameters there. In a regression, these are the row's predictors.
        point: Vec<f64>,
    },
    /// The clusters or the sampling weights cannot be used.
    #[error(transparent)]
    Units(#[from] UnitsError),
    /// An exponential family, a table or a histogram could not be fitted.
    #[error(transparent)]
    Family(#[from] FamilyError),
    /// A regression or a log-density could not be fitted.
    #[error(transparent)]
    Likelihood(#[from] LikelihoodError),
    /// A model without a normalising constant could not be fitted.
    #[error(transparent)]
    Unnormalised(#[from] UnnormalisedError),
    /// A formula refused its tensors.
    #[error(transparent)]
    Tensor(#[from] crate::tensor::TensorError),
    /// Data and draws could not give the coefficients.
    #[error(transparent)]
    Draws(#[from] DrawsError),
    /// The parts of a study could not be merged.
    #[error(transparent)]
    Merge(#[from] crate::resampling::MergeError),
    /// Models could not be compared.
    #[error(transparent)]
    Comparison(#[from] ComparisonError),
}

/// The message, since this is what `unwrap` and a `main` that returns the error print.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl Error {
    /// The row that the message names, if it names one.
    pub fn row(&self) -> Option<usize> {
        match self {
            Self::NotFinite { row, .. }
            | Self::OutsideSupport { row, .. }
            | Self::InvalidWeight { row, .. }
            | Self::Units(UnitsError::InvalidSamplingWeight { row, .. })
            | Self::Draws(DrawsError::NonFinite { row, .. } | DrawsError::Weight { row, .. })
            | Self::Family(FamilyError::OutsideRange { row, .. })
            | Self::Unnormalised(UnnormalisedError::OutsideReference { row, .. }) => Some(*row),
            Self::Undefined { row, .. } => *row,
            Self::Likelihood(error) => error.row(),
            _ => None,
        }
    }
}

pub(crate) fn check_length(what: &str, found: usize, expected: usize) -> Result<(), Error> {
    if found == expected { Ok(()) } else { Err(Error::LengthMismatch { what: what.into(), expected, found }) }
}

pub(crate) fn check_finite(what: impl std::fmt::Display, values: &[f64]) -> Result<(), Error> {
    // The test of all at once vectorises, and the search for the row does not.
    if !all_finite(values)
        && let Some(row) = values.iter().position(|value| !value.is_finite())
    {
        return Err(Error::NotFinite { what: what.to_string(), row, value: values[row] });
    }
    Ok(())
}

pub(crate) fn check_limit(what: &'static str, size: usize, limit: usize) -> Result<(), Error> {
    if size <= limit { Ok(()) } else { Err(Error::TooLarge { what, size: size as u64, limit: limit as u64 }) }
}

fn in_brackets(value: &Option<String>) -> String {
    value.as_ref().map(|value| format!(" ({value})")).unwrap_or_default()
}
