//! `pncrit check`

use pncrit::report::SecondOrder;
use pncrit::{Options, Report};

use crate::cli::arguments::{Check, ModelArguments};
use crate::cli::output::{Output, with_spinner};
use crate::cli::{Failure, destination, input};

/// Assesses one model.
pub fn check(arguments: &Check, output: Output) -> Result<(), Failure> {
    let Check { model: ModelArguments { file, formula, family }, plot, settings, .. } = arguments;
    for (option, is_given) in [("--first-order", arguments.first_order), ("--terms", arguments.terms)] {
        if is_given && !family.is_regression() {
            return Err(Failure::Usage(format!("{option} is for regressions, and {family} is not one")));
        }
    }
    destination::check([file].into_iter().chain(&settings.maxent.reference), &[("--plot", plot)])?;
    let (mut models, table) = input::load(file, &[(*family, formula.clone())], settings)?;
    let (model, options) = (models.remove(0), &Options { terms: arguments.terms, ..settings.options() });
    if arguments.first_order {
        return present(
            &with_spinner(true, || pncrit::first_order(&model, &table, options))?,
            arguments,
            output,
        );
    }
    let report = with_spinner(!family.is_maxent(), || pncrit::assess_with(&model, &table, options))?;
    // This clears any progress bar.
    drop(model);
    present(&report, arguments, output)
}

fn present(report: &Report<impl SecondOrder>, arguments: &Check, output: Output) -> Result<(), Failure> {
    let drawn = destination::draw(&arguments.plot, || pncrit::risk_chart(report));
    let text = if arguments.parameters { format!("{report:#}") } else { report.to_string() };
    drawn.and(output.print(report, text))
}
