//! Checking the caller's definition of a table against the log's, and joining the two.

use std::mem::discriminant;

use super::{Column, TableDef};
use crate::column::ColumnType;
use crate::{Error, ErrorKind, Result, Server};

/// The logged columns with the gaps filled from `definition`.
pub(super) fn merge(
    logged: &[Column],
    definition: &TableDef,
    server: Server,
) -> Result<Vec<Column>> {
    let mut columns = logged.to_vec();
    for (index, declared) in definition.columns.iter().enumerate() {
        let Some(column) = columns.get_mut(index) else {
            return Err(stale(format!("the log has only {} columns", logged.len()))
                .in_column(&declared.name));
        };
        let nullable = declared.declaration.as_ref().ok().and_then(|declared| declared.nullable);
        let resolved = declared.resolve(index, server, None)?;
        compare(column, &resolved, nullable, server)
            .map_err(|error| error.in_column(&declared.name))?;
        fill(column, resolved);
    }
    let (declared, extra) = columns.split_at_mut(definition.columns.len());
    for column in extra {
        if !is_hidden(column, declared.last(), definition, server) {
            let cause =
                format!("the log has {} columns and the schema {}", logged.len(), declared.len());
            return Err(stale(cause).in_column(column));
        }
        (column.visible, column.generated) = (Some(false), Some(true));
    }
    Ok(columns)
}

pub(crate) fn stale(cause: String) -> Error {
    Error::new(ErrorKind::SchemaMismatch, format!("the schema does not match the log: {cause}"))
}

fn compare(
    logged: &Column,
    declared: &Column,
    nullable: Option<bool>,
    server: Server,
) -> Result<()> {
    fn same<T: PartialEq>(
        log: Option<T>,
        schema: Option<T>,
        show: impl Fn(T) -> String,
    ) -> Result<()> {
        match log.zip(schema) {
            Some((log, schema)) if log != schema => {
                Err(stale(format!("the log has {}, the schema {}", show(log), show(schema))))
            }
            _ => Ok(()),
        }
    }
    let either =
        |yes: &'static str, no: &'static str| move |is| String::from(if is { yes } else { no });
    let name = |column: &Column| column.name().map(str::to_lowercase);
    let charset = |column: &Column| column.collation?.charset();
    let labels = |column: &Column| column.labels().map(<[_]>::len);

    same(name(logged), name(declared), |name| format!("the name {name:?}"))?;
    if !same_type(logged.column_type, declared, server) {
        same(Some(logged.column_type), Some(declared.column_type), |kind| kind.to_string())?;
    }
    same(Some(logged.nullable), nullable, either("NULL allowed", "NOT NULL"))?;
    same(logged.unsigned, declared.unsigned, either("UNSIGNED", "signed"))?;
    same(charset(logged), charset(declared), |charset| format!("character set {charset}"))?;
    same(labels(logged), labels(declared), |count| format!("{count} members"))?;
    same(logged.geometry_type, declared.geometry_type, |kind| format!("{kind:?}"))
}

/// Whether two types differ only in what a schema need not say.
fn same_type(logged: ColumnType, declared: &Column, server: Server) -> bool {
    use ColumnType::*;
    match (logged, declared.column_type) {
        (OldTime { .. }, Time { precision } | OldTime { precision })
        | (OldDateTime { .. }, DateTime { precision } | OldDateTime { precision })
        | (OldTimestamp { .. }, Timestamp { precision } | OldTimestamp { precision }) => {
            precision == 0 || server.is_mariadb()
        }
        // With no character set, the declared size is in characters.
        (Char { max_bytes: bytes }, Char { max_bytes: chars })
        | (VarChar { max_bytes: bytes }, VarChar { max_bytes: chars })
            if declared.collation.is_none() =>
        {
            (1..=4).any(|width| u32::from(chars) * width == u32::from(bytes))
        }
        (CompressedVarChar { .. }, other) if declared.collation.is_none() => {
            discriminant(&logged) == discriminant(&other)
        }
        (_, other) => logged == other,
    }
}

fn fill(column: &mut Column, declared: Column) {
    use ColumnType::*;
    if let Time { precision }
    | DateTime { precision }
    | Timestamp { precision }
    | OldTime { precision }
    | OldDateTime { precision }
    | OldTimestamp { precision } = declared.column_type
        && let OldTime { precision: logged }
        | OldDateTime { precision: logged }
        | OldTimestamp { precision: logged } = &mut column.column_type
    {
        *logged = precision;
    }
    column.precision_unconfirmed = false;
    column.labels_unconfirmed = column.labels.is_none() && declared.labels.is_some();
    column.name = column.name.take().or(declared.name);
    column.labels = column.labels.take().or(declared.labels);
    column.unsigned = column.unsigned.or(declared.unsigned);
    column.collation = column.collation.or(declared.collation);
    column.geometry_type = column.geometry_type.or(declared.geometry_type);
    column.visible = column.visible.or(declared.visible);
    column.vector_dimensions = column.vector_dimensions.or(declared.vector_dimensions);
    column.generated = declared.generated;
    column.disguise = declared.disguise;
}

/// Whether a column after the declared ones is one that servers log but do not list: MariaDB's hash
/// of a long unique key and its row versions, or MySQL's for an index on an expression.
fn is_hidden(
    column: &Column,
    last: Option<&Column>,
    definition: &TableDef,
    server: Server,
) -> bool {
    if let Some(name) = column.name() {
        return name.starts_with("DB_ROW_HASH_")
            || name.starts_with("!hidden!")
            || ["row_start", "row_end"].contains(&name);
    }
    // If the last declared column had this type, a column added before it would look the same.
    if !server.is_mariadb() || last.is_some_and(|last| last.column_type == column.column_type) {
        return false;
    }
    let indexed = definition
        .columns
        .iter()
        .any(|column| column.declaration.as_ref().is_ok_and(|it| it.indexed));
    match column.column_type {
        ColumnType::BigInt => indexed,
        ColumnType::Timestamp { precision: 6 } => !column.nullable,
        _ => false,
    }
}
