//! Expanding a compressed transaction, one event at a time.

use std::ops::Range;

use crate::event::{EventType, HEADER_LEN, PayloadCompression, RawHeader, TransactionPayloadEvent};
use crate::window::Window;
use crate::{Error, Limits, Result};

#[derive(Debug, Default)]
pub(super) struct Payload {
    window: Window,
    /// The size of the event at the window's start.
    current: usize,
    /// What is left of the payload, as a range of its event's bytes.
    unread: Range<usize>,
    compressed: bool,
    zstd: Zstd,
    stated_size: Option<u64>,
    expanded: u64,
}

impl Payload {
    /// `event` is the wrapper without its checksum.
    pub(super) fn open(&mut self, event: &[u8], limits: &Limits) -> Result<()> {
        let (trailing, body) = TransactionPayloadEvent::parse(&event[HEADER_LEN..])?;
        self.compressed = match body.compression {
            PayloadCompression::ZSTD => self.zstd.reset().map(|()| true)?,
            PayloadCompression::NONE => false,
            other => {
                return Err(Error::unsupported(format!(
                    "compression algorithm {} is unknown",
                    other.0
                )));
            }
        };
        if !trailing.is_empty() {
            return Err(Error::malformed("the payload is shorter than its event"));
        }
        check_expanded(body.uncompressed_size.unwrap_or(0), limits)?;
        self.window.clear();
        self.unread = event.len() - body.payload.len()..event.len();
        (self.current, self.expanded, self.stated_size) = (0, 0, body.uncompressed_size);
        Ok(())
    }

    pub(super) fn event(&self) -> &[u8] {
        &self.window.bytes()[..self.current]
    }

    /// Moves to the next event inside, if there is one.
    pub(super) fn advance(&mut self, wrapper: &[u8], limits: &Limits) -> Result<bool> {
        self.window.consume(std::mem::take(&mut self.current));
        self.fill(HEADER_LEN, wrapper)?;
        let cut_short = || Error::malformed("the payload ends inside an event");
        let Some(header) = RawHeader::of(self.window.bytes()) else {
            return match self.stated_size {
                _ if !self.window.bytes().is_empty() => Err(cut_short()),
                Some(size) if size != self.expanded => Err(not_as_stated()),
                _ => Ok(false),
            };
        };
        let (kind, size) = (header.event_type(), super::checked_size(header, 0, limits)?);
        if matches!(kind, EventType::TRANSACTION_PAYLOAD | EventType::FORMAT_DESCRIPTION)
            || kind.uncompressed().is_some()
        {
            return Err(Error::malformed(format!(
                "a payload cannot hold an event of type {}",
                kind.0
            )));
        }
        self.expanded += size as u64;
        check_expanded(self.expanded, limits)?;
        if self.stated_size.is_some_and(|stated| self.expanded > stated) {
            return Err(not_as_stated());
        }
        self.fill(size, wrapper)?;
        if self.window.bytes().len() < size {
            return Err(cut_short());
        }
        self.current = size;
        Ok(true)
    }

    fn fill(&mut self, wanted: usize, wrapper: &[u8]) -> Result<()> {
        let mut input = &wrapper[self.unread.clone()];
        let filled = self.window.fill(wanted, |out| match self.compressed {
            true => self.zstd.read(&mut input, out),
            false => Ok(std::io::Read::read(&mut input, out)?),
        });
        self.unread.start = self.unread.end - input.len();
        filled
    }
}

fn not_as_stated() -> Error {
    Error::malformed("the payload does not expand to its stated size")
}

fn check_expanded(size: u64, limits: &Limits) -> Result<()> {
    if size > limits.max_expanded_size {
        let limit = limits.max_expanded_size;
        return Err(Error::limit(format!("the payload expands past max_expanded_size ({limit})")));
    }
    Ok(())
}

/// A decompressor that is kept from one payload to the next.
#[derive(Default)]
struct Zstd {
    #[cfg(feature = "zstd")]
    context: Option<zstd::stream::raw::Decoder<'static>>,
    #[cfg(feature = "zstd")]
    inside_frame: bool,
}

#[cfg(feature = "zstd")]
impl Zstd {
    fn reset(&mut self) -> Result<()> {
        use zstd::stream::raw::{Decoder, Operation};
        self.inside_frame = false;
        match &mut self.context {
            Some(context) => context.reinit()?,
            None => self.context = Some(Decoder::new()?),
        }
        Ok(())
    }

    /// Returns 0 only at the end of the input.
    fn read(&mut self, input: &mut &[u8], out: &mut [u8]) -> Result<usize> {
        use zstd::stream::raw::Operation;
        while let Some(context) =
            self.context.as_mut().filter(|_| self.inside_frame || !input.is_empty())
        {
            let status = context.run_on_buffers(input, out);
            let status = status
                .map_err(|error| Error::malformed(format!("the payload is damaged: {error}")))?;
            *input = &input[status.bytes_read..];
            self.inside_frame = status.remaining != 0;
            match (status.bytes_read, status.bytes_written) {
                (0, 0) if self.inside_frame => {
                    return Err(Error::malformed("the compressed payload is cut short"));
                }
                (_, 0) => {}
                (_, written) => return Ok(written),
            }
        }
        Ok(0)
    }
}

#[cfg(not(feature = "zstd"))]
impl Zstd {
    fn reset(&mut self) -> Result<()> {
        Err(Error::feature_disabled("a compressed transaction", "zstd"))
    }

    fn read(&mut self, _: &mut &[u8], _: &mut [u8]) -> Result<usize> {
        self.reset().map(|()| 0)
    }
}

impl std::fmt::Debug for Zstd {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Zstd")
    }
}
