//! What a range of a log holds, by table, transaction and minute.
//!
//! [`Stats`] counts the work that took effect. It holds no events and decodes no values. [`Report`]
//! prints the counts, for people or as JSON.
//!
//! ```
//! use binlog_codec::{Reader, stats::Stats};
//!
//! let mut reader = Reader::open("tests/corpus/mysql-8.4/xa/binlog.000001")?;
//! let mut stats = Stats::new();
//! while let Some(event) = reader.next_event()? {
//!     if let Some(transaction) = stats.push(&event)? {
//!         println!("{} rows from offset {}", transaction.counts.rows(), transaction.start);
//!     }
//! }
//! assert_eq!(stats.total().rows(), 3); // The log has a fourth row, which was rolled back.
//! # Ok::<(), binlog_codec::Error>(())
//! ```

mod grid;
mod open;
mod report;
mod summary;
mod tables;

use std::collections::HashMap;
use std::ops::AddAssign;
use std::sync::Arc;

use open::OpenTransaction;
pub use report::Report;
use summary::Summary;
use tables::Tables;

use crate::event::XaId;
use crate::gtid::AnyGtid;
use crate::statement::TableName;
use crate::transaction::{Ending, Role, Tracker, Transaction};
use crate::warning::Warnings;
use crate::{Event, Result, Warning, WarningKind};

/// Changed rows, and the room that they take in the log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Inserted rows.
    pub inserts: u64,
    /// Updated rows.
    pub updates: u64,
    /// Deleted rows.
    pub deletes: u64,
    /// For a table, the size of its rows events, or of their plain rows if they are compressed. For
    /// anything else, the size of all its events as they are stored.
    pub bytes: u64,
}

impl Counts {
    /// Inserts, updates and deletes together.
    pub fn rows(&self) -> u64 {
        self.inserts + self.updates + self.deletes
    }
}

impl AddAssign for Counts {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.inserts += other.inserts;
        self.updates += other.updates;
        self.deletes += other.deletes;
        self.bytes += other.bytes;
    }
}

/// A transaction that took effect. Of a two-phase XA transaction, it is the half with the rows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TransactionStats {
    /// The name of the log where it starts.
    pub file: Arc<str>,
    /// The offset of its first event.
    pub start: u64,
    /// The offset after its last event. Only in relay logs may that be in a later file.
    pub end: u64,
    /// Its first event's time, in seconds since 1970 UTC.
    pub time: u32,
    /// From the start of its first statement to the latest time that the log has for it.
    pub seconds: u32,
    /// `None` if it is anonymous.
    pub gtid: Option<AnyGtid>,
    /// The connection that ran it. MariaDB before 11.5 does not log that for rows.
    pub thread_id: Option<u32>,
    /// Its rows and its size.
    pub counts: Counts,
    /// The tables that it has rows of, or that its statements name, each once.
    pub tables: Vec<Arc<TableName>>,
    /// The start of its first statement that is logged as text, such as DDL, in a form fit to print.
    pub(crate) statement: Option<String>,
    /// How many of its statements [hide rows](crate::statement::Statement::hides_rows).
    pub statements_hiding_rows: u64,
    /// It has DDL or a `TRUNCATE`.
    pub(crate) is_ddl: bool,
}

/// Counts the committed work in the events that it is given.
///
/// Memory grows with the tables, the minutes and the undecided XA transactions, and not with rows.
#[derive(Debug, Default)]
pub struct Stats {
    tracker: Tracker,
    open: OpenTransaction,
    prepared: HashMap<XaId<'static>, OpenTransaction>,
    tables: Tables,
    summary: Summary,
    warnings: Warnings,
}

impl Stats {
    /// For the start of a log, or of a transaction.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the log of the events to come.
    pub fn set_file(&mut self, name: &str) {
        self.tracker.set_file(name);
    }

