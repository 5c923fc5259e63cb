//! The databases and tables that are known, and under which spelling of their names.

use std::sync::Arc;

use super::definition::Definition;
use super::name_map::NameMap;
use crate::charset::Collation;
use crate::statement::TableName;

/// A database remembers up to this many names as free.
const MOST_ABSENT: usize = 100_000;
/// The database of a definition that names none. It serves for every database.
pub(super) const ANY_DATABASE: &str = "";

/// What is known under a table's name.
#[derive(Clone, Debug)]
pub(super) enum Entry {
    Table(Arc<Definition>),
    View,
    /// There may be something, and nothing is known of it.
    Unknown,
    Absent,
}

impl Entry {
    pub(super) fn definition(&self) -> Option<&Arc<Definition>> {
        match self {
            Self::Table(definition) => Some(definition),
            _ => None,
        }
    }

    pub(super) fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    pub(super) fn renamed(self, name: &TableName) -> Self {
        self.definition().map_or(self.clone(), |table| Self::Table(table.renamed(name).into()))
    }

    /// In the unit of [`Definition::size`].
    pub(super) fn size(&self) -> usize {
        1 + self.definition().map_or(0, |definition| definition.size())
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Database {
    /// It is known not to exist.
    pub(super) is_dropped: bool,
    pub(super) collation: Option<Collation>,
    /// A table that is not listed does not exist.
    pub(super) has_all_tables: bool,
    pub(super) tables: NameMap<Entry>,
}

/// The server's `lower_case_table_names`, which no log states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum LetterCase {
    #[default]
    Unknown,
    /// Capitals were seen where a server with the value 1 has none.
    SeemsToCount,
    /// 0.
    Counts,
    /// 1.
    Lowered,
    /// 2, or it was seen that the value is not 0.
    Ignored,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Dictionary {
    pub(super) databases: NameMap<Database>,
    /// A database that is not listed has no tables.
    pub(super) has_all_tables: bool,
    /// A database that is not listed does not exist.
    pub(super) has_all_databases: bool,
    pub(super) letter_case: LetterCase,
    /// The sum of the entries' sizes.
    pub(super) size: usize,
}

/// Where a name leads.
pub(super) enum Found {
    /// To the entry of this name, which may be a new one.
    At(TableName),
    /// To the entry of the name as it is spelt, or to this one. It depends on the server's setting.
    PerhapsAt(TableName),
    /// To this entry, which proves that the server ignores letter case.
    OnlyAt(TableName),
}

impl Dictionary {
    /// The entry of exactly this name.
    pub(super) fn get(&self, name: &TableName) -> Entry {
        let database = self.databases.get(&name.database);
        if let Some(entry) = database.and_then(|database| database.tables.get(&name.table)) {
            return entry.clone();
        }
        if database.map_or(self.has_all_tables, |database| database.has_all_tables) {
            return Entry::Absent;
        }
        let unplaced = self.databases.get(ANY_DATABASE).and_then(|any| any.tables.get(&name.table));
        unplaced.map_or(Entry::Unknown, |entry| entry.clone().renamed(name))
    }

    /// The definition that this name leads to, unless that depends on the server's letter case.
    pub(super) fn definition_of(&self, name: &TableName) -> Option<Arc<Definition>> {
        let Found::At(name) = self.find(name, false) else { return None };
        self.get(&name).definition().cloned()
    }

    pub(super) fn set(&mut self, name: &TableName, entry: Entry) {
        let database = self.database_mut(&name.database);
        let goes_without_saying = database.has_all_tables || database.tables.len() > MOST_ABSENT;
        let (added, old) = if entry.is_absent() && goes_without_saying {
            (0, database.tables.remove(&name.table))
        } else {
            database.is_dropped &= entry.is_absent();
            (entry.size(), database.tables.insert(&name.table, entry))
        };
        self.size = self.size + added - old.map_or(0, |old| old.size());
    }

    pub(super) fn database_mut(&mut self, name: &str) -> &mut Database {
        let has_all_tables = self.has_all_tables;
        self.databases
            .get_or_insert_with(name, || Database { has_all_tables, ..Database::default() })
    }

    /// Replaces a database and all in it.
    pub(super) fn set_database(&mut self, name: &str, database: Database) -> Option<Database> {
        let old = self.databases.insert(name, database)?;
        self.size -= old.tables.iter().map(|(_, entry)| entry.size()).sum::<usize>();
        Some(old)
    }

    /// Takes it that there is nothing but what is listed.
    pub(super) fn take_for_whole(&mut self) {
        self.has_all_tables = true;
        self.has_all_databases = true;
        for database in self.databases.values_mut() {
            database.has_all_tables = true;
            // As in `set`, it now goes without saying that a table is absent.
            let listed = database.tables.len();
            database.tables.retain(|entry| !entry.is_absent());
            self.size -= (listed - database.tables.len()) * Entry::Absent.size();
        }
    }

    /// Whether the database exists, if that is known.
    pub(super) fn has_database(&self, name: &str) -> Option<bool> {
        let listed = self.databases.get(name).map(|database| !database.is_dropped);
        listed.or(self.has_all_databases.then_some(false))
    }

    pub(super) fn collation_of(&self, database: &str) -> Option<Collation> {
        self.databases.get(database)?.collation
    }

    pub(super) fn definitions(&self) -> impl Iterator<Item = &Arc<Definition>> {
        let entries = self.databases.iter().flat_map(|(_, database)| database.tables.iter());
        entries.filter_map(|(_, entry)| entry.definition())
    }

    pub(super) fn ignores_case(&self) -> bool {
        matches!(self.letter_case, LetterCase::Lowered | LetterCase::Ignored)
    }

    /// The spelling that a database has here.
    pub(super) fn database_name(&self, name: &str) -> String {
        if !self.ignores_case() {
            return name.into();
        }
        let listed = self.databases.spellings(name).min_by_key(|(_, database)| database.is_dropped);
        listed.map_or_else(|| self.new_name(name), |(spelling, _)| spelling.into())
    }

    fn new_name(&self, name: &str) -> String {
        if self.letter_case == LetterCase::Lowered { name.to_lowercase() } else { name.into() }
    }

    /// Whether only a server that ignores letter case can have found this database.
    pub(super) fn has_only_other_spelling(&self, database: &str) -> bool {
        self.letter_case != LetterCase::Counts
            && self.has_database(database) != Some(true)
            && self.has_all_tables
            && self.databases.spellings(database).any(|(_, other)| !other.is_dropped)
    }

    /// Looks a name up as the server would. `exists` says that the server found something there.
    pub(super) fn find(&self, name: &TableName, exists: bool) -> Found {
        let mut others =
            self.databases.spellings(&name.database).flat_map(|(database, contents)| {
                let tables = contents.tables.spellings(&name.table);
                tables
                    .filter(|(_, entry)| !entry.is_absent())
                    .map(move |(table, _)| (database, table))
            });
        let listed = self.databases.get(&name.database).and_then(|it| it.tables.get(&name.table));
        let is_listed = listed.is_some_and(|entry| !entry.is_absent());
        let other = others.next().filter(|_| !is_listed && self.letter_case != LetterCase::Counts);
        let Some((database, table)) = other else {
            let table = if is_listed { name.table.clone() } else { self.new_name(&name.table) };
            let database =
                if is_listed { name.database.clone() } else { self.database_name(&name.database) };
            return Found::At(TableName::new(database, table));
        };
        let other = TableName::new(database, table);
        match self.letter_case {
            _ if self.ignores_case() => Found::At(other),
            _ if exists && self.get(name).is_absent() => Found::OnlyAt(other),
            LetterCase::Unknown => Found::PerhapsAt(other),
            _ => Found::At(name.clone()),
        }
    }

    /// Whether this name is the first that a server with `lower_case_table_names=1` would have lowered.
    pub(super) fn sees_capitals(&self, name: &TableName) -> bool {
        let has_capitals = |name: &str| name.chars().any(char::is_uppercase);
        self.letter_case == LetterCase::Unknown
            && (has_capitals(&name.database) || has_capitals(&name.table))
    }
}
