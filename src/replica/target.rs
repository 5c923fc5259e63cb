//! A replica's tables, which the log's DDL changes too.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::catalog::Catalog;
use crate::event::{Body, Event};
use crate::statement::TableName;
use crate::table::{Schema, TableDef};
use crate::warning::Warnings;
use crate::{Warning, WarningKind};

/// The tables that a replica has at each place in a log: those that it starts with, changed by the
/// DDL that it applies.
///
/// No replica could apply a `CREATE TABLE` of a table that it has. So for such a table the given
/// definition is taken as the one to compare with, throughout.
///
/// ```
/// use binlog_codec::{Event, event::QueryEvent, replica::Target, table::Schema};
///
/// let mut target = Target::new(Schema::read("USE shop; CREATE TABLE t (a INT);".as_bytes())?);
/// target.apply(&Event::new(QueryEvent::new("shop", "ALTER TABLE t ADD b TEXT")));
/// assert_eq!(target.table("shop", "t").unwrap().columns().len(), 2);
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Target {
    given: Schema,
    catalog: Catalog,
    /// What DDL has left under a name, in place of what was given.
    redefined: HashMap<TableName, Option<Arc<TableDef>>>,
    /// The given tables that the log creates.
    fixed: HashSet<TableName>,
    warned_of: HashSet<TableName>,
    warnings: Warnings,
}

impl Target {
    /// A replica that has these tables where the log starts.
    pub fn new(schema: Schema) -> Self {
        Self {
            catalog: Catalog::from(schema.clone()),
            given: schema,
            redefined: HashMap::new(),
            fixed: HashSet::new(),
            warned_of: HashSet::new(),
            warnings: Warnings::default(),
        }
    }

    /// Takes the log's next event, and returns the tables that it has redefined.
    pub fn apply(&mut self, event: &Event<'_>) -> Vec<TableName> {
        // A table map describes the source's table, which may well differ.
        if matches!(event.body, Body::Query(_) | Body::FormatDescription(_)) {
            self.catalog.apply(event);
            self.catalog.take_warnings();
        }
        if !matches!(event.body, Body::Query(_)) {
            return Vec::new();
        }
        let changes = self.catalog.redefinitions().to_vec();
        for change in changes.iter().filter(|change| change.old_name().is_none()) {
            let is_given =
                |name: &&TableName| self.given.get(&name.database, &name.table).is_some();
            if let Some(name) = change.new_name().filter(is_given) {
                self.redefined.remove(name);
                self.fixed.insert(name.clone());
            }
        }
        let mut names = Vec::new();
        for change in &changes {
            let gone = change.old_name().filter(|&old| change.new_name() != Some(old));
            if let Some(old) = gone.filter(|old| !self.fixed.contains(old)) {
                self.redefined.insert(old.clone(), None);
            }
            let Some(name) = change.new_name() else { continue };
            let outcome = match change.after() {
                _ if self.fixed.contains(name) => {
                    "its rows are still compared with the given table"
                }
                Some(definition) => {
                    self.redefined.insert(name.clone(), Some(Arc::new(definition.clone())));
                    "its later rows are compared with the table that the replica then has"
                }
                None => "the target's table cannot be followed through it, and is taken as it was",
            };
            if change.old_name().is_some() && self.warned_of.insert(name.clone()) {
                let message = format!("table {name} has DDL, such as ALTER or RENAME; {outcome}");
                self.warnings.push(WarningKind::Assumed, event.offset(), message);
            }
            names.push(name.clone());
        }
        names
    }

    /// The table that the replica has now, if it has one.
    pub fn table(&self, database: &str, table: &str) -> Option<Arc<TableDef>> {
        match self.redefined.get(&TableName::new(database, table)) {
            Some(definition) => definition.clone(),
            None => self.given.shared(database, table).cloned(),
        }
    }

    /// Takes the warnings so far.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        self.warnings.take()
    }
}
