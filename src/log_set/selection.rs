//! Choosing events by position, time and GTID.

use std::collections::HashSet;
use std::path::Path;

use super::name::{base_name, log_name};
use crate::gtid::{AnyGtid, AnyGtidSet};
use crate::read::LogId;
use crate::transaction::Checkpoint;

pub(super) const MICROS_PER_SECOND: u64 = 1_000_000;

/// The part of a [`LogSet`](super::LogSet) to read, with the meanings of mysqlbinlog's flags.
///
/// Times and GTIDs select whole transactions, by their first event. Format descriptions are always
/// given, since the events after them depend on them. A decoder's catalog gets the DDL that is not
/// selected too, up to the stop.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    pub(super) start_file: Option<String>,
    pub(super) start_log: Option<LogId>,
    pub(super) start_position: Option<u64>,
    pub(super) catalog_is_at_start: bool,
    pub(super) stop_file: Option<String>,
    pub(super) stop_position: Option<u64>,
    /// In microseconds, like `stop_time`.
    pub(super) start_time: Option<u64>,
    pub(super) stop_time: Option<u64>,
    pub(super) include: Option<AnyGtidSet>,
    /// If there is one, `include` is the least set that holds it.
    only: Option<HashSet<AnyGtid>>,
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
        let selection = self.start_file(&checkpoint.file).start_position(checkpoint.offset);
        Self { start_log: checkpoint.log.or(selection.start_log), ..selection }
    }

    /// Starts in the log of this name, passing over those before it.
    #[must_use]
    pub fn start_file(self, name: &str) -> Self {
        Self { start_file: Some(plain_name(name)), ..self }
    }

    /// Starts at this offset of the first log, or of the [start file](Self::start_file). It has to
    /// lie between statements.
    #[must_use]
    pub fn start_position(self, offset: u64) -> Self {
        Self { start_position: Some(offset), ..self }
    }

    /// Takes the decoder's catalog to be the one at the start file and position, so that what comes
    /// before them does not reach it. Until then the decoder has none.
    pub(crate) fn with_catalog_at_start(self) -> Self {
        Self { catalog_is_at_start: true, ..self }
    }

    /// Stops at the end of the log of this name.
    #[must_use]
    pub fn stop_file(self, name: &str) -> Self {
        Self { stop_file: Some(plain_name(name)), ..self }
    }

    /// Stops at the first event that starts at this offset or later, in the last log or in the
    /// [stop file](Self::stop_file).
    #[must_use]
    pub fn stop_position(self, offset: u64) -> Self {
        Self { stop_position: Some(offset), ..self }
    }

    /// Starts at the first transaction of this time or later, in seconds since 1970 UTC.
    #[must_use]
    pub fn start_time(self, seconds: u64) -> Self {
        self.start_time_micros(seconds.saturating_mul(MICROS_PER_SECOND))
    }

    /// Stops at the first transaction of this time or later.
    #[must_use]
    pub fn stop_time(self, seconds: u64) -> Self {
        self.stop_time_micros(seconds.saturating_mul(MICROS_PER_SECOND))
    }

    /// As [`start_time`](Self::start_time), in microseconds.
    ///
    /// A time with a fraction is compared with a transaction's original commit time. Where a log has
    /// none, as before MySQL 8.0 and on MariaDB, the fraction is dropped, with a warning.
    #[must_use]
    pub fn start_time_micros(self, micros: u64) -> Self {
        Self { start_time: Some(micros), ..self }
    }

    /// As [`stop_time`](Self::stop_time), in microseconds. A fraction counts as it does in
    /// [`start_time_micros`](Self::start_time_micros).
    #[must_use]
    pub fn stop_time_micros(self, micros: u64) -> Self {
        Self { stop_time: Some(micros), ..self }
    }

    /// Keeps only these transactions, and so no anonymous one. A MariaDB GTID stands for all of its
    /// domain up to it.
    #[must_use]
    pub fn include_gtids(self, gtids: impl Into<AnyGtidSet>) -> Self {
        Self { include: Some(gtids.into()), only: None, ..self }
    }

    /// Keeps only these transactions, in place of [`include_gtids`](Self::include_gtids). A MariaDB
    /// GTID stands for itself alone.
    #[must_use]
    pub fn only_gtids(self, gtids: impl IntoIterator<Item = AnyGtid>) -> Self {
        let only = HashSet::from_iter(gtids);
        let mut include = AnyGtidSet::default();
        for gtid in &only {
            if !include.contains(gtid) {
                include.insert(*gtid);
            }
        }
        Self { include: Some(include), only: Some(only), ..self }
    }

    /// Leaves these transactions out.
    #[must_use]
    pub fn exclude_gtids(self, gtids: impl Into<AnyGtidSet>) -> Self {
        Self { exclude: Some(gtids.into()), ..self }
    }

    /// Whether GTIDs may rule out a whole log. A time could fall in a log that is not read.
    pub(super) fn may_skip_logs(&self) -> bool {
        let has_time = self.start_time.is_some_and(|time| time > 0) || self.stop_time.is_some();
        (self.include.is_some() || self.exclude.is_some()) && !has_time
    }

    pub(super) fn wants(&self, gtid: Option<AnyGtid>) -> bool {
        let Some(gtid) = gtid else { return self.include.is_none() };
        self.include.as_ref().is_none_or(|include| include.contains(&gtid))
            && self.only.as_ref().is_none_or(|only| only.contains(&gtid))
            && !self.exclude.as_ref().is_some_and(|exclude| exclude.contains(&gtid))
    }

    /// Whether a GTID may be wanted that is in `after` and not in `before`.
    pub(super) fn wants_any_between(&self, before: &AnyGtidSet, after: &AnyGtidSet) -> bool {
        let mut mysql = after.mysql.difference(&before.mysql);
        if let Some(include) = &self.include {
            mysql = mysql.intersection(&include.mysql);
        }
        if let Some(exclude) = &self.exclude {
            mysql = mysql.difference(&exclude.mysql);
        }
        !mysql.is_empty()
            || after.mariadb.iter().any(|last| {
                let reach =
                    |set: &AnyGtidSet| set.mariadb.get(last.domain).map_or(0, |at| at.sequence);
                let passed = reach(before).max(self.exclude.as_ref().map_or(0, reach));
                passed < last.sequence.min(self.include.as_ref().map_or(u64::MAX, reach))
            })
    }
}

fn plain_name(name: &str) -> String {
    log_name(Path::new(base_name(name)))
}
