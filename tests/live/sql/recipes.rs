//! The guide's recipes for recovery and for consolidation.

use std::fs;
use std::path::{Path, PathBuf};

use binlog_codec::gtid::AnyGtid;
use binlog_codec::transaction::{Role, Tracker};
use binlog_codec::{Body, Reader};
use mysql::prelude::Queryable;

use super::support::{
    apply, assert_holds, binlog, connect, contents, databases, keep_logs, replay, script, wipe,
};
use crate::server::{Server, installs};

const TABLES: &str =
    "CREATE TABLE sales (id INT AUTO_INCREMENT PRIMARY KEY, amount DECIMAL(9, 2));";

fn create(server: &Server, database: &str) {
    server.execute(&format!("CREATE DATABASE {database}; USE {database}; {TABLES}"));
}

/// The end and the GTID of the last transaction before the first DROP.
fn before_the_drop(log: &Path) -> (u64, AnyGtid) {
    let (mut reader, mut tracker) = (Reader::open(log).unwrap(), Tracker::new());
    let mut last = None;
    loop {
        let event = reader.next_event().unwrap().expect("the statement is in the log");
        if matches!(&event.body, Body::Query(query) if query.statement.starts_with(b"DROP")) {
            return last.unwrap();
        }
        if let Role::Ends(_) = tracker.step(&event).unwrap().role {
            last = event.end_offset().zip(tracker.transaction().unwrap().gtid);
        }
    }
}

fn recover_to_just_before_a_drop(server: &Server) {
    create(server, "shop");
    server.reset_logs();
    server.execute(
        "USE shop; SET timestamp = 1700000000; INSERT INTO sales (amount) VALUES (1), (2);
         FLUSH BINARY LOGS;
         SET timestamp = 1700000059; BEGIN; UPDATE sales SET amount = amount * 10; COMMIT;
         SET binlog_format = STATEMENT; INSERT INTO sales (amount) VALUES (RAND());",
    );
    let expected = contents(server);
    server.execute("SET timestamp = 1700000060; DROP DATABASE shop; CREATE DATABASE later");
    let logs = keep_logs(server, "recovery");
    let (offset, last_good) = before_the_drop(&logs[1]);
    let gtids = match last_good.to_string() {
        position if server.install.is_mariadb => position,
        gtid => gtid.replace(':', ":1-"),
    };
    let restore = || {
        wipe(server);
        create(server, "shop");
        server.reset_logs();
    };
    for stop in [
        format!("--stop-position={offset}"),
        "--stop-datetime=2023-11-14 22:14:20".into(),
        format!("--include-gtids={gtids}"),
    ] {
        restore();
        apply(server, &[], &script(&["sql", &stop], &logs));
        assert_holds(server, &expected, &stop);
        assert_eq!(databases(&mut connect(server)), ["shop"], "{stop}");
        assert_eq!(executed(server), gtids, "{stop}");
    }

    // A log that ends inside its last transaction gives all the others, and can be resumed.
    let whole = fs::read(&logs[1]).unwrap();
    let cut = server.home().join("cut");
    fs::write(&cut, &whole[..offset as usize - 1]).unwrap();
    restore();
    let output = binlog(&["sql"], &[&logs[0], &cut]);
    assert_eq!(output.status.code(), Some(1));
    apply(server, &[], &output.stdout);
    assert_eq!(server.value("SELECT GROUP_CONCAT(amount) FROM shop.sales"), "10.00,20.00");
    let rest =
        [&format!("--exclude-gtids={}", executed(server)), &format!("--stop-position={offset}")];
    apply(server, &[], &script(&["sql", rest[0], rest[1]], &logs));
    assert_holds(server, &expected, "resumed");

    // The server that made the mistake knows the GTIDs already.
    server.execute("DROP DATABASE shop");
    create(server, "shop");
    apply(server, &[], &script(&["sql", "--skip-gtids", rest[1]], &logs));
    assert_holds(server, &expected, "with new GTIDs");
}

fn executed(server: &Server) -> String {
    let name = if server.install.is_mariadb { "gtid_binlog_pos" } else { "gtid_executed" };
    server.value(&format!("SELECT @@GLOBAL.{name}"))
}

