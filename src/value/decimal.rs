//! DECIMAL, kept in the servers' packed form.

use std::fmt;
use std::str::FromStr;

use crate::digits::{put_number, put_padded};
use crate::wire::{Parsed, Put, be_uint, ensure, fail, le_u8, take};
use crate::{Error, Result};

/// Nine groups of nine digits: what a server computes with, though a column stops at 65 digits.
const MAX_DIGITS: usize = 81;
const MAX_BYTES: usize = 36;
const GROUP_BYTES: [usize; 10] = [0, 1, 1, 2, 2, 3, 3, 4, 4, 4];
const BAD_DIGITS: &str = "a DECIMAL holds impossible digits";

/// An exact number, with the precision and scale of the column that held it.
///
/// `Display` prints it as `SELECT` does. Equality compares the precision and scale too, so `1.0`
/// differs from `1.00`.
///
/// ```
/// use binlog_codec::value::Decimal;
///
/// let price: Decimal = "-12.5".parse()?;
/// assert_eq!(price.rescale(10, 2)?.to_string(), "-12.50");
/// assert_eq!(price.unscaled(), Some(-125));
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Decimal {
    packed: [u8; MAX_BYTES],
    precision: u8,
    scale: u8,
}

/// The number of digits in each packed group, most significant first.
#[inline(always)]
fn groups(precision: u8, scale: u8) -> impl Iterator<Item = usize> {
    let (whole, fraction) = (usize::from(precision - scale), usize::from(scale));
    let count = whole.div_ceil(9) + fraction.div_ceil(9);
    (0..count).map(move |index| match (whole % 9, fraction % 9) {
        (first @ 1.., _) if index == 0 => first,
        (_, last @ 1..) if index == count - 1 => last,
        _ => 9,
    })
}

#[inline]
fn packed_size(precision: u8, scale: u8) -> usize {
    let part = |digits: u8| usize::from(digits / 9) * 4 + GROUP_BYTES[usize::from(digits % 9)];
    part(precision - scale) + part(scale)
}

/// How to read the decimals of one precision and scale.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DecimalLayout {
    /// For up to 16 bytes, read as one big-endian word: the bytes in use, the top bit of each
    /// group, and what makes that bit rise when added to a group with too many digits.
    used: u128,
    tops: u128,
    headroom: u128,
    size: usize,
    precision: u8,
    scale: u8,
}

impl DecimalLayout {
    pub(crate) fn new(precision: u8, scale: u8) -> Option<Self> {
        if !Decimal::is_possible(precision, scale) {
            return None;
        }
        let size = packed_size(precision, scale);
        let (mut used, mut tops, mut headroom, mut shift) = (0, 0, 0, 128);
        for digits in groups(precision, scale).filter(|_| size <= 16) {
            let bits = 8 * GROUP_BYTES[digits];
            shift -= bits;
            used |= ((1 << bits) - 1) << shift;
            tops |= 1 << (bits - 1) << shift;
            headroom |= ((1 << (bits - 1)) - 10u128.pow(digits as u32)) << shift;
        }
        Some(Self { used, tops, headroom, size, precision, scale })
    }

    #[inline(always)]
    pub(crate) fn parse<'a>(&self, input: &'a [u8]) -> Parsed<'a, Decimal> {
        let (Some(wide), ..=16) = (input.first_chunk(), self.size) else {
            return Decimal::parse(input, self.precision, self.scale);
        };
        let word = u128::from_be_bytes(*wide);
        let inversion = !((word as i128) >> 127) as u128;
        let digits = (word ^ inversion ^ 1 << 127) & self.used;
        ensure((digits | digits.wrapping_add(self.headroom)) & self.tops == 0, BAD_DIGITS)?;
        let mut packed = [0; MAX_BYTES];
        packed[..16].copy_from_slice(&(word & self.used).to_be_bytes());
        let decimal = Decimal { packed, precision: self.precision, scale: self.scale };
        Ok((&input[self.size..], decimal))
    }
}

fn without_leading_zeros(digits: &[u8]) -> &[u8] {
    &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..]
}

impl Decimal {
    /// The number `unscaled / 10^scale`.
    ///
    /// # Errors
    /// If the scale is more than a server can hold.
    pub fn new(unscaled: i128, scale: u8) -> Result<Self> {
        format!("{unscaled}e-{scale}").parse()
    }

    /// The number of digits that it has room for.
    pub fn precision(&self) -> u8 {
        self.precision
    }

