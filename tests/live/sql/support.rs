//! Running `binlog` and the client as users do, and comparing what servers hold.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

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

/// Names travel in hex, so that any of them survives the client's output.
fn names(server: &Server, sql: &str) -> Vec<Vec<String>> {
    let text = |hex: Option<String>| String::from_utf8(hex::decode(hex.unwrap()).unwrap()).unwrap();
    server.query(sql).into_iter().map(|row| row.into_iter().map(text).collect()).collect()
}

/// A statement that the client need not understand.
pub(crate) fn unseen(statement: &str) -> String {
    format!("SET @text = X'{}'; PREPARE it FROM @text; EXECUTE it;\n", hex::encode(statement))
}

pub(crate) fn databases(server: &Server) -> Vec<String> {
    let sql = format!(
        "SELECT HEX(SCHEMA_NAME) FROM information_schema.SCHEMATA WHERE SCHEMA_NAME {OWN_DATABASES}"
    );
    names(server, &sql).concat()
}

/// Drops every database and forgets all GTIDs.
pub(crate) fn wipe(server: &Server) {
    let drop = |name: &String| unseen(&format!("DROP DATABASE {}", quoted(name)));
    server.execute(&databases(server).iter().map(drop).collect::<String>());
    server.reset_logs();
}

/// Each table's rows in sorted order, every value exact and in hex.
pub(crate) type Contents = BTreeMap<String, Vec<String>>;

pub(crate) fn contents(server: &Server) -> Contents {
    let sql = format!(
        "SELECT HEX(TABLE_SCHEMA), HEX(TABLE_NAME), HEX(COLUMN_NAME), HEX(DATA_TYPE)
         FROM information_schema.COLUMNS WHERE TABLE_SCHEMA {OWN_DATABASES} ORDER BY ORDINAL_POSITION"
    );
    let mut tables: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for row in names(server, &sql) {
        let column = quoted(&row[2]);
        let cell = match row[3].as_str() {
            // FLOAT prints only six digits, and labels hide which member is stored.
            "float" => format!("CONCAT({column} * 1e0)"),
            "enum" | "set" | "bit" => format!("CONCAT(CAST({column} AS UNSIGNED))"),
            "vector" => column,
            _ => format!("CONCAT({column})"),
        };
        let table = format!("{}.{}", quoted(&row[0]), quoted(&row[1]));
        tables.entry(table).or_default().push(format!("IFNULL(HEX({cell}), 'null')"));
    }
    let select = |(index, (table, cells)): (usize, (&String, &Vec<String>))| {
        unseen(&format!("SELECT {index}, CONCAT_WS(' ', {}) FROM {table}", cells.join(", ")))
    };
    let rows = server.query(&tables.iter().enumerate().map(select).collect::<String>());
    let of_table = |(index, table): (usize, String)| {
        let own = rows.iter().filter(|row| row[0] == Some(index.to_string()));
        let mut own: Vec<String> = own.map(|row| row[1].clone().unwrap()).collect();
        own.sort();
        (table, own)
    };
    tables.into_keys().enumerate().map(of_table).collect()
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
