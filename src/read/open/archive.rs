//! Unpacking gzip and zstd archives.

use std::io::{self, Read};
use std::mem;

use super::Stored;
use crate::read::magic::Archive;
use crate::{Error, Result};

/// A file's bytes, or those that it expands to if it is an archive.
pub(super) struct Unpacked<R> {
    state: State<R>,
    expanded: u64,
    max_expanded_size: u64,
}

enum State<R> {
    /// No byte has come yet.
    Unknown(Stored<R>),
    Plain(Stored<R>),
    #[cfg(feature = "zlib")]
    Gzip(Box<flate2::read::MultiGzDecoder<Stored<R>>>),
    #[cfg(feature = "zstd")]
    Zstd(Box<zstd::Decoder<'static, io::BufReader<Stored<R>>>>),
    /// A decompressor that is asked again may give wrong bytes, or a clean end.
    Failed(Error),
}

impl<R: Read> Unpacked<R> {
    pub(super) fn new(input: Stored<R>, max_expanded_size: u64) -> Self {
        Self { state: State::Unknown(input), expanded: 0, max_expanded_size }
    }

    pub(super) fn stored(&mut self) -> Option<&mut Stored<R>> {
        match &mut self.state {
            State::Unknown(input) | State::Plain(input) => Some(input),
            _ => None,
        }
    }

    fn recognise(&mut self) -> io::Result<()> {
        let State::Unknown(input) = &mut self.state else { return Ok(()) };
        let start = input.peek()?;
        if start.is_empty() {
            return Ok(());
        }
        let archive = Archive::of(start);
        let interrupted = State::Failed(Error::invalid("opening the archive was interrupted"));
        if let State::Unknown(input) = mem::replace(&mut self.state, interrupted) {
            self.state = State::new(archive, input).unwrap_or_else(State::Failed);
        }
        Ok(())
    }

    fn count(&mut self, archive: Archive, read: io::Result<usize>) -> io::Result<usize> {
        let error = match read {
            Ok(length) => {
                self.expanded += length as u64;
                if self.expanded <= self.max_expanded_size {
                    return Ok(length);
                }
                let most = self.max_expanded_size;
                Error::limit(format!("the archive expands past max_expanded_size ({most})"))
            }
            // The input itself failed, and may yet go on.
            Err(error) if is_of_input(&error) => return Err(error),
            Err(error) => {
                let cause = format!("the {} archive {}: {error}", archive.name(), fault(&error));
                io::Error::new(error.kind(), cause).into()
            }
        };
        self.state = State::Failed(error.clone());
        Err(error.into())
    }
}

fn fault(error: &io::Error) -> &'static str {
    if error.kind() == io::ErrorKind::UnexpectedEof {
        return "is cut short";
    }
    // The zstd crate gives its errors only as text.
    if error.to_string().contains("requires too much memory") {
        return "has a window past 128 MiB, so pipe it in from zstd -d --long=31";
    }
    "is damaged"
}

fn is_of_input(error: &io::Error) -> bool {
    error.raw_os_error().is_some()
        || matches!(error.kind(), io::ErrorKind::Interrupted | io::ErrorKind::WouldBlock)
}

impl<R: Read> State<R> {
    fn new(archive: Option<Archive>, input: Stored<R>) -> Result<Self> {
        match archive {
            None => Ok(Self::Plain(input)),
            #[cfg(feature = "zlib")]
            Some(Archive::Gzip) => Ok(Self::Gzip(flate2::read::MultiGzDecoder::new(input).into())),
            #[cfg(not(feature = "zlib"))]
            Some(Archive::Gzip) => Err(Error::feature_disabled("a gzip archive", "zlib")),
            #[cfg(feature = "zstd")]
            Some(Archive::Zstd) => Ok(Self::Zstd(zstd::Decoder::new(input)?.into())),
            #[cfg(not(feature = "zstd"))]
            Some(Archive::Zstd) => Err(Error::feature_disabled("a zstd archive", "zstd")),
        }
    }
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.recognise()?;
        let (archive, read) = match &mut self.state {
            State::Unknown(_) => (None, Ok(0)),
            State::Plain(input) => (None, input.read(out)),
            #[cfg(feature = "zlib")]
            State::Gzip(decoder) => (Some(Archive::Gzip), decoder.read(out)),
            #[cfg(feature = "zstd")]
            State::Zstd(decoder) => (Some(Archive::Zstd), decoder.read(out)),
            State::Failed(error) => (None, Err(error.clone().into())),
        };
        match archive {
            Some(archive) => self.count(archive, read),
            None => read,
        }
    }
}