    /// The number of digits after the point.
    pub fn scale(&self) -> u8 {
        self.scale
    }

    /// Whether the sign is minus.
    pub fn is_negative(&self) -> bool {
        self.packed[0] & 0x80 == 0
    }

    /// The number times `10^scale`, if that fits. It does up to 38 digits.
    pub fn unscaled(&self) -> Option<i128> {
        let sign = if self.is_negative() { -1 } else { 1 };
        self.groups().try_fold(0i128, |sum, (digits, group)| {
            sum.checked_mul(10i128.pow(digits as u32))?.checked_add(sign * i128::from(group))
        })
    }

    /// The same number at another precision and scale.
    ///
    /// # Errors
    /// If a digit other than zero would be lost.
    pub fn rescale(&self, precision: u8, scale: u8) -> Result<Self> {
        let text = self.to_string();
        let unsigned = text.trim_start_matches('-');
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        Self::from_digits(
            self.is_negative(),
            whole.as_bytes(),
            fraction.as_bytes(),
            precision,
            scale,
        )
        .ok_or_else(|| Error::invalid(format!("{self} does not fit DECIMAL({precision},{scale})")))
    }

    fn is_possible(precision: u8, scale: u8) -> bool {
        (1..=MAX_DIGITS).contains(&precision.into())
            && scale <= precision
            && packed_size(precision, scale) <= MAX_BYTES
    }

    /// Packs ASCII digits, unless one other than zero has no room.
    pub(crate) fn from_digits(
        negative: bool,
        whole: &[u8],
        fraction: &[u8],
        precision: u8,
        scale: u8,
    ) -> Option<Self> {
        let (fraction, excess) = fraction.split_at(fraction.len().min(scale.into()));
        if !Self::is_possible(precision, scale) || excess.iter().any(|&digit| digit != b'0') {
            return None;
        }
        let whole = without_leading_zeros(whole);
        let padding = usize::from(precision - scale).checked_sub(whole.len())?;
        let mut digits = std::iter::repeat_n(&b'0', padding).chain(whole).chain(fraction);
        let (mut packed, mut at) = ([0; MAX_BYTES], 0);
        for count in groups(precision, scale) {
            let next = |sum, _| sum * 10 + digits.next().map_or(0, |digit| u32::from(digit - b'0'));
            let group: u32 = (0..count).fold(0, next);
            let bytes = if negative { !group } else { group }.to_be_bytes();
            let width = GROUP_BYTES[count];
            packed[at..at + width].copy_from_slice(&bytes[4 - width..]);
            at += width;
        }
        packed[0] ^= 0x80;
        Some(Self { packed, precision, scale })
    }

    #[inline(never)]
    pub(crate) fn parse(input: &[u8], precision: u8, scale: u8) -> Parsed<'_, Self> {
        if !Self::is_possible(precision, scale) {
            return fail("a DECIMAL has an impossible precision or scale");
        }
        let (input, bytes) = take(input, packed_size(precision, scale))?;
        let mut packed = [0; MAX_BYTES];
        packed[..bytes.len()].copy_from_slice(bytes);
        let decimal = Self { packed, precision, scale };
        ensure(
            decimal.groups().all(|(digits, group)| group < 10u32.pow(digits as u32)),
            BAD_DIGITS,
        )?;
        Ok((input, decimal))
    }

    #[inline(always)]
    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        let end = out.len() + packed_size(self.precision, self.scale);
        out.put(&self.packed);
        out.truncate(end);
    }

    /// The form that JSON and user variables hold: precision, scale, packed digits.
    pub(crate) fn parse_with_type(input: &[u8]) -> Parsed<'_, Self> {
        let (input, precision) = le_u8(input)?;
        let (input, scale) = le_u8(input)?;
        Self::parse(input, precision, scale)
    }

    pub(crate) fn encode_with_type(&self, out: &mut Vec<u8>) {
        out.put(&[self.precision, self.scale]);
        self.encode(out);
    }

    /// Appends what `Display` prints.
    pub(crate) fn print(&self, out: &mut Vec<u8>) {
        if self.is_negative() {
            out.push(b'-');
        }
        let (start, mut groups) = (out.len(), self.groups());
        for (digits, group) in
            groups.by_ref().take((self.precision - self.scale).div_ceil(9).into())
        {
            if out.len() > start {
                put_padded(group, digits, out);
            } else if group > 0 {
                put_number(group, out);
            }
        }
        if out.len() == start {
            out.push(b'0');
        }
        if self.scale > 0 {
            out.push(b'.');
            groups.for_each(|(digits, group)| put_padded(group, digits, out));
        }
    }

    /// Each group's number of digits, and its value.
    #[inline(always)]
    fn groups(&self) -> impl Iterator<Item = (usize, u32)> {
        let inversion = if self.is_negative() { u32::MAX } else { 0 };
        let mut sign_bit = 1 << 31;
        let mut input = &self.packed[..];
        groups(self.precision, self.scale).map_while(move |digits| {
            let width = GROUP_BYTES[digits];
            let (rest, stored) = be_uint(input, width).ok()?;
            input = rest;
            let flipped = (inversion ^ std::mem::take(&mut sign_bit)) >> (32 - 8 * width);
            Some((digits, stored as u32 ^ flipped))
        })
    }
}

