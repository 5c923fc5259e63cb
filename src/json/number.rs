//! Floating-point numbers in the server's notation.

use crate::wire::Put;

/// Appends a DOUBLE with the fewest digits that read back the same.
pub(crate) fn print_double(number: f64, out: &mut Vec<u8>) {
    respell(ryu::Buffer::new().format(number), false, out);
}

/// Appends a FLOAT with the fewest digits that read back the same.
pub(crate) fn print_float(number: f32, out: &mut Vec<u8>) {
    respell(ryu::Buffer::new().format(number), false, out);
}

/// Inside a document a whole double gets `.0`, to tell it from an integer.
pub(super) fn print_json_double(number: f64, out: &mut Vec<u8>) {
    respell(ryu::Buffer::new().format(number), true, out);
}

/// Takes ryu's `1.5`, `100.0`, `1e-7` or `1.5e22`. Its `NaN` and `inf` pass through.
fn respell(text: &str, mark_whole: bool, out: &mut Vec<u8>) {
    let text = text.as_bytes();
    if !text.contains(&b'e') {
        match text.strip_suffix(b".0") {
            None => return out.put(text),
            Some(whole) if whole.len() <= 15 => {
                return out.put(if mark_whole { text } else { whole });
            }
            Some(_) => {}
        }
    }
    respell_extreme(text, mark_whole, out);
}

fn respell_extreme(mut text: &[u8], mark_whole: bool, out: &mut Vec<u8>) {
    if let [b'-', rest @ ..] = text {
        out.push(b'-');
        text = rest;
    }
    let end = text.iter().position(|&byte| byte == b'e').unwrap_or(text.len());
    let (mantissa, exponent) = text.split_at(end);
    let exponent = str::from_utf8(exponent).ok().and_then(|text| text.get(1..)?.parse().ok());
    let whole = mantissa.iter().take_while(|&&byte| byte != b'.').count();
    // The number is 0.digits times ten to this power.
    let point: i32 = whole as i32 + exponent.unwrap_or(0);

    let (mut buffer, mut count) = ([0; 24], 0);
    for (index, (slot, &digit)) in
        buffer.iter_mut().zip(mantissa.iter().filter(|&&byte| byte != b'.')).enumerate()
    {
        *slot = digit;
        if digit != b'0' || index == 0 {
            count = index + 1;
        }
    }
    let digits = &buffer[..count];

    // ryu prints plainly whatever has digits on both sides of the point.
    match point {
        -14..=0 => {
            out.put(b"0.");
            out.resize(out.len() + point.unsigned_abs() as usize, b'0');
            out.put(digits);
        }
        1..=15 => {
            out.put(digits);
            out.resize(out.len() + (point as usize).saturating_sub(count), b'0');
            if mark_whole {
                out.put(b".0");
            }
        }
        _ => {
            out.push(digits[0]);
            if count > 1 {
                out.push(b'.');
                out.put(&digits[1..]);
            }
            out.push(b'e');
            out.put(itoa::Buffer::new().format(point - 1).as_bytes());
        }
    }
}
