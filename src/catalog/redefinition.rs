//! What a statement did to one table.

use std::sync::Arc;

use super::ddl::Clause;
use crate::sql_text::{Declaration, Label, same_name};
use crate::statement::TableName;
use crate::table::TableDef;

/// A table that DDL created, altered, renamed or dropped, from [`Catalog::redefinitions`].
///
/// An `ALTER TABLE` that also renames gives two: the alteration, and then the rename.
///
/// [`Catalog::redefinitions`]: super::Catalog::redefinitions
#[derive(Clone, Debug, Default)]
pub struct Redefinition {
    pub(super) old_name: Option<TableName>,
    pub(super) new_name: Option<TableName>,
    pub(super) before: Option<Arc<TableDef>>,
    pub(super) after: Option<Arc<TableDef>>,
    /// The old and new names of the columns that were renamed, or dropped.
    pub(super) columns: Vec<(String, Option<String>)>,
    pub(super) alteration: Alteration,
    pub(super) copied_from: Option<TableName>,
    /// The statement could not be read, so anything may have become of the columns.
    pub(super) is_unread: bool,
}

/// What the clauses of `ALTER TABLE` show by themselves, even of a table that is unknown.
#[derive(Clone, Debug, Default)]
pub(crate) struct Alteration {
    pub(crate) adds_columns: bool,
    /// A column has `FIRST` or `AFTER`.
    pub(crate) places_columns: bool,
    /// By their old names, the columns of `CHANGE` and `MODIFY`, with no character sets.
    pub(crate) redeclared: Vec<(String, Declaration)>,
    /// It has `CONVERT TO`.
    pub(crate) converts_text: bool,
    /// It drops the primary key, or adds or drops system versioning.
    pub(crate) changes_key: bool,
}

impl Alteration {
    pub(super) fn of(clauses: &[Clause]) -> Self {
        let mut alteration = Self::default();
        for clause in clauses {
            match clause {
                Clause::AddColumn(column) => {
                    alteration.adds_columns = true;
                    alteration.places_columns |= column.place.is_some();
                }
                Clause::ChangeColumn { old, column } => {
                    alteration.places_columns |= column.place.is_some();
                    let labels = column.text.labels.iter().map(|label| match label {
                        Label::Text(text) => text.clone(),
                        Label::Bytes(bytes) => String::from_utf8_lossy(bytes).into(),
                    });
                    let declaration =
                        Declaration { labels: labels.collect(), ..column.text.declaration.clone() };
                    alteration.redeclared.push((old.clone(), declaration));
                }
                Clause::ConvertTo(_) => alteration.converts_text = true,
                Clause::DropKey { name, .. } => {
                    alteration.changes_key |= same_name(name, "PRIMARY")
                }
                Clause::SystemVersioning(_) => alteration.changes_key = true,
                _ => {}
            }
        }
        alteration
    }
}

impl Redefinition {
    /// The table's name before. `None` if it is new.
    pub fn old_name(&self) -> Option<&TableName> {
        self.old_name.as_ref()
    }

    /// The table's name after. `None` if it was dropped.
    pub fn new_name(&self) -> Option<&TableName> {
        self.new_name.as_ref()
    }

    /// The definition before, if there was one and it is known.
    pub fn before(&self) -> Option<&TableDef> {
        self.before.as_deref()
    }

    /// The definition after, if there is one and it is known.
    pub fn after(&self) -> Option<&TableDef> {
        self.after.as_deref()
    }

    /// The name under which a column's values live on. `None` if they are gone, or if the statement
    /// could not be read. Names can swap, and a dropped name can come back as a new column.
    pub fn new_name_of<'a>(&'a self, column: &'a str) -> Option<&'a str> {
        if self.is_unread || self.old_name.is_none() || self.new_name.is_none() {
            return None;
        }
        let renamed = self.columns.iter().find(|(old, _)| same_name(old, column));
        renamed.map_or(Some(column), |(_, new)| new.as_deref())
    }

    /// The old and new names of the columns that were changed, renamed or dropped.
    pub(crate) fn column_fates(&self) -> &[(String, Option<String>)] {
        &self.columns
    }

    pub(crate) fn alteration(&self) -> &Alteration {
        &self.alteration
    }

    /// The table that `CREATE TABLE ... LIKE` copied.
    pub(crate) fn copied_from(&self) -> Option<&TableName> {
        self.copied_from.as_ref()
    }

    /// Whether the statement could not be read.
    pub(crate) fn is_unread(&self) -> bool {
        self.is_unread
    }
}

/// The columns that these clauses rename or drop. Drops come first, as on the server.
pub(super) fn column_fates(clauses: &[Clause]) -> Vec<(String, Option<String>)> {
    let fate = |clause: &Clause| match clause {
        Clause::DropColumn { name, .. } => Some((name.clone(), None)),
        Clause::ChangeColumn { old, column } => Some((old.clone(), Some(column.name.clone()))),
        Clause::RenameColumn { old, new, .. } => Some((old.clone(), Some(new.clone()))),
        _ => None,
    };
    let mut fates: Vec<_> = clauses.iter().filter_map(fate).collect();
    fates.sort_by_key(|(_, new)| new.is_some());
    fates
}
