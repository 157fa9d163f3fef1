//! The files that a command writes. They are checked before the work starts, and replaced whole.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pncrit::plot::Chart;
use same_file::Handle;
use tempfile::NamedTempFile;

use super::Failure;

/// As many links as an operating system would follow.
const MOST_LINKS: usize = 40;

/// What makes two paths one file, whatever their spelling and links.
#[derive(PartialEq)]
enum Identity {
    Existing(Handle),
    New(PathBuf),
}

/// Refuses `outputs`, each with its option, that cannot be written or would replace an input or each other.
pub fn check<'p>(
    inputs: impl IntoIterator<Item = &'p PathBuf>,
    outputs: &[(&str, &Option<PathBuf>)],
) -> Result<(), Failure> {
    let outputs = Vec::from_iter(outputs.iter().filter_map(|&(option, path)| Some((option, path.as_ref()?))));
    if outputs.is_empty() {
        return Ok(());
    }
    let inputs = Vec::from_iter(inputs);
    let mut taken = Vec::from_iter(Handle::stdout().map(|it| (Identity::Existing(it), "standard output")));
    for (option, path) in outputs {
        let name = path.display();
        if option == "--plot" && path.extension().is_some_and(|it| !it.eq_ignore_ascii_case("svg")) {
            return Err(Failure::Usage(format!("--plot draws SVG, so {name} must end in .svg")));
        }
        let Some(identity) = probe(path).map_err(|error| cannot_write(path, &error))? else { continue };
        // Opening a pipe to identify it would wait for its writer.
        let is_input = |input: &&PathBuf| {
            let handle = match input.to_str() {
                Some("-") => Handle::stdin(),
                _ if input.is_file() => Handle::from_path(input),
                _ => return false,
            };
            handle.is_ok_and(|handle| Identity::Existing(handle) == identity)
        };
        if inputs.iter().any(is_input) {
            return Err(Failure::Usage(format!(
                "{option} {name} would overwrite an input; give another path"
            )));
        }
        if let Some((_, other)) = taken.iter().find(|(other, _)| *other == identity) {
            return Err(Failure::Usage(format!(
                "{other} and {option} are both written to {name}; give another path"
            )));
        }
        taken.push((identity, option));
    }
    Ok(())
}

/// Writes a file, if the user asked for it. Whoever opens it finds the old one or the whole new one.
pub fn write(path: &Option<PathBuf>, text: impl FnOnce() -> String) -> Result<(), Failure> {
    path.as_ref()
        .map_or(Ok(()), |path| replace(path, text().as_bytes()).map_err(|error| cannot_write(path, &error)))
}

/// Saves a chart, if the user asked for one.
pub fn draw(path: &Option<PathBuf>, chart: impl FnOnce() -> Chart) -> Result<(), Failure> {
    write(path, || chart().to_svg())
}

fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::Refused(format!("cannot write {}: {error}", path.display()))
}

/// A pipe or a device holds nothing that could be lost, and cannot be replaced.
fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir())
}

/// Checks that `path` can be replaced, and leaves it as it is. A stream has no identity.
fn probe(path: &Path) -> io::Result<Option<Identity>> {
    if is_stream(path) {
        return Ok(None);
    }
    let (target, _) = draft(path)?;
    match OpenOptions::new().append(true).open(&target) {
        Ok(file) => Ok(Some(Identity::Existing(Handle::from_file(file)?))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Some(Identity::New(target))),
        Err(error) => Err(error),
    }
}

/// The file that `path` leads to, and a temporary one beside it.
fn draft(path: &Path) -> io::Result<(PathBuf, NamedTempFile)> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let linked = std::iter::successors(Some(std::path::absolute(path)?), follow).take(MOST_LINKS).last();
    let target =
        linked.filter(|it| !it.to_string_lossy().ends_with(std::path::is_separator)).unwrap_or_default();
    let (folder, name) = target.parent().zip(target.file_name()).ok_or(io::ErrorKind::IsADirectory)?;
    let folder = folder.canonicalize()?;
    // A file that we create ourselves gets the usual permissions, and not a temporary file's.
    let draft = tempfile::Builder::new().prefix(".pncrit").make_in(&folder, |path| File::create_new(path))?;
    Ok((folder.join(name), draft))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if is_stream(path) {
        return fs::write(path, bytes);
    }
    let (target, mut draft) = draft(path)?;
    if let Ok(old) = fs::metadata(&target) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(target)?;
    Ok(())
}
