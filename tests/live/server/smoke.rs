//! Checks of the harness itself, so that a fault in it is not taken for one in the crate.

use std::io::Read;
use std::net::{Ipv4Addr, TcpStream};

use super::installs;

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn a_server_answers_and_leaves_nothing_behind() {
    for install in installs() {
        let server = install.server().id(7).listen().option("--max-connections=33").start();
        let awkward = "<é>\t&amp;\"\n";
        let row = [Some("7"), Some("33"), None, Some("NULL"), Some(""), Some(awkward)];
        assert_eq!(
            server.query(&format!(
                "SELECT @@server_id, @@max_connections, NULL, 'NULL', '', '{awkward}'"
            )),
            [row.map(|value| value.map(String::from))]
        );
        assert!(server.try_query("SELECT nothing").unwrap_err().contains("1054"));

        server.execute("CREATE DATABASE d; CREATE TABLE d.t (id INT AUTO_INCREMENT KEY, s TEXT)");
        let schema = server.schema(&["d"]);
        assert_eq!(schema.lines().count(), 2);
        for member in [r#""EXTRA": "auto_increment""#, r#""ORDINAL_POSITION": 2"#] {
            assert!(schema.contains(member), "{schema}");
        }

        let mut greeting = [0; 5];
        let address = (Ipv4Addr::LOCALHOST, server.port.unwrap());
        TcpStream::connect(address).unwrap().read_exact(&mut greeting).unwrap();
        assert_eq!(greeting[4], 10, "the protocol version");

        let home = server.home().to_owned();
        drop(server);
        assert!(!home.exists());
    }
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn logs_apply_through_the_client_and_the_applier() {
    const CONTENT: &str = "SELECT GROUP_CONCAT(id ORDER BY id) FROM d.t";
    for install in installs() {
        for &gtids in if install.is_mariadb { &[true][..] } else { &[false, true] } {
            let source = install.server().gtids(gtids).start();
            source.execute("CREATE DATABASE d; CREATE TABLE d.t (id INT KEY)");
            source.flush_logs();
            source.execute("INSERT INTO d.t VALUES (1), (2); UPDATE d.t SET id = 3 WHERE id = 1");
            let logs = source.flush_logs();
            assert_eq!(logs.len(), 2);

            let replica = install.server().id(2).gtids(gtids).start();
            replica.apply_as_replica(&logs).unwrap();
            assert_eq!(replica.value(CONTENT), "2,3");

            replica.reset_logs();
            assert_eq!(replica.logs().len(), 1);
            let error = replica.apply_as_replica(&logs[1..]).unwrap_err();
            assert!(error.starts_with("1062: ") && error.contains("Duplicate entry"), "{error}");

            replica.execute("TRUNCATE d.t");
            replica.reset_logs();
            replica.apply_as_replica(&logs[1..]).unwrap();
            assert_eq!(replica.value(CONTENT), "2,3");

            replica.execute("DROP DATABASE d");
            replica.reset_logs();
            replica.apply_with_client(&logs).unwrap();
            assert_eq!(replica.value(CONTENT), "2,3");
        }
    }
}
