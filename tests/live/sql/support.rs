//! Running `binlog` and the client as users do, and comparing what servers hold.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use mysql::prelude::Queryable;
use mysql::{Conn, OptsBuilder};

use crate::server::Server;

const OWN_DATABASES: &str = "NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')";

pub(crate) fn binlog(arguments: &[&str], logs: &[impl AsRef<OsStr>]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_binlog"));
    command.args(arguments).args(logs).env("TZ", "UTC").output().unwrap()
}

/// What a command prints, which has to succeed.
#[track_caller]
pub(crate) fn script(arguments: &[&str], logs: &[impl AsRef<OsStr>]) -> Vec<u8> {
    let output = binlog(arguments, logs);
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// Pipes a script to the client with no other options than these, and returns its errors.
pub(crate) fn replay(server: &Server, options: &[&str], script: &[u8]) -> Vec<String> {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(script).unwrap();
    input.rewind().unwrap();
    let output = Command::new(server.install.program("mysql", "mariadb"))
        .args(["--no-defaults", "--protocol=socket", "--user=root"])
        .arg(format!("--socket={}", server.socket().display()))
        .args(options)
        .stdin(input)
        .output()
        .unwrap();
    let messages = String::from_utf8_lossy(&output.stderr);
    let errors: Vec<_> = messages.lines().filter(|line| line.starts_with("ERROR")).collect();
    assert!(output.status.success() || !errors.is_empty(), "{messages}");
    errors.into_iter().map(String::from).collect()
}

#[track_caller]
pub(crate) fn apply(server: &Server, options: &[&str], script: &[u8]) {
    let errors = replay(server, options, script);
    let text = String::from_utf8_lossy(script);
    assert!(errors.is_empty(), "{}: {errors:?} in\n{text:.6000}", server.install.name);
}

pub(crate) fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// The driver sends each statement as it is, which the client would not.
pub(crate) fn connect(server: &Server) -> Conn {
    let socket = server.socket();
    Conn::new(OptsBuilder::new().user(Some("root")).socket(socket.to_str())).unwrap()
}

pub(crate) fn databases(connection: &mut Conn) -> Vec<String> {
    let all = "SELECT SCHEMA_NAME FROM information_schema.SCHEMATA";
    connection.query(format!("{all} WHERE SCHEMA_NAME {OWN_DATABASES}")).unwrap()
}

/// Drops every database and forgets all GTIDs.
pub(crate) fn wipe(server: &Server) {
    let mut connection = connect(server);
    for name in databases(&mut connection) {
        connection.query_drop(format!("DROP DATABASE {}", quoted(&name))).unwrap();
    }
    server.reset_logs();
}

/// Each table's rows in sorted order, every value exact and in hex.
pub(crate) type Contents = BTreeMap<String, Vec<String>>;

pub(crate) fn contents(server: &Server) -> Contents {
    let mut connection = connect(server);
    let sql = format!(
        "SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, DATA_TYPE FROM information_schema.COLUMNS
         WHERE TABLE_SCHEMA {OWN_DATABASES} ORDER BY ORDINAL_POSITION"
    );
    let mut tables = Contents::new();
    let columns: Vec<(String, String, String, String)> = connection.query(sql).unwrap();
    for (database, table, column, kind) in columns {
        let column = quoted(&column);
        let cell = match kind.as_str() {
            // FLOAT prints only six digits, and labels hide which member is stored.
            "float" => format!("CONCAT({column} * 1e0)"),
            "enum" | "set" | "bit" => format!("CONCAT(CAST({column} AS UNSIGNED))"),
            "vector" => column,
            _ => format!("CONCAT({column})"),
        };
        let table = format!("{}.{}", quoted(&database), quoted(&table));
        tables.entry(table).or_default().push(format!("IFNULL(HEX({cell}), 'null')"));
    }
    for (table, cells) in &mut tables {
        let select = format!("SELECT CONCAT_WS(' ', {}) FROM {table}", cells.join(", "));
        *cells = connection.query(select).unwrap();
        cells.sort();
    }
    tables
}

/// The first difference, in few words.
pub(crate) fn difference(found: &Contents, expected: &Contents) -> Option<String> {
    if !found.keys().eq(expected.keys()) {
        return Some(format!("tables {:?}, not {:?}", found.keys(), expected.keys()));
    }
    let ((table, found), expected) =
        found.iter().zip(expected.values()).find(|((_, found), expected)| found != expected)?;
    if found.len() != expected.len() {
        return Some(format!("{table} has {} rows, not {}", found.len(), expected.len()));
    }
    let (found, expected) = found.iter().zip(expected).find(|(a, b)| a != b)?;
    let mut cells = found.split(' ').zip(expected.split(' ')).enumerate();
    let (index, (found, expected)) = cells.find(|(_, (a, b))| a != b)?;
    Some(format!("{table}, column {}: {found:.400}, not {expected:.400}", index + 1))
}

#[track_caller]
pub(crate) fn assert_holds(server: &Server, expected: &Contents, what: &str) {
    if let Some(difference) = difference(&contents(server), expected) {
        panic!("{}, {what}: {difference}", server.install.name);
    }
}

/// Makes a schema file with the query that the guide gives.
pub(crate) fn schema_file(server: &Server) -> String {
    let guide = include_str!("../../../docs/replay.md");
    let line = guide.lines().find(|line| line.contains("information_schema.COLUMNS WHERE"));
    let query = line.unwrap().split('"').nth(1).unwrap();
    let rows = server.query(query).into_iter().flatten().flatten();
    let path = server.home().join("schema.json");
    fs::write(&path, rows.map(|row| row + "\n").collect::<String>()).unwrap();
    path.to_str().unwrap().into()
}

/// Closes the logs and copies them to a new folder, where they outlive a reset.
pub(crate) fn keep_logs(server: &Server, folder: &str) -> Vec<PathBuf> {
    let folder = server.home().join(folder);
    fs::create_dir(&folder).unwrap();
    let keep = |log: &Path| {
        let copy = folder.join(log.file_name().unwrap());
        fs::copy(log, &copy).unwrap();
        copy
    };
    server.flush_logs().iter().map(|log| keep(log)).collect()
}
