//! Replacing a column's values wherever a log holds them.

mod lineage;
mod notes;
mod rule;

use std::collections::{BTreeSet, HashMap, HashSet};

use lineage::{Lineage, folded, shadowed};
use notes::{Notes, Secrets};
use rule::Rule;

use crate::event::{Body, Event};
use crate::row::Rows;
use crate::statement::{Statement, TableName};
use crate::table::{Column, Table};
use crate::value::{OwnedValue, Value};
use crate::warning::Warnings;
use crate::{Error, Result, Warning, WarningKind};

/// Replaces the values of chosen columns, and refuses a log that would still give them away.
///
/// It follows a column through the log's DDL: under its other names, into its table under another
/// name, and into the copies that `LIKE`, gh-ost and pt-online-schema-change make. Names count in
/// any letter case. It leaves out hashes and generated columns that may be computed from it, and
/// the `Rows_query` or `Annotate_rows` text of a statement that may hold a value.
///
/// It cannot see into SQL, and a view or a trigger can hide which table a statement changes, so it
/// fails on every data change that is logged as a statement. Copies that an application makes in
/// other columns need their own [`column`](Self::column).
///
/// An error may be about events that have passed, so publish the output only after
/// [`finish`](Self::finish).
///
/// ```
/// use binlog_codec::{Decoder, Reader, Writer, catalog::Catalog, write::Mask};
///
/// let log = std::fs::read("tests/corpus/mysql-8.4/basic/binlog.000001")?;
/// let mut mask = Mask::new().column("corpus", "t", "s", "hidden").with_tracked_ddl(true);
/// for event in Reader::from_slice(&log) {
///     mask.preview(&event?);
/// }
///
/// // A default server logs no column names, so a catalog has to supply them.
/// let decoder = Decoder::new().with_catalog(Catalog::new());
/// let mut writer = Writer::new(Vec::new());
/// for event in Reader::from_slice(&log).with_decoder(decoder) {
///     mask.apply(event?, |event| writer.write(&event))?;
/// }
/// mask.finish()?;
/// let masked = writer.finish()?;
///
/// assert!(String::from_utf8_lossy(&log).contains("row 1"));
/// assert!(!String::from_utf8_lossy(&masked).contains("row 1"));
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Mask {
    rules: Rules,
    lineage: Lineage,
    notes: Notes,
    tracks_ddl: bool,
    /// What has passed as it was, of each table that has had rows.
    exposed: HashMap<TableName, Exposed>,
    /// The tables and columns that are masked under other names than were given.
    followed: HashSet<String>,
    warnings: Warnings,
}

#[derive(Clone, Debug, Default)]
struct Rules {
    all: Vec<Rule>,
    /// The numbers of the rules that reach each table.
    by_table: HashMap<TableName, BTreeSet<usize>>,
}

#[derive(Clone, Debug)]
enum Exposed {
    WholeRows,
    Columns(BTreeSet<String>),
}

impl Rules {
    fn reaching(&self, name: &TableName) -> Vec<usize> {
        self.by_table.get(name).into_iter().flatten().copied().collect()
    }

    fn index(&mut self, number: usize) {
        for name in &self.all[number].reach.tables {
            self.by_table.entry(name.clone()).or_default().insert(number);
        }
    }
}

impl Secrets for Rules {
    fn has_table(&self, name: &TableName) -> bool {
        self.by_table.contains_key(name)
    }

    fn are_named_in(&self, note: &Statement<'_>) -> bool {
        self.by_table.keys().any(|name| note.may_mention(&name.table))
            || self.all.iter().flat_map(|rule| &rule.reach.columns).any(|it| note.may_mention(it))
    }
}

