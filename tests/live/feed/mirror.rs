//! The SQLite mirror and the async consumer, as programs.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use binlog_codec::client::Client;
use binlog_codec::feed::Checkpoint;
use serde_json::{Map, Value};
use tempfile::TempDir;

use super::login::{Certificates, has_tls};
use super::{stdout, url};
use crate::server::{Server, installs};
use crate::upsets::{Consumer, Contents, TABLES, Workload, catch_up, durable, run};

/// They are a crate of their own, so that the other tests need not build SQLite and Tokio.
fn program(name: &str) -> Command {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    let folder = BUILT.get_or_init(|| {
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("consumers");
        let mut build = Command::new(env!("CARGO"));
        build.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/consumers"));
        assert!(build.args(["build", "--target-dir"]).arg(&target).status().unwrap().success());
        target.join("debug")
    });
    Command::new(folder.join(name))
}

struct Mirror {
    url: String,
    home: TempDir,
    process: Option<Child>,
}

impl Mirror {
    fn new(url: String) -> Self {
        // Building it must not count against the time that it has to catch up.
        program("mirror");
        Self { url, home: TempDir::new().unwrap(), process: None }
    }

    /// By table, the rows of one moment.
    fn dump(&self) -> Map<String, Value> {
        let output = program("dump").arg(self.home.path().join("mirror.db")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// One that started while the server was away is run again, as a supervisor would.
    fn error(&mut self) -> Option<String> {
        self.process.as_mut()?.try_wait().unwrap()?;
        let message = fs::read_to_string(self.home.path().join("stderr")).unwrap();
        if message.contains("Error: Io") {
            self.process = None;
            return None;
        }
        Some(message)
    }
}

impl Consumer for Mirror {
    fn work(&mut self, _: &Server, events: usize) {
        self.error();
        if self.process.is_none() {
            let mut mirror = program("mirror");
            mirror.arg(&self.url).arg(self.home.path().join("mirror.db")).arg("d.*");
            mirror.stderr(File::create(self.home.path().join("stderr")).unwrap());
            self.process = Some(mirror.spawn().unwrap());
        }
        thread::sleep(Duration::from_micros(events.min(400) as u64 * 250));
    }

    fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            process.wait().unwrap();
        }
    }

    fn forget(&mut self) {
        self.kill();
        self.home = TempDir::new().unwrap();
    }

    fn needed_log(&self) -> Option<String> {
        let text = self.dump().get("checkpoint")?[0]["text"].as_str()?.to_owned();
        Some(text.parse::<Checkpoint>().unwrap().position().file.clone())
    }

    fn contents(&mut self) -> Result<Contents, String> {
        if let Some(error) = self.error() {
            return Err(error);
        }
        let cells = |row: &Value| {
            let cells = row.as_object().unwrap().iter();
            cells.map(|(name, value)| format!("{name}={}", value.as_str().unwrap())).collect()
        };
        let tables = self.dump();
        let rows = |table: &str| {
            let rows = tables.get(&format!("d.{table}")).and_then(Value::as_array);
            (table.to_owned(), BTreeSet::from_iter(rows.into_iter().flatten().map(cells)))
        };
        Ok(TABLES.into_iter().map(rows).collect())
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        self.kill();
    }
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn the_mirror_equals_select_under_upsets() {
    for install in installs() {
        // GTIDs are on by default from MySQL 9.
        let mut server = durable(install).gtids(install.is_mysql_from((9, 0, 0))).start();
        let mut mirror = Mirror::new(url(&server));
        run(&mut server, &mut mirror);
    }
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn the_mirror_fails_over_by_gtid_with_tls_and_a_password() {
    let certificates = Certificates::new();
    for install in installs() {
        let [mut source, replica] = [1, 2].map(|id| {
            let launch = durable(install).id(id).listen().gtids(true).option("--log-slave-updates");
            certificates.serve(launch).start()
        });
        let has_tls = has_tls(&source);
        let (parameters, required) = if has_tls {
            (format!("ssl-mode=verify_identity&ssl-ca={}", certificates.path("ca.pem")), "SSL")
        } else {
            (String::new(), "NONE")
        };
        let url = |server: &Server| {
            format!("mysql://m:p%40ss@127.0.0.1:{}?{parameters}", server.port.unwrap())
        };
        // The replica's logs get other numbers than the source's.
        replica.execute("FLUSH BINARY LOGS; FLUSH BINARY LOGS");
        source.execute(&format!(
            "CREATE USER m@'127.0.0.1' IDENTIFIED BY 'p@ss' REQUIRE {required};
             GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO m@'127.0.0.1'"
        ));
        let mut workload = Workload::start(&source, 5);
        let mut mirror = Mirror::new(url(&source));
        workload.run(&source, 40);
        workload.prepare(&source);
        workload.run(&source, 2);
        catch_up(&source, &mut mirror, &mut workload).unwrap();
        let untrusted = url(&source).replace("ca.pem", "server.pem");
        assert_eq!(Client::new(&untrusted).unwrap().logs().is_err(), has_tls);

        mirror.kill();
        workload.run(&source, 10);
        replica.apply_as_replica(&source.flush_logs()).unwrap();
        source.kill();
        mirror.url = url(&replica);
        workload.decide_all(&replica);
        workload.run(&replica, 20);
        catch_up(&replica, &mut mirror, &mut workload).unwrap();
    }
}

#[test]
#[ignore = "needs servers: run tests/live/run"]
fn the_async_example_gives_each_compressed_row_once() {
    for install in installs() {
        let server = install.server().start();
        let mut workload = Workload::start(&server, 7);
        for _ in 0..8 {
            workload.run(&server, 8);
        }
        let output = program("async_feed").arg(url(&server)).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let expected = stdout(&["feed", server.data_dir().to_str().unwrap()]);
        assert!(expected.lines().count() > 40);
        assert_eq!(String::from_utf8(output.stdout).unwrap(), expected);
    }
}
