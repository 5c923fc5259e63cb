//! The selection flags against mysqlbinlog's.

use std::process::Command;

use serde_json::Value;

use crate::server::installs;

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn flags_select_the_rows_that_mysqlbinlog_prints() {
    for install in installs() {
        let server = install.server().gtids(true).start();
        let mut script = "CREATE DATABASE d; CREATE TABLE d.t (id INT PRIMARY KEY);".to_owned();
        // From 2035, so that the logs' own events are older. The fourth goes back in time.
        for (id, day) in (1..).zip([1, 2, 4, 3, 5, 6]) {
            script += &format!(
                "SET timestamp = UNIX_TIMESTAMP('2035-01-0{day}'); BEGIN;
                 INSERT INTO d.t VALUES ({id}1); INSERT INTO d.t VALUES ({id}2); COMMIT;
                 SET timestamp = DEFAULT;"
            );
            script += if id % 2 == 0 { "FLUSH BINARY LOGS;" } else { "" };
        }
        server.execute(&script);
        let logs = &server.logs()[..3];
        let maps = |log: u32| {
            let events = server.query(&format!("SHOW BINLOG EVENTS IN 'binlog.00000{log}'"));
            let maps = events.into_iter().filter(|event| event[2].as_deref() == Some("Table_map"));
            Vec::from_iter(maps.map(|event| event[1].clone().unwrap()))
        };
        let mut cases = vec![
            format!("--start-position={}|--stop-position={}", maps(1)[1], maps(3)[3]),
            "--start-datetime=2035-01-03 12:00:00".into(),
            "--stop-datetime=2035-01-03 12:00:00".into(),
            "--start-datetime=2035-01-01 12:00:00|--stop-datetime=2035-01-05 12:00:00".into(),
        ];
        if install.is_mariadb {
            cases.push("--start-position=0-1-5|--stop-position=0-1-7".into());
        } else {
            let uuid = server.value("SELECT @@server_uuid");
            cases.push(format!("--exclude-gtids={uuid}:1-4:6"));
            cases.push(format!("--include-gtids={uuid}:3:6-8|--exclude-gtids={uuid}:7"));
        }
        for flags in cases {
            let mut arguments = Vec::from_iter(flags.split('|'));
            arguments.extend(logs.iter().map(|log| log.to_str().unwrap()));
            let text = server.mysqlbinlog(["-v"].iter().chain(&arguments)).unwrap();
            let text = String::from_utf8_lossy(&text);
            let theirs =
                Vec::from_iter(text.lines().flat_map(|line| line.strip_prefix("###   @1=")));

            let mut command = Command::new(env!("CARGO_BIN_EXE_binlog"));
            let output = command.arg("rows").args(arguments).output().unwrap();
            let rows = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
            let ours = Vec::from_iter(rows.map(|row| row.unwrap()["after"]["@1"].to_string()));
            assert!(output.status.success() && (1..12).contains(&ours.len()), "{flags}");
            assert_eq!(ours, theirs, "{}: {flags}", install.name);
        }
    }
}
