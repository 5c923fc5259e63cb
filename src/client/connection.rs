//! Asking a server about itself.

use std::collections::HashMap;
use std::time::Duration;

use mysql::prelude::Queryable;
use mysql::{Conn, Row};

use super::address::Address;
use super::failure::{contain, explain};
use super::login::log_in;
use crate::gtid::AnyGtidSet;
use crate::read::ENCRYPTION_HEADER_LEN;
use crate::warning::Warnings;
use crate::{Error, ErrorKind, Result, Server, WarningKind};

/// Each cell as text, with NULL as the empty one.
pub(super) type TextRows = Vec<Vec<String>>;

pub(super) struct Connection {
    pub(super) inner: Conn,
    pub(super) address: Address,
    pub(super) server: Server,
    variables: HashMap<String, String>,
}

/// A row of `SHOW BINARY LOGS`.
#[derive(Clone)]
pub(super) struct ListedLog {
    pub(super) name: String,
    /// The offset of its end.
    pub(super) size: u64,
}

impl Connection {
    pub(super) fn open(address: &Address, timeout: Duration) -> Result<Self> {
        let mut inner = log_in(address, timeout)?;
        let sql = "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('version', 'server_id', 'log_bin', \
             'binlog_format', 'binlog_row_image', 'binlog_row_value_options', 'gtid_mode', \
             'log_slave_updates', 'log_replica_updates', 'read_only', 'lower_case_table_names')";
        let rows = ask(&mut inner, address, sql)?.map_err(|error| explain(address, error))?;
        let pairs = rows.into_iter().filter_map(|row| <[String; 2]>::try_from(row).ok());
        let variables: HashMap<_, _> = pairs.map(|[name, value]| (name, value)).collect();
        let server = variables.get("version").map_or("", String::as_str).parse()?;
        let connection = Self { inner, address: address.clone(), server, variables };
        if connection.variable("log_bin") != "ON" {
            return Err(connection.refuse("keeps no binary log; start it with --log-bin"));
        }
        Ok(connection)
    }

    /// Empty if the server has no such variable.
    pub(super) fn variable(&self, name: &str) -> &str {
        self.variables.get(name).map_or("", String::as_str)
    }

    pub(super) fn has_gtids(&self) -> bool {
        self.server.is_mariadb() || self.variable("gtid_mode") == "ON"
    }

    /// Fails if changes are not logged as rows, and warns if the rows are less than whole.
    pub(super) fn check_settings(&self, warnings: &mut Warnings) -> Result<()> {
        let format = self.variable("binlog_format");
        if !matches!(format, "ROW" | "") {
            return Err(self.refuse(&format!(
                "has binlog_format={format}, which logs changes without their rows; run SET GLOBAL \
                 binlog_format = 'ROW', and put that in its configuration"
            )));
        }
        let mut warn = |message| warnings.push(WarningKind::NeedsSetting, None, message);
        if matches!(self.variable("binlog_row_image"), "MINIMAL" | "NOBLOB") {
            warn("the server leaves columns out of rows; for all, set binlog_row_image=FULL");
        }
        if !self.variable("binlog_row_value_options").is_empty() {
            warn(
                "the server logs JSON updates as diffs; for documents, clear binlog_row_value_options",
            );
        }
        let omits_replicated = ["log_slave_updates", "log_replica_updates"]
            .into_iter()
            .any(|name| self.variable(name) == "OFF");
        if omits_replicated && self.variable("read_only") == "ON" {
            warn(
                "if the server is a replica, it needs log_slave_updates to log its source's changes",
            );
        }
        Ok(())
    }

    pub(super) fn query(&mut self, sql: &str) -> Result<TextRows> {
        self.query_unless(sql, &[]).map(Option::unwrap_or_default)
    }

    /// `None` if the server answers with one of these errors.
    pub(super) fn query_unless(&mut self, sql: &str, codes: &[u16]) -> Result<Option<TextRows>> {
        match ask(&mut self.inner, &self.address, sql)? {
            Ok(rows) => Ok(Some(rows)),
            Err(mysql::Error::MySqlError(sent)) if codes.contains(&sent.code) => Ok(None),
            Err(error) => Err(explain(&self.address, error)),
        }
    }

    /// A query's one value.
    pub(super) fn value(&mut self, sql: &str) -> Result<String> {
        Ok(self.query(sql)?.into_iter().flatten().next().unwrap_or_default())
    }

    pub(super) fn logs(&mut self) -> Result<Vec<ListedLog>> {
        let listed = |row: Vec<String>| {
            let mut size: u64 = row.get(1)?.parse().ok()?;
            // MySQL's header counts in the file's size, and in no offset.
            if row.get(2).is_some_and(|is_encrypted| is_encrypted == "Yes") {
                size = size.saturating_sub(ENCRYPTION_HEADER_LEN as u64);
            }
            Some(ListedLog { name: row.into_iter().next()?, size })
        };
        let logs: Option<Vec<_>> =
            self.query("SHOW BINARY LOGS")?.into_iter().map(listed).collect();
        logs.filter(|logs| !logs.is_empty()).ok_or_else(|| self.refuse("lists no binary logs"))
    }

    pub(super) fn last_log(&mut self) -> Result<ListedLog> {
        let mut logs = self.logs()?;
        Ok(logs.swap_remove(logs.len() - 1))
    }

    /// All the transactions that it has logged.
    pub(super) fn executed(&mut self) -> Result<AnyGtidSet> {
        let name = if self.server.is_mariadb() { "gtid_binlog_pos" } else { "gtid_executed" };
        self.value(&format!("SELECT @@GLOBAL.{name}"))?.parse()
    }

    pub(super) fn refuse(&self, cause: &str) -> Error {
        Error::new(ErrorKind::Server, format!("the server at {} {cause}", self.address))
    }
}

fn ask(inner: &mut Conn, address: &Address, sql: &str) -> Result<mysql::Result<TextRows>> {
    let text = |cell| match cell {
        mysql::Value::Bytes(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        _ => String::new(),
    };
    let texts = |row: Row| row.unwrap().into_iter().map(text).collect();
    contain(address, || inner.query_map(sql, texts))
}
