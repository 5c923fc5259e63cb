//! The binary form of a GTID set.
//!
//! The last of the first eight bytes names the layout. Untagged, all eight are the entry count.
//! Tagged, the first and last are 1 with the count between them, and a tag follows each UUID.

use super::id::NUMBERS;
use super::{GtidSet, Tag, Uuid};
use crate::wire::{Parsed, Put, array, ensure, fail, le_u64};
use crate::{Error, Result};

const TAGGED: u8 = 1;

impl GtidSet {
    /// Reads the binary form that `Previous_gtids` events and `COM_BINLOG_DUMP_GTID` carry, in
    /// either the untagged or the tagged layout.
    ///
    /// ```
    /// use binlog_codec::gtid::GtidSet;
    ///
    /// let set: GtidSet = "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5".parse()?;
    /// assert_eq!(GtidSet::from_bytes(&set.to_bytes())?, set);
    /// # Ok::<(), binlog_codec::Error>(())
    /// ```
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        match Self::parse(bytes)? {
            ([], (set, _)) => Ok(set),
            _ => Err(Error::malformed("a GTID set is followed by stray bytes")),
        }
    }

    /// The binary form. A set that was read from bytes and has not changed gives those bytes
    /// back. Any other takes the tagged layout only if it [has tags](Self::has_tags).
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.encode(self.spelling.as_deref().is_some_and(is_tagged), &mut out);
        out
    }

    /// Also says whether the layout was the tagged one.
    pub(crate) fn parse(bytes: &[u8]) -> Parsed<'_, (Self, bool)> {
        let (mut input, head) = le_u64(bytes)?;
        let (tagged_layout, entries) = match head.to_le_bytes() {
            [.., 0] => (false, head),
            [TAGGED, .., TAGGED] => (true, head << 8 >> 16),
            _ => return fail("a GTID set has an unknown layout"),
        };
        let mut set = Self::default();
        for _ in 0..entries {
            (input, ()) = set.parse_entry(input, tagged_layout)?;
        }
        let spelling = &bytes[..bytes.len() - input.len()];
        if set.to_bytes() != spelling {
            set.spelling = Some(spelling.into());
        }
        Ok((input, (set, tagged_layout)))
    }

    fn parse_entry<'a>(&mut self, input: &'a [u8], tagged_layout: bool) -> Parsed<'a, ()> {
        let (input, uuid) = array(input)?;
        let (input, tag) = if tagged_layout { Tag::parse(input)? } else { (input, Tag::default()) };
        let (mut input, intervals) = le_u64(input)?;
        for _ in 0..intervals {
            let (first, end);
            (input, first) = le_u64(input)?;
            (input, end) = le_u64(input)?;
            let valid = first < end && NUMBERS.contains(&first) && NUMBERS.contains(&(end - 1));
            ensure(valid, "a GTID interval is empty or out of range")?;
            self.add((Uuid(uuid), tag), first, end - 1);
        }
        Ok((input, ()))
    }

    /// A set with tags takes the tagged layout whatever is asked.
    pub(crate) fn encode(&self, tagged_layout: bool, out: &mut Vec<u8>) {
        let tagged_layout = tagged_layout || self.has_tags();
        if let Some(spelling) = &self.spelling
            && is_tagged(spelling) == tagged_layout
        {
            return out.put(spelling);
        }
        let entries = self.sources.len() as u64;
        if tagged_layout {
            out.put_u8(TAGGED);
            out.put_uint(entries, 6);
            out.put_u8(TAGGED);
        } else {
            out.put_u64(entries);
        }
        for ((uuid, tag), intervals) in &self.sources {
            out.put(&uuid.0);
            if tagged_layout {
                tag.encode(out);
            }
            out.put_u64(intervals.len() as u64);
            for (first, last) in intervals.iter() {
                out.put_u64(first);
                out.put_u64(last + 1);
            }
        }
    }
}

fn is_tagged(encoded: &[u8]) -> bool {
    encoded.get(7) == Some(&TAGGED)
}
