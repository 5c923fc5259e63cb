//! A filtered log applies, and leaves no GTID missing.

use super::{contents, reset, rewrite};
use crate::server::installs;

const WORK: &str = "
    CREATE DATABASE corpus; USE corpus;
    CREATE TABLE a (id INT AUTO_INCREMENT PRIMARY KEY, v INT); CREATE TABLE b LIKE a;
    INSERT INTO a VALUES (1, 1); INSERT INTO b VALUES (1, 1);
    UPDATE a, b SET a.v = a.v + 1, b.v = b.v + 1;
    UPDATE b, a SET a.v = a.v + 1, b.v = b.v + 1;
    XA START 'x'; INSERT INTO b (v) VALUES (4); XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x';
    XA START 'y'; INSERT INTO b (v) VALUES (5); INSERT INTO a (v) VALUES (5); XA END 'y';
    XA PREPARE 'y'; XA COMMIT 'y';
    XA START 'z'; INSERT INTO a (v) VALUES (6); XA END 'z'; XA COMMIT 'z' ONE PHASE;
    SET binlog_format = STATEMENT, @v = 7;
    BEGIN; INSERT INTO b (v) VALUES (@v), (8); SAVEPOINT s; INSERT INTO a (v) VALUES (@v); COMMIT;
    ALTER TABLE b ADD w INT";

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn a_filtered_log_applies_with_every_gtid() {
    for install in installs() {
        let server = install.server().id(2).gtids(true).start();
        let [logged, applied] = match install.is_mariadb {
            true => ["SELECT @@gtid_binlog_pos", "SELECT @@gtid_slave_pos"],
            false => ["SELECT @@GLOBAL.gtid_executed"; 2],
        };
        server.execute("SET GLOBAL server_id = 1");
        server.reset_logs();
        server.execute(WORK);
        let log = server.home().join("source");
        std::fs::copy(server.flush_logs().remove(0), &log).unwrap();
        let (tables, gtids) = (contents(&server), server.value(logged));
        server.execute("SET GLOBAL server_id = 2");

        for (flag, expected) in [
            ("--replicate-ignore-table=corpus.b", &tables[..1]),
            ("--replicate-ignore-db=corpus", &[]),
        ] {
            reset(&server);
            server.apply_as_replica(&[rewrite(&server, &log, &[flag])]).unwrap();
            assert_eq!(contents(&server), expected, "{flag}");
            assert_eq!(server.value(applied), gtids, "{flag}");
        }
    }
}
