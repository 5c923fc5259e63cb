//! What a log says of its place in a series.

use super::name::base_name;
use crate::event::{
    EventFlags, EventType, GtidEvent, HEADER_LEN, MariaGtidFlags, QueryEvent, RawHeader,
};
use crate::gtid::{AnyGtid, AnyGtidSet};
use crate::read::{LogId, MAGIC};
use crate::transaction::Tracker;
use crate::{Body, Decoder, Event, Server};

/// Enough for any statement that opens or ends a transaction.
const LONGEST_CONTROL_EVENT: usize = 2 << 10;

/// The facts about one log that show what comes before and after it.
///
/// It takes events as they are stored and decodes only a few kinds, so it costs little and also
/// serves those who decode nothing: a backup, and the cutting of chunks.
#[derive(Debug)]
pub(crate) struct Summary {
    decoder: Decoder,
    pub(super) start: Option<Start>,
    /// What its Previous_gtids or Gtid_list holds.
    pub(super) previous: Option<AnyGtidSet>,
    /// A digest of its first event that is neither about the log nor a GTID, and of any GTID before.
    pub(super) first_change: Option<u32>,
    pub(super) has_anonymous: bool,
    pub(super) has_transactions: bool,
    pub(super) closing: Option<Closing>,
    /// `previous`, and the transactions since but for the last. `None` once some were passed over.
    earlier: Option<AnyGtidSet>,
    first_gtid: u32,
    last: LastTransaction,
    /// The latest event, if it is a short statement.
    query: Vec<u8>,
    /// A compressed event comes once for each event inside it.
    latest_offset: u64,
}

/// What the first event says.
#[derive(Clone, Copy, Debug)]
pub(super) struct Start {
    pub(super) id: LogId,
    pub(super) server: Server,
    /// The server has just started, or was reset.
    pub(super) is_restart: bool,
    pub(super) is_relay: bool,
    pub(super) is_in_use: bool,
    /// It has a time and its true position, so it was not put together by hand.
    pub(super) is_genuine: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Closing {
    Rotate { next: String, time: u32 },
    Stop,
}

#[derive(Clone, Copy, Debug, Default)]
struct LastTransaction {
    gtid: Option<AnyGtid>,
    offset: u64,
    progress: Progress,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Progress {
    /// Its GTID has come, and no `BEGIN`.
    Announced,
    Open,
    /// Only the text of the latest statement tells, and it is read only if the log ends there.
    AfterQuery {
        was_open: bool,
    },
    #[default]
    Ended,
}

impl Default for Summary {
    /// For events whose checksums have been verified.
    fn default() -> Self {
        Self::with_decoder(Decoder::new().with_checksum_verification(false))
    }
}

impl Summary {
    pub(super) fn with_decoder(decoder: Decoder) -> Self {
        Self {
            decoder,
            start: None,
            previous: None,
            first_change: None,
            has_anonymous: false,
            has_transactions: false,
            closing: None,
            earlier: Some(AnyGtidSet::default()),
            first_gtid: 0,
            last: LastTransaction::default(),
            query: Vec::new(),
            latest_offset: 0,
        }
    }

    /// Takes the log's next event.
    #[inline(always)]
    pub(crate) fn observe(&mut self, stored: &[u8], offset: u64) {
        let Some(kind) = RawHeader::of(stored).map(RawHeader::event_type) else { return };
        let is_row_change = kind == EventType::TABLE_MAP || kind.is_rows();
        if !(is_row_change && self.last.progress == Progress::Open) {
            self.observe_other(stored, kind, offset);
        }
    }

    #[inline(never)]
    fn observe_other(&mut self, stored: &[u8], kind: EventType, offset: u64) {
        use EventType as T;
        if std::mem::replace(&mut self.latest_offset, offset) == offset {
            return;
        }
        match kind {
            T::GTID | T::TAGGED_GTID | T::ANONYMOUS_GTID | T::MARIA_GTID => {
                self.start_transaction(stored, kind, offset);
            }
            T::FORMAT_DESCRIPTION | T::START_V3 | T::PREVIOUS_GTIDS | T::GTID_LIST | T::ROTATE => {
                self.read_event_about_log(stored, offset);
            }
            T::STOP => self.closing = Some(Closing::Stop),
            T::BINLOG_CHECKPOINT | T::START_ENCRYPTION | T::LARGE_TRANSACTION => {}
            _ => self.continue_transaction(stored, kind, offset),
        }
    }

    #[cold]
    fn read_event_about_log(&mut self, stored: &[u8], offset: u64) {
        self.decoder.set_offset(offset);
        let Ok(mut events) = self.decoder.decode(stored) else { return };
        let Ok(Some(event)) = events.next_event() else { return };
        let is_relays_own = event.header.flags.contains(EventFlags::RELAY_LOG);
        match &event.body {
            Body::FormatDescription(description) => {
                let (Some(id), Ok(format)) = (LogId::of(&event), description.format()) else {
                    return;
                };
                let is_in_place = event.header.log_pos as usize == MAGIC.len() + stored.len();
                self.start = Some(Start {
                    id,
                    server: format.server(),
                    is_restart: description.created != 0,
                    is_relay: is_relays_own,
                    is_in_use: event.header.flags.contains(EventFlags::IN_USE),
                    is_genuine: is_in_place && event.header.timestamp != 0,
                });
            }
            // A relay log also holds its source's rotations.
            Body::Rotate(rotate) if is_relays_own == self.start.is_some_and(|it| it.is_relay) => {
                let next = base_name(&rotate.file.to_string_lossy()).into();
                self.closing = Some(Closing::Rotate { next, time: event.header.timestamp });
            }
            _ if self.previous.is_none() && !self.has_transactions => {
                let mut previous = AnyGtidSet::default();
                if event.add_previous_gtids(&mut previous) {
                    self.earlier = self.earlier.is_some().then(|| previous.clone());
                    self.previous = Some(previous);
                }
            }
            _ => {}
        }
    }

