//! The client, the commands that use it, and the consumers in `examples/consumers`.

mod link;
mod login;
mod mirror;
mod streams;

use std::io::{BufRead, BufReader};
use std::process::{Command, Output, Stdio};
use std::time::Duration;
use std::{fs, thread};

use binlog_codec::ErrorKind;
use binlog_codec::client::{Client, Subscription};
use binlog_codec::feed::{Checkpoint, Item};

use crate::server::{Server, installs};
use crate::upsets::Workload;

pub(crate) fn url(server: &Server) -> String {
    format!("mysql://root@localhost?socket={}", server.socket().display())
}

fn binlog(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_binlog"));
    command.args(arguments);
    command
}

#[track_caller]
fn stdout(arguments: &[&str]) -> String {
    let Output { status, stdout, stderr } = binlog(arguments).output().unwrap();
    assert!(status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

/// The column `n` of the rows that were inserted after a checkpoint.
fn inserted(server: &Server, from: &Checkpoint) -> binlog_codec::Result<Vec<u32>> {
    all_inserted(Client::new(&url(server))?.with_following(false).feed(from)?)
}

fn all_inserted(feed: Subscription) -> binlog_codec::Result<Vec<u32>> {
    let mut values = Vec::new();
    for item in feed {
        let Item::Changes(batch) = item? else { continue };
        for change in batch.changes() {
            values.push(change?.after().unwrap().get_as("n")?);
        }
    }
    Ok(values)
}

/// Waits for the next row, and gives its column `n`.
fn next_inserted(feed: &mut Subscription) -> binlog_codec::Result<u32> {
    loop {
        if let Item::Changes(batch) = feed.next().unwrap()? {
            return batch.changes().next().unwrap()?.after().unwrap().get_as("n");
        }
    }
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn the_client_starts_from_now_and_says_what_is_wrong() {
    for install in installs() {
        let (server, other) = (install.server().start(), install.server().id(2).start());
        let create = "CREATE DATABASE d; CREATE TABLE d.t (id INT PRIMARY KEY, n INT UNSIGNED);
                      INSERT INTO d.t VALUES (1, 1)";
        server.execute(create);
        other.execute(create);
        let now = Client::new(&url(&server)).unwrap().now().unwrap();
        server.execute("INSERT INTO d.t VALUES (2, 4000000000)");
        assert_eq!(inserted(&server, &now).unwrap(), [4_000_000_000]);
        assert_eq!(inserted(&other, &now).unwrap_err().kind(), ErrorKind::Gap);

        let refusal = |server| inserted(server, &now).unwrap_err().to_string();
        other.execute("SET GLOBAL binlog_format = 'MIXED'");
        assert!(refusal(&other).contains("SET GLOBAL binlog_format = 'ROW'"));
        // MariaDB keeps a log until it has noted that recovery does not need it.
        server.flush_logs();
        while server.logs().len() > 1 {
            server.execute("PURGE BINARY LOGS TO 'binlog.000002'");
        }
        assert!(refusal(&server).contains("from a backup"), "{}", refusal(&server));

        server.execute("CREATE USER u@localhost IDENTIFIED BY 's3cret'");
        let as_user = url(&server).replace("root@", "u:s3cret@");
        for command in ["feed", "rows"] {
            let output = binlog(&[command, &as_user]).output().unwrap();
            let message = String::from_utf8(output.stderr).unwrap();
            assert!(
                message.contains("GRANT REPLICATION") && !message.contains("s3cret"),
                "{message}"
            );
            assert_eq!(output.status.code(), Some(1));
        }

        // It sees the names of `hidden` and `d.part`, and neither definition.
        server.execute(
            "CREATE DATABASE hidden; CREATE TABLE d.part (a INT, b INT);
             GRANT REPLICATION SLAVE, REPLICATION CLIENT, SHOW DATABASES ON *.* TO u@localhost;
             GRANT SELECT ON d.t TO u@localhost; GRANT SELECT (a) ON d.part TO u@localhost",
        );
        let now = Client::new(&as_user).unwrap().now().unwrap();
        assert!(now.catalog().table("d", "t").is_some());
        assert!(now.catalog().table("d", "part").is_none());
    }
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn a_url_and_a_backup_give_what_the_files_hold() {
    for install in installs() {
        let mut server = install.server().gtids(true).start();
        let (url, data) = (url(&server), server.data_dir());
        let folder = tempfile::tempdir().unwrap();
        let copy = folder.path().join("copy");
        let checkpoint = folder.path().join("checkpoint");
        let (copy_name, checkpoint) = (copy.to_str().unwrap(), checkpoint.to_str().unwrap());
        let mut workload = Workload::start(&server, 3);
        let mut fed = String::new();
        for _ in 0..2 {
            workload.run(&server, 20);
            server.flush_logs();
            workload.run(&server, 20);
            stdout(&["backup", &url, "-o", copy_name]);
            fed += &stdout(&["feed", "--checkpoint", checkpoint, &url]);
        }
        let index = data.join("binlog.index");
        let index = index.to_str().unwrap();
        assert!(fed.lines().count() > 40 && fed == stdout(&["feed", index]));
        assert_eq!(stdout(&["events", &url]), stdout(&["events", index]));

        workload.decide_all(&server);
        let mut backup = binlog(&["backup", "--follow", &url, "-o", copy_name]).spawn().unwrap();
        let mut rows = binlog(&["rows", "--follow", &url]).stdout(Stdio::piped()).spawn().unwrap();
        server.execute("FLUSH BINARY LOGS; INSERT INTO d.mark VALUES (777777)");
        let mut lines = BufReader::new(rows.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains(":777777}")));
        server.restart();
        workload.run(&server, 10);
        for log in server.flush_logs() {
            let is_same =
                || fs::read(copy.join(log.file_name().unwrap())).ok() == fs::read(&log).ok();
            let became_same = (0..600).any(|_| {
                thread::sleep(Duration::from_millis(50));
                is_same()
            });
            assert!(became_same, "{}: {log:?}", install.name);
        }
        for child in [&mut backup, &mut rows] {
            let _ = child.kill();
            child.wait().unwrap();
        }
    }
}
