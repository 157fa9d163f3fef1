//! The options that several commands share.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use encoding_rs::Encoding;
use pncrit::formula::{self, Family, Formula, Memory};
use pncrit::report::Threshold;
use pncrit::{Divergence, Options};

use super::values::{alpha, delimiter, encoding, positive, share};
use crate::cli::Failure;
use crate::cli::output::Progress;
use crate::cli::reader::{Decimal, Format, Side};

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
    /// The settings that every model shares.
    pub fn options(&self) -> Options {
        Options { seed: self.seed, ..self.criterion.options() }
    }

    /// A model with these settings.
    pub fn formula(&self, source: &str, family: Family) -> Result<Formula, formula::Error> {
        let mut formula = Formula::new(source, family.name())?.memory(Memory { gib: self.reading.memory });
        if let Some(column) = &self.weights {
            formula = formula.frequency_weights(column);
        }
        Ok(formula)
    }

    /// The settings of a maxent model, apart from its reference rows.
    pub fn maxent(&self) -> formula::Maxent {
        let (Maxent { discrete, prune, precision, .. }, bar) = (&self.maxent, Progress::new("Sampling"));
        formula::Maxent {
            reference: None,
            discrete: discrete.clone(),
            prune: *prune,
            precision: *precision,
            progress: Some(Arc::new(move |share| bar.reach(share))),
        }
    }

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
    /// Keep to the two terms, even where they are in doubt
    #[arg(long)]
    no_resampling: bool,
}

impl CriterionArguments {
    /// The same, as the library takes it.
    pub fn options(&self) -> Options {
        let threshold = if self.sharp { Threshold::Sharp } else { Threshold::Pinsker };
        Options {
            alpha: self.alpha,
            threshold,
            divergence: self.divergence,
            resample: !self.no_resampling,
            ..Options::default()
        }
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
    #[arg(long, value_name = "SHARE", default_value_t = formula::Maxent::default().precision, value_parser = share)]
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
    /// A workbook's sheet, by name or by number [default: 1]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The number of lines above the table
    #[arg(long, value_name = "LINES")]
    skip: Option<u64>,
    /// The first row names the columns
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The first row is data, and the columns are V1, V2, …
    #[arg(long)]
    no_header: bool,
    /// The header takes this many rows, of which the first has the names
    #[arg(long, value_name = "ROWS", conflicts_with = "no_header")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=20))]
    header_rows: Option<usize>,
    /// The column that has no name, where the header is one name short
    #[arg(long, value_parser = PossibleValuesParser::new(["first", "last"])
        .map(|name| if name == "first" { Side::First } else { Side::Last }))]
    unnamed: Option<Side>,
    /// A further marker of missing values, such as -99
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing: Vec<String>,
    /// A usual marker that is a value here, such as NA for Namibia
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    not_missing: Vec<String>,
    /// Refuse a job that needs more memory than this
    #[arg(long, value_name = "GIB", default_value_t = Memory::default().gib, value_parser = positive)]
    memory: f64,
}

impl Reading {
    /// What the user has said about the files.
    pub fn format(&self) -> Format {
        let Self { delimiter, decimal, encoding, skip, header_rows, unnamed, .. } = *self;
        Format {
            delimiter,
            decimal,
            encoding,
            sheet: self.sheet.clone(),
            skip,
            header: (self.header || self.no_header).then_some(self.header),
            header_rows,
            unnamed,
            missing: self.missing.clone(),
            not_missing: self.not_missing.clone(),
            is_from_sampler: false,
            memory: Memory { gib: self.memory },
        }
    }
}
