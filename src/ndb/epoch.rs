//! The number of an epoch.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// The changes that a cluster committed in one short interval. It prints as the number in
/// `ndb_apply_status`, and also parses from the `gci/sequence` of the servers' messages.
///
/// ```
/// use binlog_codec::ndb::Epoch;
///
/// let epoch = Epoch(103779294773259);
/// assert_eq!((epoch.gci(), epoch.sequence()), (24163, 11));
/// assert_eq!("24163/11".parse::<Epoch>()?, epoch);
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Epoch(pub u64);

impl Epoch {
    /// An epoch from its two halves.
    pub const fn new(gci: u32, sequence: u32) -> Self {
        Self((gci as u64) << 32 | sequence as u64)
    }

    /// The global checkpoint that makes it durable.
    pub const fn gci(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// Its place within that checkpoint.
    pub const fn sequence(self) -> u32 {
        self.0 as u32
    }

    /// Whether it stands for a restored backup. No log has such an epoch.
    pub const fn is_from_backup(self) -> bool {
        self.sequence() == u32::MAX
    }
}

impl fmt::Display for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Epoch {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || match text.trim().split_once('/') {
            Some((gci, sequence)) => Some(Self::new(gci.parse().ok()?, sequence.parse().ok()?)),
            None => text.trim().parse().ok().map(Self),
        };
        parse().ok_or_else(|| {
            Error::invalid(format!("{text:?} is not an epoch such as 103779294773259 or 24163/11"))
        })
    }
}
