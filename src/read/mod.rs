//! Reading a log from memory or from an [`io::Read`](std::io::Read).

mod chunks;
#[cfg(feature = "encryption")]
mod encryption;
mod identity;
mod magic;
mod open;
mod salvage;
mod source;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

pub use chunks::Chunks;
#[cfg(feature = "encryption")]
pub use encryption::{AesKey, KeyId, Keys};
pub(crate) use identity::{LogId, replaced};
#[cfg(feature = "client")]
pub(crate) use magic::ENCRYPTION_HEADER_LEN;
pub(crate) use magic::{Archive, MAGIC, has_magic};
pub(crate) use open::{FileState, LogReader};
pub use open::{Opener, Plain};
pub use salvage::{Salvage, Skipped};
pub use source::{Owned, Slice, Source, Stream};

use crate::decode::truncated;
use crate::event::{Event, HEADER_LEN, RawHeader};
use crate::{Decoder, Error, Result, Warning};

/// Reads the events of one log.
///
/// [`next_event`](Self::next_event) lends each event and does not allocate. As an `Iterator`, a
/// reader gives owned events, and ends after the first error.
///
/// After [`ErrorKind::Truncated`](crate::ErrorKind::Truncated) or a clean end, reading again picks
/// up whatever has been appended since. Damage that hides where the next event starts gives the
/// same error on every call.
///
/// ```
/// use binlog_codec::Reader;
///
/// let mut reader = Reader::open("tests/corpus/mysql-8.4/basic/binlog.000001")?;
/// let mut found = Vec::new();
/// while let Some(event) = reader.next_event()? {
///     if let Some(rows) = event.rows()? {
///         found.push(format!("{} {}", rows.operation(), rows.table()));
///     }
/// }
/// assert_eq!(found, ["insert corpus.t", "insert corpus.t", "update corpus.t", "delete corpus.t"]);
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Debug)]
pub struct Reader<S> {
    source: S,
    decoder: Decoder,
    /// Where the source's unconsumed bytes start. The current event is among them.
    offset: u64,
    /// The size of the current event, or 0 between events.
    size: usize,
    /// Where the source's first byte is in the log.
    base: u64,
    iterator_failed: bool,
    /// The start of another log is the end of this one, and not damage.
    ends_at_join: bool,
}

impl<'a> Reader<Slice<'a>> {
    /// Reads a log in memory, without copying it.
    pub fn from_slice(log: &'a [u8]) -> Self {
        Self::with_source(Slice { whole: log, rest: log })
    }

    /// Goes on at the event that starts at `offset`, under the format in force.
    ///
    /// # Errors
    /// If the log's first event cannot be read, or the offset is outside the input.
    pub fn seek(&mut self, offset: u64) -> Result<()> {
        let skip = self.before_seek(offset)?;
        let rest = usize::try_from(skip).ok().and_then(|skip| self.source.whole.get(skip..));
        self.source.rest = rest.ok_or_else(|| outside(offset))?;
        self.after_seek(offset);
        Ok(())
    }
}

impl Reader<Stream<File>> {
    /// Opens a plain log. An [`Opener`] also opens archives and encrypted logs.
    ///
    /// # Errors
    /// If it cannot be opened.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::new(File::open(path)?))
    }
}

impl<R: Read> Reader<Stream<R>> {
    /// Reads a log from its start. It does its own buffering.
    pub fn new(input: R) -> Self {
        Self::with_source(Stream { inner: input, window: Default::default(), has_failed: false })
    }

    /// The input, which has been read ahead.
    pub fn get_mut(&mut self) -> &mut R {
        &mut self.source.inner
    }

    /// Goes on at the event that starts at `offset`, under the format in force.
    ///
    /// # Errors
    /// If the log's first event cannot be read, or the offset is outside the input.
    pub fn seek(&mut self, offset: u64) -> Result<()>
    where
        R: Seek,
    {
        let skip = self.before_seek(offset)?;
        let Stream { inner, window, .. } = &mut self.source;
        let here = inner.stream_position()?;
        if skip > inner.seek(SeekFrom::End(0))? {
            inner.seek(SeekFrom::Start(here))?;
            return Err(outside(offset));
        }
        inner.seek(SeekFrom::Start(skip))?;
        window.clear();
        self.after_seek(offset);
        Ok(())
    }
}

fn outside(offset: u64) -> Error {
    Error::invalid("the position is outside the log").at(offset)
}

impl<S: Source> Reader<S> {
    fn with_source(source: S) -> Self {
        Self {
            source,
            decoder: Decoder::new(),
            offset: 0,
            size: 0,
            base: 0,
            iterator_failed: false,
            ends_at_join: false,
        }
    }

    /// Uses this decoder, with its schema and settings.
    #[must_use]
    pub fn with_decoder(mut self, decoder: Decoder) -> Self {
        self.pass_event();
        self.decoder = decoder;
        self.decoder.leave_event();
        self
    }

    /// Takes the input to be the part of a log from the event at `offset` on. The decoder then
    /// needs [a format](Decoder::with_format).
    #[must_use]
    pub fn with_offset(self, offset: u64) -> Self {
        Self { offset, base: offset, ..self }
    }

    /// The decoder.
    pub fn decoder(&self) -> &Decoder {
        &self.decoder
    }

    /// The decoder, for the next file of a relay log: table maps carry over.
    pub fn into_decoder(self) -> Decoder {
        self.decoder
    }

