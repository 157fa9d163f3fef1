//! `pncrit check`

use crate::cli::arguments::{Check, ModelArguments};
use crate::cli::models::{Job, Order};
use crate::cli::output::{Output, save};
use crate::cli::{Failure, plots};

/// Assesses one model.
pub fn check(arguments: &Check, output: Output) -> Result<(), Failure> {
    let ModelArguments { file, formula, family } = &arguments.model;
    if arguments.first_order && !family.is_regression() {
        return Err(Failure::Usage(format!("--first-order is for regressions, and {family} is not one")));
    }
    let job = Job::load(file, &[(*family, formula.clone())], &arguments.settings)?;
    let report =
        job.assess(&job.models[0], if arguments.first_order { Order::First } else { Order::Second })?;
    save(arguments.plot.as_deref(), || plots::risk(&report))?;
    if arguments.parameters {
        output.print(&report, format_args!("{report:#}"))
    } else {
        output.print(&report, &report)
    }
}