    fn start_transaction(&mut self, stored: &[u8], kind: EventType, offset: u64) {
        if let (Some(earlier), Some(gtid)) = (&mut self.earlier, self.last.gtid) {
            earlier.insert(gtid);
        }
        self.last = LastTransaction { gtid: None, offset, progress: Progress::Announced };
        if !self.has_transactions {
            self.first_gtid = digest(stored);
        }
        self.has_transactions = true;
        self.closing = None;
        if kind == EventType::ANONYMOUS_GTID {
            self.has_anonymous = true;
        } else if kind == EventType::GTID
            && let Some(gtid) = stored.get(HEADER_LEN..).and_then(GtidEvent::gtid_in)
        {
            self.last.gtid = Some(AnyGtid::MySql(gtid));
        } else if self.read_gtid(stored).is_none() {
            self.mark_gap();
        }
    }

    fn read_gtid(&mut self, stored: &[u8]) -> Option<()> {
        let mut events = self.decoder.decode(stored).ok()?;
        let event = events.next_event().ok()??;
        self.last.gtid = event.gtid();
        if let Body::MariaGtid(start) = &event.body
            && !start.flags.contains(MariaGtidFlags::STANDALONE)
        {
            self.last.progress = Progress::Open;
        }
        Some(())
    }

    fn continue_transaction(&mut self, stored: &[u8], kind: EventType, offset: u64) {
        use EventType as T;
        if self.first_change.is_none() {
            self.first_change = Some(self.first_gtid ^ digest(stored));
            self.has_anonymous |= !self.has_transactions && kind != T::INCIDENT;
            self.has_transactions = true;
        }
        self.closing = None;
        if self.last.progress == Progress::Ended && self.last.gtid.is_none() {
            self.last.offset = offset;
        }
        let was_open = self.last.progress != Progress::Announced;
        self.last.progress = match kind {
            T::XID | T::XA_PREPARE | T::TRANSACTION_PAYLOAD | T::INCIDENT => Progress::Ended,
            T::QUERY if stored.len() <= LONGEST_CONTROL_EVENT => {
                self.query.clear();
                self.query.extend_from_slice(stored);
                Progress::AfterQuery { was_open }
            }
            _ if was_open => Progress::Open,
            T::QUERY | T::COMPRESSED_QUERY | T::EXECUTE_LOAD_QUERY => Progress::Ended,
            _ => Progress::Announced,
        };
    }

    /// Says that events were passed over, so that the log's GTIDs prove nothing.
    pub(super) fn mark_gap(&mut self) {
        self.earlier = None;
    }

    /// Whether all has come that a log says before its first transaction.
    pub(crate) fn has_whole_head(&self) -> bool {
        let Some(start) = self.start else { return false };
        let lists_gtids = start.server.has_mysql_gtids() || start.server.has_mariadb_gtids();
        start.is_relay || !lists_gtids || self.previous.is_some() || self.has_transactions
    }

    pub(crate) fn id(&self) -> Option<LogId> {
        self.start.map(|start| start.id)
    }

    /// The name in the Rotate that ends it.
    pub(crate) fn rotates_to(&self) -> Option<&str> {
        match &self.closing {
            Some(Closing::Rotate { next, .. }) => Some(next),
            _ => None,
        }
    }

    /// What the next log should list as coming before it.
    pub(super) fn executed(&self) -> Option<AnyGtidSet> {
        self.previous.as_ref()?;
        let mut executed = self.earlier.clone()?;
        if let Some(gtid) = self.last.gtid.filter(|_| self.unfinished_at().is_none()) {
            executed.insert(gtid);
        }
        Some(executed)
    }

    /// Whether its last transaction ends in a statement, and not in a commit of a storage engine.
    pub(super) fn ends_in_statement(&self) -> bool {
        matches!(self.last.progress, Progress::AfterQuery { .. })
    }

    /// Where its last transaction starts, if that has not ended.
    pub(super) fn unfinished_at(&self) -> Option<u64> {
        let is_unfinished = match self.last.progress {
            _ if self.closing.is_some() => false,
            Progress::Announced | Progress::Open => true,
            Progress::AfterQuery { was_open } => self.query_leaves_open(was_open).unwrap_or(true),
            Progress::Ended => false,
        };
        is_unfinished.then_some(self.last.offset)
    }

    fn query_leaves_open(&self, was_open: bool) -> Option<bool> {
        let mut tracker = Tracker::new();
        if was_open {
            tracker.step(&Event::new(QueryEvent::new("", "BEGIN"))).ok()?;
        }
        let mut decoder = self.decoder.clone();
        tracker.step(&decoder.decode(&self.query).ok()?.next_event().ok()??).ok()?;
        Some(tracker.unfinished().is_some())
    }
}

/// Tells one stored event from another. It leaves the last byte out, since a CRC over an event that
/// ends in its own is always the same.
pub(crate) fn digest(stored: &[u8]) -> u32 {
    crc32fast::hash(&stored[..stored.len().saturating_sub(1)])
}
