//! The options that several commands share.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use encoding_rs::Encoding;
use pncrit::formula::{self, Family, Formula, Memory, Setting};
use pncrit::likelihood::Link;
use pncrit::report::Threshold;
use pncrit::{Divergence, Options};

use super::values::{alpha, delimiter, encoding, finite, link, positive, share};
use crate::cli::Failure;
use crate::cli::output::Progress;
use crate::cli::reader::{Decimal, Format, Side};

/// The options of every command that takes formulas.
#[derive(Debug, Args)]
pub struct Settings {
    /// The seed of any random draws
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    #[command(flatten)]
    pub units: Units,
    #[command(flatten)]
    pub criterion: CriterionArguments,
    #[command(flatten)]
    pub regression: Regression,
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
        let formula = Formula::new(source, &family.to_string())?.memory(Memory { gib: self.reading.memory });
        Ok(self.regression.apply(self.units.apply(formula)))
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
    pub fn check(&self, families: &[Family]) -> Result<(), Failure> {
        self.regression.check(families)?;
        let has_maxent = families.iter().any(|family| family.is_maxent());
        let Maxent { reference, discrete, prune, .. } = &self.maxent;
        if !has_maxent && (reference.is_some() || !discrete.is_empty() || prune.is_some()) {
            return Err(Failure::Usage(
                "--reference, --discrete and --prune are for the maxent family".into(),
            ));
        }
        if self.units.weights.is_some() {
            return Err(Failure::Usage("--weights does not say which kind it means. Use --frequency-weights if a row stands for that many \
                 observations, or --sampling-weights if they are a survey's".into()));
        }
        Ok(())
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Clusters and weights")]
pub struct Units {
    /// Rows that share a value here are one unit, as a patient's visits are; n then counts clusters
    #[arg(long, value_name = "COLUMN")]
    cluster: Option<String>,
    /// A survey's weights, on any scale; they add nothing to n
    #[arg(long, value_name = "COLUMN")]
    sampling_weights: Option<String>,
    /// How many observations each row stands for; n is their sum
    #[arg(long, value_name = "COLUMN")]
    frequency_weights: Option<String>,
    /// Always refused, since the wrong kind of weights gives a confidently wrong verdict
    #[arg(long, value_name = "COLUMN", hide = true)]
    weights: Option<String>,
}

impl Units {
    fn apply(&self, formula: Formula) -> Formula {
        let formula = self.cluster.iter().fold(formula, Formula::cluster);
        let formula = self.sampling_weights.iter().fold(formula, Formula::sampling_weights);
        self.frequency_weights.iter().fold(formula, Formula::frequency_weights)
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
#[command(next_help_heading = "Some regressions")]
pub struct Regression {
    /// The link of a logistic, binomial or ordinal model [default: logit]
    #[arg(long, value_parser = link())]
    link: Option<Link>,
    /// Count each trial of cbind(yes, no) as a unit, and not each row
    #[arg(long)]
    independent_trials: bool,
    /// Compare the distributions of times up to here [default: the longest, with Surv()]
    #[arg(long, value_name = "TIME", value_parser = |text: &str| finite(text).and(positive(text)))]
    horizon: Option<f64>,
    /// A tobit response is censored at or below this [default: 0, unless --upper is given]
    #[arg(long, value_name = "BOUND", allow_hyphen_values = true, value_parser = finite)]
    lower: Option<f64>,
    /// A tobit response is censored at or above this
    #[arg(long, value_name = "BOUND", allow_hyphen_values = true, value_parser = finite)]
    upper: Option<f64>,
}

impl Regression {
    /// Gives a model those that its family takes. A link of its own comes first.
    fn apply(&self, mut formula: Formula) -> Formula {
        let family = formula.family();
        if let Some(link) = family.link().or(self.link).filter(|_| family.takes(Setting::Link)) {
            formula = formula.link(link);
        }
        if self.independent_trials && family.takes(Setting::IndependentTrials) {
            formula = formula.independent_trials();
        }
        if let Some(horizon) = self.horizon.filter(|_| family.takes(Setting::Horizon)) {
            formula = formula.horizon(horizon);
        }
        if family.takes(Setting::Bounds) { formula.censored(self.lower, self.upper) } else { formula }
    }

    fn check(&self, families: &[Family]) -> Result<(), Failure> {
        for (option, is_given, setting) in [
            ("--link", self.link.is_some(), Setting::Link),
            ("--independent-trials", self.independent_trials, Setting::IndependentTrials),
            ("--horizon", self.horizon.is_some(), Setting::Horizon),
            ("--lower", self.lower.is_some(), Setting::Bounds),
            ("--upper", self.upper.is_some(), Setting::Bounds),
        ] {
            if is_given && !families.iter().any(|family| family.takes(setting)) {
                return Err(Failure::Usage(format!("{option} is for the {} family", setting.families())));
            }
        }
        if self.lower.zip(self.upper).is_some_and(|(lower, upper)| lower >= upper) {
            return Err(Failure::Usage("--lower must be below --upper".into()));
        }
        Ok(())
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
