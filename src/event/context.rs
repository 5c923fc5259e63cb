//! Values that the next statement needs in order to give the same result again.

use nom::Parser;
use nom::bytes::complete::tag;
use nom::combinator::{cond, opt};
use nom::sequence::preceded;

use crate::charset::Collation;
use crate::macros::{into_owned, wire_code};
use crate::value::Decimal;
use crate::wire::{Parsed, Put, boolean, le_u8, le_u32, le_u64, prefixed, str8};
use crate::{Bytes, Error, Result};

wire_code! {
    /// What an [`IntVarEvent`] sets.
    IntVarKind(u8) {
        /** What `LAST_INSERT_ID()` returns. */ LAST_INSERT_ID = 1,
        /** The next `AUTO_INCREMENT` value. */ INSERT_ID = 2,
    }
}

/// An `AUTO_INCREMENT` value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IntVarEvent {
    /// What it sets.
    pub kind: IntVarKind,
    /// The value.
    pub value: u64,
}

impl IntVarEvent {
    /// An event that sets this.
    pub fn new(kind: IntVarKind, value: u64) -> Self {
        Self { kind, value }
    }

    pub(super) fn parse(input: &[u8]) -> Parsed<'_, Self> {
        (le_u8, le_u64).map(|(kind, value)| Self::new(IntVarKind(kind), value)).parse(input)
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        out.put_u8(self.kind.0);
        out.put_u64(self.value);
    }
}

/// The state of `RAND()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RandEvent {
    /// `rand_seed1` and `rand_seed2`.
    pub seeds: [u64; 2],
}

impl RandEvent {
    /// An event with these seeds.
    pub fn new(seeds: [u64; 2]) -> Self {
        Self { seeds }
    }

    pub(super) fn parse(input: &[u8]) -> Parsed<'_, Self> {
        (le_u64, le_u64).map(|seeds| Self::new(seeds.into())).parse(input)
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        self.seeds.into_iter().for_each(|seed| out.put_u64(seed));
    }
}

/// The value of a user variable.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum UserValue<'a> {
    /// NULL.
    Null,
    /// Bytes in the event's collation.
    String(Bytes<'a>),
    /// A floating-point number.
    Double(f64),
    /// A signed integer. Servers before 5.5 log every integer so.
    Int(i64),
    /// An unsigned integer.
    UInt(u64),
    /// An exact number.
    Decimal(Decimal),
    /// A type code that is unknown or does not suit its bytes, and those bytes.
    Unknown(u8, Bytes<'a>),
}

impl UserValue<'_> {
    /// Copies whatever is borrowed.
    pub fn into_owned(self) -> UserValue<'static> {
        match self {
            Self::Null => UserValue::Null,
            Self::String(bytes) => UserValue::String(bytes.into_owned()),
            Self::Double(number) => UserValue::Double(number),
            Self::Int(number) => UserValue::Int(number),
            Self::UInt(number) => UserValue::UInt(number),
            Self::Decimal(number) => UserValue::Decimal(number),
            Self::Unknown(code, bytes) => UserValue::Unknown(code, bytes.into_owned()),
        }
    }
}

/// A user variable that the statement reads.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct UserVarEvent<'a> {
    /// The name, without `@`.
    pub name: Bytes<'a>,
    /// The value.
    pub value: UserValue<'a>,
    /// The collation of a string. It is logged for every value but NULL.
    pub collation: Collation,
    /// MariaDB: the value's data type, such as `point`.
    pub type_name: Option<Bytes<'a>>,
    sign_omitted: bool,
}

into_owned!(UserVarEvent { name, value } optional { type_name } plain { collation, sign_omitted });

const TYPE_NAME_MARKER: &[u8] = &[2];

impl<'a> UserVarEvent<'a> {
    /// A variable whose string, if it is one, is binary.
    pub fn new(name: impl Into<Bytes<'a>>, value: UserValue<'a>) -> Self {
        Self {
            name: name.into(),
            value,
            collation: Collation::BINARY,
            type_name: None,
            sign_omitted: false,
        }
    }

    pub(super) fn parse(input: &'a [u8]) -> Parsed<'a, Self> {
        let bytes32 = |input| prefixed(input, 4);
        let (input, (name, is_null)) = (bytes32, boolean).parse(input)?;
        let mut event = Self::new(name, UserValue::Null);
        if is_null {
            return Ok((input, event));
        }
        let collation = le_u32.map_opt(|id| id.try_into().ok().map(Collation));
        let (input, (code, collation, bytes)) = (le_u8, collation, bytes32).parse(input)?;
        let word = bytes.try_into().ok().map(u64::from_le_bytes);
        let (input, unsigned) = cond(code == 2 && word.is_some(), opt(boolean)).parse(input)?;
        let (input, type_name) = opt(preceded(tag(TYPE_NAME_MARKER), str8)).parse(input)?;
        event.value = match (code, word, Decimal::parse_with_type(bytes)) {
            (0, ..) => UserValue::String(bytes.into()),
            (1, Some(bits), _) => UserValue::Double(f64::from_bits(bits)),
            (2, Some(bits), _) if unsigned == Some(Some(true)) => UserValue::UInt(bits),
            (2, Some(bits), _) => UserValue::Int(bits as i64),
            (4, _, Ok(([], number))) => UserValue::Decimal(number),
            _ => UserValue::Unknown(code, bytes.into()),
        };
        Ok((
            input,
            Self {
                collation,
                type_name: type_name.map(Into::into),
                sign_omitted: unsigned == Some(None),
                ..event
            },
        ))
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        out.put_prefixed(&self.name, 4, "the variable's name")?;
        out.put_u8(matches!(self.value, UserValue::Null).into());
        let mut packed = Vec::new();
        let (code, bytes, unsigned): (_, &[u8], _) = match &self.value {
            UserValue::Null if self.type_name.is_none() => return Ok(()),
            UserValue::Null => return Err(Error::invalid("NULL is logged without a type")),
            UserValue::String(bytes) => (0, bytes, None),
            UserValue::Double(number) => (1, &number.to_le_bytes(), None),
            UserValue::Int(number) => (2, &number.to_le_bytes(), (!self.sign_omitted).then_some(0)),
            UserValue::UInt(number) => (2, &number.to_le_bytes(), Some(1)),
            UserValue::Decimal(number) => {
                number.encode_with_type(&mut packed);
                (4, &packed, None)
            }
            UserValue::Unknown(code, bytes) => (*code, bytes, None),
        };
        out.put_u8(code);
        out.put_u32(self.collation.0.into());
        out.put_prefixed(bytes, 4, "the variable's value")?;
        out.extend::<Option<u8>>(unsigned);
        if let Some(name) = &self.type_name {
            out.put(TYPE_NAME_MARKER);
            out.put_prefixed(name, 1, "the type's name")?;
        }
        Ok(())
    }
}
