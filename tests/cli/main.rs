//! The `pncrit` command, run as a user runs it.

mod awkward;
mod commands;
mod draws;
mod families;
mod files;
mod formulas;
mod library;
mod outputs;
mod process;
mod regressions;
mod units;

use std::io::Write;
use std::process::{Command, Output, Stdio};

use rand::SeedableRng;
use rand_distr::{Distribution, StandardNormal};
use serde_json::Value;

/// Runs the command with `input` as its standard input.
fn run(input: &str, arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pncrit"));
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // A refusal may come before the input has been read.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    child.wait_with_output().unwrap()
}

/// The output of a run that must succeed, and say nothing on standard error.
#[track_caller]
fn answer(input: &str, arguments: &[&str]) -> String {
    let output = run(input, arguments);
    assert_eq!((output.status.code(), String::from_utf8_lossy(&output.stderr).as_ref()), (Some(0), ""));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn json(input: &str, arguments: &[&str]) -> Value {
    serde_json::from_str(&answer(input, &[arguments, &["--json"]].concat())).unwrap()
}

#[track_caller]
fn check(input: &str, formula: &str, family: &str) -> Value {
    json(input, &["check", "-", formula, "--family", family])
}

#[track_caller]
fn assert_fails(input: &str, arguments: &[&str], status: i32, words: &[&str]) {
    let output = run(input, arguments);
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(status), 0), "{message}");
    assert!(words.iter().all(|word| message.contains(word)), "{words:?} are not all in: {message}");
}

#[track_caller]
fn assert_refused(input: &str, formula: &str, family: &str, words: &[&str]) {
    assert_fails(input, &["check", "-", formula, "--family", family], 1, words);
}

#[track_caller]
fn assert_warns(report: &Value, words: &[&str]) {
    let warnings = report["warnings"].to_string();
    assert!(words.iter().all(|word| warnings.contains(word)), "{words:?} are not all in: {warnings}");
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, tolerance: f64) {
    approx::assert_relative_eq!(found.as_f64().unwrap(), expected, max_relative = tolerance);
}

/// Two reports are of one model of one sample.
#[track_caller]
fn assert_same(found: &Value, expected: &Value, tolerance: f64) {
    for field in ["n", "p", "c1", "c2", "log_likelihood"] {
        assert_near(&found[field], expected[field].as_f64().unwrap(), tolerance);
    }
}

/// Two reports are of one model in the same columns, whatever their names.
#[track_caller]
fn assert_same_estimates(found: &Value, expected: &Value) {
    assert_same(found, expected, 1e-8);
    assert_eq!(names(found).len(), names(expected).len(), "{:?}", names(found));
    for at in 0..names(expected).len() {
        for field in ["estimate", "robust_se"] {
            assert_near(
                &found["parameters"][at][field],
                expected["parameters"][at][field].as_f64().unwrap(),
                1e-7,
            );
        }
    }
}

/// Saves `text` in a folder, and gives the file's path.
fn saved(folder: &tempfile::TempDir, name: &str, text: &str) -> String {
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    path.to_str().unwrap().to_owned()
}

fn names(report: &Value) -> Vec<&str> {
    report["parameters"]
        .as_array()
        .unwrap()
        .iter()
        .map(|parameter| parameter["name"].as_str().unwrap())
        .collect()
}

/// A file whose rows are made from their number and four seeded standard normal values.
fn file(header: &str, rows: usize, row: impl Fn(usize, [f64; 4]) -> String) -> String {
    let mut rng = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(rows as u64);
    let rows = (0..rows).map(|at| row(at, std::array::from_fn(|_| StandardNormal.sample(&mut rng))) + "\n");
    format!("{header}\n{}", rows.collect::<String>())
}

/// One numeric column of a plain file.
fn column(file: &str, position: usize) -> Vec<f64> {
    file.lines().skip(1).map(|line| line.split(',').nth(position).unwrap().parse().unwrap()).collect()
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}
