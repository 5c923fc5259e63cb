//! Events about the log itself.

use nom::Parser;
use nom::combinator::{cond, rest};

use super::{EventType, Format, Header, fields};
use crate::macros::into_owned;
use crate::wire::{Parsed, Put, fail, le_u8, le_u16, le_u64, str8};
use crate::{Bytes, Result};

/// The server shut down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StopEvent;

/// The log goes on in another file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RotateEvent<'a> {
    /// The file's name, without its folder.
    pub file: Bytes<'a>,
    /// The offset of the next event in it.
    pub position: u64,
}

into_owned!(RotateEvent { file } plain { position });

impl<'a> RotateEvent<'a> {
    /// A move to the start of this file.
    pub fn new(file: impl Into<Bytes<'a>>) -> Self {
        Self { file: file.into(), position: 4 }
    }

    pub(super) fn parse(input: &'a [u8], format: &Format) -> Parsed<'a, Self> {
        let (input, (position, file)) =
            (cond(format.rotate_has_position, le_u64), rest).parse(input)?;
        Ok((input, Self { file: file.into(), position: position.unwrap_or(4) }))
    }

    pub(super) fn encode(&self, format: &Format, out: &mut Vec<u8>) {
        if format.rotate_has_position {
            out.put_u64(self.position);
        }
        out.put(&self.file);
    }
}

/// Something happened that the log does not record, so changes may be missing. Replicas stop here.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IncidentEvent<'a> {
    /// [`LOST_EVENTS`](Self::LOST_EVENTS) is the only one that servers write.
    pub code: u16,
    /// The server's explanation, at most 255 bytes.
    pub message: Bytes<'a>,
}

into_owned!(IncidentEvent { message } plain { code });

impl<'a> IncidentEvent<'a> {
    /// The code for changes that were made but not logged.
    pub const LOST_EVENTS: u16 = 1;

    /// A loss of events.
    pub fn new(message: impl Into<Bytes<'a>>) -> Self {
        Self { code: Self::LOST_EVENTS, message: message.into() }
    }

    pub(super) fn parse(input: &'a [u8]) -> Parsed<'a, Self> {
        (le_u16, str8).map(|(code, message)| Self { code, message: message.into() }).parse(input)
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        out.put_u16(self.code);
        out.put_prefixed(&self.message, 1, "the message")
    }
}

/// A sign of life in a stream, with the source's place in its log.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeartbeatEvent<'a> {
    /// The source's current file.
    pub file: Bytes<'a>,
    /// From MariaDB past 4 GiB, when the header's `log_pos` is 0. Otherwise that is the position.
    pub position: Option<u64>,
}

into_owned!(HeartbeatEvent { file } plain { position });

impl<'a> HeartbeatEvent<'a> {
    /// A heartbeat whose position goes in the header.
    pub fn new(file: impl Into<Bytes<'a>>) -> Self {
        Self { file: file.into(), position: None }
    }

    pub(super) fn parse(input: &'a [u8], header: &Header, format: &Format) -> Parsed<'a, Self> {
        let wide = format.server.is_mariadb() && header.log_pos == 0 && input.len() >= 8;
        (cond(wide, le_u64), rest)
            .map(|(position, file)| Self { file: <&[u8]>::into(file), position })
            .parse(input)
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        self.position.into_iter().for_each(|position| out.put_u64(position));
        out.put(&self.file);
    }
}

/// MySQL's heartbeat with a 64-bit position.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeartbeatV2Event<'a> {
    /// The source's current file.
    pub file: Bytes<'a>,
    /// The offset in it.
    pub position: u64,
    unusual_fields: Bytes<'a>,
}

into_owned!(HeartbeatV2Event { file, unusual_fields } plain { position });

impl<'a> HeartbeatV2Event<'a> {
    /// A heartbeat at this place.
    pub fn new(file: impl Into<Bytes<'a>>, position: u64) -> Self {
        Self { file: file.into(), position, unusual_fields: Bytes::default() }
    }

    pub(super) fn parse(input: &'a [u8]) -> Parsed<'a, Self> {
        let (input, ([Some(file), Some(position)], unusual_fields)) = fields::parse(input, [1, 2])?
        else {
            return fail("the file or the position is missing");
        };
        Ok((
            input,
            Self { file: file.into(), position: fields::number(position)?.1, unusual_fields },
        ))
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        let position = fields::number_bytes(self.position);
        fields::encode([(1, Some(&self.file)), (2, Some(&position))], &self.unusual_fields, out);
    }
}

/// Bytes that every reader may skip.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IgnorableEvent<'a> {
    /// The body.
    pub data: Bytes<'a>,
}

into_owned!(IgnorableEvent { data } plain {});

impl<'a> IgnorableEvent<'a> {
    /// An event with this body.
    pub fn new(data: impl Into<Bytes<'a>>) -> Self {
        Self { data: data.into() }
    }
}

/// Points to the end of a large transaction. What follows its fields is the event's `trailing`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LargeTransactionEvent {
    /// 1.
    pub version: u8,
    /// Where the transaction's last event starts.
    pub end_offset: u64,
    /// That event's type.
    pub end_type: EventType,
}

impl LargeTransactionEvent {
    /// A pointer to this event.
    pub fn new(end_offset: u64, end_type: EventType) -> Self {
        Self { version: 1, end_offset, end_type }
    }

    pub(super) fn parse(input: &[u8]) -> Parsed<'_, Self> {
        let (input, (version, end_offset, end_type)) =
            (le_u8, le_u64, le_u8.map(EventType)).parse(input)?;
        Ok((input, Self { version, end_offset, end_type }))
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        out.put_u8(self.version);
        out.put_u64(self.end_offset);
        out.put_u8(self.end_type.0);
    }
}
