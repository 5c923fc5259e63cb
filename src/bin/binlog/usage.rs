//! Help beyond the flags: examples, completions, and our way for mysqlbinlog's habits.

use std::io::Write;

use clap::error::{ContextKind, ContextValue};
use clap::{Command, CommandFactory, FromArgMatches};
use clap_complete::Shell;

use crate::failure::Outcome;
use crate::output::stdout;

/// For each command, what to do and how. Those for `binlog` itself go from a mistake to its undo.
#[rustfmt::skip]
const EXAMPLES: &[(&str, &[(&str, &str)])] = &[
    ("binlog", &[
        ("Find the transaction that broke the data", "binlog stats /var/lib/mysql"),
        ("Look at it", "binlog show -j 1409 --stop-position 90210 binlog.000007"),
        ("Undo it", "binlog flashback --changed-columns --current-schema dump.sql -j 1409 --stop-position 90210 binlog.000007"),
    ]),
    ("show", &[
        ("One row's history", "binlog show --table shop.orders --where id=42 /var/lib/mysql"),
        ("One transaction", "binlog show -j 1409 --stop-position 90210 binlog.000007"),
        ("Deletes as they happen", "binlog show --operation delete --follow binlog.000007"),
    ]),
    ("stats", &[
        ("What happened since noon", "binlog stats --start-datetime '2026-01-31 12:00' /var/lib/mysql"),
        ("Who changed a table", "binlog stats --by transaction --table shop.orders binlog.000007"),
        ("For a chart", "binlog stats --by minute --json binlog.000007"),
    ]),
    ("events", &[
        ("A whole log", "binlog events binlog.000007"),
        ("A part of an archived one", "binlog events -j 1409 --stop-position 90210 binlog.000007.gz"),
    ]),
    ("rows", &[
        ("With column names from the log's own DDL", "binlog rows --track-ddl /var/lib/mysql"),
        ("With names from today's dump", "binlog rows --current-schema dump.sql binlog.000007"),
        ("What was deleted from a table", "binlog rows --table shop.orders --operation delete binlog.000007"),
    ]),
    ("schema", &[
        ("The tables that the logs create", "binlog schema /var/lib/mysql"),
        ("An old dump, brought up to date", "binlog schema --schema dump.sql binlog.000007 binlog.000008"),
    ]),
    ("verify", &[
        ("Every log of a server", "binlog verify --threads 4 /var/lib/mysql"),
        ("Every damaged place, and not only the first", "binlog verify --skip-damaged binlog.000007"),
    ]),
    ("rewrite", &[
        ("Hide a column", "binlog rewrite --set shop.users.@3=hidden -o masked.000007 binlog.000007"),
        ("Keep one database", "binlog rewrite -d shop -o shop.000007 binlog.000007"),
    ]),
    ("compat", &[
        ("For MySQL 8.4", "binlog compat --target replica.sql binlog.000007"),
        ("For MariaDB", "binlog compat --target replica.sql --replica mariadb-10.11 binlog.000007"),
    ]),
    ("sql", &[
        ("Replay up to a moment", "binlog sql --stop-datetime '2026-01-31 12:00' binlog.000007 | mysql --binary-mode"),
        ("As INSERT, UPDATE and DELETE", "binlog sql --plain --track-ddl /var/lib/mysql"),
    ]),
    ("flashback", &[
        ("Undo one transaction", "binlog flashback -j 1409 --stop-position 90210 --current-schema dump.sql binlog.000007"),
        ("Keep the edits made since", "binlog flashback --changed-columns --on-conflict skip --track-ddl --thread-id 9 /var/lib/mysql"),
        ("Bring back one deleted row", "binlog flashback --current-schema dump.sql --table shop.orders --operation delete --where id=42 binlog.000007"),
    ]),
    ("epochs", &[
        ("Every epoch", "binlog epochs binlog.000007"),
        ("Where a replica goes on after a failover", "binlog epochs --after-epoch 3358664425485 /var/lib/mysql"),
    ]),
    ("export", &[
        ("Every table", "binlog export -o lake /var/lib/mysql"),
        ("One database, with names from today's dump", "binlog export -o lake -d shop --current-schema dump.sql binlog.000007"),
    ]),
    ("feed", &[
        ("What is new since the last run", "binlog feed --checkpoint feed.json /var/lib/mysql"),
        ("Live, from a server", "binlog feed --checkpoint feed.json --follow mysql://repl@db1:3306"),
    ]),
    ("backup", &[
        ("Copy the logs that the folder lacks", "binlog backup -o logs mysql://repl@db1:3306"),
        ("And keep copying", "binlog backup -o logs --follow mysql://repl@db1:3306"),
    ]),
    ("completions", &[
        ("For this session of bash", "source <(binlog completions bash)"),
        ("For fish", "binlog completions fish > ~/.config/fish/completions/binlog.fish"),
    ]),
];

