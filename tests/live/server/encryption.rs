//! Setting a server up to encrypt its logs.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Install, Server};

/// In the server's home.
const KEYS: &str = "keys";

impl Server {
    /// What the command needs to read the logs of an [`encrypted`](super::Launch::encrypted) server.
    pub(crate) fn key_flags(&self) -> [String; 2] {
        let is_mariadb = self.install.is_mariadb;
        let flag = if is_mariadb { "--file-key-management-filename" } else { "--keyring" };
        [flag.into(), self.home().join(KEYS).display().to_string()]
    }
}

/// Returns the server's options, and may put another path to the same program in `program`.
pub(super) fn set_up(install: &Install, home: &Path, program: &mut PathBuf) -> Vec<String> {
    let keys = home.join(KEYS);
    if install.is_mariadb {
        fs::write(&keys, format!("1;{}\n", "c0ffee42".repeat(8))).unwrap();
        return vec![
            "--plugin-load-add=file_key_management".to_owned(),
            format!("--file-key-management-filename={}", keys.display()),
            "--encrypt-binlog=ON".to_owned(),
        ];
    }
    // A component's manifest has to lie beside the program, so this makes a prefix of links.
    let prefix = home.join("prefix");
    for name in ["bin/mysqld", "lib/plugin/component_keyring_file.so", "share"] {
        fs::create_dir_all(prefix.join(name).parent().unwrap()).unwrap();
        symlink(install.prefix.join(name), prefix.join(name)).unwrap();
    }
    let manifest = json!({"components": "file://component_keyring_file"});
    fs::write(prefix.join("bin/mysqld.my"), manifest.to_string()).unwrap();
    let settings = json!({"path": keys, "read_only": false});
    fs::write(prefix.join("lib/plugin/component_keyring_file.cnf"), settings.to_string()).unwrap();
    *program = prefix.join("bin/mysqld");
    let plugins = prefix.join("lib/plugin");
    vec![format!("--plugin-dir={}", plugins.display()), "--binlog-encryption=ON".into()]
}
