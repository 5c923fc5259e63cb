//! Taking logs from a server, and having a server apply them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{fs, thread};

use super::{PATIENCE, POLL_INTERVAL, Server, output};

/// Where a log's first event holds its server id: after the magic, the time and the type.
const FIRST_SERVER_ID: std::ops::Range<usize> = 9..13;
const FIRST_EVENT_SIZE: std::ops::Range<usize> = 13..17;
const MAGIC_SIZE: usize = 4;

impl Server {
    /// Deletes the binary logs and forgets all GTIDs.
    pub(crate) fn reset_logs(&self) {
        self.execute(if self.install.is_mariadb {
            "RESET MASTER; SET GLOBAL gtid_slave_pos = ''"
        } else if self.install.is_mysql_from((8, 2, 0)) {
            "RESET BINARY LOGS AND GTIDS"
        } else {
            "RESET MASTER"
        });
    }

    /// Every binary log, oldest first. The last is still being written.
    pub(crate) fn logs(&self) -> Vec<PathBuf> {
        let rows = self.query("SHOW BINARY LOGS");
        rows.iter().map(|row| self.data_dir().join(row[0].as_ref().unwrap())).collect()
    }

    /// Closes the current binary log, and returns all the closed ones.
    pub(crate) fn flush_logs(&self) -> Vec<PathBuf> {
        self.execute("FLUSH BINARY LOGS");
        let mut logs = self.logs();
        logs.pop();
        logs
    }

    /// The output of this server's `mysqlbinlog`.
    pub(crate) fn mysqlbinlog(
        &self,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Vec<u8>, String> {
        let mut command = Command::new(self.install.program("mysqlbinlog", "mariadb-binlog"));
        // It leaves the files of LOAD DATA events in the temporary folder.
        output(command.arg("--no-defaults").args(arguments).env("TMPDIR", self.home()))
    }

    /// Applies logs as `mysqlbinlog --verify-binlog-checksum FILES | mysql` does.
    pub(crate) fn apply_with_client(&self, logs: &[impl AsRef<Path>]) -> Result<(), String> {
        let verify = [Path::new("--verify-binlog-checksum")].into_iter();
        let script = self.mysqlbinlog(verify.chain(logs.iter().map(AsRef::as_ref)))?;
        // MySQL refuses even a comment after CREATE TABLE ... START TRANSACTION.
        self.run_client("--skip-comments", &script).map(drop)
    }

    /// Has the replica's SQL thread apply binary logs, by putting them in place of its relay logs.
    /// Returns once they are applied, or with the applier's error number and message.
    ///
    /// The last log has to end between transactions. On MySQL, [`gtids`](super::Launch::gtids) has
    /// to match the logs.
    pub(crate) fn apply_as_replica(&self, logs: &[impl AsRef<Path>]) -> Result<(), String> {
        // The applier needs a source to be named, but the thread that would connect never starts.
        let by_position = if self.install.is_mariadb { ", MASTER_USE_GTID = no" } else { "" };
        self.execute(&self.in_dialect(&format!(
            "RESET REPLICA ALL; CHANGE REPLICATION SOURCE TO SOURCE_HOST = 'x.invalid'{by_position}"
        )));
        let mut contents = Vec::from_iter(logs.iter().map(|log| fs::read(log).unwrap()));
        for bytes in &contents {
            let is_own = bytes.get(FIRST_SERVER_ID) == Some(&self.id.to_le_bytes());
            assert!(!is_own, "a replica skips events with its own server id, {}", self.id);
        }
        // The applier reports a position only after a source's event, and finishes all earlier work
        // before a format description. So a log with only that event marks the end.
        contents.push(up_to_second_event(contents.last().expect("no logs to apply")).to_vec());

        // Overwriting closed relay logs leaves the server's index of them true.
        self.execute(&"FLUSH LOCAL RELAY LOGS;".repeat(contents.len()));
        let index = fs::read_to_string(self.data_dir().join("relay.index")).unwrap();
        let names: Vec<&str> = index.lines().map(file_name).collect();
        let names = &names[names.len() - contents.len() - 1..];
        for (bytes, name) in contents.iter().zip(names) {
            fs::write(self.data_dir().join(name), bytes).unwrap();
        }
        self.try_execute(&self.in_dialect(&format!(
            "CHANGE REPLICATION SOURCE TO RELAY_LOG_FILE = '{}', RELAY_LOG_POS = 4{by_position};
             START REPLICA SQL_THREAD",
            names[0]
        )))?;
        let outcome = self.wait_for_applier(&names[logs.len()..]);
        self.execute(&self.in_dialect("STOP REPLICA"));
        outcome
    }

    fn wait_for_applier(&self, end_logs: &[&str]) -> Result<(), String> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let status = self.try_query_named(&self.in_dialect("SHOW REPLICA STATUS"))?.concat();
            let field = |suffix: &str| {
                let (_, value) = status.iter().find(|(name, _)| name.ends_with(suffix)).unwrap();
                value.as_deref().unwrap_or_default()
            };
            if field("_SQL_Running") == "No" {
                let reason = self.underlying_reason(field("Last_SQL_Error"));
                return Err(format!("{}: {reason}", field("Last_SQL_Errno")));
            }
            if end_logs.contains(&file_name(field("Relay_Log_File"))) {
                return Ok(());
            }
            assert!(Instant::now() < deadline, "the applier is stuck: {status:?}");
            thread::sleep(POLL_INTERVAL);
        }
    }

    /// A coordinator only says that a worker failed. The worker's reason is in the error log.
    fn underlying_reason(&self, message: &str) -> String {
        let log = self.error_log();
        let reason = log.lines().rfind(|line| line.contains("[ERROR]") && line.contains("Worker "));
        reason.filter(|_| message.starts_with("Coordinator")).unwrap_or(message).to_owned()
    }

    /// Puts a replication statement in the words that older servers know.
    pub(crate) fn in_dialect(&self, sql: &str) -> String {
        if self.install.is_mysql_from((8, 0, 23)) {
            return sql.to_owned();
        }
        sql.replace("REPLICATION SOURCE", "MASTER")
            .replace("SOURCE_", "MASTER_")
            .replace("REPLICA", "SLAVE")
    }
}

fn up_to_second_event(log: &[u8]) -> &[u8] {
    let size = u32::from_le_bytes(log[FIRST_EVENT_SIZE].try_into().unwrap());
    &log[..MAGIC_SIZE + size as usize]
}

fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
