//! TIME, DATETIME and TIMESTAMP in their old formats and their new ones (`TIME2`, `DATETIME2` and
//! `TIMESTAMP2`), at any precision.
//!
//! A decoded value is the same in both formats, so [`value`] only changes its precision.
//! [`new_format`] and [`old_format`] convert a column's type, and [`cell`] the bytes of a value.
//!
//! ```
//! use binlog_codec::{Value, column::ColumnType};
//! use binlog_codec::replica::temporal::{self, Rounding};
//!
//! let old = ColumnType::OldDateTime { precision: 0 };
//! let new = temporal::new_format(old, 3)?;
//! let bytes = 2024_02_29_12_34_56_u64.to_le_bytes();
//! let cell = temporal::cell(&bytes, old, new, Rounding::Nearest)?;
//! assert_eq!(cell.value, [0x99, 0xb2, 0xba, 0xc8, 0xb8, 0, 0]);
//!
//! let late = Value::DateTime("2024-02-29 23:59:59.5".parse()?);
//! let rounded = temporal::value(late, old, Rounding::Nearest)?;
//! assert_eq!(rounded.value.to_text()?, "2024-03-01 00:00:00");
//! assert!(rounded.lost_fraction);
//! # Ok::<(), binlog_codec::Error>(())
//! ```

use crate::column::ColumnType;
use crate::value::{Date, DateTime, Time, Timestamp, Value};
use crate::{Error, Result};

const SECOND: u64 = 1_000_000;
const DAY: u64 = 86_400 * SECOND;

/// What becomes of fraction digits that have no room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rounding {
    /// Half goes away from zero, as on MySQL. A value that cannot go up is truncated: one at the
    /// end of its range, or at the end of a day that no calendar has.
    Nearest,
    /// They are cut off, as on MariaDB.
    Truncate,
}

/// A value at another precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fitted<T> {
    /// The value.
    pub value: T,
    /// Whether a digit other than zero was rounded or cut off.
    pub lost_fraction: bool,
}

