//! Decoding events whose bytes the caller hands in.

use super::Decoder;
use crate::event::{Event, HEADER_LEN, RawHeader};
use crate::{Error, ErrorKind, Result};

impl Decoder {
    /// Takes the bytes of one whole event, as a replication packet holds them.
    ///
    /// The result gives that event, or those inside it if it is compressed. Its offset is where the
    /// one before ended: 4 at first, or what [`set_offset`](Self::set_offset) says.
    ///
    /// # Errors
    /// If the bytes are not exactly one event, or fail their checksum.
    /// [`ErrorKind::Truncated`] leaves the decoder as it was.
    pub fn decode<'a>(&'a mut self, event: &'a [u8]) -> Result<Events<'a>> {
        let offset = self.next_offset;
        let size = RawHeader::of(event).map_or(Ok(HEADER_LEN), |header| self.size_of(header));
        let error = match size {
            Ok(size) if size == event.len() => {
                self.next_offset = offset.saturating_add(size as u64);
                let pending = self.load(event, offset)?;
                return Ok(Events { decoder: self, bytes: event, pending });
            }
            Ok(size) if size > event.len() => truncated(event.len(), size),
            Ok(size) => {
                Error::invalid(format!("{} bytes were given for an event of {size}", event.len()))
            }
            Err(error) => error,
        };
        Err(error.at(offset))
    }

    /// Sets the offset of the next event given to [`decode`](Self::decode).
    pub fn set_offset(&mut self, offset: u64) {
        self.next_offset = offset;
    }
}

#[cold]
pub(crate) fn truncated(present: usize, size: usize) -> Error {
    let whole = if present < HEADER_LEN { "header's" } else { "event's" };
    let cause =
        format!("the input is truncated: it ends after {present} of the {whole} {size} bytes");
    Error::new(ErrorKind::Truncated, cause)
}

/// The events in the bytes given to [`Decoder::decode`]: one, unless they are compressed.
#[derive(Debug)]
#[must_use = "the bytes may hold rows"]
pub struct Events<'a> {
    decoder: &'a mut Decoder,
    bytes: &'a [u8],
    /// The decoder is at an event that was not yet given out.
    pending: bool,
}

impl Events<'_> {
    /// The next event.
    ///
    /// # Errors
    /// If it is damaged.
    #[inline]
    pub fn next_event(&mut self) -> Result<Option<Event<'_>>> {
        if std::mem::take(&mut self.pending) || self.decoder.step(self.bytes)? {
            return self.decoder.event(self.bytes).map(Some);
        }
        Ok(None)
    }
}
