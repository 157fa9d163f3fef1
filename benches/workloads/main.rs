//! Times one workload through the public API: `cargo bench --bench workloads -- WORKLOAD SIZE...`.

mod contractions;
mod expansions;
mod families;
mod inputs;
mod regressions;

use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant};

/// The best seconds per call over about a second. Quick calls are timed in batches, since reading
/// the clock would otherwise be a visible part of them.
fn best_seconds<R>(mut call: impl FnMut() -> R) -> f64 {
    let deadline = Instant::now() + Duration::from_secs(1);
    let (mut best, mut batch, mut rounds) = (f64::INFINITY, 1, 0);
    while rounds < 3 || Instant::now() < deadline {
        let start = Instant::now();
        for _ in 0..batch {
            black_box(call());
        }
        let elapsed = start.elapsed();
        best = best.min(elapsed.as_secs_f64() / f64::from(batch));
        if elapsed < Duration::from_micros(10) {
            batch *= 2;
        }
        rounds += 1;
    }
    best
}

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let fields = words.split_first().and_then(|(name, sizes)| {
        let sizes: Vec<usize> = sizes.iter().map(|size| size.parse().ok()).collect::<Option<_>>()?;
        if let Some((seconds, value)) = contractions::time(name, &sizes) {
            return Some(format!(r#""pncrit": {seconds:e}, "value": {value:e}"#));
        }
        let others = [expansions::time, families::time, regressions::time];
        others.iter().find_map(|time| time(name, &sizes)).map(|seconds| format!(r#""pncrit": {seconds:e}"#))
    });
    match fields {
        Some(fields) => {
            println!(r#"{{"workload": "{}", {fields}}}"#, words.join(" "));
            ExitCode::SUCCESS
        }
        None => {
            eprintln!("usage: cargo bench --bench workloads -- WORKLOAD SIZE...");
            eprintln!("docs/performance.md lists the workloads and their sizes");
            ExitCode::from(2)
        }
    }
}
