//! The flags that filter by server, database and table.

use std::collections::HashMap;
use std::path::Path;

use binlog_codec::replica::Rules;
use binlog_codec::{Result, Warning, WarningKind};

use crate::failure::warn;

/// Further warnings of one kind are only counted.
const MOST_WARNINGS: u64 = 20;

const HEADING: &str = "Replication filters, each of which may be repeated";

#[derive(clap::Args)]
#[command(next_help_heading = HEADING)]
pub(crate) struct FilterArgs {
    /// Leave out transactions that began on these servers
    #[arg(long, value_name = "ID,...", value_delimiter = ',', value_parser = server_id)]
    ignore_server_ids: Vec<u32>,
    /// Rename a database; sql and rewrite also rename it in statements. Other filters see the new name
    #[arg(long, visible_alias = "replicate-rewrite-db", value_name = "FROM->TO", value_parser = rewrite)]
    rewrite_db: Vec<(String, String)>,
    /// Keep only this database; a statement is judged by its default database (USE)
    #[arg(short, long, visible_alias = "replicate-do-db", value_name = "DB", value_parser = database)]
    database: Vec<String>,
    /// Leave this database out
    #[arg(long, value_name = "DB", value_parser = database)]
    replicate_ignore_db: Vec<String>,
    /// Keep only this table
    #[arg(long, value_name = "DB.TABLE", value_parser = table)]
    replicate_do_table: Vec<String>,
    /// Leave this table out
    #[arg(long, value_name = "DB.TABLE", value_parser = table)]
    replicate_ignore_table: Vec<String>,
    /// Keep only the tables that match, with % and _ as in LIKE
    #[arg(long, value_name = "DB.TABLE", value_parser = table)]
    replicate_wild_do_table: Vec<String>,
    /// Leave out the tables that match
    #[arg(long, value_name = "DB.TABLE", value_parser = table)]
    replicate_wild_ignore_table: Vec<String>,
    /// The server's lower_case_table_names; with 1 or 2, table names match in any letter case
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(..=2))]
    #[arg(help_heading = None::<&str>)]
    pub(crate) lower_case_table_names: Option<u8>,
}

/// For a command that refuses the filters.
pub(crate) fn hide_filter(flag: clap::Arg) -> clap::Arg {
    let is_filter = flag.get_help_heading() == Some(HEADING);
    if is_filter { flag.hide(true) } else { flag }
}

fn server_id(text: &str) -> Result<u32, std::num::ParseIntError> {
    text.trim().parse()
}

fn database(text: &str) -> Result<String, &'static str> {
    if text.is_empty() { Err("it needs a name") } else { Ok(text.into()) }
}

fn table(text: &str) -> Result<String, &'static str> {
    match text.split_once('.') {
        Some((database, table)) if !database.is_empty() && !table.is_empty() => Ok(text.into()),
        _ => Err("it needs a database and a table, as in shop.orders"),
    }
}

fn rewrite(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once("->").map(|(from, to)| (from.trim(), to.trim())) {
        Some((from, to)) if !from.is_empty() && !to.is_empty() => Ok((from.into(), to.into())),
        _ => Err("it needs two names in quotes, as in 'shop->copy'"),
    }
}

impl FilterArgs {
    pub(crate) fn rules(&self) -> Rules {
        let ignores_case = self.lower_case_table_names.is_some_and(|setting| setting > 0);
        let mut rules = Rules::new().with_lower_case_names(ignores_case);
        rules = self.ignore_server_ids.iter().copied().fold(rules, Rules::ignore_server_id);
        rules = self.rewrite_db.iter().fold(rules, |rules, (from, to)| rules.rewrite_db(from, to));
        rules = self.database.iter().fold(rules, Rules::do_db);
        rules = self.replicate_ignore_db.iter().fold(rules, Rules::ignore_db);
        rules = self.replicate_do_table.iter().fold(rules, Rules::do_table);
        rules = self.replicate_ignore_table.iter().fold(rules, Rules::ignore_table);
        rules = self.replicate_wild_do_table.iter().fold(rules, Rules::wild_do_table);
        self.replicate_wild_ignore_table.iter().fold(rules, Rules::wild_ignore_table)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rules().is_empty()
    }
}

/// Prints warnings, without flooding the terminal.
#[derive(Default)]
pub(crate) struct WarningPrinter(HashMap<WarningKind, u64>);

impl WarningPrinter {
    pub(crate) fn tell(&mut self, warnings: Vec<Warning>, path: &Path) {
        for warning in warnings {
            let count = self.0.entry(warning.kind()).or_default();
            *count += 1;
            if *count <= MOST_WARNINGS {
                warn(path, warning);
            }
        }
    }

    pub(crate) fn finish(&self, path: &Path) {
        let untold: u64 = self.0.values().map(|count| count.saturating_sub(MOST_WARNINGS)).sum();
        if untold > 0 {
            warn(path, format_args!("{untold} more warnings like those above are not shown"));
        }
    }
}
