//! `pncrit simulate`, and `pncrit merge` for a study that was run in parts.

use std::io::BufReader;
use std::path::{Path, PathBuf};

use pncrit::simulation::{Replicates, Study};
use serde::{Deserialize, Serialize};

use crate::cli::arguments::{Merge, ModelArguments, Simulate, StudyFiles};
use crate::cli::models::Job;
use crate::cli::output::{Output, Progress, save, write};
use crate::cli::{Failure, input};

/// What `--save` writes.
#[derive(Serialize, Deserialize)]
struct Part {
    model: String,
    rows_dropped: usize,
    warnings: Vec<String>,
    replicates: Replicates,
}

/// Refits a model to resamples of the rows.
pub fn simulate(arguments: &Simulate, output: Output) -> Result<(), Failure> {
    let ModelArguments { file, formula, family } = &arguments.model;
    let job = Job::load(file, &[(*family, formula.clone())], &arguments.settings)?;
    let bar = Progress::new("Resampling");
    let progress = |done: u64, total: u64| bar.reach(done as f64 / total as f64);
    let first = arguments.first_replicate;
    let study = Study::new(&arguments.n)
        .replicates(first..first.saturating_add(arguments.replicates))
        .seed(arguments.settings.seed)
        .options(arguments.settings.criterion.options())
        .progress(&progress);
    let (replicates, warnings) = job.resample(&job.models[0], &study)?;
    drop(bar);

    let part =
        Part { model: job.models[0].to_string(), rows_dropped: job.table.rows_dropped, warnings, replicates };
    if let Some(path) = &arguments.save {
        write(path, &serde_json::to_string(&part).map_err(std::io::Error::from)?)?;
    }
    present(&part, &arguments.files, output)
}

/// Joins saved ranges of replicates.
pub fn merge(arguments: &Merge, output: Output) -> Result<(), Failure> {
    let (mut whole, others) = (load(&arguments.parts[0])?, arguments.parts[1..].iter().map(PathBuf::as_path));
    let others = others.map(|path| Ok(load(path)?.replicates)).collect::<Result<Vec<_>, Failure>>()?;
    let merged = Replicates::merge(others.into_iter().chain([whole.replicates]));
    whole.replicates = merged.map_err(|error| Failure::Refused(error.to_string()))?;
    present(&whole, &arguments.files, output)
}

fn load(path: &Path) -> Result<Part, Failure> {
    let (bytes, name) = input::open(path)?;
    let part = serde_json::from_reader(BufReader::new(bytes));
    part.map_err(|error| Failure::Refused(format!("{name} is not a file from simulate --save: {error}")))
}

fn present(part: &Part, files: &StudyFiles, output: Output) -> Result<(), Failure> {
    #[derive(Serialize)]
    struct Answer<'a> {
        #[serde(flatten)]
        summary: &'a pncrit::simulation::Summary,
        rows_dropped: usize,
        warnings: &'a [String],
    }
    let mut summary = part.replicates.summary();
    summary.prediction.model.clone_from(&part.model);
    save(files.plot.as_deref(), || summary.chart())?;
    if let Some(path) = &files.csv {
        write(path, &summary.to_csv())?;
    }
    let warnings: String = part.warnings.iter().map(|warning| format!("\nWarning: {warning}")).collect();
    let answer = Answer { summary: &summary, rows_dropped: part.rows_dropped, warnings: &part.warnings };
    output.print(&answer, format_args!("{summary}{warnings}"))
}
