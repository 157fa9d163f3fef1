//! The command line: it reads arguments and files, calls the library and prints.

mod arguments;
mod commands;
mod destination;
mod failure;
mod input;
mod limits;
mod output;
mod reader;
mod samplers;

use clap::CommandFactory;

pub use arguments::Arguments;
use arguments::Command;
pub use failure::Failure;
use output::Output;

/// Runs a command.
pub fn run(Arguments { command, json }: Arguments) -> Result<(), Failure> {
    let output = Output { json };
    match command {
        Command::Check(arguments) => commands::check(&arguments, output),
        Command::Plan(arguments) => commands::plan(&arguments, output),
        Command::Bins(arguments) => commands::bins(&arguments, output),
        Command::Compare(arguments) => commands::compare(&arguments, output),
        Command::Draws(arguments) => commands::draws(&arguments, output),
        Command::Simulate(arguments) => commands::simulate(&arguments, output),
        Command::Merge(arguments) => commands::merge(&arguments, output),
        Command::Explain(arguments) => commands::explain(&arguments, output),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "pncrit", &mut script);
            let script = String::from_utf8_lossy(&script);
            output.print(&script, &script)
        }
    }
}
