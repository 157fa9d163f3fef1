//! The commands and their arguments.

mod options;
mod plan;
mod values;

use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use clap::{Args, Parser, Subcommand};

pub use options::{CriterionArguments, Reading, Settings};
pub use plan::Plan;
use pncrit::formula::Family;
use values::{family, family_and_formula, size};

/// Is the sample large enough for this model, even though the model is wrong?
#[derive(Debug, Parser)]
#[command(
    name = "pncrit",
    version,
    after_help = "\
Examples:
  pncrit check births.csv 'low ~ age + smoke + factor(race)' --family logistic
  pncrit bins geyser.csv waiting --plot bins.svg
  pncrit compare claims.csv --model 'gamma: cost ~ age' --model 'normal: cost ~ age'

The exit status is 0 for an answer, whatever the verdict, 1 if the data or the model are refused,
and 2 for wrong usage."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print JSON
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Fit a model and say whether the sample is large enough for it
    Check(Check),
    /// Find the sample size for a regression before there are any data
    Plan(Plan),
    /// Find the finest histogram that the sample supports, or check a given one
    Bins(Bins),
    /// Choose among models by the criterion, then by cross entropy
    Compare(Compare),
    /// Check a model that was sampled elsewhere, as in Stan
    Draws(Draws),
    /// Resample the rows to measure the risk that `check` predicts
    Simulate(Simulate),
    /// Join the parts of a simulation that were run apart
    Merge(Merge),
    /// Show how a formula or a macro call is compiled
    Explain(Explain),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  pncrit completions bash > ~/.local/share/bash-completion/completions/pncrit"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  pncrit check births.csv 'low ~ age + smoke + factor(race)' --family logistic --plot risk.svg
  pncrit check claims.csv 'claims ~ region * age + offset(log(years))' --family poisson
  pncrit check survey.csv 'count ~ sex + answer' --family multinomial --alpha 0.01
  pncrit check wine.csv '~ (acid + sugar + grade)^2' --family maxent --discrete grade")]
pub struct Check {
    #[command(flatten)]
    pub model: ModelArguments,
    /// Draw the risk against n
    #[arg(long, value_name = "OUT.svg")]
    pub plot: Option<PathBuf>,
    /// Leave out the second term, to allow a regression many more columns
    #[arg(long)]
    pub first_order: bool,
    /// List the estimates and their robust standard errors
    #[arg(long)]
    pub parameters: bool,
    /// List what leaving out each term of a regression would lose, and the n then required
    #[arg(long)]
    pub terms: bool,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  pncrit bins geyser.csv waiting --plot bins.svg
  pncrit bins exam.csv score --bins 10 --range 0 100")]
pub struct Bins {
    /// A delimited text file, a .gz of one or an .xlsx workbook, or - for standard input
    pub file: PathBuf,
    /// The name of a numeric column
    pub column: String,
    /// The number of bins [default: the most that meet the criterion with no bin empty]
    #[arg(long, value_name = "K", value_parser = RangedU64ValueParser::<usize>::new().range(2..))]
    pub bins: Option<usize>,
    /// The outer edges [default: the least and greatest value]
    #[arg(long, num_args = 2, value_names = ["LOW", "HIGH"])]
    #[arg(allow_hyphen_values = true, action = clap::ArgAction::Set)]
    pub range: Option<Vec<f64>>,
    /// Give the bins equal counts, not equal widths
    #[arg(long)]
    pub equal_counts: bool,
    /// Draw the histogram
    #[arg(long, value_name = "OUT.svg")]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    pub criterion: CriterionArguments,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Debug, Args)]
#[command(after_help = "\
Example:
  pncrit compare claims.csv --model 'gamma: cost ~ age' --model 'gamma: cost ~ age * region'")]
pub struct Compare {
    /// A delimited text file, a .gz of one or an .xlsx workbook, or - for standard input
    pub file: PathBuf,
    /// A model, once for each. A link goes in brackets: 'logistic(probit): y ~ x'
    #[arg(long = "model", value_name = "FAMILY: FORMULA", required = true, value_parser = family_and_formula)]
    pub models: Vec<(Family, String)>,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Debug, Args)]
#[command(after_help = "\
Columns are matched by name, and further columns of the draws are ignored.

Example:
  pncrit draws statistics.csv output_1.csv output_2.csv")]
pub struct Draws {
    /// The statistics of the data, one in each column
    pub data: PathBuf,
    /// The same statistics of draws from the fitted model, such as CmdStan's output
    #[arg(required = true)]
    pub draws: Vec<PathBuf>,
    /// Draw the risk against n
    #[arg(long, value_name = "OUT.svg")]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    pub criterion: CriterionArguments,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Debug, Args)]
#[command(after_help = "\
Example:
  pncrit simulate births.csv 'low ~ age + smoke' --family logistic --n 200,400 --plot study.svg")]
pub struct Simulate {
    #[command(flatten)]
    pub model: ModelArguments,
    /// The sample sizes
    #[arg(long, required = true, value_delimiter = ',')]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    pub n: Vec<usize>,
    /// The number of samples of each size
    #[arg(long, value_name = "R", default_value_t = 2000, value_parser = clap::value_parser!(u64).range(1..))]
    pub replicates: u64,
    /// The index of the first replicate, to run a study in parts
    #[arg(long, value_name = "INDEX", default_value_t = 0)]
    pub first_replicate: u64,
    /// Keep the replicates for `pncrit merge`, even if the run is interrupted
    #[arg(long, value_name = "PART.json")]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    pub files: StudyFiles,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Debug, Args)]
#[command(after_help = "\
Example:
  pncrit simulate d.csv 'y ~ x' --family gamma --n 200 --replicates 1000 --save a.json
  pncrit simulate d.csv 'y ~ x' --family gamma --n 200 --replicates 1000 --first-replicate 1000 --save b.json
  pncrit merge a.json b.json")]
pub struct Merge {
    /// Files from `pncrit simulate --save`, in any order
    #[arg(required = true)]
    pub parts: Vec<PathBuf>,
    #[command(flatten)]
    pub files: StudyFiles,
}

/// The files that a study can be written to.
#[derive(Debug, Args)]
pub struct StudyFiles {
    /// Draw the simulated and the predicted risk
    #[arg(long, value_name = "OUT.svg")]
    pub plot: Option<PathBuf>,
    /// Write every figure as tidy CSV
    #[arg(long, value_name = "OUT.csv")]
    pub csv: Option<PathBuf>,
}

#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  pncrit explain theorem1 --size p=47
  pncrit explain src/main.rs --code")]
pub struct Explain {
    /// theorem1, corollary1, or a Rust file that calls contractions! or #[pn_model]
    pub source: PathBuf,
    /// The binding of the tensors [default: as they are declared]
    #[arg(long, value_name = "NAME")]
    pub binding: Option<String>,
    /// The value of a size, at which costs are shown
    #[arg(long = "size", value_name = "NAME=VALUE", value_delimiter = ',', value_parser = size)]
    pub sizes: Vec<(String, usize)>,
    /// Show the generated Rust
    #[arg(long)]
    pub code: bool,
}

/// A file and one model of it.
#[derive(Debug, Args)]
pub struct ModelArguments {
    /// A delimited text file, a .gz of one or an .xlsx workbook, or - for standard input
    pub file: PathBuf,
    /// The model in R's notation, such as 'y ~ x + factor(g)'
    pub formula: String,
    /// The distribution
    #[arg(long, value_parser = family())]
    pub family: Family,
}
