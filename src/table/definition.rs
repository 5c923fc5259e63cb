//! Tables as their owner declares them.

use std::fmt;

use super::column::Disguise;
use super::declaration::Declaration;
use super::{Column, GeometryType, Table, TableMap, slots};
use crate::charset::Collation;
use crate::column::ColumnType;
use crate::value::charset_of;
use crate::{Error, Limits, Result, Server};

/// How much optional metadata a table map carries: the server's `binlog_row_metadata`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RowMetadata {
    /// None, as from MySQL 5.7 and by default from MariaDB.
    None,
    /// Signedness, collations, geometry types and vector sizes.
    Minimal,
    /// Also names, labels, the primary key and visibility.
    Full,
}

/// A table's declared columns. It describes a log through a [`Schema`](super::Schema), or becomes
/// a [`Table`] to write rows for.
///
/// ```
/// use binlog_codec::{Server, table::TableDef};
///
/// let users = TableDef::new("shop", "users")
///     .column("id", "INT UNSIGNED PRIMARY KEY")
///     .column("name", "VARCHAR(40) CHARACTER SET latin1 NOT NULL")
///     .column("plan", "ENUM('free','paid')")
///     .build(Server::MYSQL_8_4)?;
/// assert_eq!(users.column("plan").unwrap().labels().unwrap(), ["free", "paid"]);
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TableDef {
    pub(super) database: String,
    pub(super) name: String,
    pub(super) columns: Vec<ColumnDef>,
    metadata: Option<RowMetadata>,
}

/// A declaration that cannot be read fails only when its table is used.
#[derive(Clone, Debug)]
pub(super) struct ColumnDef {
    pub(super) name: String,
    pub(super) declaration: Result<Declaration>,
}

impl TableDef {
    /// A table with no columns yet.
    pub fn new(database: impl Into<String>, name: impl Into<String>) -> Self {
        Self { database: database.into(), name: name.into(), columns: Vec::new(), metadata: None }
    }

    /// Adds a column. `declaration` is its SQL type, then any of `UNSIGNED`, `CHARACTER SET x`,
    /// `COLLATE x`, `[NOT] NULL`, `PRIMARY KEY`, `UNIQUE`, `INVISIBLE`, `GENERATED`, `COMPRESSED`
    /// and, for the old temporal formats, `/* mariadb-5.3 */`.
    ///
    /// A mistake in it is reported when the table is built or matched with a log.
    #[must_use]
    pub fn column(mut self, name: impl Into<String>, declaration: &str) -> Self {
        self.columns
            .push(ColumnDef { name: name.into(), declaration: Declaration::parse(declaration) });
        self
    }

    /// Chooses what a built table's map carries. The default is all that the server can log.
    #[must_use]
    pub fn with_row_metadata(mut self, level: RowMetadata) -> Self {
        self.metadata = Some(level);
        self
    }

    /// The database's name.
    pub fn database(&self) -> &str {
        &self.database
    }

    /// The table's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The table as this server would log it. Text with no character set is utf8mb4.
    ///
    /// # Errors
    /// If a declaration is wrong, or the server has no such type.
    pub fn build(&self, server: Server) -> Result<Table> {
        self.build_inner(server).map_err(|error| error.in_table(self))
    }

    fn build_inner(&self, server: Server) -> Result<Table> {
        let limits = Limits::default();
        if !(1..=limits.max_columns.into()).contains(&self.columns.len()) {
            return Err(Error::invalid(format!(
                "a table needs 1 to {} columns",
                limits.max_columns
            )));
        }
        let text = if server.is_mysql_from(8, 0, 1) {
            Collation::UTF8MB4_0900_AI_CI
        } else {
            Collation::UTF8MB4_GENERAL_CI
        };
        let mut names = std::collections::HashSet::new();
        let mut columns = Vec::new();
        for (index, definition) in self.columns.iter().enumerate() {
            let column = definition.resolve(index, server, Some(text))?;
            if !names.insert(definition.name.to_lowercase()) {
                return Err(Error::invalid("the name is used twice").in_column(&column));
            }
            if !exists_on(&column, server) {
                return Err(
                    Error::invalid(format!("server {server} has no such type")).in_column(&column)
                );
            }
            columns.push(column);
        }

        let logs_metadata =
            server.version() >= if server.is_mariadb() { (10, 5, 0) } else { (8, 0, 1) };
        let level = self.metadata.unwrap_or(if logs_metadata {
            RowMetadata::Full
        } else {
            RowMetadata::None
        });
        let key = self.primary_key();
        let types =
            columns.iter().map(|column| without_unlogged_precision(column.column_type)).collect();
        let mut map = TableMap::new(&self.database, &self.name, types);
        map.nullable = columns.iter().map(Column::is_nullable).collect();
        map.metadata = slots::describe(&columns, &key, server, level)?;
        Table::assemble(map, server, columns, Some(key), None, &limits)
    }

