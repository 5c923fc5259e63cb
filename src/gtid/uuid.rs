//! The identity of a MySQL server.

use std::fmt;
use std::str::FromStr;

use super::invalid_text;
use crate::{Error, Result};

/// The bytes between one hyphen and the next.
const GROUPS: [std::ops::Range<usize>; 5] = [0..4, 4..6, 6..8, 8..10, 10..16];

/// A MySQL `server_uuid`, its bytes in the order they are printed.
///
/// The text form is 32 hexadecimal digits in groups of 8, 4, 4, 4 and 12.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uuid(pub [u8; 16]);

impl Uuid {
    fn from_hyphenated(text: &str) -> Option<Self> {
        let mut bytes = [0; 16];
        let mut groups = text.split('-');
        for range in GROUPS {
            let digits = groups.next().filter(|digits| digits.len() == 2 * range.len())?;
            for (byte, pair) in bytes[range].iter_mut().zip(digits.as_bytes().chunks_exact(2)) {
                let nibble = |digit: u8| char::from(digit).to_digit(16);
                *byte = (nibble(pair[0])? << 4 | nibble(pair[1])?) as u8;
            }
        }
        groups.next().is_none().then_some(Self(bytes))
    }
}

impl FromStr for Uuid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_hyphenated(text).ok_or_else(|| invalid_text(text, "a UUID"))
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const DIGITS: &[u8; 16] = b"0123456789abcdef";
        let mut text = [b'-'; 36];
        for (hyphens, range) in GROUPS.into_iter().enumerate() {
            for index in range {
                text[2 * index + hyphens] = DIGITS[usize::from(self.0[index] >> 4)];
                text[2 * index + hyphens + 1] = DIGITS[usize::from(self.0[index] & 0xf)];
            }
        }
        f.pad(std::str::from_utf8(&text).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
