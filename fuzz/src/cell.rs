//! Tables of one column, for reaching each value decoder directly.

use binlog_codec::charset::Collation;
use binlog_codec::event::{Checksum, EventType, Format, TableMapEvent};
use binlog_codec::table::{Schema, Table, TableDef};
use binlog_codec::{Decoder, Encoder, Event, Server};

use crate::{decoder, frame};

/// `N` and `M` stand for numbers, and `C` for a character set.
const TYPES: [&str; 35] = [
    "json",
    "vector(N)",
    "tinyint",
    "smallint unsigned",
    "mediumint",
    "int unsigned",
    "bigint",
    "float",
    "double",
    "decimal(N,M)",
    "bit(N)",
    "year",
    "date",
    "time(M)",
    "datetime(M)",
    "timestamp(M)",
    "time(M) /* mariadb-5.3 */",
    "datetime(M) /* mariadb-5.3 */",
    "timestamp(M) /* mariadb-5.3 */",
    "char(N) charset C",
    "varchar(N) charset C",
    "tinytext charset C",
    "text charset C",
    "mediumblob",
    "longblob",
    "binary(N)",
    "varchar(N) compressed charset C",
    "blob compressed",
    "enum('a','b','')",
    "set('','a','b','c','d','e','f','g','h')",
    "geometry",
    "vector(N)",
    "uuid",
    "inet4",
    "inet6",
];

/// The first two types are MySQL's, and the others MariaDB's.
pub fn one_column([kind, n, m]: [u8; 3]) -> Option<(Server, TableDef)> {
    let charset = Collation(m.into()).charset().map_or("utf8mb4", |charset| charset.name());
    let declaration = TYPES.get(usize::from(kind))?;
    let declaration =
        declaration.replace('N', &n.to_string()).replace('M', &m.to_string()).replace('C', charset);
    let server = if kind < 2 { Server::MYSQL_9_6 } else { Server::mariadb(11, 8, 9) };
    Some((server, TableDef::new("d", "t").column("c", &declaration)))
}

/// A map of the table and the insert of this cell, and a decoder for them.
pub fn insert(definition: TableDef, table: &Table, cell: &[u8]) -> (Vec<u8>, Decoder) {
    /// Table 1, the end of a statement, one column that is logged and not NULL.
    const BEFORE_THE_CELL: &[u8] = &[1, 0, 0, 0, 0, 0, 1, 0, 1, 1, 0];
    let (format, mut events) = (Format::new(table.server(), Checksum::NONE), Vec::new());
    Encoder::new(format).encode(&Event::new(TableMapEvent::new(1, table)), &mut events).unwrap();
    events.extend(frame(EventType::WRITE_ROWS_V1, &[BEFORE_THE_CELL, cell].concat()));
    (events, decoder().with_format(format).with_schema(Schema::from_iter([definition])))
}
