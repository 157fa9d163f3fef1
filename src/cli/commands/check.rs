//! `pncrit check`

use crate::cli::arguments::{Check, ModelArguments};
use crate::cli::output::{Output, with_spinner};
use crate::cli::{Failure, destination, input};

/// Assesses one model.
pub fn check(arguments: &Check, output: Output) -> Result<(), Failure> {
    let Check { model: ModelArguments { file, formula, family }, plot, settings, .. } = arguments;
    if arguments.first_order && !family.is_regression() {
        return Err(Failure::Usage(format!("--first-order is for regressions, and {family} is not one")));
    }
    destination::check([file].into_iter().chain(&settings.maxent.reference), &[("--plot", plot)])?;
    let (mut models, table) = input::load(file, &[(*family, formula.clone())], settings)?;
    let model = if arguments.first_order { models.remove(0).first_order() } else { models.remove(0) };
    let report = with_spinner(!family.is_maxent(), || model.assess(&table, &settings.criterion.options()))?;
    // This clears any progress bar.
    drop(model);
    let drawn = destination::draw(plot, || pncrit::risk_chart(&report));
    let text = if arguments.parameters { format!("{report:#}") } else { report.to_string() };
    drawn.and(output.print(&report, text))
}
