//! Numbers as a server fits them into a column: rounded, then clamped.

use crate::table::Column;
use crate::value::{Decimal, RawInt, Value};
use crate::{Error, Result};

/// The bits of an integer, as a column of this width logs them.
pub(super) fn raw_integer(value: Value<'_>, width: u8) -> Option<RawInt> {
    let bits = match value {
        Value::Int(number) => number as u64,
        Value::UInt(number) => number,
        Value::RawInt(raw) => raw.bits,
        _ => return None,
    };
    Some(RawInt { bits: bits & u64::MAX >> (64 - 8 * width), width })
}

pub(super) fn clamped_integer(number: i128, width: u8, column: &Column) -> Value<'static> {
    let count = 1i128 << (8 * width);
    match column.unsigned {
        Some(true) => Value::UInt(number.clamp(0, count - 1) as u64),
        _ => Value::Int(number.clamp(-count / 2, count / 2 - 1) as i64),
    }
}

/// A number's digits with no exponent. A double gives the fewest that identify it.
pub(super) fn digits_of(value: Value<'_>) -> Result<String> {
    match value {
        Value::Decimal(number) => Ok(number.to_string()),
        Value::Float(number) if number.is_finite() => Ok(f64::from(number).to_string()),
        Value::Double(number) if number.is_finite() => Ok(number.to_string()),
        _ => Err(Error::invalid("the value is not a finite number")),
    }
}

/// Half goes away from zero.
pub(super) fn fitted_decimal(
    text: &str,
    precision: u8,
    scale: u8,
    unsigned: bool,
) -> Result<Decimal> {
    let negative = text.starts_with('-');
    let text = if negative && unsigned { "0" } else { text.trim_start_matches('-') };
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let mut fraction = fraction.bytes().chain(std::iter::repeat(b'0'));
    let mut digits = vec![b'0'];
    digits.extend(whole.bytes().chain(fraction.by_ref().take(scale.into())));
    if fraction.next() >= Some(b'5') {
        for digit in digits.iter_mut().rev() {
            *digit = if *digit == b'9' { b'0' } else { *digit + 1 };
            if *digit != b'0' {
                break;
            }
        }
    }
    let pack = |digits: &[u8]| {
        let (whole, fraction) = digits.split_at(digits.len() - usize::from(scale));
        let negative = negative && digits.iter().any(|&digit| digit != b'0');
        Decimal::from_digits(negative, whole, fraction, precision, scale)
    };
    pack(&digits)
        .or_else(|| pack(&vec![b'9'; precision.into()]))
        .ok_or_else(|| Error::invalid("the column is not a possible DECIMAL"))
}

/// `digits` are the two numbers of FLOAT(M,D), where half goes to the even digit.
pub(super) fn fitted_real(number: f64, digits: Option<[u32; 2]>, unsigned: bool) -> f64 {
    let number = if unsigned && number < 0.0 { 0.0 } else { number };
    let Some([width, places]) = digits.map(|pair| pair.map(|count| count.min(255) as i32)) else {
        return number;
    };
    let unit = 10f64.powi(places);
    let largest = 10f64.powi((width - places).max(0)) - 1.0 / unit;
    let whole = number.floor();
    (whole + ((number - whole) * unit).round_ties_even() / unit).clamp(-largest, largest)
}
