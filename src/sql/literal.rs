//! Names and values as SQL that means the same under any `sql_mode`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::json;
use crate::charset::{Charset, Collation};
use crate::render::put_hex;
use crate::value::charset_of;
use crate::wire::Put;
use crate::{Error, Result, Value};

pub(super) fn put_name(name: &[u8], out: &mut Vec<u8>) {
    put_quoted(name, b'`', out);
}

pub(super) fn put_quoted(text: &[u8], quote: u8, out: &mut Vec<u8>) {
    out.push(quote);
    for piece in text.split_inclusive(|&byte| byte == quote) {
        out.put(piece);
        out.extend(piece.last().filter(|&&last| last == quote));
    }
    out.push(quote);
}

pub(super) fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    out.put(b"X'");
    put_hex(bytes, out);
    out.push(b'\'');
}

pub(super) fn put_base64(bytes: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + bytes.len().div_ceil(3) * 4, 0);
    // It fails only on a buffer of another size.
    let _ = STANDARD.encode_slice(bytes, &mut out[start..]);
}

/// The name that every server knows.
pub(super) fn charset_name(charset: Charset) -> &'static str {
    if charset == Charset::UTF8MB3 { "utf8" } else { charset.name() }
}

/// Appends text for a utf8mb4 connection: in quotes if it can be read there, and else in hex. It
/// is also safe inside a comment.
pub(super) fn put_text(text: &[u8], charset: Charset, out: &mut Vec<u8>) {
    use Charset as C;
    let same_in_utf8 = match charset {
        C::UTF8MB4 | C::UTF8MB3 => str::from_utf8(text).is_ok(),
        C::UCS2 | C::UTF16 | C::UTF16LE | C::UTF32 | C::SWE7 => text.is_empty(),
        _ => text.is_ascii(),
    };
    let is_plain = !text.iter().any(|byte| matches!(byte, ..b' ' | b'\\' | 0x7f))
        && !text.windows(2).any(|pair| matches!(pair, b"/*" | b"*/"));
    if same_in_utf8 && is_plain {
        return put_quoted(text, b'\'', out);
    }
    put_introduced(text, charset, out);
}

pub(super) fn put_introduced(text: &[u8], charset: Charset, out: &mut Vec<u8>) {
    out.push(b'_');
    out.put(charset_name(charset).as_bytes());
    out.push(b' ');
    put_bytes(text, out);
}

/// With an exponent the server reads a number as a DOUBLE, not a DECIMAL.
pub(super) fn put_double(number: f64, out: &mut Vec<u8>) -> Result<()> {
    if !number.is_finite() {
        return Err(Error::unsupported("SQL cannot spell a number that is not finite"));
    }
    let mut buffer = ryu::Buffer::new();
    let text = buffer.format_finite(number);
    out.put(text.as_bytes());
    if !text.contains('e') {
        out.put(b"e0");
    }
    Ok(())
}

/// Appends what stores exactly this value in its column.
pub(super) fn put_value(value: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    match *value {
        Value::Null => out.put(b"NULL"),
        // A FLOAT is compared as a DOUBLE, so its own shortest digits would not match it.
        Value::Float(number) => put_double(number.into(), out)?,
        Value::Double(number) => put_double(number, out)?,
        // Labels may be repeated, or look like numbers.
        Value::Enum(index) => return put_value(&index.into(), out),
        Value::Set(mask) => return put_value(&mask.into(), out),
        Value::Text(text) => match text.collation() {
            Collation::BINARY => put_bytes(text.as_bytes(), out),
            collation => put_text(text.as_bytes(), charset_of(collation)?, out),
        },
        Value::Binary(binary) => put_bytes(&binary.to_bytes(), out),
        Value::RawString(bytes) => put_bytes(bytes, out),
        Value::Geometry(geometry) => put_bytes(geometry.as_bytes(), out),
        Value::Vector(vector) => put_bytes(vector.as_bytes(), out),
        Value::Json(document) => json::put_document(document, out)?,
        Value::Compressed(cell) => put_value(&cell.inflate()?.as_value(), out)?,
        _ => {
            let is_number = matches!(value, Value::Decimal(_)) || value.as_integer().is_some();
            let quote: &[u8] = if is_number { b"" } else { b"'" };
            out.put(quote);
            if !value.print_plain(out) {
                let kind = value.describe();
                return Err(Error::unsupported(format!("{kind} cannot be written as SQL")));
            }
            out.put(quote);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Text;

    fn literal<'a>(value: impl Into<Value<'a>>) -> String {
        let mut out = Vec::new();
        put_value(&value.into(), &mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn only_harmless_text_is_quoted() {
        assert_eq!(literal("it's größer; -- #"), "'it''s größer; -- #'");
        assert_eq!(literal("a\\"), "_utf8mb4 X'615c'");
        assert_eq!(literal("\0\n"), "_utf8mb4 X'000a'");
        assert_eq!(literal("*/"), "_utf8mb4 X'2a2f'");
        assert_eq!(literal(Text::new(b"\xe4", Collation::LATIN1_SWEDISH_CI)), "_latin1 X'e4'");
    }

    #[test]
    fn a_float_keeps_every_bit() {
        assert_eq!(literal(1.1f32), "1.100000023841858e0");
        assert_eq!(literal(5e-324), "5e-324");
        assert!(put_value(&f64::NAN.into(), &mut Vec::new()).is_err());
    }
}
