//! The flags that select by position, time and GTID.

use binlog_codec::gtid::AnyGtidSet;
use binlog_codec::log_set::Selection;
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};

use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
#[command(next_help_heading = "Selection")]
pub(crate) struct SelectArgs {
    /// Start at this offset of the first log, or after this MariaDB GTID position
    #[arg(long, value_name = "N", value_parser = position)]
    start_position: Option<Position>,
    /// Stop at this offset of the last log, or after this MariaDB GTID position
    #[arg(long, value_name = "N", value_parser = position)]
    stop_position: Option<Position>,
    /// Start at the first transaction of this time or later; local time, unless it ends in Z or an offset
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    start_datetime: Option<u64>,
    /// Stop at the first transaction of this time or later
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    stop_datetime: Option<u64>,
    /// Keep only these transactions: a MySQL GTID set, or all up to a MariaDB position
    #[arg(long, value_name = "GTIDS")]
    include_gtids: Option<AnyGtidSet>,
    /// Leave these transactions out
    #[arg(long, value_name = "GTIDS")]
    exclude_gtids: Option<AnyGtidSet>,
}

#[derive(Clone)]
enum Position {
    Offset(u64),
    Gtids(AnyGtidSet),
}

fn position(text: &str) -> Result<Position, &'static str> {
    let gtids = || text.parse().ok().filter(|gtids: &AnyGtidSet| !gtids.mariadb.is_empty());
    (text.trim().parse().ok().map(Position::Offset))
        .or_else(|| gtids().map(Position::Gtids))
        .ok_or("it is neither an offset nor a MariaDB position such as 0-1-5")
}

fn seconds(text: &str) -> Result<u64, String> {
    let text = text.trim();
    let local = || text.parse::<civil::DateTime>()?.to_zoned_datetime(TimeZone::system());
    let time = text.parse::<Timestamp>().or_else(|_| local().map(|time| time.timestamp()));
    let time = time.map_err(|error| format!("it is not like '2024-12-25 11:25:56': {error}"))?;
    // Events have whole seconds, and those of this second are before a time within it.
    Ok((time.as_second() + i64::from(time.subsec_nanosecond() > 0)).try_into().unwrap_or(0))
}

impl SelectArgs {
    pub(crate) fn selection(&self) -> Outcome<Selection> {
        let mut selection = Selection::new();
        selection = self.start_datetime.into_iter().fold(selection, Selection::start_time);
        selection = self.stop_datetime.into_iter().fold(selection, Selection::stop_time);
        selection = self.include_gtids.iter().cloned().fold(selection, Selection::include_gtids);
        selection = self.exclude_gtids.iter().cloned().fold(selection, Selection::exclude_gtids);
        let conflict = |flags| Failure::Usage(format!("{flags} cannot both give GTIDs"));
        selection = match self.start_position.clone() {
            None => selection,
            Some(Position::Offset(offset)) => selection.start_position(offset),
            Some(_) if self.exclude_gtids.is_some() => {
                return Err(conflict("--start-position and --exclude-gtids"));
            }
            Some(Position::Gtids(gtids)) => selection.exclude_gtids(gtids),
        };
        Ok(match self.stop_position.clone() {
            None => selection,
            Some(Position::Offset(offset)) => selection.stop_position(offset),
            Some(_) if self.include_gtids.is_some() => {
                return Err(conflict("--stop-position and --include-gtids"));
            }
            Some(Position::Gtids(gtids)) => selection.include_gtids(gtids),
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.selection().is_ok_and(|selection| selection == Selection::new())
    }
}
