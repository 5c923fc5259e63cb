//! DATE, TIME, DATETIME and TIMESTAMP.
//!
//! Calendar types cannot hold zero dates or a time of -838 hours, so these are the crate's own.

mod codec;
mod text;

use crate::{Error, Result};

const MICROS: u32 = 1_000_000;
const SECONDS_A_DAY: u32 = 86_400;

/// Microseconds in the last digit of each precision.
const UNIT: [u32; 7] = [1_000_000, 100_000, 10_000, 1_000, 100, 10, 1];

/// A DATE. The year, month and day may each be zero, and the day need not exist in its month.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Date {
    year: u16,
    month: u8,
    day: u8,
}

/// A TIME: a signed duration of less than 839 hours.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Time {
    microsecond: u32,
    hour: u16,
    minute: u8,
    second: u8,
    negative: bool,
    precision: u8,
}

/// A DATETIME: a [`Date`] and a time of day, in no time zone.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct DateTime {
    date: Date,
    microsecond: u32,
    hour: u8,
    minute: u8,
    second: u8,
    precision: u8,
}

/// A TIMESTAMP: an instant, read and printed in UTC. Zero is `0000-00-00 00:00:00`, not 1970.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Timestamp {
    seconds: u32,
    microsecond: u32,
    precision: u8,
}

/// The fewest digits that show a fraction in full.
fn digits_needed(microsecond: u32) -> u8 {
    UNIT.iter().take_while(|&&unit| !microsecond.is_multiple_of(unit)).count() as u8
}

fn out_of_range(what: &str) -> Error {
    Error::invalid(format!("a field is out of range for {what}"))
}

impl Date {
    /// `0000-00-00`.
    pub const ZERO: Self = Self { year: 0, month: 0, day: 0 };

    /// A date from its fields.
    ///
    /// # Errors
    /// If the year is past 9999, the month past 12 or the day past 31.
    pub fn new(year: u16, month: u8, day: u8) -> Result<Self> {
        let date = Self { year, month, day };
        date.is_possible().then_some(date).ok_or_else(|| out_of_range("DATE"))
    }

    /// The year, 0 to 9999.
    pub fn year(&self) -> u16 {
        self.year
    }

    /// The month, 0 to 12.
    pub fn month(&self) -> u8 {
        self.month
    }

    /// The day, 0 to 31.
    pub fn day(&self) -> u8 {
        self.day
    }

    /// Days since 1970-01-01, or `None` if the calendar has no such date.
    pub fn unix_days(&self) -> Option<i32> {
        // Years that start in March put the leap day last.
        let year = i32::from(self.year) - i32::from(self.month <= 2);
        let day_of_year = (153 * ((i32::from(self.month) + 9) % 12) + 2) / 5 + i32::from(self.day);
        let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
        let days = 365 * year + leap_days + day_of_year - 719_469;
        (Self::from_unix_days(days) == *self).then_some(days)
    }

    #[inline]
    fn from_unix_days(days: i32) -> Self {
        let days = days + 719_468;
        let (era, day_of_era) = (days.div_euclid(146_097), days.rem_euclid(146_097));
        let year =
            (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
        let day_of_year = day_of_era - (365 * year + year / 4 - year / 100);
        let from_march = (5 * day_of_year + 2) / 153;
        Self {
            year: (era * 400 + year + i32::from(from_march >= 10)) as u16,
            month: ((from_march + 2) % 12 + 1) as u8,
            day: (day_of_year - (153 * from_march + 2) / 5 + 1) as u8,
        }
    }

    #[inline(always)]
    fn is_possible(&self) -> bool {
        (self.year <= 9999) & (self.month <= 12) & (self.day <= 31)
    }
}

impl Time {
    /// A time from its fields, at the least precision that shows the fraction.
    ///
    /// # Errors
    /// If the hour is past 838, or another field is past its range.
    pub fn new(
        negative: bool,
        hour: u16,
        minute: u8,
        second: u8,
        microsecond: u32,
    ) -> Result<Self> {
        let negative = negative && (hour, minute, second, microsecond) != (0, 0, 0, 0);
        let precision = digits_needed(microsecond);
        let time = Self { microsecond, hour, minute, second, negative, precision };
        time.is_possible().then_some(time).ok_or_else(|| out_of_range("TIME"))
    }

    /// A time from a signed count of microseconds.
    ///
    /// # Errors
    /// If it is 839 hours or more.
    pub fn from_microseconds(total: i64) -> Result<Self> {
        let (seconds, fraction) =
            (total.unsigned_abs() / 1_000_000, total.unsigned_abs() % 1_000_000);
        let hour = u16::try_from(seconds / 3600).unwrap_or(u16::MAX);
        Self::new(total < 0, hour, (seconds / 60 % 60) as u8, (seconds % 60) as u8, fraction as u32)
    }

    /// Whether it is below zero. The other fields are those of the absolute value.
    pub fn is_negative(&self) -> bool {
        self.negative
    }

    /// The hours, 0 to 838.
    pub fn hour(&self) -> u16 {
        self.hour
    }

    /// The minutes, 0 to 59.
    pub fn minute(&self) -> u8 {
        self.minute
    }

    /// The seconds, 0 to 59.
    pub fn second(&self) -> u8 {
        self.second
    }

    /// The whole duration in microseconds.
    pub fn total_microseconds(&self) -> i64 {
        let seconds =
            (i64::from(self.hour) * 60 + i64::from(self.minute)) * 60 + i64::from(self.second);
        let total = seconds * i64::from(MICROS) + i64::from(self.microsecond);
        if self.negative { -total } else { total }
    }

