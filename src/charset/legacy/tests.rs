//! Expected values are what MySQL 8.4 and MariaDB 10.11 give.

use std::borrow::Cow;

use crate::ErrorKind;
use crate::charset::Charset;

#[test]
fn every_short_code_decodes_as_on_the_servers() {
    // Well-formed codes, assigned codes, and the CRC-32 of each assigned code and its code point.
    let digests = [
        ("ascii", 256, 128, 0x0e59_3ae0),
        ("big5", 14101, 13838, 0xaef9_ff4f),
        ("cp1250", 256, 251, 0x3f10_b9c6),
        ("cp1251", 256, 255, 0x9f03_a93b),
        ("cp1256", 256, 248, 0xcc95_4931),
        ("cp1257", 256, 244, 0x70dd_6dd0),
        ("cp866", 256, 256, 0x0f30_d23b),
        ("cp932", 11471, 9795, 0x3b07_663a),
        ("dec8", 256, 242, 0x6921_cb18),
        ("eucjpms", 17863, 15206, 0x66f0_a9a0),
        ("euckr", 22556, 17176, 0xc27d_ab2f),
        ("gb18030", 24068, 24068, 0x4bdd_ac3f),
        ("gb2312", 8306, 7573, 0x40f4_45e4),
        ("gbk", 24068, 21919, 0x236e_9798),
        ("greek", 256, 250, 0x2505_dee7),
        ("hebrew", 256, 220, 0x6027_f4a5),
        ("koi8r", 256, 256, 0x3606_0c0f),
        ("koi8u", 256, 256, 0x276b_0f1f),
        ("latin1", 256, 256, 0x0116_6699),
        ("latin2", 256, 256, 0x788f_53f8),
        ("latin5", 256, 256, 0x2b9e_f0cb),
        ("latin7", 256, 256, 0x9734_f08b),
        ("macroman", 256, 256, 0x602e_277f),
        ("sjis", 11471, 7070, 0x3a94_5851),
        ("swe7", 256, 127, 0xb944_7e7a),
        ("tis620", 256, 247, 0xbc3e_b521),
        ("ujis", 17863, 15017, 0x2f3b_3e13),
    ];
    for (name, well_formed, assigned, crc) in digests {
        let charset = Charset::from_name(name).unwrap();
        let (mut counts, mut digest) = ((0, 0), crc32fast::Hasher::new());
        let longer = (0x8000..=0xffff).chain(0x8f_0000..=0x8f_ffff_u32);
        for code in (0..=0xff).chain(longer.filter(|_| charset.max_char_bytes() > 1)) {
            let bytes = &code.to_be_bytes()[(code | 1).leading_zeros() as usize / 8..];
            if charset.valid_prefix(bytes, 1) < bytes.len() {
                continue;
            }
            counts.0 += 1;
            let Ok(text) = charset.decode(bytes) else { continue };
            counts.1 += 1;
            digest.update(&code.to_be_bytes());
            digest.update(&u32::from(text.parse::<char>().unwrap()).to_be_bytes());
            assert_eq!(charset.decode(&charset.encode(&text).unwrap()).unwrap(), text);
        }
        assert_eq!((counts, digest.finalize()), ((well_formed, assigned), crc), "{name}");
    }
}

#[test]
fn converts_both_ways() {
    let cases: &[(Charset, &[u8], &str)] = &[
        (Charset::LATIN1, b"5 \x80 \x81\xe9\0", "5 € \u{81}é\0"),
        (Charset::LATIN5, b"\x80\xf0", "\u{80}ğ"),
        (Charset::SWE7, b"R{ka", "Räka"),
        (Charset::BIG5, b"a\xa1\x45\xc6\xa5", "a•ぁ"),
        (Charset::SJIS, b"\x81\x60\\\xb1", "\u{301c}\\ｱ"),
        (Charset::CP932, b"\x81\x60\xfa\x40\xf0\x40", "\u{ff5e}ⅰ\u{e000}"),
        (Charset::UJIS, b"\x8f\xb0\xa1\x8e\xb1\xa1\xf1", "丂ｱ¢"),
        (Charset::EUCJPMS, b"\x8f\xf4\xfb\xad\xa1", "髙①"),
        (Charset::GB18030, b"\x94\x39\xfc\x36\x84\x31\xa4\x37", "😀\u{fffd}"),
        (Charset::GB18030, b"\xa6\xd9\x84\x31\x82\x36\x82\x35\x90\x37", "\u{e78d}\u{fe10}\u{9fb4}"),
    ];
    for &(charset, bytes, text) in cases {
        assert_eq!(charset.decode(bytes).unwrap(), text, "{charset}");
        assert_eq!(charset.encode(text).unwrap(), bytes, "{charset}");
    }
}

#[test]
fn borrows_ascii() {
    assert!(matches!(Charset::GBK.decode(b"plain"), Ok(Cow::Borrowed("plain"))));
    assert!(matches!(Charset::LATIN1.encode("plain"), Ok(Cow::Borrowed(b"plain"))));
}

#[test]
fn replaces_nothing() {
    for (charset, text) in [
        (Charset::LATIN1, "ő"),
        (Charset::SWE7, "@"),
        (Charset::SJIS, "¥"),
        (Charset::GBK, "€"),
        (Charset::CP932, "\u{6661}"),
        (Charset::BIG5, "\u{fffd}"),
        (Charset::EUCKR, "😀"),
    ] {
        assert_eq!(charset.encode(text).unwrap_err().kind(), ErrorKind::InvalidInput, "{charset}");
    }
    let error = Charset::SJIS.decode(b"a\x82\xa0\x82").unwrap_err();
    assert_eq!(error.to_string(), "the text has no sjis character at byte 3");
}

#[test]
fn names_an_unsupported_set() {
    let error = Charset::HP8.decode(b"a").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert_eq!(error.to_string(), "converting character set hp8 is not supported");
    assert_eq!(Charset::HP8.encode("a").unwrap_err().kind(), ErrorKind::Unsupported);
}
