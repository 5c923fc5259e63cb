//! The state machine that groups events into transactions, for both vendors.
//!
//! It is the counterpart of MySQL's `Transaction_boundary_parser`. It cannot fail and keeps no
//! names, so stages that only pass events on use it alone. [`Tracker`](super::Tracker) adds to it
//! the GTIDs, savepoints and XA ids that tell what became of a transaction.

use crate::event::{Body, Event, EventFlags, EventType, MariaGtidFlags, RowsFlags};
use crate::read::MAGIC;
use crate::statement::{Control, Statement};

/// An event's part in a transaction. A lone statement both starts and ends one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Part {
    /// Any transaction that was open is left unfinished.
    pub(crate) starts: bool,
    pub(crate) ends: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    #[default]
    Between,
    /// The next statement ends it, unless that is a `BEGIN`.
    Autocommit,
    /// Only a commit or the like ends it.
    Open,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Boundaries {
    state: State,
    /// The transaction's GTID event or `BEGIN` has come.
    has_opening: bool,
    /// Other events have come after that.
    has_content: bool,
    /// No GTID event or `BEGIN` has come since a gap.
    after_gap: bool,
    in_relay_log: bool,
    is_literal: bool,
}

/// The step of a transaction that an event's statement is, if it is one.
#[inline(always)]
pub(crate) fn control_of(event: &Event<'_>) -> Option<Control> {
    match &event.body {
        Body::Query(query) => Statement::new(query).control(),
        _ => None,
    }
}

impl Boundaries {
    /// For a writer, which is given all that there is. It infers no missing `BEGIN`, and no crash.
    pub(crate) fn as_given() -> Self {
        Self { is_literal: true, ..Self::default() }
    }

    #[inline]
    pub(crate) fn is_inside(self) -> bool {
        self.state != State::Between
    }

    pub(super) fn is_after_gap(self) -> bool {
        self.after_gap
    }

    pub(super) fn in_relay_log(self) -> bool {
        self.in_relay_log
    }

    pub(super) fn mark_gap(&mut self) {
        self.after_gap = true;
    }

    /// Goes on as if a `BEGIN` had come.
    pub(crate) fn imply_begin(&mut self) {
        self.state = State::Open;
    }

    /// `None` for an event about the log itself, which a relay log may have inside a transaction.
    /// Such an event may also show that a crash cut the transaction off, which is then left.
    #[inline]
    pub(crate) fn step(&mut self, event: &Event<'_>) -> Option<Part> {
        self.step_with(event, control_of(event).as_ref())
    }

    /// Takes the event if it is a table map or rows that can neither start nor end a transaction.
    #[inline(always)]
    pub(super) fn step_amid(&mut self, event: &Event<'_>) -> bool {
        let is_amid = matches!(event.body, Body::TableMap(_) | Body::Rows(_))
            && self.state == State::Open
            && !self.after_gap;
        self.has_content |= is_amid;
        is_amid
    }

    /// As [`step`](Self::step), for a caller that has the event's [`control_of`].
    #[inline(always)]
    pub(crate) fn step_with(
        &mut self,
        event: &Event<'_>,
        control: Option<&Control>,
    ) -> Option<Part> {
        let is_gtid = matches!(event.body, Body::Gtid(_) | Body::MariaGtid(_));
        let is_begin = matches!(control, Some(Control::Begin | Control::XaStart(_)));
        if let Body::FormatDescription(_) = event.body {
            self.follow_description(event);
        }
        let begins_again = is_begin && self.state == State::Open && self.has_content;
        if is_gtid || begins_again && !self.is_literal {
            self.state = State::Between;
        }
        let starts = self.state == State::Between;
        let may_lack_begin = starts || !self.has_opening || self.after_gap;
        if may_lack_begin && !self.is_literal && implies_begin(event, control, starts) {
            self.state = State::Open;
        }
        self.state = next_state(self.state, event, control)?;

        let is_opening = is_gtid || is_begin;
        self.has_opening = is_opening || self.has_opening && !starts;
        self.has_content = !is_opening;
        self.after_gap &= !is_opening;
        Some(Part { starts, ends: self.state == State::Between })
    }

    /// A server writes a description when it starts a log, so a transaction that is open then was
    /// cut off. Only relay logs split transactions.
    #[cold]
    fn follow_description(&mut self, event: &Event<'_>) {
        let is_relays_own = event.header.flags.contains(EventFlags::RELAY_LOG);
        if event.offset() == Some(MAGIC.len() as u64) {
            self.in_relay_log = is_relays_own;
        }
        // A stream that starts in the middle of a file resends its description with position 0.
        let is_resent = event.header.log_pos == 0;
        if !(self.in_relay_log || is_relays_own || is_resent || self.is_literal) {
            self.state = State::Between;
        }
    }
}

/// Whether the event only occurs after a `BEGIN`, which reading may have started too late to see.
fn implies_begin(event: &Event<'_>, control: Option<&Control>, is_first: bool) -> bool {
    match &event.body {
        Body::TableMap(map) => map.table().server().logs_rows_in_transactions(),
        _ => is_first && matches!(control, Some(Control::Savepoint(_) | Control::RollbackTo(_))),
    }
}

/// `None` if the event is no part of a transaction.
#[inline(always)]
fn next_state(state: State, event: &Event<'_>, control: Option<&Control>) -> Option<State> {
    let is_open = state == State::Open;
    let within = if is_open { State::Open } else { State::Autocommit };
    let after_statement = if is_open { State::Open } else { State::Between };
    Some(match &event.body {
        Body::MariaGtid(gtid) if !gtid.flags.contains(MariaGtidFlags::STANDALONE) => State::Open,
        Body::Gtid(_) | Body::MariaGtid(_) => State::Autocommit,
        Body::Query(query) => match control {
            Some(Control::Begin | Control::XaStart(_)) => State::Open,
            Some(
                Control::Commit
                | Control::Rollback
                | Control::XaCommit { .. }
                | Control::XaRollback(_),
            ) => State::Between,
            None if !is_open && Statement::new(query).start_transaction().is_some() => State::Open,
            _ => after_statement,
        },
        Body::Xid(_) | Body::XaPrepare(_) => State::Between,
        Body::TransactionPayload(_) | Body::Compressed(_) if event.origin.opened => within,
        Body::TransactionPayload(_) => State::Between,
        Body::Compressed(wrapper) if wrapper.inner_type() == EventType::QUERY => after_statement,
        // MySQL 5.1 logs rows of non-transactional tables with no BEGIN.
        Body::Rows(rows) if rows.flags.contains(RowsFlags::END_OF_STATEMENT) => after_statement,
        Body::Load(load) if load.first_block.is_some() => within,
        Body::ExecuteLoadQuery(_) | Body::Load(_) | Body::ExecLoad(_) | Body::DeleteFile(_) => {
            after_statement
        }
        // The header of a large transaction comes before its GTID event.
        Body::Incident(_) | Body::Unknown(_) | Body::Ignorable(_) | Body::LargeTransaction(_)
            if state == State::Between =>
        {
            return None;
        }
        Body::Incident(_) => after_statement,
        Body::FormatDescription(_)
        | Body::StartV3(_)
        | Body::Rotate(_)
        | Body::Stop(_)
        | Body::Heartbeat(_)
        | Body::HeartbeatV2(_)
        | Body::PreviousGtids(_)
        | Body::GtidList(_)
        | Body::BinlogCheckpoint(_)
        | Body::StartEncryption(_)
        | Body::TransactionContext(_) => return None,
        _ => within,
    })
}
