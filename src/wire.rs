//! Leaf parsers with nom's signatures, and the writers that match them.
//!
//! Variable-length integers are accepted only in their shortest form, which is all that servers
//! write. That way whatever parses is written back the same.

use byteorder::{BigEndian, ByteOrder, LittleEndian};
use nom::error::{ErrorKind, ParseError};

use crate::{Error, Result};

/// Why a parser stopped. It owns nothing, so failing paths cost the passing ones nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fault(pub(crate) &'static str);

pub(crate) const CUT_SHORT: &str = "a field runs past the end of its data";

pub(crate) type Parsed<'a, T> = nom::IResult<&'a [u8], T, Fault>;

impl ParseError<&[u8]> for Fault {
    fn from_error_kind(_: &[u8], kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Eof => Self("a field is followed by stray bytes"),
            _ => Self("a field holds an impossible value"),
        }
    }

    fn append(_: &[u8], _: ErrorKind, inner: Self) -> Self {
        inner
    }
}

// `Fault` is private, so no other crate can use this.
#[doc(hidden)]
impl From<nom::Err<Fault>> for Error {
    #[cold]
    fn from(error: nom::Err<Fault>) -> Self {
        match error {
            nom::Err::Error(Fault(cause)) | nom::Err::Failure(Fault(cause)) => {
                Self::malformed(cause)
            }
            nom::Err::Incomplete(_) => Self::malformed(CUT_SHORT),
        }
    }
}

#[inline(always)]
pub(crate) fn fail<T>(cause: &'static str) -> Result<T, nom::Err<Fault>> {
    Err(nom::Err::Error(Fault(cause)))
}

#[inline(always)]
pub(crate) fn ensure(holds: bool, cause: &'static str) -> Result<(), nom::Err<Fault>> {
    if holds { Ok(()) } else { fail(cause) }
}

#[inline(always)]
pub(crate) fn take(input: &[u8], length: impl TryInto<usize>) -> Parsed<'_, &[u8]> {
    match input.split_at_checked(length.try_into().unwrap_or(usize::MAX)) {
        Some((taken, rest)) => Ok((rest, taken)),
        None => fail(CUT_SHORT),
    }
}

#[inline(always)]
pub(crate) fn array<const N: usize>(input: &[u8]) -> Parsed<'_, [u8; N]> {
    match input.split_first_chunk() {
        Some((taken, rest)) => Ok((rest, *taken)),
        None => fail(CUT_SHORT),
    }
}

macro_rules! little_endian {
    ($($name:ident: $type:ty),*) => {$(
        #[inline(always)]
        pub(crate) fn $name(input: &[u8]) -> Parsed<'_, $type> {
            let (input, bytes) = array(input)?;
            Ok((input, <$type>::from_le_bytes(bytes)))
        }
    )*};
}

little_endian!(le_u8: u8, le_u16: u16, le_u32: u32, le_u64: u64, le_i32: i32, le_i64: i64);

/// An unsigned integer of 1 to 8 bytes.
#[inline(always)]
pub(crate) fn le_uint(input: &[u8], width: usize) -> Parsed<'_, u64> {
    let (rest, bytes) = take(input, width)?;
    // One wide load and a shift beat a copy of unknown length.
    Ok(match input.first_chunk() {
        Some(wide) => (rest, u64::from_le_bytes(*wide) & (u64::MAX >> (64 - 8 * width))),
        None => (rest, LittleEndian::read_uint(bytes, width)),
    })
}

/// A big-endian unsigned integer of 1 to 8 bytes.
#[inline(always)]
pub(crate) fn be_uint(input: &[u8], width: usize) -> Parsed<'_, u64> {
    let (rest, bytes) = take(input, width)?;
    Ok(match input.first_chunk() {
        Some(wide) => (rest, u64::from_be_bytes(*wide) >> (64 - 8 * width)),
        None => (rest, BigEndian::read_uint(bytes, width)),
    })
}

#[inline]
pub(crate) fn boolean(input: &[u8]) -> Parsed<'_, bool> {
    let (input, byte) = le_u8(input)?;
    ensure(byte <= 1, "a yes-or-no field is neither 0 nor 1")?;
    Ok((input, byte == 1))
}

/// The length-encoded integer of the client protocol.
#[inline(always)]
pub(crate) fn packed(input: &[u8]) -> Parsed<'_, u64> {
    let (input, first) = le_u8(input)?;
    let (width, least) = match first {
        0..=250 => return Ok((input, first.into())),
        0xfc => (2, 251),
        0xfd => (3, 1 << 16),
        0xfe => (8, 1 << 24),
        _ => return fail("a packed integer starts with an invalid byte"),
    };
    let (input, value) = le_uint(input, width)?;
    ensure(value >= least, "a packed integer is not in its shortest form")?;
    Ok((input, value))
}

#[inline]
pub(crate) fn packed_bytes(input: &[u8]) -> Parsed<'_, &[u8]> {
    let (input, length) = packed(input)?;
    take(input, length)
}

/// Bytes after a little-endian length of `width` bytes.
#[inline(always)]
pub(crate) fn prefixed(input: &[u8], width: usize) -> Parsed<'_, &[u8]> {
    let (input, length) = le_uint(input, width)?;
    take(input, length)
}

#[inline(always)]
pub(crate) fn str8(input: &[u8]) -> Parsed<'_, &[u8]> {
    let (input, length) = le_u8(input)?;
    take(input, length)
}

