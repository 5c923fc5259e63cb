//! The inverse of each rows event, kept until the last is known.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use nom::Parser;

use super::stack::{Stack, damaged};
use crate::event::{
    Body, Checksum, Event, EventFlags, FormatDescriptionEvent, Header, Origin, QueryEvent,
    RowsEvent, RowsFlags, TableMapEvent, TableMapFlags, XidEvent,
};
use crate::event::{GtidEvent, LogicalClock};
use crate::gtid::{Gtid, Uuid};
use crate::replica::Rules;
use crate::row::{Operation, Rows};
use crate::table::Table;
use crate::wire::{Parsed, Put, le_u8, le_u16, le_u32, le_u64};
use crate::{Result, Server};

/// The transaction that a change belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Group {
    pub(super) number: u64,
    pub(super) offset: u64,
    pub(super) timestamp: u32,
    pub(super) server_id: u32,
}

/// What is stored before the rows, or alone for a table map.
#[derive(Clone, Copy, Debug)]
struct Note {
    group: Group,
    file: u32,
    offset: u64,
    table: u32,
    flags: u16,
    /// `None` for a table map.
    operation: Option<Operation>,
}

impl Note {
    fn parse(input: &[u8]) -> Parsed<'_, Self> {
        let (input, (number, offset, timestamp, server_id)) =
            (le_u64, le_u64, le_u32, le_u32).parse(input)?;
        let group = Group { number, offset, timestamp, server_id };
        let operations = [Operation::Insert, Operation::Update, Operation::Delete];
        let operation = le_u8.map(|code| operations.get(usize::from(code)).copied());
        let (input, (file, offset, table, flags, operation)) =
            (le_u32, le_u64, le_u32, le_u16, operation).parse(input)?;
        Ok((input, Self { group, file, offset, table, flags, operation }))
    }

    fn encode(&self, out: &mut Vec<u8>) {
        out.put_u64(self.group.number);
        out.put_u64(self.group.offset);
        out.put_u32(self.group.timestamp);
        out.put_u32(self.group.server_id);
        out.put_u32(self.file);
        out.put_u64(self.offset);
        out.put_u32(self.table);
        out.put_u16(self.flags);
        out.put_u8(self.operation.map_or(u8::MAX, |operation| operation as u8));
    }
}

#[derive(Debug, Default)]
pub(super) struct Journal {
    stack: Stack,
    /// Under the names that the undo has.
    tables: Vec<Table>,
    table_numbers: HashMap<Server, HashMap<Vec<u8>, u32>>,
    /// For the statement so far. They are pushed at its end, so as to be read first.
    maps: BTreeMap<u32, Note>,
    files: Vec<String>,
    /// The one that was last pushed or read.
    file: usize,
    /// The last of MySQL's GTID events, which shows the fields that the undo's need.
    start: Option<GtidEvent>,
    /// Of what is undone. It makes the UUID of the undo's GTIDs.
    digest: DefaultHasher,
}

impl Journal {
    pub(super) fn set_file(&mut self, name: &str) {
        if self.file() != name {
            self.file = self.files.len();
            self.files.push(name.into());
        }
    }

    pub(super) fn file(&self) -> &str {
        self.files.get(self.file).map_or("", String::as_str)
    }

    pub(super) fn note_start(&mut self, start: &GtidEvent) {
        (start.gtid, start.commit_time).hash(&mut self.digest);
        self.start = Some(start.clone());
    }

    pub(super) fn push(
        &mut self,
        group: Group,
        map_flags: TableMapFlags,
        event: &RowsEvent<'_>,
        rules: &Rules,
    ) -> Result<()> {
        let inverse = event.rows.inverse()?;
        let mut flags = event.flags;
        flags.set(RowsFlags::END_OF_STATEMENT, self.maps.is_empty());
        // Logged cascades are undone one by one, through states that break the keys.
        if flags.contains(RowsFlags::SQL_FOREIGN_KEYS) {
            flags.set(RowsFlags::NO_FOREIGN_KEY_CHECKS, true);
        }
        let note = Note {
            group,
            file: self.file as u32,
            offset: inverse.offset,
            table: self.number(inverse.table(), rules)?,
            flags: flags.0,
            operation: Some(inverse.operation()),
        };
        self.maps.insert(note.table, Note { flags: map_flags.0, operation: None, ..note });
        self.stack.push(|out| {
            let start = out.len();
            note.encode(out);
            out[start..].hash(&mut self.digest);
            inverse.encode(out);
        })
    }

