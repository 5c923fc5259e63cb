//! The optional fields at the end of a table map.

use bitvec::prelude::{BitSlice, Msb0};
use nom::Parser;
use nom::combinator::{eof, map_opt, rest};
use nom::multi::{length_count, many0};

use crate::Bytes;
use crate::charset::Collation;
use crate::macros::wire_code;
use crate::wire::{Parsed, Put, le_u8, packed, packed_bytes};

wire_code! {
    /// The kind of a spatial column.
    GeometryType(u32) {
        GEOMETRY = 0, POINT = 1, LINESTRING = 2, POLYGON = 3, MULTIPOINT = 4, MULTILINESTRING = 5,
        MULTIPOLYGON = 6, GEOMETRYCOLLECTION = 7,
    }
}

/// One optional field of a table map.
///
/// Most lists have an entry only for the columns that the field is about, and which those are
/// depends on the server. [`Column`](super::Column) has the result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MetadataField {
    /// Whether each numeric column is unsigned, padded to a multiple of eight.
    Unsigned(Vec<bool>),
    /// The commonest collation of the string columns, and the index among them and the collation
    /// of each that differs.
    DefaultCollation(Collation, Vec<(u16, Collation)>),
    /// The collation of each string column.
    Collations(Vec<Collation>),
    /// The name of every column.
    Names(Vec<Bytes<'static>>),
    /// The members of each SET column, in its character set.
    SetLabels(Vec<Vec<Bytes<'static>>>),
    /// The members of each ENUM column, in its character set.
    EnumLabels(Vec<Vec<Bytes<'static>>>),
    /// The kind of each spatial column.
    GeometryTypes(Vec<GeometryType>),
    /// The indexes of the primary key's columns.
    PrimaryKey(Vec<u16>),
    /// The same, each with a prefix length in characters, or 0 for the whole column.
    PrefixedPrimaryKey(Vec<(u16, u32)>),
    /// As [`DefaultCollation`](Self::DefaultCollation), for the ENUM and SET columns.
    DefaultLabelCollation(Collation, Vec<(u16, Collation)>),
    /// The collation of each ENUM or SET column.
    LabelCollations(Vec<Collation>),
    /// Whether each column is visible, padded to a multiple of eight.
    Visible(Vec<bool>),
    /// The dimensions of each VECTOR column.
    VectorDimensions(Vec<u32>),
    /// A field's code and value, when the code is unknown.
    Unknown(u8, Bytes<'static>),
}

fn number<T: TryFrom<u64>>(input: &[u8]) -> Parsed<'_, T> {
    map_opt(packed, |number| number.try_into().ok()).parse(input)
}

fn collation(input: &[u8]) -> Parsed<'_, Collation> {
    number.map(Collation).parse(input)
}

fn text(input: &[u8]) -> Parsed<'_, Bytes<'static>> {
    packed_bytes.map(|text| text.to_vec().into()).parse(input)
}

fn bits(input: &[u8]) -> Parsed<'_, Vec<bool>> {
    rest.map(|bytes| BitSlice::<u8, Msb0>::from_slice(bytes).iter().by_vals().collect())
        .parse(input)
}

impl MetadataField {
    pub(super) fn parse(input: &[u8]) -> Parsed<'_, Self> {
        let (input, (code, value)) = (le_u8, packed_bytes).parse(input)?;
        let defaults = || (collation, many0((number, collation)));
        let labels = || many0(length_count(number::<usize>, text));
        let (stray, field) = match code {
            1 => bits.map(Self::Unsigned).parse(value),
            2 => {
                defaults().map(|(usual, others)| Self::DefaultCollation(usual, others)).parse(value)
            }
            3 => many0(collation).map(Self::Collations).parse(value),
            4 => many0(text).map(Self::Names).parse(value),
            5 => labels().map(Self::SetLabels).parse(value),
            6 => labels().map(Self::EnumLabels).parse(value),
            7 => many0(number.map(GeometryType)).map(Self::GeometryTypes).parse(value),
            8 => many0(number).map(Self::PrimaryKey).parse(value),
            9 => many0((number, number)).map(Self::PrefixedPrimaryKey).parse(value),
            10 => defaults()
                .map(|(usual, others)| Self::DefaultLabelCollation(usual, others))
                .parse(value),
            11 => many0(collation).map(Self::LabelCollations).parse(value),
            12 => bits.map(Self::Visible).parse(value),
            13 => many0(number).map(Self::VectorDimensions).parse(value),
            _ => rest.map(|value: &[u8]| Self::Unknown(code, value.to_vec().into())).parse(value),
        }?;
        eof(stray)?;
        Ok((input, field))
    }

    pub(super) fn code(&self) -> u8 {
        match self {
            Self::Unsigned(_) => 1,
            Self::DefaultCollation(..) => 2,
            Self::Collations(_) => 3,
            Self::Names(_) => 4,
            Self::SetLabels(_) => 5,
            Self::EnumLabels(_) => 6,
            Self::GeometryTypes(_) => 7,
            Self::PrimaryKey(_) => 8,
            Self::PrefixedPrimaryKey(_) => 9,
            Self::DefaultLabelCollation(..) => 10,
            Self::LabelCollations(_) => 11,
            Self::Visible(_) => 12,
            Self::VectorDimensions(_) => 13,
            Self::Unknown(code, _) => *code,
        }
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        fn put_numbers<T: Into<u64>>(numbers: impl IntoIterator<Item = T>, out: &mut Vec<u8>) {
            numbers.into_iter().for_each(|number| out.put_packed(number.into()));
        }
        let value = &mut Vec::with_capacity(64);
        match self {
            Self::Unsigned(bits) | Self::Visible(bits) => {
                super::put_bitmap(bits.iter().copied(), 0, value);
                value.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
            }
            Self::DefaultCollation(usual, others) | Self::DefaultLabelCollation(usual, others) => {
                put_numbers([usual.0], value);
                put_numbers(others.iter().flat_map(|&(index, other)| [index, other.0]), value);
            }
            Self::Collations(all) | Self::LabelCollations(all) => {
                put_numbers(all.iter().map(|one| one.0), value)
            }
            Self::Names(names) => names.iter().for_each(|name| value.put_packed_bytes(name)),
            Self::SetLabels(columns) | Self::EnumLabels(columns) => {
                for labels in columns {
                    value.put_packed(labels.len() as u64);
                    labels.iter().for_each(|label| value.put_packed_bytes(label));
                }
            }
            Self::GeometryTypes(kinds) => put_numbers(kinds.iter().map(|kind| kind.0), value),
            Self::PrimaryKey(key) => put_numbers(key.iter().copied(), value),
            Self::PrefixedPrimaryKey(key) => {
                put_numbers(key.iter().flat_map(|&(index, prefix)| [index.into(), prefix]), value);
            }
            Self::VectorDimensions(sizes) => put_numbers(sizes.iter().copied(), value),
            Self::Unknown(_, bytes) => value.put(bytes),
        }
        out.put_u8(self.code());
        out.put_packed_bytes(value);
    }
}