impl Mask {
    /// A mask with no columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column, named as for [`Table::column`], and the value to put in it.
    #[must_use]
    pub fn column<'v>(
        mut self,
        database: &str,
        table: &str,
        column: &str,
        value: impl Into<Value<'v>>,
    ) -> Self {
        let mut rule = Rule::new(TableName::new(database, table), column, value.into().into());
        self.lineage.extend(&mut rule.reach);
        self.rules.all.push(rule);
        self.rules.index(self.rules.all.len() - 1);
        self
    }

    /// Says that the events' decoder [follows DDL](crate::Decoder::with_catalog). Otherwise names
    /// that are not in the log are not believed for a table whose columns DDL moves.
    #[must_use]
    pub fn with_tracked_ddl(self, tracks_ddl: bool) -> Self {
        Self { tracks_ddl, ..self }
    }

    /// Takes the next event of a first reading of the log, which shows the names that a column had
    /// before it got the given one. Without it, [`apply`](Self::apply) fails at such a rename if
    /// rows have passed under the old name.
    pub fn preview(&mut self, event: &Event<'_>) {
        self.notes.preview(event);
        self.follow_names(event);
    }

    /// Takes the next event, and gives `emit` those that are ready.
    ///
    /// # Errors
    /// If the event could hold a masked value that cannot be replaced, it shows that one has passed,
    /// a value does not fit its column, or `emit` fails.
    pub fn apply(
        &mut self,
        mut event: Event<'_>,
        mut emit: impl FnMut(Event<'_>) -> Result<()>,
    ) -> Result<()> {
        if event.origin.opened {
            return Ok(());
        }
        self.mask(&mut event).map_err(|error| event.locate(error))?;
        self.notes.apply(event, &self.rules, &mut emit)
    }

    /// Takes the warnings so far, which name the columns that it has followed a value into.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        self.warnings.take()
    }

    /// Ends the log.
    ///
    /// # Errors
    /// If no rows had one of the columns: most likely its name is wrong, and nothing was masked.
    pub fn finish(self) -> Result<()> {
        match self.rules.all.iter().find(|rule| !rule.has_matched) {
            Some(rule) => Err(Error::invalid("the log has no rows with this column")
                .in_table(&rule.table)
                .in_column(&rule.column)),
            None => Ok(()),
        }
    }

    /// Returns the numbers of the rules that may reach further now.
    fn follow_names(&mut self, event: &Event<'_>) -> BTreeSet<usize> {
        let mut numbers = BTreeSet::new();
        if let Body::TableMap(map) = &event.body
            && map.table().name().starts_with('_')
            && let name = folded(map.table().database(), map.table().name())
            && let Some(original) = self.lineage.link_shadow(&name)
        {
            let is_new = |number: &usize| !self.rules.all[*number].reach.tables.contains(&name);
            numbers.extend(self.rules.reaching(&original).into_iter().filter(is_new));
        }
        let touched = self.lineage.follow(event);
        numbers.extend(touched.iter().flat_map(|table| self.rules.reaching(&table.name)));
        for &number in &numbers {
            let rule = &mut self.rules.all[number];
            self.lineage.extend(&mut rule.reach);
            for table in &touched {
                if rule.reach.tables.contains(&table.name) {
                    rule.note_ddl(table, event.offset().unwrap_or(0));
                }
            }
            self.rules.index(number);
        }
        numbers
    }

    fn mask(&mut self, event: &mut Event<'_>) -> Result<()> {
        refuse_statement(event)?;
        for number in self.follow_names(event) {
            self.check_not_exposed(&self.rules.all[number])?;
        }
        let offset = event.offset();
        let Some(rows) = event.rows_mut()? else { return Ok(()) };
        let table = rows.table().clone();
        let name = folded(table.database(), table.name());
        if !self.rules.has_table(&name) {
            self.exposed.insert(name, Exposed::WholeRows);
            return Ok(());
        }
        table.check()?;
        let values = self.new_values(&table, &name, offset).map_err(|it| it.in_table(&table))?;
        let is_masked = |column: &Column| values.iter().any(|(index, _)| *index == column.index());
        let unmasked = Vec::from_iter(table.columns().iter().filter(|it| !is_masked(it)));
        let exposed = self.exposed.entry(name.clone()).or_insert(Exposed::Columns(BTreeSet::new()));
        if let Exposed::Columns(names) = exposed {
            names.extend(unmasked.iter().filter_map(|it| Some(it.name()?.to_lowercase())));
        }
        if values.is_empty() {
            return Ok(());
        }
        let places = Vec::from_iter(values.iter().map(|(index, _)| format!("@{}", index + 1)));
        rows.edit(|_, edit| {
            places.iter().zip(&values).try_for_each(|(place, (_, value))| edit.set(place, value))
        })?;
        let derived = self.derived_columns(&table, &name, &unmasked)?;
        leave_out(rows, &derived)
    }

    /// The index of each masked column, and what to put in it.
    fn new_values(
        &mut self,
        table: &Table,
        name: &TableName,
        offset: Option<u64>,
    ) -> Result<Vec<(usize, OwnedValue)>> {
        let names_hold = self.tracks_ddl || table.has_logged_names();
        let numbers = self.rules.reaching(name);
        let reaches = numbers.iter().map(|&number| &self.rules.all[number].reach);
        let masked_names = BTreeSet::from_iter(reaches.flat_map(|it| it.columns.iter().cloned()));
        let is_masked = |name: &str| masked_names.contains(&name.to_lowercase());
        // A column gets the value that was given under its own name, if there is one.
        let mut followed = Vec::new();
        let mut given = Vec::new();
        for number in numbers {
            let rule = &mut self.rules.all[number];
            let columns = (rule.check_unlogged_rename(table, name, is_masked))
                .and_then(|()| rule.columns(table, names_hold, &self.lineage))
                .map_err(|error| error.in_column(&rule.column))?;
            let is_own_table = *name == folded(&rule.table.database, &rule.table.table);
            let is_dropped = !rule.reach.redefined.is_disjoint(&rule.reach.columns);
            let is_unknown_shadow = shadowed(name).is_some() && !self.lineage.is_created(name);
            let has_masked = table.columns().iter().filter_map(Column::name).any(is_masked);
            if columns.is_empty()
                && is_unknown_shadow
                && !is_own_table
                && !is_dropped
                && !has_masked
            {
                let cause =
                    "this shadow table may have the column under another name; mask it there";
                return Err(Error::invalid(cause).in_column(&rule.column));
            }
            for column in columns {
                let value = (column.index(), column.convert(&rule.value)?);
                if is_own_table && table.column(&rule.column) == Some(column) {
                    given.push(value);
                    continue;
                }
                followed.push(value);
                let place = format!("{table}.{column}");
                if self.followed.insert(place.clone()) {
                    let message = format!(
                        "{place} is masked too, since it may hold the values of {}.{}",
                        rule.table, rule.column
                    );
                    self.warnings.push(WarningKind::Assumed, offset, message);
                }
            }
        }
        followed.extend(given);
        Ok(followed)
    }

    /// The hashes and generated columns that may be computed from a masked column.
    fn derived_columns(
        &self,
        table: &Table,
        name: &TableName,
        unmasked: &[&Column],
    ) -> Result<Vec<usize>> {
        let is_operand = |&number: &usize| self.rules.all[number].reach.is_operand;
        let may_be_operand =
            !self.lineage.is_created(name) || self.rules.reaching(name).iter().any(is_operand);
        let mut derived = Vec::new();
        for column in unmasked {
            let is_generated = column.is_generated() == Some(true) && !column.is_row_version();
            if column.is_row_id() || !(column.is_hidden_index() || is_generated && may_be_operand) {
                continue;
            }
            if table.primary_key().is_some_and(|key| key.contains(&column.index())) {
                let cause = "this part of the primary key may be computed from a masked column; \
                             mask it too";
                return Err(Error::unsupported(cause).in_table(table).in_column(column));
            }
            derived.push(column.index());
        }
        Ok(derived)
    }

    fn check_not_exposed(&self, rule: &Rule) -> Result<()> {
        for name in &rule.reach.tables {
            let place = match self.exposed.get(name) {
                None => continue,
                Some(Exposed::WholeRows) => format!("table {name}"),
                Some(Exposed::Columns(names)) => {
                    let Some(column) = names.intersection(&rule.reach.columns).next() else {
                        continue;
                    };
                    format!("{name}.{column}")
                }
            };
            let cause = format!(
                "its values have passed unmasked as {place}; mask that too, or read the log from \
                 a file, which can be previewed"
            );
            return Err(Error::invalid(cause).in_table(&rule.table).in_column(&rule.column));
        }
        Ok(())
    }
}

