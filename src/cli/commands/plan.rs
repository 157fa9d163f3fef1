//! `pncrit plan`

use crate::cli::Failure;
use crate::cli::arguments::Plan;
use crate::cli::output::{Output, with_spinner};

/// Finds the sample size of a regression before there are any data.
pub fn plan(arguments: &Plan, output: Output) -> Result<(), Failure> {
    let planned = with_spinner(true, || pncrit::plan(&arguments.plan(), &arguments.criterion.options()))?;
    output.print(&planned, &planned)
}
