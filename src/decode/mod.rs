//! From the bytes of events to events, with no I/O.

mod payload;
mod pushed;
mod tables;

use std::sync::Arc;

use payload::Payload;
pub use pushed::Events;
pub(crate) use pushed::truncated;
use tables::Tables;

use crate::event::{
    Body, CHECKSUM_LEN, Checksum, Context, Event, EventFlags, EventType, Format,
    FormatDescriptionEvent, HEADER_LEN, Origin, RawHeader, RowsFlags, StartV3Event, checksum_of,
    encrypted, table_prefix,
};
use crate::table::Schema;
use crate::{Error, ErrorKind, Limits, Result, Server};

const NO_TABLE: usize = usize::MAX;

/// What a decoder gives for a compressed event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Wrappers {
    /// The events inside it, so that no row can be missed.
    #[default]
    Open,
    /// The compressed event alone, for an exact copy.
    Keep,
    /// The compressed event, then those inside it.
    Both,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Log {
    /// No format description has come.
    Undescribed,
    Described,
    Encrypted,
}

/// Where the decoder is within the event that it last loaded.
#[derive(Debug)]
enum Place {
    /// At that event, with nothing after it.
    Whole,
    /// At one of MariaDB's compressed events, before or at the event inside.
    Compressed {
        inside: bool,
    },
    Payload {
        inside: bool,
    },
    /// Inside a payload that cannot be read further.
    Failed(Error),
}

/// Holds what decoding an event depends on: the format, the table maps and the caller's schema.
///
/// Give it events with [`decode`](Self::decode), or let a [`Reader`](crate::Reader) do so.
#[derive(Debug)]
pub struct Decoder {
    format: Format,
    log: Log,
    tables: Tables,
    limits: Limits,
    wrappers: Wrappers,
    verify: bool,
    next_offset: u64,

    place: Place,
    origin: Origin,
    /// The size of the loaded event without its checksum.
    content_len: usize,
    table_slot: usize,
    payload: Box<Payload>,
}

impl Default for Decoder {
    fn default() -> Self {
        Self {
            format: Format::new(Server::MYSQL_8_4, Checksum::NONE),
            log: Log::Undescribed,
            tables: Tables::default(),
            limits: Limits::default(),
            wrappers: Wrappers::Open,
            verify: true,
            next_offset: 4,
            place: Place::Whole,
            origin: Origin::default(),
            content_len: 0,
            table_slot: NO_TABLE,
            payload: Box::default(),
        }
    }
}

/// The copy has the same settings, format and table maps, and is between events.
impl Clone for Decoder {
    fn clone(&self) -> Self {
        let Self { format, log, limits, wrappers, verify, next_offset, .. } = *self;
        Self {
            format,
            log,
            tables: self.tables.clone(),
            limits,
            wrappers,
            verify,
            next_offset,
            ..Self::default()
        }
    }
}

impl Decoder {
    /// A decoder that verifies checksums, opens compressed events, and awaits a format description.
    pub fn new() -> Self {
        Self::default()
    }

    /// Supplies the format, for events that no format description comes before.
    #[must_use]
    pub fn with_format(self, format: Format) -> Self {
        Self { format, log: Log::Described, ..self }
    }

    /// Supplies what table maps leave out. Tables that the schema lacks are read without it.
    #[must_use]
    pub fn with_schema(self, schema: impl Into<Arc<Schema>>) -> Self {
        Self { tables: Tables::with_schema(Some(schema.into())), ..self }
    }

    /// Replaces the default limits.
    #[must_use]
    pub fn with_limits(mut self, limits: Limits) -> Self {
        self.tables.reset();
        Self { limits, ..self }
    }

    /// Chooses what compressed events give.
    #[must_use]
    pub fn with_wrappers(self, wrappers: Wrappers) -> Self {
        Self { wrappers, ..self }
    }

    /// Turns the verification of checksums on or off.
    #[must_use]
    pub fn with_checksum_verification(self, verify: bool) -> Self {
        Self { verify, ..self }
    }

    /// The format in force, once there is one.
    pub fn format(&self) -> Option<Format> {
        (self.log != Log::Undescribed).then_some(self.format)
    }

    /// The limits.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Lets the table maps lapse and leaves any compressed event, before a jump in the input.
    pub(crate) fn interrupt(&mut self) {
        self.tables.end_statement();
        self.leave_event();
    }

    pub(crate) fn leave_event(&mut self) {
        self.place = Place::Whole;
    }

    /// The size that a header claims, if it is possible.
    #[inline(always)]
    pub(crate) fn size_of(&self, header: RawHeader<'_>) -> Result<usize> {
        checked_size(header, self.format.checksum_len(), &self.limits)
    }

