//! Taking a statement's steps on the catalog.

use super::ddl::{Clause, Contents, Step};
use super::definition::Definition;
use super::dictionary::{Database, Entry, Found};
use super::redefinition::{Alteration, column_fates};
use super::session::Session;
use super::temporary::Connection;
use super::{Catalog, Redefinition};
use crate::sql_text::CharsetClause;
use crate::statement::{Command, Head, Object, TableName};
use crate::{Error, Result};

/// The most that a catalog holds, counted in columns. It comes to about 2 GiB.
pub(super) const LARGEST: usize = 16 << 20;

/// All that the steps of one statement share.
#[derive(Clone, Debug, Default)]
pub(super) struct Context {
    pub(super) session: Session,
    pub(super) connection: Connection,
    /// `IF EXISTS` or `IF NOT EXISTS` applies to the table or the database.
    pub(super) is_conditional: bool,
    pub(super) is_temporary: bool,
    /// It means the base table even where a temporary one hides that, as MySQL's `RENAME TABLE` does.
    pub(super) ignores_temporary: bool,
    /// The statement is in a schema file, and no server has run it.
    pub(super) is_scripted: bool,
}

impl Context {
    pub(super) fn new(head: &Head<'_>, session: Session) -> Self {
        let is_about_index = head.command.object() == Some(Object::Index);
        let is_create = matches!(head.command, Command::Create(_)) && !is_about_index;
        Self {
            is_conditional: head.is_conditional && !is_about_index
                || session.if_exists && !is_create,
            is_temporary: head.is_temporary,
            ignores_temporary: matches!(head.command, Command::Rename(_)) && !session.is_mariadb(),
            session,
            ..Self::default()
        }
    }

    /// Whether `CREATE TABLE` made its table, unless that is known to have been there. MySQL logs
    /// an `IF NOT EXISTS` that did nothing, and MariaDB does so only under `LOCK TABLES`.
    pub(super) fn implies_creation(&self) -> bool {
        let is_from_mariadb_log = self.session.is_mariadb() && !self.is_scripted;
        !self.is_conditional || self.session.has_xid || is_from_mariadb_log
    }
}

/// A statement on its way through a catalog.
pub(super) struct Execution<'c> {
    pub(super) catalog: &'c mut Catalog,
    pub(super) context: &'c Context,
    /// The tables that have become unknown, and why.
    pub(super) losses: Vec<(TableName, Error)>,
    /// What stays under a table's name if the statement goes on to rename it.
    left_behind: Option<Entry>,
}

impl<'c> Execution<'c> {
    pub(super) fn new(catalog: &'c mut Catalog, context: &'c Context) -> Self {
        Self { catalog, context, losses: Vec::new(), left_behind: None }
    }

    /// Takes a step. Returns false if it was on a temporary table.
    pub(super) fn take(&mut self, step: &Step) -> bool {
        if !self.context.ignores_temporary && self.take_temporary(step) {
            return false;
        }
        match step {
            Step::CreateDatabase(name, charset) => self.create_database(name, charset),
            Step::AlterDatabase(name, charset) => self.alter_database(name, charset),
            Step::DropDatabase(name) => self.drop_database(name),
            Step::CreateTable(name, contents) => self.create_table(name, contents),
            Step::CreateView(name) => {
                let name = self.locate_new(name);
                if !self.context.is_conditional || self.get(&name).is_absent() {
                    self.catalog.dictionary_mut().set(&name, Entry::View);
                }
            }
            Step::AlterTable(name, clauses) => self.alter_table(name, clauses),
            Step::Rename { old, new } => self.rename(old, new),
            Step::Drop(name, object) => self.drop(name, *object),
            Step::Forget(name, cause) => {
                let name = self.locate(name, false);
                let change = self.change_of(&name);
                let after = self.settle(&name, Err(Error::unsupported(cause.clone())));
                self.record(&name, after, Redefinition { is_unread: true, ..change });
            }
        }
        true
    }

    fn get(&self, name: &TableName) -> Entry {
        self.catalog.dictionary.get(name)
    }

    /// The name's entry, for a step that changes what is there.
    fn locate(&mut self, name: &TableName, exists: bool) -> TableName {
        match self.catalog.find(name, exists) {
            Found::At(found) | Found::OnlyAt(found) => found,
            Found::PerhapsAt(other) => {
                let cause = format!("{name} may be the same table; give lower_case_table_names");
                let after = self.settle(&other, Err(Error::unsupported(cause)));
                self.catalog.dictionary_mut().set(&other, after);
                name.clone()
            }
        }
    }

