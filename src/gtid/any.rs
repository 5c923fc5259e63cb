//! GTIDs and sets of them, for code that serves both vendors.

use std::fmt;
use std::str::FromStr;

use super::{Gtid, GtidSet, MariaGtid, MariaGtidState};
use crate::{Error, Result};

/// A GTID of either vendor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AnyGtid {
    /// MySQL's.
    MySql(Gtid),
    /// MariaDB's.
    MariaDb(MariaGtid),
}

impl fmt::Display for AnyGtid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MySql(gtid) => gtid.fmt(f),
            Self::MariaDb(gtid) => gtid.fmt(f),
        }
    }
}

/// Transactions of either vendor: a MySQL set, and all that comes up to a MariaDB position.
///
/// It parses from and prints as either server's text.
///
/// ```
/// use binlog_codec::gtid::{AnyGtid, AnyGtidSet};
///
/// let done: AnyGtidSet = "0-1-5,7-2-40".parse()?;
/// assert!(done.contains(&AnyGtid::MariaDb("0-1-3".parse()?)));
/// assert!(done.mysql.is_empty());
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AnyGtidSet {
    /// MySQL's transactions.
    pub mysql: GtidSet,
    /// The last transaction of each MariaDB domain.
    pub mariadb: MariaGtidState,
}

impl AnyGtidSet {
    /// Whether it holds no GTID.
    pub fn is_empty(&self) -> bool {
        self.mysql.is_empty() && self.mariadb.is_empty()
    }

    /// Adds a MySQL GTID, or moves a MariaDB domain to this one.
    pub fn insert(&mut self, gtid: AnyGtid) {
        match gtid {
            AnyGtid::MySql(gtid) => _ = self.mysql.insert(gtid),
            AnyGtid::MariaDb(gtid) => _ = self.mariadb.insert(gtid),
        }
    }

    /// Whether it holds `gtid`.
    pub fn contains(&self, gtid: &AnyGtid) -> bool {
        match gtid {
            AnyGtid::MySql(gtid) => self.mysql.contains(gtid),
            AnyGtid::MariaDb(gtid) => self.mariadb.contains(gtid),
        }
    }

    /// Whether `other` holds all that this does.
    pub fn is_subset(&self, other: &Self) -> bool {
        self.mysql.is_subset(&other.mysql)
            && self.mariadb.iter().all(|gtid| other.mariadb.contains(&gtid))
    }
}

impl From<GtidSet> for AnyGtidSet {
    fn from(mysql: GtidSet) -> Self {
        Self { mysql, ..Self::default() }
    }
}

impl From<MariaGtidState> for AnyGtidSet {
    fn from(mariadb: MariaGtidState) -> Self {
        Self { mariadb, ..Self::default() }
    }
}

impl FromStr for AnyGtidSet {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_mariadb = |item: &&str| !item.contains(':') && item.matches('-').count() == 2;
        let (mariadb, mysql): (Vec<_>, Vec<_>) = text.split(',').partition(is_mariadb);
        Ok(Self { mysql: mysql.join(",").parse()?, mariadb: mariadb.join(",").parse()? })
    }
}

impl fmt::Display for AnyGtidSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = if self.mysql.is_empty() || self.mariadb.is_empty() { "" } else { "," };
        write!(f, "{}{comma}{}", self.mysql, self.mariadb)
    }
}
