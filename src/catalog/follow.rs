//! What the events of a log do to a catalog.

use std::sync::Arc;

use super::Catalog;
use super::ddl::{self, Step};
use super::dictionary::{Entry, Found};
use super::execute::{Context, Execution};
use super::session::Session;
use super::temporary::Connection;
use crate::event::{Body, Event, QueryEvent};
use crate::statement::{Command, Head, Kind, Object, Statement, TableName};
use crate::table::{Table, TableMap};
use crate::{Error, Limits, Result, Server, WarningKind};

/// The server's "Unknown table".
const ER_BAD_TABLE_ERROR: u16 = 1051;

/// A statement that has been read and taken.
#[derive(Clone, Debug)]
pub(super) struct Ddl {
    /// Those that were not on temporary tables.
    pub(super) steps: Vec<Step>,
    pub(super) context: Context,
    /// It tells the statement from the others in its logs.
    pub(super) fingerprint: u64,
}

impl Catalog {
    /// Returns the DDL that the event has.
    pub(super) fn follow(&mut self, event: &Event<'_>) -> Option<Ddl> {
        match &event.body {
            Body::Query(query) => {
                return self.follow_query(query, event.header.server_id, event.offset());
            }
            Body::FormatDescription(description) => {
                self.start_log(description.format().ok()?.server, description.created);
            }
            Body::TableMap(map) => {
                let table = map.table();
                let limits = Limits::default();
                // A map that was read can be read again.
                let _ = self.describe(table.map().clone(), table.server(), &limits, event.offset());
            }
            _ => {}
        }
        None
    }

    /// Takes a format description. Only the first after the server's start has a time, `created`.
    pub(crate) fn start_log(&mut self, server: Server, created: u32) {
        self.server = Some(server);
        if created != 0 && !self.temporary.entries.is_empty() {
            self.temporary = Arc::default();
        }
    }

    /// Returns whether any definition may have changed.
    #[inline]
    pub(crate) fn apply_query(
        &mut self,
        query: &QueryEvent<'_>,
        server_id: u32,
        offset: u64,
    ) -> bool {
        self.follow_query(query, server_id, Some(offset)).is_some()
    }

    #[inline]
    fn follow_query(
        &mut self,
        query: &QueryEvent<'_>,
        server_id: u32,
        offset: Option<u64>,
    ) -> Option<Ddl> {
        self.changes.clear();
        let statement = Statement::new(query);
        let statement = self.server.map_or(statement, |server| statement.with_server(server));
        if !matches!(statement.kind(), Kind::Definition | Kind::Unknown) {
            return None;
        }
        let connection = Connection { server_id, thread_id: query.thread_id };
        Some(self.follow_ddl(&statement, query, connection, offset))
    }

    #[cold]
    fn follow_ddl(
        &mut self,
        statement: &Statement<'_>,
        query: &QueryEvent<'_>,
        connection: Connection,
        offset: Option<u64>,
    ) -> Ddl {
        let head = statement.head();
        // Such an event has the database's stored name as its default one.
        if let Some(written) = statement.named_database() {
            let stored = statement.default_database();
            if written != stored && stored == written.to_lowercase() {
                self.ignore_letter_case();
            }
        }
        let mut context =
            Context { connection, ..Context::new(&head, Session::of(statement, self.server)) };
        // A DROP that failed has passed over what it could not find, as with IF EXISTS.
        context.is_conditional |= query.error_code != 0 && matches!(head.command, Command::Drop(_));
        let mut steps = self.steps(statement, &head, query.error_code);
        let mut execution = Execution::new(self, &context);
        steps.retain(|step| execution.take(step));
        let losses = execution.losses;

        let checksum = u64::from(crc32fast::hash(&query.statement));
        let fingerprint = checksum << 32 ^ offset.unwrap_or(0);
        self.use_hindsight(fingerprint);
        for (name, cause) in losses {
            if self.dictionary.get(&name).definition().is_none() {
                self.warn(&name, &cause, offset);
            }
        }
        Ddl { steps, context, fingerprint }
    }

