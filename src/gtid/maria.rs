//! MariaDB's GTIDs and positions.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use super::invalid_text;
use crate::{Error, Result};

/// A MariaDB GTID, written `domain-server_id-sequence`.
///
/// The order is by field, for use as a key. It is not the order of commits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MariaGtid {
    /// The replication domain: a stream of transactions with an order of its own.
    pub domain: u32,
    /// The server where the transaction first committed.
    pub server_id: u32,
    /// The transaction's place in its domain.
    pub sequence: u64,
}

impl MariaGtid {
    /// A GTID from its parts, in the order they are written.
    pub fn new(domain: u32, server_id: u32, sequence: u64) -> Self {
        Self { domain, server_id, sequence }
    }

    fn from_hyphenated(text: &str) -> Option<Self> {
        let (domain, rest) = text.split_once('-')?;
        let (server_id, sequence) = rest.split_once('-')?;
        Some(Self::new(domain.parse().ok()?, server_id.parse().ok()?, sequence.parse().ok()?))
    }
}

impl FromStr for MariaGtid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_hyphenated(text.trim_ascii())
            .ok_or_else(|| invalid_text(text, "a MariaDB GTID (domain-server_id-sequence)"))
    }
}

impl fmt::Display for MariaGtid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-{}", self.domain, self.server_id, self.sequence)
    }
}

impl fmt::Debug for MariaGtid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A MariaDB replication position: the last GTID of each domain, as in `gtid_slave_pos` and
/// `@slave_connect_state`.
///
/// The text form is a comma-separated list that names each domain once. When collecting from an
/// iterator the last GTID of a domain wins, which is how a `Gtid_list` event is read.
///
/// ```
/// use binlog_codec::gtid::{MariaGtid, MariaGtidState};
///
/// let mut state: MariaGtidState = "7-2-40,0-1-5".parse()?;
/// state.insert(MariaGtid::new(0, 3, 6));
///
/// assert_eq!(state.to_string(), "0-3-6,7-2-40");
/// assert!(state.contains(&MariaGtid::new(0, 1, 5)));
/// assert!(!state.contains(&MariaGtid::new(7, 2, 41)));
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct MariaGtidState(BTreeMap<u32, MariaGtid>);

impl MariaGtidState {
    /// Whether no domain has a position.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Makes `gtid` the position of its domain, and returns the previous one.
    ///
    /// A lower sequence number replaces a higher one too: without `gtid_strict_mode`, a log can
    /// hold them in that order.
    pub fn insert(&mut self, gtid: MariaGtid) -> Option<MariaGtid> {
        self.0.insert(gtid.domain, gtid)
    }

    /// The position of `domain`.
    pub fn get(&self, domain: u32) -> Option<MariaGtid> {
        self.0.get(&domain).copied()
    }

    /// Whether `gtid` is at or before the position of its domain, going by sequence number alone.
    pub fn contains(&self, gtid: &MariaGtid) -> bool {
        self.get(gtid.domain).is_some_and(|position| gtid.sequence <= position.sequence)
    }

    /// The positions, in order of domain.
    pub fn iter(&self) -> impl Iterator<Item = MariaGtid> + '_ {
        self.0.values().copied()
    }
}

impl Extend<MariaGtid> for MariaGtidState {
    fn extend<I: IntoIterator<Item = MariaGtid>>(&mut self, gtids: I) {
        self.0.extend(gtids.into_iter().map(|gtid| (gtid.domain, gtid)));
    }
}

impl FromIterator<MariaGtid> for MariaGtidState {
    fn from_iter<I: IntoIterator<Item = MariaGtid>>(gtids: I) -> Self {
        let mut state = Self::default();
        state.extend(gtids);
        state
    }
}

impl FromStr for MariaGtidState {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut state = Self::default();
        for item in text.split(',').filter(|item| !item.trim_ascii().is_empty()) {
            let gtid = item.parse()?;
            if let Some(other) = state.insert(gtid) {
                return Err(Error::invalid(format!("{other} and {gtid} are in the same domain")));
            }
        }
        Ok(state)
    }
}

impl fmt::Display for MariaGtidState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, gtid) in self.iter().enumerate() {
            write!(f, "{}{gtid}", if index == 0 { "" } else { "," })?;
        }
        Ok(())
    }
}

impl fmt::Debug for MariaGtidState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
