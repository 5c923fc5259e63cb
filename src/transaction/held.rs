//! The events of a transaction, kept until its fate is known.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use nom::Parser;

use crate::encode::{PRIVATE_FORMAT, put_content};
use crate::event::{Context, EventType, HEADER_LEN, Origin, RawHeader};
use crate::table::Table;
use crate::wire::{Parsed, Put, le_u8, le_u32, le_u64};
use crate::{Body, Error, Event, Result};

/// A larger transaction goes to a temporary file.
const MEMORY_SIZE: usize = 8 << 20;
const NOTE_LEN: usize = 22;
const NO_TABLE: u32 = u32::MAX;

/// What an event's bytes do not say. It is stored before them.
struct Note {
    origin: Origin,
    file: u32,
    table: u32,
}

impl Note {
    fn parse(input: &[u8]) -> Parsed<'_, Self> {
        let (input, (offset, size, wrapper, opened, file, table)) =
            (le_u64, le_u32, le_u8, le_u8, le_u32, le_u32).parse(input)?;
        let wrapper = (wrapper != 0).then_some(EventType(wrapper));
        let origin = Origin { offset, size, wrapper, opened: opened != 0 };
        Ok((input, Self { origin, file, table }))
    }

    fn encode(&self, out: &mut Vec<u8>) {
        out.put_u64(self.origin.offset);
        out.put_u32(self.origin.size);
        out.put(&[self.origin.wrapper.map_or(0, |kind| kind.0), self.origin.opened.into()]);
        out.put_u32(self.file);
        out.put_u32(self.table);
    }
}

/// Events are pushed, then read back once.
#[derive(Debug, Default)]
pub(super) struct Held {
    /// The first `spilled` bytes. The rest are in `recent`.
    earlier: Option<File>,
    spilled: u64,
    recent: Vec<u8>,
    events: u64,
    /// The count and the size after each event that a rollback can return to.
    marks: Vec<(u64, u64)>,
    files: Vec<Arc<str>>,
    tables: Vec<Table>,
    table_numbers: HashMap<usize, u32>,
    /// How many bytes were read back.
    read: u64,
    /// The event that was last read from the file.
    loaded: Vec<u8>,
}

impl Held {
    pub(super) fn clear(&mut self) {
        (self.earlier, self.spilled, self.events, self.read) = (None, 0, 0, 0);
        self.recent.clear();
        self.marks.clear();
        self.files.clear();
        self.tables.clear();
        self.table_numbers.clear();
    }

    fn size(&self) -> u64 {
        self.spilled + self.recent.len() as u64
    }

    pub(super) fn memory(&self) -> usize {
        self.recent.capacity()
    }

    pub(super) fn push(&mut self, event: &Event<'_>, file: &Arc<str>) -> Result<()> {
        if self.files.last().is_none_or(|last| !Arc::ptr_eq(last, file)) {
            self.files.push(file.clone());
        }
        let table = match &event.body {
            Body::TableMap(map) => self.number(map.table()),
            Body::Rows(rows) => self.number(rows.rows.table()),
            _ => NO_TABLE,
        };
        let start = self.recent.len();
        Note { origin: event.origin, file: self.files.len() as u32 - 1, table }
            .encode(&mut self.recent);
        put_content(event, &PRIVATE_FORMAT, 0, &mut self.recent)
            .inspect_err(|_| self.recent.truncate(start))?;
        self.events += 1;
        if matches!(event.body, Body::Gtid(_) | Body::MariaGtid(_) | Body::Query(_)) {
            self.marks.push((self.events, self.size()));
        }
        if self.recent.len() >= MEMORY_SIZE { self.spill() } else { Ok(()) }
    }

    fn number(&mut self, table: &Table) -> u32 {
        *self.table_numbers.entry(table.identity()).or_insert_with(|| {
            self.tables.push(table.clone());
            self.tables.len() as u32 - 1
        })
    }

    /// Moves what is in memory to the file.
    pub(super) fn spill(&mut self) -> Result<()> {
        let earlier = self.earlier.take().map_or_else(tempfile::tempfile, Ok)?;
        let earlier = self.earlier.insert(earlier);
        earlier.seek(SeekFrom::Start(self.spilled))?;
        earlier.write_all(&self.recent)?;
        self.spilled = self.size();
        self.recent = Vec::new();
        Ok(())
    }

    /// Keeps the first `events`, the last of which is a GTID event or a statement.
    pub(super) fn truncate(&mut self, events: u64) {
        self.marks.truncate(self.marks.partition_point(|&(count, _)| count <= events));
        let (count, size) = self.marks.last().copied().unwrap_or_default();
        self.recent.truncate(size.saturating_sub(self.spilled) as usize);
        (self.events, self.spilled) = (count, self.spilled.min(size));
    }

    pub(super) fn is_read(&self) -> bool {
        self.read == self.size()
    }

    /// The next event and its file's name. There has to be one.
    pub(super) fn read(&mut self) -> Result<(&str, Event<'_>)> {
        let damaged = || Error::malformed("a temporary file was damaged");
        let record = match self.earlier.as_mut().filter(|_| self.read < self.spilled) {
            None => &self.recent[(self.read - self.spilled) as usize..],
            Some(earlier) => {
                earlier.seek(SeekFrom::Start(self.read))?;
                self.loaded.resize(NOTE_LEN + HEADER_LEN, 0);
                earlier.read_exact(&mut self.loaded)?;
                let size = RawHeader::of(&self.loaded[NOTE_LEN..]).map_or(0, RawHeader::size);
                let body_len = u64::from(size).saturating_sub(HEADER_LEN as u64);
                earlier.take(body_len).read_to_end(&mut self.loaded)?;
                &self.loaded
            }
        };
        let raw = record.get(NOTE_LEN..).and_then(RawHeader::of).ok_or_else(damaged)?;
        let end = NOTE_LEN + raw.size() as usize;
        let body = record.get(NOTE_LEN + HEADER_LEN..end).ok_or_else(damaged)?;
        self.read += end as u64;

        let (_, Note { origin, file, table }) = Note::parse(record)?;
        let (header, table) = (raw.header(), self.tables.get(table as usize));
        let context = Context { format: &PRIVATE_FORMAT, table, offset: origin.offset };
        let (trailing, body) = Body::parse(body, raw.event_type(), raw, context, |parsed| parsed)?;
        let file = self.files.get(file as usize).ok_or_else(damaged)?;
        Ok((file, Event { header, body, trailing: trailing.into(), origin }))
    }
}
