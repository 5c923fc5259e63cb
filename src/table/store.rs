//! The tables of events that wait in a spool.

use std::collections::HashMap;

use super::cache::IdentityMap;
use super::recipe::{Recipe, RecipeIdentity};
use super::{Table, TableCache};
use crate::Result;
use crate::spool::{Shelf, Spool, Ticket, damaged};
use crate::wire::{Put, le_u32};

/// What the tables that are kept whole may take. Few transactions come near it.
const KEPT_MEMORY: usize = 8 << 20;
/// What each cache of the other tables may take.
const CACHE_MEMORY: usize = 2 << 20;
const MAPS_MEMORY: usize = 1 << 20;
/// A recipe's number and the map's length come before each spooled map.
const PREFIX_LEN: usize = 8;

/// Names a table in a [`TableStore`]: its slot, or with `SPOOLED` the offset of its map.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TableKey(pub(crate) u64);

const SPOOLED: u64 = 1 << 63;

/// Gives back every table that it was given, with the definition that it had, in bounded memory.
///
/// A table takes some hundred times the bytes of its map. So only the first are kept whole. Of the
/// others it spools the map, and builds the table again from its [`Recipe`].
#[derive(Debug, Default)]
pub(crate) struct TableStore {
    slots: Vec<Slot>,
    /// For the tables that are kept whole.
    keys: IdentityMap<TableKey>,
    /// The slot that was last looked up. Rows follow their table map, so it spares most lookups.
    latest: usize,
    memory: usize,
    overflow: Option<Box<Overflow>>,
}

#[derive(Debug)]
enum Slot {
    Whole(Table),
    /// It was [evicted](TableStore::evict) to this offset.
    Spooled(u64),
}

impl TableStore {
    #[inline]
    pub(crate) fn insert(&mut self, table: &Table) -> Result<TableKey> {
        if let Some(Slot::Whole(latest)) = self.slots.get(self.latest)
            && latest.identity() == table.identity()
        {
            return Ok(TableKey(self.latest as u64));
        }
        let Some(&key) = self.keys.get(&table.identity()) else { return self.insert_new(table) };
        self.latest = key.0 as usize;
        Ok(key)
    }

    #[inline(never)]
    fn insert_new(&mut self, table: &Table) -> Result<TableKey> {
        if self.memory + table.memory() > KEPT_MEMORY
            && let Some(recipe) = table.recipe()
        {
            let offset = self.overflow.get_or_insert_default().insert(table, recipe)?;
            return Ok(TableKey(SPOOLED | offset));
        }
        let key = TableKey(self.slots.len() as u64);
        self.slots.push(Slot::Whole(table.clone()));
        self.keys.insert(table.identity(), key);
        self.memory += table.memory();
        Ok(key)
    }

    #[inline]
    pub(crate) fn get(&mut self, key: TableKey) -> Result<&Table> {
        let slot = usize::try_from(key.0).ok().and_then(|index| self.slots.get(index));
        let offset = match slot {
            Some(Slot::Whole(table)) => return Ok(table),
            Some(&Slot::Spooled(offset)) => offset,
            None => key.0 ^ SPOOLED,
        };
        self.overflow.as_mut().ok_or_else(damaged)?.get(offset)
    }

    /// What the tables that are kept whole take.
    pub(crate) fn memory(&self) -> usize {
        self.memory
    }

    /// Says that no key is in use any more. The tables stay while they are few, since the next
    /// transaction is likely to have the same.
    #[inline]
    pub(crate) fn release_keys(&mut self) {
        if self.overflow.is_some() || self.memory > KEPT_MEMORY / 2 {
            *self = Self::default();
        }
    }

    /// Spools the tables that were kept whole. Their keys still hold.
    pub(crate) fn evict(&mut self) -> Result<()> {
        self.keys = IdentityMap::default();
        for slot in &mut self.slots {
            if let Slot::Whole(table) = slot
                && let Some(recipe) = table.recipe()
            {
                let offset = self.overflow.get_or_insert_default().insert(table, recipe)?;
                self.memory -= table.memory();
                *slot = Slot::Spooled(offset);
            }
        }
        Ok(())
    }

    /// Moves the spooled maps to a shelf, until [`unshelve`](Self::unshelve).
    pub(crate) fn shelve(&mut self, shelf: &mut Shelf) -> Result<Option<Ticket>> {
        let Some(overflow) = &mut self.overflow else { return Ok(None) };
        overflow.offsets = TableCache::with_memory_size(CACHE_MEMORY);
        shelf.put(&mut overflow.maps).map(Some)
    }

    pub(crate) fn unshelve(&mut self, shelf: &mut Shelf, ticket: Ticket) -> Result<()> {
        shelf.take(ticket, &mut self.overflow.get_or_insert_default().maps)
    }
}

/// The tables that are not kept whole.
#[derive(Debug)]
struct Overflow {
    maps: Spool,
    /// One for each definition, which is shared with the schema that it came from.
    recipes: Vec<Recipe>,
    recipe_numbers: HashMap<RecipeIdentity, u32>,
    /// Where the latest tables are in `maps`. One that is forgotten is spooled again.
    offsets: TableCache<u64>,
    /// By offset, the latest tables that were built again.
    rebuilt: HashMap<u64, Table>,
    rebuilt_memory: usize,
}

impl Default for Overflow {
    fn default() -> Self {
        Self {
            maps: Spool::with_memory_size(MAPS_MEMORY),
            recipes: Vec::new(),
            recipe_numbers: HashMap::new(),
            offsets: TableCache::with_memory_size(CACHE_MEMORY),
            rebuilt: HashMap::new(),
            rebuilt_memory: 0,
        }
    }
}

impl Overflow {
    fn insert(&mut self, table: &Table, recipe: &Recipe) -> Result<u64> {
        let spool_map = |table: &Table| {
            let number = *self.recipe_numbers.entry(recipe.identity()).or_insert_with(|| {
                self.recipes.push(recipe.clone());
                self.recipes.len() as u32 - 1
            });
            let offset = self.maps.len();
            let out = self.maps.tail();
            out.put_u32(number);
            out.put_u32(table.encoded_map().len() as u32);
            out.put(table.encoded_map());
            self.maps.spill_if_full()?;
            Ok(offset)
        };
        self.offsets.get(table, spool_map).copied()
    }

    #[inline(never)]
    fn get(&mut self, offset: u64) -> Result<&Table> {
        if !self.rebuilt.contains_key(&offset) {
            if self.rebuilt_memory > CACHE_MEMORY {
                self.rebuilt.clear();
                self.rebuilt_memory = 0;
            }
            let table = self.rebuild(offset)?;
            self.rebuilt_memory += table.memory();
            self.rebuilt.insert(offset, table);
        }
        Ok(&self.rebuilt[&offset])
    }

    fn rebuild(&mut self, offset: u64) -> Result<Table> {
        let (rest, number) = le_u32(self.maps.get(offset, PREFIX_LEN)?)?;
        let (_, map_len) = le_u32(rest)?;
        let recipe = self.recipes.get(number as usize).ok_or_else(damaged)?;
        recipe.build(self.maps.get(offset + PREFIX_LEN as u64, map_len as usize)?)
    }
}