/// A day at a branch, which has its own UUID or domain. It adds 125 times the branch's number.
fn branch_day(server: &Server, branch: u32, format: &str) -> Vec<PathBuf> {
    wipe(server);
    create(server, "shop");
    server.reset_logs();
    let mut sql = format!("USE shop; SET binlog_format = {format}, @rate = {branch};");
    for (statement, number) in [
        "INSERT INTO sales (amount) VALUES (100 * @rate), (7), (12.5 * @rate)",
        "BEGIN; DELETE FROM sales WHERE amount = 7; \
         UPDATE sales SET amount = 2 * amount WHERE id = LAST_INSERT_ID() + 2; COMMIT",
    ]
    .into_iter()
    .zip(1..)
    {
        sql += &match server.install.is_mariadb {
            true => format!("SET gtid_domain_id = {branch}, server_id = 1{branch};"),
            false => format!("SET gtid_next = '{branch:08}-0000-0000-0000-000000000000:{number}';"),
        };
        sql += &format!("{statement};");
    }
    server.execute(&sql);
    keep_logs(server, &format!("branch-{branch}"))
}

fn consolidate_three_branches(server: &Server) {
    let formats = [(1, "STATEMENT"), (2, "ROW"), (3, "MIXED")];
    let days = formats.map(|(branch, format)| (branch, branch_day(server, branch, format)));
    wipe(server);
    let load = |branch: u32, logs: &[PathBuf], flags: &[&str]| {
        let rewrite = format!("--rewrite-db=shop->branch{branch}");
        replay(server, &[], &script(&[&["sql", &rewrite], flags].concat(), logs))
    };
    for (branch, logs) in &days {
        create(server, &format!("branch{branch}"));
        assert_eq!(load(*branch, logs, &[]), [""; 0]);
    }
    let sums = formats.map(|(branch, _)| format!("(SELECT SUM(amount) FROM branch{branch}.sales)"));
    assert_eq!(server.value(&format!("SELECT {}", sums.join(" + "))), "750.00");

    let (loaded, gtids) = (contents(server), executed(server));
    for (branch, logs) in &days {
        // MySQL skips what it has. MariaDB refuses it in strict mode, and never skips.
        let errors = load(*branch, logs, &[]);
        assert_eq!(errors.len(), usize::from(server.install.is_mariadb), "{errors:?}");
        assert!(errors.iter().all(|error| error.contains("out-of-order")), "{errors:?}");
        assert_eq!(load(*branch, logs, &["--exclude-gtids", &gtids]), [""; 0]);
        assert_holds(server, &loaded, "after a second load");
        assert_eq!(executed(server), gtids);
    }
}

/// Two connections each have a temporary table of one name, and XA transactions overlap.
fn keep_connections_apart(server: &Server) {
    wipe(server);
    create(server, "shop");
    let mut connections = [connect(server), connect(server)];
    for statement in [
        "USE shop",
        "SET binlog_format = STATEMENT",
        "CREATE TEMPORARY TABLE own (n INT)",
        "INSERT INTO own VALUES (#)",
        "INSERT INTO sales (amount) SELECT n FROM own",
        "DROP TEMPORARY TABLE own",
        "SET binlog_format = ROW",
        "XA START '#'",
        "INSERT INTO sales (amount) VALUES (#0)",
        "XA END '#'",
        "XA PREPARE '#'",
    ] {
        for (connection, number) in connections.iter_mut().zip(["1", "2"]) {
            connection.query_drop(statement.replace('#', number)).unwrap();
        }
    }
    connections[1].query_drop("XA COMMIT '2'").unwrap();
    connections[0].query_drop("XA ROLLBACK '1'").unwrap();
    let (expected, logs) = (contents(server), keep_logs(server, "connections"));
    wipe(server);
    apply(server, &[], &script(&["sql"], &logs));
    assert_holds(server, &expected, "two connections");
}

/// Under its GTID, a server takes a statement on a MyISAM table only in one piece.
fn split_large_statements(server: &Server) {
    wipe(server);
    let rows = (0..300).map(|id| format!("({id}, REPEAT('x', 200))")).collect::<Vec<_>>().join(",");
    server.execute(&format!(
        "CREATE DATABASE s; USE s;
         CREATE TABLE a (id INT, v TEXT) ENGINE = MyISAM; INSERT INTO a VALUES {rows};
         CREATE TABLE b (id INT, v TEXT); INSERT INTO b VALUES {rows}; DELETE FROM b LIMIT 1;"
    ));
    let (expected, gtids, logs) = (contents(server), executed(server), keep_logs(server, "large"));
    wipe(server);
    apply(server, &[], &script(&["sql", "--max-allowed-packet=16K"], &logs));
    assert_holds(server, &expected, "in pieces");
    assert_eq!(executed(server), gtids);
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn the_recipes_work() {
    for install in installs() {
        let server = install.server().gtids(true).start();
        if install.is_mariadb {
            server.execute("SET GLOBAL gtid_strict_mode = ON");
        }
        recover_to_just_before_a_drop(&server);
        consolidate_three_branches(&server);
        keep_connections_apart(&server);
        split_large_statements(&server);
    }
}
