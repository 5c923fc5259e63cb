//! MySQL's GTID events.
//!
//! ```text
//! Gtid, Anonymous_Gtid  flags u8, uuid bytes(16), number u64,
//!                       [2, last_committed i64, sequence_number i64],
//!                       [commit_time u56, [original u56]], [transaction_length packed],
//!                       [server_version u32, [original u32]], [commit_group_ticket u64]
//! Previous_gtids        a GTID set
//! ```
//!
//! The classes are `Gtid_event` and `Previous_gtids_event`. The layout for tags is in `tagged_gtid`.

use super::EventType;
use crate::gtid::{Gtid, GtidSet, Uuid};
use crate::macros::wire_flags;
use crate::wire::{Parsed, Put, array, le_i64, le_u8, le_u32, le_u64, le_uint, packed};
use crate::{Error, Result};

/// A UUID and a number.
const ID_LEN: usize = 24;
const CLOCK_MARKER: u8 = 2;
const TIME_LEN: usize = 7;
/// Set in a commit time or a version when the original server's follows.
const ORIGINAL_TIME_FOLLOWS: u64 = 1 << 55;
const ORIGINAL_VERSION_FOLLOWS: u32 = 1 << 31;

wire_flags! {
    /// The flags of a [`GtidEvent`].
    GtidFlags(u8) {
        /** The transaction may hold changes that were logged as statements. */ MAY_HAVE_STATEMENTS = 1,
    }
}

/// A transaction's place in the commit order of its file, by which replicas apply in parallel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LogicalClock {
    /// The last transaction that it depends on.
    pub last_committed: i64,
    /// Its own number.
    pub sequence_number: i64,
}

/// The start of a MySQL transaction: anonymous, with a GTID, or with a tagged one.
///
/// Each version added fields at the end. Without a tag, a field needs all those before it, other
/// than the two `original` ones.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "Gtid_log_event")]
pub struct GtidEvent {
    /// `None` if the transaction is anonymous.
    pub gtid: Option<Gtid>,
    /// The flags.
    pub flags: GtidFlags,
    /// From 5.7.
    pub clock: Option<LogicalClock>,
    /// From 8.0: when this server committed it, in microseconds since 1970.
    #[doc(alias = "immediate_commit_timestamp")]
    pub commit_time: Option<u64>,
    /// When the server where it originated did, if that differs.
    #[doc(alias = "original_commit_timestamp")]
    pub original_commit_time: Option<u64>,
    /// From 8.0: its stored size, from the start of this event. A [`Writer`](crate::Writer) fills it in.
    pub transaction_length: Option<u64>,
    /// From 8.0.14: this server's version, such as 80402.
    #[doc(alias = "immediate_server_version")]
    pub server_version: Option<u32>,
    /// The version of the server where it originated, if that differs.
    pub original_server_version: Option<u32>,
    /// From 8.0.33, in Group Replication.
    pub commit_group_ticket: Option<u64>,
    /// It was read as a tagged event, and this is its last field that a reader must know.
    pub(super) tagged_layout: Option<u8>,
    /// What an anonymous event held in place of a GTID, if not zeros.
    pub(super) anonymous_bytes: Option<Box<[u8; ID_LEN]>>,
}

impl GtidEvent {
    /// An event with no field but its GTID, or an anonymous one for `None`.
    pub fn new(gtid: Option<Gtid>) -> Self {
        Self { gtid, ..Self::default() }
    }

    #[inline]
    pub(super) fn event_type(&self) -> EventType {
        match &self.gtid {
            None => EventType::ANONYMOUS_GTID,
            Some(gtid) if gtid.tag.is_empty() && self.tagged_layout.is_none() => EventType::GTID,
            Some(_) => EventType::TAGGED_GTID,
        }
    }

    /// The GTID in an untagged event's body, without the cost of its other fields.
    #[inline]
    pub(crate) fn gtid_in(body: &[u8]) -> Option<Gtid> {
        let (input, _flags) = le_u8(body).ok()?;
        let (input, uuid) = array(input).ok()?;
        let (_, number) = le_u64(input).ok()?;
        Some(Gtid::new(Uuid(uuid), number))
    }

    #[inline(always)]
    pub(super) fn parse(input: &[u8], anonymous: bool) -> Parsed<'_, Self> {
        let (input, flags) = le_u8(input)?;
        let (_, id) = array::<ID_LEN>(input)?;
        let (input, uuid) = array(input)?;
        let (input, number) = le_u64(input)?;
        let mut event = Self {
            gtid: (!anonymous).then(|| Gtid::new(Uuid(uuid), number)),
            flags: GtidFlags(flags),
            anonymous_bytes: (anonymous && id != [0; ID_LEN]).then(|| Box::new(id)),
            ..Self::default()
        };
        let Some((&CLOCK_MARKER, input)) = input.split_first() else { return Ok((input, event)) };
        let (input, last_committed) = le_i64(input)?;
        let (input, sequence_number) = le_i64(input)?;
        event.clock = Some(LogicalClock { last_committed, sequence_number });

