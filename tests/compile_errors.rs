//! What a user is told about each mistake in a macro's input, and where.
//!
//! Every file in the folders below goes through rustc, against the library that Cargo has already
//! built. The snapshot beside the file has each error's message, its position and the text under it. The
//! compiler's own notes and layout are left out, since they change with its releases.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

#[test]
fn mistakes_in_formulas() {
    assert_errors("tests/contractions/errors");
}

#[test]
fn mistakes_in_models() {
    assert_errors("tests/families/ui");
}

fn assert_errors(folder: &str) {
    let library = library_arguments();
    let sources = files_under(Path::new(folder));
    let sources = Vec::from_iter(sources.iter().filter(|path| path.extension().is_some_and(|it| it == "rs")));
    assert!(!sources.is_empty());
    for source in sources {
        let name = source.file_stem().unwrap().to_str().unwrap();
        insta::with_settings!(
            {snapshot_path => format!("../{folder}"), prepend_module_to_snapshot => false, omit_expression => true},
            { insta::assert_snapshot!(name, errors(source, &library)) }
        );
    }
}

fn errors(source: &Path, library: &[String]) -> String {
    let output = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["--edition=2024", "--emit=metadata", "--error-format=json", "--cap-lints=allow"])
        .args(["--out-dir", env!("CARGO_TARGET_TMPDIR")])
        .args(library)
        .arg(source)
        .output()
        .unwrap();
    assert!(!output.status.success(), "{} compiles", source.display());
    let text = fs::read(source).unwrap();
    let describe = |line: &str| {
        let error: Value = serde_json::from_str(line).unwrap_or_else(|_| panic!("rustc said: {line}"));
        let span = error["spans"].as_array()?.iter().find(|span| span["is_primary"] == true)?;
        let number = |key: &str| span[key].as_u64().unwrap() as usize;
        let place = format!("{}:{}", number("line_start"), number("column_start"));
        let marked =
            String::from_utf8_lossy(text.get(number("byte_start")..number("byte_end")).unwrap_or_default());
        let label = span["label"].as_str().map(|label| format!("    {label}\n")).unwrap_or_default();
        Some(format!("{place} `{marked}`\n    {}\n{label}", error["message"].as_str()?))
    };
    String::from_utf8_lossy(&output.stderr).lines().filter_map(describe).collect()
}

/// Tells rustc where the built library and its dependencies are. Cargo does not pass that on to a test, so
/// this searches the profile's folder. Cargo has just brought one build up to date, so the newest is current.
fn library_arguments() -> Vec<String> {
    let test = std::env::current_exe().unwrap();
    let profile = test.ancestors().find(|folder| folder.join("incremental").is_dir()).unwrap();
    let mut files =
        Vec::from_iter(["deps", "build"].iter().flat_map(|name| files_under(&profile.join(name))));
    let is_crate = |it: &std::ffi::OsStr| it == "rmeta" || it == std::env::consts::DLL_EXTENSION;
    files.retain(|file| file.extension().is_some_and(is_crate));
    let ours =
        files.iter().filter(|file| file.file_name().unwrap().to_string_lossy().starts_with("libpncrit-"));
    // Those without an `.rlib` are from `cargo check`.
    let ours = ours.filter(|file| file.with_extension("rlib").exists());
    let newest = ours.max_by_key(|file| file.metadata().unwrap().modified().unwrap()).unwrap();
    let mut arguments =
        Vec::from_iter(files.iter().map(|file| format!("-Ldependency={}", file.parent().unwrap().display())));
    arguments.dedup();
    arguments.push(format!("--extern=pncrit={}", newest.display()));
    arguments
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}