    /// Takes an event of a size that [`size_of`](Self::size_of) allowed. Returns false if there is
    /// nothing to give until [`step`](Self::step).
    #[inline(always)]
    pub(crate) fn load(&mut self, event: &[u8], offset: u64) -> Result<bool> {
        self.origin = Origin { offset, size: event.len() as u32, wrapper: None, opened: false };
        if !matches!(self.place, Place::Whole) {
            self.place = Place::Whole;
        }
        let kind = EventType(event[4]);
        self.try_load(event, kind).map_err(|error| error.at(offset).in_event(kind.name()))
    }

    #[inline(always)]
    fn try_load(&mut self, event: &[u8], kind: EventType) -> Result<bool> {
        let starts_v3_log = kind == EventType::START_V3 && self.origin.offset == 4;
        if self.log != Log::Described || kind == EventType::FORMAT_DESCRIPTION || starts_v3_log {
            return self.load_description(event, kind).map(|()| true);
        }
        self.content_len = event.len() - self.format.checksum_len();
        let (content, stored) = event.split_at(self.content_len);
        if let Some(stored) = stored.first_chunk().filter(|_| self.verify) {
            compare_checksums(u32::from_le_bytes(*stored), crc32fast::hash(content))?;
        }
        self.table_slot = follow_tables(&mut self.tables, content, &self.format, &self.limits)?;
        if matches!(kind.0, 40 | 159 | 164..=171) {
            self.load_wrapper(content, kind)
        } else {
            Ok(true)
        }
    }

    #[cold]
    fn load_description(&mut self, event: &[u8], kind: EventType) -> Result<()> {
        let body = &event[HEADER_LEN..];
        let split = event
            .split_last_chunk::<CHECKSUM_LEN>()
            .filter(|(content, _)| content.len() >= HEADER_LEN);
        let sums =
            split.map(|(content, stored)| (u32::from_le_bytes(*stored), checksum_of(content)));
        self.content_len = event.len();
        let format = match (self.log, kind) {
            (Log::Encrypted, _) => return Err(encrypted()),
            (_, EventType::FORMAT_DESCRIPTION) => {
                FormatDescriptionEvent::parse(body)?.1.format()?
            }
            (_, EventType::START_V3) => StartV3Event::parse(body)?.1.format()?,
            // A stream starts with one, and only the client's settings say if it has a checksum.
            (_, EventType::ROTATE) => {
                self.content_len -= if sums.is_some_and(|(stored, computed)| stored == computed) {
                    CHECKSUM_LEN
                } else {
                    0
                };
                return Ok(());
            }
            _ => return Err(Error::malformed("no format description comes before this event")),
        };
        if let Some((stored, computed)) = sums.filter(|_| self.verify && format.checksummed) {
            compare_checksums(stored, computed)?;
        }
        (self.format, self.log) = (format, Log::Described);
        Ok(())
    }

    #[inline(never)]
    fn load_wrapper(&mut self, content: &[u8], kind: EventType) -> Result<bool> {
        if matches!(kind, EventType::START_ENCRYPTION | EventType::PERCONA_ENCRYPTION) {
            if RawHeader::of(content)
                .is_some_and(|raw| !raw.header().flags.contains(EventFlags::IGNORABLE))
            {
                self.log = Log::Encrypted;
            }
            return Ok(true);
        }
        if self.wrappers == Wrappers::Keep {
            return Ok(true);
        }
        self.place = if kind == EventType::TRANSACTION_PAYLOAD {
            self.payload.open(content, &self.limits)?;
            Place::Payload { inside: false }
        } else {
            Place::Compressed { inside: false }
        };
        self.origin.opened = true;
        Ok(self.wrappers == Wrappers::Both)
    }

    /// Moves to the next event inside the loaded one, if there is one.
    #[inline(always)]
    pub(crate) fn step(&mut self, event: &[u8]) -> Result<bool> {
        if matches!(self.place, Place::Whole) { Ok(false) } else { self.step_inside(event) }
    }

    fn step_inside(&mut self, event: &[u8]) -> Result<bool> {
        let kind = EventType(event[4]);
        (self.origin.wrapper, self.origin.opened) = (Some(kind), false);
        self.place = match &self.place {
            Place::Failed(error) => return Err(error.clone()),
            Place::Compressed { inside: false } => Place::Compressed { inside: true },
            Place::Whole | Place::Compressed { inside: true } => Place::Whole,
            Place::Payload { .. } => match self.step_in_payload(event) {
                Ok(true) => Place::Payload { inside: true },
                Ok(false) => Place::Whole,
                Err(error) => {
                    let error = error.at(self.origin.offset).in_event(kind.name());
                    self.place = Place::Failed(error.clone());
                    return Err(error);
                }
            },
        };
        Ok(!matches!(self.place, Place::Whole))
    }

