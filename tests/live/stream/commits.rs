//! The rows that `Committed` releases, against what a server's tables hold.

use std::collections::BTreeSet;

use binlog_codec::log_set::LogSet;
use binlog_codec::transaction::Committed;

use crate::gtid::Random;
use crate::server::installs;

/// Inserts among savepoints and rollbacks. A write to MyISAM or a temporary table makes the server
/// keep undone rows in its log.
fn transaction(random: &mut Random, number: usize) -> (String, Option<String>) {
    let is_xa = random.below(3) == 0;
    let mut sql = format!("SET sql_mode = '{}';", random.pick(&["", "ANSI_QUOTES"]));
    sql += &if is_xa { format!("XA START 'x{number}';") } else { "BEGIN;".into() };
    let mut savepoints: Vec<&str> = Vec::new();
    for step in 0..random.below(14) {
        let id = number * 100 + step;
        sql += &match random.below(9) {
            0 | 1 => {
                let name = random.pick(&["a", "`b``c`", "`d é`"]);
                savepoints.retain(|set| *set != name);
                savepoints.push(name);
                format!("SAVEPOINT {name};")
            }
            2 | 3 if !savepoints.is_empty() => {
                savepoints.truncate(1 + random.below(savepoints.len()));
                format!("ROLLBACK TO {};", savepoints.last().unwrap().to_uppercase())
            }
            4 if !is_xa => format!("INSERT INTO plain VALUES ({id});"),
            5 if !is_xa => format!("CREATE TEMPORARY TABLE scratch{id} (n INT);"),
            _ => format!("INSERT INTO t VALUES ({id});"),
        };
    }
    let end = random.pick(&["COMMIT", "COMMIT", "ROLLBACK"]);
    if !is_xa {
        return (format!("{sql} {end};"), None);
    }
    sql += &format!("INSERT INTO t VALUES ({}); XA END 'x{number}';", number * 100 + 99);
    match random.below(4) {
        0 => (format!("{sql} XA COMMIT 'x{number}' ONE PHASE;"), None),
        1 => (format!("{sql} XA PREPARE 'x{number}'; XA {end} 'x{number}';"), None),
        _ => (format!("{sql} XA PREPARE 'x{number}';"), Some(format!("XA {end} 'x{number}';"))),
    }
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn committed_rows_are_those_in_the_tables() {
    for install in installs() {
        let server = install.server().option("--max-binlog-size=16384");
        // Otherwise a prepared transaction keeps gap locks where it undid its inserts.
        let server = server.option("--transaction-isolation=READ-COMMITTED").start();
        server.execute(
            "CREATE DATABASE d; CREATE TABLE d.t (id INT PRIMARY KEY);
             CREATE TABLE d.plain (id INT PRIMARY KEY) ENGINE = MyISAM",
        );
        let (mut random, mut script, mut undecided) = (Random(7), String::new(), Vec::new());
        for number in 1..=250 {
            let (sql, decision) = transaction(&mut random, number);
            let Some(decision) = decision else {
                script += &sql;
                continue;
            };
            // It outlives its connection, which has to be its own: MySQL 5.7 commits a prepared
            // transaction, and logs no commit, when it drops a connection's temporary tables.
            server.execute(&format!("USE d; {}", std::mem::take(&mut script)));
            server.execute(&format!("USE d; {sql}"));
            undecided.push(decision);
            if undecided.len() > 4 {
                script += &undecided.remove(random.below(3));
            }
        }
        server.execute(&format!("USE d; {script}"));

        let mut logs = LogSet::open([server.data_dir().join("binlog.index")]).unwrap();
        let (mut committed, mut logged, mut released) = (Committed::new(), 0, Vec::new());
        while let Some(event) = logs.next_event().unwrap() {
            logged += event.rows().unwrap().map_or(0, |rows| rows.validate().unwrap());
            committed.push(&event).unwrap();
            while let Some((_, event)) = committed.next_event().unwrap() {
                let Some(rows) = event.rows().unwrap() else { continue };
                let mut changes = rows.changes();
                while let Some(change) = changes.next_change().unwrap() {
                    released
                        .push(change.after().unwrap().values()[0].to_text().unwrap().into_owned());
                }
            }
        }
        let stored = server.query("SELECT id FROM d.t UNION ALL SELECT id FROM d.plain");
        let stored = BTreeSet::from_iter(stored.into_iter().flatten().flatten());
        let (count, released) = (released.len(), BTreeSet::from_iter(released));
        let wrong = Vec::from_iter(released.symmetric_difference(&stored));
        assert!(wrong.is_empty() && count == stored.len(), "{}: {wrong:?}", install.name);
        assert!(logged as usize > count, "the log holds no undone row");
        assert_eq!(committed.prepared().count(), undecided.len());
        println!("{}: {count} of {logged} logged rows took effect", install.name);
    }
}
