//! Choosing events by position, time and GTID.

use std::ops::Range;

use crate::gtid::{AnyGtid, AnyGtidSet};
use crate::transaction::Checkpoint;

/// The part of a [`LogSet`](super::LogSet) to read, with the meanings of mysqlbinlog's flags.
///
/// Times and GTIDs select whole transactions, by their first event. Format descriptions are always
/// given, since the events after them depend on them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    pub(super) start_file: Option<String>,
    pub(super) start_position: Option<u64>,
    pub(super) stop_position: Option<u64>,
    start_time: Option<u64>,
    stop_time: Option<u64>,
    pub(super) include: Option<AnyGtidSet>,
    exclude: Option<AnyGtidSet>,
}

impl Selection {
    /// Everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts at a checkpoint, passing over the logs before its own. `None`, as on a first run,
    /// changes nothing.
    #[must_use]
    pub fn resume<'c>(self, checkpoint: impl Into<Option<&'c Checkpoint>>) -> Self {
        let Some(checkpoint) = checkpoint.into() else { return self };
        Self { start_file: Some(checkpoint.file.clone()), ..self }.start_position(checkpoint.offset)
    }

    /// Starts at this offset of the first log. It has to lie between statements.
    #[must_use]
    pub fn start_position(self, offset: u64) -> Self {
        Self { start_position: Some(offset), ..self }
    }

    /// Stops at the first event of the last log that starts at this offset or later.
    #[must_use]
    pub fn stop_position(self, offset: u64) -> Self {
        Self { stop_position: Some(offset), ..self }
    }

    /// Starts at the first transaction of this time or later, in seconds since 1970 UTC.
    #[must_use]
    pub fn start_time(self, seconds: u64) -> Self {
        Self { start_time: Some(seconds), ..self }
    }

    /// Stops at the first transaction of this time or later.
    #[must_use]
    pub fn stop_time(self, seconds: u64) -> Self {
        Self { stop_time: Some(seconds), ..self }
    }

    /// Keeps only these transactions, and so no anonymous one.
    #[must_use]
    pub fn include_gtids(self, gtids: impl Into<AnyGtidSet>) -> Self {
        Self { include: Some(gtids.into()), ..self }
    }

    /// Leaves these transactions out.
    #[must_use]
    pub fn exclude_gtids(self, gtids: impl Into<AnyGtidSet>) -> Self {
        Self { exclude: Some(gtids.into()), ..self }
    }

    pub(super) fn times(&self) -> Range<u64> {
        self.start_time.unwrap_or(0)..self.stop_time.unwrap_or(u64::MAX)
    }

    /// Whether GTIDs may rule out a whole log. A time could fall in a log that is not read.
    pub(super) fn may_skip_logs(&self) -> bool {
        (self.include.is_some() || self.exclude.is_some()) && self.times() == (0..u64::MAX)
    }

    pub(super) fn wants(&self, gtid: Option<AnyGtid>) -> bool {
        let is_in = |set: &AnyGtidSet| gtid.is_some_and(|gtid| set.contains(&gtid));
        self.include.as_ref().is_none_or(is_in) && !self.exclude.as_ref().is_some_and(is_in)
    }

    /// Whether a GTID is wanted that is in `after` and not in `before`.
    pub(super) fn wants_any_between(&self, before: &AnyGtidSet, after: &AnyGtidSet) -> bool {
        let mut mysql = after.mysql.difference(&before.mysql);
        self.include.iter().for_each(|include| mysql = mysql.intersection(&include.mysql));
        self.exclude.iter().for_each(|exclude| mysql = mysql.difference(&exclude.mysql));
        !mysql.is_empty()
            || after.mariadb.iter().any(|last| {
                let reach =
                    |set: &AnyGtidSet| set.mariadb.get(last.domain).map_or(0, |at| at.sequence);
                let passed = reach(before).max(self.exclude.as_ref().map_or(0, reach));
                passed < last.sequence.min(self.include.as_ref().map_or(u64::MAX, reach))
            })
    }
}