fn refuse_statement(event: &Event<'_>) -> Result<()> {
    let is_statement = match &event.body {
        Body::Query(query) => Statement::new(query).may_hold_values(),
        Body::UserVar(_)
        | Body::BeginLoadQuery(_)
        | Body::AppendBlock(_)
        | Body::ExecuteLoadQuery(_)
        | Body::Load(_) => true,
        Body::Compressed(_) => {
            return Err(Error::invalid("a compressed event must be opened to be masked"));
        }
        _ => false,
    };
    if is_statement {
        let cause = "a data change is logged as a statement, and could hold a masked value";
        return Err(Error::unsupported(cause));
    }
    Ok(())
}

/// A server computes these columns again when it applies the rows.
fn leave_out(rows: &mut Rows<'_>, columns: &[usize]) -> Result<()> {
    if columns.is_empty() || rows.is_empty() {
        return Ok(());
    }
    let width = rows.table().columns().len();
    let mut narrowed = rows.without_changes();
    let mut changes = rows.changes();
    while let Some(change) = changes.next_change()? {
        let mut values = change.values().to_vec();
        for image in values.chunks_mut(width) {
            for &column in columns {
                image[column] = Value::Absent;
            }
        }
        narrowed.push_decoded(&Vec::from_iter(values.chunks(width)))?;
    }
    drop(changes);
    *rows = narrowed;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::{QueryEvent, StatusVar};
    use crate::sql_text::SqlMode;

    fn is_refused(query: QueryEvent<'_>) -> bool {
        Mask::new().column("d", "t", "a", "hidden").apply(Event::new(query), |_| Ok(())).is_err()
    }

    #[test]
    fn reads_a_statement_under_its_own_sql_mode() {
        let mut query = QueryEvent::new("d", r"CREATE TABLE u COMMENT 'c:\' SELECT 'secret'");
        query.status.push(&StatusVar::SqlMode(SqlMode::NO_BACKSLASH_ESCAPES.0)).unwrap();
        assert!(is_refused(query));
        assert!(!is_refused(QueryEvent::new(
            "d",
            r"CREATE TABLE u (a INT) COMMENT 'c:\' SELECT '"
        )));
    }

    #[test]
    fn tells_definitions_from_data_changes() {
        for statement in [
            "/* app */ insert into t values ('x')",
            "/*!50000 UPDATE t SET a = 'x' */",
            "WITH c AS (SELECT 1) DELETE FROM t",
            "SET STATEMENT max_statement_time=1 FOR INSERT INTO t VALUES ('x')",
            "CREATE TEMPORARY TABLE u AS SELECT 'x'",
            "CREATE TABLE u VALUES ROW('x')",
            "ANALYZE UPDATE t SET a = 'x'",
            "ANALYZE TABLE t UPDATE HISTOGRAM ON a USING DATA '{}'",
            "DELETE FROM `t` WHERE `a` = 'x'",
            "SELECT `d`.`f`('x')",
        ] {
            assert!(is_refused(QueryEvent::new("d", statement)), "{statement}");
        }
        for statement in [
            "BEGIN",
            "# Dummy event",
            "CREATE TABLE `select` (a INT COMMENT 'select') PARTITION BY RANGE (a) (PARTITION p VALUES LESS THAN (9))",
            "CREATE VIEW v AS SELECT a FROM t",
            "drop table t",
            "ANALYZE TABLE t UPDATE HISTOGRAM ON data",
            "DELETE FROM `d`.`t` /* generated by server */",
        ] {
            assert!(!is_refused(QueryEvent::new("d", statement)), "{statement}");
        }
    }
}
