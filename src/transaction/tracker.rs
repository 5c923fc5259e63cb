//! Following transactions as their events pass.

use std::collections::HashMap;
use std::sync::Arc;

use super::control::Control;
use super::{Boundaries, Checkpoint};
use crate::event::{EventFlags, MariaGtidExtraFlags, XaId};
use crate::gtid::{AnyGtid, AnyGtidSet};
use crate::read::MAGIC;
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
    file: Arc<str>,
    /// The caller names the files, so Rotate events do not.
    is_named: bool,
    in_relay_log: bool,
    executed: AnyGtidSet,
    /// The last place between transactions.
    safe: Option<(Arc<str>, u64)>,
    /// The open transaction, or the last one.
    transaction: Option<Transaction>,
    open: Open,
    /// No GTID event or `BEGIN` has come since a gap.
    after_gap: bool,
}

/// What is known of the open transaction. The counts are of its events that stand.
#[derive(Clone, Debug, Default)]
struct Open {
    events: u64,
    /// The GTID event and the `BEGIN`, or as much of them as came.
    opening: u64,
    savepoints: HashMap<String, u64>,
    /// How it ends, if a gap or its GTID event has settled that.
    foretold: Option<Ending>,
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
        let file = Arc::<str>::from(&*checkpoint.file);
        let safe = Some((file.clone(), checkpoint.offset));
        Self { file, safe, executed: checkpoint.gtids.clone(), ..Self::default() }
    }

    /// Names the log of the events to come. A replication stream needs no call: it names its own.
    #[inline]
    pub fn set_file(&mut self, name: &str) {
        self.is_named = true;
        if *self.file != *name {
            self.file = name.into();
        }
    }

    /// Says that events were lost before the next one, as when damage is skipped.
    pub fn mark_gap(&mut self) {
        (self.after_gap, self.open.foretold) = (true, Some(Ending::Damaged));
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
    /// before the first transaction.
    pub fn checkpoint(&self) -> Option<Checkpoint> {
        let (file, offset) = self.safe.as_ref()?;
        Some(Checkpoint::new(&**file, *offset, self.executed.clone()))
    }

    pub(crate) fn file(&self) -> &Arc<str> {
        &self.file
    }

    /// Takes the next event.
    ///
    /// # Errors
    /// If it names a savepoint or an XA transaction in a way that cannot be matched for certain.
    pub fn step(&mut self, event: &Event<'_>) -> Result<Step> {
        let control = match &event.body {
            Body::Query(query) => Control::of(&query.statement),
            _ => None,
        };
        let mut abandoned = self.unfinished().filter(|_| self.cuts_off(event, &control)).cloned();
        if abandoned.is_some() {
            self.boundaries = Boundaries::default();
        }
        let was_inside = self.boundaries.is_inside();
        if !was_inside && implies_begin(event, &control)
            || was_inside
                && (self.open.opening == 0 || self.after_gap)
                && implies_begin(event, &None)
        {
            self.boundaries.open();
        }
        let Some(part) = self.boundaries.step(event) else {
            self.follow_log(event);
            return Ok(Step {
                abandoned: abandoned.map(Box::new),
                starts: false,
                role: Role::Outside,
            });
        };
        let starts = part.starts || !was_inside;
        if starts {
            abandoned = abandoned.or(self.transaction.take().filter(|_| was_inside));
            self.start(event);
        }
        self.after_gap &= !is_opening(event, &control);
        if self.after_gap {
            self.open.foretold = Some(Ending::Damaged);
        }
        let role = match part.ends {
            true => self.end(event, control).map(Role::Ends),
            false => self.go_on(event, control),
        };
        let role = role.map_err(|error| event.locate(error))?;
        Ok(Step { abandoned: abandoned.map(Box::new), starts, role })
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

    /// Whether the event shows that the open transaction was cut off. A GTID event does too.
    fn cuts_off(&self, event: &Event<'_>, control: &Option<Control>) -> bool {
        match &event.body {
            // Only relay logs split transactions. A stream that starts mid-file has position 0.
            Body::FormatDescription(_) => {
                let continues = self.in_relay_log && !is_first(event);
                !continues && !is_relays_own(event) && event.header.log_pos != 0
            }
            _ => {
                matches!(control, Some(Control::Begin | Control::XaStart))
                    && self.boundaries.is_open()
                    && self.open.events > self.open.opening
            }
        }
    }

    fn follow_log(&mut self, event: &Event<'_>) {
        match &event.body {
            Body::FormatDescription(_) if is_first(event) => {
                self.in_relay_log = is_relays_own(event);
            }
            Body::Rotate(rotate)
                if !self.is_named
                    && !self.in_relay_log
                    && event.header.flags.contains(EventFlags::ARTIFICIAL) =>
            {
                self.file = rotate.file.to_string_lossy().into();
            }
            _ if !self.boundaries.is_inside() => _ = event.add_previous_gtids(&mut self.executed),
            _ => {}
        }
    }

    fn start(&mut self, event: &Event<'_>) {
        self.open = Open::default();
        if let Body::MariaGtid(start) = &event.body {
            self.open.foretold = [
                (MariaGtidExtraFlags::START_ALTER, Ending::AlterStarted),
                (MariaGtidExtraFlags::ROLLBACK_ALTER, Ending::RolledBack),
            ]
            .into_iter()
            .find_map(|(flag, ending)| start.extra_flags.contains(flag).then_some(ending));
        }
        self.mark_safe(event.offset());
        self.transaction = Some(Transaction {
            gtid: event.gtid(),
            file: self.file.clone(),
            offset: event.offset().unwrap_or(0),
            timestamp: event.header.timestamp,
            server_id: event.header.server_id,
            xa_id: None,
        });
    }

    fn go_on(&mut self, event: &Event<'_>, control: Option<Control>) -> Result<Role> {
        let open = &mut self.open;
        open.events += 1;
        match control {
            _ if is_opening(event, &control) => open.opening = open.events,
            Some(Control::Savepoint(name)) => _ = open.savepoints.insert(name, open.events),
            Some(Control::RollbackTo(name)) => {
                let kept = open.kept_by_rollback_to(&name)?;
                open.events = kept + 1;
                return Ok(Role::RollsBackTo(kept));
            }
            _ => {}
        }
        Ok(Role::Inside)
    }

    fn end(&mut self, event: &Event<'_>, control: Option<Control>) -> Result<Ending> {
        if self.open.foretold == Some(Ending::Damaged) {
            self.mark_safe(event.end_offset());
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
            (_, Some(Control::XaCommit(id))) if self.open.events > self.open.opening => {
                (Ending::Committed, id)
            }
            (_, Some(Control::XaCommit(id))) => (Ending::CommitsPrepared, known(id)?),
            (_, Some(Control::XaRollback(id))) => (Ending::RollsBackPrepared, known(id)?),
            (_, Some(Control::Rollback)) => (Ending::RolledBack, None),
            _ => (self.open.foretold.unwrap_or(Ending::Committed), None),
        };
        if let Some(transaction) = &mut self.transaction {
            transaction.xa_id = xa_id;
            transaction.gtid.into_iter().for_each(|gtid| self.executed.insert(gtid));
        }
        self.mark_safe(event.end_offset());
        Ok(ending)
    }

    fn mark_safe(&mut self, offset: Option<u64>) {
        match (&mut self.safe, offset) {
            (Some((file, safe)), Some(offset)) if Arc::ptr_eq(file, &self.file) => *safe = offset,
            (safe, offset) => *safe = offset.map(|offset| (self.file.clone(), offset)),
        }
    }
}

impl Open {
    /// A savepoint that is not logged was set before all that is.
    fn kept_by_rollback_to(&self, name: &str) -> Result<u64> {
        if let Some(&kept) = self.savepoints.get(name) {
            return Ok(kept.min(self.events - 1));
        }
        // Servers also match names that differ in their accents.
        if self.savepoints.keys().any(|set| !set.is_ascii() || !name.is_ascii()) {
            return Err(Error::unsupported(format!("no savepoint is spelt {name:?}")));
        }
        Ok(self.opening)
    }
}

fn is_opening(event: &Event<'_>, control: &Option<Control>) -> bool {
    matches!(event.body, Body::Gtid(_) | Body::MariaGtid(_))
        || matches!(control, Some(Control::Begin | Control::XaStart))
}

fn is_first(event: &Event<'_>) -> bool {
    event.offset() == Some(MAGIC.len() as u64)
}

fn is_relays_own(event: &Event<'_>) -> bool {
    event.header.flags.contains(EventFlags::RELAY_LOG)
}

/// Whether the event only occurs after a `BEGIN`, which reading may have started too late to see.
fn implies_begin(event: &Event<'_>, control: &Option<Control>) -> bool {
    match &event.body {
        Body::TableMap(map) => map.table().server().version() >= (5, 5, 0),
        _ => matches!(control, Some(Control::Savepoint(_) | Control::RollbackTo(_))),
    }
}
