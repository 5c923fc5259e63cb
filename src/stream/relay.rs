//! Writing a stream as a replica does.

use std::io::Write;

use super::Received;
use crate::event::{Checksum, EventFlags, EventType, FormatDescriptionEvent, RawHeader};
use crate::read::MAGIC;
use crate::{Encoder, Event, Result, Server};

/// Writes one relay log: all that a stream holds but its heartbeats, after a format description of
/// its own. The stream may start anywhere, skip transactions, and go on over new connections.
#[derive(Debug)]
pub struct RelayWriter<W> {
    out: W,
    /// It has the format that a reader of the log would have.
    encoder: Encoder,
}

impl<W: Write> RelayWriter<W> {
    /// Starts the log as this replica would. It does no buffering.
    ///
    /// # Errors
    /// If writing fails.
    pub fn new(mut out: W, replica: Server, server_id: u32) -> Result<Self> {
        let checksum = if replica.knows_checksums() { Checksum::CRC32 } else { Checksum::NONE };
        let description = FormatDescriptionEvent::new(replica, checksum);
        let mut encoder = Encoder::new(description.format()?);
        let mut event = Event::new(description);
        (event.header.server_id, event.header.flags) = (server_id, EventFlags::RELAY_LOG);
        let mut bytes = MAGIC.to_vec();
        encoder.encode(&event, &mut bytes)?;
        event.header.log_pos = bytes.len() as u32;
        bytes.truncate(MAGIC.len());
        encoder.encode(&event, &mut bytes)?;
        out.write_all(&bytes)?;
        Ok(Self { out, encoder })
    }

    /// Appends an event.
    ///
    /// # Errors
    /// If writing fails.
    pub fn write(&mut self, received: &Received<'_>) -> Result<()> {
        let Some(raw) = RawHeader::of(received.bytes()) else { return Ok(()) };
        match (raw.event_type(), &received.made_up_rotate) {
            (EventType::HEARTBEAT | EventType::HEARTBEAT_V2, _) => {}
            // Whether it came with a checksum depended on the connection, not on this log.
            (_, Some(rotate)) => {
                let mut bytes = Vec::new();
                let event = Event { header: raw.header(), ..Event::new(rotate.clone()) };
                self.encoder.encode(&event, &mut bytes)?;
                self.out.write_all(&bytes)?;
            }
            _ => {
                self.out.write_all(received.bytes())?;
                received.format.into_iter().for_each(|format| self.encoder = Encoder::new(format));
            }
        }
        Ok(())
    }

    /// The output, to flush or sync.
    pub fn get_mut(&mut self) -> &mut W {
        &mut self.out
    }

    /// Ends the log and returns the output.
    pub fn into_inner(self) -> W {
        self.out
    }
}
