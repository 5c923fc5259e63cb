//! Documents and strings as the server prints them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::node::{Node, column, finite};
use super::number::print_json_double;
use super::{Json, Step};
use crate::Result;
use crate::wire::Put;

/// The bytes in one 76-character line of base64.
const BASE64_LINE: usize = 57;

/// Leaves it to the caller to check that the text is UTF-8.
pub(super) fn print_document(json: &Json<'_>, out: &mut Vec<u8>) -> Result<()> {
    // Every value is followed by a separator, and the last in its container takes it back.
    json.try_walk(
        #[inline(always)]
        |step| {
            match step {
                Step::Key(key) => {
                    print_string(key, out);
                    out.put(b": ");
                }
                Step::Value(Node::Array(_)) => out.push(b'['),
                Step::Value(Node::Object(_)) => out.push(b'{'),
                Step::Value(scalar) => {
                    print_scalar(scalar, out)?;
                    out.put(b", ");
                }
                Step::End(container) => {
                    if out.ends_with(b" ") {
                        out.truncate(out.len() - 2);
                    }
                    out.put(if matches!(container, Node::Array(_)) { b"], " } else { b"}, " });
                }
            }
            Ok(())
        },
    )?;
    out.truncate(out.len() - 2);
    Ok(())
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn print_scalar(node: Node<'_>, out: &mut Vec<u8>) -> Result<()> {
    match node {
        Node::Null => out.put(b"null"),
        Node::Bool(true) => out.put(b"true"),
        Node::Bool(false) => out.put(b"false"),
        Node::Int(number) => out.put(itoa::Buffer::new().format(number).as_bytes()),
        Node::UInt(number) => out.put(itoa::Buffer::new().format(number).as_bytes()),
        Node::Double(number) => print_json_double(finite(number)?, out),
        Node::String(text) => print_string(text, out),
        Node::Decimal(number) => number.print(out),
        Node::Date(date) => quoted(out, |out| date.print(out)),
        Node::Time(time) => quoted(out, |out| time.print(out)),
        Node::DateTime(time) | Node::Timestamp(time) => quoted(out, |out| time.print(out)),
        Node::Opaque(column_type, bytes) => print_opaque(column_type, bytes, out),
        Node::Array(_) | Node::Object(_) => {}
    }
    Ok(())
}

#[inline]
fn quoted(out: &mut Vec<u8>, print: impl FnOnce(&mut Vec<u8>)) {
    out.push(b'"');
    print(out);
    out.push(b'"');
}

fn print_opaque(column_type: u8, bytes: &[u8], out: &mut Vec<u8>) {
    if column_type == column::VAR_STRING && str::from_utf8(bytes).is_ok() {
        return print_string(bytes, out);
    }
    out.put(b"\"base64:type");
    out.put(itoa::Buffer::new().format(column_type).as_bytes());
    out.push(b':');
    let mut line = String::new();
    for (index, chunk) in bytes.chunks(BASE64_LINE).enumerate() {
        if index > 0 {
            out.put(b"\\n");
        }
        line.clear();
        STANDARD.encode_string(chunk, &mut line);
        out.put(line.as_bytes());
    }
    out.push(b'"');
}

/// Appends UTF-8 text as a quoted JSON string, escaped as the server does it.
pub(crate) fn print_string(mut text: &[u8], out: &mut Vec<u8>) {
    out.reserve(text.len() + 2);
    out.push(b'"');
    loop {
        let (plain, rest) = text.split_at(plain_length(text));
        out.put(plain);
        let Some((&byte, rest)) = rest.split_first() else { break };
        print_escape(byte, out);
        text = rest;
    }
    out.push(b'"');
}

#[inline(always)]
fn needs_escape(byte: u8) -> bool {
    (byte < 0x20) | (byte == b'"') | (byte == b'\\')
}

/// The number of bytes before the first that needs an escape.
#[inline(always)]
fn plain_length(text: &[u8]) -> usize {
    // With no early exit inside a block, the test compiles to vector instructions.
    let is_plain = |block: &&[u8; 16]| !block.iter().fold(false, |any, &b| any | needs_escape(b));
    let skipped = 16 * text.as_chunks().0.iter().take_while(is_plain).count();
    skipped + text[skipped..].iter().take_while(|&&byte| !needs_escape(byte)).count()
}

fn print_escape(byte: u8, out: &mut Vec<u8>) {
    let letter = match byte {
        b'"' | b'\\' => byte,
        0x08 => b'b',
        b'\t' => b't',
        b'\n' => b'n',
        0x0c => b'f',
        b'\r' => b'r',
        _ => {
            let low = b"0123456789abcdef"[usize::from(byte & 15)];
            return out.put(&[b'\\', b'u', b'0', b'0', b'0' + (byte >> 4), low]);
        }
    };
    out.put(&[b'\\', letter]);
}
