//! `pncrit bins`

use pncrit::family::{Binning, Histogram, Spacing, histogram};

use crate::cli::arguments::Bins;
use crate::cli::design::Evaluator;
use crate::cli::formula::{Expr, Mistake};
use crate::cli::input::{Input, note_rows};
use crate::cli::output::{Output, save};
use crate::cli::table::Request;
use crate::cli::wording::number;
use crate::cli::{Failure, plots};

/// The most bins whose counts are listed for a person.
const LISTED: usize = 40;

/// Assesses a histogram of one column.
pub fn bins(arguments: &Bins, output: Output) -> Result<(), Failure> {
    let range = match arguments.range.as_deref() {
        None => None,
        Some(&[low, high]) if low < high => Some((low, high)),
        Some(_) => return Err(Failure::Usage("--range needs a LOW that is below HIGH".into())),
    };
    let format = arguments.reading.format();
    let column = arguments.column.trim_matches('`');
    let input = Input::open(&arguments.file, &format, &[column])?;
    let name = input.column(column)?;
    let table =
        input.read(&[Request { name: name.clone(), as_factor: false }], arguments.reading.memory())?;
    let values = Evaluator { table: &table, weights: None }.numbers(&Expr::column(&name));
    let values = values.map_err(|Mistake { message, .. }| Failure::Refused(message))?;

    let spacing = if arguments.equal_counts { Spacing::EqualCount } else { Spacing::EqualWidth };
    let binning = Binning { spacing, bins: arguments.bins, range };
    let mut histogram = histogram(&values, &binning, &arguments.criterion.options()).map_err(|error| {
        Failure::Refused(format!("in column '{name}', {}", Failure::from(error).at_line(&table.lines)))
    })?;
    histogram.report.model = format!("{name} as a {}", histogram.report.model);
    note_rows(&mut histogram.report, &table);
    save(arguments.plot.as_deref(), || plots::histogram(&histogram, &name))?;
    output.print(&histogram, format_args!("{}{}", listing(&histogram), histogram.report))
}

fn listing(Histogram { edges, counts, .. }: &Histogram) -> String {
    let bins = counts.len();
    if bins > LISTED {
        return format!(
            "{bins} bins from {} to {}; --json lists them.\n\n",
            number(edges[0]),
            number(edges[bins])
        );
    }
    // Edges are rounded to a thousandth of the narrowest bin.
    let narrowest =
        edges.windows(2).map(|ends| ends[1] - ends[0]).filter(|&width| width > 0.0).fold(f64::MAX, f64::min);
    let decimals = (3.0 - narrowest.log10().floor()).max(0.0) as usize;
    let shown = |edge: f64| number(format!("{edge:.decimals$}").parse().unwrap_or(edge));
    let bin = |at: usize| {
        format!("[{}, {}{}", shown(edges[at]), shown(edges[at + 1]), if at + 1 == bins { ']' } else { ')' })
    };
    let width = (0..bins).map(|at| bin(at).len()).max().unwrap_or(0);
    let rows: String = (0..bins).map(|at| format!("  {:width$} {:>9}\n", bin(at), counts[at])).collect();
    format!("  {:width$} {:>9}\n{rows}\n", "bin", "count")
}
