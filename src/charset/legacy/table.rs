//! Lookup tables for the codes of up to three bytes, built on first use.

use std::sync::OnceLock;

use encoding_rs::{DecoderResult, Encoding};

use super::variants::{self, Variant};
use crate::charset::Charset;
use crate::charset::layout::Layout;
use crate::charset::sets::SPECS;

/// Marks an unassigned code. As a surrogate, it converts to no `char`.
const UNASSIGNED: u16 = 0xd800;

/// The first byte of all three-byte codes, which only EUC-JP has.
const THIRD_PLANE: u8 = 0x8f;

/// Both directions of one character set. Every character in it is below U+10000.
pub(super) struct Table {
    charset: Charset,
    /// Code points, indexed by `slot`.
    points: Vec<u16>,
    /// Slots, indexed by code point, with 0 for none. Only encoding needs them.
    slots: OnceLock<Vec<u16>>,
}

impl Table {
    pub(super) fn of(charset: Charset) -> Option<&'static Self> {
        static TABLES: [OnceLock<Option<Table>>; SPECS.len()] =
            [const { OnceLock::new() }; SPECS.len()];
        let build = || variants::of(charset).map(|variant| Self::build(charset, variant));
        TABLES[charset.0 as usize].get_or_init(build).as_ref()
    }

    /// The character that a well-formed code stands for.
    #[inline]
    pub(super) fn char(&self, code: &[u8]) -> Option<char> {
        char::from_u32((*self.points.get(slot(code)?)?).into())
    }

    /// Appends the code of `c`, if it has one.
    pub(super) fn push_code(&self, c: char, out: &mut Vec<u8>) -> Option<()> {
        let slot = *self.slots.get_or_init(|| self.invert()).get(c as usize)?;
        match slot.to_be_bytes() {
            [0, 0] if c != '\0' => return None,
            [0, byte] => out.push(byte),
            [high @ ..=0x7f, low] => out.extend([THIRD_PLANE, high | 0x80, low]),
            pair => out.extend(pair),
        }
        Some(())
    }

    fn build(charset: Charset, variant: Variant) -> Self {
        let layout = charset.spec().layout;
        let mut points = vec![UNASSIGNED; if layout == Layout::Byte { 1 << 8 } else { 1 << 16 }];
        for (slot, code) in codes(layout, 0, u32::MAX) {
            let point = decode_one(variant.base, &code).and_then(|c| u16::try_from(c).ok());
            // Only in gbk are the user-defined areas both mapped by the base and too scattered
            // to list as gaps.
            let user_defined = charset == Charset::GBK && matches!(point, Some(0xe000..=0xf8ff));
            points[slot] = point.filter(|_| !user_defined).unwrap_or(UNASSIGNED);
        }
        for &(first, last) in variant.gaps {
            codes(layout, first, last).for_each(|(slot, _)| points[slot] = UNASSIGNED);
        }
        for &(first, last, point) in variant.runs {
            codes(layout, first, last).zip(point..).for_each(|((slot, _), p)| points[slot] = p);
        }
        Self { charset, points, slots: OnceLock::new() }
    }

    /// Of several codes for one character the servers write the lowest, except that cp932
    /// passes over NEC's copies of IBM's extensions.
    fn invert(&self) -> Vec<u16> {
        let mut slots = Vec::new();
        for (slot, _) in codes(self.charset.spec().layout, 0, u32::MAX) {
            let copy = self.charset == Charset::CP932 && matches!(slot >> 8, 0xed | 0xee);
            if copy || self.points[slot] == UNASSIGNED {
                continue;
            }
            let point = usize::from(self.points[slot]);
            slots.resize(slots.len().max(point + 1), 0);
            if slots[point] == 0 {
                slots[point] = slot as u16;
            }
        }
        slots
    }
}

/// Two-byte codes start at 0x8100, which leaves room for the three-byte ones below them.
#[inline]
fn slot(code: &[u8]) -> Option<usize> {
    match *code {
        [byte] => Some(byte.into()),
        [high, low] => Some(u16::from_be_bytes([high, low]).into()),
        [THIRD_PLANE, high, low] => Some(u16::from_be_bytes([high & 0x7f, low]).into()),
        _ => None,
    }
}

/// The slot and bytes of each well-formed code from `first` to `last`, in order.
fn codes(layout: Layout, first: u32, last: u32) -> impl Iterator<Item = (usize, Vec<u8>)> {
    let lengths = [(1, 0, 0xff), (2, 0x8100, 0xffff), (3, 0x8f_a100, 0x8f_ffff)];
    let lengths = lengths.into_iter().take(layout.max_len().into());
    lengths.flat_map(move |(len, low, high)| {
        (first.max(low)..=last.min(high)).filter_map(move |code| {
            let code = &code.to_be_bytes()[4 - len..];
            (layout.char_len(code)? == len).then_some(())?;
            Some((slot(code)?, code.to_vec()))
        })
    })
}

/// What `encoding` makes of one code, if that is exactly one character.
pub(super) fn decode_one(encoding: &'static Encoding, code: &[u8]) -> Option<char> {
    let mut units = [0; 8];
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let (result, _, len) = decoder.decode_to_utf16_without_replacement(code, &mut units, true);
    let mut chars = char::decode_utf16(units[..len].iter().copied());
    match (result, chars.next(), chars.next()) {
        (DecoderResult::InputEmpty, Some(c), None) => c.ok(),
        _ => None,
    }
}
