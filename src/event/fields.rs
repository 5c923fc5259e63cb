//! Runs of `id, length, value` that end in a zero id, as payloads and heartbeats have them.

use nom::Parser;
use nom::combinator::{all_consuming, iterator, recognize, verify};
use nom::multi::many0_count;

use crate::Bytes;
use crate::wire::{Parsed, Put, ensure, packed, packed_bytes};

fn field(input: &[u8]) -> Parsed<'_, (u64, &[u8])> {
    (verify(packed, |&id| id != 0), packed_bytes).parse(input)
}

/// The values of `N` known fields, and the whole run if it is not just those in that order.
pub(super) type Fields<'a, const N: usize> = ([Option<&'a [u8]>; N], Bytes<'a>);

pub(super) fn parse<const N: usize>(input: &[u8], ids: [u64; N]) -> Parsed<'_, Fields<'_, N>> {
    let (input, (run, end)) = (recognize(many0_count(field)), packed).parse(input)?;
    ensure(end == 0, "a field runs past the end of its event")?;
    let (mut values, mut usual) = ([None; N], true);
    for (id, value) in iterator(run, field) {
        match ids.iter().position(|&known| known == id) {
            Some(index) => {
                ensure(values[index].is_none(), "a field appears twice")?;
                usual &= values[index..].iter().all(Option::is_none);
                values[index] = Some(value);
            }
            None => usual = false,
        }
    }
    Ok((input, (values, if usual { Bytes::default() } else { run.into() })))
}

/// Writes the known fields, in the order of `unusual_run` and among its other fields.
pub(super) fn encode<const N: usize>(
    mut known: [(u64, Option<&[u8]>); N],
    unusual_run: &[u8],
    out: &mut Vec<u8>,
) {
    let mut put = |id, value: Option<&[u8]>| {
        if let Some(value) = value {
            out.put_packed(id);
            out.put_packed_bytes(value);
        }
    };
    for (id, old) in iterator(unusual_run, field) {
        put(
            id,
            known.iter_mut().find(|field| field.0 == id).map_or(Some(old), |field| field.1.take()),
        );
    }
    known.into_iter().for_each(|(id, value)| put(id, value));
    out.put_u8(0);
}

pub(super) fn number(value: &[u8]) -> Parsed<'_, u64> {
    all_consuming(packed).parse(value)
}

pub(super) fn number_bytes(number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    bytes.put_packed(number);
    bytes
}
