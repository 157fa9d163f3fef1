//! `pncrit compare`

use crate::cli::Failure;
use crate::cli::arguments::Compare;
use crate::cli::models::{Job, Order};
use crate::cli::output::Output;

/// Assesses several models on the rows that are complete for all of them, and picks one.
pub fn compare(arguments: &Compare, output: Output) -> Result<(), Failure> {
    let job = Job::load(&arguments.file, &arguments.models, &arguments.settings)?;
    let mut reports = Vec::new();
    for model in &job.models {
        let report = job.assess(model, Order::Second);
        reports.push(report.map_err(|failure| Failure::Refused(format!("in '{model}': {failure}")))?);
    }
    let comparison = pncrit::compare(reports)?;

    // JSON has each model's warnings in its own report, but the table does not show them.
    let mut shown = comparison.clone();
    shown.warnings.clone_from(&job.table.warnings);
    for report in &comparison.models {
        let own = &report.warnings[job.table.warnings.len()..];
        shown.warnings.extend(own.iter().map(|warning| format!("In '{}': {warning}", report.model)));
    }
    shown.warnings.extend_from_slice(&comparison.warnings);
    output.print(&comparison, format_args!("Models of {} observations:\n\n{shown}", comparison.models[0].n))
}
