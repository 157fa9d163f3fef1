//! The options that several commands share.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use encoding_rs::Encoding;
use pncrit::report::Threshold;
use pncrit::unnormalised::Sampling;
use pncrit::{Divergence, Options};

use super::values::{alpha, delimiter, encoding, positive, share};
use crate::cli::Failure;
use crate::cli::limits::{self, Memory};
use crate::cli::table::{Decimal, Format};

/// The built-in kinds of model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Family {
    /// Linear mean, one variance
    #[value(alias = "gaussian")]
    Normal,
    /// Counts, with a log link
    Poisson,
    /// A response that is 0 or 1, or has two levels
    #[value(alias = "binomial")]
    Logistic,
    /// Log link, one shape
    Gamma,
    /// Logit link, one precision
    Beta,
    /// One cell for each observed combination: '~ a + b' or 'count ~ a + b'
    Multinomial,
    /// Mean and full covariance: '~ a + b + c'
    Mvnormal,
    /// The terms are the statistics: '~ a + b + a:b + I(a^2)'
    Maxent,
}

impl Family {
    /// Whether the family models a response given predictors.
    pub fn is_regression(self) -> bool {
        !matches!(self, Self::Multinomial | Self::Mvnormal | Self::Maxent)
    }
}

impl std::fmt::Display for Family {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

/// The options of every command that takes formulas.
#[derive(Debug, Args)]
pub struct Settings {
    /// A column that says how many observations each row stands for
    #[arg(long, value_name = "COLUMN")]
    pub weights: Option<String>,
    /// The seed of any random draws
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    #[command(flatten)]
    pub criterion: CriterionArguments,
    #[command(flatten)]
    pub maxent: Maxent,
    #[command(flatten)]
    pub reading: Reading,
}

impl Settings {
    /// Refuses options that no model would use.
    pub fn check(&self, has_maxent: bool) -> Result<(), Failure> {
        let Maxent { reference, discrete, prune, .. } = &self.maxent;
        if !has_maxent && (reference.is_some() || !discrete.is_empty() || prune.is_some()) {
            return Err(Failure::Usage(
                "--reference, --discrete and --prune are for the maxent family".into(),
            ));
        }
        if has_maxent && self.weights.is_some() {
            return Err(Failure::Usage("the maxent family takes no --weights".into()));
        }
        Ok(())
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "The criterion")]
pub struct CriterionArguments {
    /// How far below one half the Bayes error rate may fall
    #[arg(long, default_value_t = 0.05, value_parser = alpha)]
    alpha: f64,
    /// Use the sharp threshold in place of 8α²
    #[arg(long)]
    sharp: bool,
    /// [default: reverse for tables and histograms, otherwise forward]
    #[arg(long, value_parser = PossibleValuesParser::new(["forward", "reverse"])
        .map(|name| if name == "forward" { Divergence::Forward } else { Divergence::Reverse }))]
    divergence: Option<Divergence>,
}

impl CriterionArguments {
    /// The same, as the library takes it.
    pub fn options(&self) -> Options {
        let threshold = if self.sharp { Threshold::Sharp } else { Threshold::Pinsker };
        Options { alpha: self.alpha, threshold, divergence: self.divergence }
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "The maxent family")]
pub struct Maxent {
    /// The rows that the reference measure is fitted to [default: a random half, left out of n]
    #[arg(long, value_name = "FILE")]
    pub reference: Option<PathBuf>,
    /// Numeric columns that have finitely many values
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub discrete: Vec<String>,
    /// Drop each term whose correlation with an earlier one is above this in size
    #[arg(long, value_name = "RHO", value_parser = share)]
    pub prune: Option<f64>,
    /// The Monte Carlo standard error to reach, as a share of the risk
    #[arg(long, value_name = "SHARE", default_value_t = Sampling::default().precision, value_parser = share)]
    pub precision: f64,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Reading files (worked out from the file unless given)")]
pub struct Reading {
    /// One character, or tab or space
    #[arg(long, value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The decimal mark
    #[arg(long, value_parser = PossibleValuesParser::new(["point", "comma"])
        .map(|name| if name == "point" { Decimal::Point } else { Decimal::Comma }))]
    decimal: Option<Decimal>,
    /// Such as utf-8, utf-16le or windows-1252
    #[arg(long, value_parser = encoding)]
    encoding: Option<&'static Encoding>,
    /// The number of lines above the table
    #[arg(long, value_name = "LINES")]
    skip: Option<u64>,
    /// The first row names the columns
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The first row is data, and the columns are V1, V2, …
    #[arg(long)]
    no_header: bool,
    /// A further marker of missing values, such as -99
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing: Vec<String>,
    /// Refuse a job that needs more memory than this
    #[arg(long, value_name = "GIB", default_value_t = limits::MEMORY_GIB, value_parser = positive)]
    memory: f64,
}

impl Reading {
    /// What the user has said about the files.
    pub fn format(&self) -> Format {
        let Self { delimiter, decimal, encoding, skip, .. } = *self;
        let header = (self.header || self.no_header).then_some(self.header);
        Format { delimiter, decimal, encoding, skip, header, missing: self.missing.clone() }
    }

    /// The allowance of memory.
    pub fn memory(&self) -> Memory {
        Memory { gib: self.memory }
    }
}
