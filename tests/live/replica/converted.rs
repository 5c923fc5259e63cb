//! `binlog rewrite --target`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::{contents, corpus_file, reset, rewrite, version_of};
use crate::server::{Server, installs, mysql_installs};

fn converted(server: &Server, log: &Path, target: &Path) -> PathBuf {
    let target = format!("--target={}", target.display());
    rewrite(server, log, &[&target, "--replica", &version_of(server.install)])
}

/// What SELECT gave on the source when the case ended, for tables whose first column is `id`.
fn original_contents(case: &str, columns: &[&str]) -> Vec<(String, Vec<Vec<Option<String>>>)> {
    let mut tables: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for line in fs::read_to_string(corpus_file(case, "rows.jsonl")).unwrap().lines() {
        let change: Json = line.parse().unwrap();
        let cell = |value: &Json| match value {
            Json::Null => None,
            Json::String(text) => Some(text.clone()),
            number => Some(number.to_string()),
        };
        let image = |side: &str| Vec::from_iter(columns.iter().map(|it| cell(&change[side][it])));
        let rows = tables.entry(change["table"].as_str().unwrap().into()).or_default();
        rows.retain(|row| *row != image("before"));
        rows.extend(change["after"].is_object().then(|| image("after")));
        rows.sort();
    }
    tables.into_iter().collect()
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn old_logs_need_the_rewrite_on_mysql() {
    for install in mysql_installs() {
        let server = install.server().id(2).start();
        for (case, columns, is_beyond) in [
            ("mariadb-10.11/temporals-old", &["id", "fsp0"][..], install.version >= (8, 0, 0)),
            ("mysql-5.7/rows-v1", &["id", "n", "s"], install.version >= (8, 3, 0)),
        ] {
            let (log, expected) =
                (corpus_file(case, "binlog.000001"), original_contents(case, columns));
            let schema = corpus_file(case, "schema.json");
            let out = converted(&server, &log, &schema);
            server.apply_as_replica(&[&out]).unwrap();
            assert_eq!(contents(&server), expected, "{case}");
            reset(&server);
            server.apply_with_client(&[&out]).unwrap();
            assert_eq!(contents(&server), expected, "{case}");
            reset(&server);
            if is_beyond {
                let outcome = server.apply_as_replica(&[log]);
                assert!(outcome.is_err(), "{case}");
                assert_ne!(contents(&server), expected, "{case}");
                reset(&server);
            }
        }
    }
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn whole_seconds_reach_a_column_with_a_fraction() {
    for install in installs() {
        let server = install.server().id(2).start();
        server.execute("CREATE DATABASE corpus; CREATE TABLE corpus.t (id INT PRIMARY KEY, at DATETIME, n INT)");
        server.execute("SET GLOBAL server_id = 1");
        server.reset_logs();
        server.execute(
            "SET sql_mode = '';
             INSERT INTO corpus.t VALUES (1, '2024-02-29 12:34:56', 1), (2, NULL, 2), (3, '0000-00-00', 3), (4, NOW(), 4);
             UPDATE corpus.t SET at = '9999-12-31 23:59:59' WHERE id = 2;
             DELETE FROM corpus.t WHERE id = 4",
        );
        let log = server.flush_logs().remove(0);
        server.execute("SET GLOBAL server_id = 2, SESSION sql_mode = ''; ALTER TABLE corpus.t MODIFY at DATETIME(3)");
        let (expected, target) = (contents(&server), server.home().join("target"));
        assert_eq!(expected[0].1[0][1].as_deref(), Some("2024-02-29 12:34:56.000"));
        fs::write(&target, server.schema(&["corpus"])).unwrap();

        server.execute("TRUNCATE corpus.t");
        server.apply_as_replica(&[converted(&server, &log, &target)]).unwrap();
        assert_eq!(contents(&server), expected);

        server.execute("TRUNCATE corpus.t");
        let outcome = server.apply_as_replica(&[log]);
        assert_ne!(contents(&server), expected, "{outcome:?}");
    }
}

/// Each case is applied as it is by its own vendor, and converted by the other.
#[test]
#[ignore = "needs servers: run tests/live/run"]
fn the_other_vendors_logs_end_alike_on_mysql_and_on_mariadb() {
    let mariadb = installs().iter().find(|it| it.is_mariadb).unwrap().server().id(2).start();
    for install in mysql_installs() {
        let mysql = install.server().id(2).start();
        let from_mariadb = [
            "xa",
            "create-select",
            "savepoints",
            "statement-context",
            "load-data",
            "compressed-events",
            "multi-table",
            "myisam",
        ];
        let from_mysql = ["create-select", "statement-context", "rows-query", "zstd"];
        let from_mariadb = from_mariadb.map(|it| (format!("mariadb-10.11/{it}"), &mariadb, &mysql));
        let from_mysql = from_mysql.map(|it| (format!("mysql-8.4/{it}"), &mysql, &mariadb));
        let has_source = install.version >= (8, 4, 0);
        for (case, source, replica) in
            from_mariadb.iter().chain(from_mysql.iter().filter(|_| has_source))
        {
            let log = corpus_file(case, "binlog.000001");
            source.apply_as_replica(&[&log]).unwrap();
            let target = replica.home().join("target");
            fs::write(&target, source.schema(&["corpus"])).unwrap();
            let outcome = replica.apply_as_replica(&[converted(replica, &log, &target)]);
            assert_eq!(outcome, Ok(()), "{case} on {}", replica.install.name);
            let expected = contents(source);
            assert!(expected.iter().any(|(_, rows)| !rows.is_empty()), "{case}");
            assert_eq!(contents(replica), expected, "{case} on {}", replica.install.name);
            [source, replica].into_iter().for_each(|server| reset(server));
        }
    }
}
