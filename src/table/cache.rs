//! Work that is done once for each table.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use super::Table;
use crate::Result;

/// What the tables in a cache may take, unless it is told otherwise.
const MEMORY_SIZE: usize = 16 << 20;

/// A map whose keys are [identities](Table::identity).
pub(super) type IdentityMap<T> = HashMap<usize, T, BuildHasherDefault<AddressHasher>>;

/// The input cannot choose an address, so one multiplication is hash enough.
#[derive(Default)]
pub(super) struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.write_usize(byte.into());
        }
    }

    #[inline]
    fn write_usize(&mut self, address: usize) {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        self.0 = (self.0 ^ address as u64).wrapping_mul(GOLDEN_RATIO);
    }

    /// The low bits choose the bucket, and those of an aligned address are zero.
    #[inline]
    fn finish(&self) -> u64 {
        self.0.rotate_left(26)
    }
}

/// A value for each table, which is forgotten when the tables take too much memory.
///
/// It goes by identity and not by equality, since tables with equal maps may have different
/// definitions.
#[derive(Debug)]
pub(crate) struct TableCache<T> {
    /// Keeping the table keeps its identity from being reused.
    entries: Vec<(Table, T)>,
    indexes: IdentityMap<usize>,
    /// The entry that was last asked for, which is most often the next too.
    latest: usize,
    memory: usize,
    memory_size: usize,
}

impl<T> Default for TableCache<T> {
    fn default() -> Self {
        Self::with_memory_size(MEMORY_SIZE)
    }
}

impl<T> TableCache<T> {
    pub(crate) fn with_memory_size(memory_size: usize) -> Self {
        Self {
            entries: Vec::new(),
            indexes: IdentityMap::default(),
            latest: 0,
            memory: 0,
            memory_size,
        }
    }

    /// The table's value, which `compute` gives if it is not known.
    #[inline]
    pub(crate) fn get(
        &mut self,
        table: &Table,
        compute: impl FnOnce(&Table) -> Result<T>,
    ) -> Result<&mut T> {
        let is_its = |(known, _): &(Table, T)| known.identity() == table.identity();
        if !self.entries.get(self.latest).is_some_and(is_its) {
            self.latest = match self.indexes.get(&table.identity()) {
                Some(&index) => index,
                None => self.insert(table, compute(table)?),
            };
        }
        Ok(&mut self.entries[self.latest].1)
    }

    #[cold]
    fn insert(&mut self, table: &Table, value: T) -> usize {
        if self.memory > self.memory_size {
            self.entries.clear();
            self.indexes.clear();
            self.memory = 0;
        }
        self.memory += table.memory();
        self.indexes.insert(table.identity(), self.entries.len());
        self.entries.push((table.clone(), value));
        self.entries.len() - 1
    }
}
