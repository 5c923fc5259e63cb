//! Converted and filtered logs, and the type check, on real replicas.

mod converted;
mod filtered;
mod types;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::server::{Install, Server};

/// The version as `--replica` takes it.
fn version_of(install: &Install) -> String {
    let (major, minor, patch) = install.version;
    format!("{}-{major}.{minor}.{patch}", if install.is_mariadb { "mariadb" } else { "mysql" })
}

fn corpus_file(case: &str, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus").join(case).join(name)
}

/// Runs `binlog rewrite` into the server's folder.
fn rewrite(server: &Server, log: &Path, flags: &[&str]) -> PathBuf {
    let out = server.home().join("rewritten");
    let mut command = Command::new(env!("CARGO_BIN_EXE_binlog"));
    let ran = command.arg("rewrite").arg(log).arg("-o").arg(&out).args(flags).output().unwrap();
    assert!(ran.status.success(), "{log:?}: {}", String::from_utf8_lossy(&ran.stderr));
    out
}

/// Each table of the database `corpus`, with its rows in order.
fn contents(server: &Server) -> Vec<(String, Vec<Vec<Option<String>>>)> {
    let names = server.query(
        "SELECT TABLE_NAME FROM information_schema.TABLES
         WHERE TABLE_SCHEMA = 'corpus' AND TABLE_TYPE = 'BASE TABLE'",
    );
    let table = |name: String| {
        let mut rows = server.query(&format!("SELECT * FROM corpus.`{name}`"));
        rows.sort();
        (name, rows)
    };
    let mut tables: Vec<_> = names.into_iter().flatten().flatten().map(table).collect();
    tables.sort();
    tables
}

/// Forgets the last case, and the XA transactions that it left prepared.
fn reset(server: &Server) {
    for row in server.query("XA RECOVER") {
        // MariaDB reports the rollback of a transaction with no changes as an error.
        let _ = server.try_execute(&format!("XA ROLLBACK '{}'", row[3].as_ref().unwrap()));
    }
    server.execute("DROP DATABASE IF EXISTS corpus");
    server.reset_logs();
}
