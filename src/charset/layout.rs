//! Where characters begin and end.
//!
//! These are the rules by which MariaDB accepts text into a column. They look at byte ranges only,
//! so a well-formed code may still be unassigned. MySQL also refuses ascii above 0x7f, and
//! surrogates in any set but ucs2.

/// How a character set groups bytes into characters.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Byte,
    Utf8Mb3,
    Utf8Mb4,
    Ucs2,
    Utf16Be,
    Utf16Le,
    Utf32,
    Big5,
    EucJp,
    EucKr,
    Gb2312,
    Gbk,
    Gb18030,
    ShiftJis,
}

impl Layout {
    pub(super) fn max_len(self) -> u8 {
        match self {
            Self::Byte => 1,
            Self::Ucs2 | Self::Big5 | Self::EucKr | Self::Gb2312 | Self::Gbk | Self::ShiftJis => 2,
            Self::Utf8Mb3 | Self::EucJp => 3,
            Self::Utf8Mb4 | Self::Utf16Be | Self::Utf16Le | Self::Utf32 | Self::Gb18030 => 4,
        }
    }

    pub(super) fn valid_prefix(self, bytes: &[u8], max_chars: usize) -> usize {
        if self == Self::Byte {
            return bytes.len().min(max_chars);
        }
        let mut end = 0;
        for _ in 0..max_chars {
            let Some(len) = self.char_len(&bytes[end..]) else { break };
            end += len;
        }
        end
    }

    /// The length of the first character, if `bytes` holds all of a well-formed one.
    #[inline]
    pub(super) fn char_len(self, bytes: &[u8]) -> Option<usize> {
        use Layout::*;
        Some(match (self, bytes) {
            (Byte, [_, ..]) => 1,

            (Ucs2, [_, _, ..]) => 2,
            (Utf16Be, [0xd8..=0xdb, _, 0xdc..=0xdf, _, ..]) => 4,
            (Utf16Be, [..=0xd7 | 0xe0..=0xff, _, ..]) => 2,
            (Utf16Le, [_, 0xd8..=0xdb, _, 0xdc..=0xdf, ..]) => 4,
            (Utf16Le, [_, ..=0xd7 | 0xe0..=0xff, ..]) => 2,
            (Utf32, [0, ..=0x10, _, _, ..]) => 4,
            (Ucs2 | Utf16Be | Utf16Le | Utf32, _) => return None,

            (_, [..=0x7f, ..]) => 1,

            (Utf8Mb3 | Utf8Mb4, [0xc2..=0xdf, 0x80..=0xbf, ..]) => 2,
            (Utf8Mb3 | Utf8Mb4, [0xe0, ..=0x9f, ..]) => return None,
            (Utf8Mb3 | Utf8Mb4, [0xe0..=0xef, 0x80..=0xbf, 0x80..=0xbf, ..]) => 3,
            (Utf8Mb4, [0xf0, ..=0x8f, ..] | [0xf4, 0x90..=0xff, ..]) => return None,
            (Utf8Mb4, [0xf0..=0xf4, 0x80..=0xbf, 0x80..=0xbf, 0x80..=0xbf, ..]) => 4,

            (Big5, [0xa1..=0xf9, 0x40..=0x7e | 0xa1..=0xfe, ..]) => 2,
            (EucJp, [0x8e, 0xa1..=0xdf, ..] | [0xa1..=0xfe, 0xa1..=0xfe, ..]) => 2,
            (EucJp, [0x8f, 0xa1..=0xfe, 0xa1..=0xfe, ..]) => 3,
            (EucKr, [0x81..=0xfe, 0x41..=0x5a | 0x61..=0x7a | 0x81..=0xfe, ..]) => 2,
            (Gb2312, [0xa1..=0xf7, 0xa1..=0xfe, ..]) => 2,
            (Gbk | Gb18030, [0x81..=0xfe, 0x40..=0x7e | 0x80..=0xfe, ..]) => 2,
            (Gb18030, [0x81..=0xfe, 0x30..=0x39, 0x81..=0xfe, 0x30..=0x39, ..]) => 4,
            (ShiftJis, [0xa1..=0xdf, ..]) => 1,
            (ShiftJis, [0x81..=0x9f | 0xe0..=0xfc, 0x40..=0x7e | 0x80..=0xfc, ..]) => 2,
            _ => return None,
        })
    }
}
