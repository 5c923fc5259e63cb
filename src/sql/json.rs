//! MySQL's JSON values as SQL.
//!
//! Text is all that MariaDB takes, but MySQL does not read every document back from its text: a
//! DECIMAL would become a DOUBLE, and a date a string. Such a document is written twice, in
//! comments that only one vendor runs.

use super::literal::{put_double, put_introduced, put_text};
use crate::Result;
use crate::charset::Charset;
use crate::json::{DiffOperation, Json, JsonDiffs, JsonValue, Node, Token};
use crate::render::put_number;
use crate::wire::Put;

/// The type of opaque value that a binary string literal becomes.
const VARCHAR: u8 = 15;

/// Appends an expression that a JSON column takes.
pub(super) fn put_document(document: Json<'_>, out: &mut Vec<u8>) -> Result<()> {
    let mut text = Vec::new();
    document.print::<false>(&mut text)?;
    let mut exact = true;
    document.walk(|token| exact &= !matches!(token, Token::Value(node) if !survives_text(node)))?;
    if exact {
        put_text(&text, Charset::UTF8MB4, out);
        return Ok(());
    }
    // The function makes JSON of a lone scalar, where a cast would parse a string.
    out.put(b"/*!50708 JSON_EXTRACT(JSON_ARRAY(");
    let mut written = Ok(());
    document.walk(|token| {
        if written.is_ok() {
            written = put_token(token, out);
        }
    })?;
    out.put(b"), '$[0]') */ /*M! ");
    put_text(&text, Charset::UTF8MB4, out);
    out.put(b" */");
    written
}

fn survives_text(node: Node<'_>) -> bool {
    match node {
        Node::Null | Node::Bool(_) | Node::String(_) | Node::Array(_) | Node::Object(_) => true,
        Node::Int(number) => number < 1 << 32,
        Node::UInt(number) => number >= 1 << 32,
        // MySQL's parser rounds once only if the digits and the power of ten are both exact.
        Node::Double(number) => {
            let mut buffer = ryu::Buffer::new();
            let text = buffer.format(number);
            text.len() <= 16 && !text.contains('e')
        }
        _ => false,
    }
}

fn put_token(token: Token<'_>, out: &mut Vec<u8>) -> Result<()> {
    if !matches!(token, Token::End(_)) && !out.ends_with(b"(") {
        out.put(b", ");
    }
    let node = match token {
        Token::Value(node) => node,
        Token::Key(key) => Node::String(key),
        Token::End(_) => {
            out.push(b')');
            return Ok(());
        }
    };
    let mut cast = |value: String, kind: &str| {
        out.put(format!("CAST({value} AS {kind})").as_bytes());
    };
    match node {
        Node::UInt(number) => cast(number.to_string(), "UNSIGNED"),
        Node::Decimal(number) => {
            let scale = number.scale();
            let precision = number.precision().min(65).max(scale).max(1);
            cast(number.to_string(), &format!("DECIMAL({precision}, {scale})"));
        }
        Node::Date(date) => cast(format!("'{date}'"), "DATE"),
        // Servers store another hour than they are given from here on, so only a string prints right.
        Node::Time(time) if time.hour() >= 32 => out.put(format!("'{time}'").as_bytes()),
        Node::Time(time) => cast(format!("'{time}'"), "TIME(6)"),
        // No expression has the type TIMESTAMP.
        Node::DateTime(time) | Node::Timestamp(time) => cast(format!("'{time}'"), "DATETIME(6)"),
        Node::Null => out.put(b"NULL"),
        Node::Bool(true) => out.put(b"TRUE"),
        Node::Bool(false) => out.put(b"FALSE"),
        Node::Int(number) => put_number(number, out),
        Node::Double(number) => put_double(number, out)?,
        Node::String(text) => put_text(text, Charset::UTF8MB4, out),
        Node::Array(_) => out.put(b"JSON_ARRAY("),
        Node::Object(_) => out.put(b"JSON_OBJECT("),
        Node::Opaque(VARCHAR, bytes) => put_introduced(bytes, Charset::BINARY, out),
        // Only a column gives the other types, so these become the strings that they print as.
        Node::Opaque(code, bytes) => {
            let alone = JsonValue::Opaque(code, bytes.to_vec()).to_bytes()?;
            out.put(b"CAST(");
            put_text(Json::from_bytes(&alone).to_text()?.as_bytes(), Charset::UTF8MB4, out);
            out.put(b" AS JSON)");
        }
    }
    Ok(())
}

/// Appends an expression that applies the diffs to `column`.
pub(super) fn put_edits(column: &[u8], diffs: JsonDiffs<'_>, out: &mut Vec<u8>) -> Result<()> {
    let diffs = diffs.iter().collect::<Result<Vec<_>>>()?;
    for diff in diffs.iter().rev() {
        out.put(match diff.operation() {
            DiffOperation::Replace => &b"JSON_REPLACE("[..],
            DiffOperation::Insert if diff.path().ends_with(']') => b"JSON_ARRAY_INSERT(",
            DiffOperation::Insert => b"JSON_INSERT(",
            DiffOperation::Remove => b"JSON_REMOVE(",
        });
    }
    out.put(column);
    for diff in diffs {
        out.put(b", ");
        put_text(diff.path().as_bytes(), Charset::UTF8MB4, out);
        if let Some(value) = diff.value() {
            out.put(b", JSON_EXTRACT(");
            put_document(value, out)?;
            out.put(b", '$')");
        }
        out.push(b')');
    }
    Ok(())
}
