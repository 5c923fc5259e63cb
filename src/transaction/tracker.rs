//! Following transactions as their events pass.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::position::{Place, Position};
use super::{Boundaries, Checkpoint, control_of};
use crate::event::{EventFlags, MariaGtidExtraFlags, XaId};
use crate::gtid::{AnyGtid, AnyGtidSet};
use crate::read::LogId;
use crate::statement::{Control, Savepoint};
use crate::{Body, Error, Event, Result};

/// Events that a log groups under one GTID, or would. A DDL statement is one, and so is each half
/// of a two-phase XA transaction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transaction {
    /// `None` if it is anonymous.
    pub gtid: Option<AnyGtid>,
    /// The name of the log where it starts.
    pub file: Arc<str>,
    /// Where its first event is.
    pub offset: u64,
    /// That event's time, in seconds since 1970 UTC.
    pub timestamp: u32,
    /// When it committed where it originated, in microseconds since 1970 UTC. Only MySQL 8.0.1 and
    /// later log that; otherwise it is `timestamp`.
    pub commit_time: u64,
    /// The server where it originated.
    pub server_id: u32,
    /// The XA transaction that it prepares, commits or rolls back, once it has ended.
    pub xa_id: Option<XaId<'static>>,
}

/// How a transaction ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ending {
    /// Its changes took effect.
    Committed,
    /// Its rows were undone. Statements on tables that cannot roll back were not.
    RolledBack,
    /// Its changes wait for a later transaction with the same [`xa_id`](Transaction::xa_id).
    Prepared,
    /// It commits the prepared transaction with its `xa_id`.
    CommitsPrepared,
    /// It rolls that one back.
    RollsBackPrepared,
    /// It announces a two-phase `ALTER` of MariaDB's, which is logged again when it ends.
    AlterStarted,
    /// A [gap](Tracker::mark_gap) in the input may have taken some of its events. It does not count
    /// as executed.
    Damaged,
}

/// What an event does in its transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// It is about the log itself. A relay log may have such events amid a transaction.
    Outside,
    /// It belongs to the transaction, which goes on.
    Inside,
    /// It is a `ROLLBACK TO`. Of the transaction's events that still stood, this many of the first
    /// remain, and then this one.
    RollsBackTo(u64),
    /// It is the transaction's last.
    Ends(Ending),
}

/// What a [`Tracker`] makes of an event.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// A transaction that will now never end, as after a crash. It took no effect.
    pub abandoned: Option<Box<Transaction>>,
    /// The event is a transaction's first.
    pub starts: bool,
    /// What the event does.
    pub role: Role,
}

/// Groups events into transactions, and keeps the executed GTIDs and a place to resume from.
///
/// Give it every event, with compressed ones opened. It holds none of them, so a row that it has
/// passed may yet be undone; [`Committed`](super::Committed) waits and sees.
///
/// ```
/// use binlog_codec::transaction::{Ending, Role, Tracker};
///
/// let mut reader = binlog_codec::Reader::open("tests/corpus/mariadb-10.11/xa/binlog.000001")?;
/// let mut tracker = Tracker::new();
/// tracker.set_file("binlog.000001");
/// let mut prepared = 0;
/// while let Some(event) = reader.next_event()? {
///     prepared += u32::from(tracker.step(&event)?.role == Role::Ends(Ending::Prepared));
/// }
/// assert_eq!(prepared, 3);
/// assert_eq!(tracker.executed().to_string(), "0-1-9");
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Tracker {
    boundaries: Boundaries,
    position: Position,
    /// The caller names the files, so Rotate events do not.
    is_named: bool,
    executed: AnyGtidSet,
    /// The open transaction, or the last one.
    transaction: Option<Transaction>,
    open: Open,
}

/// What is known of the open transaction. The counts are of its events that stand.
#[derive(Clone, Debug, Default)]
struct Open {
    events: u64,
    /// The GTID event and the `BEGIN`, or as much of them as came.
    opening: u64,
    savepoints: BTreeMap<Savepoint, u64>,
    /// How it ends, if a gap or its GTID event has settled that.
    known_ending: Option<Ending>,
}

impl Open {
    #[inline]
    fn clear(&mut self) {
        self.events = 0;
        self.opening = 0;
        self.known_ending = None;
        // Clearing even an empty map is a call.
        if !self.savepoints.is_empty() {
            self.savepoints.clear();
        }
    }
}

impl Tracker {
    /// A tracker for the start of a log or a stream.
    pub fn new() -> Self {
        Self::default()
    }

