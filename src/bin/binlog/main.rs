//! The `binlog` command.

#![forbid(unsafe_code)]

mod events;
mod failure;
mod input;
mod output;
mod progress;
mod rewrite;
mod rows;
mod verify;

use std::process::ExitCode;

use clap::Parser;

/// Reads, checks and rewrites MySQL and MariaDB binary logs.
#[derive(Parser)]
#[command(name = "binlog", version)]
enum Command {
    /// List events as SHOW BINLOG EVENTS does
    Events(events::Args),
    /// Print a line of JSON for each changed row
    Rows(rows::Args),
    /// Check every checksum and decode every cell
    Verify(verify::Args),
    /// Write a log again, with edits
    Rewrite(rewrite::Args),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Events(args) => events::run(&args),
        Command::Rows(args) => rows::run(&args),
        Command::Verify(args) => verify::run(&args),
        Command::Rewrite(args) => rewrite::run(&args),
    };
    outcome.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
