//! Temporal values as `SELECT` prints them.

use std::fmt;
use std::str::FromStr;

use super::{Date, DateTime, Time, Timestamp, UNIT};
use crate::value::display_by_printing;
use crate::wire::Put;
use crate::{Error, Result};

#[inline(always)]
fn two_digits(value: u8) -> [u8; 2] {
    static PAIRS: [[u8; 2]; 256] = {
        let (mut pairs, mut at) = ([[0; 2]; 256], 0);
        while at < 100 {
            pairs[at] = [b'0' + at as u8 / 10, b'0' + at as u8 % 10];
            at += 1;
        }
        pairs
    };
    PAIRS[usize::from(value)]
}

#[inline]
fn print_clock(fields: [u8; 3], microsecond: u32, precision: u8, out: &mut Vec<u8>) {
    let [[h1, h2], [m1, m2], [s1, s2]] = fields.map(two_digits);
    out.put(&[h1, h2, b':', m1, m2, b':', s1, s2]);
    if precision > 0 {
        let pairs = [microsecond / 10_000, microsecond / 100 % 100, microsecond % 100];
        let [[a, b], [c, d], [e, f]] = pairs.map(|pair| two_digits(pair as u8));
        out.put_uint(u64::from_le_bytes([b'.', a, b, c, d, e, f, 0]), usize::from(precision) + 1);
    }
}

impl Date {
    pub(crate) fn print(&self, out: &mut Vec<u8>) {
        let fields = [(self.year / 100) as u8, (self.year % 100) as u8, self.month, self.day];
        let [[y1, y2], [y3, y4], [m1, m2], [d1, d2]] = fields.map(two_digits);
        out.put(&[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2]);
    }
}

impl Time {
    pub(crate) fn print(&self, out: &mut Vec<u8>) {
        if self.negative {
            out.push(b'-');
        }
        if self.hour >= 100 {
            out.push(b'0' + (self.hour / 100) as u8);
        }
        let fields = [(self.hour % 100) as u8, self.minute, self.second];
        print_clock(fields, self.microsecond, self.precision, out);
    }
}

impl DateTime {
    pub(crate) fn print(&self, out: &mut Vec<u8>) {
        self.date.print(out);
        out.push(b' ');
        print_clock([self.hour, self.minute, self.second], self.microsecond, self.precision, out);
    }
}

impl Timestamp {
    pub(crate) fn print(&self, out: &mut Vec<u8>) {
        DateTime::from(*self).print(out);
    }
}

display_by_printing!(Date, Time, DateTime, Timestamp);

fn number<T: FromStr>(text: &str) -> Option<T> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

fn three_fields(text: &str, separator: char) -> Option<(u16, u8, u8)> {
    let (first, rest) = text.split_once(separator)?;
    let (second, third) = rest.split_once(separator)?;
    Some((number(first)?, number(second)?, number(third)?))
}

fn date(text: &str) -> Option<Date> {
    // Servers read a shorter year as one in this century or the last.
    let (year, month, day) = three_fields(text, '-').filter(|_| text.find('-') == Some(4))?;
    Date::new(year, month, day).ok()
}

fn time(text: &str, negative: bool) -> Option<Time> {
    let (clock, microsecond, digits) = match text.split_once('.') {
        None => (text, 0, 0),
        Some((clock, fraction)) => {
            let unit = UNIT.get(fraction.len())?;
            (clock, number::<u32>(fraction)? * unit, fraction.len() as u8)
        }
    };
    let (hour, minute, second) = three_fields(clock, ':')?;
    Time::new(negative, hour, minute, second, microsecond).ok()?.with_precision(digits).ok()
}

fn date_time(text: &str) -> Option<DateTime> {
    let (day, clock) = text.split_once([' ', 'T']).unwrap_or((text, "00:00:00"));
    let Time { hour, minute, second, microsecond, precision, .. } = time(clock, false)?;
    let value =
        DateTime::new(date(day)?, hour.try_into().ok()?, minute, second, microsecond).ok()?;
    Some(DateTime { precision, ..value })
}

fn expected(text: &str, form: &str) -> Error {
    Error::invalid(format!("{text:?} is not a possible {form}"))
}

/// Reads `YYYY-MM-DD`.
impl FromStr for Date {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        date(text).ok_or_else(|| expected(text, "DATE (YYYY-MM-DD)"))
    }
}

/// Reads `[-]hhh:mm:ss[.ffffff]`.
impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let unsigned = text.strip_prefix('-');
        time(unsigned.unwrap_or(text), unsigned.is_some())
            .ok_or_else(|| expected(text, "TIME ([-]hh:mm:ss[.ffffff])"))
    }
}

/// Reads `YYYY-MM-DD[ hh:mm:ss[.ffffff]]`, also with `T` for the space.
impl FromStr for DateTime {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        date_time(text).ok_or_else(|| expected(text, "DATETIME (YYYY-MM-DD hh:mm:ss[.ffffff])"))
    }
}

/// Reads a [`DateTime`] in UTC.
impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse::<DateTime>()?.try_into()
    }
}
