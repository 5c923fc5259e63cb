//! Column types as a table map spells them.

use std::fmt;

use crate::macros::wire_code;
use crate::wire::{Parsed, Put, le_u8, take};
use crate::{Error, Result};

wire_code! {
    /// The byte that stands for a column's type in a table map.
    TypeCode(u8) {
        /** DECIMAL from before MySQL 5.0. */ OLD_DECIMAL = 0,
        TINY = 1, SHORT = 2, LONG = 3, FLOAT = 4, DOUBLE = 5, NULL = 6, TIMESTAMP = 7, LONGLONG = 8,
        INT24 = 9, DATE = 10, TIME = 11, DATETIME = 12, YEAR = 13, NEWDATE = 14, VARCHAR = 15, BIT = 16,
        TIMESTAMP2 = 17, DATETIME2 = 18, TIME2 = 19,
        /** The hidden column of a multi-valued index, logged before MySQL 8.0.18. */ TYPED_ARRAY = 20,
        BLOB_COMPRESSED = 140, VARCHAR_COMPRESSED = 141, VECTOR = 242, JSON = 245, NEWDECIMAL = 246,
        ENUM = 247, SET = 248, TINY_BLOB = 249, MEDIUM_BLOB = 250, LONG_BLOB = 251, BLOB = 252,
        /** VARCHAR from before MySQL 5.0. */ VAR_STRING = 253,
        /** CHAR, BINARY, ENUM and SET. */ STRING = 254,
        GEOMETRY = 255,
    }
}

/// A column's type code and metadata. Signedness and character set are not part of it.
///
/// A `precision` of a temporal type counts fraction digits, and `length_bytes` is the width of the
/// length before each value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are explained above")]
pub enum ColumnType {
    /// TINYINT.
    TinyInt,
    /// SMALLINT.
    SmallInt,
    /// MEDIUMINT.
    MediumInt,
    /// INT.
    Int,
    /// BIGINT.
    BigInt,
    /// FLOAT.
    Float,
    /// DOUBLE.
    Double,
    /// DECIMAL.
    Decimal { precision: u8, scale: u8 },
    /// BIT.
    Bit { bits: u8 },
    /// YEAR.
    Year,
    /// DATE.
    Date,
    /// TIME as stored from MySQL 5.6.4: `TIME2`.
    Time { precision: u8 },
    /// DATETIME as stored from MySQL 5.6.4: `DATETIME2`.
    DateTime { precision: u8 },
    /// TIMESTAMP as stored from MySQL 5.6.4: `TIMESTAMP2`.
    Timestamp { precision: u8 },
    /// TIME as stored before. A precision above 0 is MariaDB 5.3's format; logs do not record it,
    /// so only a schema can give it.
    OldTime { precision: u8 },
    /// DATETIME as stored before; see [`OldTime`](Self::OldTime).
    OldDateTime { precision: u8 },
    /// TIMESTAMP as stored before; see [`OldTime`](Self::OldTime).
    OldTimestamp { precision: u8 },
    /// CHAR and BINARY, and MariaDB's UUID, INET4 and INET6.
    Char { max_bytes: u16 },
    /// VARCHAR and VARBINARY, and MariaDB's VECTOR.
    VarChar { max_bytes: u16 },
    /// Every BLOB and TEXT type, and MariaDB's JSON.
    Blob { length_bytes: u8 },
    /// ENUM, with the width of its index.
    Enum { bytes: u8 },
    /// SET, with the width of its mask.
    Set { bytes: u8 },
    /// MySQL's JSON.
    Json { length_bytes: u8 },
    /// Every spatial type.
    Geometry { length_bytes: u8 },
    /// MySQL's VECTOR.
    Vector { length_bytes: u8 },
    /// MariaDB's VARCHAR COMPRESSED. The maximum includes a header byte.
    CompressedVarChar { max_bytes: u16 },
    /// MariaDB's BLOB or TEXT COMPRESSED.
    CompressedBlob { length_bytes: u8 },
    /// Anything else, kept as it was read.
    Other(OtherType),
}

/// A type code that is unknown or rarely used, or whose metadata is impossible or out of reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OtherType {
    code: TypeCode,
    metadata: [u8; 4],
    metadata_len: u8,
}

impl OtherType {
    /// The type's metadata, as far as it could be told from that of the other columns.
    pub fn metadata(&self) -> &[u8] {
        &self.metadata[..self.metadata_len.into()]
    }
}

