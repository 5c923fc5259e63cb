//! Work that is done once for each table.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::Result;
use crate::table::Table;

/// Past this many columns in all, the cache starts again.
const MOST_COLUMNS: usize = 200_000;

#[derive(Debug)]
pub(super) struct TableCache<T> {
    /// By identity, which stays unique because the table is kept.
    entries: HashMap<usize, (Table, T)>,
    columns: usize,
}

impl<T> Default for TableCache<T> {
    fn default() -> Self {
        Self { entries: HashMap::new(), columns: 0 }
    }
}

impl<T> TableCache<T> {
    pub(super) fn get(
        &mut self,
        table: &Table,
        compute: impl FnOnce(&Table) -> Result<T>,
    ) -> Result<&mut T> {
        if self.columns > MOST_COLUMNS {
            *self = Self::default();
        }
        let (_, value) = match self.entries.entry(table.identity()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                // A map's labels and names count too.
                self.columns += table.columns().len() + table.encoded_map().len() / 16 + 8;
                slot.insert((table.clone(), compute(table)?))
            }
        };
        Ok(value)
    }
}