    pub(super) fn primary_key(&self) -> Vec<usize> {
        let in_key = |&index: &usize| {
            self.columns[index].declaration.as_ref().is_ok_and(|it| it.primary_key)
        };
        (0..self.columns.len()).filter(in_key).collect()
    }
}

/// Prints `database.table`.
impl fmt::Display for TableDef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.database, self.name)
    }
}

fn without_unlogged_precision(kind: ColumnType) -> ColumnType {
    if kind.is_old_temporal() { ColumnType::from_wire(kind.code(), &[]) } else { kind }
}

fn exists_on(column: &Column, server: Server) -> bool {
    let mariadb_from = |major, minor| server.is_mariadb() && server.version() >= (major, minor, 0);
    match (column.column_type, column.disguise) {
        (_, Some(Disguise::Inet6)) => mariadb_from(10, 5),
        (_, Some(Disguise::Uuid)) => mariadb_from(10, 7),
        (_, Some(Disguise::Inet4)) => mariadb_from(10, 10),
        (_, Some(Disguise::Vector)) => mariadb_from(11, 7),
        (ColumnType::Json { .. }, _) => server.is_mysql_from(5, 7, 8),
        (ColumnType::Vector { .. }, _) => server.is_mysql_from(9, 0, 0),
        (ColumnType::CompressedVarChar { .. } | ColumnType::CompressedBlob { .. }, _) => {
            mariadb_from(10, 3)
        }
        (ColumnType::Decimal { scale: 31.., .. }, _) => mariadb_from(10, 2),
        (ColumnType::Char { .. }, _) => column.capacity().1.is_none_or(|chars| chars <= 255),
        (kind, _) => without_unlogged_precision(kind) == kind || mariadb_from(5, 3),
    }
}

impl ColumnDef {
    /// The column as `server` stores it. Text that names no collation gets `default`; without one,
    /// its size is reckoned at a byte a character.
    pub(super) fn resolve(
        &self,
        index: usize,
        server: Server,
        default: Option<Collation>,
    ) -> Result<Column> {
        let resolve = || {
            let declared = self.declaration.as_ref().map_err(Error::clone)?;
            let mut column = Column::new(index, ColumnType::Int, declared.nullable.unwrap_or(true));
            column.name = Some(self.name.clone());
            column.visible = declared.invisible.map(|invisible| !invisible);
            column.generated = declared.generated;
            column.column_type = stored_type(declared, server, default, &mut column)?;
            if column.column_type.is_number() {
                column.unsigned = Some(declared.unsigned);
            }
            if !column.column_type.is_possible() {
                return Err(Error::invalid(format!(
                    "{} is not a possible type",
                    column.column_type
                )));
            }
            Ok(column)
        };
        resolve().map_err(|error: Error| error.in_column(&self.name))
    }
}

