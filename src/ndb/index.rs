//! Finding the transaction of each epoch.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use super::Epoch;
use crate::row::{Operation, Rows};
use crate::transaction::{Ending, Role, Tracker};
use crate::{Error, Event, Result, Value};

/// How many rows changed. An update that is logged as a write counts as an insert, and
/// `ndb_apply_status` does not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Rows written.
    pub inserts: u64,
    /// Rows updated.
    pub updates: u64,
    /// Rows deleted.
    pub deletes: u64,
}

impl Counts {
    fn add(&mut self, operation: Operation, rows: u64) {
        *match operation {
            Operation::Insert => &mut self.inserts,
            Operation::Update => &mut self.updates,
            Operation::Delete => &mut self.deletes,
        } += rows;
    }
}

/// One server's part in an epoch, as `ndb_log_orig` records it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// The server where the changes were first made.
    pub server_id: u32,
    /// Its own cluster's epoch. For another cluster it needs `ndb_log_apply_status`.
    pub epoch: Option<Epoch>,
    /// Its changes.
    pub counts: Counts,
}

/// An epoch in one node's log: what a row of `ndb_binlog_index` says.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EpochTransaction {
    /// The epoch.
    pub epoch: Epoch,
    /// The log where it starts.
    pub file: Arc<str>,
    /// Where it starts.
    pub position: u64,
    /// The log where it ends.
    pub next_file: Arc<str>,
    /// Just past its commit.
    pub next_position: u64,
    /// All its changes.
    pub counts: Counts,
    /// The same by origin, in order of server id.
    pub origins: Vec<Origin>,
}

/// Groups a log's events by epoch, which is the first row that a transaction writes to
/// `mysql.ndb_apply_status`. Other transactions, such as DDL, belong to no epoch.
#[derive(Clone, Debug, Default)]
pub struct Epochs {
    tracker: Tracker,
    epoch: Option<Epoch>,
    counts: Counts,
    origins: BTreeMap<u32, Origin>,
}

impl Epochs {
    /// For the start of a log or a stream.
    pub fn new() -> Self {
        Self::default()
    }

    /// As [`Tracker::set_file`].
    pub fn set_file(&mut self, name: &str) {
        self.tracker.set_file(name);
    }

    /// As [`Tracker::mark_gap`]. An epoch that the gap touches is not returned.
    pub fn mark_gap(&mut self) {
        self.tracker.mark_gap();
    }

    /// The epoch of the open transaction. It is known before any of the changed rows come.
    pub fn current(&self) -> Option<Epoch> {
        self.tracker.unfinished().and(self.epoch)
    }

    /// Takes the next event, and returns the epoch that it commits, if any.
    ///
    /// # Errors
    /// If an epoch's rows cannot be read.
    pub fn step(&mut self, event: &Event<'_>) -> Result<Option<EpochTransaction>> {
        let step = self.tracker.step(event)?;
        if step.starts {
            (self.epoch, self.counts) = Default::default();
            self.origins.clear();
        }
        if let Some(rows) = event.rows()? {
            self.take_rows(rows, event.header.server_id).map_err(|error| event.locate(error))?;
        }
        let (Role::Ends(Ending::Committed), Some(epoch), Some(transaction)) =
            (step.role, self.epoch, self.tracker.transaction())
        else {
            return Ok(None);
        };
        Ok(Some(EpochTransaction {
            epoch,
            file: transaction.file.clone(),
            position: transaction.offset,
            next_file: self.tracker.file().clone(),
            next_position: event.end_offset().unwrap_or(0),
            counts: self.counts,
            origins: mem::take(&mut self.origins).into_values().collect(),
        }))
    }

    fn take_rows(&mut self, rows: &Rows<'_>, server_id: u32) -> Result<()> {
        let table = rows.table();
        if (table.database(), table.name()) == ("mysql", "ndb_apply_status") {
            let mut changes = rows.changes();
            while let Some(change) = changes.next_change()? {
                let Some(row) = change.after().filter(|_| change.before().is_none()) else { break };
                let (server_id, epoch) = apply_status(row.values()).ok_or_else(|| {
                    Error::malformed("a row of ndb_apply_status lacks its server id or epoch")
                })?;
                self.epoch.get_or_insert(epoch);
                self.origin(server_id).epoch = Some(epoch);
            }
        } else if self.epoch.is_some() {
            let count = rows.validate()?;
            self.counts.add(rows.operation(), count);
            self.origin(server_id).counts.add(rows.operation(), count);
        }
        Ok(())
    }

    fn origin(&mut self, server_id: u32) -> &mut Origin {
        self.origins.entry(server_id).or_insert(Origin { server_id, ..Origin::default() })
    }
}

/// Both columns are unsigned, though old logs do not say so.
fn apply_status(row: &[Value<'_>]) -> Option<(u32, Epoch)> {
    let unsigned = |index| match row.get(index)? {
        Value::RawInt(raw) => Some(raw.unsigned()),
        value => u64::try_from(Value::as_integer(value)?).ok(),
    };
    Some((unsigned(0)?.try_into().ok()?, Epoch(unsigned(1)?)))
}
