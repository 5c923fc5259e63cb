//! Copying a source's logs from its stream.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use super::Received;
use crate::log_set::{Numbered, base_name, name_of};
use crate::read::MAGIC;
use crate::{Decoder, Error, ErrorKind, Reader, Result, Wrappers};

/// Keeps a folder of logs with the source's names, bytes and offsets.
///
/// The stream has to start at the start of a log or at the [`end`](Self::end) of the backup, and
/// to skip nothing, so ask by position and not by GTID.
#[derive(Debug)]
pub struct Backup {
    folder: PathBuf,
    current: Option<LogCopy>,
}

#[derive(Debug)]
struct LogCopy {
    name: String,
    out: BufWriter<File>,
    size: u64,
}

impl Backup {
    /// Opens a folder for one server's logs, and makes it if need be. If its last log ends inside
    /// an event, as after a crash, that part is cut off.
    ///
    /// # Errors
    /// If the folder cannot be used, holds logs of two names, or its last log is damaged.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        fs::create_dir_all(folder)?;
        let mut names = Vec::new();
        for entry in fs::read_dir(folder)? {
            names.push(name_of(&entry?.path()).into_owned());
        }
        let logs =
            Vec::from_iter(names.iter().filter_map(|name| Some((Numbered::of(name)?, name))));
        if logs.windows(2).any(|pair| pair[0].0.stem != pair[1].0.stem) {
            return Err(Error::invalid("the folder holds logs of more than one name"));
        }
        let last = logs.into_iter().max_by_key(|(log, _)| log.number);
        let current = last.map(|(_, name)| LogCopy::reopen(folder, name)).transpose()?;
        Ok(Self { folder: folder.into(), current })
    }

    /// The log and the offset to [ask for](super::Request::at), unless the backup is empty.
    pub fn end(&self) -> Option<(&str, u64)> {
        self.current.as_ref().map(|copy| (&*copy.name, copy.size))
    }

    /// Appends an event to its log, unless it is in none. No other file is ever written over.
    ///
    /// # Errors
    /// [`ErrorKind::Gap`] if it does not start where its log's copy ends. After an I/O error, open
    /// the backup again.
    pub fn write(&mut self, received: &Received<'_>) -> Result<()> {
        let (name, Some(offset)) = (base_name(received.file()), received.offset()) else {
            return Ok(());
        };
        let size = self.end().filter(|&(last, _)| last == name).map(|(_, size)| size);
        let expected = size.unwrap_or(MAGIC.len() as u64);
        if offset != expected {
            let cause = format!("the copy of {name} needs the event at {expected} next");
            return Err(Error::new(ErrorKind::Gap, cause).at(offset));
        }
        let copy = match &mut self.current {
            Some(copy) if size.is_some() => copy,
            current => {
                current.iter_mut().try_for_each(LogCopy::sync)?;
                current.insert(LogCopy::create(&self.folder, name)?)
            }
        };
        copy.out.write_all(received.bytes())?;
        copy.size += received.bytes().len() as u64;
        Ok(())
    }

    /// Makes all that was written durable.
    ///
    /// # Errors
    /// If writing fails.
    pub fn sync(&mut self) -> Result<()> {
        self.current.iter_mut().try_for_each(LogCopy::sync)
    }
}

impl LogCopy {
    /// The name comes from the server, so it must not be able to mean any other place.
    fn create(folder: &Path, name: &str) -> Result<Self> {
        if Numbered::of(name).is_none() || name.contains(':') {
            return Err(Error::malformed(format!("{name:?} is not the name of a log")));
        }
        let file = File::create_new(folder.join(name)).map_err(|error| {
            std::io::Error::new(error.kind(), format!("the copy of {name}: {error}"))
        })?;
        #[cfg(unix)]
        File::open(folder)?.sync_all()?;
        Self::append(name, file, 0)
    }

    fn reopen(folder: &Path, name: &str) -> Result<Self> {
        let path = folder.join(name);
        let decoder = Decoder::new().with_wrappers(Wrappers::Keep);
        let mut reader = Reader::open(&path)?.with_decoder(decoder);
        loop {
            match reader.advance() {
                Ok(true) => {}
                Err(error) if error.kind() != ErrorKind::Truncated => return Err(error),
                _ => break,
            }
        }
        File::options().write(true).open(&path)?.set_len(reader.offset())?;
        Self::append(name, File::options().append(true).open(&path)?, reader.offset())
    }

    fn append(name: &str, file: File, size: u64) -> Result<Self> {
        let mut out = BufWriter::new(file);
        if size == 0 {
            out.write_all(MAGIC)?;
        }
        Ok(Self { name: name.into(), out, size: size.max(MAGIC.len() as u64) })
    }

    fn sync(&mut self) -> Result<()> {
        self.out.flush()?;
        Ok(self.out.get_ref().sync_data()?)
    }
}
