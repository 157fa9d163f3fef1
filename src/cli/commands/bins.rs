//! `pncrit bins`

use pncrit::family::{Binning, Histogram, Limit, Spacing, histogram};
use pncrit::formula::wording::number;
use pncrit::formula::{Error, Request, find_column};

use crate::cli::arguments::Bins;
use crate::cli::input::Input;
use crate::cli::output::Output;
use crate::cli::{Failure, destination};

/// The numbers that a histogram holds for each row, in sorted copies, and for each bin with its name.
const HELD_PER_ROW: f64 = 3.0;
const HELD_PER_BIN: f64 = 8.0;

/// The most bins whose counts are listed for a person.
const LISTED: usize = 40;

/// Assesses a histogram of one column.
pub fn bins(arguments: &Bins, output: Output) -> Result<(), Failure> {
    let range = match arguments.range.as_deref() {
        None => None,
        Some(&[low, high]) if low < high => Some((low, high)),
        Some(_) => return Err(Failure::Usage("--range needs a LOW that is below HIGH".into())),
    };
    destination::check([&arguments.file], &[("--plot", &arguments.plot)])?;
    let format = arguments.reading.format();
    let column = arguments.column.trim_matches('`');
    let input = Input::open(&arguments.file, &format, &[column])?;
    let name = input.header().names[find_column(&input.header().names, column)?].clone();
    let table = input.table(&[Request { name: name.clone(), ..Request::default() }])?;
    let values = table.numeric(&name)?;
    let bins = arguments.bins.unwrap_or(0).min(pncrit::family::MAX_BINS);
    let held = HELD_PER_ROW * values.len() as f64 + HELD_PER_BIN * bins as f64;
    format.memory.admit(held, || format!("a histogram of {} rows", values.len()))?;

    let spacing = if arguments.equal_counts { Spacing::EqualCount } else { Spacing::EqualWidth };
    let binning = Binning { spacing, bins: arguments.bins, range };
    let mut histogram = histogram(&values, &binning, &arguments.criterion.options()).map_err(|error| {
        Failure::Refused(format!("in column '{name}', {}", Error::from(error).in_rows(&table.numbering)))
    })?;
    histogram.report.model = format!("{name} as a {}", histogram.report.model);
    table.annotate(&mut histogram.report);
    let drawn = destination::draw(&arguments.plot, || pncrit::histogram_chart(&histogram, &name));
    drawn.and(
        output.print(
            &histogram,
            format_args!("{}{}{}", listing(&histogram), search(&histogram), histogram.report),
        ),
    )
}

/// What the search for the finest histogram found on its way.
fn search(histogram: &Histogram) -> String {
    let Some((limit, best)) = histogram.limited_by.zip(histogram.cross_validated_bins) else {
        return String::new();
    };
    let reason = match limit {
        Limit::Criterion => "more would not meet the criterion",
        Limit::EmptyBin => "more would leave a bin empty, because of a gap or ties in the values",
    };
    let pooled = match histogram.pooled {
        [false, false] => "",
        [true, false] => " The first bin is wider, to take in a sparse tail.",
        [false, true] => " The last bin is wider, to take in a sparse tail.",
        [true, true] => " The first and last bins are wider, to take in sparse tails.",
    };
    format!(
        "The finest histogram has {} bins: {reason}.\nTo show the density best, cross-validation would take {best}.{pooled}\n\n",
        histogram.counts.len()
    )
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
