//! The extra row info of version 2 rows events.

use nom::Parser;
use nom::combinator::{all_consuming, cond, verify};

use crate::wire::{Parsed, Put, fail, le_u8, le_u16, le_u64, take};
use crate::{Error, Result};

const NDB_FORMAT: u8 = 0;

/// A fact about all the rows of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RowInfo<'a> {
    /// From NDB Cluster.
    Ndb(NdbInfo),
    /// From another storage engine: its format code and bytes.
    Engine(u8, &'a [u8]),
    /// For a partitioned table.
    Partition(PartitionInfo),
    /// A tag that is unknown or whose value is damaged, and the rest of the info.
    Unknown(u8, &'a [u8]),
}

/// What NDB Cluster's conflict detection uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NdbInfo {
    /// The user's transaction within the epoch.
    pub transaction_id: Option<u64>,
    /// 1 for a reflected operation, 2 for a refresh, 4 for a read.
    pub conflict_flags: Option<u16>,
}

/// The partition that rows are in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PartitionInfo {
    /// The partition, after an update.
    pub partition: u16,
    /// The partition before it. Updates have one, and other changes do not.
    pub source: Option<u16>,
}

fn ndb(input: &[u8]) -> Parsed<'_, NdbInfo> {
    let (input, present) = verify(le_u16, |&bits| bits <= 3).parse(input)?;
    all_consuming((cond(present & 1 != 0, le_u64), cond(present & 2 != 0, le_u16)))
        .map(|(transaction_id, conflict_flags)| NdbInfo { transaction_id, conflict_flags })
        .parse(input)
}

impl<'a> RowInfo<'a> {
    pub(super) fn parse(tag: u8, input: &'a [u8], is_update: bool) -> Parsed<'a, Self> {
        match tag {
            0 => {
                let (input, (length, format)) =
                    (verify(le_u8, |&length| length >= 2), le_u8).parse(input)?;
                let (input, data) = take(input, length - 2)?;
                let info = ndb(data).ok().filter(|_| format == NDB_FORMAT);
                Ok((input, info.map_or(Self::Engine(format, data), |(_, info)| Self::Ndb(info))))
            }
            1 => (le_u16, cond(is_update, le_u16))
                .map(|(partition, source)| Self::Partition(PartitionInfo { partition, source }))
                .parse(input),
            _ => fail("the tag is unknown"),
        }
    }

    pub(super) fn encode(&self, is_update: bool, out: &mut Vec<u8>) -> Result<()> {
        match *self {
            Self::Ndb(NdbInfo { transaction_id, conflict_flags }) => {
                let mut data = vec![
                    u8::from(transaction_id.is_some()) | u8::from(conflict_flags.is_some()) << 1,
                    0,
                ];
                transaction_id.into_iter().for_each(|id| data.put_u64(id));
                conflict_flags.into_iter().for_each(|flags| data.put_u16(flags));
                RowInfo::Engine(NDB_FORMAT, &data).encode(is_update, out)?;
            }
            Self::Engine(format, data) => {
                let length = u8::try_from(data.len() + 2)
                    .map_err(|_| Error::invalid("the row info is too long"))?;
                out.put(&[0, length, format]);
                out.put(data);
            }
            Self::Partition(PartitionInfo { partition, source })
                if source.is_some() == is_update =>
            {
                out.put_u8(1);
                [partition].into_iter().chain(source).for_each(|id| out.put_u16(id));
            }
            Self::Partition(_) => {
                return Err(Error::invalid(
                    "updates have a source partition, and other changes none",
                ));
            }
            Self::Unknown(tag, rest) => {
                out.put_u8(tag);
                out.put(rest);
            }
        }
        Ok(())
    }
}
