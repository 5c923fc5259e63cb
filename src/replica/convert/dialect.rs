//! Events as another vendor or version has them.

use super::{DistinctWarnings, status};
use crate::event::*;
use crate::replica::Replica;
use crate::replica::filter::{Emit, control};
use crate::{Error, Result, Server, WarningKind};

/// The flags that mean the same to both vendors.
const SHARED_EVENT_FLAGS: u16 = 0xff;
const SHARED_ROWS_FLAGS: u16 = 0x0f;
/// MariaDB's extra GTID flags for the halves of a two-phase `ALTER` that change nothing.
const ALTER_WITHOUT_EFFECT: u8 =
    MariaGtidExtraFlags::START_ALTER.0 | MariaGtidExtraFlags::ROLLBACK_ALTER.0;

impl Replica {
    /// Whether the replica can apply, or knows to skip, events of this type. A
    /// [`Converter`](super::Converter) replaces the others.
    pub fn reads(&self, event_type: EventType) -> bool {
        use EventType as T;
        let server = self.server();
        let from = |major, minor, patch| server.is_mysql_from(major, minor, patch);
        match event_type {
            T::WRITE_ROWS_V1 | T::UPDATE_ROWS_V1 | T::DELETE_ROWS_V1 => !from(8, 3, 0),
            T::LOAD | T::NEW_LOAD | T::CREATE_FILE | T::EXEC_LOAD | T::START_V3 => !from(8, 0, 0),
            T::PRE_GA_WRITE_ROWS | T::PRE_GA_UPDATE_ROWS | T::PRE_GA_DELETE_ROWS => !from(5, 7, 0),
            T::PARTIAL_UPDATE_ROWS => from(8, 0, 3),
            T::TRANSACTION_PAYLOAD => from(8, 0, 20),
            T::TAGGED_GTID => from(8, 3, 0),
            EventType(160..) => server.is_mariadb(),
            _ => true,
        }
    }
}

#[derive(Debug)]
pub(super) struct Dialect {
    source: Server,
    replica: Server,
    /// The MySQL GTIDs that were made since the format description.
    sequence: i64,
    /// A MariaDB transaction with DDL is opened only once its first event is known.
    begin_is_due: bool,
}

impl Dialect {
    pub(super) fn new(replica: Server) -> Self {
        Self { source: replica, replica, sequence: 0, begin_is_due: false }
    }

