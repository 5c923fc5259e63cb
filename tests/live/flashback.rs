//! Random work on every column type, undone and replayed.

use std::fmt::Write;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::server::{Server, installs};
use crate::sql::support::{
    Contents, apply, assert_holds, binlog, contents, keep_logs, replay, schema_file, script, wipe,
};

/// Types that every server has, with values at their edges, between bars. Some differ only in ways
/// that `=` ignores.
const COLUMNS: &[(&str, &str)] = &[
    ("TINYINT", "-128|0|127"),
    ("SMALLINT UNSIGNED", "0|65535"),
    ("MEDIUMINT", "-8388608|-5|8388607"),
    ("INT UNSIGNED", "1|4294967295"),
    ("BIGINT", "-9223372036854775808|9223372036854775806|9223372036854775807"),
    ("BIGINT UNSIGNED", "18446744073709551614|18446744073709551615"),
    ("FLOAT", "1.1|1.1000001|-3.4028234e38|1e-45|16777217"),
    ("FLOAT(7, 3)", "0.001|1234.567|-9.1"),
    ("DOUBLE", "0.1e0 + 0.2e0|0.3|5e-324|-1.7976931348623157e308"),
    (
        "DECIMAL(65, 30)",
        "0|-1e-30|99999999999999999999999999999999999.999999999999999999999999999999",
    ),
    ("BIT(1)", "0|1"),
    ("BIT(64)", "0|18446744073709551614|18446744073709551615"),
    ("YEAR", "0|1901|2000|2155"),
    ("DATE", "'0000-00-00'|'2024-00-31'|'2023-02-31'|'9999-12-31'"),
    ("TIME(2)", "'-838:59:59'|'-00:00:00.01'|'00:00:00'|'24:00:00.5'"),
    ("DATETIME(6)", "'0000-00-00'|'1000-01-01 00:00:00.000001'|'9999-12-31 23:59:59.999999'"),
    (
        "TIMESTAMP(3) NULL ON UPDATE CURRENT_TIMESTAMP(3)",
        "0|'1970-01-02'|'2038-01-18 03:14:07.999'",
    ),
    ("CHAR(5)", "''|'a'|'A'|'á'|'🦀\\''"),
    ("VARCHAR(300) CHARACTER SET latin1", "'a'|'a '|'A'|'€ö'|REPEAT('\\\\', 300)"),
    ("VARCHAR(9) CHARACTER SET sjis", "'表'|'a'|'\\\\'"),
    ("CHAR(3) CHARACTER SET utf16", "''|'x'|'🦀'"),
    ("TEXT CHARACTER SET utf8", "'*/'|'a\\0\\r\\n'|'ß'|'ss'|REPEAT('ö', 3000)"),
    ("BINARY(4)", "''|X'0100'|X'ffffffff'"),
    ("VARBINARY(9)", "''|X'00'|X'0000'|X'275c'"),
    ("LONGBLOB", "''|'a'|'A'|REPEAT(X'00ff', 5000)"),
    ("ENUM('2', '1', '', 'a,b')", "1|2|3|4|'invalid'"),
    ("GEOMETRY", "POINT(1, 2)|POINT(1e-300, -0.5)|LINESTRING(POINT(0, 0), POINT(1, 1))"),
    ("JSON", r#"'1'|'1.5'|'null'|'"a\\\\"'|'{"a": [1, {"b": "*/"}], "c": 2}'"#),
];

const MYSQL_JSON: &str = "JSON_ARRAY(1.50, DATE '2024-02-29', TIME '-01:00:00', X'cafe', NULL)\
    |JSON_OBJECT('a', CAST(1 AS UNSIGNED), 'c', 0.1e0 + 0.2e0, '*/', 1 << 40)\
    |CAST(1.0 AS JSON)|CAST(1e0 / 7e22 AS JSON)|'[]'|'1'|'1.0'";
const TABLES: [&str; 3] = ["keyed", "keyless", "plain"];

struct Workload {
    columns: Vec<(String, Vec<&'static str>)>,
    random: TestRng,
    next_id: u32,
    mixes_engines: bool,
}

impl Workload {
    /// `own_types` adds those that only this server's vendor has.
    fn new(server: &Server, own_types: bool, seed: u8) -> Self {
        let members: Vec<_> = (0..64).map(|bit| format!("'m{bit}'")).collect();
        let set = format!("SET({})", members.join(", "));
        let mut columns = COLUMNS.to_vec();
        columns.push((&set, "''|'m0'|'m63'|'m0,m63'"));
        match server.install.is_mariadb {
            _ if !own_types => {}
            true => columns.extend([
                (
                    "UUID",
                    "'00000000-0000-0000-0000-000000000000'|'123e4567-e89b-12d3-a456-426655440000'",
                ),
                ("INET4", "'0.0.0.0'|'192.0.2.1'"),
                ("INET6", "'::'|'2001:db8::1'|'::ffff:192.0.2.1'"),
                ("TEXT COMPRESSED", "''|'a'|'A'|REPEAT('long', 500)"),
            ]),
            false => columns.push(("JSON", MYSQL_JSON)),
        }
        if own_types && server.install.is_mysql_from((9, 0, 0)) {
            columns.push(("VECTOR(3)", "TO_VECTOR('[1.1, -2, 3e38]')|TO_VECTOR('[0]')"));
        }
        let own =
            |&(kind, values): &(&str, &'static str)| (kind.into(), values.split('|').collect());
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        Self {
            columns: columns.iter().map(own).collect(),
            random,
            next_id: 0,
            mixes_engines: server.install.is_mariadb,
        }
    }

    fn tables(&self) -> String {
        let columns = self.columns.iter().enumerate();
        let columns: String = columns.map(|(at, (kind, _))| format!(", c{at} {kind}")).collect();
        format!(
            "CREATE DATABASE w; USE w;
             CREATE TABLE keyed (id INT AUTO_INCREMENT PRIMARY KEY {columns},
                 twice BIGINT AS (c0 * 2) STORED, less BIGINT AS (c2 - 1) VIRTUAL);
             CREATE TABLE keyless (id INT {columns});
             CREATE TABLE plain (id INT {columns}) ENGINE = MyISAM;"
        )
    }

    fn value(&mut self, column: usize) -> &'static str {
        let values = &self.columns[column].1;
        values.get(self.random.random_range(0..=values.len())).unwrap_or(&"NULL")
    }

    fn statement(&mut self, table: &str) -> String {
        let count = self.columns.len();
        let some = format!("WHERE id % 5 = {} LIMIT 2", self.random.random_range(0..5));
        let column = self.random.random_range(0..count);
        let names: String = (0..count).map(|column| format!(", c{column}")).collect();
        match self.random.random_range(0..8) {
            0 => format!("DELETE FROM {table} {some};"),
            1 | 2 => format!("UPDATE {table} SET c{column} = {} {some};", self.value(column)),
            3 => {
                let json = format!("c{}", COLUMNS.len() - 1);
                format!("UPDATE {table} SET {json} = JSON_REPLACE({json}, '$.c', 3) {some};")
            }
            // Rows that differ in one column at most. Without a key they share their id too.
            _ => {
                let mut row: Vec<_> = (0..count).map(|column| self.value(column)).collect();
                let mut rows = Vec::new();
                for _ in 0..3 {
                    row[column] = self.value(column);
                    rows.push(format!("({}, {})", self.next_id, row.join(", ")));
                    self.next_id += u32::from(table == "keyed" || rows.len() == 3);
                }
                format!("INSERT INTO {table} (id {names}) VALUES {};", rows.join(", "))
            }
        }
    }

    fn transactions(&mut self, count: u32) -> String {
        let mut sql = String::from(
            "USE w; SET sql_mode = 'ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO', time_zone = '+05:30';",
        );
        for number in 0..count {
            let [first, second, apart] = TABLES.map(|table| self.statement(table));
            // With GTIDs, MySQL keeps MyISAM out of transactions.
            let amid = if self.mixes_engines { &apart } else { "" };
            let xa = format!("XA START 'x'; {first} {second} XA END 'x';");
            let _ = match number % 8 {
                0 => write!(sql, "{xa} XA PREPARE 'x'; XA ROLLBACK 'x';"),
                1 => write!(sql, "{xa} XA PREPARE 'x'; XA COMMIT 'x';"),
                2 => write!(sql, "{xa} XA COMMIT 'x' ONE PHASE;"),
                // After a change to MyISAM, the rows that are rolled back stay in the log.
                3 => write!(
                    sql,
                    "BEGIN; {first} SAVEPOINT s; {amid} {second} ROLLBACK TO s; COMMIT;"
                ),
                4 => write!(sql, "BEGIN; {first} {amid} ROLLBACK;"),
                _ => write!(sql, "BEGIN; {first} {second} COMMIT; {apart}"),
            };
        }
        sql
    }
}

/// With the types inside MySQL's JSON values, which their text does not show.
fn exact_contents(server: &Server) -> (Contents, Vec<Vec<Option<String>>>) {
    let column = format!("c{}", COLUMNS.len() + 1);
    let types = ["$", "$[0]", "$[1]", "$[2]", "$[3]", "$.a", "$.c"]
        .map(|path| format!("JSON_TYPE(JSON_EXTRACT({column}, '{path}'))"));
    let sql = format!("SELECT {} FROM w.keyed ORDER BY id", types.join(", "));
    (contents(server), if server.install.is_mariadb { Vec::new() } else { server.query(&sql) })
}

fn undo_a_random_workload(server: &Server) {
    let mut workload = Workload::new(server, true, 1);
    server.execute(&(workload.tables() + &workload.transactions(16)));
    let ((before, types), schema) = (exact_contents(server), schema_file(server));
    let undo_log = server.home().join("undo");
    let undo_log = [undo_log.to_str().unwrap()];
    let forms = ["sql", "mysqlbinlog", "binlog sql", "replica"];
    for form in forms {
        server.reset_logs();
        // A replica skips the events of its own server id.
        server.execute(&format!("SET GLOBAL server_id = {}", server.id + 1));
        server.execute(&workload.transactions(48));
        server.execute(&format!("SET GLOBAL server_id = {}", server.id));
        assert_ne!(contents(server), before);
        let logs = keep_logs(server, form);
        if form == "sql" {
            apply(server, &["--user=clerk"], &script(&["flashback", "--schema", &schema], &logs));
        } else {
            script(&["flashback", "-o", undo_log[0]], &logs);
        }
        match form {
            "mysqlbinlog" => server.apply_with_client(&undo_log).unwrap(),
            "binlog sql" => apply(server, &[], &script(&["sql"], &undo_log)),
            "replica" => server.apply_as_replica(&undo_log).unwrap(),
            _ => {}
        }
        assert_holds(server, &before, form);
        assert_eq!(exact_contents(server).1, types, "{form}");
    }
}

/// Whether or not the log holds the cascades, they happen once.
fn follow_foreign_keys(server: &Server) {
    wipe(server);
    server.execute(
        "CREATE DATABASE w; USE w; CREATE TABLE parent (id INT PRIMARY KEY);
         CREATE TABLE child (id INT PRIMARY KEY, parent INT,
             FOREIGN KEY (parent) REFERENCES parent (id) ON UPDATE CASCADE ON DELETE CASCADE);
         INSERT INTO parent VALUES (1), (2); INSERT INTO child VALUES (1, 1), (2, 2);
         FLUSH BINARY LOGS;
         UPDATE parent SET id = 3 WHERE id = 1; DELETE FROM parent WHERE id = 2;",
    );
    let (after, schema, logs) = (contents(server), schema_file(server), keep_logs(server, "keys"));
    let undo_log = server.home().join("undo");
    script(&["flashback", "-o", undo_log.to_str().unwrap()], &logs[1..]);
    let undo_sql = script(&["flashback", "--schema", &schema], &logs[1..]);
    for (mode, undo) in [
        (&["sql"][..], script(&["sql"], &[undo_log])),
        (&["sql", "--plain", "--schema", &schema], undo_sql),
    ] {
        wipe(server);
        apply(server, &[], &script(mode, &logs));
        assert_holds(server, &after, "with cascades");
        apply(server, &[], &undo);
        let children =
            server.value("SELECT GROUP_CONCAT(id, ':', parent ORDER BY id) FROM w.child");
        let is_logged = server.install.is_mysql_from((9, 6, 0));
        assert_eq!(children, if is_logged { "1:1,2:2" } else { "1:1" });
        assert_eq!(server.value("SELECT SUM(id) FROM w.parent"), "3");
    }
    // Only a BINLOG statement notices that its row is gone.
    server.execute("DELETE FROM w.parent");
    assert_eq!(replay(server, &[], &script(&["sql", "--skip-gtids"], &logs[1..])).len(), 1);
}

/// Plain SQL cannot write history, so it must not pretend to.
fn refuse_versioned_tables(server: &Server) {
    wipe(server);
    server.execute(
        "CREATE DATABASE w; CREATE TABLE w.t (id INT PRIMARY KEY) WITH SYSTEM VERSIONING;
         INSERT INTO w.t VALUES (1); DELETE FROM w.t;",
    );
    let flags = ["sql", "--plain", "--schema", &schema_file(server)];
    let refused = binlog(&flags, &server.flush_logs());
    assert!(String::from_utf8_lossy(&refused.stderr).contains("system-versioned"), "{refused:?}");
}

/// The plain script of a workload, with what it leaves.
fn record_a_portable_workload(server: &Server) -> (Vec<u8>, Contents) {
    wipe(server);
    let mut workload = Workload::new(server, false, 2);
    server.execute(&(workload.tables() + &workload.transactions(48)));
    let (schema, logs) = (schema_file(server), keep_logs(server, "portable"));
    (script(&["sql", "--plain", "--schema", &schema], &logs), contents(server))
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn flashback_restores_every_table_and_plain_sql_crosses_vendors() {
    let mut servers = Vec::new();
    for install in installs() {
        let mut launch = install.server().gtids(true).option("--default-time-zone=-08:00");
        if install.is_mysql_from((8, 0, 20)) {
            launch = launch.option("--binlog-row-value-options=PARTIAL_JSON");
            launch = launch.option("--binlog-transaction-compression=ON");
        } else if install.is_mariadb {
            launch = launch.option("--log-bin-compress=ON").option("--gtid-strict-mode=ON");
        }
        let server = launch.start();
        server.execute("CREATE USER clerk@localhost; GRANT ALL ON w.* TO clerk@localhost");
        undo_a_random_workload(&server);
        follow_foreign_keys(&server);
        if install.is_mariadb {
            refuse_versioned_tables(&server);
        }
        let recorded = record_a_portable_workload(&server);
        servers.push((server, recorded));
    }
    for (target, _) in &servers {
        for (source, (script, expected)) in &servers {
            wipe(target);
            apply(target, &["--user=clerk"], script);
            assert_holds(target, expected, &format!("from {}", source.install.name));
        }
    }
}
