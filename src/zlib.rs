//! MariaDB's compressed blocks: a header byte, the plain length, then deflate.

use crate::wire::{be_uint, le_u8};
use crate::{Error, Result};

const COMPRESSED: u8 = 0x80;
const ALGORITHM: u8 = 0x70;
/// In a column's block: the stream has no zlib wrapper.
const RAW: u8 = 0x08;
const LENGTH_BYTES: u8 = 0x07;

/// Appends the plain bytes of a block.
pub(crate) fn inflate(block: &[u8], limit: u32, out: &mut Vec<u8>) -> Result<()> {
    let (stream, length) = split_length(block)?;
    check_length(length, limit)?;
    if read_stream(stream, block[0] & RAW != 0, length + 1, out)? as u64 != length {
        return Err(Error::malformed("a compressed block does not expand to its stated length"));
    }
    Ok(())
}

/// Holds blocks, each given with the limit, to that limit together.
pub(crate) fn check_total<'a>(mut blocks: impl Iterator<Item = (&'a [u8], u32)>) -> Result<()> {
    let mut total = 0;
    blocks.try_for_each(|(block, limit)| {
        if block.first().is_some_and(|header| header & COMPRESSED != 0) {
            total += split_length(block).map_or(0, |(_, length)| length);
        }
        check_length(total, limit)
    })
}

fn split_length(block: &[u8]) -> Result<(&[u8], u64)> {
    let (rest, header) = le_u8(block)?;
    let width = usize::from(header & LENGTH_BYTES);
    if header & COMPRESSED == 0 || !(1..=4).contains(&width) {
        return Err(Error::malformed("a compressed block has an impossible header"));
    }
    if header & ALGORITHM != 0 {
        return Err(Error::unsupported("a compressed block uses an unknown algorithm"));
    }
    Ok(be_uint(rest, width)?)
}

fn check_length(length: u64, limit: u32) -> Result<()> {
    if length > limit.into() {
        return Err(Error::limit(format!(
            "compressed data expands to {length} bytes, past max_event_size ({limit})"
        )));
    }
    Ok(())
}

#[cfg(feature = "zlib")]
fn read_stream(stream: &[u8], raw: bool, at_most: u64, out: &mut Vec<u8>) -> Result<usize> {
    use flate2::bufread::{DeflateDecoder, ZlibDecoder};
    use std::io::Read;

    let read = if raw {
        DeflateDecoder::new(stream).take(at_most).read_to_end(out)
    } else {
        ZlibDecoder::new(stream).take(at_most).read_to_end(out)
    };
    read.map_err(|error| Error::malformed(format!("a compressed block is damaged: {error}")))
}

/// The block that an event holds for these bytes.
#[cfg(feature = "zlib")]
pub(crate) fn deflate(plain: &[u8]) -> Result<Vec<u8>> {
    use crate::wire::Put;
    use std::io::Write;

    let length = u32::try_from(plain.len()).map_err(|_| Error::invalid("too much to compress"))?;
    let width = (4 - length.leading_zeros() / 8).max(1);
    let mut block = vec![COMPRESSED | width as u8];
    block.put_be_uint(length.into(), width as usize);
    let mut encoder = flate2::write::ZlibEncoder::new(block, flate2::Compression::default());
    encoder.write_all(plain)?;
    Ok(encoder.finish()?)
}

#[cfg(not(feature = "zlib"))]
fn read_stream(_: &[u8], _: bool, _: u64, _: &mut Vec<u8>) -> Result<usize> {
    Err(Error::feature_disabled("MariaDB's compression", "zlib"))
}

#[cfg(not(feature = "zlib"))]
pub(crate) fn deflate(_: &[u8]) -> Result<Vec<u8>> {
    Err(Error::feature_disabled("MariaDB's compression", "zlib"))
}
