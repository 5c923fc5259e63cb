//! Each column's facts, boiled down to what the cell loops branch on.

use super::Column;
use super::column::Disguise;
use crate::charset::Collation;
use crate::column::ColumnType;
use crate::value::DecimalLayout;
use crate::{Error, Limits, Result};

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub(crate) codecs: Vec<Codec>,
    /// Each owns a bit in a partial update.
    pub(crate) json_columns: usize,
    pub(crate) has_compressed: bool,
    pub(crate) run: IntegerRun,
}

/// The integer columns that a table starts with. While none is NULL, they lie at fixed offsets.
#[derive(Clone, Debug)]
pub(crate) struct IntegerRun {
    pub(crate) cells: Vec<RunCell>,
    pub(crate) size: usize,
    pub(crate) null_mask: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct RunCell {
    pub(crate) mask: u64,
    /// 0 if it is unsigned.
    pub(crate) sign_bit: u64,
    pub(crate) offset: u8,
}

impl IntegerRun {
    /// No integer starts further in.
    pub(crate) const MOST_BYTES: usize = 64;
    pub(super) const EMPTY: Self = Self { cells: Vec::new(), size: 0, null_mask: 0 };

    fn new(codecs: &[Codec]) -> Self {
        let mut run = Self::EMPTY;
        // One bit of the NULL word stays free, so that shifting the run out cannot overflow.
        for codec in codecs.iter().take(63) {
            let (Codec::Int { width } | Codec::UInt { width }) = *codec else { break };
            if run.size >= Self::MOST_BYTES {
                break;
            }
            let mask = u64::MAX >> (64 - 8 * width);
            let sign_bit = if matches!(codec, Codec::Int { .. }) { mask ^ mask >> 1 } else { 0 };
            run.cells.push(RunCell { mask, sign_bit, offset: run.size as u8 });
            run.size += usize::from(width);
            run.null_mask = run.null_mask << 1 | 1;
        }
        run
    }
}

/// How to read and write one column. A `prefix` is the width of the length before a value.
#[derive(Clone, Debug)]
#[repr(u8)]
pub(crate) enum Codec {
    Int {
        width: u8,
    },
    UInt {
        width: u8,
    },
    RawInt {
        width: u8,
    },
    Float,
    Double,
    Decimal(Box<DecimalLayout>),
    Bit {
        bits: u8,
    },
    Year,
    Date,
    Time {
        precision: u8,
    },
    DateTime {
        precision: u8,
    },
    Timestamp {
        precision: u8,
    },
    OldTime {
        precision: u8,
    },
    OldDateTime {
        precision: u8,
    },
    OldTimestamp {
        precision: u8,
    },
    /// `roomy` is a length in bytes that surely fits, whatever the characters.
    Text {
        prefix: u8,
        collation: Collation,
        roomy: u32,
    },
    Binary {
        prefix: u8,
        pad_to: u16,
    },
    RawString {
        prefix: u8,
    },
    /// Values past `last` show that the schema is stale.
    Enum {
        width: u8,
        last: u16,
    },
    Set {
        width: u8,
        last: u64,
    },
    Json {
        prefix: u8,
        max_depth: u16,
    },
    Geometry {
        prefix: u8,
    },
    Vector {
        prefix: u8,
    },
    Compressed {
        prefix: u8,
        collation: Option<Collation>,
        limit: u32,
    },
    Uuid,
    Inet4,
    Inet6,
}

impl Codec {
    /// Whether its values are views that may yet turn out to be damaged.
    pub(crate) fn is_lazy(&self) -> bool {
        matches!(self, Self::Json { .. } | Self::Compressed { .. })
    }
}

impl Plan {
    pub(super) fn new(columns: &[Column], limits: &Limits) -> Result<Self> {
        let codecs: Vec<_> =
            columns.iter().map(|column| codec(column, limits)).collect::<Result<_>>()?;
        let json_columns =
            codecs.iter().filter(|codec| matches!(codec, Codec::Json { .. })).count();
        let has_compressed = codecs.iter().any(|codec| matches!(codec, Codec::Compressed { .. }));
        Ok(Self { run: IntegerRun::new(&codecs), codecs, json_columns, has_compressed })
    }
}

impl Column {
    /// The most bytes that a string column holds, and the most characters if they are counted.
    pub(crate) fn capacity(&self) -> (u32, Option<u32>) {
        let bytes = match self.column_type {
            ColumnType::Char { max_bytes } | ColumnType::VarChar { max_bytes } => max_bytes,
            ColumnType::CompressedVarChar { max_bytes } => max_bytes.saturating_sub(1),
            ColumnType::Blob { length_bytes } => {
                return (u32::MAX >> (32 - 8 * length_bytes), None);
            }
            ColumnType::CompressedBlob { length_bytes } => {
                return ((u32::MAX >> (32 - 8 * length_bytes)) - 1, None);
            }
            _ => return (u32::MAX, None),
        };
        let charset = self.collation.and_then(Collation::charset);
        (
            bytes.into(),
            charset.map(|charset| u32::from(bytes) / u32::from(charset.max_char_bytes())),
        )
    }

