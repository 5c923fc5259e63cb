//! The character sets that predate Unicode, and gb18030.

mod table;
#[cfg(test)]
mod tests;
mod variants;

use std::borrow::Cow;

use encoding_rs::{EncoderResult, GB18030};
use table::Table;

use super::Charset;
use crate::{Error, Result};

pub(super) fn decode(charset: Charset, bytes: &[u8]) -> Result<Cow<'_, str>> {
    let table = table(charset)?;
    let mut at = ascii_prefix(charset, bytes);
    let ascii = charset.read_utf8(&bytes[..at])?;
    if at == bytes.len() {
        return Ok(ascii);
    }
    let layout = charset.spec().layout;
    let mut text = String::with_capacity(bytes.len() + (bytes.len() - at) / 2 + 2);
    text.push_str(&ascii);
    while at < bytes.len() {
        let len = layout.char_len(&bytes[at..]).ok_or_else(|| charset.bad_bytes(at))?;
        let code = &bytes[at..at + len];
        let c = if len == 4 { table::decode_one(GB18030, code) } else { table.char(code) };
        text.push(c.ok_or_else(|| charset.bad_bytes(at))?);
        at += len;
    }
    Ok(text.into())
}

pub(super) fn encode(charset: Charset, text: &str) -> Result<Cow<'_, [u8]>> {
    let table = table(charset)?;
    let (ascii, rest) = text.split_at(ascii_prefix(charset, text.as_bytes()));
    if rest.is_empty() {
        return Ok(ascii.as_bytes().into());
    }
    let mut bytes = Vec::with_capacity(text.len());
    bytes.extend(ascii.as_bytes());
    for c in rest.chars() {
        if table.push_code(c, &mut bytes).is_none() {
            let code = (charset == Charset::GB18030).then(|| gb18030_long_code(c));
            bytes.extend(code.flatten().ok_or_else(|| charset.lacks(c))?);
        }
    }
    Ok(bytes.into())
}

fn table(charset: Charset) -> Result<&'static Table> {
    Table::of(charset).ok_or_else(|| {
        Error::unsupported(format!("converting character set {charset} is not supported"))
    })
}

/// How many leading bytes mean the same in `charset` and in UTF-8.
fn ascii_prefix(charset: Charset, bytes: &[u8]) -> usize {
    if charset == Charset::SWE7 { 0 } else { encoding_rs::Encoding::ascii_valid_up_to(bytes) }
}

/// The four-byte code of a character that has no shorter one.
fn gb18030_long_code(c: char) -> Option<[u8; 4]> {
    // `encoding_rs` follows the 2022 edition, which moved these to two-byte codes.
    let index = match u32::from(c) {
        point @ 0x9fb4..=0x9fbb => point - 0x9fb4 + 19_057,
        point @ 0xfe10..=0xfe19 => point - 0xfe10 + 39_076,
        _ => {
            let (mut utf8, mut code) = ([0; 4], [0; 8]);
            let (result, _, len) = GB18030.new_encoder().encode_from_utf8_without_replacement(
                c.encode_utf8(&mut utf8),
                &mut code,
                true,
            );
            return code[..len].try_into().ok().filter(|_| result == EncoderResult::InputEmpty);
        }
    };
    let digits = [index / 12_600, index / 1260 % 10, index / 10 % 126, index % 10];
    let [a, b, c, d] = digits.map(|digit| digit as u8);
    Some([0x81 + a, 0x30 + b, 0x81 + c, 0x30 + d])
}
