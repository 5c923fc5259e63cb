//! Releasing only the events that took effect.

use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::sync::Arc;

use super::held::Held;
use super::{Checkpoint, Ending, Role, Step, Tracker, Transaction};
use crate::event::XaId;
use crate::{Body, Error, Event, Result};

/// Past this, prepared transactions wait in temporary files.
const PREPARED_MEMORY: usize = 64 << 20;
/// Past this many, prepared transactions share an earlier one's way back.
const MOST_RESTARTS: usize = 256;

/// Holds each transaction until it is known to have taken effect, then releases its events.
///
/// It drops what `ROLLBACK`, `ROLLBACK TO`, `XA ROLLBACK` or a crash undid. A two-phase XA
/// transaction comes out at its `XA COMMIT`, so the order is that of the commits. Events keep their
/// offsets and their tables. A transaction past 8 MiB waits in a temporary file.
///
/// ```
/// use binlog_codec::transaction::Committed;
///
/// let mut reader = binlog_codec::Reader::open("tests/corpus/mysql-8.4/xa/binlog.000001")?;
/// let mut committed = Committed::new();
/// let mut count = 0;
/// while let Some(event) = reader.next_event()? {
///     committed.push(&event)?;
///     while let Some((_file, event)) = committed.next_event()? {
///         count += event.rows()?.map_or(Ok(0), |rows| rows.validate())?;
///     }
/// }
/// assert_eq!(count, 3); // The log has a fourth row, which was rolled back.
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Committed {
    tracker: Tracker,
    open: Held,
    /// `open` has taken effect, after `resolved` if there is one.
    releasing: bool,
    resolved: Option<Held>,
    lacks_prepared: bool,
    /// By how many transactions ended before each.
    prepared: BTreeMap<u64, Prepared>,
    prepared_by_id: HashMap<XaId<'static>, u64>,
    prepared_memory: usize,
    ended: u64,
    /// So many of the first transactions were delivered before the checkpoint was taken.
    delivered: u64,
}

#[derive(Debug)]
struct Prepared {
    transaction: Transaction,
    events: Held,
    restart: Option<Arc<Restart>>,
}

/// A place before a prepared transaction.
#[derive(Debug)]
struct Restart {
    checkpoint: Checkpoint,
    ended: u64,
}

impl Committed {
    /// For the start of a log or a stream.
    pub fn new() -> Self {
        Self::default()
    }

