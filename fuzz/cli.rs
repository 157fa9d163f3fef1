//! The command line's reader, compiled from its own sources.

#[path = "../src/cli"]
pub mod cli {
    pub mod limits;
    pub mod reader;
}