impl ColumnType {
    /// The code in a table map.
    pub fn code(self) -> TypeCode {
        match self {
            Self::TinyInt => TypeCode::TINY,
            Self::SmallInt => TypeCode::SHORT,
            Self::MediumInt => TypeCode::INT24,
            Self::Int => TypeCode::LONG,
            Self::BigInt => TypeCode::LONGLONG,
            Self::Float => TypeCode::FLOAT,
            Self::Double => TypeCode::DOUBLE,
            Self::Decimal { .. } => TypeCode::NEWDECIMAL,
            Self::Bit { .. } => TypeCode::BIT,
            Self::Year => TypeCode::YEAR,
            Self::Date => TypeCode::DATE,
            Self::Time { .. } => TypeCode::TIME2,
            Self::DateTime { .. } => TypeCode::DATETIME2,
            Self::Timestamp { .. } => TypeCode::TIMESTAMP2,
            Self::OldTime { .. } => TypeCode::TIME,
            Self::OldDateTime { .. } => TypeCode::DATETIME,
            Self::OldTimestamp { .. } => TypeCode::TIMESTAMP,
            Self::Char { .. } | Self::Enum { .. } | Self::Set { .. } => TypeCode::STRING,
            Self::VarChar { .. } => TypeCode::VARCHAR,
            Self::Blob { .. } => TypeCode::BLOB,
            Self::Json { .. } => TypeCode::JSON,
            Self::Geometry { .. } => TypeCode::GEOMETRY,
            Self::Vector { .. } => TypeCode::VECTOR,
            Self::CompressedVarChar { .. } => TypeCode::VARCHAR_COMPRESSED,
            Self::CompressedBlob { .. } => TypeCode::BLOB_COMPRESSED,
            Self::Other(other) => other.code,
        }
    }

    /// The width of an integer type.
    pub(crate) fn integer_bytes(self) -> Option<u8> {
        Some(match self {
            Self::TinyInt => 1,
            Self::SmallInt => 2,
            Self::MediumInt => 3,
            Self::Int => 4,
            Self::BigInt => 8,
            _ => return None,
        })
    }

    pub(crate) fn is_number(self) -> bool {
        self.integer_bytes().is_some()
            || matches!(self, Self::Float | Self::Double | Self::Decimal { .. })
    }

    pub(crate) fn is_string(self) -> bool {
        use ColumnType::*;
        matches!(
            self,
            Char { .. }
                | VarChar { .. }
                | Blob { .. }
                | CompressedVarChar { .. }
                | CompressedBlob { .. }
        )
    }

    pub(crate) fn has_labels(self) -> bool {
        matches!(self, Self::Enum { .. } | Self::Set { .. })
    }

    pub(crate) fn is_old_temporal(self) -> bool {
        matches!(self, Self::OldTime { .. } | Self::OldDateTime { .. } | Self::OldTimestamp { .. })
    }

    /// Whether values of the type can be read and written.
    pub(crate) fn is_possible(self) -> bool {
        use ColumnType::*;
        match self {
            Decimal { precision, scale } => (1..=65).contains(&precision) && scale <= precision,
            Bit { bits } => (1..=64).contains(&bits),
            Time { precision } | DateTime { precision } | Timestamp { precision } => precision <= 6,
            OldTime { precision } | OldDateTime { precision } | OldTimestamp { precision } => {
                precision <= 6
            }
            Char { max_bytes } => max_bytes < 1024,
            Blob { length_bytes: width }
            | Json { length_bytes: width }
            | Geometry { length_bytes: width }
            | Vector { length_bytes: width }
            | CompressedBlob { length_bytes: width } => (1..=4).contains(&width),
            Enum { bytes } => (1..=2).contains(&bytes),
            Set { bytes } => (1..=8).contains(&bytes),
            Other(_) => false,
            _ => true,
        }
    }

    /// The usual type whose values are stored as this one's are.
    pub(crate) fn canonical(self) -> Self {
        let Self::Other(other) = self else { return self };
        let alias = match other.code {
            TypeCode::NEWDATE => TypeCode::DATE,
            TypeCode::TINY_BLOB | TypeCode::MEDIUM_BLOB | TypeCode::LONG_BLOB => TypeCode::BLOB,
            TypeCode::ENUM | TypeCode::SET => TypeCode::STRING,
            TypeCode::TYPED_ARRAY if other.metadata_len > 0 => {
                return Self::Json { length_bytes: 4 };
            }
            _ => return self,
        };
        Self::from_wire(alias, other.metadata())
    }

