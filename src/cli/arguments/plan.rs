//! The arguments of `pncrit plan`.

use clap::{ArgGroup, Args};
use pncrit::report::{self, Outcome};

use super::CriterionArguments;

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("outcome").required(true).multiple(true))]
#[command(after_help = "\
Examples:
  pncrit plan --parameters 12 --prevalence 0.1 --auc 0.75
  pncrit plan --parameters 8 --r-squared 0.3
  pncrit plan --parameters 5 --mean-count 1.5 --r-squared 0.1")]
pub struct Plan {
    /// The coefficients of the candidate predictors, without the intercept
    #[arg(long, value_name = "COUNT")]
    parameters: usize,
    /// For a logistic model, the share of rows with the event
    #[arg(long, value_name = "SHARE", group = "outcome", requires = "auc", conflicts_with_all = ["r_squared", "mean_count"])]
    prevalence: Option<f64>,
    /// The area under the ROC curve that it is expected to reach
    #[arg(long, requires = "prevalence", conflicts_with_all = ["r_squared", "mean_count"])]
    auc: Option<f64>,
    /// For a normal model, the share of variance explained; with --mean-count, the Cox–Snell R²
    #[arg(long, visible_alias = "r2", value_name = "R2", group = "outcome")]
    r_squared: Option<f64>,
    /// For a Poisson model, the mean of the counts
    #[arg(long, value_name = "MEAN", group = "outcome")]
    mean_count: Option<f64>,
    #[command(flatten)]
    pub criterion: CriterionArguments,
}

impl Plan {
    /// The same, as the library takes it.
    pub fn plan(&self) -> report::Plan {
        let r_squared = self.r_squared.unwrap_or(0.0);
        let outcome = match (self.prevalence.zip(self.auc), self.mean_count) {
            (Some((prevalence, auc)), _) => Outcome::Binary { prevalence, auc },
            (None, Some(mean)) => Outcome::Count { mean, r_squared },
            (None, None) => Outcome::Continuous { r_squared },
        };
        report::Plan { parameters: self.parameters, outcome }
    }
}
