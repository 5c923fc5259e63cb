//! The table maps in force, and a cache of those that may come again.

use std::collections::HashMap;
use std::sync::Arc;

use crate::table::{Schema, Table, TableMap};
use crate::{Error, Limits, Result, Server};

/// What lapsed maps may take before they are dropped.
const CACHE_MEMORY: usize = 16 << 20;
const HINTS: usize = 1024;

#[derive(Clone, Debug)]
struct Entry {
    id: u64,
    table: Table,
    /// The last statement that mapped it.
    statement: u64,
    memory: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tables {
    schema: Option<Arc<Schema>>,
    entries: Vec<Entry>,
    slots: HashMap<u64, usize>,
    /// By the low bits of an id, the slot that it last had. It spares hashing.
    hints: Vec<u32>,
    statement: u64,
    memory: usize,
    memory_in_force: usize,
}

impl Tables {
    pub(super) fn with_schema(schema: Option<Arc<Schema>>) -> Self {
        Self { schema, ..Self::default() }
    }

    /// Forgets every table, because the limits that they were built with changed.
    pub(super) fn reset(&mut self) {
        *self = Self::with_schema(self.schema.take());
    }

    #[inline]
    pub(super) fn get(&self, slot: usize) -> Option<&Table> {
        self.entries.get(slot).map(|entry| &entry.table)
    }

    #[inline(always)]
    fn slot_of(&self, id: u64) -> Option<usize> {
        let hinted = self.hints.get(id as usize % HINTS).map_or(0, |&slot| slot as usize);
        match self.entries.get(hinted) {
            Some(entry) if entry.id == id => Some(hinted),
            _ => self.slots.get(&id).copied(),
        }
    }

    /// The slot of a table that the current statement mapped.
    #[inline(always)]
    pub(super) fn in_force(&self, id: u64) -> Option<usize> {
        self.slot_of(id).filter(|&slot| self.entries[slot].statement == self.statement)
    }

    #[inline]
    pub(super) fn end_statement(&mut self) {
        self.statement += 1;
        self.memory_in_force = 0;
    }

    /// Puts a map in force, and returns its slot.
    #[inline(always)]
    pub(super) fn map(
        &mut self,
        id: u64,
        bytes: &[u8],
        server: Server,
        limits: &Limits,
    ) -> Result<usize> {
        if let Some(slot) = self.slot_of(id)
            && let entry = &mut self.entries[slot]
            && entry.table.encoded_map() == bytes
            && entry.table.server() == server
            && self.memory_in_force + entry.memory <= limits.max_table_memory
        {
            self.memory_in_force +=
                if entry.statement == self.statement { 0 } else { entry.memory };
            entry.statement = self.statement;
            return Ok(slot);
        }
        self.map_anew(id, bytes, server, limits)
    }

    #[cold]
    fn map_anew(
        &mut self,
        id: u64,
        bytes: &[u8],
        server: Server,
        limits: &Limits,
    ) -> Result<usize> {
        // The old map lapses even if the new one is damaged.
        if let Some(slot) = self.in_force(id) {
            self.entries[slot].statement = self.statement.wrapping_sub(1);
            self.memory_in_force -= self.entries[slot].memory;
        }
        let check_room = |memory: usize| match self.memory_in_force.saturating_add(memory) {
            total if total <= limits.max_table_memory => Ok(memory),
            _ => Err(Error::limit(format!(
                "the tables of one statement are past max_table_memory ({})",
                limits.max_table_memory
            ))),
        };
        check_room(Table::memory_for(bytes.len(), 0))?;
        let map = TableMap::parse(bytes, limits)?;
        let memory = check_room(Table::memory_for(bytes.len(), map.columns.len()))?;
        let names = (map.database.to_string_lossy(), map.name.to_string_lossy());
        let definition = self.schema.as_ref().and_then(|schema| schema.get(&names.0, &names.1));
        let table = Table::with_limits(map, server, definition, limits)?;

        if self.memory > CACHE_MEMORY + 2 * self.memory_in_force {
            self.drop_lapsed();
        }
        let entry = Entry { id, table, statement: self.statement, memory };
        let slot = *self.slots.entry(id).or_insert(self.entries.len());
        match self.entries.get_mut(slot) {
            Some(old) => self.memory -= std::mem::replace(old, entry).memory,
            None => self.entries.push(entry),
        }
        if self.entries.len() > 1 {
            self.hints.resize(HINTS, 0);
            self.hints[id as usize % HINTS] = slot as u32;
        }
        self.memory += memory;
        self.memory_in_force += memory;
        Ok(slot)
    }

    fn drop_lapsed(&mut self) {
        self.entries.retain(|entry| entry.statement == self.statement);
        self.slots =
            self.entries.iter().enumerate().map(|(slot, entry)| (entry.id, slot)).collect();
        self.memory = self.memory_in_force;
    }
}