    #[inline(always)]
    fn is_possible(&self) -> bool {
        (self.hour <= 838) & (self.minute < 60) & (self.second < 60) & (self.microsecond < MICROS)
    }
}

impl DateTime {
    /// A date and a time of day, at the least precision that shows the fraction.
    ///
    /// # Errors
    /// If a field is past its range.
    pub fn new(date: Date, hour: u8, minute: u8, second: u8, microsecond: u32) -> Result<Self> {
        let precision = digits_needed(microsecond);
        let value = Self { date, microsecond, hour, minute, second, precision };
        value.is_possible().then_some(value).ok_or_else(|| out_of_range("DATETIME"))
    }

    /// The date.
    pub fn date(&self) -> Date {
        self.date
    }

    /// The hour, 0 to 23.
    pub fn hour(&self) -> u8 {
        self.hour
    }

    /// The minute, 0 to 59.
    pub fn minute(&self) -> u8 {
        self.minute
    }

    /// The second, 0 to 59.
    pub fn second(&self) -> u8 {
        self.second
    }

    #[inline(always)]
    fn is_possible(&self) -> bool {
        let clock = (self.hour < 24) & (self.minute < 60) & (self.second < 60);
        self.date.is_possible() & clock & (self.microsecond < MICROS)
    }
}

impl From<Date> for DateTime {
    fn from(date: Date) -> Self {
        Self { date, ..Self::default() }
    }
}

impl Timestamp {
    /// An instant from Unix time, at the least precision that shows the fraction.
    ///
    /// # Errors
    /// If the fraction is a second or more.
    pub fn new(seconds: u32, microsecond: u32) -> Result<Self> {
        let value = Self { seconds, microsecond, precision: digits_needed(microsecond) };
        (microsecond < MICROS).then_some(value).ok_or_else(|| out_of_range("TIMESTAMP"))
    }

    /// Seconds since 1970 UTC, or `None` for the zero timestamp.
    pub fn unix_seconds(&self) -> Option<u32> {
        ((self.seconds, self.microsecond) != (0, 0)).then_some(self.seconds)
    }
}

/// The instant in UTC. The zero timestamp gives the zero date.
impl From<Timestamp> for DateTime {
    #[inline]
    fn from(timestamp: Timestamp) -> Self {
        let Timestamp { seconds, microsecond, precision } = timestamp;
        let days = timestamp.unix_seconds().map(|seconds| (seconds / SECONDS_A_DAY) as i32);
        Self {
            date: days.map_or(Date::ZERO, Date::from_unix_days),
            microsecond,
            hour: (seconds / 3600 % 24) as u8,
            minute: (seconds / 60 % 60) as u8,
            second: (seconds % 60) as u8,
            precision,
        }
    }
}

/// Takes the fields as UTC. Fails for a date that no timestamp has.
impl TryFrom<DateTime> for Timestamp {
    type Error = Error;

    fn try_from(value: DateTime) -> Result<Self> {
        let DateTime { date, microsecond, hour, minute, second, precision } = value;
        let clock = (i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second);
        let days = i64::from(date.unix_days().unwrap_or(0));
        let seconds = (days * i64::from(SECONDS_A_DAY) + clock) as u32;
        let timestamp = Self { seconds, microsecond, precision };
        if DateTime::from(timestamp) != value {
            return Err(Error::invalid(format!("{value} is not a possible TIMESTAMP")));
        }
        Ok(timestamp)
    }
}

macro_rules! fractional {
    ($($type:ty),*) => {$(
        impl $type {
            /// The fraction of a second, 0 to 999,999.
            pub fn microsecond(&self) -> u32 {
                self.microsecond
            }

            /// The number of fraction digits that it prints, 0 to 6. Equality compares it too.
            pub fn precision(&self) -> u8 {
                self.precision
            }

            /// The same value at another precision.
            ///
            /// # Errors
            /// If a digit other than zero would be lost, or the precision is past 6.
            #[inline]
            pub fn with_precision(self, precision: u8) -> Result<Self> {
                if precision != self.precision && !(digits_needed(self.microsecond)..=6).contains(&precision) {
                    return Err(lost_fraction(&self, precision));
                }
                Ok(Self { precision, ..self })
            }
        }
    )*};
}

fractional!(Time, DateTime, Timestamp);

#[cold]
fn lost_fraction(value: &dyn std::fmt::Display, precision: u8) -> Error {
    Error::invalid(format!("{value} does not fit {precision} fraction digits"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_calendar_dates_have_a_day_number() {
        let days = |text: &str| text.parse::<Date>().unwrap().unix_days();
        assert_eq!(days("1970-01-01"), Some(0));
        assert_eq!(days("2000-02-29"), Some(11_016));
        assert_eq!(days("0000-01-01"), Some(-719_528));
        for text in ["0000-00-00", "2020-00-10", "2020-10-00", "1900-02-29", "2020-04-31"] {
            assert_eq!(days(text), None, "{text}");
        }
    }

    #[test]
    fn the_zero_timestamp_is_not_1970() {
        let zero = Timestamp::new(0, 0).unwrap();
        assert_eq!((zero.to_string().as_str(), zero.unix_seconds()), ("0000-00-00 00:00:00", None));
        assert_eq!("0000-00-00 00:00:00".parse::<Timestamp>().unwrap(), zero);
        assert_eq!(Timestamp::new(u32::MAX, 0).unwrap().to_string(), "2106-02-07 06:28:15");
        for text in ["1970-01-01 00:00:00", "1969-12-31 23:59:59", "2106-02-07 06:28:16"] {
            assert!(text.parse::<Timestamp>().is_err(), "{text}");
        }
    }
}
