//! `pncrit simulate`, and `pncrit merge` for a study that was run in parts.

use std::io::{BufReader, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use pncrit::formula::Simulation;
use pncrit::formula::wording::printable;
use pncrit::simulation::{MAX_REPLICATES, Replicates, Study};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::cli::arguments::{Merge, ModelArguments, Simulate, StudyFiles};
use crate::cli::output::{Output, Progress};
use crate::cli::{Failure, destination, input};

/// The numbers of eight bytes that a replicate takes, with its summary. Saving it as text takes as many again.
const HELD_PER_REPLICATE: f64 = 8.0;

/// A saved study runs in ranges of about this long, which is what an interruption loses.
const RANGE_TIME: Duration = Duration::from_secs(1);

/// The least time between two checkpoints.
const CHECKPOINT_TIME: Duration = Duration::from_secs(5);

/// Work lasts at least this many times as long as setting up a range, or as writing a checkpoint.
const WORK_PER_OVERHEAD: u32 = 20;

/// How often to look whether a signal has come.
const SIGNAL_TIME: Duration = Duration::from_millis(50);

/// What `--save` writes.
#[derive(Clone, Serialize, Deserialize)]
struct Part {
    model: String,
    rows_dropped: usize,
    warnings: Vec<String>,
    replicates: Replicates,
}

/// Refits a model to resamples of the rows.
pub fn simulate(arguments: &Simulate, output: Output) -> Result<(), Failure> {
    let Simulate { model: ModelArguments { file, formula, family }, save, files, settings, .. } = arguments;
    destination::check([file], &[("--save", save), ("--plot", &files.plot), ("--csv", &files.csv)])?;
    let total = arguments.replicates.saturating_mul(arguments.n.len() as u64);
    if total > MAX_REPLICATES {
        let error =
            pncrit::Error::TooLarge { what: "the number of replicates", size: total, limit: MAX_REPLICATES };
        return Err(error.into());
    }
    // Each thread also holds the rows of one sample.
    let samples = arguments.n.iter().max().map_or(0.0, |&n| n as f64 * rayon::current_num_threads() as f64);
    let held = total as f64 * HELD_PER_REPLICATE * if save.is_some() { 2.0 } else { 1.0 };
    let held = held + if family.is_regression() { samples } else { 0.0 };
    settings.reading.format().memory.admit(held, || format!("a study of {total} replicates"))?;

    let (models, table) = input::load(file, &[(*family, formula.clone())], settings)?;
    let whole = arguments.first_replicate..arguments.first_replicate.saturating_add(arguments.replicates);
    let bar = Progress::new("Resampling");
    let run = |range: Range<u64>| -> Result<Part, Failure> {
        let before = (range.start - whole.start) * arguments.n.len() as u64;
        let progress = |done: u64, _: u64| bar.reach((before + done) as f64 / total as f64);
        let study = Study::new(&arguments.n).replicates(range).seed(settings.seed);
        let study = study.options(settings.options()).progress(&progress);
        let Simulation { replicates, rows_dropped, warnings, .. } = models[0].simulate(&table, &study)?;
        Ok(Part { model: models[0].to_string(), rows_dropped, warnings, replicates })
    };
    let (part, saved) = match save {
        None => (run(whole.clone())?, Ok(())),
        Some(_) => run_and_save(whole.clone(), save, run)?,
    };
    drop(bar);
    saved.and(present(&part, files, output))
}

/// The replicates that have finished, and where they are kept.
struct Finished {
    part: Option<Part>,
    range: Range<u64>,
    path: Option<PathBuf>,
}

impl Finished {
    fn save(&self) -> Result<(), Failure> {
        let Some(part) = &self.part else { return Ok(()) };
        let text = serde_json::to_string(part).map_err(std::io::Error::from)?;
        destination::write(&self.path, || text)
    }

    /// Ends with the status that a shell gives a command which this `signal` has killed.
    fn save_and_exit(&self, signal: usize) -> ! {
        let Range { start, end } = self.range;
        let message = match self.save() {
            Err(failure) => failure.to_string(),
            Ok(()) if self.part.is_none() => "no replicate had finished".into(),
            Ok(()) => format!(
                "{} replicates are saved. Run the rest with --first-replicate {end} and another --save, then merge",
                end - start
            ),
        };
        let _ = writeln!(std::io::stderr(), "interrupted: {}", printable(&message));
        std::process::exit(128 + signal as i32)
    }
}

/// Runs the study in consecutive ranges, and saves what has finished now and then, on a signal and at
/// the end. Gives the whole, and how its saving went.
fn run_and_save(
    whole: Range<u64>,
    path: &Option<PathBuf>,
    run: impl Fn(Range<u64>) -> Result<Part, Failure>,
) -> Result<(Part, Result<(), Failure>), Failure> {
    let shared =
        Arc::new(Mutex::new(Finished { part: None, range: whole.start..whole.start, path: path.clone() }));
    let (watched, caught) = (Arc::clone(&shared), Arc::new(AtomicUsize::new(0)));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(signal, Arc::clone(&caught), signal as usize)?;
    }
    std::thread::spawn(move || {
        while caught.load(Ordering::Relaxed) == 0 {
            std::thread::sleep(SIGNAL_TIME);
        }
        watched.lock().unwrap_or_else(PoisonError::into_inner).save_and_exit(caught.load(Ordering::Relaxed))
    });

    let (mut start, mut length, mut target) = (whole.start, 1, None);
    let mut next_checkpoint = Instant::now() + CHECKPOINT_TIME;
    loop {
        let (end, began) = (whole.end.min(start.saturating_add(length)), Instant::now());
        let mut part = run(start..end)?;
        // The first range is all overhead.
        let target = *target.get_or_insert(RANGE_TIME.max(began.elapsed() * WORK_PER_OVERHEAD));
        length = (length as f64 * target.div_duration_f64(began.elapsed()).clamp(1.0, 8.0)) as u64;

        let mut finished = shared.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = finished.part.take().map(|earlier| earlier.replicates);
        part.replicates =
            Replicates::merge(earlier.into_iter().chain([part.replicates])).map_err(pncrit::Error::from)?;
        (finished.part, finished.range.end, start) = (Some(part), end, end);
        if end == whole.end {
            let saved = finished.save();
            return Ok((finished.part.clone().expect("a range has just finished"), saved));
        }
        if Instant::now() >= next_checkpoint && path.as_ref().is_some_and(|it| it.is_file() || !it.exists()) {
            let began = Instant::now();
            // A checkpoint that fails is no reason to stop. The last save will say so.
            let _ = finished.save();
            next_checkpoint = Instant::now() + CHECKPOINT_TIME.max(began.elapsed() * WORK_PER_OVERHEAD);
        }
    }
}

/// Joins saved ranges of replicates.
pub fn merge(arguments: &Merge, output: Output) -> Result<(), Failure> {
    destination::check(
        &arguments.parts,
        &[("--plot", &arguments.files.plot), ("--csv", &arguments.files.csv)],
    )?;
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
    let drawn = destination::draw(&files.plot, || summary.chart());
    let written = destination::write(&files.csv, || summary.to_csv());
    let warnings: String = part.warnings.iter().map(|warning| format!("\nWarning: {warning}")).collect();
    let answer = Answer { summary: &summary, rows_dropped: part.rows_dropped, warnings: &part.warnings };
    drawn.and(written).and(output.print(&answer, format_args!("{summary}{warnings}")))
}