    /// For the events after a checkpoint. If its [`delivered`](Checkpoint::delivered) is not 0,
    /// the transactions have to come in the same order as before.
    /// With `None`, as on a first run, it is [`new`](Self::new).
    pub fn resuming<'c>(checkpoint: impl Into<Option<&'c Checkpoint>>) -> Self {
        let Some(checkpoint) = checkpoint.into() else { return Self::new() };
        let tracker = Tracker::resuming(checkpoint);
        Self { tracker, delivered: checkpoint.delivered, ..Self::default() }
    }

    /// As [`Tracker::set_file`]. A checkpoint gets its file from here.
    #[inline]
    pub fn set_file(&mut self, name: &str) {
        self.tracker.set_file(name);
    }

    /// As [`Tracker::mark_gap`]. A transaction that the gap touches is not released.
    pub fn mark_gap(&mut self) {
        self.tracker.mark_gap();
    }

    /// The tracker, which is at the event that was last pushed.
    pub fn tracker(&self) -> &Tracker {
        &self.tracker
    }

    /// The XA transactions that are prepared and not yet decided, oldest first.
    pub fn prepared(&self) -> impl Iterator<Item = &Transaction> {
        self.prepared.values().map(|prepared| &prepared.transaction)
    }

    /// Whether the last event commits an XA transaction that was prepared before the input starts.
    /// Its rows took effect, but cannot be released.
    pub fn lacks_prepared(&self) -> bool {
        self.lacks_prepared
    }

    /// Where to resume so as to get all that has not been released. It lies before any transaction
    /// that is still prepared. `None` before the first transaction, and while events wait to be
    /// taken.
    pub fn checkpoint(&self) -> Option<Checkpoint> {
        if self.has_events() {
            return None;
        }
        let (checkpoint, ended) = match self.prepared.values().next() {
            Some(oldest) => oldest.restart.as_ref().map(|at| (at.checkpoint.clone(), at.ended))?,
            None => (self.tracker.checkpoint()?, self.ended),
        };
        Some(Checkpoint { delivered: self.ended.max(self.delivered) - ended, ..checkpoint })
    }

    /// Takes the next event. Events [outside](Role::Outside) transactions are never released.
    ///
    /// # Errors
    /// If released events were not all taken, a temporary file fails, or [`Tracker::step`] does.
    pub fn push(&mut self, event: &Event<'_>) -> Result<Step> {
        if self.has_events() {
            return Err(Error::invalid(
                "the released events have to be taken before the next push",
            ));
        }
        (self.releasing, self.resolved, self.lacks_prepared) = (false, None, false);
        // Once the transaction has ended, the tracker counts it as executed.
        let restart = matches!(event.body, Body::XaPrepare(_)).then(|| self.restart()).flatten();
        let step = self.tracker.step(event)?;
        if step.starts {
            self.open.clear();
        }
        match step.role {
            Role::Outside => return Ok(step),
            Role::RollsBackTo(kept) => self.open.truncate(kept),
            Role::Inside | Role::Ends(_) => {}
        }
        self.open.push(event, self.tracker.file())?;
        if let Role::Ends(ending) = step.role {
            self.end(ending, restart)?;
        }
        Ok(step)
    }

    /// The next event that took effect, with the name of its log. Call it after each
    /// [`push`](Self::push) until it gives `None`.
    ///
    /// # Errors
    /// If a temporary file fails.
    pub fn next_event(&mut self) -> Result<Option<(&str, Event<'_>)>> {
        let mut waiting = self.resolved.iter_mut().chain([&mut self.open]);
        waiting.find(|held| self.releasing && !held.is_read()).map(Held::read).transpose()
    }

    fn has_events(&self) -> bool {
        self.releasing && !self.open.is_read()
    }

    fn restart(&self) -> Option<Arc<Restart>> {
        match self.prepared.values().next_back() {
            Some(latest) if self.prepared.len() >= MOST_RESTARTS => latest.restart.clone(),
            _ => Some(Restart { checkpoint: self.tracker.checkpoint()?, ended: self.ended }.into()),
        }
    }

    fn end(&mut self, ending: Ending, restart: Option<Arc<Restart>>) -> Result<()> {
        let number = self.ended;
        self.ended += 1;
        self.releasing = number >= self.delivered
            && matches!(ending, Ending::Committed | Ending::CommitsPrepared);
        let Some(transaction @ Transaction { xa_id: Some(id), .. }) = self.tracker.transaction()
        else {
            return Ok(());
        };
        let earlier = self.prepared_by_id.remove(id).and_then(|at| self.prepared.remove(&at));
        self.prepared_memory -= earlier.as_ref().map_or(0, |earlier| earlier.events.memory());
        match ending {
            Ending::CommitsPrepared => {
                self.lacks_prepared = self.releasing && earlier.is_none();
                self.resolved = earlier.map(|earlier| earlier.events);
            }
            Ending::Prepared => {
                if self.prepared_memory + self.open.memory() > PREPARED_MEMORY {
                    self.open.spill()?;
                }
                self.prepared_memory += self.open.memory();
                self.prepared_by_id.insert(id.clone(), number);
                let (transaction, events) = (transaction.clone(), mem::take(&mut self.open));
                self.prepared.insert(number, Prepared { transaction, events, restart });
            }
            _ => {}
        }
        Ok(())
    }
}