/// A name of known length, and the NUL after it.
#[inline(always)]
pub(crate) fn terminated(input: &[u8], length: impl TryInto<usize>) -> Parsed<'_, &[u8]> {
    let (input, name) = take(input, length)?;
    let (input, terminator) = le_u8(input)?;
    ensure(terminator == 0, "a name is not followed by a NUL")?;
    Ok((input, name))
}

/// A field of `N` bytes, without the NULs that fill it.
pub(crate) fn nul_padded<const N: usize>(input: &[u8]) -> Parsed<'_, &[u8]> {
    take(input, N).map(|(input, field)| (input, without_trailing_zeros(field)))
}

pub(crate) fn without_trailing_zeros(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

/// The integer of MySQL's serialization library: the trailing ones of the first byte count the
/// bytes that follow.
pub(crate) fn varint(input: &[u8]) -> Parsed<'_, u64> {
    let (after_first, first) = le_u8(input)?;
    let width = first.trailing_ones() as usize + 1;
    let (input, value) = if width == 9 {
        le_u64(after_first)?
    } else {
        let (input, bits) = le_uint(input, width)?;
        (input, bits >> width)
    };
    ensure(varint_width(value) == width, "a varint is not in its shortest form")?;
    Ok((input, value))
}

pub(crate) fn varint_width(value: u64) -> usize {
    (64 - value.leading_zeros() as usize).div_ceil(7).clamp(1, 9)
}

/// Appends wire forms to a buffer.
pub(crate) trait Put {
    fn put(&mut self, bytes: &[u8]);

    /// The low `width` bytes, little-endian.
    fn put_uint(&mut self, value: u64, width: usize);

    #[inline(always)]
    fn put_be_uint(&mut self, value: u64, width: usize) {
        self.put_uint((value << (64 - 8 * width)).swap_bytes(), width);
    }

    #[inline(always)]
    fn put_u8(&mut self, value: u8) {
        self.put(&[value]);
    }

    #[inline(always)]
    fn put_u16(&mut self, value: u16) {
        self.put(&value.to_le_bytes());
    }

    #[inline(always)]
    fn put_u32(&mut self, value: u32) {
        self.put(&value.to_le_bytes());
    }

    #[inline(always)]
    fn put_u64(&mut self, value: u64) {
        self.put(&value.to_le_bytes());
    }

    /// As `put_uint`, but an error that names `what` if bits would be lost.
    #[inline(always)]
    fn put_checked(&mut self, value: u64, width: usize, what: &'static str) -> Result<()> {
        if value > u64::MAX >> (64 - 8 * width) {
            return Err(too_large(value, width, what));
        }
        self.put_uint(value, width);
        Ok(())
    }

    #[inline(always)]
    fn put_length(&mut self, length: usize, width: usize, what: &'static str) -> Result<()> {
        self.put_checked(length as u64, width, what)
    }

    #[inline(always)]
    fn put_prefixed(&mut self, bytes: &[u8], width: usize, what: &'static str) -> Result<()> {
        self.put_length(bytes.len(), width, what)?;
        self.put(bytes);
        Ok(())
    }

    #[inline]
    fn put_terminated(&mut self, name: &[u8]) {
        self.put(name);
        self.put_u8(0);
    }

    fn put_nul_padded(&mut self, bytes: &[u8], size: usize, what: &str) -> Result<()> {
        let too_long = || Error::invalid(format!("{what} is longer than {size} bytes"));
        let padding = size.checked_sub(bytes.len()).ok_or_else(too_long)?;
        self.put(bytes);
        self.put(&vec![0; padding]);
        Ok(())
    }

    #[inline]
    fn put_packed(&mut self, value: u64) {
        let (marker, width) = match value {
            0..=250 => return self.put_u8(value as u8),
            251..=0xffff => (0xfc, 2),
            0x1_0000..=0xff_ffff => (0xfd, 3),
            _ => (0xfe, 8),
        };
        self.put_u8(marker);
        self.put_uint(value, width);
    }

    fn put_packed_bytes(&mut self, bytes: &[u8]) {
        self.put_packed(bytes.len() as u64);
        self.put(bytes);
    }

    fn put_varint(&mut self, value: u64) {
        match varint_width(value) {
            9 => {
                self.put_u8(0xff);
                self.put_u64(value);
            }
            width => self.put_uint(value << width | ((1 << (width - 1)) - 1), width),
        }
    }
}

impl Put for Vec<u8> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }

    #[inline(always)]
    fn put_uint(&mut self, value: u64, width: usize) {
        // A store of fixed size, then a cut, is several times faster than a call to memcpy.
        let end = self.len() + width;
        self.put_u64(value);
        self.truncate(end);
    }
}

#[cold]
fn too_large(value: u64, width: usize, what: &str) -> Error {
    Error::invalid(format!("{what} needs {value}, too large for a {width}-byte field"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_round_trip_at_every_width_boundary() {
        for value in (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit]).chain([250, 251, u64::MAX])
        {
            let mut out = Vec::new();
            out.put_packed(value);
            out.put_varint(value);
            let (rest, first) = packed(&out).unwrap();
            assert_eq!((first, varint(rest)), (value, Ok((&[][..], value))));
        }
    }

    #[test]
    fn long_forms_are_refused() {
        assert!(packed(&[0xfc, 5, 0]).is_err());
        assert!(varint(&[0b101, 0]).is_err());
    }
}
