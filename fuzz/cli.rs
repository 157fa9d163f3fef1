//! The parts of the command line that take arbitrary input, compiled from their own sources.

#[path = "../src/cli"]
pub mod cli {
    pub mod design;
    pub mod formula;
    pub mod limits;
    pub mod table;
    pub mod wording;
}
