//! Whether a statement that is not undone makes the undo of earlier rows wrong.

use super::journal::Journal;
use crate::catalog::{Catalog, Redefinition};
use crate::charset::Collation;
use crate::column::ColumnType;
use crate::sql_text::{Declaration, same_name};
use crate::statement::{Kind, Statement, TableName};
use crate::table::{Column, ColumnDef, Table, TableDef};
use crate::{Event, Result, Server};

/// What a statement has done to a table that the undo writes.
pub(super) struct Finding {
    pub(super) table: TableName,
    pub(super) harm: Harm,
}

pub(super) enum Harm {
    /// No form of the undo is right, for this reason.
    Spoils(String),
    /// SQL is still right, since it goes by names and values. Rows events are not.
    SpoilsEvents(&'static str),
    /// It may change rows, and the log does not tell which.
    HidesRows,
}

/// The worst that a statement does. `tracks_ddl` says that the names of the undone columns are those
/// that they had at the time, even where the log lacks them.
pub(super) fn judge(
    event: &Event<'_>,
    statement: &Statement<'_>,
    server: Server,
    tracks_ddl: bool,
    journal: &mut Journal,
) -> Result<Option<Finding>> {
    let kind = statement.kind();
    if matches!(kind, Kind::TransactionControl | Kind::Harmless) || statement.head().is_temporary {
        return Ok(None);
    }
    let drops_database = statement.head().drops_database();
    if drops_database || statement.hides_rows() {
        let harm = match kind {
            _ if drops_database => Harm::Spoils("drops its database".into()),
            Kind::DataChange | Kind::Unknown => Harm::HidesRows,
            _ => Harm::Spoils("removes or replaces its rows".into()),
        };
        return Ok(concerned_table(statement, journal).map(|table| Finding { table, harm }));
    }

    // The clauses tell enough, so a catalog that knows no table will do.
    let mut catalog = Catalog::new();
    catalog.start_log(server, 0);
    catalog.apply(event);
    let mut worst = None;
    for change in catalog.redefinitions() {
        for name in change.old_name().into_iter().chain(change.new_name()) {
            for number in journal.undone.in_any_case(&name.database, &name.table).to_vec() {
                let form = journal.first_form(number)?;
                let Some(harm) = harm_of(change, &form, tracks_ddl) else { continue };
                let is_fatal = matches!(harm, Harm::Spoils(_));
                worst = Some(Finding { table: name.clone(), harm });
                if is_fatal {
                    return Ok(worst);
                }
            }
        }
    }
    Ok(worst)
}

fn concerned_table(statement: &Statement<'_>, journal: &Journal) -> Option<TableName> {
    let undone = &journal.undone;
    if let Some(names) = statement.tables() {
        return names
            .into_iter()
            .find(|it| !undone.in_any_case(&it.database, &it.table).is_empty());
    }
    let database = statement.named_database();
    let is_in_it =
        |name: &&TableName| database.as_ref().is_none_or(|it| same_name(it, &name.database));
    undone.all.iter().map(|table| &table.name).find(is_in_it).cloned()
}

fn harm_of(change: &Redefinition, form: &Table, tracks_ddl: bool) -> Option<Harm> {
    let alteration = change.alteration();
    let cause = match (change.old_name(), change.new_name()) {
        _ if change.is_unread() => "changes it in a way that cannot be read",
        (_, None) => "drops it",
        (None, _) => "creates it anew",
        (old, new) if old != new => "renames it, or puts another in its place",
        _ if alteration.changes_key => "changes its primary key",
        _ if alteration.converts_text => "converts its text",
        _ => "",
    };
    if !cause.is_empty() {
        return Some(Harm::Spoils(cause.into()));
    }
    let names_hold = tracks_ddl || form.has_logged_names();
    let has_all_names = form.columns().iter().all(|it| it.name().is_some() || it.is_computed());
    // Such a column came after the undone rows.
    let is_newer = |name: &str| names_hold && has_all_names && form.column(name).is_none();
    for (old, new) in change.column_fates().iter().filter(|(old, _)| !is_newer(old)) {
        match new {
            None => return Some(Harm::Spoils(format!("drops column {old}"))),
            Some(new) if !same_name(old, new) => {
                return Some(Harm::Spoils(format!("renames column {old}")));
            }
            Some(_) => {}
        }
    }
    let mut redeclares = false;
    for (name, declaration) in alteration.redeclared.iter().filter(|(name, _)| !is_newer(name)) {
        redeclares = true;
        if !names_hold {
            return Some(Harm::Spoils(format!(
                "changes column {name}, and a fixed schema cannot show from what \
                 (--track-ddl and --current-schema can)"
            )));
        }
        // With no key, a row is found by each of its values as it was stored.
        let column = form.column(name).filter(|_| form.primary_key().is_some());
        if !column.is_some_and(|column| keeps_values(column, declaration, form.server())) {
            return Some(Harm::Spoils(format!("changes the type of column {name}")));
        }
    }
    if redeclares {
        return Some(Harm::SpoilsEvents("changes a column's type"));
    }
    // A new column comes before the hidden ones.
    let has_hidden = form.columns().iter().any(|it| it.is_hidden_index() || it.is_row_version());
    (alteration.places_columns || alteration.adds_columns && has_hidden)
        .then_some(Harm::SpoilsEvents("moves its columns"))
}

/// Whether a literal of the old type means the same in the new one. What no longer fits, the server
/// refuses.
fn keeps_values(old: &Column, declaration: &Declaration, server: Server) -> bool {
    use ColumnType::*;
    let mut definition = TableDef::new("d", "t");
    definition.columns.push(ColumnDef::new("c", declaration.clone()));
    let Ok(table) = definition.build(server) else { return false };
    let new = &table.columns()[0];
    let integer_rank =
        |kind| [TinyInt, SmallInt, MediumInt, Int, BigInt].iter().position(|it| *it == kind);
    let is_binary = |column: &Column| column.collation() == Some(Collation::BINARY);
    match (old.column_type(), new.column_type()) {
        _ if new.is_computed() != old.is_computed() => false,
        // Their members are written as numbers.
        (Enum { .. }, Enum { .. }) | (Set { .. }, Set { .. }) => {
            old.labels().zip(new.labels()).is_some_and(|(old, new)| new.starts_with(old))
        }
        (Enum { .. } | Set { .. }, _) | (_, Enum { .. } | Set { .. }) => false,
        (Decimal { scale, .. }, Decimal { scale: new_scale, .. }) => new_scale >= scale,
        (from, to) if from.is_string() && to.is_string() => is_binary(old) == is_binary(new),
        (from, to) => from == to || integer_rank(from).is_some() && integer_rank(to).is_some(),
    }
}
