//! The client protocol's packets, which carry payloads in pieces of under 16 MiB.

use std::fmt;

use crate::wire::Put;
use crate::{Error, Limits, Result};

const HEADER_LEN: usize = 4;
/// A packet of this size is followed by more of its payload, if only by an empty packet.
const FULL: usize = 0xff_ffff;
/// The status byte and semi-sync's two.
const PREFIX_LEN: usize = 3;

/// The packets that carry a payload to the server, as a new exchange.
pub fn frame(payload: &[u8]) -> Vec<u8> {
    let empty_end = payload.len().is_multiple_of(FULL).then_some(&[][..]);
    let mut out = Vec::with_capacity(HEADER_LEN + payload.len());
    for (sequence, piece) in payload.chunks(FULL).chain(empty_end).enumerate() {
        out.put_uint(piece.len() as u64, 3);
        out.put_u8(sequence as u8);
        out.put(piece);
    }
    out
}

/// Joins bytes from a connection into payloads, however they were cut on the way. The connection
/// must not use protocol compression.
pub struct Packets {
    bytes: Vec<u8>,
    /// The bytes before it were given out.
    start: usize,
    max_size: usize,
}

impl Default for Packets {
    fn default() -> Self {
        Self { bytes: Vec::new(), start: 0, max_size: 0 }.with_limits(Limits::default())
    }
}

impl Packets {
    /// For a connection that is between packets.
    pub fn new() -> Self {
        Self::default()
    }

    /// Refuses payloads that cannot hold an event within these limits.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { max_size: (limits.max_event_size as usize).saturating_add(PREFIX_LEN), ..self }
    }

    /// Adds bytes that have arrived.
    pub fn push(&mut self, bytes: &[u8]) {
        // Each byte is moved only once, even if payloads are taken one for each push.
        if self.start >= self.bytes.len() - self.start {
            self.bytes.drain(..std::mem::take(&mut self.start));
        }
        self.bytes.put(bytes);
    }

    /// Whether all that was pushed has been given out. If not when the connection ends, it was cut.
    pub fn is_empty(&self) -> bool {
        self.start == self.bytes.len()
    }

    /// The next payload, or `None` until all of it has arrived.
    ///
    /// # Errors
    /// If it is too large, or its packets are not numbered in order. The error then stays.
    pub fn next_payload(&mut self) -> Result<Option<&[u8]>> {
        let Some((pieces, size)) = self.measure()? else { return Ok(None) };
        let first = self.start + HEADER_LEN;
        for piece in 1..pieces {
            let (from, length) = (first + piece * (FULL + HEADER_LEN), size - piece * FULL);
            self.bytes.copy_within(from..from + length.min(FULL), first + piece * FULL);
        }
        self.start += pieces * HEADER_LEN + size;
        Ok(Some(&self.bytes[first..first + size]))
    }

    /// The number of packets and bytes in the next payload, if it is whole. Numbers are not checked
    /// between payloads, because semi-sync restarts them.
    fn measure(&self) -> Result<Option<(usize, usize)>> {
        let (mut rest, mut pieces, mut size) = (&self.bytes[self.start..], 0, 0);
        let mut expected = None;
        while let Some((&[low, middle, high, sequence], after)) = rest.split_first_chunk() {
            if expected.replace(sequence.wrapping_add(1)).is_some_and(|next| next != sequence) {
                return Err(Error::malformed("the packets of a payload are out of order"));
            }
            let length = u32::from_le_bytes([low, middle, high, 0]) as usize;
            (pieces, size) = (pieces + 1, size + length);
            if size > self.max_size {
                return Err(Error::limit(format!(
                    "a payload claims {size} bytes or more, past max_event_size"
                )));
            }
            match after.get(length..) {
                Some(after) if length == FULL => rest = after,
                whole => return Ok(whole.map(|_| (pieces, size))),
            }
        }
        Ok(None)
    }
}

impl fmt::Debug for Packets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Packets({} bytes)", self.bytes.len() - self.start)
    }
}
