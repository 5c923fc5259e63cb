//! Documents assembled field by field.

use super::{bytes, nested, text};
use crate::ErrorKind::{self, InvalidInput, LimitExceeded, Malformed};
use crate::json::{Json, JsonDiffs, JsonValue, Node, Token};
use crate::wire::Put;

#[rustfmt::skip]
const OBJECT: &[u8] = &[
    0, 3, 0, 36, 0,                           // small object, count, size
    25, 0, 1, 0, 26, 0, 1, 0, 27, 0, 2, 0,    // key offsets and lengths
    5, 0xff, 0xff, 7, 29, 0, 12, 33, 0,       // i16 inline, i32 and string by offset
    b'b', b'c', b'a', b'a',
    0x70, 0x11, 1, 0,
    2, b'h', b'i',
];

fn refusal(bytes: &[u8]) -> ErrorKind {
    Json::from_bytes(bytes).validate().unwrap_err().kind()
}

/// Large arrays around an empty one, each with `fan` entries that point at the same child.
fn tower(levels: usize, fan: usize) -> Vec<u8> {
    let header = 8 + 5 * fan;
    let mut out = vec![3];
    for level in (1..=levels).rev() {
        out.put_u32(fan as u32);
        out.put_u32((level * header + 8) as u32);
        for _ in 0..fan {
            out.put_u8(3);
            out.put_u32(header as u32);
        }
    }
    out.put(&[0, 0, 0, 0, 8, 0, 0, 0]);
    out
}

#[test]
fn views_fit_in_a_cell() {
    assert!(size_of::<Json<'_>>() <= 24 && size_of::<JsonDiffs<'_>>() <= 24);
}

#[test]
fn no_bytes_are_null() {
    assert_eq!(Json::from_bytes(&[]).root().unwrap(), Node::Null);
    assert_eq!(text(&[]), "null");
}

