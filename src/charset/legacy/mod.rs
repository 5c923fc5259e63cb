//! The character sets that predate Unicode.

use std::borrow::Cow;

use encoding_rs::Encoding;

use super::Charset;
use crate::{Error, Result};

pub(super) fn decode(charset: Charset, bytes: &[u8]) -> Result<Cow<'_, str>> {
    let text = encoding(charset)?.decode_without_bom_handling_and_without_replacement(bytes);
    text.ok_or_else(|| Error::malformed(format!("the text is not {charset}")))
}

pub(super) fn encode(charset: Charset, text: &str) -> Result<Cow<'_, [u8]>> {
    match encoding(charset)?.encode(text) {
        (bytes, _, false) => Ok(bytes),
        _ => Err(Error::invalid(format!("the text does not fit {charset}"))),
    }
}

fn encoding(charset: Charset) -> Result<&'static Encoding> {
    let label = match charset {
        Charset::CP932 => "sjis",
        Charset::UJIS => "euc-jp",
        Charset::EUCKR => "euc-kr",
        Charset::KOI8R => "koi8-r",
        _ => charset.name(),
    };
    Encoding::for_label(label.as_bytes())
        .ok_or_else(|| Error::unsupported(format!("character set {charset} is not supported")))
}
