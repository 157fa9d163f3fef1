//! `pncrit compare`

use crate::cli::arguments::Compare;
use crate::cli::output::{Output, with_spinner};
use crate::cli::{Failure, input};

/// Assesses several models on the rows that are complete for all of them, and picks one.
pub fn compare(arguments: &Compare, output: Output) -> Result<(), Failure> {
    let (models, table) = input::load(&arguments.file, &arguments.models, &arguments.settings)?;
    let has_bar = models.iter().any(|model| model.family().is_maxent());
    let options = arguments.settings.options();
    let comparison = with_spinner(!has_bar, || pncrit::formula::compare(&models, &table, &options))?;
    // This clears any progress bar.
    drop(models);

    // JSON has each model's warnings in its own report, but the table does not show them.
    let mut shown = comparison.clone();
    let of_models = comparison.models.iter().flat_map(|report| {
        let own = report.warnings.iter().filter(|warning| !table.warnings.contains(warning));
        own.map(|warning| format!("In '{}': {warning}", report.model))
    });
    shown.warnings.splice(table.warnings.len()..table.warnings.len(), of_models);
    output.print(&comparison, format_args!("Models of {} observations:\n\n{shown}", comparison.models[0].n))
}
