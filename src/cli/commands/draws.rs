//! `pncrit draws`

use pncrit::nalgebra::DMatrix;
use pncrit::unnormalised::assess_draws;

use crate::cli::arguments::Draws;
use crate::cli::design::Evaluator;
use crate::cli::formula::Expr;
use crate::cli::input::{Input, note_rows};
use crate::cli::output::{Output, Progress, save};
use crate::cli::table::{Request, Table};
use crate::cli::{Failure, plots};

/// Assesses a model from its statistics in the data and in draws from it.
pub fn draws(arguments: &Draws, output: Output) -> Result<(), Failure> {
    let (format, memory) = (arguments.reading.format(), arguments.reading.memory());
    let read = |input: Input, names: &[String]| {
        let requests: Vec<_> =
            names.iter().map(|name| Request { name: name.clone(), as_factor: false }).collect();
        input.read(&requests, memory)
    };
    let input = Input::open(&arguments.data, &format, &[])?;
    let names: Vec<String> = input.header().names().map(String::from).collect();
    let data = read(input, &names)?;

    let (mut chains, mut warnings) = (Vec::new(), Vec::new());
    for path in &arguments.draws {
        let input = Input::open(path, &format, &Vec::from_iter(names.iter().map(String::as_str)))?;
        let find = |name: &String| {
            input.column(name).or_else(|failure| input.column(&as_in_stan(name)).or(Err(failure)))
        };
        let (spellings, file) = (names.iter().map(find).collect::<Result<Vec<_>, _>>()?, input.name.clone());
        let chain = read(input, &spellings)?;
        warnings.extend(chain.warnings.iter().map(|warning| format!("In {file}: {warning}")));
        chains.push(chain);
        let rows: usize = chains.iter().map(|chain| chain.rows).sum();
        memory.admit(2.0 * (rows + data.rows) as f64 * names.len() as f64, || format!("{rows} draws"))?;
    }
    let (statistics, draws) = (stack(std::slice::from_ref(&data))?, stack(&chains)?);
    drop(chains);

    let spinner = Progress::if_long(draws.nrows() + data.rows, names.len());
    let mut report = assess_draws(&names, &statistics, &draws, &arguments.criterion.options())?;
    drop(spinner);
    report.warnings.splice(0..0, warnings);
    note_rows(&mut report, &data);
    save(arguments.plot.as_deref(), || plots::risk(&report))?;
    output.print(&report, &report)
}

/// CmdStan writes `x[1,2]` as `x.1.2`.
fn as_in_stan(name: &str) -> String {
    name.replace(['[', ','], ".").replace([']', ' '], "")
}

/// The rows of several tables with matching columns, one table under another.
fn stack(tables: &[Table]) -> Result<DMatrix<f64>, Failure> {
    let (rows, width) = (tables.iter().map(|table| table.rows).sum(), tables[0].columns.len());
    let mut values = Vec::with_capacity(rows * width);
    for at in 0..width {
        for table in tables {
            let column = Expr::column(&table.columns[at].name);
            values.extend_from_slice(&Evaluator { table, weights: None }.numbers(&column)?);
        }
    }
    Ok(DMatrix::from_vec(rows, width, values))
}