impl<T> Fitted<T> {
    fn map<U>(self, convert: impl FnOnce(T) -> U) -> Fitted<U> {
        Fitted { value: convert(self.value), lost_fraction: self.lost_fraction }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Family {
    Time,
    DateTime,
    Timestamp,
}

/// The family and the precision of a temporal type that can have a fraction.
pub(super) fn parts(column: ColumnType) -> Option<(Family, u8)> {
    use ColumnType::*;
    match column {
        Time { precision } | OldTime { precision } => Some((Family::Time, precision)),
        DateTime { precision } | OldDateTime { precision } => Some((Family::DateTime, precision)),
        Timestamp { precision } | OldTimestamp { precision } => {
            Some((Family::Timestamp, precision))
        }
        _ => None,
    }
}

fn checked_parts(column: ColumnType) -> Result<(Family, u8)> {
    parts(column).filter(|_| column.is_possible()).ok_or_else(|| {
        Error::invalid(format!("{column} is not a TIME, DATETIME or TIMESTAMP of precision 0 to 6"))
    })
}

/// The column as MySQL stores it from 5.6.4, with this many fraction digits.
///
/// # Errors
/// If it is not a TIME, DATETIME or TIMESTAMP, or the precision is past 6.
pub fn new_format(column: ColumnType, precision: u8) -> Result<ColumnType> {
    let new = match checked_parts(column)?.0 {
        Family::Time => ColumnType::Time { precision },
        Family::DateTime => ColumnType::DateTime { precision },
        Family::Timestamp => ColumnType::Timestamp { precision },
    };
    checked_parts(new).map(|_| new)
}

/// The column as it was stored before. A precision above 0 is MariaDB 5.3's format.
///
/// # Errors
/// As [`new_format`].
pub fn old_format(column: ColumnType, precision: u8) -> Result<ColumnType> {
    let old = match checked_parts(column)?.0 {
        Family::Time => ColumnType::OldTime { precision },
        Family::DateTime => ColumnType::OldDateTime { precision },
        Family::Timestamp => ColumnType::OldTimestamp { precision },
    };
    checked_parts(old).map(|_| old)
}

/// A count of microseconds at a precision. Rounding up cannot reach `end` from below.
fn fit(micros: u64, precision: u8, rounding: Rounding, end: u64) -> Result<Fitted<u64>> {
    let Some(spare_digits) = 6u32.checked_sub(precision.into()) else {
        return Err(Error::invalid(format!("a precision of {precision} is past 6")));
    };
    let unit = 10u64.pow(spare_digits);
    let excess = micros % unit;
    let down = micros - excess;
    let goes_up = rounding == Rounding::Nearest && 2 * excess >= unit && down + unit != end;
    Ok(Fitted { value: if goes_up { down + unit } else { down }, lost_fraction: excess != 0 })
}

/// A TIME with this many fraction digits.
///
/// # Errors
/// If the precision is past 6.
pub(super) fn time(value: Time, precision: u8, rounding: Rounding) -> Result<Fitted<Time>> {
    let total = value.total_microseconds();
    let fitted = fit(total.unsigned_abs(), precision, rounding, 839 * 3600 * SECOND)?;
    let value = Time::from_microseconds(total.signum() * fitted.value as i64)?;
    value.with_precision(precision).map(|value| fitted.map(|_| value))
}

/// A DATETIME with this many fraction digits.
///
/// # Errors
/// If the precision is past 6.
fn datetime(value: DateTime, precision: u8, rounding: Rounding) -> Result<Fitted<DateTime>> {
    let [hour, minute, second] = [value.hour(), value.minute(), value.second()].map(u64::from);
    let clock = ((hour * 60 + minute) * 60 + second) * SECOND + u64::from(value.microsecond());
    let tomorrow = (clock > DAY - SECOND).then(|| day_after(value.date())).flatten();
    let fitted = fit(clock, precision, rounding, if tomorrow.is_some() { 0 } else { DAY })?;
    let date = tomorrow.filter(|_| fitted.value == DAY).unwrap_or(value.date());
    let (seconds, fraction) = (fitted.value % DAY / SECOND, (fitted.value % SECOND) as u32);
    let [hour, minute, second] =
        [seconds / 3600, seconds / 60 % 60, seconds % 60].map(|it| it as u8);
    let value = DateTime::new(date, hour, minute, second, fraction)?;
    value.with_precision(precision).map(|value| fitted.map(|_| value))
}

fn day_after(date: Date) -> Option<Date> {
    let (year, month, day, wanted) = (date.year(), date.month(), date.day(), date.unix_days()? + 1);
    [(year, month, day + 1), (year, month + 1, 1), (year + 1, 1, 1)]
        .into_iter()
        .filter_map(|(year, month, day)| Date::new(year, month, day).ok())
        .find(|next| next.unix_days() == Some(wanted))
}

/// A TIMESTAMP with this many fraction digits.
///
/// # Errors
/// If the precision is past 6.
fn timestamp(value: Timestamp, precision: u8, rounding: Rounding) -> Result<Fitted<Timestamp>> {
    let seconds = u64::from(value.unix_seconds().unwrap_or(0));
    // Most servers' range ends in 2038, and the format's in 2106.
    let end = if seconds < 1 << 31 { SECOND << 31 } else { SECOND << 32 };
    let fitted = fit(seconds * SECOND + u64::from(value.microsecond()), precision, rounding, end)?;
    let value = Timestamp::new((fitted.value / SECOND) as u32, (fitted.value % SECOND) as u32)?;
    value.with_precision(precision).map(|value| fitted.map(|_| value))
}

/// A TIME, DATETIME or TIMESTAMP value as a column of its own family stores it.
///
/// # Errors
/// If the value and the column are not of one of those families, or the precision is past 6.
pub fn value(
    value: Value<'_>,
    to: ColumnType,
    rounding: Rounding,
) -> Result<Fitted<Value<'static>>> {
    Ok(match (value, checked_parts(to)?) {
        (Value::Time(it), (Family::Time, digits)) => time(it, digits, rounding)?.map(Value::Time),
        (Value::DateTime(it), (Family::DateTime, digits)) => {
            datetime(it, digits, rounding)?.map(Value::DateTime)
        }
        (Value::Timestamp(it), (Family::Timestamp, digits)) => {
            timestamp(it, digits, rounding)?.map(Value::Timestamp)
        }
        _ => return Err(Error::invalid(format!("the value is not of the family of {to}"))),
    })
}

/// The bytes of a cell in a row image, from one format and precision to another.
///
/// # Errors
/// If the bytes are not one value of `from`, or as [`value`].
pub fn cell(
    bytes: &[u8],
    from: ColumnType,
    to: ColumnType,
    rounding: Rounding,
) -> Result<Fitted<Vec<u8>>> {
    fn whole<T: Into<Value<'static>>>((rest, value): (&[u8], T)) -> Option<Value<'static>> {
        rest.is_empty().then(|| value.into())
    }
    let (family, precision) = checked_parts(from)?;
    let read = match (family, from.is_old_temporal()) {
        (Family::Time, true) => whole(Time::parse_old(bytes, precision)?),
        (Family::Time, false) => whole(Time::parse(bytes, precision)?),
        (Family::DateTime, true) => whole(DateTime::parse_old(bytes, precision)?),
        (Family::DateTime, false) => whole(DateTime::parse(bytes, precision)?),
        (Family::Timestamp, true) => whole(Timestamp::parse_old(bytes, precision)?),
        (Family::Timestamp, false) => whole(Timestamp::parse(bytes, precision)?),
    };
    let read = read.ok_or_else(|| Error::invalid(format!("the bytes are too many for {from}")))?;
    let (fitted, mut out) = (value(read, to, rounding)?, Vec::new());
    match (fitted.value, to.is_old_temporal()) {
        (Value::Time(it), true) => it.encode_old(&mut out),
        (Value::Time(it), false) => it.encode(&mut out),
        (Value::DateTime(it), true) => it.encode_old(&mut out),
        (Value::DateTime(it), false) => it.encode(&mut out),
        (Value::Timestamp(it), true) => it.encode_old(&mut out),
        (Value::Timestamp(it), false) => it.encode(&mut out),
        _ => {}
    }
    Ok(fitted.map(|_| out))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_or_truncates_and_tells_of_the_loss() {
        let [time, datetime, timestamp] = [
            |text: &str| Value::Time(text.parse().unwrap()),
            |text: &str| Value::DateTime(text.parse().unwrap()),
            |text: &str| Value::Timestamp(text.parse().unwrap()),
        ];
        for (given, precision, nearest, truncated) in [
            (time("-00:00:01.25"), 1, "-00:00:01.3", "-00:00:01.2"),
            (time("-00:00:00.4"), 0, "00:00:00", "00:00:00"),
            (time("99:59:59.9996"), 3, "100:00:00.000", "99:59:59.999"),
            (time("838:59:59.9"), 0, "838:59:59", "838:59:59"),
            (datetime("2023-02-28 23:59:59.5"), 0, "2023-03-01 00:00:00", "2023-02-28 23:59:59"),
            (datetime("1999-12-31 23:59:59.5"), 0, "2000-01-01 00:00:00", "1999-12-31 23:59:59"),
            (datetime("9999-12-31 23:59:59.5"), 0, "9999-12-31 23:59:59", "9999-12-31 23:59:59"),
            (datetime("2020-00-00 23:59:59.5"), 0, "2020-00-00 23:59:59", "2020-00-00 23:59:59"),
            (timestamp("2001-01-01 00:59:59.7"), 0, "2001-01-01 01:00:00", "2001-01-01 00:59:59"),
            (timestamp("2038-01-19 03:14:07.5"), 0, "2038-01-19 03:14:07", "2038-01-19 03:14:07"),
        ] {
            let column = |precision| match given {
                Value::Time(_) => ColumnType::Time { precision },
                Value::DateTime(_) => ColumnType::OldDateTime { precision },
                _ => ColumnType::Timestamp { precision },
            };
            for (rounding, text) in [(Rounding::Nearest, nearest), (Rounding::Truncate, truncated)]
            {
                let fitted = value(given, column(precision), rounding).unwrap();
                assert_eq!((&*fitted.value.to_text().unwrap(), fitted.lost_fraction), (text, true));
                assert!(!value(given, column(6), rounding).unwrap().lost_fraction);
            }
        }
    }

    #[test]
    fn what_is_not_one_temporal_value_is_refused() {
        let (old, new) = (ColumnType::OldTime { precision: 0 }, ColumnType::Time { precision: 0 });
        let converts = |bytes: &[u8], to| cell(bytes, old, to, Rounding::Nearest).is_ok();
        assert!(converts(&[1, 0, 0], new));
        assert!(!converts(&[1, 0], new) && !converts(&[1, 0, 0, 0], new));
        assert!(!converts(&[1, 0, 0], ColumnType::DateTime { precision: 0 }));
        assert!(new_format(old, 7).is_err() && old_format(ColumnType::Date, 0).is_err());
    }
}