    /// The steps of a statement, or if it cannot be followed, those that forget its tables.
    fn steps(&self, statement: &Statement<'_>, head: &Head<'_>, error_code: u16) -> Vec<Step> {
        let is_partly_done = match head.command {
            // It has dropped the tables that it found. With another error, as for a table that a
            // foreign key refers to, nothing tells which of them are left.
            Command::Drop(Object::Table) => !matches!(error_code, 0 | ER_BAD_TABLE_ERROR),
            Command::Drop(Object::View | Object::Sequence | Object::Database) => false,
            _ => error_code != 0,
        };
        let cause = match ddl::steps(statement, head) {
            _ if head.command == Command::Unknown => "the statement is not understood".into(),
            Ok(steps) if !is_partly_done || steps.is_empty() => return steps,
            Ok(_) => format!("the statement failed part way, with error {error_code}"),
            Err(error) => format!("the statement cannot be read at byte {}: {error}", error.offset),
        };
        let database = statement.default_database();
        let forget = |name| Step::Forget(name, cause.clone());
        if head.command.object() != Some(Object::Database)
            && let Some(tables) = statement.tables()
        {
            return tables.into_iter().map(forget).collect();
        }
        // Any name in it may be a table's, or a database's.
        let mut known: Vec<TableName> = Vec::new();
        let is_about_database = head.command.object() == Some(Object::Database);
        for mentioned in statement.mentioned_tables_in_any_mode() {
            if is_about_database {
                for (name, contents) in self.dictionary.databases.spellings(&mentioned.table) {
                    known.extend(
                        contents.tables.iter().map(|(table, _)| TableName::new(name, table)),
                    );
                }
            }
            let mentioned = mentioned.resolve(&database);
            let (Found::At(name) | Found::PerhapsAt(name) | Found::OnlyAt(name)) =
                self.dictionary.find(&mentioned, false);
            known.extend(self.dictionary.get(&name).definition().map(|_| name));
            if known.len() > 2 * self.dictionary.size {
                known.sort_unstable();
                known.dedup();
            }
        }
        known.sort_unstable();
        known.dedup();
        known.into_iter().map(forget).collect()
    }

    /// The table that a map describes, completed from its definition if that matches.
    pub(crate) fn describe(
        &mut self,
        map: TableMap,
        server: Server,
        limits: &Limits,
        offset: Option<u64>,
    ) -> Result<Table> {
        let stored = TableName::new(map.database.to_string_lossy(), map.name.to_string_lossy());
        self.see_stored_name(&stored);
        let name = match self.find(&stored, true) {
            Found::At(name) | Found::OnlyAt(name) => name,
            Found::PerhapsAt(_) => stored,
        };
        let entry = self.dictionary.get(&name);
        let Some(definition) = entry.definition() else {
            return Table::with_definition(map, server, None, limits);
        };
        let table = Table::with_definition(map, server, Some(definition.table.clone()), limits)?;
        let Some(mismatch) = table.mismatch() else { return Ok(table) };
        if let Some(mended) = definition.without_refuted_key(&table) {
            let map = table.map().clone();
            let table = Table::with_definition(map, server, Some(mended.table.clone()), limits)?;
            if table.mismatch().is_none() {
                self.dictionary_mut().set(&name, Entry::Table(mended.into()));
                return Ok(table);
            }
        }
        self.warn(&name, mismatch, offset);
        self.dictionary_mut().set(&name, Entry::Unknown);
        Table::with_definition(table.map().clone(), server, None, limits)
    }

    fn warn(&mut self, name: &TableName, cause: &Error, offset: Option<u64>) {
        let name = name.to_string();
        let message = format!(
            "the definition of table {} is unknown from here: {cause}",
            name.escape_debug()
        );
        self.warnings.push(WarningKind::UnknownDefinition, offset, message);
    }
}