    fn step_in_payload(&mut self, wrapper: &[u8]) -> Result<bool> {
        let found = self.payload.advance(wrapper, &self.limits)?;
        if found {
            self.table_slot =
                follow_tables(&mut self.tables, self.payload.event(), &self.format, &self.limits)?;
        }
        Ok(found)
    }

    /// The event that the decoder is at. `loaded` is what [`load`](Self::load) was last given.
    #[inline(always)]
    pub(crate) fn event<'a>(&'a self, loaded: &'a [u8]) -> Result<Event<'a>> {
        if matches!(self.place, Place::Whole) && loaded[4] != EventType::FORMAT_DESCRIPTION.0 {
            return self.parse(&loaded[..self.content_len]);
        }
        self.unusual_event(&loaded[..self.content_len])
    }

    #[inline(never)]
    fn unusual_event<'a>(&'a self, content: &'a [u8]) -> Result<Event<'a>> {
        let mut event = self.parse(match &self.place {
            Place::Failed(error) => return Err(error.clone()),
            Place::Payload { inside: true } => self.payload.event(),
            _ => content,
        })?;
        event.body = match event.body {
            Body::Compressed(wrapper)
                if matches!(self.place, Place::Compressed { inside: true }) =>
            {
                let name = self.origin.wrapper.and_then(EventType::name);
                wrapper
                    .expand(&self.limits)
                    .map_err(|error| error.at(self.origin.offset).in_event(name))?
            }
            Body::FormatDescription(mut description) => {
                let stored = std::mem::take(&mut event.trailing)
                    .first_chunk()
                    .copied()
                    .map(u32::from_le_bytes);
                let is_wrong =
                    |&stored: &u32| stored != checksum_of(&content[..content.len() - CHECKSUM_LEN]);
                description.wrong_crc =
                    stored.filter(|_| !self.format.checksummed).filter(is_wrong);
                description.into()
            }
            body => body,
        };
        Ok(event)
    }

    #[inline(always)]
    fn parse<'a>(&'a self, content: &'a [u8]) -> Result<Event<'a>> {
        let Some((raw, body)) = content.split_first_chunk() else {
            return Err(truncated(content.len(), HEADER_LEN));
        };
        let (raw, origin) = (RawHeader(raw), self.origin);
        let kind = raw.event_type();
        let context = Context {
            format: &self.format,
            table: self.tables.get(self.table_slot),
            offset: origin.offset,
        };
        Body::parse(
            body,
            kind,
            raw,
            context,
            #[inline(always)]
            |parsed| match parsed {
                Ok((trailing, body)) => {
                    Ok(Event { header: raw.header(), body, trailing: trailing.into(), origin })
                }
                Err(fault) => Err(Error::from(fault).at(origin.offset).in_event(kind.name())),
            },
        )
    }
}

/// Applies an event to the table maps, and returns the slot of its table.
#[inline(always)]
fn follow_tables(
    tables: &mut Tables,
    content: &[u8],
    format: &Format,
    limits: &Limits,
) -> Result<usize> {
    let kind = EventType(content[4]);
    if kind == EventType::TABLE_MAP && !format.draft_numbering {
        let (map, (id, _)) = table_prefix(&content[HEADER_LEN..], format)?;
        return tables.map(id, map, format.server, limits);
    }
    if !kind.is_rows() {
        return Ok(NO_TABLE);
    }
    let (_, (id, flags)) = table_prefix(&content[HEADER_LEN..], format)?;
    let slot = tables.in_force(id).unwrap_or(NO_TABLE);
    if RowsFlags(flags).contains(RowsFlags::END_OF_STATEMENT) {
        tables.end_statement();
    }
    Ok(slot)
}

#[inline(always)]
fn checked_size(header: RawHeader<'_>, checksum_len: usize, limits: &Limits) -> Result<usize> {
    #[cold]
    fn refuse(size: u32, limit: u32) -> Error {
        match size > limit {
            true => {
                Error::limit(format!("an event claims {size} bytes, past max_event_size ({limit})"))
            }
            false => {
                Error::malformed(format!("an event claims {size} bytes, too few for its header"))
            }
        }
    }
    match header.size() {
        size if size as usize >= HEADER_LEN + checksum_len && size <= limits.max_event_size => {
            Ok(size as usize)
        }
        size => Err(refuse(size, limits.max_event_size)),
    }
}

#[inline(always)]
fn compare_checksums(stored: u32, computed: u32) -> Result<()> {
    #[cold]
    fn mismatch(stored: u32, computed: u32) -> Error {
        Error::new(
            ErrorKind::Checksum,
            format!("the checksum is {stored:#010x}, but the bytes give {computed:#010x}"),
        )
    }
    if stored == computed { Ok(()) } else { Err(mismatch(stored, computed)) }
}
