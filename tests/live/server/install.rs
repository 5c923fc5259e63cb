//! The installed servers, and a ready-made data folder for each.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, OnceLock};
use std::{env, fs};

use tempfile::TempDir;

use super::output;

/// Install prefixes, separated as in `PATH`.
const SERVERS_VARIABLE: &str = "BINLOG_TEST_SERVERS";

pub(crate) type Version = (u32, u32, u32);

/// The programs of one server version.
pub(crate) struct Install {
    /// The last part of its prefix: `mysql-8.4`, `mariadb`.
    pub(crate) name: String,
    pub(crate) is_mariadb: bool,
    pub(crate) version: Version,
    pub(super) prefix: PathBuf,
    template: OnceLock<PathBuf>,
}

/// The servers to test against. Panics if there are none, so that no test passes by default.
pub(crate) fn installs() -> &'static [Install] {
    static INSTALLS: LazyLock<Vec<Install>> = LazyLock::new(|| {
        let prefixes = env::var_os(SERVERS_VARIABLE).unwrap_or_default();
        env::split_paths(&prefixes).filter(|path| path != Path::new("")).map(Install::at).collect()
    });
    assert!(!INSTALLS.is_empty(), "{SERVERS_VARIABLE} names no servers: run tests/live/run");
    &INSTALLS
}

/// The MySQL servers among [`installs`]. Panics if there are none, so end the test's name in
/// `_on_mysql`, which `tests/live/run` leaves out when asked for MariaDB alone.
pub(crate) fn mysql_installs() -> Vec<&'static Install> {
    let found = Vec::from_iter(installs().iter().filter(|install| !install.is_mariadb));
    assert!(!found.is_empty(), "{SERVERS_VARIABLE} names no MySQL server");
    found
}

impl Install {
    fn at(prefix: PathBuf) -> Self {
        let mut install = Self {
            name: prefix.file_name().unwrap().to_string_lossy().into_owned(),
            is_mariadb: prefix.join("bin/mariadb-install-db").exists(),
            version: Version::default(),
            prefix,
            template: OnceLock::new(),
        };
        let mut daemon = Command::new(install.program("mysqld", "mariadbd"));
        let banner = output(daemon.args(["--no-defaults", "--version"])).unwrap();
        let banner = String::from_utf8_lossy(&banner);
        install.version = version_in(&banner).unwrap_or_else(|| panic!("no version in {banner}"));
        install
    }

    /// Whether this is MySQL, of `version` or later.
    pub(crate) fn is_mysql_from(&self, version: Version) -> bool {
        !self.is_mariadb && self.version >= version
    }

    /// The path of a program, given each vendor's name for it.
    pub(crate) fn program(&self, mysql_name: &str, mariadb_name: &str) -> PathBuf {
        let name = if self.is_mariadb { mariadb_name } else { mysql_name };
        let candidates = ["bin", "sbin"].map(|folder| self.prefix.join(folder).join(name));
        let found = candidates.into_iter().find(|path| path.exists());
        found.unwrap_or_else(|| panic!("{name} is not under {}", self.prefix.display()))
    }

    /// The folder of MariaDB's plugins that `tests/live/run` has unpacked, if the install lacks them.
    pub(super) fn extra_plugins(&self) -> Option<PathBuf> {
        Some(self.prefix.with_file_name(format!("{}.plugins", self.name))).filter(|it| it.exists())
    }

    /// The options that initialising and running share: small files and buffers, little syncing.
    pub(super) fn storage_options(&self, data: &Path) -> Vec<String> {
        let user = output(Command::new("id").arg("-un")).unwrap();
        let mut options = vec![
            "--no-defaults".to_owned(),
            format!("--datadir={}", data.display()),
            format!("--user={}", String::from_utf8_lossy(&user).trim()),
            "--performance-schema=OFF".to_owned(),
            "--innodb-buffer-pool-size=32M".to_owned(),
            "--innodb-flush-log-at-trx-commit=0".to_owned(),
            "--innodb-flush-method=nosync".to_owned(),
            "--innodb-doublewrite=0".to_owned(),
            // The kernel's pool of AIO contexts runs out when many servers run at once.
            "--innodb-use-native-aio=0".to_owned(),
        ];
        options.push(if self.is_mysql_from((8, 0, 30)) {
            "--innodb-redo-log-capacity=16M".to_owned()
        } else {
            "--innodb-log-file-size=16M".to_owned()
        });
        let messages = self.prefix.join("share/mysql");
        if !self.is_mariadb && messages.join("english").exists() {
            options.push(format!("--lc-messages-dir={}", messages.display()));
        }
        options
    }

    pub(super) fn copy_fresh_data(&self, to: &Path) {
        copy_folder(self.template.get_or_init(|| self.initialise()), to);
    }

    /// Initialising takes many seconds, so its result is kept beside the install.
    fn initialise(&self) -> PathBuf {
        let (major, minor, patch) = self.version;
        let name = format!("{}.data-{major}.{minor}.{patch}", self.name);
        let template = self.prefix.with_file_name(name);
        if template.exists() {
            return template;
        }
        let scratch = TempDir::new_in(self.prefix.parent().unwrap()).unwrap();
        let data = scratch.path().join("data");
        let mut command = Command::new(self.program("mysqld", "mariadb-install-db"));
        command.args(self.storage_options(&data));
        command.arg(format!("--tmpdir={}", scratch.path().display()));
        if self.is_mariadb {
            command.args(["--auth-root-authentication-method=normal", "--skip-test-db"]);
        } else {
            command.arg("--initialize-insecure");
        }
        output(&mut command).unwrap_or_else(|error| panic!("initialising {}: {error}", self.name));
        if !self.is_mariadb {
            // Without it, each copy makes up a server UUID of its own.
            fs::remove_file(data.join("auto.cnf")).unwrap();
        }
        // Another test process may have got there first, and its folder is as good.
        if let Err(error) = fs::rename(&data, &template) {
            assert!(template.exists(), "{}: {error}", template.display());
        }
        template
    }
}

fn version_in(banner: &str) -> Option<Version> {
    let (_, version) = banner.split_once(" Ver ")?;
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).map(|part| part.parse().ok());
    Some((numbers.next()??, numbers.next()??, numbers.next()??))
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.file_type().unwrap().is_dir() {
            copy_folder(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}
