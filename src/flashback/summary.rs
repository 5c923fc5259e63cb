//! What an undo comes to.

use std::collections::BTreeMap;
use std::fmt;

use crate::Result;
use crate::event::{Body, Event};
use crate::row::Operation;
use crate::value::Timestamp;

/// `Display` lists this many tables, those with the most rows.
const MOST_LISTED: usize = 20;

/// The tables, rows and span of an undo. `Display` prints it for people, on several lines.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// How many transactions are undone, in whole or in part.
    pub transactions: u64,
    /// By `database.table`, the rows that the undo writes.
    tables: BTreeMap<String, RowCounts>,
    /// How many conflicts there are with later changes.
    pub conflicts: u64,
    /// The first and the last time of what is undone, in seconds since 1970 UTC.
    times: Option<[u32; 2]>,
    /// Where the first and the last of the chosen rows are.
    pub(super) places: Option<[String; 2]>,
}

/// What an undo does to one table: it inserts the rows that were deleted, and so on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct RowCounts {
    /// Rows that come back.
    inserts: u64,
    /// Rows that get old values again.
    updates: u64,
    /// Rows that go.
    deletes: u64,
}

impl RowCounts {
    fn total(&self) -> u64 {
        self.inserts + self.updates + self.deletes
    }
}

impl Summary {
    /// Takes an event of the undo.
    pub(super) fn count(&mut self, event: &Event<'_>) -> Result<()> {
        self.transactions += u64::from(matches!(event.body, Body::Xid(_)));
        let Some(rows) = event.rows()? else { return Ok(()) };
        let time = event.header.timestamp;
        let [first, last] = self.times.unwrap_or([time; 2]);
        self.times = Some([first.min(time), last.max(time)]);
        let counts = self.tables.entry(rows.table().to_string()).or_default();
        let count = match rows.operation() {
            Operation::Insert => &mut counts.inserts,
            Operation::Update => &mut counts.updates,
            Operation::Delete => &mut counts.deletes,
        };
        let mut changes = rows.changes();
        while changes.next_change()?.is_some() {
            *count += 1;
        }
        Ok(())
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.tables.values().map(RowCounts::total).sum();
        write!(
            f,
            "the undo has {} in {}",
            counted(rows, "row"),
            counted(self.transactions, "transaction")
        )?;
        if let Some((times, places)) = self.times.zip(self.places.as_ref()) {
            for (word, (time, place)) in ["from", "to  "].iter().zip(times.into_iter().zip(places))
            {
                let time = Timestamp::new(time, 0).map_err(|_| fmt::Error)?;
                write!(f, "\n  {word} {time} UTC, {}", place.escape_debug())?;
            }
        }
        let mut tables = Vec::from_iter(&self.tables);
        tables.sort_by_key(|(_, counts)| u64::MAX - counts.total());
        for (name, counts) in tables.iter().take(MOST_LISTED) {
            let parts = [
                (counts.inserts, "insert"),
                (counts.updates, "update"),
                (counts.deletes, "delete"),
            ];
            let parts = parts.into_iter().filter(|(count, _)| *count > 0);
            let parts = Vec::from_iter(parts.map(|(count, noun)| counted(count, noun)));
            write!(f, "\n  {}: {}", name.escape_debug(), parts.join(", "))?;
        }
        if tables.len() > MOST_LISTED {
            write!(f, "\n  and {}", counted((tables.len() - MOST_LISTED) as u64, "other table"))?;
        }
        if self.conflicts > 0 {
            write!(f, "\n  {} with later changes", counted(self.conflicts, "conflict"))?;
        }
        Ok(())
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
