//! The text form of a GTID set.

use std::fmt;
use std::str::FromStr;

use super::id::parse_number;
use super::{GtidSet, Tag, invalid_text};
use crate::{Error, Result};

impl FromStr for GtidSet {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut set = Self::default();
        for item in text.split(',').map(str::trim_ascii).filter(|item| !item.is_empty()) {
            let mut parts = item.split(':').map(str::trim_ascii);
            let uuid = parts.next().unwrap_or_default().parse()?;
            let mut tag = Tag::default();
            for part in parts {
                if part.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
                    tag = part.parse()?;
                } else {
                    let (first, last) = parse_interval(part).ok_or_else(|| {
                        invalid_text(part, "a GTID interval (N or N-M, from 1 to 2^63 - 2)")
                    })?;
                    set.add((uuid, tag), first, last);
                }
            }
        }
        Ok(set)
    }
}

fn parse_interval(text: &str) -> Option<(u64, u64)> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some((parse_number(first).filter(|&first| first > 0)?, parse_number(last)?))
}

impl fmt::Display for GtidSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut previous = None;
        for ((uuid, tag), intervals) in &self.sources {
            match previous.replace(uuid) {
                None => write!(f, "{uuid}")?,
                Some(previous) if previous != uuid => write!(f, ",\n{uuid}")?,
                Some(_) => {}
            }
            if !tag.is_empty() {
                write!(f, ":{tag}")?;
            }
            for (first, last) in intervals.iter() {
                write!(f, ":{first}")?;
                if last > first {
                    write!(f, "-{last}")?;
                }
            }
        }
        Ok(())
    }
}

impl fmt::Debug for GtidSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GtidSet({:?})", self.to_string())
    }
}
