//! `binlog rows`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

use binlog_codec::render::JsonLines;
use binlog_codec::table::Table;
use binlog_codec::{Body, Event, Result};

use crate::committed::CommittedArg;
use crate::failure::{Outcome, warn};
use crate::input::{Input, SchemaArg, Visitor, file_name};

/// Past this many, tables may be warned about again.
const MOST_REMEMBERED_TABLES: usize = 100_000;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    schema: SchemaArg,
    #[command(flatten)]
    committed: CommittedArg,
    #[command(flatten)]
    input: Input,
}

pub(crate) fn run(args: &Args) -> Outcome {
    let mut printer =
        Printer { lines: JsonLines::new(io::stdout().lock()), warnings: Warnings::default() };
    let outcome = args.committed.visit(&args.input, args.schema.decoder()?, &mut printer);
    outcome.and(printer.lines.flush().map_err(Into::into))
}

struct Printer<W> {
    lines: JsonLines<W>,
    warnings: Warnings,
}

impl<W: Write> Visitor for Printer<W> {
    fn start_file(&mut self, path: &Path) {
        self.lines.set_file(&file_name(path));
    }

    fn event(&mut self, event: Event<'_>, path: &Path) -> Result<()> {
        self.warnings.check(&event, path);
        self.lines.write(&event)
    }
}

/// Tells of what makes the rows less than the whole truth.
#[derive(Default)]
pub(crate) struct Warnings {
    tables: HashSet<String>,
    last_table: Option<Table>,
}

impl Warnings {
    #[inline]
    pub(crate) fn check(&mut self, event: &Event<'_>, path: &Path) {
        match &event.body {
            Body::Rows(event) if self.last_table.as_ref() != Some(event.rows.table()) => {
                self.check_table(event.rows.table(), path);
            }
            _ => warn_of_incident(event, path),
        }
    }

    fn check_table(&mut self, table: &Table, path: &Path) {
        self.last_table = Some(table.clone());
        let Some(column) = table.columns().iter().find(|column| column.is_ambiguous()) else {
            return;
        };
        if self.tables.len() > MOST_REMEMBERED_TABLES {
            self.tables.clear();
        }
        if table.check().is_ok() && self.tables.insert(table.to_string()) {
            let kind = column.column_type();
            warn(
                path,
                format_args!(
                    "table {table}: the log does not fully describe columns such as {column} ({kind}), so integers \
                 are read as signed and strings as UTF-8 or hex; give its columns with --schema"
                ),
            );
        }
    }
}

#[inline]
pub(crate) fn warn_of_incident(event: &Event<'_>, path: &Path) {
    if let Body::Incident(incident) = &event.body {
        let (offset, message) = (event.offset().unwrap_or(0), incident.message.to_string_lossy());
        warn(
            path,
            format_args!(
                "offset {offset}: the server logged an incident, so changes may be missing: {message:?}"
            ),
        );
    }
}
