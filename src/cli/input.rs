//! Opens the files that a command names.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use pncrit::Report;

use super::Failure;
use super::limits::Memory;
use super::output::Progress;
use super::table::{Format, Header, Reader, Request, Table, TableError};

/// A file whose header is known.
pub struct Input<'a> {
    /// What messages call it.
    pub name: String,
    reader: Reader<'a, Box<dyn Read + Send>>,
}

/// Opens a file, or standard input for `-`, and says what messages should call it.
pub fn open(path: &Path) -> Result<(Box<dyn Read + Send>, String), Failure> {
    if path == Path::new("-") {
        return Ok((Box::new(io::stdin()), "standard input".into()));
    }
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| Failure::Refused(format!("cannot open {name}: {error}")))?;
    let length = file.metadata().map_or(0, |metadata| metadata.len());
    let progress = Progress::new(format!("Reading {name}"));
    Ok((Box::new(Watched { file, length, position: 0, progress }), name))
}

impl<'a> Input<'a> {
    /// Opens a table that should have the columns `wanted`.
    pub fn open(path: &Path, format: &'a Format, wanted: &[&str]) -> Result<Self, Failure> {
        let (bytes, name) = open(path)?;
        match Reader::open(bytes, format, wanted) {
            Ok(reader) => Ok(Self { name, reader }),
            Err(error) => Err(Failure::Table { file: name, error }),
        }
    }

    /// The table's header.
    pub fn header(&self) -> &Header {
        self.reader.header()
    }

    /// The header's spelling of a column.
    pub fn column(&self, name: &str) -> Result<String, Failure> {
        let in_file = |error: TableError| Failure::Table { file: self.name.clone(), error };
        Ok(self.header().resolve(name).map_err(in_file)?.1.to_owned())
    }

    /// Reads the rows.
    pub fn read(self, requests: &[Request], memory: Memory) -> Result<Table, Failure> {
        self.reader.read(requests, memory).map_err(|error| Failure::Table { file: self.name, error })
    }
}

/// Adds to a report what became of the file's rows.
pub fn note_rows(report: &mut Report, table: &Table) {
    report.rows_dropped = table.rows_dropped;
    report.warnings.splice(0..0, table.warnings.iter().cloned());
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
