//! Standard output and the progress bar.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::{OnceLock, mpsc};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use pncrit::formula::wording::{is_unprintable, printable};
use serde::Serialize;

use super::Failure;

/// Work that ends sooner than this shows no progress bar.
const QUIET: Duration = Duration::from_millis(300);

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
            // JSON's own escapes stop at ASCII's control characters.
            let is_left = |c: char| c > '~' && is_unprintable(c);
            for piece in serde_json::to_string_pretty(data).map_err(io::Error::from)?.split_inclusive(is_left)
            {
                match piece.chars().next_back().filter(|&last| is_left(last)) {
                    Some(last) => write!(stdout, "{}\\u{:04x}", piece.trim_suffix(last), u32::from(last))?,
                    None => stdout.write_all(piece.as_bytes())?,
                }
            }
            writeln!(stdout)?;
        } else {
            text.to_string().lines().try_for_each(|line| writeln!(stdout, "{}", printable(line)))?;
        }
        Ok(stdout.flush()?)
    }
}

/// Does `work` that cannot say how far it is. If it lasts and `is_wanted`, a terminal shows a spinner.
pub fn with_spinner<T>(is_wanted: bool, work: impl FnOnce() -> T) -> T {
    if !is_wanted || !io::stderr().is_terminal() {
        return work();
    }
    std::thread::scope(|scope| {
        let (_working, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            let progress = Progress::new("Fitting");
            while done.recv_timeout(QUIET) == Err(mpsc::RecvTimeoutError::Timeout) {
                progress.bar("{spinner} {msg} {elapsed}").tick();
            }
        });
        work()
    })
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
