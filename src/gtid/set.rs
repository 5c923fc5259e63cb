//! Sets of MySQL GTIDs and their algebra.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::id::NUMBERS;
use super::intervals::Intervals;
use super::{Gtid, Tag, Uuid};

/// What numbers are counted under.
pub(super) type Source = (Uuid, Tag);

/// A set of MySQL GTIDs, such as `gtid_executed` or the body of a `Previous_gtids` event.
///
/// It prints as the server does: sorted, merged, and with `",\n"` between UUIDs. It parses what
/// the server parses: either case, white space around any part, empty items, repeated UUIDs, and
/// intervals in any order. As on the server, a backward interval such as `5-3` is empty, and a
/// number with a leading `0` or `0x` is octal or hexadecimal.
///
/// ```
/// use binlog_codec::gtid::GtidSet;
///
/// let uuid = "3e11fa47-71ca-11e1-9e33-c80aa9429562";
/// let source: GtidSet = format!("{uuid}:6-9:1-5, {uuid}:backfill:1").parse()?;
/// let mut replica: GtidSet = format!("{uuid}:1-3").parse()?;
/// replica.insert(format!("{uuid}:7").parse()?);
///
/// assert!(replica.is_subset(&source));
/// assert_eq!(source.difference(&replica).to_string(), format!("{uuid}:4-6:8-9:backfill:1"));
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct GtidSet {
    /// No entry is empty.
    pub(super) sources: BTreeMap<Source, Intervals>,
    /// The bytes that the set was read from, if it would not be written that way by default.
    pub(super) spelling: Option<Box<[u8]>>,
}

impl GtidSet {
    /// Whether the set holds no GTID.
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    /// Whether any GTID has a tag, which servers before MySQL 8.3 cannot read.
    pub fn has_tags(&self) -> bool {
        self.sources.keys().any(|(_, tag)| !tag.is_empty())
    }

    /// Adds a GTID, and returns whether the set grew. Adding a source's next number does not
    /// allocate.
    ///
    /// A number that no server assigns is left out: 0, which marks an anonymous transaction, and
    /// anything above 2<sup>63</sup> - 2.
    pub fn insert(&mut self, gtid: Gtid) -> bool {
        NUMBERS.contains(&gtid.number) && self.add((gtid.uuid, gtid.tag), gtid.number, gtid.number)
    }

    /// Whether the set holds `gtid`.
    pub fn contains(&self, gtid: &Gtid) -> bool {
        self.covers(&(gtid.uuid, gtid.tag), gtid.number, gtid.number)
    }

    /// Whether `other` holds every GTID of this set, as `GTID_SUBSET(self, other)`.
    pub fn is_subset(&self, other: &Self) -> bool {
        self.intervals().all(|(source, first, last)| other.covers(&source, first, last))
    }

    /// The GTIDs in either set.
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        let mut union = Self { sources: self.sources.clone(), spelling: None };
        union.add_all(other);
        union
    }

    pub(crate) fn add_all(&mut self, other: &Self) {
        for (source, first, last) in other.intervals() {
            self.add(source, first, last);
        }
    }

    /// The GTIDs in this set but not in `other`, as `GTID_SUBTRACT(self, other)`.
    #[must_use]
    pub fn difference(&self, other: &Self) -> Self {
        let mut difference = Self::default();
        for (source, mut first, last) in self.intervals() {
            for (cut_first, cut_last) in other.within(&source, first, last) {
                difference.add(source, first, cut_first - 1);
                first = cut_last + 1;
            }
            difference.add(source, first, last);
        }
        difference
    }

    /// The GTIDs in both sets.
    #[must_use]
    pub fn intersection(&self, other: &Self) -> Self {
        let mut intersection = Self::default();
        for (source, first, last) in self.intervals() {
            for (first, last) in other.within(&source, first, last) {
                intersection.add(source, first, last);
            }
        }
        intersection
    }

    /// Each run of consecutive numbers, in order of UUID, tag and number.
    pub fn iter(&self) -> impl Iterator<Item = (Uuid, Tag, RangeInclusive<u64>)> + '_ {
        self.intervals().map(|((uuid, tag), first, last)| (uuid, tag, first..=last))
    }

    /// Adds `first..=last`, which is either empty or within [`NUMBERS`].
    pub(super) fn add(&mut self, source: Source, first: u64, last: u64) -> bool {
        if first > last {
            return false;
        }
        // Most sets have one source, and telling equal keys is much quicker than ordering them.
        let grew = match self.sources.last_entry() {
            Some(entry) if *entry.key() == source => entry.into_mut().add(first, last),
            _ => self.sources.entry(source).or_default().add(first, last),
        };
        if grew {
            self.spelling = None;
        }
        grew
    }

    fn intervals(&self) -> impl Iterator<Item = (Source, u64, u64)> + '_ {
        self.sources.iter().flat_map(|(&source, intervals)| {
            intervals.iter().map(move |(first, last)| (source, first, last))
        })
    }

    fn covers(&self, source: &Source, first: u64, last: u64) -> bool {
        self.sources.get(source).is_some_and(|intervals| intervals.covers(first, last))
    }

    fn within(&self, source: &Source, first: u64, last: u64) -> impl Iterator<Item = (u64, u64)> {
        self.sources.get(source).into_iter().flat_map(move |numbers| numbers.within(first, last))
    }
}

impl PartialEq for GtidSet {
    fn eq(&self, other: &Self) -> bool {
        self.sources == other.sources
    }
}

impl Eq for GtidSet {}

impl Extend<Gtid> for GtidSet {
    fn extend<I: IntoIterator<Item = Gtid>>(&mut self, gtids: I) {
        for gtid in gtids {
            self.insert(gtid);
        }
    }
}

impl FromIterator<Gtid> for GtidSet {
    fn from_iter<I: IntoIterator<Item = Gtid>>(gtids: I) -> Self {
        let mut set = Self::default();
        set.extend(gtids);
        set
    }
}