    /// Takes [the decoder's warnings](Decoder::take_warnings) so far.
    #[inline]
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        self.decoder.take_warnings()
    }

    pub(crate) fn decoder_mut(&mut self) -> &mut Decoder {
        &mut self.decoder
    }

    /// Moves to the next event inside the current one, if there is one. After false, the reader is
    /// between stored events.
    pub(crate) fn advance_inside(&mut self) -> Result<bool> {
        let is_inside = self.decoder.step(&self.source.bytes()[..self.size])?;
        if !is_inside {
            self.pass_event();
        }
        Ok(is_inside)
    }

    /// Where the current event starts, or else the next one.
    #[inline(always)]
    pub(crate) fn event_offset(&self) -> u64 {
        self.offset
    }

    /// Where the current event ends, and so the next one starts.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.offset.saturating_add(self.size as u64)
    }

    /// The next event, or `None` at the end of the log.
    ///
    /// # Errors
    /// If the input is not a log, is damaged or cut short, or cannot be read.
    #[inline(always)]
    pub fn next_event(&mut self) -> Result<Option<Event<'_>>> {
        if self.advance()? { self.event().map(Some) } else { Ok(None) }
    }

    /// Moves to the next event and verifies its checksum, or returns false at the end of the log.
    ///
    /// With [`event`](Self::event) it does what [`next_event`](Self::next_event) does, and lets a
    /// loop look at an event before it decides to return it.
    ///
    /// # Errors
    /// As `next_event`.
    // Inlined beside `event`, it makes a loop over small events a third slower.
    #[inline(never)]
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            if self.decoder.step(&self.source.bytes()[..self.size])? {
                return Ok(true);
            }
            self.pass_event();
            let bytes = self.source.bytes();
            let size = match RawHeader::of(bytes)
                .filter(|header| self.offset != 0 && !has_magic(header.0))
                .map(|header| self.decoder.size_of(header))
            {
                Some(Ok(size)) if size <= bytes.len() => size,
                _ => match self.await_event().map_err(|error| error.at(self.offset))? {
                    Some(size) => size,
                    None => return Ok(false),
                },
            };
            let ready = self.decoder.load(&self.source.bytes()[..size], self.offset)?;
            self.size = size;
            if ready {
                return Ok(true);
            }
        }
    }

    /// The event that [`advance`](Self::advance) moved to.
    ///
    /// # Errors
    /// If its body is damaged, or the reader is not at an event.
    #[inline(always)]
    pub fn event(&self) -> Result<Event<'_>> {
        match self.stored() {
            [] => Err(Error::invalid("the reader is not at an event")),
            stored => self.decoder.event(stored),
        }
    }

    /// The current event's bytes in the log, with its header and checksum. Inside a compressed
    /// event they are that one's.
    #[inline(always)]
    pub fn stored(&self) -> &[u8] {
        &self.source.bytes()[..self.size]
    }

    #[inline(always)]
    fn pass_event(&mut self) {
        self.source.consume(self.size);
        self.offset = self.offset();
        self.size = 0;
    }

    /// Goes back to before the current event.
    pub(crate) fn unread_event(&mut self) {
        self.decoder.leave_event();
        self.size = 0;
    }

    /// The next `length` bytes, or as many as there are, without moving on.
    pub(crate) fn peek(&mut self, length: usize) -> Result<&[u8]> {
        self.source.fill(length)?;
        let bytes = self.source.bytes();
        Ok(&bytes[..length.min(bytes.len())])
    }

    /// The size in the next event's header, or that of a header.
    fn claimed_size(&self) -> usize {
        let claimed = RawHeader::of(self.source.bytes()).map_or(0, |header| header.size());
        HEADER_LEN.max(claimed as usize)
    }

    fn is_at_join(&mut self) -> bool {
        self.ends_at_join
            && self.offset > MAGIC.len() as u64
            && has_magic(self.source.bytes())
            && self.peek(magic::SIGNATURE_LEN).is_ok_and(magic::starts_log)
    }

    /// Reads until the next event is whole, and returns its size.
    #[inline(never)]
    fn await_event(&mut self) -> Result<Option<usize>> {
        if self.offset == 0 {
            self.source.fill(MAGIC.len())?;
            if !self.source.bytes().starts_with(MAGIC) {
                return Err(magic::refusal(self.source.bytes()));
            }
            self.size = MAGIC.len();
            self.pass_event();
        }
        self.source.fill(HEADER_LEN)?;
        if self.is_at_join() {
            return Ok(None);
        }
        let size = match RawHeader::of(self.source.bytes()) {
            Some(header) => self.decoder.size_of(header)?,
            // A log is not whole without its first event.
            None if self.source.bytes().is_empty() && self.offset > MAGIC.len() as u64 => {
                return Ok(None);
            }
            None => return Err(truncated(self.source.bytes().len(), HEADER_LEN)),
        };
        self.source.fill(size)?;
        match self.source.bytes().len() {
            present if present < size => Err(truncated(present, size)),
            _ => Ok(Some(size)),
        }
    }

    /// Learns the format if need be, and returns how many bytes of the source come before `offset`.
    fn before_seek(&mut self, offset: u64) -> Result<u64> {
        if self.decoder.format().is_none() {
            self.advance()?;
        }
        offset.checked_sub(self.base).ok_or_else(|| outside(offset))
    }

    fn after_seek(&mut self, offset: u64) {
        self.decoder.interrupt();
        self.offset = offset;
        self.size = 0;
        self.iterator_failed = false;
    }
}

impl<S: Source> Iterator for Reader<S> {
    type Item = Result<Event<'static>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.iterator_failed {
            return None;
        }
        let next = self.next_event().map(|event| event.map(Event::into_owned));
        self.iterator_failed = next.is_err();
        next.transpose()
    }
}