    pub(super) fn translate(
        &mut self,
        mut event: Event<'_>,
        warnings: &mut DistinctWarnings,
        emit: Emit<'_>,
    ) -> Result<()> {
        self.describe(&mut event).map_err(|error| event.locate(error))?;
        let replica = self.replica;
        let other_vendor = self.source.vendor() != replica.vendor();
        if other_vendor {
            event.header.flags.0 &= SHARED_EVENT_FLAGS;
            // Each vendor compresses in its own way.
            event.origin.wrapper = None;
        }
        if std::mem::take(&mut self.begin_is_due) {
            // MySQL cannot roll a CREATE TABLE back, so it comes before the rows that fill it.
            if matches!(&event.body, Body::Query(query) if query.statement.starts_with(b"CREATE "))
            {
                let (start, begin) = (self.anonymous(&event), control("BEGIN", &event));
                self.translate(event, warnings, emit)?;
                return start.into_iter().chain([begin]).try_for_each(emit);
            }
            emit(control("BEGIN", &event))?;
        }
        let mut left_out = |event: &Event<'_>, what: &str| {
            warnings.once(WarningKind::LeftOut, event, &format!("{what}, for replica {replica}"));
        };
        match &mut event.body {
            Body::Rows(rows) => {
                rows.set_v2(replica.is_mysql_from(5, 6, 2));
                rows.flags.0 &= if other_vendor { SHARED_ROWS_FLAGS } else { u16::MAX };
            }
            Body::TableMap(map) if other_vendor => map.flags = TableMapFlags::EXACT_BIT_LENGTHS,
            Body::AnnotateRows(note) if !replica.is_mariadb() => {
                event.body = RowsQueryEvent::new(std::mem::take(&mut note.statement)).into();
                event.header.flags.set(EventFlags::IGNORABLE, true);
            }
            Body::RowsQuery(note) if replica.is_mariadb() => {
                event.body = AnnotateRowsEvent::new(std::mem::take(&mut note.statement)).into();
                event.header.flags.set(EventFlags::IGNORABLE, false);
            }
            Body::MariaGtid(start) if !replica.is_mariadb() => {
                let start = start.clone();
                left_out(&event, "MariaDB's GTIDs are left out, and transactions are anonymous");
                return self.open(&start, &event, emit);
            }
            Body::Gtid(_) | Body::PreviousGtids(_) if !replica.is_mysql_from(5, 6, 5) => {
                left_out(&event, "MySQL's GTIDs are left out");
                return Ok(());
            }
            Body::PreviousGtids(previous) if !replica.is_mysql_from(8, 3, 0) => {
                let has_tags = previous.gtids.has_tags();
                let gtids = if has_tags { Default::default() } else { previous.gtids.clone() };
                *previous = PreviousGtidsEvent::new(gtids);
                if has_tags {
                    left_out(&event, "the earlier GTIDs have tags, and are left out");
                }
            }
            Body::GtidList(_) | Body::BinlogCheckpoint(_) | Body::StartEncryption(_)
                if !replica.is_mariadb() =>
            {
                left_out(&event, "MariaDB's GTID lists and checkpoints are left out");
                return Ok(());
            }
            Body::TransactionContext(_) | Body::ViewChange(_) if replica.is_mariadb() => {
                left_out(&event, "the events of Group Replication are left out");
                return Ok(());
            }
            // MariaDB needs such a transaction's id in a GTID, and no GTID is made up.
            Body::XaPrepare(_) if other_vendor && replica.is_mariadb() => {
                let cause = "MySQL's XA transactions cannot be converted for MariaDB";
                return Err(event.locate(Error::unsupported(cause)));
            }
            Body::Query(query) if other_vendor && is_idle_half_of_alter(query) => {
                left_out(&event, "of a two-phase ALTER, only the commit is kept");
                return ["BEGIN", "COMMIT"]
                    .into_iter()
                    .try_for_each(|it| emit(control(it, &event)));
            }
            _ => {}
        }
        if self.adapt_statement(&mut event.body)? {
            left_out(&event, "collations that it lacks become their character set's default");
        }
        let is_packed = matches!(event.body, Body::Compressed(_) | Body::TransactionPayload(_));
        if !Replica::new(replica).reads(event.event_type()) || is_packed {
            let cause = format!("it has no form that replica {replica} reads");
            return Err(event.locate(Error::unsupported(cause)));
        }
        let previous = matches!(event.body, Body::FormatDescription(_))
            && self.source.is_mariadb()
            && replica.is_mysql_from(5, 7, 6);
        let previous = previous.then(|| made(PreviousGtidsEvent::new(Default::default()), &event));
        [event].into_iter().chain(previous).try_for_each(emit)
    }

    /// Turns the source's description into the replica's.
    fn describe(&mut self, event: &mut Event<'_>) -> Result<()> {
        let (format, created) = match &event.body {
            Body::FormatDescription(old) => (old.format()?, old.created),
            Body::StartV3(old) => (old.format()?, old.created),
            _ => return Ok(()),
        };
        (self.source, self.sequence) = (format.server, 0);
        let new = FormatDescriptionEvent::new(self.replica, format.checksum());
        event.body = FormatDescriptionEvent { created, ..new }.into();
        event.trailing = Default::default();
        Ok(())
    }

    /// Emits what starts the transaction on MySQL.
    fn open(
        &mut self,
        start: &MariaGtidEvent<'_>,
        place: &Event<'_>,
        emit: Emit<'_>,
    ) -> Result<()> {
        self.anonymous(place).map_or(Ok(()), &mut *emit)?;
        match &start.xa_id {
            _ if start.flags.contains(MariaGtidFlags::STANDALONE) => Ok(()),
            Some(id) => emit(control(&format!("XA START {id}"), place)),
            None if start.flags.contains(MariaGtidFlags::DDL) => {
                self.begin_is_due = true;
                Ok(())
            }
            None => emit(control("BEGIN", place)),
        }
    }

    /// Each transaction depends on the one before.
    fn anonymous(&mut self, place: &Event<'_>) -> Option<Event<'static>> {
        let mut start = GtidEvent::new(None);
        start.flags = GtidFlags::MAY_HAVE_STATEMENTS;
        start.clock = Some(LogicalClock {
            last_committed: self.sequence,
            sequence_number: self.sequence + 1,
        });
        self.sequence += 1;
        if self.replica.is_mysql_from(8, 0, 2) {
            start.commit_time = Some(u64::from(place.header.timestamp) * 1_000_000);
            start.transaction_length = Some(0);
        }
        self.replica.is_mysql_from(5, 7, 6).then(|| made(start, place))
    }

    /// Returns whether a collation was replaced.
    fn adapt_statement(&self, body: &mut Body<'_>) -> Result<bool> {
        let (source, replica, mut replaced) = (self.source, self.replica, false);
        let mut collation = |own| {
            let shared = status::shared_collation(own);
            replaced |= shared != own;
            shared
        };
        if let Body::Query(query) = body
            && !replica.is_mysql_from(8, 0, 21)
            && query.statement.starts_with(b"CREATE TABLE ")
            && let Some(create) = query.statement.strip_suffix(b" START TRANSACTION")
        {
            query.statement = create.to_vec().into();
        }
        match body {
            _ if !status::is_foreign(source, replica) => {}
            Body::Query(query) | Body::ExecuteLoadQuery(ExecuteLoadQueryEvent { query, .. }) => {
                query.status = status::translate(&query.status, source, replica, collation)?;
            }
            Body::UserVar(variable) => {
                (variable.collation, variable.type_name) = (collation(variable.collation), None);
            }
            _ => {}
        }
        Ok(replaced)
    }
}

fn is_idle_half_of_alter(query: &QueryEvent<'_>) -> bool {
    let is_idle =
        |it| matches!(it, StatusVar::MariaGtidFlags(bits, _) if bits & ALTER_WITHOUT_EFFECT != 0);
    query.status.iter().any(is_idle)
}

/// An event with the time, server and offset of another.
fn made(body: impl Into<Body<'static>>, place: &Event<'_>) -> Event<'static> {
    let event = Event::new(body);
    Event {
        header: Header { flags: event.header.flags, ..place.header },
        origin: place.origin,
        ..event
    }
}
