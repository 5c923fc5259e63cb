//! The events of a transaction, kept until its fate is known.

use std::borrow::Cow;
use std::sync::Arc;

use crate::encode::{PRIVATE_FORMAT, put_content};
use crate::event::{
    Context, EventType, GtidEvent, HEADER_LEN, Header, Origin, RawHeader, RowsEvent,
};
use crate::row::Rows;
use crate::spool::{Shelf, Spool, Ticket, damaged};
use crate::table::{Table, TableKey, TableStore};
use crate::wire::{Parsed, Put, le_u8, le_u32, le_u64};
use crate::{Body, Bytes, Event, Result};

/// What becomes of an event that is part of a transaction.
#[derive(Clone, Copy)]
pub(crate) enum Hold<'a> {
    AsItIs,
    /// A rows event, which is to come back with this table in place of its own.
    WithTable(&'a Table),
    /// It is left out, but takes a [number](Released::number).
    NumberOnly,
    Nothing,
}

/// An event that took effect, not yet parsed.
#[derive(Clone, Copy)]
pub(crate) struct Released<'a> {
    pub(crate) file: &'a Arc<str>,
    pub(crate) origin: Origin,
    pub(crate) header: RawHeader<'a>,
    /// How many numbered events of its transaction stand before it.
    pub(crate) number: u32,
    body: &'a [u8],
    table: Option<&'a Table>,
}

impl<'a> Released<'a> {
    /// Gives the event to `take`, which is inlined so that the event need not be moved.
    #[inline(always)]
    pub(crate) fn parse<T>(self, take: impl FnOnce(Event<'a>) -> T) -> Result<T> {
        let Self { origin, header, body, table, .. } = self;
        Body::parse(
            body,
            header.event_type(),
            header,
            Context { format: &PRIVATE_FORMAT, table, offset: origin.offset },
            #[inline(always)]
            |parsed| match parsed {
                Ok((trailing, body)) => {
                    let header = header.header();
                    Ok(take(Event { header, body, trailing: trailing.into(), origin }))
                }
                Err(fault) => Err(fault.into()),
            },
        )
    }

    /// The rows of a rows event. They are far less to build and to move than the event.
    #[inline(always)]
    pub(crate) fn rows(self) -> Result<Option<Rows<'a>>> {
        let kind = self.header.event_type();
        let Some(table) = self.table.filter(|_| kind != EventType::TABLE_MAP) else {
            return Ok(None);
        };
        let table = Cow::Borrowed(table);
        let (_, event) =
            RowsEvent::parse(self.body, kind, &PRIVATE_FORMAT, table, self.origin.offset)?;
        Ok(Some(event.rows))
    }
}

/// What an event's bytes do not say. It is stored before them.
struct Prefix {
    origin: Origin,
    /// An index into [`HeldEvents::files`].
    file: u32,
    table: Option<TableKey>,
    number: u32,
}

impl Prefix {
    const LEN: usize = 30;
    const NO_TABLE: u64 = u64::MAX;

    #[inline(always)]
    fn parse(input: &[u8]) -> Parsed<'_, Self> {
        let (input, offset) = le_u64(input)?;
        let (input, table) = le_u64(input)?;
        let (input, size) = le_u32(input)?;
        let (input, file) = le_u32(input)?;
        let (input, wrapper) = le_u8(input)?;
        let (input, opened) = le_u8(input)?;
        let (input, number) = le_u32(input)?;
        let wrapper = (wrapper != 0).then_some(EventType(wrapper));
        let origin = Origin { offset, size, wrapper, opened: opened != 0 };
        let table = (table != Self::NO_TABLE).then_some(TableKey(table));
        Ok((input, Self { origin, file, table, number }))
    }

    #[inline(always)]
    fn encode(&self, out: &mut Vec<u8>) {
        // Filling them in afterwards is faster than appending each field.
        let start = out.len();
        out.put(&[0; Self::LEN]);
        let bytes = &mut out[start..][..Self::LEN];
        let table = self.table.map_or(Self::NO_TABLE, |key| key.0);
        bytes[0..8].copy_from_slice(&self.origin.offset.to_le_bytes());
        bytes[8..16].copy_from_slice(&table.to_le_bytes());
        bytes[16..20].copy_from_slice(&self.origin.size.to_le_bytes());
        bytes[20..24].copy_from_slice(&self.file.to_le_bytes());
        bytes[24] = self.origin.wrapper.map_or(0, |kind| kind.0);
        bytes[25] = self.origin.opened.into();
        bytes[26..30].copy_from_slice(&self.number.to_le_bytes());
    }
}

/// A place that a `ROLLBACK TO` can return to.
#[derive(Clone, Copy, Debug)]
struct Mark {
    events: u64,
    bytes: u64,
    next_number: u32,
}

/// MySQL's GTID event borrows nothing and has many fields, so it is kept as it is.
#[derive(Debug)]
struct HeldGtid {
    body: GtidEvent,
    header: Header,
    origin: Origin,
    file: u32,
}

/// Events are pushed, then read back once, each with its place and the table that it had.
#[derive(Debug, Default)]
pub(super) struct HeldEvents {
    /// It comes before all in `spool`.
    gtid: Option<HeldGtid>,
    /// The other events. Those that matter hold their rows or their text as bytes, so to encode
    /// one is little more than to copy it.
    spool: Spool,
    /// With those that were left out.
    count: u64,
    next_number: u32,
    marks: Vec<Mark>,
    files: Vec<Arc<str>>,
    tables: TableStore,
    /// How many bytes were read back.
    read: u64,
}

/// Held events whose bytes are on a [`Shelf`].
#[derive(Debug)]
pub(super) struct ShelvedEvents {
    rest: HeldEvents,
    events: Ticket,
    maps: Option<Ticket>,
}

