//! Why a formula and a table gave no answer.

use super::{Mistake, Numbering, OverMemory, Place, TableError};

/// Why a formula and a table gave no answer. Rows are those of the table as it was given.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No family has this name.
    #[error("there is no family {name}{advice}")]
    UnknownFamily {
        /// The name, in quotes.
        name: String,
        /// The nearest name, or all of them.
        advice: String,
    },
    /// The formula is malformed, or does not suit the family or the data.
    #[error("{}", mistake.pointing_into(formula))]
    Formula {
        /// The formula's text.
        formula: String,
        /// The cause, and its place in that text.
        mistake: Mistake,
    },
    /// The family does not offer what was asked of it.
    #[error("the {family} family takes no {what}")]
    Unsupported {
        /// The family's name.
        family: &'static str,
        /// The setting or the job.
        what: &'static str,
    },
    /// The table lacks a column, or has a value that no model can use.
    #[error(transparent)]
    Table(#[from] TableError),
    /// The job is too large.
    #[error(transparent)]
    Memory(#[from] OverMemory),
    /// The model could not be fitted.
    #[error("{message}")]
    Fit {
        /// The cause. It counts only the complete rows.
        cause: Box<crate::Error>,
        /// The row at fault, if there is one.
        place: Option<Place>,
        /// The cause in words, with that place.
        message: String,
    },
    /// Likelihoods of different responses say nothing about the models.
    #[error("`{first}` and `{other}` describe different responses, so their likelihoods cannot be compared")]
    DifferentResponses {
        /// One model.
        first: String,
        /// A model of other values.
        other: String,
    },
    /// One of several models failed.
    #[error("in '{model}': {error}")]
    InModel {
        /// The family and the formula.
        model: String,
        /// Why.
        error: Box<Error>,
    },
}

/// The message, since this is what `unwrap` and a `main` that returns the error print.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl From<crate::Error> for Error {
    fn from(cause: crate::Error) -> Self {
        Self::Fit { message: cause.to_string(), cause: Box::new(cause), place: None }
    }
}

/// The formula's text is attached once, on the way out, by `Error::in_formula`.
impl From<Mistake> for Error {
    fn from(mistake: Mistake) -> Self {
        Self::Formula { formula: String::new(), mistake }
    }
}

impl Error {
    /// The row at fault, if the message names one.
    pub fn place(&self) -> Option<Place> {
        match self {
            Self::Formula { mistake, .. } => mistake.place,
            Self::Table(TableError::BadCell { place, .. }) => Some(*place),
            Self::Fit { place, .. } => *place,
            Self::InModel { error, .. } => error.place(),
            _ => None,
        }
    }

    /// Names the row at fault as the caller counts it, where the engine saw rows with this `numbering`.
    #[must_use]
    pub fn in_rows(self, numbering: &Numbering) -> Self {
        match self {
            Self::Fit { cause, place: None, message } if let Some(row) = cause.row() => {
                let (place, counted) = (numbering.of(row), format!("row {row}"));
                let message = match message.split_once(&counted) {
                    Some((before, after)) => match before.strip_suffix("in ") {
                        Some(before) => format!("{before}{place:#}{after}"),
                        None => format!("{before}{place}{after}"),
                    },
                    None => message,
                };
                Self::Fit { cause, place: Some(place), message }
            }
            other => other,
        }
    }

    pub(super) fn in_formula(self, source: &str) -> Self {
        match self {
            Self::Formula { mistake, .. } => Self::Formula { formula: source.to_owned(), mistake },
            other => other,
        }
    }
}
