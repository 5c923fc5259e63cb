//! UCS-2, UTF-16 and UTF-32. None has a byte order mark: U+FEFF is a character like any other.

use super::Charset;

/// A Unicode set whose code units are wider than a byte.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wide {
    Ucs2,
    Utf16Be,
    Utf16Le,
    Utf32,
}

impl Wide {
    pub(super) fn of(charset: Charset) -> Option<Self> {
        match charset {
            Charset::UCS2 => Some(Self::Ucs2),
            Charset::UTF16 => Some(Self::Utf16Be),
            Charset::UTF16LE => Some(Self::Utf16Le),
            Charset::UTF32 => Some(Self::Utf32),
            _ => None,
        }
    }

    /// Fails with the offset of the first bad character.
    pub(super) fn decode(self, bytes: &[u8]) -> Result<String, usize> {
        let mut text = String::with_capacity(bytes.len() / 2);
        let mut rest = bytes;
        while !rest.is_empty() {
            let (c, tail) = self.split_char(rest).ok_or(bytes.len() - rest.len())?;
            text.push(c);
            rest = tail;
        }
        Ok(text)
    }

    /// Fails with the first character that does not fit.
    pub(super) fn encode(self, text: &str) -> Result<Vec<u8>, char> {
        if self == Self::Ucs2 {
            text.chars().find(|c| c.len_utf16() > 1).map_or(Ok(()), Err)?;
        }
        Ok(match self {
            Self::Ucs2 | Self::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Self::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Utf32 => text.chars().flat_map(|c| u32::from(c).to_be_bytes()).collect(),
        })
    }

    fn split_char(self, bytes: &[u8]) -> Option<(char, &[u8])> {
        if self == Self::Utf32 {
            let (unit, rest) = bytes.split_first_chunk()?;
            return Some((char::from_u32(u32::from_be_bytes(*unit))?, rest));
        }
        let (first, rest) = self.split_unit(bytes)?;
        match char::from_u32(first.into()) {
            Some(c) => Some((c, rest)),
            None if self == Self::Ucs2 => None,
            None => {
                let (second, rest) = self.split_unit(rest)?;
                Some((char::decode_utf16([first, second]).next()?.ok()?, rest))
            }
        }
    }

    fn split_unit(self, bytes: &[u8]) -> Option<(u16, &[u8])> {
        let (&unit, rest) = bytes.split_first_chunk()?;
        let read = if self == Self::Utf16Le { u16::from_le_bytes } else { u16::from_be_bytes };
        Some((read(unit), rest))
    }
}