impl HeldEvents {
    #[inline]
    pub(super) fn clear(&mut self) {
        self.gtid = None;
        self.spool.clear();
        self.count = 0;
        self.next_number = 0;
        self.marks.clear();
        // The next transaction is most likely in the same file.
        if self.files.len() > 1 {
            self.files.clear();
        }
        self.tables.release_keys();
        self.read = 0;
    }

    #[inline(always)]
    pub(super) fn push(
        &mut self,
        event: &Event<'_>,
        file: &Arc<str>,
        hold: Hold<'_>,
    ) -> Result<()> {
        match hold {
            Hold::AsItIs => self.store(event, file, None)?,
            Hold::WithTable(table) => self.store(event, file, Some(table))?,
            Hold::NumberOnly | Hold::Nothing => {}
        }
        self.count += 1;
        if !matches!(hold, Hold::Nothing) {
            self.next_number = self.next_number.wrapping_add(1);
        }
        if matches!(event.body, Body::Gtid(_) | Body::MariaGtid(_) | Body::Query(_)) {
            let Self { count, next_number, .. } = *self;
            self.marks.push(Mark { events: count, bytes: self.spool.len(), next_number });
        }
        Ok(())
    }

    #[inline]
    fn store(&mut self, event: &Event<'_>, file: &Arc<str>, table: Option<&Table>) -> Result<()> {
        if self.files.last().is_none_or(|last| !Arc::ptr_eq(last, file)) {
            self.files.push(file.clone());
        }
        let file = self.files.len() as u32 - 1;
        let table = match &event.body {
            Body::Gtid(gtid) if self.count == 0 && event.trailing.is_empty() => {
                let Event { header, origin, .. } = *event;
                self.gtid = Some(HeldGtid { body: gtid.clone(), header, origin, file });
                return Ok(());
            }
            Body::TableMap(map) => Some(self.tables.insert(map.table())?),
            Body::Rows(rows) => Some(self.tables.insert(table.unwrap_or(rows.rows.table()))?),
            _ => None,
        };
        let out = self.spool.tail();
        let start = out.len();
        Prefix { origin: event.origin, file, table, number: self.next_number }.encode(out);
        put_content(event, &PRIVATE_FORMAT, 0, out).inspect_err(|_| out.truncate(start))?;
        Ok(self.spool.spill_if_full()?)
    }

    /// Keeps the first `events`, the last of which is a GTID event or a statement.
    pub(super) fn truncate(&mut self, events: u64) {
        self.marks.truncate(self.marks.partition_point(|mark| mark.events <= events));
        let start = Mark { events: 0, bytes: 0, next_number: 0 };
        let mark = self.marks.last().copied().unwrap_or(start);
        self.spool.truncate(mark.bytes);
        self.count = mark.events;
        self.next_number = mark.next_number;
    }

    #[inline]
    pub(super) fn is_read(&self) -> bool {
        self.read == self.spool.len() && self.gtid.is_none()
    }

    /// The next event, with the name of its log.
    #[inline(always)]
    pub(super) fn next_event(&mut self) -> Result<Option<(&str, Event<'_>)>> {
        if self.gtid.is_some()
            && let Some(HeldGtid { body, header, origin, file }) = self.gtid.take()
        {
            let event =
                Event { header, body: Body::Gtid(body), trailing: Bytes::default(), origin };
            return Ok(Some((&self.files[file as usize], event)));
        }
        let Some(released) = self.next_released()? else { return Ok(None) };
        released.parse(
            #[inline(always)]
            |event| Some((&**released.file, event)),
        )
    }

    /// The next event, for a caller that holds no GTID events.
    #[inline(always)]
    pub(super) fn next_released(&mut self) -> Result<Option<Released<'_>>> {
        if self.read == self.spool.len() {
            return Ok(None);
        }
        let head = self.spool.get(self.read, Prefix::LEN + HEADER_LEN)?;
        let (header, Prefix { origin, file, table, number }) = Prefix::parse(head)?;
        let size = RawHeader::of(header).ok_or_else(damaged)?.size() as usize;
        let content = self.spool.get(self.read + Prefix::LEN as u64, size)?;
        self.read += (Prefix::LEN + size) as u64;

        let (header, body) = content.split_first_chunk().ok_or_else(damaged)?;
        let file = self.files.get(file as usize).ok_or_else(damaged)?;
        let table = match table {
            Some(key) => Some(self.tables.get(key)?),
            None => None,
        };
        Ok(Some(Released { file, origin, header: RawHeader(header), number, body, table }))
    }

    /// Sets the events aside. Their tables stay whole if they take at most `table_memory`.
    pub(super) fn shelve(
        mut self,
        shelf: &mut Shelf,
        table_memory: usize,
    ) -> Result<ShelvedEvents> {
        if self.tables.memory() > table_memory {
            self.tables.evict()?;
        }
        self.marks = Vec::new();
        let events = shelf.put(&mut self.spool)?;
        let maps = self.tables.shelve(shelf)?;
        Ok(ShelvedEvents { rest: self, events, maps })
    }
}

impl ShelvedEvents {
    /// What the tables that stayed whole take.
    pub(super) fn table_memory(&self) -> usize {
        self.rest.tables.memory()
    }

    pub(super) fn take(self, shelf: &mut Shelf) -> Result<HeldEvents> {
        let mut held = self.rest;
        shelf.take(self.events, &mut held.spool)?;
        if let Some(maps) = self.maps {
            held.tables.unshelve(shelf, maps)?;
        }
        Ok(held)
    }

    pub(super) fn discard(self, shelf: &mut Shelf) {
        shelf.discard(self.events);
        if let Some(maps) = self.maps {
            shelf.discard(maps);
        }
    }
}
