//! A position and a catalog that belong together, with no lock.
//!
//! The tables are read before and after the position. If they are the same both times, and the
//! server has started no DDL in between, they were so at the position too.

use std::thread;
use std::time::Duration;

use super::Client;
use super::connection::{Connection, TextRows};
use super::dump::Dump;
use super::failure::{ER_DBACCESS_DENIED, ER_PARSE_ERROR, ER_TABLEACCESS_DENIED};
use crate::catalog::Catalog;
use crate::event::FIRST_EVENT_OFFSET;
use crate::feed::Checkpoint;
use crate::read::LogId;
use crate::stream::StreamDecoder;
use crate::{ErrorKind, Result, transaction};

const TRIES: u32 = 50;
const PAUSE: Duration = Duration::from_millis(100);
/// `SHOW CREATE TABLE` may wait for a lock, and MariaDB reads a whole log to find its GTIDs.
const LEAST_TIMEOUT: Duration = Duration::from_secs(60);
/// An account may see the name of a database or a table, and yet not its definition.
const DENIALS: &[u16] = &[ER_DBACCESS_DENIED, ER_TABLEACCESS_DENIED];

pub(super) fn now(client: &Client) -> Result<Checkpoint> {
    let client = &Client { least_timeout: LEAST_TIMEOUT, ..client.clone() };
    let mut connection = client.connect()?;
    connection.query("SET NAMES utf8mb4, sql_mode = '', sql_quote_show_create = 1")?;
    let mut failure = None;
    for _ in 0..TRIES {
        match try_once(client, &mut connection) {
            Ok(Some(checkpoint)) => return Ok(checkpoint),
            Ok(None) => failure = None,
            // A table may be dropped after it is listed.
            Err(error) if error.kind() == ErrorKind::Server && failure.is_none() => {
                failure = Some(error);
            }
            Err(error) => return Err(error),
        }
        thread::sleep(PAUSE);
    }
    Err(connection.refuse("runs DDL without a pause; start from a dump's position instead"))
}

fn try_once(client: &Client, connection: &mut Connection) -> Result<Option<Checkpoint>> {
    let before = catalog(connection)?;
    let counts = ddl_counts(connection)?;
    let mut position = position(connection)?;
    let after = catalog(connection)?;
    if counts != ddl_counts(connection)? || before.to_json() != after.to_json() {
        return Ok(None);
    }
    position.log = identify(client, &position.file)?;
    Ok(Some(Checkpoint::new(position, after)))
}

fn ddl_counts(connection: &mut Connection) -> Result<TextRows> {
    connection.query(
        "SHOW GLOBAL STATUS WHERE Variable_name IN \
         ('Com_alter_table', 'Com_rename_table', 'Com_create_index', 'Com_drop_index')",
    )
}

fn position(connection: &mut Connection) -> Result<transaction::Checkpoint> {
    // MySQL 8.2 renamed the statement.
    let status = match connection.query_unless("SHOW BINARY LOG STATUS", &[ER_PARSE_ERROR])? {
        Some(status) => status,
        None => connection.query("SHOW MASTER STATUS")?,
    };
    let status = status.concat();
    let (Some(file), Some(Ok(offset))) = (status.first(), status.get(1).map(|it| it.parse()))
    else {
        return Err(connection.refuse("gives no position"));
    };
    let gtids = if connection.server.is_mariadb() {
        connection.value(&format!("SELECT BINLOG_GTID_POS(X'{}', {offset})", hex::encode(file)))?
    } else {
        status.get(4).cloned().unwrap_or_default()
    };
    Ok(transaction::Checkpoint::new(file, offset, gtids.parse()?))
}

fn catalog(connection: &mut Connection) -> Result<Catalog> {
    let quoted = |name: &str| format!("`{}`", name.replace('`', "``"));
    let mut script = String::new();
    for database in connection.query("SHOW DATABASES")?.concat() {
        if ["information_schema", "mysql", "performance_schema", "sys"].contains(&&*database) {
            continue;
        }
        let database = quoted(&database);
        let Some(create) = definition(connection, &format!("DATABASE {database}"))? else {
            continue;
        };
        script += &format!("{create}USE {database};\n");
        let listing = format!("SHOW FULL TABLES FROM {database} WHERE Table_type <> 'VIEW'");
        for table in connection.query(&listing)?.iter().filter_map(|row| row.first()) {
            script.extend(definition(connection, &format!("TABLE {database}.{}", quoted(table)))?);
        }
    }
    let catalog =
        if script.is_empty() { Catalog::new() } else { Catalog::read(script.as_bytes())? };
    Ok(match connection.variable("lower_case_table_names").parse() {
        Ok(setting) => catalog.with_lower_case_table_names(setting),
        Err(_) => catalog,
    })
}

/// `None` if the account may not see it.
fn definition(connection: &mut Connection, object: &str) -> Result<Option<String>> {
    let rows = connection.query_unless(&format!("SHOW CREATE {object}"), DENIALS)?;
    Ok(rows.map(|rows| format!("{};\n", rows.concat().get(1).map_or("", String::as_str))))
}

fn identify(client: &Client, file: &str) -> Result<Option<LogId>> {
    let mut dump = Dump::probe(client, file, FIRST_EVENT_OFFSET)?;
    let mut stream = StreamDecoder::new();
    while dump.advance()? {
        let mut received = stream.decode_event(&dump.bytes)?;
        if let Some(log) = received.next_event()?.as_ref().and_then(LogId::of) {
            return Ok(Some(log));
        }
    }
    Ok(None)
}
