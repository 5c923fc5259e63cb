//! One value of a document.

use super::container::{Array, Container, Object};
use crate::value::{Date, DateTime, Decimal, Time};
use crate::wire::{Parsed, array, ensure, fail, le_u8, take};
use crate::{Error, Result};

/// The byte that gives a value's type.
pub(super) mod tag {
    pub(crate) const SMALL_OBJECT: u8 = 0;
    pub(crate) const LARGE_OBJECT: u8 = 1;
    pub(crate) const SMALL_ARRAY: u8 = 2;
    pub(crate) const LARGE_ARRAY: u8 = 3;
    pub(crate) const LITERAL: u8 = 4;
    pub(crate) const I16: u8 = 5;
    pub(crate) const U16: u8 = 6;
    pub(crate) const I32: u8 = 7;
    pub(crate) const U32: u8 = 8;
    pub(crate) const I64: u8 = 9;
    pub(crate) const U64: u8 = 10;
    pub(crate) const DOUBLE: u8 = 11;
    pub(crate) const STRING: u8 = 12;
    pub(crate) const OPAQUE: u8 = 15;

    /// Whether the value sits in its entry, in place of an offset.
    #[inline(always)]
    pub(crate) fn is_inline(tag: u8, large: bool) -> bool {
        (LITERAL..=if large { U32 } else { U16 }).contains(&tag)
    }
}

/// The column types of opaque values that have a meaning of their own.
pub(super) mod column {
    pub(crate) const TIMESTAMP: u8 = 7;
    pub(crate) const DATE: u8 = 10;
    pub(crate) const TIME: u8 = 11;
    pub(crate) const DATETIME: u8 = 12;
    pub(crate) const DECIMAL: u8 = 246;
    pub(crate) const VAR_STRING: u8 = 253;
}

/// A value inside a [`Json`](super::Json) document. Containers are equal if their bytes are.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Node<'a> {
    /// JSON `null`, which is not SQL NULL.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// An integer stored as signed.
    Int(i64),
    /// An integer stored as unsigned.
    UInt(u64),
    /// A floating-point number.
    Double(f64),
    /// A string, not yet checked to be UTF-8. See [`as_str`](Self::as_str).
    String(&'a [u8]),
    /// An array.
    Array(Array<'a>),
    /// An object.
    Object(Object<'a>),
    /// A DECIMAL.
    Decimal(Decimal),
    /// A DATE.
    Date(Date),
    /// A TIME, at precision 6.
    Time(Time),
    /// A DATETIME, at precision 6.
    DateTime(DateTime),
    /// A TIMESTAMP, at precision 6, as it read in the time zone of the session that stored it.
    Timestamp(DateTime),
    /// Any other SQL value, such as a BLOB or a BIT: its column type code and its bytes.
    Opaque(u8, &'a [u8]),
}

impl<'a> Node<'a> {
    /// The text, if this is a string and is UTF-8.
    pub fn as_str(&self) -> Option<&'a str> {
        match self {
            Self::String(bytes) => std::str::from_utf8(bytes).ok(),
            _ => None,
        }
    }
}

/// The value at the start of `data`, in which `depth` containers may nest.
#[inline]
pub(super) fn read(tag: u8, data: &[u8], depth: u8) -> Result<Node<'_>> {
    let large = tag & 1 == 1;
    Ok(match tag {
        tag::SMALL_OBJECT | tag::LARGE_OBJECT => {
            Node::Object(Object(Container::parse(data, true, large, depth)?))
        }
        tag::SMALL_ARRAY | tag::LARGE_ARRAY => {
            Node::Array(Array(Container::parse(data, false, large, depth)?))
        }
        tag::STRING => Node::String(counted(data)?.1),
        tag::OPAQUE => opaque(data)?.0,
        _ => fixed(tag, data)?.1,
    })
}

/// A value whose type gives its size.
#[inline(always)]
pub(super) fn fixed(tag: u8, data: &[u8]) -> Parsed<'_, Node<'_>> {
    macro_rules! number {
        ($variant:ident, $type:ty) => {{
            let (rest, bytes) = array(data)?;
            Ok((rest, Node::$variant(<$type>::from_le_bytes(bytes).into())))
        }};
    }
    match tag {
        tag::LITERAL => match le_u8(data)? {
            (rest, 0) => Ok((rest, Node::Null)),
            (rest, literal @ (1 | 2)) => Ok((rest, Node::Bool(literal == 1))),
            _ => fail("a JSON literal is not null, true or false"),
        },
        tag::I16 => number!(Int, i16),
        tag::U16 => number!(UInt, u16),
        tag::I32 => number!(Int, i32),
        tag::U32 => number!(UInt, u32),
        tag::I64 => number!(Int, i64),
        tag::U64 => number!(UInt, u64),
        tag::DOUBLE => number!(Double, f64),
        _ => fail("a JSON value has an unknown type"),
    }
}

/// Bytes after a LEB128 length.
#[inline(always)]
pub(super) fn counted(data: &[u8]) -> Parsed<'_, &[u8]> {
    let (mut data, mut byte) = le_u8(data)?;
    let (mut length, mut shift) = (u64::from(byte & 0x7f), 0);
    while byte >= 0x80 {
        shift += 7;
        ensure(shift <= 28, "a JSON length takes more than five bytes")?;
        (data, byte) = le_u8(data)?;
        length |= u64::from(byte & 0x7f) << shift;
    }
    take(data, length)
}

/// An opaque value, and the size of its contents.
#[inline(never)]
pub(super) fn opaque(data: &[u8]) -> Result<(Node<'_>, usize)> {
    fn whole<T>(parsed: Parsed<'_, T>) -> Result<T> {
        let (rest, value) = parsed?;
        ensure(rest.is_empty(), "an opaque JSON value is too long for its type")?;
        Ok(value)
    }
    let (data, column_type) = le_u8(data)?;
    let (_, bytes) = counted(data)?;
    let node = match column_type {
        column::DECIMAL => Node::Decimal(whole(Decimal::parse_with_type(bytes))?),
        column::DATE => Node::Date(whole(DateTime::parse_json(bytes))?.date()),
        column::TIME => Node::Time(whole(Time::parse_json(bytes))?),
        column::DATETIME => Node::DateTime(whole(DateTime::parse_json(bytes))?),
        column::TIMESTAMP => Node::Timestamp(whole(DateTime::parse_json(bytes))?),
        _ => Node::Opaque(column_type, bytes),
    };
    Ok((node, bytes.len()))
}

#[inline]
pub(super) fn finite(number: f64) -> Result<f64> {
    if number.is_finite() {
        Ok(number)
    } else {
        Err(Error::malformed("a JSON double is infinite or not a number"))
    }
}