        // Older servers end before any of the following.
        if input.is_empty() {
            return Ok((input, event));
        }
        let (mut input, time) = le_uint(input, TIME_LEN)?;
        event.commit_time = Some(time & !ORIGINAL_TIME_FOLLOWS);
        if time & ORIGINAL_TIME_FOLLOWS != 0 {
            let (rest, original) = le_uint(input, TIME_LEN)?;
            event.original_commit_time = Some(original);
            input = rest;
        }

        if input.is_empty() {
            return Ok((input, event));
        }
        let (input, length) = packed(input)?;
        event.transaction_length = Some(length);

        if input.is_empty() {
            return Ok((input, event));
        }
        let (mut input, version) = le_u32(input)?;
        event.server_version = Some(version & !ORIGINAL_VERSION_FOLLOWS);
        if version & ORIGINAL_VERSION_FOLLOWS != 0 {
            let (rest, original) = le_u32(input)?;
            event.original_server_version = Some(original);
            input = rest;
        }

        if let Ok((rest, ticket)) = le_u64(input) {
            event.commit_group_ticket = Some(ticket);
            input = rest;
        }
        Ok((input, event))
    }

    #[inline]
    pub(super) fn encode(&self, trailing_len: usize, out: &mut Vec<u8>) -> Result<()> {
        if let (Some(gtid), EventType::TAGGED_GTID) = (&self.gtid, self.event_type()) {
            self.encode_tagged(gtid, trailing_len, out);
            return Ok(());
        }
        self.check_untagged()?;
        out.put_u8(self.flags.0);
        match &self.gtid {
            Some(gtid) => {
                out.put(&gtid.uuid.0);
                out.put_u64(gtid.number);
            }
            None => out.put(self.anonymous_bytes.as_deref().unwrap_or(&[0; ID_LEN])),
        }
        if let Some(clock) = self.clock {
            out.put_u8(CLOCK_MARKER);
            out.put_u64(clock.last_committed as u64);
            out.put_u64(clock.sequence_number as u64);
        }
        match (self.commit_time, self.original_commit_time) {
            (Some(time), Some(original)) => {
                out.put_uint(time | ORIGINAL_TIME_FOLLOWS, TIME_LEN);
                out.put_uint(original, TIME_LEN);
            }
            (Some(time), None) => out.put_uint(time, TIME_LEN),
            (None, _) => {}
        }
        if let Some(length) = self.transaction_length {
            out.put_packed(length);
        }
        match (self.server_version, self.original_server_version) {
            (Some(version), Some(original)) => {
                out.put_u32(version | ORIGINAL_VERSION_FOLLOWS);
                out.put_u32(original);
            }
            (Some(version), None) => out.put_u32(version),
            (None, _) => {}
        }
        if let Some(ticket) = self.commit_group_ticket {
            out.put_u64(ticket);
        }
        Ok(())
    }

    #[inline]
    fn check_untagged(&self) -> Result<()> {
        let present = [
            self.clock.is_some(),
            self.commit_time.is_some(),
            self.transaction_length.is_some(),
            self.server_version.is_some(),
            self.commit_group_ticket.is_some(),
        ];
        let has_gap = !present.is_sorted_by(|earlier, later| earlier >= later);
        let has_lone_original = self.original_commit_time.is_some() && self.commit_time.is_none()
            || self.original_server_version.is_some() && self.server_version.is_none();
        if has_gap || has_lone_original {
            return Err(Error::invalid("a field is set, but one before it is not"));
        }
        if self.commit_time >= Some(ORIGINAL_TIME_FOLLOWS)
            || self.original_commit_time >= Some(1 << (8 * TIME_LEN))
            || self.server_version >= Some(ORIGINAL_VERSION_FOLLOWS)
        {
            return Err(Error::invalid("a commit time or a version is too large"));
        }
        Ok(())
    }
}

/// The GTIDs of all earlier files, near the start of each MySQL log.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "Previous_gtids_log_event")]
pub struct PreviousGtidsEvent {
    /// The set.
    pub gtids: GtidSet,
    /// It was read in the layout for tags, though it has none.
    pub(super) needlessly_tagged: bool,
}

impl PreviousGtidsEvent {
    /// An event with this set.
    pub fn new(gtids: GtidSet) -> Self {
        Self { gtids, needlessly_tagged: false }
    }

    pub(super) fn parse(input: &[u8]) -> Parsed<'_, Self> {
        let (input, (gtids, tagged)) = GtidSet::parse(input)?;
        Ok((input, Self { needlessly_tagged: tagged && !gtids.has_tags(), gtids }))
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        self.gtids.encode(self.needlessly_tagged, out);
    }
}
