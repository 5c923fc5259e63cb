//! Keeping a statement's note, table maps and rows events consistent, whatever was dropped.

use std::mem;

use crate::Result;
use crate::event::{Body, Event, RowsEvent, RowsFlags, TableMapEvent};

/// Takes the events that are ready.
pub(super) type Emit<'a> = &'a mut dyn FnMut(&Event<'_>) -> Result<()>;

#[derive(Debug, Default)]
pub(super) struct Statement {
    /// The note and the maps wait for the first row, and are dropped if none comes.
    note: Option<Event<'static>>,
    maps: Vec<Event<'static>>,
    maps_written: usize,
    has_rows: bool,
    /// A rows event that is not marked as the last, until it is known whether it is.
    held: Option<Event<'static>>,
}

impl Statement {
    pub(super) fn note(&mut self, event: &Event<'_>, emit: Emit<'_>) -> Result<()> {
        self.end(emit)?;
        self.note = Some(event.clone().into_owned());
        Ok(())
    }

    pub(super) fn map(&mut self, event: &Event<'_>, emit: Emit<'_>) -> Result<()> {
        // A server opens a statement's tables at its first rows event, so no map can come later.
        if self.has_rows {
            self.end(emit)?;
        }
        self.maps.push(event.clone().into_owned());
        Ok(())
    }

    pub(super) fn rows(
        &mut self,
        event: &Event<'_>,
        rows: &RowsEvent<'_>,
        emit: Emit<'_>,
    ) -> Result<()> {
        let last = rows.flags.contains(RowsFlags::END_OF_STATEMENT);
        if !rows.rows.is_empty() {
            self.ensure_map(event, rows, emit)?;
            self.catch_up(emit)?;
            self.has_rows = true;
            match last {
                true => emit(event)?,
                false => self.held = Some(event.clone().into_owned()),
            }
        }
        if last { self.end(emit) } else { Ok(()) }
    }

    /// Takes an event that may hold rows, and may or may not end the statement.
    pub(super) fn opaque(&mut self, event: &Event<'_>, emit: Emit<'_>) -> Result<()> {
        self.catch_up(emit)?;
        self.has_rows = true;
        emit(event)
    }

    /// Writes all that is waiting, and leaves the statement open.
    pub(super) fn catch_up(&mut self, emit: Emit<'_>) -> Result<()> {
        let written = mem::replace(&mut self.maps_written, self.maps.len());
        self.note.take().iter().chain(&self.maps[written..]).try_for_each(&mut *emit)?;
        self.release(false, emit)
    }

    /// The rows' own table is the one that counts.
    fn ensure_map(
        &mut self,
        event: &Event<'_>,
        rows: &RowsEvent<'_>,
        emit: Emit<'_>,
    ) -> Result<()> {
        fn map_for<'a>(
            id: u64,
            event: &'a mut Event<'static>,
        ) -> Option<&'a mut TableMapEvent<'static>> {
            if let Body::TableMap(map) = &mut event.body {
                Some(map).filter(|map| map.table_id == id)
            } else {
                None
            }
        }
        let table = rows.rows.table();
        match self.maps.iter_mut().rev().find_map(|event| map_for(rows.table_id, event)) {
            _ if table.is_missing() => return Ok(()),
            Some(map) if map.table() == table => return Ok(()),
            Some(map) => map.set_table(table.clone()),
            None => {
                let map = Event::new(TableMapEvent::new(rows.table_id, table));
                self.maps.push(Event { header: event.header, origin: event.origin, ..map });
            }
        }
        self.maps_written = 0;
        self.release(true, emit)
    }

    /// Marks the last rows event, and forgets the maps.
    #[inline]
    pub(super) fn end(&mut self, emit: Emit<'_>) -> Result<()> {
        (self.note, self.maps_written, self.has_rows) = (None, 0, false);
        self.maps.clear();
        self.release(true, emit)
    }

    #[inline]
    fn release(&mut self, as_last: bool, emit: Emit<'_>) -> Result<()> {
        let Some(mut event) = self.held.take() else { return Ok(()) };
        if let Body::Rows(rows) = &mut event.body {
            rows.flags.set(RowsFlags::END_OF_STATEMENT, as_last);
        }
        emit(&event)
    }
}
