//! Names, values and statements that a client or a server could take for something else.

use mysql::prelude::Queryable;

use super::support::{
    apply, assert_holds, binlog, connect, contents, keep_logs, quoted, schema_file, script, wipe,
};
use crate::server::{Server, installs};

const NAMES: [&str; 8] = [
    "a`b'c\"d",
    "ends\\",
    "two\nlines\\\n\\! exit",
    "/* # -- ;",
    "*/ ;; $$",
    "a\r\nb",
    "größe表",
    "delimiter",
];
const VALUES: [&str; 9] =
    ["it's \"x\" `y`", "\\", "\\'; --", "a\0b\x1a", "a\r\nb\n", "*/ /*! #", ";\n;;", "表\\", ""];

/// Rows under odd names, in a database whose name ends in a backslash.
fn write_odd_rows(server: &Server) {
    let mut connection = connect(server);
    let mut run = |statement: &str| connection.query_drop(statement).unwrap();
    run("CREATE DATABASE `o``d'd; \\`");
    run("USE `o``d'd; \\`");
    for name in NAMES.map(quoted) {
        run(&format!("CREATE TABLE {name} ({name} TEXT, n INT)"));
        let rows = VALUES.map(|value| format!("(_utf8mb4 X'{}', 1)", hex::encode(value)));
        run(&format!("INSERT INTO {name} VALUES {}", rows.join(", ")));
        run(&format!("UPDATE {name} SET n = 2 WHERE LENGTH({name}) < 5"));
        run(&format!("DELETE FROM {name} WHERE LENGTH({name}) = 6"));
    }
}

fn run_odd_statements(server: &Server) {
    let statements = [
        "SET NAMES utf8mb4, binlog_format = STATEMENT",
        "CREATE DATABASE s",
        "USE s",
        "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v BLOB,\ndelimiter INT\nDEFAULT 1)",
        "INSERT INTO t (v) VALUES ('a\0b'), ('c\r\nd'), (RAND()), ('e\\\nf')",
        "INSERT INTO t (v) VALUES (';'), ('/*!*/;'), ('\nDELIMITER ;\n') -- it's; the end",
        "INSERT /*+ it's \\! exit */ INTO t (v) /* ; ' */ VALUES (_binary 'ÿ\\\\') # \\",
        "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW BEGIN\n\
          SET NEW.v = CONCAT(NEW.v, ';;', '$$', '/*!*/;'); END",
        "SET @`a``;\\\nb` = 'x\\'', @`ö` = 1.50",
        "INSERT INTO t (v) VALUES (@`a``;\\\nb`), (@`ö`)",
        "SET sql_mode = 'NO_BACKSLASH_ESCAPES'",
        "INSERT INTO t (v) VALUES ('\\'), (';')",
        "SET sql_mode = 'ANSI_QUOTES'",
        "INSERT INTO t (v) SELECT 'q' AS \"a\\\" FROM DUAL WHERE ';' <> '\"'",
        // In Shift JIS the backslash is the second byte of a character.
        "SET NAMES sjis",
        "INSERT INTO t (v) VALUES ('あ\\'), (';')",
        "SET NAMES utf8mb4",
        "INSERT INTO t (v) VALUES ('あ\\'; ')",
        "CREATE TEMPORARY TABLE own (v TEXT)",
        "INSERT INTO own VALUES (CONNECTION_ID() > 0)",
        "INSERT INTO t (v) SELECT v FROM own",
    ];
    let mut connection = connect(server);
    for statement in statements {
        connection.query_drop(statement).unwrap_or_else(|error| panic!("{statement}: {error}"));
    }
}

/// Rows that take several packets, and one that is larger than a packet by itself.
fn check_packets(server: &Server) {
    wipe(server);
    server.execute(
        "CREATE DATABASE s; USE s; CREATE TABLE t (id INT PRIMARY KEY, v LONGBLOB);
         INSERT INTO t VALUES (1, REPEAT('ab', 500));",
    );
    let double = |round: u32| format!("INSERT INTO s.t SELECT id + {}, v FROM s.t;", 1 << round);
    server.execute(&(0..8).map(double).collect::<String>());
    let (expected, schema) = (contents(server), schema_file(server));
    server.execute("FLUSH BINARY LOGS; INSERT INTO s.t VALUES (0, REPEAT('c', 20000))");
    let (with_large, logs) = (contents(server), keep_logs(server, "packets"));

    server.execute("SET GLOBAL max_allowed_packet = 16384");
    for mode in [&[][..], &["--plain", "--schema", &schema]] {
        wipe(server);
        let arguments = [&["sql", "--max-allowed-packet=16K"], mode].concat();
        apply(server, &[], &script(&arguments, &logs[..1]));
        assert_holds(server, &expected, "in small packets");
        let large = binlog(&arguments, &logs[1..]);
        if server.install.is_mariadb && mode.is_empty() {
            apply(server, &[], &large.stdout);
            server.execute("SET GLOBAL max_allowed_packet = 1 << 20");
            assert_holds(server, &with_large, "in two fragments");
            server.execute("SET GLOBAL max_allowed_packet = 16384");
        } else {
            assert!(String::from_utf8_lossy(&large.stderr).contains("max_allowed_packet of"));
        }
    }
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn text_stays_text_under_any_mode_and_client() {
    for install in installs() {
        let server = install.server().option("--binlog-row-event-max-size=65536").start();
        write_odd_rows(&server);
        run_odd_statements(&server);
        let (expected, schema) = (contents(&server), schema_file(&server));
        let logs = keep_logs(&server, "odd");
        for (sql_mode, client) in [
            ("", &["--skip-comments"][..]),
            ("ANSI,NO_BACKSLASH_ESCAPES", &["--comments", "--default-character-set=gbk"]),
            ("TRADITIONAL", &["--binary-mode", "--default-character-set=sjis"]),
        ] {
            for mode in [&["sql"][..], &["sql", "--plain", "--schema", &schema]] {
                wipe(&server);
                server.execute(&format!("SET GLOBAL sql_mode = '{sql_mode}'"));
                apply(&server, client, &script(mode, &logs));
                server.execute("SET GLOBAL sql_mode = DEFAULT");
                assert_holds(&server, &expected, &format!("{mode:?} to {client:?}"));
            }
        }
        check_packets(&server);
    }
}