    /// Reads one column's metadata. `None` means that its size is unknown, which hides the
    /// metadata of all later columns.
    pub(crate) fn parse(input: &[u8], code: TypeCode) -> Parsed<'_, Option<Self>> {
        let size = match code.0 {
            0..=3 | 6..=14 | 253 => 0,
            4 | 5 | 17..=19 | 140 | 242 | 245 | 249..=252 | 255 => 1,
            15 | 16 | 141 | 246..=248 | 254 => 2,
            20 => match TypeCode(le_u8(input)?.1) {
                TypeCode::VARCHAR => 4,
                TypeCode::NEWDECIMAL => 3,
                TypeCode::TIMESTAMP2 | TypeCode::DATETIME2 | TypeCode::TIME2 => 2,
                _ => 1,
            },
            _ => return Ok((input, None)),
        };
        let (input, metadata) = take(input, size)?;
        Ok((input, Some(Self::from_wire(code, metadata))))
    }

    /// The type for a code and at most four bytes of metadata.
    pub(crate) fn from_wire(code: TypeCode, metadata: &[u8]) -> Self {
        Self::known(code, metadata).filter(|known| known.is_possible()).unwrap_or_else(|| {
            let mut other =
                OtherType { code, metadata: [0; 4], metadata_len: metadata.len() as u8 };
            other.metadata[..metadata.len()].copy_from_slice(metadata);
            Self::Other(other)
        })
    }

    fn known(code: TypeCode, metadata: &[u8]) -> Option<Self> {
        Some(match (code, metadata) {
            (TypeCode::TINY, []) => Self::TinyInt,
            (TypeCode::SHORT, []) => Self::SmallInt,
            (TypeCode::INT24, []) => Self::MediumInt,
            (TypeCode::LONG, []) => Self::Int,
            (TypeCode::LONGLONG, []) => Self::BigInt,
            (TypeCode::FLOAT, [4]) => Self::Float,
            (TypeCode::DOUBLE, [8]) => Self::Double,
            (TypeCode::NEWDECIMAL, &[precision, scale]) => Self::Decimal { precision, scale },
            (TypeCode::BIT, &[bits @ ..8, bytes @ ..=8]) => Self::Bit { bits: bytes * 8 + bits },
            (TypeCode::YEAR, []) => Self::Year,
            (TypeCode::DATE, []) => Self::Date,
            (TypeCode::TIME2, &[precision]) => Self::Time { precision },
            (TypeCode::DATETIME2, &[precision]) => Self::DateTime { precision },
            (TypeCode::TIMESTAMP2, &[precision]) => Self::Timestamp { precision },
            (TypeCode::TIME, []) => Self::OldTime { precision: 0 },
            (TypeCode::DATETIME, []) => Self::OldDateTime { precision: 0 },
            (TypeCode::TIMESTAMP, []) => Self::OldTimestamp { precision: 0 },
            (TypeCode::STRING, &[247, bytes]) => Self::Enum { bytes },
            (TypeCode::STRING, &[248, bytes]) => Self::Set { bytes },
            // The length's two high bits hide, inverted, in the real type's byte.
            (TypeCode::STRING, &[real, low]) if real | 0x30 == 254 => {
                Self::Char { max_bytes: u16::from(!real & 0x30) << 4 | u16::from(low) }
            }
            (TypeCode::VARCHAR, &[low, high]) => {
                Self::VarChar { max_bytes: u16::from_le_bytes([low, high]) }
            }
            (TypeCode::VARCHAR_COMPRESSED, &[low, high]) => {
                Self::CompressedVarChar { max_bytes: u16::from_le_bytes([low, high]) }
            }
            (TypeCode::BLOB, &[length_bytes]) => Self::Blob { length_bytes },
            (TypeCode::BLOB_COMPRESSED, &[length_bytes]) => Self::CompressedBlob { length_bytes },
            (TypeCode::JSON, &[length_bytes]) => Self::Json { length_bytes },
            (TypeCode::GEOMETRY, &[length_bytes]) => Self::Geometry { length_bytes },
            (TypeCode::VECTOR, &[length_bytes]) => Self::Vector { length_bytes },
            _ => return None,
        })
    }

    pub(crate) fn encode_metadata(self, out: &mut Vec<u8>) -> Result<()> {
        use ColumnType::*;
        match self {
            Other(other) => out.put(other.metadata()),
            _ if !self.is_possible() => {
                return Err(Error::invalid(format!("{self} is not a possible type")));
            }
            Float => out.put_u8(4),
            Double => out.put_u8(8),
            Decimal { precision, scale } => out.put(&[precision, scale]),
            Bit { bits } => out.put(&[bits % 8, bits / 8]),
            Time { precision } | DateTime { precision } | Timestamp { precision } => {
                out.put_u8(precision)
            }
            Char { max_bytes } => out.put(&[254 ^ (max_bytes >> 4 & 0x30) as u8, max_bytes as u8]),
            VarChar { max_bytes } | CompressedVarChar { max_bytes } => out.put_u16(max_bytes),
            Enum { bytes } => out.put(&[247, bytes]),
            Set { bytes } => out.put(&[248, bytes]),
            Blob { length_bytes }
            | Json { length_bytes }
            | Geometry { length_bytes }
            | Vector { length_bytes }
            | CompressedBlob { length_bytes } => out.put_u8(length_bytes),
            TinyInt | SmallInt | MediumInt | Int | BigInt | Year | Date => {}
            OldTime { .. } | OldDateTime { .. } | OldTimestamp { .. } => {}
        }
        Ok(())
    }
}

