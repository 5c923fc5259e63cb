//! The feed's catalog, and the tables that it completes.

use std::sync::Arc;

use crate::catalog::{Catalog, Redefinition};
use crate::table::{Table, TableCache};
use crate::transaction::Snapshot;
use crate::{Body, Event, Result, Server, Warning};

#[derive(Debug)]
pub(super) struct Tables {
    /// As it is after the last event.
    catalog: Catalog,
    /// As it was after the last transaction.
    settled: Arc<Snapshot>,
    server: Option<Server>,
    /// By the table that an event came with.
    described: TableCache<Table>,
}

impl Tables {
    pub(super) fn new(settled: Arc<Snapshot>) -> Self {
        let catalog = settled.catalog.clone();
        Self { catalog, settled, server: None, described: TableCache::default() }
    }

    pub(super) fn server(&self) -> Option<Server> {
        self.server
    }

    pub(super) fn settled(&self) -> &Arc<Snapshot> {
        &self.settled
    }

    pub(super) fn take_warnings(&mut self) -> Vec<Warning> {
        self.catalog.take_warnings()
    }

    /// A table that its decoder had a definition for stays as it is.
    #[inline]
    pub(super) fn describe(&mut self, table: &Table, offset: Option<u64>) -> Result<&Table> {
        let described = self.described.get(table, |table| {
            if table.has_definition() {
                return Ok(table.clone());
            }
            self.catalog.describe(table.map().clone(), table.server(), table.limits(), offset)
        })?;
        Ok(described)
    }

    /// Takes DDL or a format description, and returns what it did.
    pub(super) fn apply(&mut self, event: &Event<'_>) -> &[Redefinition] {
        if let Body::FormatDescription(description) = &event.body {
            self.server = description.format().ok().map(|format| format.server);
        }
        self.catalog.apply(event);
        self.described = TableCache::default();
        self.catalog.redefinitions()
    }

    /// Takes the end of a transaction, and returns whether the catalog changed in it.
    #[inline]
    pub(super) fn settle(&mut self) -> bool {
        let has_changed = !self.catalog.is_same_as(&self.settled.catalog);
        if has_changed {
            self.settled = Snapshot::new(self.catalog.clone()).into();
        }
        has_changed
    }

    /// A crash can cut `CREATE TABLE ... SELECT` off after its DDL.
    pub(super) fn undo(&mut self) {
        if !self.catalog.is_same_as(&self.settled.catalog) {
            self.catalog = self.settled.catalog.clone();
            self.described = TableCache::default();
        }
    }

    pub(super) fn replace(&mut self, catalog: &Catalog) {
        if !catalog.is_same_as(&self.settled.catalog) {
            self.settled = Snapshot::new(catalog.clone()).into();
            self.undo();
        }
    }
}
