//! Keys, and where they come from.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{fmt, thread};

use zeroize::Zeroizing;

use super::{key_file, keyring};
use crate::{Error, ErrorKind, Result};

/// Far more than any server's file of keys.
const LARGEST_FILE: u64 = 64 << 20;

/// An AES key. It is wiped when it is dropped, and never printed.
#[derive(Clone)]
pub struct AesKey(Zeroizing<Vec<u8>>);

impl AesKey {
    /// A copy of these bytes.
    ///
    /// # Errors
    /// Unless there are 16, 24 or 32.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        if ![16, 24, 32].contains(&bytes.len()) {
            return Err(Error::invalid(format!("a key of {} bytes is no AES key", bytes.len())));
        }
        Ok(Self(bytes.to_vec().into()))
    }

    /// `None` unless the digits spell an AES key.
    pub(super) fn from_hex(digits: &[u8]) -> Option<Self> {
        let mut bytes = Zeroizing::new([0; 32]);
        let bytes = bytes.get_mut(..digits.len() / 2)?;
        hex::decode_to_slice(digits, bytes).ok()?;
        Self::new(bytes).ok()
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for AesKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AesKey").finish_non_exhaustive()
    }
}

/// The key that a log asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KeyId<'a> {
    /// A master key of 32 bytes in MySQL's keyring: `MySQLReplicationKey_<server uuid>_<number>`.
    MySql(&'a str),
    /// A key of MariaDB's key management plugin.
    MariaDb {
        /// 1, for a log.
        id: u32,
        /// 1, unless the plugin rotates keys.
        version: u32,
    },
}

impl KeyId<'_> {
    pub(super) fn wrong(self) -> Error {
        let cause = format!("the log is encrypted, and the {self} that was given is the wrong one");
        Error::new(ErrorKind::Encrypted, cause)
    }
}

impl fmt::Display for KeyId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MySql(id) => write!(f, "MySQL key {id:?}"),
            Self::MariaDb { id, version } => write!(f, "MariaDB key {id} (version {version})"),
        }
    }
}

type Lookup = dyn Fn(KeyId<'_>) -> Result<Option<AesKey>> + Send + Sync;

/// Where to find the keys of encrypted logs. The sources are asked in the order they were added.
///
/// ```
/// use binlog_codec::log_set::LogSet;
/// use binlog_codec::read::Keys;
///
/// let folder = std::path::Path::new("tests/corpus/mysql-8.0/encrypted");
/// let keys = Keys::new().keyring(folder.join("test-keyring"))?;
/// let mut logs = LogSet::open([folder.join("binlog.000001")])?.with_keys(keys);
/// let mut count = 0;
/// while let Some(event) = logs.next_event()? {
///     count += event.rows()?.map_or(Ok(0), |rows| rows.validate())?;
/// }
/// assert_eq!(count, 6);
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Keys {
    sources: Vec<Arc<Lookup>>,
}

impl Keys {
    /// No keys.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the file of MySQL's `keyring_file` plugin, or the JSON of `component_keyring_file`.
    ///
    /// It is read again when a log asks for a key that it lacked, as after
    /// `ALTER INSTANCE ROTATE BINLOG MASTER KEY`.
    ///
    /// # Errors
    /// If it cannot be read, or is neither.
    pub fn keyring(self, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let known = Mutex::new(load(&path, keyring::parse)?);
        Ok(self.lookup(move |id| {
            let KeyId::MySql(id) = id else { return Ok(None) };
            let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
            // A pipe can be read only once.
            if !known.contains_key(id) && path.is_file() {
                known.extend(reload_keyring(&path)?);
            }
            Ok(known.get(id).cloned())
        }))
    }

    /// Adds the file of MariaDB's `file_key_management` plugin. If it is encrypted, `filekey` is
    /// the value of `file_key_management_filekey`: the password, or `FILE:` and a path to it.
    ///
    /// # Errors
    /// If it cannot be read, or the password is missing or wrong.
    pub fn key_file(self, path: impl AsRef<Path>, filekey: Option<&str>) -> Result<Self> {
        let password = filekey.map(read_password).transpose()?;
        let password = password.as_ref().map(|password| password.as_slice());
        let known = load(path.as_ref(), |bytes| key_file::parse(bytes, password))?;
        Ok(self.lookup(move |id| match id {
            KeyId::MariaDb { id, version } => Ok(known.get(&(id, version)).cloned()),
            _ => Ok(None),
        }))
    }

    /// Adds a function that finds keys elsewhere, such as in a vault. It is called once for each
    /// time that an encrypted log is opened, and gives `None` for a key that it lacks.
    ///
    /// ```
    /// use binlog_codec::read::{AesKey, KeyId, Keys};
    /// # fn fetch_from_vault(_: &str) -> std::io::Result<Vec<u8>> { Ok(vec![0; 32]) }
    ///
    /// let keys = Keys::new().lookup(|id| match id {
    ///     KeyId::MySql(name) => AesKey::new(&fetch_from_vault(name)?).map(Some),
    ///     _ => Ok(None),
    /// });
    /// ```
    #[must_use]
    pub fn lookup(
        mut self,
        find: impl Fn(KeyId<'_>) -> Result<Option<AesKey>> + Send + Sync + 'static,
    ) -> Self {
        self.sources.push(Arc::new(find));
        self
    }

    pub(super) fn get(&self, id: KeyId<'_>) -> Result<AesKey> {
        for find in &self.sources {
            if let Some(key) = find(id)? {
                return Ok(key);
            }
        }
        let fault = if self.sources.is_empty() { "no key was given" } else { "the keys lack it" };
        Err(Error::new(
            ErrorKind::Encrypted,
            format!("the log is encrypted with {id}, and {fault}"),
        ))
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keys").field("sources", &self.sources.len()).finish()
    }
}

/// The server writes its keyring in place, several times over just as it starts a log with a new
/// key. So a keyring that was sound before gets a moment to become so again.
fn reload_keyring(path: &Path) -> Result<HashMap<String, AesKey>> {
    for _ in 0..10 {
        match load(path, keyring::parse) {
            Ok(keys) => return Ok(keys),
            Err(_) => thread::sleep(Duration::from_millis(20)),
        }
    }
    load(path, keyring::parse)
}

fn read_password(filekey: &str) -> Result<Zeroizing<Vec<u8>>> {
    let Some(path) = filekey.strip_prefix("FILE:") else {
        return Ok(filekey.as_bytes().to_vec().into());
    };
    load(&PathBuf::from(path), |mut text| {
        while let [rest @ .., b'\r' | b'\n'] = text {
            text = rest;
        }
        Ok(text.to_vec().into())
    })
}

/// Reads a file of secrets, and wipes the copy. An error names the file.
fn load<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let read = || {
        let file = File::open(path)?;
        // A vector that grew would leave copies behind.
        let size = file.metadata()?.len().clamp(64 << 10, LARGEST_FILE);
        let mut bytes = Zeroizing::new(Vec::with_capacity(size as usize + 1));
        if file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)? as u64 > LARGEST_FILE {
            return Err(Error::limit("it is too large to be a file of keys"));
        }
        parse(&bytes)
    };
    read().map_err(|error| Error::new(error.kind(), format!("{}: {error}", path.display())))
}
