//! The `binlog` command.

#![forbid(unsafe_code)]

mod backup;
mod committed;
mod compat;
mod epochs;
mod events;
mod export;
mod failure;
mod feed;
mod filter;
mod flashback;
mod input;
mod output;
mod parallel;
mod progress;
mod rewrite;
mod rows;
mod schema;
mod select;
mod show;
mod sql;
mod stats;
mod terminal;
mod usage;
mod verify;
mod warnings;

use std::process::ExitCode;

use clap::Parser;

/// Reads, checks and rewrites MySQL and MariaDB binary logs.
#[derive(Parser)]
#[command(name = "binlog", version)]
enum Command {
    /// Count the changes by table, transaction or minute
    Stats(stats::Args),
    /// Print each transaction and its changed rows, for people to read
    Show(show::Args),
    /// List events as SHOW BINLOG EVENTS does
    Events(events::Args),
    /// Print a line of JSON for each changed row
    Rows(rows::Args),
    /// Print the tables' columns after the logs' DDL, as information_schema has them
    Schema(schema::Args),
    /// Check every checksum and value, and that no log is missing
    Verify(verify::Args),
    /// Copy a log, with values masked, tables filtered out or types converted
    Rewrite(rewrite::Args),
    /// Tell whether a replica with other column types would apply a log
    Compat(compat::Args),
    /// Print a script that the mysql and mariadb clients replay
    Sql(sql::Args),
    /// Write the undo of a log's changes, as SQL or as another log
    Flashback(flashback::Args),
    /// Rebuild NDB Cluster's ndb_binlog_index rows
    Epochs(epochs::Args),
    /// Write committed changes as Parquet files
    Export(export::Args),
    /// Print committed changes and DDL in commit order, with a checkpoint to go on from
    Feed(feed::Args),
    /// Copy a server's logs into a folder, byte for byte
    Backup(backup::Args),
    /// Print a script that completes commands and flags in a shell
    Completions(usage::CompletionsArgs),
}

fn main() -> ExitCode {
    let outcome = match usage::parse() {
        Command::Stats(args) => stats::run(&args),
        Command::Show(args) => show::run(&args),
        Command::Events(args) => events::run(&args),
        Command::Rows(args) => rows::run(&args),
        Command::Schema(args) => schema::run(&args),
        Command::Verify(args) => verify::run(&args),
        Command::Rewrite(args) => rewrite::run(&args),
        Command::Compat(args) => compat::run(&args),
        Command::Sql(args) => sql::run(&args),
        Command::Flashback(args) => flashback::run(&args),
        Command::Epochs(args) => epochs::run(&args),
        Command::Feed(args) => feed::run(&args),
        Command::Backup(args) => backup::run(&args),
        Command::Export(args) => export::run(&args),
        Command::Completions(args) => usage::print_completions::<Command>(&args),
    };
    outcome.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
