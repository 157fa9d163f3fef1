//! `pncrit draws`

use std::path::Path;

use pncrit::formula::{Request, Table};
use pncrit::nalgebra::DMatrix;

use crate::cli::arguments::Draws;
use crate::cli::input::Input;
use crate::cli::output::{Output, with_spinner};
use crate::cli::reader::Format;
use crate::cli::{Failure, destination, samplers};

/// Assesses a model from its statistics in the data and in draws from it.
pub fn draws(arguments: &Draws, output: Output) -> Result<(), Failure> {
    destination::check(
        [&arguments.data].into_iter().chain(&arguments.draws),
        &[("--plot", &arguments.plot)],
    )?;
    let format = arguments.reading.format();
    let input = Input::open(&arguments.data, &format, &[])?;
    let names = Vec::from_iter(input.header().names.iter().filter(|name| !name.is_empty()).cloned());
    if names.iter().any(|name| name == samplers::LOG_WEIGHT) {
        return Err(Failure::Refused(format!(
            "{} has a {} column; give the data first, and then the draws",
            input.name,
            samplers::LOG_WEIGHT
        )));
    }
    let data = input.table(&requests(&names))?;

    let (mut chains, mut warnings) = (Vec::<Table>::new(), Vec::new());
    for path in &arguments.draws {
        let (chain, file) = read_chain(path, &names, &format)?;
        if chains.first().is_some_and(|first| first.names().len() != chain.names().len()) {
            let message =
                format!("only one of {file} and the first draws has a {} column", samplers::LOG_WEIGHT);
            return Err(Failure::Refused(message));
        }
        warnings.extend(chain.warnings.iter().map(|warning| format!("In {file}: {warning}")));
        chains.push(chain);
        let (rows, p) = (chains.iter().map(Table::rows).sum::<usize>(), names.len() as f64);
        // The tables and their stacked copy, and the third moments.
        let held = 2.0 * (rows + data.rows()) as f64 * (p + 1.0) + 0.5 * p.powi(3);
        format.memory.admit(held, || format!("{rows} draws of {p} statistics"))?;
    }
    let (statistics, draws) =
        (stack(std::slice::from_ref(&data), 0..names.len())?, stack(&chains, 0..names.len())?);
    let weights =
        (chains[0].names().len() > names.len()).then(|| stack(&chains, names.len()..names.len() + 1));
    let weights = weights.transpose()?.map(|logs| logs.add_scalar(-logs.max()).map(f64::exp));
    drop(chains);

    let (weights, options) = (weights.as_ref().map(DMatrix::as_slice), arguments.criterion.options());
    let model = pncrit::unnormalised::Draws { names: &names, statistics: &draws, weights };
    let mut report = with_spinner(true, || pncrit::assess_with(&model, &statistics, &options))?;
    report.warnings.splice(0..0, warnings);
    data.annotate(&mut report);
    destination::draw(&arguments.plot, || pncrit::risk_chart(&report)).and(output.print(&report, &report))
}

/// The statistics `names` in one file of draws, and then any log weights. Also the file's name.
fn read_chain(path: &Path, names: &[String], format: &Format) -> Result<(Table<'static>, String), Failure> {
    let format = Format { is_from_sampler: true, ..format.clone() };
    let input = Input::open(path, &format, &[])?;
    let file = input.name.clone();
    let columns = samplers::columns(&input.header().names, names);
    let columns = columns.map_err(|error| Failure::File { file: file.clone(), error })?;
    Ok((input.read(|reader| samplers::after_warm_up(reader.read(&requests(&columns))?))?, file))
}

fn requests(names: &[String]) -> Vec<Request> {
    names.iter().map(|name| Request { name: name.clone(), ..Request::default() }).collect()
}

/// Some columns of several tables, one table under another.
fn stack(tables: &[Table], columns: std::ops::Range<usize>) -> Result<DMatrix<f64>, Failure> {
    let (rows, width) = (tables.iter().map(Table::rows).sum(), columns.len());
    let mut values = Vec::with_capacity(rows * width);
    for at in columns {
        for table in tables {
            values.extend_from_slice(&table.numeric(table.names()[at])?);
        }
    }
    Ok(DMatrix::from_vec(rows, width, values))
}
