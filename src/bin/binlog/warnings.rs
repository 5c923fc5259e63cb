//! Telling of what makes the rows less than the whole truth.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, Mutex};

use binlog_codec::table::Table;
use binlog_codec::{Body, Event};

use crate::failure::warn;
use crate::parallel::lock;

/// Past this many, tables may be warned about again.
const MOST_REMEMBERED_TABLES: usize = 100_000;

/// Clones share what has been said.
#[derive(Clone, Default)]
pub(crate) struct Warnings {
    tables: Arc<Mutex<HashSet<String>>>,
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
        let mut tables = lock(&self.tables);
        if tables.len() > MOST_REMEMBERED_TABLES {
            tables.clear();
        }
        if table.check().is_ok() && tables.insert(table.to_string()) {
            let kind = column.column_type();
            let message = format_args!(
                "table {table}: the log does not fully describe columns such as {column} ({kind}), \
                 so integers are read as signed and strings as UTF-8 or hex; \
                 give its columns with --schema"
            );
            warn(path, message);
        }
    }
}

#[inline]
pub(crate) fn warn_of_incident(event: &Event<'_>, path: &Path) {
    if let Body::Incident(incident) = &event.body {
        let (offset, text) = (event.offset().unwrap_or(0), incident.message.to_string_lossy());
        let cause = "the server logged an incident, so changes may be missing";
        warn(path, format_args!("offset {offset}: {cause}: {text:?}"));
    }
}
