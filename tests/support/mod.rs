//! The real servers' logs, and a way to run the command, for any test.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::path::{Path, PathBuf};
use std::{env, fs};

use binlog_codec::Decoder;
use binlog_codec::table::Schema;

/// A folder of logs with the server's own account of them.
pub(crate) struct Case {
    /// Such as `mysql-8.4/basic`.
    pub(crate) name: String,
    pub(crate) folder: PathBuf,
    manifest: serde_json::Value,
}

fn bundled() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus")
}

fn folders(parent: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(parent).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir())
}

impl Case {
    fn load(root: &Path, folder: PathBuf) -> Option<Self> {
        let manifest = serde_json::from_slice(&fs::read(folder.join("case.json")).ok()?).unwrap();
        let name = folder.strip_prefix(root).unwrap().to_string_lossy().replace('\\', "/");
        Some(Self { name, folder, manifest })
    }

    /// One of the cases in the repository.
    pub(crate) fn named(name: &str) -> Self {
        Self::load(&bundled(), bundled().join(name)).unwrap_or_else(|| panic!("no case {name}"))
    }

    /// Every case under `$BINLOG_CORPUS`, or else in the repository.
    pub(crate) fn all() -> Vec<Self> {
        let root = env::var_os("BINLOG_CORPUS").map_or_else(bundled, PathBuf::from);
        let folders = folders(root.clone()).flat_map(folders);
        let mut cases: Vec<_> = folders.filter_map(|folder| Self::load(&root, folder)).collect();
        cases.sort_by(|a, b| a.name.cmp(&b.name));
        assert!(!cases.is_empty(), "{} has no cases", root.display());
        cases
    }

    /// The cases that a check applies to: `rows`, `events` or `roundtrip`.
    pub(crate) fn with_check(check: &str) -> Vec<Self> {
        let applies = |case: &Self| case.list("checks").any(|own| own == check);
        Self::all().into_iter().filter(applies).collect()
    }

    fn list(&self, key: &str) -> impl Iterator<Item = &str> {
        self.manifest[key].as_array().unwrap().iter().map(|item| item.as_str().unwrap())
    }

    /// `self_describing` or `hidden_columns`.
    pub(crate) fn is(&self, key: &str) -> bool {
        self.manifest[key].as_bool().unwrap()
    }

    pub(crate) fn logs(&self) -> Vec<PathBuf> {
        self.list("files").map(|name| self.folder.join(name)).collect()
    }

    pub(crate) fn first_log(&self) -> Vec<u8> {
        fs::read(&self.logs()[0]).unwrap()
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.folder.join(name)).unwrap()
    }

    /// A decoder that has the case's schema.
    pub(crate) fn decoder(&self) -> Decoder {
        let text = String::from_utf8(self.read("schema.json")).unwrap();
        Decoder::new().with_schema(Schema::from_json(&text).unwrap())
    }
}

/// How a run of the command ended.
#[derive(Debug, PartialEq)]
pub(crate) struct Run {
    pub(crate) code: i32,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: String,
}

impl Run {
    pub(crate) fn lines(&self) -> Vec<&str> {
        str::from_utf8(&self.stdout).unwrap().split_terminator('\n').collect()
    }
}

/// Runs the command in a folder.
#[cfg(feature = "cli")]
pub(crate) fn binlog(folder: impl AsRef<Path>, args: &[&str]) -> Run {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_binlog"));
    let output = command.current_dir(folder).args(args).output().unwrap();
    Run {
        code: output.status.code().expect("an exit, not a signal"),
        stdout: output.stdout,
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}
