//! The flags that give the keys of encrypted logs.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use binlog_codec::read::{KeyId, Keys};
use binlog_codec::{Error, ErrorKind, Result};

use crate::failure::Outcome;

#[derive(clap::Args)]
#[command(next_help_heading = "Encrypted logs")]
pub(super) struct KeyArgs {
    /// MySQL's keys: the file of the keyring_file plugin or of component_keyring_file
    #[arg(long, value_name = "FILE")]
    keyring: Option<PathBuf>,
    /// MariaDB's keys: the file of the file_key_management plugin
    #[arg(long, value_name = "FILE")]
    file_key_management_filename: Option<PathBuf>,
    /// That file's password, or FILE:PATH to read it from a file, so that other users cannot see it
    #[arg(
        long,
        value_name = "VALUE",
        requires = "file_key_management_filename",
        allow_hyphen_values = true
    )]
    file_key_management_filekey: Option<String>,
    /// A pipe can be read only once.
    #[arg(skip)]
    loaded: OnceLock<Result<Keys>>,
}

impl KeyArgs {
    pub(super) fn keys(&self) -> Outcome<Keys> {
        Ok(self.loaded.get_or_init(|| self.load()).clone()?)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        let filekey = self.file_key_management_filekey.as_deref();
        let password_file = filekey.and_then(|value| value.strip_prefix("FILE:")).map(Path::new);
        [self.keyring.as_deref(), self.file_key_management_filename.as_deref(), password_file]
            .into_iter()
            .flatten()
    }

    fn load(&self) -> Result<Keys> {
        let mut keys = Keys::new();
        if let Some(path) = &self.keyring {
            keys = keys.keyring(path)?;
        }
        if let Some(path) = &self.file_key_management_filename {
            keys = keys.key_file(path, self.file_key_management_filekey.as_deref())?;
        }
        let keyring = self.keyring.clone();
        let key_file = self.file_key_management_filename.clone();
        // Asked last, it turns a missing key into advice.
        Ok(keys.lookup(move |id| {
            let (file, flag) = match id {
                KeyId::MySql(_) => (&keyring, "--keyring"),
                _ => (&key_file, "--file-key-management-filename"),
            };
            let advice = match file {
                Some(file) => format!("which {} lacks", file.display()),
                None => format!("so give the server's keys with {flag}"),
            };
            let cause = format!("the log is encrypted with {id}, {advice}");
            Err(Error::new(ErrorKind::Encrypted, cause))
        }))
    }
}
