//! Releasing only the events that took effect.

use std::mem;
use std::sync::Arc;

use super::delivered::Delivered;
use super::held::{HeldEvents, Hold, Released};
use super::prepared::{PreparedSet, Resolved, Restart};
use super::{Checkpoint, Ending, Role, Snapshot, Step, Tracker, Transaction};
use crate::{Body, Error, Event, Result};

/// Past this many, prepared transactions share an earlier one's way back.
const MOST_RESTARTS: usize = 256;
/// They also do once their GTID sets together may have this many intervals.
const MOST_INTERVALS: usize = 1 << 18;
/// How much copying of a GTID set each transaction pays for, so that the total stays linear.
const INTERVALS_PER_TRANSACTION: usize = 32;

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
    open: HeldEvents,
    /// `open` has taken effect, after `resolved` if there is one.
    releasing: bool,
    /// The prepared transaction that `open` commits.
    resolved: Option<Box<Resolved>>,
    lacks_prepared: bool,
    prepared: PreparedSet,
    last_restart: Option<Arc<Restart>>,
    delivered: Delivered,
    catalog: Option<Arc<Snapshot>>,
}

impl Committed {
    /// For the start of a log or a stream.
    pub fn new() -> Self {
        Self::default()
    }

    /// For the events after a checkpoint. If its [`delivered`](Checkpoint::delivered) is not 0,
    /// transactions without GTIDs have to come in the same order as before.
    /// With `None`, as on a first run, it is [`new`](Self::new).
    pub fn resuming<'c>(checkpoint: impl Into<Option<&'c Checkpoint>>) -> Self {
        let Some(checkpoint) = checkpoint.into() else { return Self::new() };
        let tracker = Tracker::resuming(checkpoint);
        Self { tracker, delivered: Delivered::resuming(checkpoint), ..Self::default() }
    }

    /// As [`Tracker::set_file`]. A checkpoint gets its file from here.
    #[inline]
    pub fn set_file(&mut self, name: &str) {
        self.tracker.set_file(name);
    }

    #[inline]
    pub(crate) fn name_file(&mut self, name: &str, event: &Event<'_>) {
        self.tracker.name_file(name, event);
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
        self.prepared.iter().map(|prepared| &prepared.transaction)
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
        let (mut checkpoint, ended_there) = match self.prepared.iter().next() {
            Some(oldest) => {
                let restart = oldest.restart.as_ref()?;
                (restart.checkpoint.clone(), restart.ended)
            }
            None => (self.tracker.checkpoint()?, self.delivered.ended),
        };
        self.delivered.record(&mut checkpoint, ended_there, self.tracker.executed());
        Some(checkpoint)
    }

    /// Gives the catalog as it is between the last transaction and the next.
    pub(crate) fn set_catalog(&mut self, catalog: Arc<Snapshot>) {
        self.catalog = Some(catalog);
    }

    /// The catalog that belongs to the [`checkpoint`](Self::checkpoint).
    pub(crate) fn catalog_at_checkpoint(&self) -> Option<&Arc<Snapshot>> {
        match self.prepared.iter().next() {
            Some(oldest) => oldest.restart.as_ref()?.catalog.as_ref(),
            None => self.catalog.as_ref(),
        }
    }

    /// Takes the next event. Events [outside](Role::Outside) transactions are never released.
    ///
    /// # Errors
    /// If released events were not all taken, a temporary file fails, or [`Tracker::step`] does.
    pub fn push(&mut self, event: &Event<'_>) -> Result<Step> {
        if self.push_amid(event, Hold::AsItIs)? {
            return Ok(Step { abandoned: None, starts: false, role: Role::Inside });
        }
        self.push_as(event, Hold::AsItIs)
    }

    /// Takes a table map or rows in the midst of a transaction, as most events are, and returns
    /// false for any other.
    #[inline(always)]
    pub(crate) fn push_amid(&mut self, event: &Event<'_>, hold: Hold<'_>) -> Result<bool> {
        if self.releasing || !self.tracker.step_amid(event) {
            return Ok(false);
        }
        self.open.push(event, self.tracker.file(), hold)?;
        Ok(true)
    }

    /// [`push`](Self::push), for a caller that wants only some of the events back.
    #[inline(always)]
    pub(crate) fn push_as(&mut self, event: &Event<'_>, hold: Hold<'_>) -> Result<Step> {
        if self.releasing {
            self.end_release()?;
        }
        // Once the transaction has ended, the tracker counts it as executed.
        let restart = match event.body {
            Body::XaPrepare(_) => self.restart(),
            _ => None,
        };
        let step = self.tracker.advance(event)?;
        if step.starts {
            self.open.clear();
        }
        match step.role {
            Role::Outside => return Ok(step),
            Role::RollsBackTo(kept) => self.open.truncate(kept),
            Role::Inside | Role::Ends(_) => {}
        }
        self.open.push(event, self.tracker.file(), hold)?;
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
    #[inline(always)]
    pub fn next_event(&mut self) -> Result<Option<(&str, Event<'_>)>> {
        match self.waiting() {
            Some((events, _)) => events.next_event(),
            None => Ok(None),
        }
    }

    /// The next event that took effect, and the transaction that logged it, for a caller that holds
    /// no GTID events.
    #[inline(always)]
    pub(crate) fn next_released(&mut self) -> Result<Option<(Released<'_>, &Transaction)>> {
        let Some((events, transaction)) = self.waiting() else { return Ok(None) };
        Ok(events.next_released()?.map(|released| (released, transaction)))
    }

    /// The events to release next, and their transaction.
    #[inline(always)]
    fn waiting(&mut self) -> Option<(&mut HeldEvents, &Transaction)> {
        let transaction = self.tracker.transaction().filter(|_| self.releasing)?;
        Some(match self.resolved.as_deref_mut() {
            Some(Resolved { transaction, events }) if !events.is_read() => (events, transaction),
            _ => (&mut self.open, transaction),
        })
    }

    #[inline]
    pub(crate) fn has_events(&self) -> bool {
        let has_resolved = || self.resolved.as_ref().is_some_and(|it| !it.events.is_read());
        self.releasing && (!self.open.is_read() || has_resolved())
    }

    fn end_release(&mut self) -> Result<()> {
        if self.has_events() {
            let cause = "the released events have to be taken before the next push";
            return Err(Error::invalid(cause));
        }
        self.releasing = false;
        self.resolved = None;
        self.lacks_prepared = false;
        Ok(())
    }

    /// A place before the open transaction. Any earlier one does as well, and costs no copy of the
    /// GTIDs.
    #[cold]
    fn restart(&mut self) -> Option<Arc<Restart>> {
        if let Some(last) = &self.last_restart {
            let since = self.delivered.ended - last.ended;
            let is_paid_for = since >= (last.size / INTERVALS_PER_TRANSACTION) as u64;
            let is_in_this_log = *last.checkpoint.file == **self.tracker.file();
            let has_room = self.prepared.len() < MOST_RESTARTS
                && self.prepared.len().saturating_mul(last.size) < MOST_INTERVALS;
            if !has_room || is_in_this_log && !is_paid_for {
                return Some(last.clone());
            }
        }
        let checkpoint = self.tracker.checkpoint()?;
        let size = checkpoint.gtids.mysql.iter().count() + checkpoint.gtids.mariadb.iter().count();
        let catalog = self.catalog.clone();
        let restart = Restart { checkpoint, ended: self.delivered.ended, size, catalog };
        Some(self.last_restart.insert(restart.into()).clone())
    }

    #[inline(never)]
    fn end(&mut self, ending: Ending, restart: Option<Arc<Restart>>) -> Result<()> {
        let was_delivered =
            self.delivered.pass(self.tracker.transaction().and_then(|it| it.gtid.as_ref()));
        let took_effect = matches!(ending, Ending::Committed | Ending::CommitsPrepared);
        let releases = took_effect && !was_delivered;
        if let Some(transaction) = self.tracker.transaction()
            && let Some(id) = &transaction.xa_id
        {
            match ending {
                Ending::Prepared => {
                    let events = mem::take(&mut self.open);
                    self.prepared.insert(id, transaction.clone(), events, restart)?;
                }
                Ending::CommitsPrepared if releases => {
                    self.resolved = self.prepared.take(id)?;
                    if let Some(resolved) = &mut self.resolved {
                        resolved.transaction.commit_time = transaction.commit_time;
                    }
                    self.lacks_prepared = self.resolved.is_none();
                }
                _ => self.prepared.discard(id),
            }
        }
        self.releasing = releases;
        Ok(())
    }
}
