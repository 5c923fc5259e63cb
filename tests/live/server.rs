//! Throwaway MySQL and MariaDB servers.
//!
//! A test loops over [`installs`] and starts what it needs:
//!
//! ```ignore
//! for install in installs() {
//!     let server = install.server().id(2).option("--binlog-row-image=MINIMAL").start();
//!     server.execute("CREATE DATABASE shop");
//!     let logs = server.flush_logs();
//! }
//! ```
//!
//! Methods panic when they fail, except those that return a `Result`, whose error is the
//! program's own message.

mod client;
mod encryption;
mod install;
mod logs;
mod smoke;

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

pub(crate) use client::COLUMN_FIELDS;
pub(crate) use install::{Install, installs, mysql_installs};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// A server yet to be started. By default it has id 1, logs rows, has no MySQL GTIDs and listens
/// only on a Unix socket.
pub(crate) struct Launch {
    install: &'static Install,
    id: u32,
    listen: bool,
    encrypts: bool,
    options: Vec<String>,
}

impl Install {
    pub(crate) fn server(&'static self) -> Launch {
        Launch { install: self, id: 1, listen: false, encrypts: false, options: Vec::new() }
    }
}

impl Launch {
    pub(crate) fn id(self, id: u32) -> Self {
        Self { id, ..self }
    }

    /// Also listens on a free loopback port.
    pub(crate) fn listen(self) -> Self {
        Self { listen: true, ..self }
    }

    /// Encrypts its logs. [`Server::key_flags`] reads them.
    pub(crate) fn encrypted(self) -> Self {
        Self { encrypts: true, ..self }
    }

    /// Adds a server option. It overrides the harness's own, such as `--performance-schema=OFF`.
    pub(crate) fn option(mut self, option: impl Into<String>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Turns GTIDs on or off on MySQL. MariaDB always has them.
    pub(crate) fn gtids(self, on: bool) -> Self {
        if self.install.is_mariadb {
            return self;
        }
        let mode = if on { "ON" } else { "OFF" };
        self.option(format!("--gtid-mode={mode}"))
            .option(format!("--enforce-gtid-consistency={mode}"))
    }

    pub(crate) fn start(self) -> Server {
        let Self { install, id, listen, encrypts, mut options } = self;
        let home = TempDir::with_prefix("binlog-live-").unwrap();
        let data = home.path().join("data");
        install.copy_fresh_data(&data);

        let mut program = install.program("mysqld", "mariadbd");
        if encrypts {
            options.extend(encryption::set_up(install, home.path(), &mut program));
        }
        let mut command = Command::new(program);
        command.args(install.storage_options(&data));
        command.arg(format!("--server-id={id}"));
        command.arg(format!("--socket={}", home.path().join("socket").display()));
        command.arg(format!("--tmpdir={}", home.path().display()));
        command.arg(format!("--secure-file-priv={}", home.path().display()));
        command.args([
            "--pid-file=server.pid",
            "--log-bin=binlog",
            "--binlog-format=ROW",
            "--sync-binlog=0",
            "--relay-log=relay",
            "--relay-log-purge=OFF",
            "--skip-slave-start",
            "--character-set-server=utf8mb4",
            "--default-time-zone=+00:00",
            "--max-allowed-packet=1G",
        ]);
        if install.is_mysql_from((8, 0, 0)) {
            // The X plugin would open a port, and MySQL 9 turns GTIDs on by default.
            command.args(["--mysqlx=OFF", "--gtid-mode=OFF", "--enforce-gtid-consistency=OFF"]);
        }
        if let Some(plugins) = install.extra_plugins() {
            command.arg(format!("--plugin-dir={}", plugins.display()));
        }
        let port = listen.then(free_port);
        match port {
            Some(port) => command.args(["--bind-address=127.0.0.1", &format!("--port={port}")]),
            None => command.arg("--skip-networking"),
        };
        let log = File::create(home.path().join("server.log")).unwrap();
        command.args(options).stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);

        let process = command.spawn().unwrap();
        let watchdog = spawn_watchdog(&process, home.path());
        let mut server = Server { install, id, port, command, process, watchdog, home };
        server.wait_until_ready();
        server
    }
}

/// A running server whose `root` has no password. Dropping it kills it and removes its files.
pub(crate) struct Server {
    pub(crate) install: &'static Install,
    pub(crate) id: u32,
    /// The port on 127.0.0.1, if it was asked to listen.
    pub(crate) port: Option<u16>,
    command: Command,
    process: Child,
    watchdog: Child,
    home: TempDir,
}

impl Server {
    /// A folder for the test's own files, which `LOAD DATA INFILE` may read.
    pub(crate) fn home(&self) -> &Path {
        self.home.path()
    }

    pub(crate) fn data_dir(&self) -> PathBuf {
        self.home().join("data")
    }

    pub(crate) fn socket(&self) -> PathBuf {
        self.home().join("socket")
    }

    pub(crate) fn error_log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.home().join("server.log")).unwrap()).into_owned()
    }

    /// Ends it as a crash would.
    pub(crate) fn kill(&mut self) {
        // The watchdog goes first, so that it never holds a process id that is free for reuse.
        for child in [&mut self.watchdog, &mut self.process] {
            let _ = child.kill();
            let _ = child.wait();
        }
    }

    /// Kills it if it runs, and starts it again on the same data.
    pub(crate) fn kill_and_restart(&mut self) {
        self.kill();
        self.process = self.command.spawn().unwrap();
        self.watchdog = spawn_watchdog(&self.process, self.home.path());
        self.wait_until_ready();
    }

    /// Shuts it down cleanly, and starts it again.
    pub(crate) fn restart(&mut self) {
        self.execute("SHUTDOWN");
        self.process.wait().unwrap();
        self.kill_and_restart();
    }

    fn wait_until_ready(&mut self) {
        let deadline = Instant::now() + PATIENCE;
        while !self.socket().exists() || self.try_execute("DO 0").is_err() {
            let hopeful = self.process.try_wait().unwrap().is_none() && Instant::now() < deadline;
            assert!(hopeful, "{} did not start:\n{}", self.install.name, self.error_log());
            thread::sleep(POLL_INTERVAL);
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("server {} was {}", self.id, self.install.name);
        }
        self.kill();
    }
}

/// Cleans up if the test process dies without running destructors, which closes the pipe that
/// the watchdog reads. A process group of its own keeps Ctrl-C from reaching it.
fn spawn_watchdog(server: &Child, home: &Path) -> Child {
    Command::new("sh")
        .args(["-c", r#"read -r _; kill -9 "$1"; sleep 1; rm -rf "$2""#, "watchdog"])
        .arg(server.id().to_string())
        .arg(home)
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

fn free_port() -> u16 {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port()
}

/// Runs a program to its end, and returns its stdout or else its complaint.
fn output(command: &mut Command) -> Result<Vec<u8>, String> {
    let program = command.get_program().to_owned();
    let output = command.output().unwrap_or_else(|error| panic!("{program:?}: {error}"));
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(format!("{} ({})", String::from_utf8_lossy(&output.stderr).trim(), output.status))
}
