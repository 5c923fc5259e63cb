//! The tag of a MySQL GTID.

use std::fmt;
use std::str::FromStr;

use super::invalid_text;
use crate::wire::{Parsed, Put, fail, take, varint};
use crate::{Error, Result};

const MAX_LENGTH: usize = 32;

/// The name that MySQL 8.3 and later can put between a GTID's UUID and its number.
///
/// A tag is up to 32 ASCII letters, digits and underscores, and does not start with a digit.
/// Parsing folds it to lower case. The default, which is empty, stands for no tag and sorts first.
///
/// ```
/// use binlog_codec::gtid::Tag;
///
/// assert_eq!("Backfill_2".parse::<Tag>()?.as_str(), "backfill_2");
/// assert!("2nd".parse::<Tag>().is_err());
/// # Ok::<(), binlog_codec::Error>(())
/// ```
// Padding with zeros makes the derived order that of the text.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tag([u8; MAX_LENGTH]);

impl Tag {
    /// Whether this stands for no tag.
    pub fn is_empty(&self) -> bool {
        self.0[0] == 0
    }

    /// The tag in lower case.
    pub fn as_str(&self) -> &str {
        std::str::from_utf8(self.as_bytes()).unwrap_or_default()
    }

    fn as_bytes(&self) -> &[u8] {
        &self.0[..self.0.iter().position(|&byte| byte == 0).unwrap_or(MAX_LENGTH)]
    }

    fn folded(name: &[u8]) -> Option<Self> {
        let mut padded = [0; MAX_LENGTH];
        padded.get_mut(..name.len())?.copy_from_slice(name);
        padded.make_ascii_lowercase();
        let is_word = name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        (is_word && !padded[0].is_ascii_digit()).then_some(Self(padded))
    }

    pub(crate) fn parse(input: &[u8]) -> Parsed<'_, Self> {
        let (input, length) = varint(input)?;
        let (input, name) = take(input, length)?;
        match Self::folded(name) {
            Some(tag) if tag.as_bytes() == name => Ok((input, tag)),
            _ => fail("a GTID tag is not a lower-case name of at most 32 characters"),
        }
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        let name = self.as_bytes();
        out.put_varint(name.len() as u64);
        out.put(name);
    }
}

impl FromStr for Tag {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::folded(text.trim_ascii().as_bytes()).ok_or_else(|| {
            invalid_text(text, "a GTID tag (up to 32 of a-z, 0-9 and _, no digit first)")
        })
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}
