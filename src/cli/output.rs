//! Standard output, plot files and the progress bar.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use pncrit::plot::Chart;
use serde::Serialize;

use super::Failure;
use super::wording::printable;

/// Work that ends sooner than this shows no progress bar.
const QUIET: Duration = Duration::from_millis(300);

/// A fit of about this many operations is worth a spinner.
const LONG_FIT: f64 = 2e10;

/// Prints answers for a person or as JSON.
#[derive(Clone, Copy)]
pub struct Output {
    /// Whether `--json` was given.
    pub json: bool,
}

impl Output {
    /// Prints one of the two forms of an answer.
    pub fn print(self, data: &impl Serialize, text: impl Display) -> Result<(), Failure> {
        let mut stdout = BufWriter::new(io::stdout().lock());
        if self.json {
            serde_json::to_writer_pretty(&mut stdout, data).map_err(io::Error::from)?;
            writeln!(stdout)?;
        } else {
            text.to_string().lines().try_for_each(|line| writeln!(stdout, "{}", printable(line)))?;
        }
        Ok(stdout.flush()?)
    }
}

/// Saves a chart, if the user asked for one.
pub fn save(path: Option<&Path>, chart: impl FnOnce() -> Chart) -> Result<(), Failure> {
    path.map_or(Ok(()), |path| write(path, &chart().to_svg()))
}

/// Writes a file.
pub fn write(path: &Path, text: &str) -> Result<(), Failure> {
    std::fs::write(path, text)
        .map_err(|error| Failure::Refused(format!("cannot write {}: {error}", path.display())))
}

/// A progress bar on standard error, if that is a terminal. It is cleared when dropped.
pub struct Progress {
    task: String,
    started: Instant,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    /// Starts a task that will report how far it is.
    pub fn new(task: impl Into<String>) -> Self {
        Self { task: task.into(), started: Instant::now(), bar: OnceLock::new() }
    }

    /// Shows that a fit, which cannot say how far it is, is under way, if it will take a while.
    pub fn if_long(rows: usize, parameters: usize) -> Option<Self> {
        let (n, p) = (rows as f64, parameters as f64);
        (n * (p.powi(3) + 10_000.0) + p.powi(4) > LONG_FIT).then(|| {
            let progress = Self::new("Fitting");
            progress.bar("{spinner} {msg} {elapsed}").enable_steady_tick(Duration::from_millis(100));
            progress
        })
    }

    /// Reports the share of the task that is done.
    pub fn reach(&self, share: f64) {
        if self.started.elapsed() > QUIET {
            self.bar("{msg} {bar:40} {percent}%").set_position((1000.0 * share) as u64);
        }
    }

    fn bar(&self, template: &str) -> &ProgressBar {
        self.bar.get_or_init(|| {
            let style =
                ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
            ProgressBar::new(1000)
                .with_style(style)
                .with_message(self.task.clone())
                .with_finish(ProgressFinish::AndClear)
        })
    }
}
