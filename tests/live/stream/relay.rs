//! Following a replica's relay logs while it writes them.

use std::thread;
use std::time::{Duration, Instant};

use binlog_codec::log_set::LogSet;
use binlog_codec::transaction::Committed;

use super::PATIENCE;
use crate::server::installs;

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn follows_relay_logs_that_split_statements() {
    for install in installs() {
        let source = install.server().listen().gtids(true).start();
        let replica =
            install.server().id(2).gtids(true).option("--max-relay-log-size=4096").start();
        source.execute(
            "CREATE USER copier@'127.0.0.1'; GRANT REPLICATION SLAVE ON *.* TO copier@'127.0.0.1';
             CREATE DATABASE d; CREATE TABLE d.t (id INT PRIMARY KEY, s TEXT)",
        );
        let by_gtid = if install.is_mariadb {
            "MASTER_USE_GTID = slave_pos"
        } else {
            "SOURCE_AUTO_POSITION = 1"
        };
        replica.execute(&replica.in_dialect(&format!(
            "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {},
                SOURCE_USER = 'copier', {by_gtid}; START REPLICA IO_THREAD",
            source.port.unwrap()
        )));

        let index = replica.data_dir().join("relay.index");
        let (mut logs, mut committed) =
            (LogSet::open([index]).unwrap().with_following(true), Committed::new());
        let (mut count, mut split) = (0, 0);
        for round in 1..=6 {
            let rows =
                Vec::from_iter((0..10).map(|row| format!("({round}{row}, REPEAT('x', 3000))")));
            source.execute(&format!("INSERT INTO d.t VALUES {}", rows.join(", ")));
            source.execute(if round % 2 == 0 { "FLUSH BINARY LOGS" } else { "DO 0" });
            let deadline = Instant::now() + PATIENCE;
            while count < 10 * round {
                assert!(Instant::now() < deadline, "{}", replica.error_log());
                if !logs.advance().unwrap() {
                    thread::sleep(Duration::from_millis(5));
                    continue;
                }
                committed.set_file(logs.file());
                assert_eq!(committed.push(&logs.event().unwrap()).unwrap().abandoned, None);
                while let Some((file, event)) = committed.next_event().unwrap() {
                    let Some(rows) = event.rows().unwrap() else { continue };
                    count += rows.validate().unwrap();
                    split += u32::from(file != logs.file());
                }
            }
            assert_eq!(count, 10 * round);
        }
        let executed = if install.is_mariadb { "gtid_binlog_pos" } else { "gtid_executed" };
        let executed = source.value(&format!("SELECT @@GLOBAL.{executed}"));
        assert_eq!(committed.tracker().executed().to_string(), executed);
        // MySQL only starts a new relay log between transactions.
        assert!(logs.paths().len() > 6 && (split > 0 || !install.is_mariadb), "{logs:?}");
    }
}