    /// A tracker for the events after a checkpoint.
    /// With `None`, as on a first run, it is [`new`](Self::new).
    pub fn resuming<'c>(checkpoint: impl Into<Option<&'c Checkpoint>>) -> Self {
        let Some(checkpoint) = checkpoint.into() else { return Self::new() };
        let position = Position::resuming(checkpoint);
        Self { position, executed: checkpoint.gtids.clone(), ..Self::default() }
    }

    /// Names the log of the events to come. A replication stream needs no call: it names its own.
    #[inline]
    pub fn set_file(&mut self, name: &str) {
        self.is_named = true;
        if !is_same_name(&self.position.file, name) {
            self.position.file = name.into();
        }
    }

    /// As [`set_file`](Self::set_file), for an event that may be the Rotate which starts a stream.
    #[inline]
    pub(crate) fn name_file(&mut self, name: &str, event: &Event<'_>) {
        if let Body::Rotate(rotate) = &event.body
            && name.is_empty()
        {
            self.position.follow_stream(rotate);
        } else {
            self.set_file(name);
        }
    }

    /// Says that events were lost before the next one, as when damage is skipped.
    pub fn mark_gap(&mut self) {
        self.boundaries.mark_gap();
        self.open.known_ending = Some(Ending::Damaged);
    }

    /// The transaction that is open, or else the last one.
    pub fn transaction(&self) -> Option<&Transaction> {
        self.transaction.as_ref()
    }

    /// The transaction that is open. At the end of the input, it is one that did not take effect.
    pub fn unfinished(&self) -> Option<&Transaction> {
        self.transaction().filter(|_| self.boundaries.is_inside())
    }

    /// The transactions that have ended, with those that the logs say came before them. As on a
    /// server, those that were prepared or rolled back count.
    pub fn executed(&self) -> &AnyGtidSet {
        &self.executed
    }

    /// Where to resume so as to get the open transaction again, or else the next one. `None`
    /// before the first transaction. It moves on to each new log, even one with no transaction.
    pub fn checkpoint(&self) -> Option<Checkpoint> {
        let Place { file, offset, log } = self.position.safe.as_ref()?;
        Some(Checkpoint { log: *log, ..Checkpoint::new(&**file, *offset, self.executed.clone()) })
    }

    /// Moves a checkpoint from before the last transaction to after it, which allocates nothing.
    /// Both have to be in one log.
    #[inline]
    pub(crate) fn move_past_transaction(&self, checkpoint: &mut Checkpoint) {
        if let Some(safe) = &self.position.safe {
            checkpoint.offset = safe.offset;
            checkpoint.log = safe.log;
        }
        if let Some(Transaction { gtid: Some(gtid), .. }) = self.transaction {
            checkpoint.gtids.insert(gtid);
        }
    }

    pub(crate) fn file(&self) -> &Arc<str> {
        &self.position.file
    }

    /// Takes the next event.
    ///
    /// # Errors
    /// If it names an XA transaction in a way that cannot be matched for certain.
    /// [`ErrorKind::Gap`](crate::ErrorKind::Gap) if it shows that the checkpoint's log was replaced.
    pub fn step(&mut self, event: &Event<'_>) -> Result<Step> {
        self.advance(event)
    }

    /// Takes the event if it is a table map or rows that can neither start nor end a transaction.
    #[inline(always)]
    pub(super) fn step_amid(&mut self, event: &Event<'_>) -> bool {
        let is_amid = self.boundaries.step_amid(event);
        self.open.events += u64::from(is_amid);
        is_amid
    }

    /// [`step`](Self::step), for a caller in the hot path.
    #[inline(always)]
    pub(super) fn advance(&mut self, event: &Event<'_>) -> Result<Step> {
        let control = control_of(event);
        let was_inside = self.boundaries.is_inside();
        let Some(part) = self.boundaries.step_with(event, control.as_ref()) else {
            let is_cut_off = was_inside && !self.boundaries.is_inside();
            let abandoned = if is_cut_off { self.abandoned() } else { None };
            self.follow_log(event)?;
            return Ok(Step { abandoned, starts: false, role: Role::Outside });
        };
        let abandoned = if part.starts && was_inside { self.abandoned() } else { None };
        if part.starts {
            self.start(event);
        }
        if self.boundaries.is_after_gap() {
            self.open.known_ending = Some(Ending::Damaged);
        }
        let role = if part.ends {
            Role::Ends(self.end(event, control).map_err(|error| event.locate(error))?)
        } else {
            self.go_on(event, control)
        };
        Ok(Step { abandoned, starts: part.starts, role })
    }

    #[cold]
    fn abandoned(&self) -> Option<Box<Transaction>> {
        self.transaction.clone().map(Box::new)
    }

    /// Whether the event starts a transaction, or `None` if it is outside them. That is known even
    /// if a name in it cannot be matched.
    pub(crate) fn starts(&mut self, event: &Event<'_>) -> Option<bool> {
        let was_inside = self.boundaries.is_inside();
        match self.step(event) {
            Ok(step) => (step.role != Role::Outside).then_some(step.starts),
            Err(_) => Some(!was_inside),
        }
    }

    fn follow_log(&mut self, event: &Event<'_>) -> Result<()> {
        let is_artificial = event.header.flags.contains(EventFlags::ARTIFICIAL);
        let names_next_file = !self.is_named && !self.boundaries.in_relay_log() && is_artificial;
        if let Body::Rotate(rotate) = &event.body
            && names_next_file
        {
            self.position.follow_stream(rotate);
        }
        let is_between = !self.boundaries.is_inside();
        if let Some(log) = LogId::of(event) {
            self.position.enter_log(log, event, is_between)?;
        }
        if is_between && event.add_previous_gtids(&mut self.executed) && !is_artificial {
            self.position.follow_previous_gtids(event, &self.executed);
        }
        Ok(())
    }

    fn start(&mut self, event: &Event<'_>) {
        self.open.clear();
        if let Body::MariaGtid(gtid) = &event.body {
            if gtid.extra_flags.contains(MariaGtidExtraFlags::START_ALTER) {
                self.open.known_ending = Some(Ending::AlterStarted);
            } else if gtid.extra_flags.contains(MariaGtidExtraFlags::ROLLBACK_ALTER) {
                self.open.known_ending = Some(Ending::RolledBack);
            }
        }
        self.position.mark_safe(event.offset());
        // Reusing the name spares two atomic operations for each transaction.
        let file = match self.transaction.take() {
            Some(last) if Arc::ptr_eq(&last.file, &self.position.file) => last.file,
            _ => self.position.file.clone(),
        };
        let logged_time = match &event.body {
            Body::Gtid(gtid) => gtid.original_commit_time.or(gtid.commit_time),
            _ => None,
        };
        let whole_seconds = u64::from(event.header.timestamp) * 1_000_000;
        self.transaction = Some(Transaction {
            gtid: event.gtid(),
            // A source that does not log the time leaves a replica's log with 0.
            commit_time: logged_time.filter(|&time| time != 0).unwrap_or(whole_seconds),
            file,
            offset: event.offset().unwrap_or(0),
            timestamp: event.header.timestamp,
            server_id: event.header.server_id,
            xa_id: None,
        });
    }

    #[inline(always)]
    fn go_on(&mut self, event: &Event<'_>, control: Option<Control>) -> Role {
        let open = &mut self.open;
        open.events += 1;
        if matches!(event.body, Body::Gtid(_) | Body::MariaGtid(_)) {
            open.opening = open.events;
        }
        match control {
            Some(Control::Begin | Control::XaStart(_)) => open.opening = open.events,
            Some(Control::Savepoint(name)) => {
                open.savepoints.insert(name, open.events);
            }
            Some(Control::RollbackTo(name)) => {
                // A savepoint that is not logged was set before all that is.
                let saved = open.savepoints.get(&name).copied().unwrap_or(open.opening);
                let kept = saved.min(open.events - 1);
                open.events = kept + 1;
                return Role::RollsBackTo(kept);
            }
            _ => {}
        }
        Role::Inside
    }

    fn end(&mut self, event: &Event<'_>, control: Option<Control>) -> Result<Ending> {
        if self.open.known_ending == Some(Ending::Damaged) {
            self.position.mark_end(event);
            return Ok(Ending::Damaged);
        }
        let known = |id: Option<_>| {
            id.map(Some).ok_or_else(|| Error::malformed("the XA id is not in the servers' form"))
        };
        let (ending, xa_id) = match (&event.body, control) {
            (Body::XaPrepare(prepare), _) => (
                if prepare.one_phase { Ending::Committed } else { Ending::Prepared },
                Some(prepare.id.clone().into_owned()),
            ),
            // With changes before it in the same group, there was no prepare.
            (_, Some(Control::XaCommit { id, .. })) if self.open.events > self.open.opening => {
                (Ending::Committed, id)
            }
            (_, Some(Control::XaCommit { id, .. })) => (Ending::CommitsPrepared, known(id)?),
            (_, Some(Control::XaRollback(id))) => (Ending::RollsBackPrepared, known(id)?),
            (_, Some(Control::Rollback)) => (Ending::RolledBack, None),
            _ => (self.open.known_ending.unwrap_or(Ending::Committed), None),
        };
        if let Some(transaction) = &mut self.transaction {
            transaction.xa_id = xa_id;
            if let Some(gtid) = transaction.gtid {
                self.executed.insert(gtid);
            }
        }
        self.position.mark_end(event);
        Ok(ending)
    }
}

/// Callers name the file for every event. Two words cover a name such as `binlog.000007`, and spare
/// a call of `memcmp`.
#[inline(always)]
fn is_same_name(name: &str, other: &str) -> bool {
    let (name, other) = (name.as_bytes(), other.as_bytes());
    match name.len() {
        length if length != other.len() => false,
        8..=16 => {
            name.first_chunk::<8>() == other.first_chunk()
                && name.last_chunk::<8>() == other.last_chunk()
        }
        _ => name == other,
    }
}
