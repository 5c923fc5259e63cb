//! A tree into the bytes that a server writes for it.
//!
//! A container's layout depends on the sizes of its children, so those are written first and the
//! header is slid in before them. Each byte moves once for each level above it.

use super::container::{header_size, width};
use super::node::{self, column, tag};
use super::{JsonValue, too_deep};
use crate::value::DateTime;
use crate::wire::Put;
use crate::{Error, Result};

pub(super) fn encode(value: &JsonValue, depth: u8) -> Result<Vec<u8>> {
    let mut out = vec![0];
    out[0] = put_value(value, depth, &mut out)?;
    Ok(out)
}

/// Appends a value and returns its tag.
fn put_value(value: &JsonValue, depth: u8, out: &mut Vec<u8>) -> Result<u8> {
    match value {
        JsonValue::Array(elements) => {
            let large = put_container(&[], elements.iter(), depth, out)?;
            Ok(if large { tag::LARGE_ARRAY } else { tag::SMALL_ARRAY })
        }
        JsonValue::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            // The map has them by bytes already, and this sort is stable.
            members.sort_by_key(|(key, _)| key.len());
            let (keys, values): (Vec<_>, Vec<_>) = members.into_iter().unzip();
            let large = put_container(&keys, values.into_iter(), depth, out)?;
            Ok(if large { tag::LARGE_OBJECT } else { tag::SMALL_OBJECT })
        }
        _ => put_scalar(value, out),
    }
}

/// Appends a container and returns whether it is large.
fn put_container<'v>(
    keys: &[&String],
    values: impl ExactSizeIterator<Item = &'v JsonValue>,
    depth: u8,
    out: &mut Vec<u8>,
) -> Result<bool> {
    let depth = depth.checked_sub(1).ok_or_else(too_deep)?;
    let (start, count, keyed) = (out.len(), values.len(), !keys.is_empty());
    keys.iter().for_each(|key| out.put(key.as_bytes()));

    // Each value's tag, its size in the data, and its bits if it can sit in an entry.
    let mut entries = Vec::with_capacity(count);
    for value in values {
        let before = out.len();
        let bits = fixed_form(value);
        let tag = match bits {
            Some((tag, ..)) if tag::is_inline(tag, false) => tag,
            _ => put_value(value, depth, out)?,
        };
        entries.push((tag, out.len() - before, bits.map_or(0, |(_, bits, _)| bits)));
    }

    let large = header_size(count, keyed, false) + (out.len() - start) as u64 > 0xffff;
    let width = width(large);
    let header_size = header_size(count, keyed, large) as usize;
    let mut header = Vec::with_capacity(header_size + 8);
    header.put_length(count, width, "the count of a JSON container")?;
    header.put_uint(0, width);

    // Large entries take in the 32-bit integers, so the data closes up: `from` runs ahead of `to`.
    let mut to = start;
    for key in keys {
        header.put_uint((header_size + to - start) as u64, width);
        header.put_length(key.len(), 2, "the length of a JSON key")?;
        to += key.len();
    }
    let mut from = to;
    for (tag, size, bits) in entries {
        header.put_u8(tag);
        if tag::is_inline(tag, large) {
            header.put_uint(bits, width);
        } else {
            header.put_uint((header_size + to - start) as u64, width);
            if from != to {
                out.copy_within(from..from + size, to);
            }
            to += size;
        }
        from += size;
    }
    out.truncate(to);

    let size = u32::try_from(header_size + to - start).map_err(|_| too_large())?;
    header[width..2 * width].copy_from_slice(&size.to_le_bytes()[..width]);
    out.splice(start..start, header);
    Ok(large)
}

/// The narrowest tag, the bits and the size of a literal or an integer.
fn fixed_form(value: &JsonValue) -> Option<(u8, u64, usize)> {
    Some(match *value {
        JsonValue::Null => (tag::LITERAL, 0, 1),
        JsonValue::Bool(value) => (tag::LITERAL, if value { 1 } else { 2 }, 1),
        JsonValue::Int(value) if i16::try_from(value).is_ok() => (tag::I16, value as u64, 2),
        JsonValue::Int(value) if i32::try_from(value).is_ok() => (tag::I32, value as u64, 4),
        JsonValue::Int(value) => (tag::I64, value as u64, 8),
        JsonValue::UInt(value @ ..=0xffff) => (tag::U16, value, 2),
        JsonValue::UInt(value @ ..=0xffff_ffff) => (tag::U32, value, 4),
        JsonValue::UInt(value) => (tag::U64, value, 8),
        _ => return None,
    })
}

fn put_scalar(value: &JsonValue, out: &mut Vec<u8>) -> Result<u8> {
    if let Some((tag, bits, size)) = fixed_form(value) {
        out.put_uint(bits, size);
        return Ok(tag);
    }
    match value {
        JsonValue::Double(number) if number.is_finite() => {
            out.put_u64(number.to_bits());
            Ok(tag::DOUBLE)
        }
        JsonValue::String(text) => put_counted(text.as_bytes(), out).map(|()| tag::STRING),
        JsonValue::Decimal(number) => {
            Ok(put_short_opaque(column::DECIMAL, out, |out| number.encode_with_type(out)))
        }
        JsonValue::Date(date) => {
            let midnight = DateTime::new(*date, 0, 0, 0, 0)?;
            Ok(put_short_opaque(column::DATE, out, |out| midnight.encode_json(out)))
        }
        JsonValue::Time(time) => {
            Ok(put_short_opaque(column::TIME, out, |out| time.encode_json(out)))
        }
        JsonValue::DateTime(time) => {
            Ok(put_short_opaque(column::DATETIME, out, |out| time.encode_json(out)))
        }
        JsonValue::Timestamp(time) => {
            Ok(put_short_opaque(column::TIMESTAMP, out, |out| time.encode_json(out)))
        }
        JsonValue::Opaque(column_type, bytes) => {
            let start = out.len();
            out.put_u8(*column_type);
            put_counted(bytes, out)?;
            node::opaque(&out[start..]).map(|_| tag::OPAQUE).map_err(|_| {
                Error::invalid(format!("opaque JSON bytes do not fit column type {column_type}"))
            })
        }
        _ => Err(Error::invalid("JSON cannot hold a double that is infinite or not a number")),
    }
}

/// For contents of less than 128 bytes, whose length takes one.
fn put_short_opaque(column_type: u8, out: &mut Vec<u8>, put: impl FnOnce(&mut Vec<u8>)) -> u8 {
    out.put(&[column_type, 0]);
    let start = out.len();
    put(out);
    out[start - 1] = (out.len() - start) as u8;
    tag::OPAQUE
}

fn put_counted(bytes: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let mut length = u32::try_from(bytes.len()).map_err(|_| too_large())?;
    while length >= 0x80 {
        out.put_u8(length as u8 | 0x80);
        length >>= 7;
    }
    out.put_u8(length as u8);
    out.put(bytes);
    Ok(())
}

fn too_large() -> Error {
    Error::invalid("a JSON value is larger than 4 GiB")
}