    /// Says that events were lost before the next one. A transaction that this touches is left out.
    pub fn mark_gap(&mut self) {
        self.tracker.mark_gap();
    }

    /// Takes the next event. Returns the transaction that it commits, unless that is empty.
    ///
    /// # Errors
    /// If the event may hold rows that cannot be counted, or [`Tracker::step`] fails.
    #[inline]
    pub fn push(&mut self, event: &Event<'_>) -> Result<Option<&TransactionStats>> {
        let step = self.tracker.step(event)?;
        if let Some(abandoned) = &step.abandoned {
            leave_out(abandoned, "was cut off", &mut self.warnings);
        }
        if step.role == Role::Outside {
            return event.rows().map(|_| None);
        }
        if step.starts
            && let Some(transaction) = self.tracker.transaction()
        {
            self.open.start(transaction);
        }
        if let Role::RollsBackTo(kept) = step.role {
            self.open.roll_back_to(kept);
        }
        self.open.add(event, &mut self.tables)?;
        match step.role {
            Role::Ends(ending) => Ok(self.end(ending)),
            _ => Ok(None),
        }
    }

    /// Adds a warning for each transaction that is left out because it has not committed so far.
    pub fn finish(&mut self) {
        let mut prepared = Vec::from_iter(self.prepared.values().map(OpenTransaction::stats));
        prepared.sort_by_key(|it| (&it.file, it.start));
        for TransactionStats { file, start, .. } in prepared {
            let message = format!("left out a transaction of {file} that is only prepared");
            self.warnings.push(WarningKind::Uncommitted, Some(*start), message);
        }
        if let Some(unfinished) = self.tracker.unfinished() {
            leave_out(unfinished, "does not end in what was read", &mut self.warnings);
        }
    }

    /// Takes the warnings so far.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        self.warnings.take()
    }

    /// The sum of all transactions.
    pub fn total(&self) -> Counts {
        self.summary.total
    }

    /// The tables that have rows, with the most first.
    pub fn tables(&self) -> Vec<(&TableName, Counts)> {
        self.tables.totals()
    }

    /// The minutes that have transactions, in order. Each is given by its first second.
    pub fn minutes(&self) -> impl Iterator<Item = (u32, Counts)> {
        self.summary.minutes.iter().map(|(&time, &counts)| (time, counts))
    }

    /// The few transactions with the most rows, the largest first.
    pub fn largest(&self) -> &[TransactionStats] {
        &self.summary.largest
    }

    /// The few transactions that took the most seconds, the longest first.
    pub(crate) fn longest(&self) -> &[TransactionStats] {
        &self.summary.longest
    }

    fn end(&mut self, ending: Ending) -> Option<&TransactionStats> {
        let transaction = self.tracker.transaction()?;
        match (ending, &transaction.xa_id) {
            (Ending::Committed, _) => {}
            (Ending::Prepared, Some(id)) => {
                self.prepared.insert(id.clone(), std::mem::take(&mut self.open));
                return None;
            }
            (Ending::CommitsPrepared, Some(id)) => {
                let Some(prepared) = self.prepared.remove(id) else {
                    let reason = "commits an XA transaction whose rows come before what was read";
                    leave_out(transaction, reason, &mut self.warnings);
                    return None;
                };
                self.open = prepared;
            }
            (Ending::RollsBackPrepared, Some(id)) => {
                self.prepared.remove(id);
                return None;
            }
            (Ending::Damaged, _) => {
                leave_out(transaction, "may have lost events", &mut self.warnings);
                return None;
            }
            _ => return None,
        }
        let committed = self.open.commit(&mut self.tables)?;
        self.summary.add(committed);
        Some(committed)
    }
}

#[cold]
fn leave_out(transaction: &Transaction, reason: &str, warnings: &mut Warnings) {
    let message = format!("left out a transaction of {} that {reason}", transaction.file);
    warnings.push(WarningKind::Uncommitted, Some(transaction.offset), message);
}
