//! Character sets and collations.
//!
//! A log holds text in the character set of its column or session, and names that set by a
//! [`Collation`] id. [`Charset`] converts the text the way the server does.
//!
//! ```
//! use binlog_codec::charset::{Charset, Collation};
//!
//! let charset = Collation(54).charset().unwrap();
//! assert_eq!(charset, Charset::UTF16);
//! assert_eq!(charset.decode(b"\x20\xac\x005")?, "€5");
//! # Ok::<(), binlog_codec::Error>(())
//! ```

mod collation;
mod ids;
mod layout;
#[cfg(feature = "charsets")]
mod legacy;
mod sets;
#[cfg(test)]
mod tests;
mod unicode;

use std::borrow::Cow;
use std::fmt;

pub use collation::Collation;
use sets::{Id, SPECS, Spec};

use crate::{Error, Result};

/// One of the servers' character sets.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Charset(Id);

impl Charset {
    /// The name in SQL, such as `utf8mb4`.
    pub fn name(self) -> &'static str {
        self.spec().name
    }

    /// Looks a name up in any letter case. `utf8` stands for `utf8mb3`.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = if name.eq_ignore_ascii_case("utf8") { "utf8mb3" } else { name };
        SPECS.iter().find(|spec| spec.name.eq_ignore_ascii_case(name)).map(|spec| spec.charset)
    }

    /// The collation that a column gets when it names only the character set.
    ///
    /// For utf8mb4 this is `utf8mb4_general_ci`, which every server has, although newer servers
    /// have other defaults.
    pub fn default_collation(self) -> Collation {
        self.spec().default_collation
    }

    /// The length of the longest character, from 1 to 4.
    pub fn max_char_bytes(self) -> u8 {
        self.spec().layout.max_len()
    }

    /// Converts text to UTF-8, as `CONVERT(bytes USING utf8mb4)` does on the server.
    ///
    /// Like the server, this reads [`BINARY`](Self::BINARY) as UTF-8.
    ///
    /// # Errors
    ///
    /// - [`Malformed`](crate::ErrorKind::Malformed) for bytes that stand for no character.
    /// - [`Unsupported`](crate::ErrorKind::Unsupported) for a set that has no converter.
    /// - [`FeatureDisabled`](crate::ErrorKind::FeatureDisabled) without the `charsets` feature,
    ///   except for ascii, binary and the Unicode sets.
    #[inline]
    pub fn decode(self, bytes: &[u8]) -> Result<Cow<'_, str>> {
        if self == Self::UTF8MB4 { self.read_utf8(bytes) } else { self.decode_other(bytes) }
    }

    /// Converts text from UTF-8 to this character set.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) for a character that the set lacks. Sets
    /// without a converter fail as in [`decode`](Self::decode).
    #[inline]
    pub fn encode(self, text: &str) -> Result<Cow<'_, [u8]>> {
        if self == Self::UTF8MB4 { Ok(text.as_bytes().into()) } else { self.encode_other(text) }
    }

    /// The length of the longest well-formed prefix that has at most `max_chars` characters.
    pub(crate) fn valid_prefix(self, bytes: &[u8], max_chars: usize) -> usize {
        self.spec().layout.valid_prefix(bytes, max_chars)
    }

    fn spec(self) -> &'static Spec {
        &SPECS[self.0 as usize]
    }

    #[inline]
    fn read_utf8(self, bytes: &[u8]) -> Result<Cow<'_, str>> {
        match as_utf8(bytes) {
            Some(text) => Ok(text.into()),
            None => Err(self.not_utf8(bytes)),
        }
    }

    #[cold]
    fn not_utf8(self, bytes: &[u8]) -> Error {
        let valid = bytes.utf8_chunks().next().map_or(0, |chunk| chunk.valid().len());
        self.bad_bytes(valid)
    }

    fn decode_other(self, bytes: &[u8]) -> Result<Cow<'_, str>> {
        if let Some(wide) = unicode::Wide::of(self) {
            return wide.decode(bytes).map(Cow::Owned).map_err(|at| self.bad_bytes(at));
        }
        match self.utf8_subset() {
            Some(max) => match first_above(bytes, max) {
                Some(at) => Err(self.bad_bytes(at)),
                None => self.read_utf8(bytes),
            },
            None => legacy::decode(self, bytes),
        }
    }

    fn encode_other(self, text: &str) -> Result<Cow<'_, [u8]>> {
        if let Some(wide) = unicode::Wide::of(self) {
            return wide.encode(text).map(Cow::Owned).map_err(|c| self.lacks(c));
        }
        let Some(max) = self.utf8_subset() else { return legacy::encode(self, text) };
        match first_above(text.as_bytes(), max).and_then(|at| text.get(at..)?.chars().next()) {
            Some(c) => Err(self.lacks(c)),
            None => Ok(text.as_bytes().into()),
        }
    }

    /// The highest byte allowed, if text in this set is UTF-8 already.
    fn utf8_subset(self) -> Option<u8> {
        match self {
            Self::ASCII => Some(0x7f),
            Self::UTF8MB3 => Some(0xef),
            Self::UTF8MB4 | Self::BINARY => Some(0xff),
            _ => None,
        }
    }

    #[cold]
    fn bad_bytes(self, at: usize) -> Error {
        Error::malformed(format!("the text has no {self} character at byte {at}"))
    }

    #[cold]
    fn lacks(self, c: char) -> Error {
        Error::invalid(format!("character set {self} has no {c:?} (U+{:04X})", u32::from(c)))
    }
}

/// The bytes as text, if they are UTF-8.
#[inline(always)]
pub(crate) fn as_utf8(bytes: &[u8]) -> Option<&str> {
    match bytes.len() {
        // On a word or two, a plain loop mispredicts less than one that looks for blocks.
        1..=16 => {
            let first = bytes.utf8_chunks().next()?;
            first.invalid().is_empty().then(|| first.valid())
        }
        // SIMD copies its last block, which costs more than it saves on fewer than two.
        #[cfg(feature = "charsets")]
        128.. => simdutf8::basic::from_utf8(bytes).ok(),
        _ => str::from_utf8(bytes).ok(),
    }
}

fn first_above(bytes: &[u8], max: u8) -> Option<usize> {
    // The fold has no early exit, so it is vectorised; the search runs only for an error.
    if bytes.iter().fold(0, |highest, &byte| byte.max(highest)) <= max {
        return None;
    }
    bytes.iter().position(|&byte| byte > max)
}

impl fmt::Display for Charset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Charset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Charset({self})")
    }
}

#[cfg(not(feature = "charsets"))]
mod legacy {
    use super::{Charset, Cow, Error, Result};

    pub(super) fn decode(charset: Charset, _: &[u8]) -> Result<Cow<'_, str>> {
        Err(disabled(charset))
    }

    pub(super) fn encode(charset: Charset, _: &str) -> Result<Cow<'_, [u8]>> {
        Err(disabled(charset))
    }

    fn disabled(charset: Charset) -> Error {
        Error::feature_disabled(&format!("character set {charset}"), "charsets")
    }
}
