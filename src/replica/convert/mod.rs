//! A log in the replica's own types and events.

mod dialect;
mod status;

use std::collections::HashSet;
use std::sync::Arc;

use dialect::Dialect;

use super::types::Target;
use super::{Replica, TableCheck, TypeConversions};
use crate::event::{Body, Event, RowsEvent, RowsFlags, TableMapFlags};
use crate::statement::{Statement, TableName};
use crate::table::{Column, Schema, Table, TableCache};
use crate::warning::Warnings;
use crate::{Error, Result, Warning, WarningKind};

/// Past this many, warnings may be repeated.
const MOST_REMEMBERED: usize = 10_000;

/// Converts a log's table maps and rows to a replica's column types, and its events to those that
/// the replica's version reads. The replica then needs no `replica_type_conversions`.
///
/// Values are [exact](super::ColumnCheck::exact), so a loss is an error. If the replica's settings
/// have `ALL_LOSSY`, they are [as it would store them](super::ColumnCheck::stored). The text of
/// statements is never converted.
///
/// ```
/// use binlog_codec::replica::{Converter, Replica};
/// use binlog_codec::table::{Schema, TableDef};
/// use binlog_codec::{Reader, Server, Writer};
///
/// let wider = TableDef::new("corpus", "t").column("id", "BIGINT").column("n", "BIGINT").column("s", "TEXT");
/// let mut converter = Converter::new(Replica::new(Server::MYSQL_8_4), Schema::from_iter([wider]));
/// # let path = "tests/corpus/mysql-5.7/rows-v1/binlog.000001";
/// let mut reader = Reader::open(path)?;
/// let mut writer = Writer::new(Vec::new());
/// while let Some(event) = reader.next_event()? {
///     converter.apply(event, |event| writer.write(&event))?;
///     for warning in converter.take_warnings() {
///         eprintln!("{warning}");
///     }
/// }
///
/// for event in Reader::from_slice(&writer.finish()?) {
///     if let Some(rows) = event?.rows()? {
///         assert_eq!(rows.table().columns()[0].column_type().to_string(), "BIGINT");
///     }
/// }
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Debug)]
pub struct Converter {
    replica: Replica,
    target: Arc<Schema>,
    tables: TableCache<Conversion>,
    /// The ids that the statement gave to tables with a generated invisible key.
    keyed: HashSet<u64>,
    dialect: Dialect,
    warnings: DistinctWarnings,
}

#[derive(Debug)]
struct Conversion {
    check: TableCheck,
    /// The source columns whose loss has been told of.
    lossy: HashSet<usize>,
}

/// Gives each message once.
#[derive(Debug, Default)]
struct DistinctWarnings {
    new: Warnings,
    told: HashSet<String>,
}

impl DistinctWarnings {
    fn once(&mut self, kind: WarningKind, event: &Event<'_>, message: &str) {
        if self.told.len() > MOST_REMEMBERED {
            self.told.clear();
        }
        if !self.told.contains(message) {
            self.told.insert(message.into());
            self.new.push(kind, event.offset(), message);
        }
    }
}

impl Converter {
    /// A converter to the tables in `target`. Any other table keeps its types, as far as the
    /// replica has them.
    pub fn new(replica: Replica, target: impl Into<Arc<Schema>>) -> Self {
        Self {
            replica,
            target: target.into(),
            tables: TableCache::default(),
            keyed: HashSet::new(),
            dialect: Dialect::new(replica.server()),
            warnings: DistinctWarnings::default(),
        }
    }

    /// Takes the next event, and gives `emit` what stands for it: none, one or several. They are
    /// meant for a [`Writer`](crate::Writer), which fills in lengths and positions.
    ///
    /// # Errors
    /// If nothing converts between two types, a value would be lost without `ALL_LOSSY`, an event
    /// that matters has no form that the replica reads, or `emit` fails.
    pub fn apply(
        &mut self,
        mut event: Event<'_>,
        mut emit: impl FnMut(Event<'_>) -> Result<()>,
    ) -> Result<()> {
        if !event.origin.opened {
            self.convert_types(&mut event).map_err(|error| event.locate(error))?;
            self.dialect.translate(event, &mut self.warnings, &mut emit)?;
        }
        Ok(())
    }

    /// Takes the warnings so far. One that has been given is not repeated.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        self.warnings.new.take()
    }

    fn convert_types(&mut self, event: &mut Event<'_>) -> Result<()> {
        let as_stored = self.replica.conversions().contains(TypeConversions::ALL_LOSSY);
        if let (Some(rows), Body::Rows(RowsEvent { table_id, flags, .. })) =
            (event.rows()?, &event.body)
        {
            let (table, has_key) = (rows.table(), self.keyed.contains(table_id));
            if flags.contains(RowsFlags::END_OF_STATEMENT) {
                self.keyed.clear();
            }
            let Conversion { check, lossy } = self.conversion(table, has_key, event)?;
            let mut losses = Vec::new();
            let mut on_loss = |column: &Column, error: Error| {
                if !as_stored {
                    return Err(error);
                }
                if lossy.insert(column.index()) {
                    losses.push(error.in_table(table));
                }
                Ok(())
            };
            let converted = check.convert(rows, &mut on_loss, as_stored)?;
            for loss in losses {
                let message = format!("{loss}, so this column holds what a replica would store");
                self.warnings.once(WarningKind::LostData, event, &message);
            }
            if let Some(rows) = event.rows_mut()? {
                *rows = converted;
            }
            return Ok(());
        }
        match &event.body {
            Body::TableMap(map) => {
                let has_key = map.flags.contains(TableMapFlags::GENERATED_KEY);
                self.keyed.extend(has_key.then_some(map.table_id));
                let check = &self.conversion(map.table(), has_key, event)?.check;
                let (table, has_key) = (check.converted().clone(), check.has_generated_key());
                if let Body::TableMap(map) = &mut event.body {
                    map.set_table(table);
                    map.flags.set(TableMapFlags::GENERATED_KEY, has_key);
                }
            }
            Body::Query(query) => {
                let tables = Statement::new(query).tables().unwrap_or_default();
                let is_target =
                    |name: &TableName| self.target.get(&name.database, &name.table).is_some();
                if tables.iter().any(is_target) {
                    let message = "statements define or change tables of the target, and their \
                                   text is not converted";
                    self.warnings.once(WarningKind::UnconvertedStatement, event, message);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn conversion(
        &mut self,
        table: &Table,
        has_generated_key: bool,
        event: &Event<'_>,
    ) -> Result<&mut Conversion> {
        let Self { replica, target, tables, warnings, .. } = self;
        let server = replica.server();
        let build = |table: &Table| {
            table.check()?;
            let target = match target.get(table.database(), table.name()) {
                Some(definition) => Target::declared(definition, server)?,
                None => {
                    let message =
                        format!("table {table} is not in the target, so it keeps its types");
                    warnings.once(WarningKind::UnknownTable, event, &message);
                    Target::same_as(table, has_generated_key)
                }
            };
            let check =
                TableCheck::new(*replica, table, has_generated_key, target.native_to(server)?)?;
            check.check_convertible()?;
            for column in check.columns() {
                if let Some(assumption) = column.assumption() {
                    let message =
                        format!("table {table}, column {}: {assumption}", column.source());
                    warnings.once(WarningKind::Assumed, event, &message);
                }
            }
            Ok(Conversion { check, lossy: HashSet::new() })
        };
        tables.get(table, build).map_err(|error| error.in_table(table))
    }
}
