//! Why a regression or a log-density could not be fitted.

use super::Support;
use crate::error::{Error, check_limit};
use crate::numerics::newton::Stall;
use crate::numerics::quadrature::QuadratureError;

/// Why a regression or a log-density could not be fitted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum LikelihoodError {
    /// A response is not among the values that the model allows.
    #[error("`{response}` is {value} in row {row}, but the {model} model needs it to be {support}")]
    ResponseOutsideSupport {
        /// The model's name.
        model: String,
        /// The response's name.
        response: String,
        /// The first such row.
        row: usize,
        /// The response there.
        value: f64,
        /// The values allowed.
        support: Support,
    },
    /// A response fails the model's own check.
    #[error(
        "`{response}` is {} in row {row}, but the {model} model needs it to be {requirement}",
        Vec::from_iter(.values.iter().map(f64::to_string)).join(" and ")
    )]
    InvalidResponse {
        /// The model's name.
        model: String,
        /// The response's name.
        response: String,
        /// The first such row.
        row: usize,
        /// Each column of the response there.
        values: Vec<f64>,
        /// What the model needs.
        requirement: &'static str,
    },
    /// A code of [`Indicators`](crate::likelihood::Indicators) points past its columns.
    #[error("the code of `{term}` in row {row} is not one of its columns")]
    UnknownLevel {
        /// The term.
        term: String,
        /// The first such row.
        row: usize,
    },
    /// Nothing is left to estimate.
    #[error("the model has no free parameter")]
    NoParameters,
    /// Some rows can be predicted perfectly by letting coefficients grow without bound.
    #[error(
        "no finite estimate exists, because of {} separation: {} can {} in {}{}. \
         Drop or merge what separates the rows",
        if *.is_complete { "complete" } else { "quasi-complete" },
        quote_all(.terms),
        match .predictor {
            None => format!("predict `{}` perfectly", .response),
            Some(predictor) => format!("send the predictor `{predictor}` to infinity, and fit `{}` no worse,", .response),
        },
        if *.is_complete { "every row".to_string() } else { count(*.rows, "row") },
        if .levels.is_empty() { String::new() } else { format!(", among them all of {}", quote_all(.levels)) },
    )]
    Separation {
        /// The response's name.
        response: String,
        /// The predictor that grows without bound, unless it is the mean or the like.
        predictor: Option<String>,
        /// The terms whose coefficients grow.
        terms: Vec<String>,
        /// The levels of those terms in which every row is predicted perfectly.
        levels: Vec<String>,
        /// The number of rows predicted perfectly.
        rows: usize,
        /// The first of them.
        first_row: usize,
        /// Whether that is every row.
        is_complete: bool,
    },
    /// The likelihood is highest in a limit at which the model is a simpler one.
    #[error(
        "no finite estimate of `{predictor}` exists, because {meaning}{}. Use {}the {simpler} family",
        .rows.map(|rows| format!(" in {}", count(rows, "row"))).unwrap_or_default(),
        if .rows.is_some() { "fewer terms for that predictor, or " } else { "" },
    )]
    Boundary {
        /// The predictor that grows without bound.
        predictor: String,
        /// What that says of the data.
        meaning: &'static str,
        /// The family that the model then is.
        simpler: &'static str,
        /// The number of rows at the limit, unless all are.
        rows: Option<usize>,
    },
    /// The residuals are only rounding error, so the dispersion has no finite estimate.
    #[error(
        "no finite estimate exists: the terms fit `{response}` exactly, so its residual variance is zero"
    )]
    ExactFit {
        /// The response's name.
        response: String,
    },
    /// The likelihood hardly changes in some direction.
    #[error(
        "no single finite estimate exists: the likelihood is flat along {}, which the data do not determine",
        quote_all(.parameters)
    )]
    Flat {
        /// The parameters that change in that direction.
        parameters: Vec<String>,
    },
    /// The fit was still moving when it gave up.
    #[error(
        "the fit did not converge: the likelihood keeps rising along {}, and may have no finite maximum",
        quote_all(.parameters)
    )]
    NotConverged {
        /// The parameters that were still moving.
        parameters: Vec<String>,
    },
    /// The fit could not begin.
    #[error(
        "the log-density or one of its derivatives is not finite{} at the starting point: give the model a `start`",
        .row.map(|row| format!(" in row {row}")).unwrap_or_default()
    )]
    BadStart {
        /// The first row in which it is not.
        row: Option<usize>,
    },
    /// The total probability is not 1.
    #[error(
        "the density integrates to {mass} over its support, and not to 1: check its constants and the support"
    )]
    NotNormalised {
        /// The sum or integral.
        mass: f64,
    },
    /// The model's own score does not have mean zero.
    #[error(
        "the density does not integrate to 1 as `{parameter}` moves, or is not the one that was sampled: \
         check for a missing term in that parameter"
    )]
    ScoreNotCentred {
        /// The parameter.
        parameter: String,
    },
    /// The model gives weight to values that the type of its response cannot hold.
    #[error(
        "the fitted model gives probability to values of its support that `{name}` cannot hold: take the response as `f64`"
    )]
    NarrowResponse {
        /// The response's type.
        name: &'static str,
    },
    /// A sum or integral under the model did not settle.
    #[error(
        "an expectation under the model does not converge: the density or its derivatives are too rough or too heavy-tailed"
    )]
    NotIntegrable,
    /// A simulation has to measure the divergence, which draws cannot do precisely enough.
    #[error("a study must sum or integrate the divergence, but this model can only be sampled")]
    NoDivergence,
    /// A shortcut that the model declares gives other expectations than its log-likelihood does.
    #[error("the model's `{item}` does not agree with its `log_likelihood`")]
    WrongShortcut {
        /// `CANONICAL`, `LOCATION` or `divergence`.
        item: &'static str,
    },
}

