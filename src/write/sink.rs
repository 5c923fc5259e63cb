//! Where a writer's bytes go.

use std::fs::{File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::event::{EventFlags, RawHeader};
use crate::read::MAGIC;
use crate::{Error, Result};

/// The output of a [`Writer`](super::Writer): any [`io::Write`], or [`LogFiles`].
pub trait Sink: sealed::Output {}

pub(super) mod sealed {
    use std::io;

    pub trait Output {
        fn append(&mut self, bytes: &[u8]) -> io::Result<()>;

        /// Ends the current file. Appending to a series after this starts its next one.
        fn close(&mut self) -> io::Result<()>;

        fn flush_output(&mut self) -> io::Result<()>;

        /// The series of files, if it is one.
        fn series(&self) -> Option<&super::LogFiles> {
            None
        }
    }
}

impl<W: Write> Sink for W {}

impl<W: Write> sealed::Output for W {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes)
    }

    fn close(&mut self) -> io::Result<()> {
        self.flush()
    }

    fn flush_output(&mut self) -> io::Result<()> {
        self.flush()
    }
}

/// Numbered logs and their index file, as a server keeps them.
///
/// A writer moves to the next file after the transaction that fills one. A file has the in-use flag
/// until it is closed, which also syncs it.
#[derive(Debug)]
pub struct LogFiles {
    folder: PathBuf,
    base_name: String,
    pub(super) max_size: u64,
    index: File,
    paths: Vec<PathBuf>,
    current: Option<File>,
}

impl Sink for LogFiles {}

impl LogFiles {
    /// Starts `base_name.index` in a folder that exists, for logs from `base_name.000001` on.
    ///
    /// # Errors
    /// If the index exists or cannot be created. No file is ever overwritten.
    pub fn create(folder: impl AsRef<Path>, base_name: &str) -> Result<Self> {
        if base_name.is_empty() || base_name.contains(['/', '\\', '\n', '\r']) {
            return Err(Error::invalid(format!("{base_name:?} is not a plain file name")));
        }
        let folder = folder.as_ref().to_owned();
        let index = create_new(&folder.join(format!("{base_name}.index")))?;
        Ok(Self {
            folder,
            base_name: base_name.into(),
            max_size: 1 << 30,
            index,
            paths: Vec::new(),
            current: None,
        })
    }

    /// Sets the size at which a file is full: the server's `max_binlog_size`. The default is 1 GiB.
    #[must_use]
    pub fn with_max_size(self, max_size: u64) -> Self {
        Self { max_size, ..self }
    }

    /// The logs so far, in order.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    pub(super) fn next_name(&self) -> String {
        format!("{}.{:06}", self.base_name, self.paths.len() + 1)
    }
}

fn create_new(path: &Path) -> io::Result<File> {
    let file = OpenOptions::new().write(true).create_new(true).open(path);
    file.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}

impl sealed::Output for LogFiles {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = match &mut self.current {
            Some(file) => file,
            None => {
                let name = self.next_name();
                let file = create_new(&self.folder.join(&name))?;
                self.index.write_all(format!("./{name}\n").as_bytes())?;
                self.paths.push(self.folder.join(name));
                self.current.insert(file)
            }
        };
        file.write_all(bytes)
    }

    fn close(&mut self) -> io::Result<()> {
        if let Some(mut file) = self.current.take() {
            // The format description had no flag but in-use.
            file.seek(SeekFrom::Start((MAGIC.len() + RawHeader::FLAGS_AT) as u64))?;
            file.write_all(&EventFlags::default().0.to_le_bytes())?;
            file.sync_all()?;
        }
        self.index.sync_all()
    }

    fn flush_output(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn series(&self) -> Option<&LogFiles> {
        Some(self)
    }
}
