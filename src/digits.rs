//! Integers as decimal text, eight digits at a time.
//!
//! Printing rows is mostly this. Digits that are built in a register skip the buffer and the copy
//! of unknown length that a general formatter needs.

use crate::wire::Put;

const EIGHT: u64 = 100_000_000;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The digits of a number below 10^8, a byte each, with the first in the low byte.
#[inline(always)]
fn spread(number: u64) -> u64 {
    // Each step halves the lanes, dividing them all with one multiplication.
    let halves = (number / 10_000) | (number % 10_000) << 32;
    let high = (halves * 10_486) >> 20 & 0x0000_007f_0000_007f;
    let pairs = high | (halves - 100 * high) << 16;
    let tens = (pairs * 103) >> 10 & 0x000f_000f_000f_000f;
    tens | (pairs - 10 * tens) << 8
}

#[inline(always)]
fn put_short(number: u64, out: &mut Vec<u8>) {
    let digits = spread(number);
    let skipped = (digits | 1 << 56).trailing_zeros() as usize / 8;
    out.put_uint((digits | ZEROS) >> (8 * skipped), 8 - skipped);
}

#[inline(never)]
fn put_long(number: u128, out: &mut Vec<u8>) {
    match u64::try_from(number) {
        Ok(number) if number < EIGHT * EIGHT => {
            put_short(number / EIGHT, out);
            out.put_u64(spread(number % EIGHT) | ZEROS);
        }
        _ => out.put(itoa::Buffer::new().format(number).as_bytes()),
    }
}

#[inline(always)]
pub(crate) fn put_number(number: impl Into<i128>, out: &mut Vec<u8>) {
    let number = number.into();
    // The sign is written and then kept or cut, because a branch on it is a coin toss.
    out.put_uint(b'-'.into(), usize::from(number < 0));
    match number.unsigned_abs() {
        short if short < EIGHT.into() => put_short(short as u64, out),
        long => put_long(long, out),
    }
}

/// Appends a number that has at most `count` digits, 1 to 9, with zeros before it.
#[inline(always)]
pub(crate) fn put_padded(number: u32, count: usize, out: &mut Vec<u8>) {
    let number = u64::from(number);
    if count == 9 {
        out.push(b'0' + (number / EIGHT) as u8);
    }
    let count = count.min(8);
    out.put_uint((spread(number % EIGHT) | ZEROS) >> (64 - 8 * count), count);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_standard_library() {
        let around_powers =
            (0..38).flat_map(|power| (-1..=1).map(move |by| 10i128.pow(power) + by));
        // Lanes are independent, so every value of one half covers them all.
        let halves = (0..10_000).map(|half| half * 10_001);
        for number in around_powers.chain(halves).flat_map(|number| [number, -number]) {
            let mut out = Vec::new();
            put_number(number, &mut out);
            assert_eq!(out, number.to_string().as_bytes());
            for count in out.len()..=if number < 0 { 0 } else { 9 } {
                out.clear();
                put_padded(number as u32, count, &mut out);
                assert_eq!(out, format!("{number:0count$}").as_bytes());
            }
        }
    }
}
