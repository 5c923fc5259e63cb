//! MySQL's GTID events.

use nom::Parser;
use nom::combinator::{opt, verify};
use nom::multi::fill;
use nom::sequence::preceded;

use super::EventType;
use crate::gtid::{Gtid, GtidSet, Tag, Uuid};
use crate::macros::wire_flags;
use crate::wire::{
    Fault, Parsed, Put, array, ensure, le_i64, le_u8, le_u32, le_u64, le_uint, packed, varint,
    varint_width,
};
use crate::{Error, Result};

const CLOCK_MARKER: u8 = 2;
/// Set in a commit time or a version when the original server's follows.
const ORIGINAL_TIME_FOLLOWS: u64 = 1 << 55;
const ORIGINAL_VERSION_FOLLOWS: u32 = 1 << 31;
const LAST_KNOWN_FIELD: u8 = 11;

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
pub struct GtidEvent {
    /// `None` if the transaction is anonymous.
    pub gtid: Option<Gtid>,
    /// The flags.
    pub flags: GtidFlags,
    /// From 5.7.
    pub clock: Option<LogicalClock>,
    /// From 8.0: when this server committed it, in microseconds since 1970.
    pub commit_time: Option<u64>,
    /// When the server where it originated did, if that differs.
    pub original_commit_time: Option<u64>,
    /// From 8.0: its stored size, from the start of this event. A [`Writer`](crate::Writer) fills it in.
    pub transaction_length: Option<u64>,
    /// From 8.0.14: this server's version, such as 80402.
    pub server_version: Option<u32>,
    /// The version of the server where it originated, if that differs.
    pub original_server_version: Option<u32>,
    /// From 8.0.33, in Group Replication.
    pub commit_group_ticket: Option<u64>,
    /// It was read as a tagged event, and this is its last field that a reader must know.
    tagged_layout: Option<u8>,
    /// What an anonymous event held in place of a GTID, if not zeros.
    anonymous_bytes: Option<Box<[u8; 24]>>,
}

/// A field that older servers end before.
#[inline(always)]
fn later<'a, T>(
    input: &'a [u8],
    parse: impl Fn(&'a [u8]) -> Parsed<'a, T>,
) -> Parsed<'a, Option<T>> {
    if input.is_empty() {
        Ok((input, None))
    } else {
        parse(input).map(|(input, value)| (input, Some(value)))
    }
}

fn field<'a, T>(
    id: u64,
    value: impl Parser<&'a [u8], Output = T, Error = Fault>,
) -> impl Parser<&'a [u8], Output = T, Error = Fault> {
    preceded(verify(varint, move |&found| found == id), nom::combinator::cut(value))
}

fn narrow<T: TryFrom<u64>>(input: &[u8]) -> Parsed<'_, T> {
    varint.map_opt(|number| number.try_into().ok()).parse(input)
}

fn signed(input: &[u8]) -> Parsed<'_, i64> {
    varint.map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64)).parse(input)
}

fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63) as u64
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

    #[inline(always)]
    pub(super) fn parse(input: &[u8], anonymous: bool) -> Parsed<'_, Self> {
        let (input, flags) = le_u8(input)?;
        let (_, id) = array::<24>(input)?;
        let (input, uuid) = array(input)?;
        let (input, number) = le_u64(input)?;
        let mut event = Self {
            gtid: (!anonymous).then(|| Gtid::new(Uuid(uuid), number)),
            flags: GtidFlags(flags),
            anonymous_bytes: (anonymous && id != [0; 24]).then(|| Box::new(id)),
            ..Self::default()
        };
        let Some((&CLOCK_MARKER, input)) = input.split_first() else { return Ok((input, event)) };
        let (input, last_committed) = le_i64(input)?;
        let (input, sequence_number) = le_i64(input)?;
        event.clock = Some(LogicalClock { last_committed, sequence_number });

        let (mut input, time) = later(input, |input| le_uint(input, 7))?;
        event.commit_time = time.map(|time| time & !ORIGINAL_TIME_FOLLOWS);
        if time != event.commit_time {
            (input, event.original_commit_time) =
                le_uint(input, 7).map(|(input, time)| (input, Some(time)))?;
        }
        // Passed to `later`, `packed` would stay out of line.
        if !input.is_empty() {
            (input, event.transaction_length) =
                packed(input).map(|(input, length)| (input, Some(length)))?;
        }
        let (mut input, version) = later(input, le_u32)?;
        event.server_version = version.map(|version| version & !ORIGINAL_VERSION_FOLLOWS);
        if version != event.server_version {
            (input, event.original_server_version) =
                le_u32(input).map(|(input, version)| (input, Some(version)))?;
        }
        if input.len() >= 8 {
            (input, event.commit_group_ticket) = later(input, le_u64)?;
        }
        Ok((input, event))
    }

    /// Fields that are not known are left in the input.
    pub(super) fn parse_tagged(body: &[u8]) -> Parsed<'_, Self> {
        let (input, (version, size, needed)) = (varint, varint, narrow::<u8>).parse(body)?;
        ensure(version == 1 && needed <= LAST_KNOWN_FIELD, "a tagged GTID needs a newer reader")?;
        ensure(size == body.len() as u64, "a tagged GTID does not have its stated size")?;
        let mut uuid = [0; 16];
        let (input, (flags, (), number, tag)) = (
            field(0, narrow),
            field(1, fill(narrow, &mut uuid)),
            field(2, signed),
            field(3, Tag::parse),
        )
            .parse(input)?;
        let (input, clock) = opt((field(4, signed), field(5, signed))).parse(input)?;
        let (input, (commit_time, original_commit_time, transaction_length)) =
            (opt(field(6, varint)), opt(field(7, varint)), opt(field(8, varint))).parse(input)?;
        let (input, (server_version, original_server_version, commit_group_ticket)) =
            (opt(field(9, narrow)), opt(field(10, narrow)), opt(field(11, varint))).parse(input)?;
        let event = Self {
            gtid: Some(Gtid::new(Uuid(uuid), number as u64).with_tag(tag)),
            flags: GtidFlags(flags),
            clock: clock.map(|(last_committed, sequence_number)| LogicalClock {
                last_committed,
                sequence_number,
            }),
            commit_time,
            original_commit_time,
            transaction_length,
            server_version,
            original_server_version,
            commit_group_ticket,
            tagged_layout: (needed != 0 || tag.is_empty()).then_some(needed),
            anonymous_bytes: None,
        };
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
            None => out.put(self.anonymous_bytes.as_deref().unwrap_or(&[0; 24])),
        }
        if let Some(clock) = self.clock {
            out.put_u8(CLOCK_MARKER);
            out.put_u64(clock.last_committed as u64);
            out.put_u64(clock.sequence_number as u64);
        }
        let mut pair = |own: Option<u64>, original: Option<u64>, follows: u64, width| {
            let own = own.map(|own| own | if original.is_some() { follows } else { 0 });
            own.into_iter().chain(original).for_each(|value| out.put_uint(value, width));
        };
        pair(self.commit_time, self.original_commit_time, ORIGINAL_TIME_FOLLOWS, 7);
        self.transaction_length.into_iter().for_each(|length| out.put_packed(length));
        let follows = self.original_server_version.map_or(0, |_| ORIGINAL_VERSION_FOLLOWS);
        let versions = self
            .server_version
            .map(|own| own | follows)
            .into_iter()
            .chain(self.original_server_version);
        versions.for_each(|version| out.put_u32(version));
        self.commit_group_ticket.into_iter().for_each(|ticket| out.put_u64(ticket));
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
        if !present.is_sorted_by(|earlier, later| earlier >= later)
            || self.original_commit_time.is_some() && self.commit_time.is_none()
            || self.original_server_version.is_some() && self.server_version.is_none()
        {
            return Err(Error::invalid("a field is set, but one before it is not"));
        }
        if self.commit_time >= Some(ORIGINAL_TIME_FOLLOWS)
            || self.original_commit_time >= Some(1 << 56)
            || self.server_version >= Some(ORIGINAL_VERSION_FOLLOWS)
        {
            return Err(Error::invalid("a commit time or a version is too large"));
        }
        Ok(())
    }

    fn encode_tagged(&self, gtid: &Gtid, trailing_len: usize, out: &mut Vec<u8>) {
        let start = out.len();
        let identity =
            [self.tagged_layout.unwrap_or(0), 0, self.flags.0, 1].into_iter().chain(gtid.uuid.0);
        identity
            .map(u64::from)
            .chain([2, zigzag(gtid.number as i64), 3])
            .for_each(|number| out.put_varint(number));
        gtid.tag.encode(out);
        let optional = [
            self.clock.map(|clock| zigzag(clock.last_committed)),
            self.clock.map(|clock| zigzag(clock.sequence_number)),
            self.commit_time,
            self.original_commit_time,
            self.transaction_length,
            self.server_version.map(u64::from),
            self.original_server_version.map(u64::from),
            self.commit_group_ticket,
        ];
        for (id, value) in (4..).zip(optional) {
            value
                .into_iter()
                .flat_map(|value| [id, value])
                .for_each(|number| out.put_varint(number));
        }
        // The size counts the version and itself, and goes in front.
        let fields_len = out.len() - start;
        let others = (1 + fields_len + trailing_len) as u64;
        let size = (others + 1..)
            .find(|&size| size == others + varint_width(size) as u64)
            .unwrap_or(others);
        out.put_varint(1);
        out.put_varint(size);
        out[start..].rotate_left(fields_len);
    }
}

/// The GTIDs of all earlier files, near the start of each MySQL log.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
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