    /// The name's entry, for a step that leaves alone what is there.
    fn look_up(&mut self, name: &TableName, exists: bool) -> TableName {
        match self.catalog.find(name, exists) {
            Found::At(found) | Found::OnlyAt(found) => found,
            Found::PerhapsAt(_) => name.clone(),
        }
    }

    /// The entry for a new table, whose database must exist.
    fn locate_new(&mut self, name: &TableName) -> TableName {
        self.locate_database(&name.database);
        self.look_up(name, false)
    }

    fn locate_database(&mut self, name: &str) -> String {
        if self.catalog.dictionary.has_only_other_spelling(name) {
            self.catalog.ignore_letter_case();
        }
        self.catalog.dictionary.database_name(name)
    }

    fn create_database(&mut self, name: &str, charset: &CharsetClause) {
        let Context { session, is_conditional, is_scripted, .. } = self.context;
        let dictionary = self.catalog.dictionary_mut();
        let name = dictionary.database_name(name);
        let is_new = match dictionary.has_database(&name) {
            _ if !is_conditional || session.has_xid => true,
            Some(exists) => !exists,
            None => *is_scripted,
        };
        if is_new {
            let collation = charset.resolve(session.collation_server, &session.default_collations);
            let collation = collation.ok().flatten();
            dictionary.set_database(
                &name,
                Database { collation, has_all_tables: true, ..Default::default() },
            );
        } else {
            dictionary.database_mut(&name);
        }
    }

    fn alter_database(&mut self, name: &str, charset: &CharsetClause) {
        let name = self.locate_database(name);
        let session = &self.context.session;
        let database = self.catalog.dictionary_mut().database_mut(&name);
        let inherited =
            if charset.charset.is_some() { session.collation_server } else { database.collation };
        let mut charset = charset.clone();
        // MariaDB's DEFAULT is the server's character set, and not its collation.
        if session.is_mariadb() && charset.charset.is_some() {
            charset.collate.get_or_insert_with(|| "default".into());
        }
        database.collation = charset.resolve(inherited, &session.default_collations).ok().flatten();
    }

    fn drop_database(&mut self, name: &str) {
        let dictionary = self.catalog.dictionary_mut();
        let name = dictionary.database_name(name);
        let dropped = Database { is_dropped: true, has_all_tables: true, ..Database::default() };
        let old = dictionary.set_database(&name, dropped).unwrap_or_default();
        for (table, entry) in old.tables.iter() {
            if let Entry::Table(_) | Entry::Unknown = entry {
                self.catalog.changes.push(Redefinition {
                    old_name: Some(TableName::new(&name, table)),
                    before: entry.definition().map(|definition| definition.table.clone()),
                    ..Redefinition::default()
                });
            }
        }
    }

    fn create_table(&mut self, name: &TableName, contents: &Contents) {
        let name = self.locate_new(name);
        let before = self.get(&name);
        let Context { session, is_conditional, is_scripted, .. } = self.context;
        match before {
            _ if !is_conditional || session.has_xid || before.is_absent() => {}
            Entry::Unknown if *is_scripted || self.context.implies_creation() => {}
            Entry::Unknown => {
                let cause = "the log does not show whether CREATE TABLE IF NOT EXISTS did anything";
                self.losses.push((name, Error::unsupported(cause)));
                return;
            }
            _ => return,
        }
        // Only MariaDB's OR REPLACE finds a table there.
        if before.definition().is_some() {
            self.record(&name, Entry::Absent, self.change_of(&name));
        }
        let after = self.build(&name, contents);
        let copied_from = match contents {
            Contents::Like(source) => Some(self.look_up(source, true)),
            _ => None,
        };
        self.record(&name, after, Redefinition { copied_from, ..Redefinition::default() });
    }

