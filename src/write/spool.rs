//! Holding a MySQL transaction until its length is known, and compressing it.

use std::fs::File;
use std::io::{Read, Seek, Write};

use super::Sink;
use super::file::LogFile;
use crate::encode::put_content;
use crate::event::{Body, Event, Format, HEADER_LEN, Header, RawHeader};
use crate::window::Window;
use crate::{Error, Result};

/// A larger transaction goes to a temporary file.
const MEMORY_SIZE: usize = 8 << 20;

#[derive(Debug, Default)]
pub(super) struct Spool {
    /// The GTID event, while a transaction is held.
    start: Option<Event<'static>>,
    /// The events after it, without checksums. The latest are in `recent`.
    earlier: Option<File>,
    recent: Vec<u8>,
    size: u64,
    events: u64,
    last_header: Header,
}

impl Spool {
    #[inline]
    pub(super) fn is_holding(&self) -> bool {
        self.start.is_some()
    }

    pub(super) fn hold(&mut self, start: Event<'static>) {
        self.recent.clear();
        (self.start, self.earlier, self.size, self.events) = (Some(start), None, 0, 0);
    }

    #[inline]
    pub(super) fn push(&mut self, event: &Event<'_>, format: &Format) -> Result<()> {
        let start = self.recent.len();
        put_content(event, format, 0, &mut self.recent)?;
        self.size += (self.recent.len() - start) as u64;
        self.events += 1;
        self.last_header = event.header;
        if self.recent.len() >= MEMORY_SIZE {
            let earlier = self.earlier.take().map_or_else(tempfile::tempfile, Ok)?;
            self.earlier.insert(earlier).write_all(&self.recent)?;
            self.recent.clear();
        }
        Ok(())
    }

    /// Writes the transaction. One that is not `finished` keeps the length that it came with.
    pub(super) fn release<S: Sink>(
        &mut self,
        finished: bool,
        compress: bool,
        file: &mut LogFile<S>,
    ) -> Result<()> {
        let Some(mut start) = self.start.take() else { return Ok(()) };
        if finished && compress && self.release_compressed(&mut start, file)? {
            return Ok(());
        }
        if finished {
            set_length(
                &mut start,
                self.size + self.events * file.format().checksum_len() as u64,
                &file.format(),
            )?;
        }
        file.event(&start)?;
        self.for_each(|event| file.content(event))
    }

    fn for_each(&mut self, mut visit: impl FnMut(&mut [u8]) -> Result<()>) -> Result<()> {
        let size_of = |bytes: &[u8]| RawHeader::of(bytes).map(|header| header.size() as usize);
        if let Some(earlier) = &mut self.earlier {
            earlier.rewind()?;
            let mut window = Window::default();
            let mut read = |out: &mut [u8]| Ok(earlier.read(out)?);
            while let Some(size) =
                window.fill(HEADER_LEN, &mut read).map(|()| size_of(window.bytes()))?
            {
                window.fill(size, &mut read)?;
                let event = window.bytes_mut().get_mut(..size.max(HEADER_LEN));
                visit(event.ok_or_else(|| Error::malformed("a temporary file was cut short"))?)?;
                window.consume(size.max(HEADER_LEN));
            }
        }
        let mut rest = &mut self.recent[..];
        while let Some(event) = size_of(rest).and_then(|size| rest.split_off_mut(..size)) {
            visit(event)?;
        }
        Ok(())
    }

    /// Returns false if the payload would be too large for an event, as a server then does not
    /// compress either.
    #[cfg(feature = "zstd")]
    fn release_compressed<S: Sink>(
        &mut self,
        start: &mut Event<'_>,
        file: &mut LogFile<S>,
    ) -> Result<bool> {
        use crate::event::{EventFlags, EventType, PayloadCompression, TransactionPayloadEvent};
        const LARGEST_PAYLOAD: u64 = (1 << 30) - 1024;

        let mut encoder = zstd::Encoder::new(
            tempfile::SpooledTempFile::new(MEMORY_SIZE),
            zstd::DEFAULT_COMPRESSION_LEVEL,
        )?;
        encoder.set_pledged_src_size(Some(self.size))?;
        self.for_each(|event| {
            event[RawHeader::LOG_POS_AT..][..4].fill(0);
            Ok(encoder.write_all(event)?)
        })?;
        let mut payload = encoder.finish()?;
        let payload_len = payload.stream_position()?;
        if payload_len > LARGEST_PAYLOAD {
            return Ok(false);
        }
        let header = Header { flags: EventFlags::default(), ..self.last_header };
        let mut head = header.to_bytes(EventType::TRANSACTION_PAYLOAD).to_vec();
        TransactionPayloadEvent::new(PayloadCompression::ZSTD, Some(self.size), &[])
            .encode_fields(payload_len, &mut head);
        set_length(
            start,
            (head.len() + file.format().checksum_len()) as u64 + payload_len,
            &file.format(),
        )?;
        file.event(start)?;
        payload.rewind()?;
        file.streamed(&head, payload_len, payload).map(|()| true)
    }

    #[cfg(not(feature = "zstd"))]
    fn release_compressed<S: Sink>(
        &mut self,
        _: &mut Event<'_>,
        _: &mut LogFile<S>,
    ) -> Result<bool> {
        Err(Error::feature_disabled("compressing a transaction", "zstd"))
    }
}

/// The length counts the GTID event, whose own size depends on it.
fn set_length(start: &mut Event<'_>, after: u64, format: &Format) -> Result<()> {
    let (mut length, mut encoded) = (after, Vec::with_capacity(128));
    while let Body::Gtid(gtid) = &mut start.body
        && let Some(stated) = &mut gtid.transaction_length
    {
        *stated = length;
        encoded.clear();
        put_content(start, format, 0, &mut encoded)?;
        let actual = after + (encoded.len() + format.checksum_len()) as u64;
        if std::mem::replace(&mut length, actual) == actual {
            break;
        }
    }
    Ok(())
}