#[test]
fn a_small_object_is_read_and_written() {
    assert_eq!(text(OBJECT), r#"{"b": -1, "c": 70000, "aa": "hi"}"#);
    assert_eq!(bytes(r#"{"aa":0,"c":70000,"b":-1,"aa":"hi"}"#), OBJECT);
    let Node::Object(object) = Json::from_bytes(OBJECT).root().unwrap() else { panic!() };
    assert_eq!(object.get("b").unwrap(), Some(Node::Int(-1)));
    assert_eq!(object.get("aa").unwrap().unwrap().as_str(), Some("hi"));
    for absent in ["", "a", "d", "ab", "aaa"] {
        assert_eq!(object.get(absent).unwrap(), None);
    }
}

#[test]
fn a_large_array_inlines_32_bit_integers() {
    let mut expected = vec![3];
    expected.put_u32(3);
    expected.put_u32(23 + 3 + 65_536);
    for (tag, field) in [(7, 70_000), (5, u32::MAX), (12, 23)] {
        expected.put_u8(tag);
        expected.put_u32(field);
    }
    expected.put(&[0x80, 0x80, 4]);
    expected.put(&[b'x'; 65_536]);
    let source = format!(r#"[70000, -1, "{}"]"#, "x".repeat(65_536));
    assert!(bytes(&source) == expected && text(&expected) == source);
    let Node::Array(array) = Json::from_bytes(&expected).root().unwrap() else { panic!() };
    assert_eq!((array.get(0).unwrap(), array.get(3).unwrap()), (Some(Node::Int(70_000)), None));
}

#[test]
fn containers_turn_large_past_65535_bytes() {
    let tag = |length| bytes(&format!(r#"["{}"]"#, "x".repeat(length)))[0];
    assert_eq!((tag(65_525), tag(65_526)), (2, 3));
}

#[test]
fn gaps_and_values_out_of_order_are_followed() {
    #[rustfmt::skip]
    let edited = [
        2, 2, 0, 20, 0,
        12, 18, 0, 12, 13, 0,
        12, 10, 0,                       // the entry of a removed element
        1, b'b', b'o', b'l', b'd',       // a string that was cut short
        1, b'a',
    ];
    assert_eq!(text(&edited), r#"["a", "b"]"#);
    assert_eq!(Json::from_bytes(&edited).as_bytes(), edited);
}

#[test]
fn scalars_keep_their_types() {
    let noon = (((2024_u64 * 13 + 2) << 22 | 29 << 17 | 12 << 12) << 24).to_le_bytes();
    let day = (((2024_u64 * 13 + 2) << 22 | 29 << 17) << 24).to_le_bytes();
    let time = (-((1_i64 << 12 | 2 << 6 | 3) << 24 | 500_000)).to_le_bytes();
    let cases: [(&[u8], &[u8], &str, &str); 11] = [
        (&[4], &[2], "Bool", "false"),
        (&[5], &[1, 0], "Int", "1"),
        (&[6], &[1, 0], "UInt", "1"),
        (&[11], &1_f64.to_le_bytes(), "Double", "1.0"),
        (&[15, 246, 4], &[2, 1, 0x81, 0], "Decimal", "1.0"),
        (&[15, 10, 8], &day, "Date(", r#""2024-02-29""#),
        (&[15, 11, 8], &time, "Time(", r#""-01:02:03.500000""#),
        (&[15, 12, 8], &noon, "DateTime", r#""2024-02-29 12:00:00.000000""#),
        (&[15, 7, 8], &noon, "Timestamp", r#""2024-02-29 12:00:00.000000""#),
        (&[15, 15, 2], &[0xca, 0xfe], "Opaque", r#""base64:type15:yv4=""#),
        (&[15, 253, 2], b"hi", "Opaque", r#""hi""#),
    ];
    for (head, body, variant, printed) in cases {
        let document = [head, body].concat();
        let json = Json::from_bytes(&document);
        assert!(format!("{:?}", json.root().unwrap()).starts_with(variant), "{printed}");
        assert_eq!(text(&document), printed);
        assert_eq!(JsonValue::try_from(json).unwrap().to_bytes().unwrap(), document);
    }
}

#[test]
fn a_walk_visits_keys_values_and_ends_in_order() {
    let mut seen = String::new();
    let document = bytes(r#"{"a": [1, {}], "b": null}"#);
    let walked = Json::from_bytes(&document).walk(|token| {
        seen.push(match token {
            Token::Key(key) => key[0].into(),
            Token::Value(Node::Array(_) | Node::Object(_)) => '(',
            Token::Value(_) => '.',
            Token::End(_) => ')',
        });
    });
    walked.unwrap();
    assert_eq!(seen, "(a(.())b.)");
}

#[test]
fn broken_documents_are_malformed() {
    for length in 1..OBJECT.len() {
        assert_eq!(refusal(&OBJECT[..length]), Malformed);
    }
    // An offset into the header, one past the end, a count too large, keys repeated and unsorted.
    for (at, byte) in [(24, 0), (24, 37), (1, 200), (26, b'c'), (26, b'd')] {
        let mut document = OBJECT.to_vec();
        document[at] = byte;
        assert_eq!(refusal(&document), Malformed, "{at}");
    }
    let scalars: [&[u8]; 6] = [
        &[13],
        &[4, 3],
        &[12, 1, 0xff],
        &[12, 0x80, 0x80, 0x80, 0x80, 0x80, 0],
        &[11, 0, 0, 0, 0, 0, 0, 0xf0, 0x7f],
        &[15, 10, 1, 0],
    ];
    for scalar in scalars {
        assert_eq!(refusal(scalar), Malformed);
        let mut out = b"kept".to_vec();
        assert!(Json::from_bytes(scalar).print::<false>(&mut out).is_err());
        assert_eq!(out, b"kept");
    }
}

#[test]
fn shared_children_are_refused() {
    assert_eq!(refusal(&tower(90, 2)), Malformed);
    assert_eq!(refusal(&[2, 2, 0, 14, 0, 12, 10, 0, 12, 10, 0, 3, b'a', b'b', b'c']), Malformed);
    assert!(Json::from_bytes(&tower(90, 2)).to_text().is_err());
    assert!(JsonValue::try_from(Json::from_bytes(&tower(90, 2))).is_err());
}

#[test]
fn depth_is_limited() {
    assert_eq!(text(&tower(99, 1)), nested(100));
    assert_eq!(refusal(&tower(100, 1)), LimitExceeded);
    let (deep, deepest) = (tower(254, 1), tower(70_000, 1));
    let json = Json::from_bytes(&deep).with_max_depth(u16::MAX);
    assert_eq!(json.to_text().unwrap(), nested(255));
    assert_eq!(JsonValue::try_from(json).unwrap().to_bytes().unwrap_err().kind(), LimitExceeded);
    let json = Json::from_bytes(&deepest).with_max_depth(u16::MAX);
    assert_eq!(json.to_text().unwrap_err().kind(), LimitExceeded);
    let Node::Array(array) = json.with_max_depth(1).root().unwrap() else { panic!() };
    assert_eq!(array.get(0).unwrap_err().kind(), LimitExceeded);
}

#[test]
fn what_a_server_cannot_hold_is_not_written() {
    let long_key = JsonValue::from_iter([("k".repeat(65_536), 1)]);
    for value in [f64::NAN.into(), long_key, JsonValue::Opaque(246, vec![1])] {
        assert_eq!(value.to_bytes().unwrap_err().kind(), InvalidInput);
    }
}
