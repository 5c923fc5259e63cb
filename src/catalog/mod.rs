//! The tables' definitions over time, kept up by following a log's DDL.
//!
//! No default server logs the names of columns, and MySQL 5.7 and MariaDB log no signs, character
//! sets or labels either. A [`Catalog`] supplies them, across any `ALTER TABLE`:
//!
//! ```
//! use binlog_codec::{Decoder, Reader, catalog::Catalog};
//!
//! # let path = "tests/corpus/mariadb-10.11/basic/binlog.000001";
//! let decoder = Decoder::new().with_catalog(Catalog::new()); // or Catalog::read(dump)?
//! let mut reader = Reader::open(path)?.with_decoder(decoder);
//! while let Some(event) = reader.next_event()? {
//!     if let Some(rows) = event.rows()? {
//!         assert_eq!(rows.table().columns()[0].name(), Some("id"));
//!     }
//! }
//! # Ok::<(), binlog_codec::Error>(())
//! ```

mod ddl;
mod definition;
mod dictionary;
mod execute;
mod follow;
mod name_map;
mod redefinition;
mod rewind;
mod session;
mod source;
mod stored;
mod temporary;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use definition::Definition;
use dictionary::{Dictionary, Entry, Found, LetterCase};
pub use redefinition::Redefinition;
use rewind::Hindsight;
pub use rewind::History;
use temporary::TemporaryTables;

use crate::statement::TableName;
use crate::table::{Schema, TableDef};
use crate::warning::Warnings;
use crate::{Event, Server, Warning};

/// The definitions of a server's tables at one place in its log. It does no I/O.
///
/// It says "unknown" rather than guess. DDL that it cannot follow makes its tables unknown, with a
/// [warning](crate::WarningKind::UnknownDefinition), until a `CREATE TABLE` makes them known again. The
/// same goes for a definition that does not match its table map. The rows of an unknown table are
/// read as if there were no catalog.
///
/// Clones are cheap. They share the definitions, and the first DDL after one copies only their list.
///
/// ```
/// use binlog_codec::{Event, catalog::Catalog, event::QueryEvent};
///
/// let mut catalog = Catalog::read("USE shop; CREATE TABLE t (a INT, b TEXT);".as_bytes())?;
/// catalog.apply(&Event::new(QueryEvent::new("shop", "ALTER TABLE t CHANGE b note TEXT FIRST")));
/// let table = catalog.table("shop", "t").unwrap();
/// assert_eq!(Vec::from_iter(table.columns().iter().map(|it| it.name())), ["note", "a"]);
/// assert_eq!(catalog.redefinitions()[0].new_name_of("b"), Some("note"));
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    dictionary: Arc<Dictionary>,
    temporary: Arc<TemporaryTables>,
    server: Option<Server>,
    hindsight: Option<Hindsight>,
    changes: Vec<Redefinition>,
    warnings: Warnings,
}

impl Catalog {
    /// A catalog that knows no table, and learns those that the log creates.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the server's `lower_case_table_names`, which no log states. Without it, the catalog
    /// goes by what the log proves, and forgets a table if a statement may or may not mean it.
    #[must_use]
    pub fn with_lower_case_table_names(mut self, setting: u8) -> Self {
        self.dictionary_mut().letter_case = match setting {
            0 => LetterCase::Counts,
            1 => LetterCase::Lowered,
            _ => LetterCase::Ignored,
        };
        self
    }

    /// Takes the next event of the log. A [`Decoder`](crate::Decoder) does this for its own catalog.
    pub fn apply(&mut self, event: &Event<'_>) {
        self.follow(event);
    }

    /// What the last statement did to tables, in the order that the server did it.
    pub fn redefinitions(&self) -> &[Redefinition] {
        &self.changes
    }

    /// The definition of a table or a sequence, if it is known.
    pub fn table(&self, database: &str, table: &str) -> Option<Arc<TableDef>> {
        Some(self.dictionary.definition_of(&TableName::new(database, table))?.table.clone())
    }

    /// The known tables and sequences as they are now.
    pub fn schema(&self) -> Schema {
        let mut schema = Schema::new().with_lower_case_names(self.dictionary.ignores_case());
        for definition in self.dictionary.definitions().filter(|it| !it.table.is_partial) {
            let table = &definition.table;
            let lowered =
                TableName::new(table.database().to_lowercase(), table.name().to_lowercase());
            let is_lowered =
                (table.database(), table.name()) == (&lowered.database, &lowered.table);
            if self.dictionary.letter_case == LetterCase::Lowered && !is_lowered {
                schema.insert_shared(definition.renamed(&lowered).table);
            } else {
                schema.insert_shared(table.clone());
            }
        }
        schema
    }

    /// Takes the warnings so far.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        self.warnings.take()
    }

    /// Whether this is a clone of `other` that no DDL has parted from it. It compares no tables.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.dictionary, &other.dictionary)
            && Arc::ptr_eq(&self.temporary, &other.temporary)
    }

    fn dictionary_mut(&mut self) -> &mut Dictionary {
        Arc::make_mut(&mut self.dictionary)
    }

    fn size(&self) -> usize {
        self.dictionary.size + self.temporary.size
    }

    /// Looks a name up, and learns what that shows about letter case.
    fn find(&mut self, name: &TableName, exists: bool) -> Found {
        let found = self.dictionary.find(name, exists);
        if let Found::OnlyAt(_) = found {
            self.ignore_letter_case();
        }
        found
    }

    fn ignore_letter_case(&mut self) {
        if let LetterCase::Unknown | LetterCase::SeemsToCount = self.dictionary.letter_case {
            self.dictionary_mut().letter_case = LetterCase::Ignored;
        }
    }

    /// Takes note of a name as the server stores it.
    fn see_stored_name(&mut self, name: &TableName) {
        if self.dictionary.sees_capitals(name) {
            self.dictionary_mut().letter_case = LetterCase::SeemsToCount;
        }
    }
}

/// The catalog of a server that has these tables and no others.
impl From<Schema> for Catalog {
    fn from(schema: Schema) -> Self {
        let mut catalog = Self::new();
        let is_placed = |table: &TableDef| table.database() != dictionary::ANY_DATABASE;
        catalog.dictionary_mut().has_all_tables = schema.tables().all(is_placed);
        if schema.has_lower_case_names() {
            catalog.ignore_letter_case();
        }
        for table in schema.tables() {
            let name = TableName::new(table.database(), table.name());
            catalog.see_stored_name(&name);
            let definition = Definition::from_columns(table.clone());
            catalog.dictionary_mut().set(&name, Entry::Table(definition.into()));
        }
        catalog
    }
}