    pub(super) fn build(&mut self, name: &TableName, contents: &Contents) -> Entry {
        let collation = self.catalog.dictionary.collation_of(&name.database);
        let built = match contents {
            Contents::Clauses(clauses) => Definition::empty(name, collation).altered(
                clauses,
                collation,
                &self.context.session,
            ),
            Contents::Like(source) => {
                let temporary = self.temporary(source).cloned();
                let source = temporary.unwrap_or_else(|| {
                    let source = self.look_up(source, true);
                    self.get(&source)
                });
                return match source {
                    Entry::Table(source) => {
                        self.altered(name, &source.renamed(name), &[Clause::Like])
                    }
                    _ => Entry::Unknown,
                };
            }
            Contents::Query => {
                Err(Error::unsupported("its columns come from a query that is logged as text"))
            }
        };
        self.settle(name, built)
    }

    fn alter_table(&mut self, name: &TableName, clauses: &[Clause]) {
        let name = self.locate(name, !self.context.is_conditional);
        let before = self.get(&name);
        let after = match &before {
            Entry::Table(before) => self.altered(&name, before, clauses),
            Entry::Absent if self.context.is_conditional => return,
            _ => Entry::Unknown,
        };
        if let Some((old, new)) = before.definition().zip(after.definition())
            && old.outlives_rename(new, clauses, &self.context.session)
        {
            self.left_behind = Some(before);
        }
        let change = Redefinition {
            columns: column_fates(clauses),
            alteration: Alteration::of(clauses),
            ..self.change_of(&name)
        };
        self.record(&name, after, change);
    }

    pub(super) fn altered(
        &mut self,
        name: &TableName,
        before: &Definition,
        clauses: &[Clause],
    ) -> Entry {
        // Where columns are missing, no clause can be placed.
        if before.table.is_partial {
            return Entry::Unknown;
        }
        let collation = self.catalog.dictionary.collation_of(&name.database);
        self.settle(name, before.altered(clauses, collation, &self.context.session))
    }

    fn rename(&mut self, old: &TableName, new: &TableName) {
        let old = self.locate(old, !self.context.is_conditional);
        let new = self.locate_new(new);
        let moved = self.get(&old);
        let is_skipped = moved.is_absent() || self.get(&new).definition().is_some();
        if old == new || self.context.is_conditional && is_skipped {
            return;
        }
        let change = self.change_of(&old);
        self.catalog.dictionary_mut().set(&old, self.left_behind.take().unwrap_or(Entry::Absent));
        match moved {
            Entry::View => self.catalog.dictionary_mut().set(&new, Entry::View),
            Entry::Absent => self.record(&new, Entry::Unknown, change),
            moved => self.record(&new, moved.renamed(&new), change),
        }
    }

    fn drop(&mut self, name: &TableName, object: Object) {
        // Servers write `DROP TABLE` themselves, with the names as they hold them.
        if object == Object::Table {
            self.catalog.see_stored_name(name);
        }
        let name = self.locate(name, false);
        // Each kind of DROP passes over the other kinds, and is logged all the same.
        let is_dropped = match (self.get(&name), object) {
            (Entry::Absent, _) => false,
            (Entry::View, _) => object == Object::View,
            (_, Object::Table) => true,
            (Entry::Table(table), Object::Sequence) => table.options.is_sequence,
            _ => !self.context.is_conditional,
        };
        if is_dropped && object == Object::View {
            self.catalog.dictionary_mut().set(&name, Entry::Absent);
        } else if is_dropped {
            self.record(&name, Entry::Absent, self.change_of(&name));
        }
    }

    /// The entry for a table that was made, or that could not be.
    fn settle(&mut self, name: &TableName, made: Result<Definition>) -> Entry {
        let has_room = |definition: Definition| {
            if self.catalog.size() + definition.size() > LARGEST {
                return Err(Error::limit("the catalog is full, at 16 million columns"));
            }
            Ok(definition)
        };
        match made.and_then(has_room) {
            Ok(definition) => Entry::Table(definition.into()),
            Err(cause) => {
                self.losses.push((name.clone(), cause));
                Entry::Unknown
            }
        }
    }

    /// The first half of the record of a change to this table.
    fn change_of(&self, name: &TableName) -> Redefinition {
        let before = self.get(name).definition().map(|definition| definition.table.clone());
        Redefinition { old_name: Some(name.clone()), before, ..Redefinition::default() }
    }

    fn record(&mut self, name: &TableName, entry: Entry, change: Redefinition) {
        let after = entry.definition().map(|definition| definition.table.clone());
        let new_name = (!entry.is_absent()).then(|| name.clone());
        self.catalog.changes.push(Redefinition { new_name, after, ..change });
        self.catalog.dictionary_mut().set(name, entry);
    }
}
