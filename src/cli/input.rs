//! Opens the files that a command names.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use pncrit::formula::wording::printable;
use pncrit::formula::{Family, Formula, Maxent, Request, Table};

use super::Failure;
use super::arguments::Settings;
use super::output::Progress;
use super::reader::{Format, Header, ReadError, Reader};

/// A file whose header is known.
pub struct Input<'a> {
    /// What messages call it.
    pub name: String,
    reader: Reader<'a>,
}

/// Opens a file, or standard input for `-`, and says what messages should call it.
pub fn open(path: &Path) -> Result<(Box<dyn Read + Send>, String), Failure> {
    if path == Path::new("-") {
        return Ok((Box::new(io::stdin()), "standard input".into()));
    }
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| Failure::Refused(format!("cannot open {name}: {error}")))?;
    let length = file.metadata().map_or(0, |metadata| metadata.len());
    let progress = Progress::new(format!("Reading {}", printable(&name)));
    Ok((Box::new(Watched { file, length, position: 0, progress }), name))
}

/// The `models`, each a family and a formula, and the rows of `file` that are complete for them all.
pub fn load(
    file: &Path,
    models: &[(Family, String)],
    settings: &Settings,
) -> Result<(Vec<Formula>, Table<'static>), Failure> {
    settings.check(&Vec::from_iter(models.iter().map(|(family, _)| *family)))?;
    let formulas = models.iter().map(|(family, source)| settings.formula(source, *family));
    let mut formulas = formulas.collect::<Result<Vec<_>, _>>()?;
    let format = settings.reading.format();
    let input = Input::open(file, &format, &Vec::from_iter(formulas.iter().flat_map(Formula::names)))?;
    let header = input.header().names.clone();
    let requests = Formula::select(&mut formulas, &header)?;
    let table = input.table(&requests)?;

    let with_maxent = |mut formula: Formula| {
        if !formula.family().is_maxent() {
            return Ok(formula);
        }
        let mut reference = None;
        if let Some(path) = &settings.maxent.reference {
            let requests = Formula::select(std::slice::from_mut(&mut formula), &header)?;
            let names = Vec::from_iter(requests.iter().map(|request| request.name.as_str()));
            reference = Some(Arc::new(Input::open(path, &format, &names)?.table(&requests)?));
        }
        Ok(formula.maxent(Maxent { reference, ..settings.maxent() }))
    };
    Ok((formulas.into_iter().map(with_maxent).collect::<Result<_, Failure>>()?, table))
}

impl<'a> Input<'a> {
    /// Opens a table that should have the columns `wanted`.
    pub fn open(path: &Path, format: &'a Format, wanted: &[&str]) -> Result<Self, Failure> {
        let (bytes, name) = open(path)?;
        match Reader::open(bytes, format, wanted) {
            Ok(reader) => Ok(Self { name, reader }),
            Err(error) => Err(Failure::File { file: name, error }),
        }
    }

    /// The table's header.
    pub fn header(&self) -> &Header {
        &self.reader.header
    }

    /// Reads the complete rows of some columns.
    pub fn table(self, requests: &[Request]) -> Result<Table<'static>, Failure> {
        self.read(|reader| reader.table(requests))
    }

    /// Reads the rows that `read` chooses.
    pub fn read(
        self,
        read: impl FnOnce(Reader) -> Result<Table<'static>, ReadError>,
    ) -> Result<Table<'static>, Failure> {
        read(self.reader).map_err(|error| Failure::File { file: self.name, error })
    }
}

/// A file that reports how much of it has been read.
struct Watched {
    file: File,
    length: u64,
    position: u64,
    progress: Progress,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.file.read(buffer)?;
        self.position += bytes as u64;
        if self.length > 0 {
            self.progress.reach(self.position as f64 / self.length as f64);
        }
        Ok(bytes)
    }
}
