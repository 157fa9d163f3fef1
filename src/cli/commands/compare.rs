//! `pncrit compare`

use crate::cli::Failure;
use crate::cli::arguments::{Compare, Family};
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
    let mut comparison = pncrit::compare(reports)?;
    let first_with =
        |families: &[Family]| arguments.models.iter().map(|it| it.0).find(|it| families.contains(it));
    let discrete = first_with(&[Family::Poisson, Family::Logistic, Family::Multinomial]);
    let continuous = first_with(&[Family::Normal, Family::Gamma, Family::Beta, Family::Mvnormal]);
    comparison.warnings.extend(discrete.zip(continuous).map(|(discrete, continuous)| {
        format!("The {discrete} family gives probabilities and the {continuous} family a density. They compare only for whole numbers that spread over many values.")
    }));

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