impl LikelihoodError {
    pub(super) fn stalled(stall: Stall, parameters: Vec<String>) -> Self {
        if stall == Stall::Flat { Self::Flat { parameters } } else { Self::NotConverged { parameters } }
    }

    pub(crate) fn row(&self) -> Option<usize> {
        match self {
            Self::ResponseOutsideSupport { row, .. }
            | Self::InvalidResponse { row, .. }
            | Self::UnknownLevel { row, .. } => Some(*row),
            Self::BadStart { row } => *row,
            _ => None,
        }
    }
}

/// The first few names in backticks, and how many more there are.
pub(crate) fn quote_all(names: &[String]) -> String {
    const SHOWN: usize = 8;
    let mut quoted: Vec<String> = names.iter().take(SHOWN).map(|name| format!("`{name}`")).collect();
    let last = if names.len() > SHOWN { Some(format!("{} more", names.len() - SHOWN)) } else { quoted.pop() };
    match last {
        None => "the intercept".into(),
        Some(last) if quoted.is_empty() => last,
        Some(last) => format!("{} and {last}", quoted.join(", ")),
    }
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(super) fn check_parameters(p: usize, limit: usize) -> Result<(), Error> {
    if p == 0 {
        Err(LikelihoodError::NoParameters.into())
    } else {
        check_limit("the number of parameters", p, limit)
    }
}

impl Support {
    /// Refuses the first response with any weight that is not in the support.
    pub(super) fn check(
        self,
        model: &str,
        response: &str,
        values: impl Iterator<Item = f64>,
        weights: Option<&[f64]>,
    ) -> Result<(), Error> {
        match values
            .enumerate()
            .find(|&(row, value)| !self.contains(value) && weights.is_none_or(|all| all[row] > 0.0))
        {
            None => Ok(()),
            Some((row, value)) if !value.is_finite() => {
                Err(Error::NotFinite { what: format!("`{response}`"), row, value })
            }
            Some((row, value)) => {
                let (model, response) = (model.into(), response.into());
                Err(LikelihoodError::ResponseOutsideSupport { model, response, row, value, support: self }
                    .into())
            }
        }
    }
}

impl From<QuadratureError> for LikelihoodError {
    fn from(error: QuadratureError) -> Self {
        match error {
            QuadratureError::NotNormalised { mass } => Self::NotNormalised { mass },
            QuadratureError::NotIntegrable => Self::NotIntegrable,
        }
    }
}