    /// The greatest index of an ENUM or mask of a SET whose labels are known.
    pub(crate) fn last_member(&self) -> Option<u64> {
        let count = self.labels()?.len() as u32;
        Some(match self.column_type {
            ColumnType::Set { .. } => 1u64.checked_shl(count).map_or(u64::MAX, |bit| bit - 1),
            _ => count.into(),
        })
    }
}

pub(super) fn codec(column: &Column, limits: &Limits) -> Result<Codec> {
    let kind = column.column_type;
    let undecodable =
        || Error::unsupported(format!("values of {kind} cannot be decoded")).in_column(column);
    let prefix_for = |max_bytes: u16| 1 + u8::from(max_bytes > 255);
    let string = |prefix, pad_to| match (column.disguise, column.collation) {
        (Some(Disguise::Uuid), _) => Codec::Uuid,
        (Some(Disguise::Inet4), _) => Codec::Inet4,
        (Some(Disguise::Inet6), _) => Codec::Inet6,
        (Some(Disguise::Vector), _) => Codec::Vector { prefix },
        (None, None) => Codec::RawString { prefix },
        (None, Some(Collation::BINARY)) => Codec::Binary { prefix, pad_to },
        (None, Some(collation)) => {
            let (bytes, chars) = column.capacity();
            Codec::Text { prefix, collation, roomy: chars.unwrap_or(bytes) }
        }
    };
    let compressed = |prefix| Codec::Compressed {
        prefix,
        collation: column.collation,
        limit: limits.max_event_size,
    };
    let last = column.last_member().filter(|_| column.labels_unconfirmed).unwrap_or(u64::MAX);
    Ok(match kind {
        ColumnType::Float => Codec::Float,
        ColumnType::Double => Codec::Double,
        ColumnType::Decimal { precision, scale } => {
            Codec::Decimal(Box::new(DecimalLayout::new(precision, scale).ok_or_else(undecodable)?))
        }
        ColumnType::Bit { bits } => Codec::Bit { bits },
        ColumnType::Year => Codec::Year,
        ColumnType::Date => Codec::Date,
        ColumnType::Time { precision } => Codec::Time { precision },
        ColumnType::DateTime { precision } => Codec::DateTime { precision },
        ColumnType::Timestamp { precision } => Codec::Timestamp { precision },
        ColumnType::OldTime { precision } if kind.is_possible() => Codec::OldTime { precision },
        ColumnType::OldDateTime { precision } if kind.is_possible() => {
            Codec::OldDateTime { precision }
        }
        ColumnType::OldTimestamp { precision } if kind.is_possible() => {
            Codec::OldTimestamp { precision }
        }
        ColumnType::Char { max_bytes } => string(prefix_for(max_bytes), max_bytes),
        ColumnType::VarChar { max_bytes } => string(prefix_for(max_bytes), 0),
        ColumnType::Blob { length_bytes } => string(length_bytes, 0),
        ColumnType::Enum { bytes } => {
            Codec::Enum { width: bytes, last: last.min(u16::MAX.into()) as u16 }
        }
        ColumnType::Set { bytes } => Codec::Set { width: bytes, last },
        ColumnType::Json { length_bytes } => {
            Codec::Json { prefix: length_bytes, max_depth: limits.max_json_depth }
        }
        ColumnType::Geometry { length_bytes } => Codec::Geometry { prefix: length_bytes },
        ColumnType::Vector { length_bytes } => Codec::Vector { prefix: length_bytes },
        ColumnType::CompressedVarChar { max_bytes } => compressed(prefix_for(max_bytes)),
        ColumnType::CompressedBlob { length_bytes } => compressed(length_bytes),
        _ => match (kind.integer_bytes().ok_or_else(undecodable)?, column.unsigned) {
            (width, Some(false)) => Codec::Int { width },
            (width, Some(true)) => Codec::UInt { width },
            (width, None) => Codec::RawInt { width },
        },
    })
}
