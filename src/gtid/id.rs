//! The identifier of one MySQL transaction.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::{Tag, Uuid, invalid_text};
use crate::{Error, Result};

/// The numbers a server can assign: an interval's exclusive end has to fit an `i64`.
pub(super) const NUMBERS: RangeInclusive<u64> = 1..=i64::MAX as u64 - 1;

/// A MySQL GTID, written `uuid:number` or `uuid:tag:number`.
///
/// ```
/// use binlog_codec::gtid::Gtid;
///
/// let gtid: Gtid = "3E11FA47-71CA-11E1-9E33-C80AA9429562:backfill:23".parse()?;
/// assert_eq!(gtid, Gtid::new(gtid.uuid, 23).with_tag("backfill".parse()?));
/// assert_eq!(gtid.to_string(), "3e11fa47-71ca-11e1-9e33-c80aa9429562:backfill:23");
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Gtid {
    /// The server where the transaction first committed.
    pub uuid: Uuid,
    /// The tag, empty if there is none.
    pub tag: Tag,
    /// Counts from 1 for each UUID and tag, up to 2<sup>63</sup> - 2.
    pub number: u64,
}

impl Gtid {
    /// A GTID with no tag.
    #[inline]
    pub fn new(uuid: Uuid, number: u64) -> Self {
        Self { uuid, tag: Tag::default(), number }
    }

    /// The same UUID and number under `tag`.
    #[must_use]
    pub fn with_tag(self, tag: Tag) -> Self {
        Self { tag, ..self }
    }
}

/// A number as MySQL reads it, which is C's way: `0x10` and `020` are both 16. It may be 0.
pub(super) fn parse_number(text: &str) -> Option<u64> {
    let text = text.trim_ascii();
    let (radix, digits) = match text.strip_prefix('+').unwrap_or(text).as_bytes() {
        [] => return None,
        [b'0', b'x' | b'X', digits @ ..] if !digits.is_empty() => (16, digits),
        [b'0', digits @ ..] => (8, digits),
        digits => (10, digits),
    };
    let number = digits.iter().try_fold(0u64, |number, &digit| {
        number.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    })?;
    (number <= *NUMBERS.end()).then_some(number)
}

impl FromStr for Gtid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = || invalid_text(text, "a GTID (uuid:number or uuid:tag:number, from 1)");
        let (uuid, rest) = text.split_once(':').ok_or_else(invalid)?;
        let (tag, number) = match rest.split_once(':') {
            Some((tag, _)) if tag.trim_ascii().is_empty() => return Err(invalid()),
            Some((tag, number)) => (tag.parse()?, number),
            None => (Tag::default(), rest),
        };
        let number = parse_number(number).filter(|&number| number > 0).ok_or_else(invalid)?;
        Ok(Self { uuid: uuid.trim_ascii().parse()?, tag, number })
    }
}

impl fmt::Display for Gtid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.tag.is_empty() {
            write!(f, "{}:{}", self.uuid, self.number)
        } else {
            write!(f, "{}:{}:{}", self.uuid, self.tag, self.number)
        }
    }
}

impl fmt::Debug for Gtid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