/// Prints the type for people, as in `VARCHAR(80 bytes)`.
impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use ColumnType::*;
        let blob = |width| match width {
            1 => "TINYBLOB/TINYTEXT",
            2 => "BLOB/TEXT",
            3 => "MEDIUMBLOB/MEDIUMTEXT",
            _ => "LONGBLOB/LONGTEXT",
        };
        match *self {
            TinyInt | SmallInt | MediumInt | Int | BigInt | Float | Double | Year | Date => {
                f.write_str(&format!("{self:?}").to_uppercase())
            }
            Decimal { precision, scale } => write!(f, "DECIMAL({precision},{scale})"),
            Bit { bits } => write!(f, "BIT({bits})"),
            Time { precision } => write!(f, "TIME({precision})"),
            DateTime { precision } => write!(f, "DATETIME({precision})"),
            Timestamp { precision } => write!(f, "TIMESTAMP({precision})"),
            OldTime { precision } => write!(f, "old-format TIME({precision})"),
            OldDateTime { precision } => write!(f, "old-format DATETIME({precision})"),
            OldTimestamp { precision } => write!(f, "old-format TIMESTAMP({precision})"),
            Char { max_bytes } => write!(f, "CHAR({max_bytes} bytes)"),
            VarChar { max_bytes } => write!(f, "VARCHAR({max_bytes} bytes)"),
            Blob { length_bytes } => f.write_str(blob(length_bytes)),
            Enum { bytes } => write!(f, "{bytes}-byte ENUM"),
            Set { bytes } => write!(f, "{bytes}-byte SET"),
            Json { .. } => f.write_str("JSON"),
            Geometry { .. } => f.write_str("GEOMETRY"),
            Vector { .. } => f.write_str("VECTOR"),
            CompressedVarChar { max_bytes } => {
                write!(f, "VARCHAR({} bytes) COMPRESSED", max_bytes.saturating_sub(1))
            }
            CompressedBlob { length_bytes } => write!(f, "{} COMPRESSED", blob(length_bytes)),
            Other(other) => write!(f, "type {} with metadata {:?}", other.code.0, other.metadata()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_written_back() {
        for code in (0..=255).map(TypeCode) {
            for pair in (0..=u16::MAX).step_by(7).chain(0..512) {
                let [first, second] = pair.to_le_bytes();
                let input = [first, second, 1, 2];
                let (rest, Some(column)) = ColumnType::parse(&input, code).unwrap() else { break };
                let mut out = Vec::new();
                column.encode_metadata(&mut out).unwrap();
                assert_eq!((column.code(), [&out, rest].concat()), (code, input.to_vec()));
            }
        }
    }

    #[test]
    fn a_long_char_hides_its_length_in_the_type_byte() {
        assert_eq!(
            ColumnType::from_wire(TypeCode::STRING, &[0xee, 0x90]),
            ColumnType::Char { max_bytes: 400 }
        );
    }
}