/// The type in a table map. What the declaration says beyond that goes into `column`.
fn stored_type(
    declared: &Declaration,
    server: Server,
    default: Option<Collation>,
    column: &mut Column,
) -> Result<ColumnType> {
    use ColumnType::*;
    let name = declared.name.as_str();
    let size = declared.numbers.first().copied();
    let small =
        |number: Option<u32>, default| u8::try_from(number.unwrap_or(default)).unwrap_or(u8::MAX);
    let precision = small(size, 0);
    let mut disguised = |disguise, kind| {
        (column.disguise, column.collation) = (Some(disguise), Some(Collation::BINARY));
        kind
    };
    Ok(match name {
        "tinyint" | "bool" | "boolean" => TinyInt,
        "smallint" => SmallInt,
        "mediumint" => MediumInt,
        "int" | "integer" => Int,
        "bigint" => BigInt,
        "float" if declared.numbers.len() != 1 || precision <= 24 => Float,
        "float" | "double" | "real" => Double,
        "decimal" | "numeric" | "dec" => Decimal {
            precision: small(size, 10),
            scale: small(declared.numbers.get(1).copied(), 0),
        },
        "bit" => Bit { bits: small(size, 1) },
        "year" => Year,
        "date" => Date,
        "time" if declared.old_format => OldTime { precision },
        "datetime" if declared.old_format => OldDateTime { precision },
        "timestamp" if declared.old_format => OldTimestamp { precision },
        "time" => Time { precision },
        "datetime" => DateTime { precision },
        "timestamp" => Timestamp { precision },
        "uuid" => disguised(Disguise::Uuid, Char { max_bytes: 16 }),
        "inet6" => disguised(Disguise::Inet6, Char { max_bytes: 16 }),
        "inet4" => disguised(Disguise::Inet4, Char { max_bytes: 4 }),
        "vector" => {
            let dimensions = size.unwrap_or(2048);
            let max_bytes = byte_limit(u64::from(dimensions) * 4)?;
            let kind = if server.is_mariadb() {
                disguised(Disguise::Vector, VarChar { max_bytes })
            } else {
                Vector { length_bytes: 4 }
            };
            column.vector_dimensions = Some(dimensions);
            kind
        }
        "json" if server.is_mariadb() => {
            column.collation = Some(Collation::UTF8MB4_BIN);
            Blob { length_bytes: 4 }
        }
        "json" => Json { length_bytes: 4 },
        "enum" | "set" => {
            column.collation = declared.collation.or(default);
            column.labels = Some(declared.labels.clone());
            match (name, declared.labels.len()) {
                ("enum", count @ 1..=0xffff) => Enum { bytes: 1 + u8::from(count > 255) },
                ("set", count @ 1..=32) => Set { bytes: count.div_ceil(8) as u8 },
                ("set", 33..=64) => Set { bytes: 8 },
                (_, count) => {
                    return Err(Error::invalid(format!("{name} cannot have {count} members")));
                }
            }
        }
        _ => match geometry_type(name) {
            Some(kind) => {
                column.geometry_type = Some(kind);
                Geometry { length_bytes: 4 }
            }
            None => {
                let binary = name.ends_with("binary") || name.ends_with("blob");
                column.collation =
                    if binary { Some(Collation::BINARY) } else { declared.collation.or(default) };
                string_type(declared, column.collation)?
            }
        },
    })
}

fn string_type(declared: &Declaration, collation: Option<Collation>) -> Result<ColumnType> {
    let char_bytes =
        collation.map(charset_of).transpose()?.map_or(1, |charset| charset.max_char_bytes());
    let bytes = declared.numbers.first().map(|&size| u64::from(size) * u64::from(char_bytes));
    let blob = |length_bytes| match declared.compressed {
        true => ColumnType::CompressedBlob { length_bytes },
        false => ColumnType::Blob { length_bytes },
    };
    Ok(match (declared.name.as_str(), bytes) {
        ("char" | "binary", _) => {
            ColumnType::Char { max_bytes: byte_limit(bytes.unwrap_or(char_bytes.into()))? }
        }
        ("varchar" | "varbinary", None) => {
            return Err(Error::invalid(format!("{} needs a length", declared.name)));
        }
        ("varchar" | "varbinary", Some(bytes)) if declared.compressed => {
            ColumnType::CompressedVarChar { max_bytes: byte_limit(bytes + 1)? }
        }
        ("varchar" | "varbinary", Some(bytes)) => {
            ColumnType::VarChar { max_bytes: byte_limit(bytes)? }
        }
        ("tinytext" | "tinyblob", _) | ("text" | "blob", Some(1..=0xff)) => blob(1),
        ("text" | "blob", None | Some(..=0xffff)) => blob(2),
        ("mediumtext" | "mediumblob", _) | ("text" | "blob", Some(..=0xff_ffff)) => blob(3),
        ("longtext" | "longblob" | "text" | "blob", _) => blob(4),
        (name, _) => return Err(Error::invalid(format!("{name:?} is not a known column type"))),
    })
}

fn byte_limit(bytes: u64) -> Result<u16> {
    bytes.try_into().map_err(|_| Error::invalid(format!("{bytes} bytes are too many for the type")))
}

fn geometry_type(name: &str) -> Option<GeometryType> {
    Some(match name {
        "geometry" => GeometryType::GEOMETRY,
        "point" => GeometryType::POINT,
        "linestring" => GeometryType::LINESTRING,
        "polygon" => GeometryType::POLYGON,
        "multipoint" => GeometryType::MULTIPOINT,
        "multilinestring" => GeometryType::MULTILINESTRING,
        "multipolygon" => GeometryType::MULTIPOLYGON,
        "geometrycollection" | "geomcollection" => GeometryType::GEOMETRYCOLLECTION,
        _ => return None,
    })
}