    /// A statement has to stay one: MySQL spends a GTID on each that changes a MyISAM table.
    pub(super) fn end_statement(&mut self) -> Result<()> {
        let mut maps = std::mem::take(&mut self.maps).into_values();
        maps.try_for_each(|map| self.stack.push(|out| map.encode(out)))
    }

    fn number(&mut self, table: &Table, rules: &Rules) -> Result<u32> {
        let numbers = self.table_numbers.entry(table.server()).or_default();
        if let Some(&number) = numbers.get(table.encoded_map()) {
            return Ok(number);
        }
        let number = self.tables.len() as u32;
        let target = match rules.rewritten(table.database()) {
            Some(database) => table.renamed(database, table.name())?,
            None => table.clone(),
        };
        target.encoded_map().hash(&mut self.digest);
        self.tables.push(target);
        numbers.insert(table.encoded_map().into(), number);
        Ok(number)
    }

    /// Gives `emit` a whole log. `server` is described if there is nothing to undo.
    pub(super) fn unwind(
        &mut self,
        server: Server,
        emit: &mut dyn FnMut(Event<'_>) -> Result<()>,
    ) -> Result<()> {
        let (mut described, mut open) = (None, None::<Group>);
        let (uuid, mut count) = (uuid_of(self.digest.clone()), 0);
        self.stack.unwind(|record| {
            let (rows, note) = Note::parse(record)?;
            self.file = note.file as usize;
            let table = self.tables.get(note.table as usize).ok_or_else(damaged)?;
            let group = note.group;
            if open != Some(group) {
                open.replace(group).map_or(Ok(()), |last| emit(last.commit()))?;
                if described.replace(table.server()) != Some(table.server()) {
                    emit(group.event(group.offset, description(table.server())))?;
                }
                count += 1;
                // MariaDB's GTIDs have to rise within a domain, so only the target can choose them.
                if let Some(model) = self.start.as_ref().filter(|_| !table.server().is_mariadb()) {
                    emit(group.event(group.offset, start_like(model, Gtid::new(uuid, count))))?;
                }
                let mut begin = group.event(group.offset, QueryEvent::new("", "BEGIN"));
                begin.header.flags = EventFlags::SUPPRESS_USE;
                emit(begin)?;
            }
            let table_id = u64::from(note.table) + 1;
            let Some(operation) = note.operation else {
                let mut map = TableMapEvent::new(table_id, table);
                map.flags = TableMapFlags(note.flags);
                return emit(group.event(note.offset, map));
            };
            let (_, rows) = Rows::parse(rows, Cow::Borrowed(table), operation, false, note.offset)?;
            let mut rows = RowsEvent::new(table_id, rows);
            rows.flags = RowsFlags(note.flags);
            emit(group.event(note.offset, rows))
        })?;
        match open {
            Some(last) => emit(last.commit()),
            None => emit(Group { server_id: 1, ..Group::default() }.event(0, description(server))),
        }
    }
}

fn uuid_of(mut digest: DefaultHasher) -> Uuid {
    let high = u128::from(digest.finish());
    digest.write_u8(1);
    Uuid((high << 64 | u128::from(digest.finish())).to_be_bytes())
}

/// A server takes GTIDs or anonymous transactions, but seldom both.
fn start_like(model: &GtidEvent, gtid: Gtid) -> GtidEvent {
    let mut start = GtidEvent::new(model.gtid.and(Some(gtid)));
    let sequence_number = gtid.number as i64;
    start.clock = model
        .clock
        .and(Some(LogicalClock { last_committed: sequence_number - 1, sequence_number }));
    (start.commit_time, start.server_version) = (model.commit_time, model.server_version);
    start.transaction_length = model.transaction_length;
    start
}

fn description(server: Server) -> FormatDescriptionEvent<'static> {
    let checksum = if server.knows_checksums() { Checksum::CRC32 } else { Checksum::NONE };
    FormatDescriptionEvent::new(server, checksum)
}

impl Group {
    /// An event that has the offset of what it undoes, if that has one.
    fn event<'a>(&self, offset: u64, body: impl Into<Body<'a>>) -> Event<'a> {
        let Self { timestamp, server_id, .. } = *self;
        let origin = Origin { offset, size: u32::from(offset != 0), ..Origin::default() };
        let header = Header { timestamp, server_id, ..Header::default() };
        Event { header, origin, ..Event::new(body) }
    }

    fn commit(&self) -> Event<'static> {
        self.event(self.offset, XidEvent::new(self.number))
    }
}