/// Flags of mysqlbinlog that we lack, and what does their job here.
#[rustfmt::skip]
const HABITS: &[(&[&str], &str)] = &[
    (&["-v", "--verbose", "--base64-output", "-s", "--short-form"],
        "`binlog show` prints rows for people, `binlog rows` as JSON, and `binlog sql --plain` as SQL"),
    (&["-R", "--read-from-remote-server", "--read-from-remote-source", "--read-from-remote-master",
        "--host", "-P", "--port", "-u", "--user", "-p", "--password", "-S", "--socket"],
        "give a server as FILE: mysql://user@host:port, with the password in MYSQL_PWD"),
    (&["--raw"], "`binlog backup URL -o DIR` copies a server's logs"),
    (&["--stop-never"], "--follow waits for more events"),
    (&["-t", "--to-last-log"], "give the folder or the index file, and --start-file"),
    (&["-B", "--flashback"], "`binlog flashback` undoes changes"),
    (&["-T"], "--table DB.TABLE selects a table"),
    (&["-c", "--verify-binlog-checksum"], "checksums are always verified; `binlog verify` does only that"),
    (&["-H", "--hexdump"], "`binlog events` gives each event's offsets, for xxd -s"),
    (&["-D", "--disable-log-bin"], "run the script with mysql --init-command='SET sql_log_bin=0'"),
    (&["-r", "--result-file"], "redirect standard output with >"),
    (&["--no-defaults"], "no option file is ever read, so leave it out"),
];

/// Exits after help or a mistake, as clap does.
pub(crate) fn parse<T: CommandFactory + FromArgMatches>() -> T {
    let command = with_examples(T::command()).mut_subcommands(with_examples);
    let parsed = command.try_get_matches().and_then(|matches| T::from_arg_matches(&matches));
    parsed.unwrap_or_else(|error| with_our_way(error).exit())
}

fn examples_of(command: &Command) -> &'static [(&'static str, &'static str)] {
    let found = EXAMPLES.iter().find(|(name, _)| *name == command.get_name());
    found.map_or(&[], |(_, examples)| examples)
}

fn with_examples(command: Command) -> Command {
    let heading = command.get_styles().get_header();
    let mut text = format!("{heading}Examples:{heading:#}");
    for (purpose, line) in examples_of(&command) {
        text.extend(["\n  # ", purpose, "\n  ", line]);
    }
    command.after_help(text)
}

fn with_our_way(mut error: clap::Error) -> clap::Error {
    let is_unknown = error.kind() == clap::error::ErrorKind::UnknownArgument;
    let Some(ContextValue::String(flag)) = error.get(ContextKind::InvalidArg) else { return error };
    let habit = HABITS.iter().find(|(flags, _)| is_unknown && flags.contains(&flag.as_str()));
    if let Some((_, our_way)) = habit {
        error.remove(ContextKind::SuggestedArg);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![our_way.into()]));
    }
    error
}

#[derive(clap::Args)]
pub(crate) struct CompletionsArgs {
    /// The shell that is to run the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub(crate) fn print_completions<T: CommandFactory>(args: &CompletionsArgs) -> Outcome {
    // The generator panics if its writer fails.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut T::command(), "binlog", &mut script);
    Ok(stdout().write_all(&script)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The arguments that a shell would give to `binlog`.
    fn arguments(line: &str) -> Vec<&str> {
        let line = &line[line.find("binlog ").unwrap()..];
        let line = line.split(['|', '>', ')']).next().unwrap();
        let mut words = Vec::new();
        for (index, part) in line.split('\'').enumerate() {
            let is_quoted = index % 2 == 1;
            if is_quoted { words.push(part) } else { words.extend(part.split_whitespace()) }
        }
        words
    }

    /// A heading holds for all later flags, even those of another struct.
    #[test]
    fn general_flags_are_under_no_other_heading() {
        let general = ["files", "follow", "skip_damaged", "committed", "threads"];
        for command in crate::Command::command().get_subcommands() {
            for flag in command.get_arguments().filter(|it| general.contains(&it.get_id().as_str()))
            {
                assert_eq!(flag.get_help_heading(), None, "{} {flag:?}", command.get_name());
            }
        }
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        let whole = crate::Command::command();
        for command in whole.get_subcommands().chain([&whole]) {
            let examples = examples_of(command);
            assert!((2..=3).contains(&examples.len()), "{}", command.get_name());
            for (_, line) in examples {
                if let Err(error) = whole.clone().try_get_matches_from(arguments(line)) {
                    panic!("{line}: {error}");
                }
            }
        }
    }
}