/// Reads `-12.50` or `1.5e3`, keeping every digit after the point.
impl FromStr for Decimal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = || Error::invalid(format!("{text:?} is not a decimal number"));
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let exponent: i16 = exponent.parse().map_err(|_| invalid())?;
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let mut digits = [whole, fraction].concat().into_bytes();
        if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
            return Err(invalid());
        }
        let negative = text.starts_with('-') && digits.iter().any(|&digit| digit != b'0');

        let point = whole.len() as isize + isize::from(exponent);
        digits.splice(..0, std::iter::repeat_n(b'0', (-point).max(0) as usize));
        let point = point.max(0) as usize;
        digits.resize(digits.len().max(point), b'0');
        let (whole, fraction) = digits.split_at(point);
        let precision = (without_leading_zeros(whole).len() + fraction.len()).max(1);
        u8::try_from(precision)
            .ok()
            .and_then(|precision| {
                Self::from_digits(negative, whole, fraction, precision, fraction.len() as u8)
            })
            .ok_or_else(|| Error::invalid(format!("{text:?} has too many digits for a DECIMAL")))
    }
}

super::display_by_printing!(Decimal);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_and_writes_the_packed_form() {
        let bytes = [0x7e, 0xf2, 0x04, 0xc7, 0x2d, 0xfb, 0x2d];
        let (_, decimal) = Decimal::parse(&bytes, 14, 4).unwrap();
        assert_eq!(decimal.to_string(), "-1234567890.1234");
        assert_eq!(decimal.unscaled(), Some(-12_345_678_901_234));
        let mut out = Vec::new();
        "-1234567890.1234".parse::<Decimal>().unwrap().encode(&mut out);
        assert_eq!(out, bytes);
    }

    #[test]
    fn the_word_at_a_time_check_agrees_with_the_plain_one() {
        for (precision, scale) in (1..=38).flat_map(|p| (0..=p).map(move |s| (p, s))) {
            let nines = [b'9'; 38];
            let (whole, fraction) =
                nines[..precision as usize].split_at((precision - scale).into());
            let layout = DecimalLayout::new(precision, scale).unwrap();
            for negative in [false, true] {
                let largest = Decimal::from_digits(negative, whole, fraction, precision, scale);
                let mut bytes = largest.unwrap().packed;
                for at in 0..=layout.size {
                    for step in [0, 1, 0x80, 0xff] {
                        bytes[at] = bytes[at].wrapping_add(step);
                        assert_eq!(layout.parse(&bytes), Decimal::parse(&bytes, precision, scale));
                        bytes[at] = bytes[at].wrapping_sub(step);
                    }
                }
            }
        }
    }

    #[test]
    fn text_keeps_every_digit() {
        let wide = format!("{}.{}", "9".repeat(35), "8".repeat(30));
        for (text, printed) in [
            ("+.50", "0.50"),
            ("-0.00", "0.00"),
            ("007", "7"),
            ("1.5e3", "1500"),
            ("15E-4", "0.0015"),
            (&wide, &wide),
        ] {
            assert_eq!(text.parse::<Decimal>().unwrap().to_string(), printed);
        }
        for text in ["", "-", ".", "1.2.3", "1e", "--1", "1e300", " 1"] {
            assert!(text.parse::<Decimal>().is_err(), "{text:?}");
        }
    }

    #[test]
    fn rescaling_never_drops_a_digit() {
        let decimal: Decimal = "123.450".parse().unwrap();
        assert_eq!(decimal.rescale(5, 2).unwrap().to_string(), "123.45");
        assert!(decimal.rescale(5, 1).is_err());
        assert!(decimal.rescale(4, 2).is_err());
    }
}
