//! Why a request got no answer.

use pncrit::formula::wording::printable;
use pncrit::formula::{Error, OverMemory, Place, TableError};

/// The command line's options that the library's advice names. The packages have them as keywords.
const OPTIONS: [&str; 8] = [
    "cluster",
    "discrete",
    "frequency-weights",
    "independent-trials",
    "link",
    "prune",
    "reference",
    "sampling-weights",
];

/// A refusal, which each package raises as an error of its own language.
#[derive(Debug)]
pub struct Failure {
    /// `usage`, `formula`, `data`, `fit`, `limit` or `internal`.
    pub kind: &'static str,
    /// The cause, in words.
    pub message: String,
    /// The row at fault, as the caller counts it.
    pub row: Option<u64>,
}

impl Failure {
    pub(crate) fn new(kind: &'static str, message: impl ToString) -> Self {
        Self { kind, message: message.to_string(), row: None }
    }

    pub(crate) fn usage(message: impl ToString) -> Self {
        Self::new("usage", message)
    }
}

fn kind(error: &Error) -> &'static str {
    match error {
        Error::UnknownFamily { .. } | Error::Unsupported { .. } => "usage",
        Error::Formula { .. } => "formula",
        Error::Table(_) => "data",
        Error::Memory(_) => "limit",
        Error::InModel { error, .. } => kind(error),
        Error::Fit { cause, .. } => match **cause {
            pncrit::Error::InvalidOption { .. } => "usage",
            pncrit::Error::TooLarge { .. } => "limit",
            _ => "fit",
        },
        _ => "fit",
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let mut message = Vec::from_iter(error.to_string().lines().map(printable)).join("\n");
        for option in OPTIONS {
            message = message.replace(&format!(" --{option}"), &format!(" {}=", option.replace('-', "_")));
        }
        Self { kind: kind(&error), message, row: error.place().map(Place::number) }
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::usage(error)
    }
}

macro_rules! through_formula_error {
    ($($error:ty),*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Error::from(error).into()
            }
        }
    )*};
}
through_formula_error!(pncrit::Error, OverMemory, TableError);
