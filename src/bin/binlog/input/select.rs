//! The flags that select by position, time and GTID.

use binlog_codec::gtid::{AnyGtid, AnyGtidSet};
use binlog_codec::log_set::Selection;

use super::tally::NamedGtids;
use super::time::microseconds;
use crate::failure::{Failure, Outcome};

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Selecting a range")]
pub(super) struct SelectArgs {
    /// Start in the log of this name, instead of the first
    #[arg(long, value_name = "NAME")]
    start_file: Option<String>,
    /// Start at this offset of the first log (or of --start-file), or after this MariaDB GTID position
    #[arg(short = 'j', long, value_name = "N", value_parser = position)]
    start_position: Option<Position>,
    /// Stop in the log of this name, instead of the last
    #[arg(long, value_name = "NAME")]
    stop_file: Option<String>,
    /// Stop at this offset of the last log (or of --stop-file), or after this MariaDB GTID position
    #[arg(long, value_name = "N", value_parser = position)]
    stop_position: Option<Position>,
    /// Start at the first transaction of this time or later; local time, unless it ends in Z or an offset
    #[arg(long, value_name = "TIME", value_parser = microseconds)]
    start_datetime: Option<u64>,
    /// Stop before the first transaction of this time or later; a time with a fraction is compared
    /// with commit times
    #[arg(long, value_name = "TIME", value_parser = microseconds)]
    stop_datetime: Option<u64>,
    /// Keep only these transactions: a MySQL GTID set, or all up to a MariaDB position
    #[arg(long, value_name = "GTIDS")]
    include_gtids: Option<AnyGtidSet>,
    /// Keep only these single transactions, such as 0-1-7,0-1-9
    #[arg(
        long,
        value_name = "GTID,...",
        value_delimiter = ',',
        value_parser = single_gtid,
        conflicts_with = "include_gtids"
    )]
    only_gtids: Vec<AnyGtid>,
    /// Leave these transactions out: a MySQL GTID set, or all up to a MariaDB position
    #[arg(long, value_name = "GTIDS")]
    exclude_gtids: Option<AnyGtidSet>,
}

#[derive(Clone)]
enum Position {
    Offset(u64),
    Gtids(AnyGtidSet),
}

fn position(text: &str) -> Result<Position, &'static str> {
    if let Ok(offset) = text.trim().parse() {
        return Ok(Position::Offset(offset));
    }
    match text.parse::<AnyGtidSet>() {
        Ok(gtids) if !gtids.mariadb.is_empty() => Ok(Position::Gtids(gtids)),
        _ => Err("it is neither an offset nor a MariaDB position such as 0-1-5"),
    }
}

fn single_gtid(text: &str) -> Result<AnyGtid, &'static str> {
    let gtid = text.parse().map(AnyGtid::MariaDb).or_else(|_| text.parse().map(AnyGtid::MySql));
    gtid.map_err(|_| "it is not one GTID; for a range of MySQL's, use --include-gtids")
}

impl SelectArgs {
    pub(super) fn selection(&self) -> Outcome<Selection> {
        let mut selection = Selection::new();
        if let Some(name) = &self.start_file {
            selection = selection.start_file(name);
        }
        if let Some(name) = &self.stop_file {
            selection = selection.stop_file(name);
        }
        if let Some(time) = self.start_datetime {
            selection = selection.start_time_micros(time);
        }
        if let Some(time) = self.stop_datetime {
            selection = selection.stop_time_micros(time);
        }
        if let Some(gtids) = self.include_gtids.clone() {
            selection = selection.include_gtids(gtids);
        }
        if !self.only_gtids.is_empty() {
            selection = selection.only_gtids(self.only_gtids.iter().copied());
        }
        if let Some(gtids) = self.exclude_gtids.clone() {
            selection = selection.exclude_gtids(gtids);
        }
        self.with_positions(selection)
    }

    pub(super) fn stops_only(&self) -> Self {
        Self {
            stop_file: self.stop_file.clone(),
            stop_position: self.stop_position.clone(),
            stop_datetime: self.stop_datetime,
            ..Self::default()
        }
    }

    fn with_positions(&self, selection: Selection) -> Outcome<Selection> {
        let conflict = |flags| Err(Failure::Usage(format!("{flags} cannot both give GTIDs")));
        let selection = match self.start_position.clone() {
            None => selection,
            Some(Position::Offset(offset)) => selection.start_position(offset),
            Some(_) if self.exclude_gtids.is_some() => {
                return conflict("--start-position and --exclude-gtids");
            }
            Some(Position::Gtids(gtids)) => selection.exclude_gtids(gtids),
        };
        match self.stop_position.clone() {
            None => Ok(selection),
            Some(Position::Offset(offset)) => Ok(selection.stop_position(offset)),
            Some(_) if self.include_gtids.is_some() => {
                conflict("--stop-position and --include-gtids")
            }
            Some(_) if !self.only_gtids.is_empty() => conflict("--stop-position and --only-gtids"),
            Some(Position::Gtids(gtids)) => Ok(selection.include_gtids(gtids)),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.selection().is_ok_and(|selection| selection == Selection::new())
    }

    pub(super) fn stops_at_offset(&self) -> bool {
        matches!(self.stop_position, Some(Position::Offset(_)))
    }

    pub(super) fn named_gtids(&self) -> Option<NamedGtids> {
        if !self.only_gtids.is_empty() {
            return Some(NamedGtids::Only(self.only_gtids.iter().copied().collect()));
        }
        let position = &self.include_gtids.as_ref()?.mariadb;
        (!position.is_empty()).then(|| NamedGtids::UpTo(position.clone()))
    }
}
