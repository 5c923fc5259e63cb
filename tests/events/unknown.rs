//! What is not understood is kept.

use binlog_codec::ErrorKind;

use super::*;

#[test]
fn every_type_without_a_name_keeps_its_code_and_bytes() {
    let unknown = Vec::from_iter((0..=255).filter(|&code| EventType(code).name().is_none()));
    assert!([0, 7, 44, 100, 173, 255].iter().all(|code| unknown.contains(code)));
    for code in unknown {
        check(MYSQL, code, &[b"\0any"], UnknownEvent::new(EventType(code), "\0any"));
    }
}

#[test]
fn the_start_of_encryption_in_percona_5_7_is_reported_as_that() {
    let start = round_trip(Server::MYSQL_5_7, 159, &[&[1], &[1, 0, 0, 0], b"twelve bytes"]);
    assert_eq!(start.rows().unwrap_err().kind(), ErrorKind::Encrypted);
}

#[test]
fn bytes_after_the_last_known_field_are_kept() {
    let word: &[u8] = &[1, 0, 0, 0, 0, 0, 0, 0];
    let id: &[u8] = &[6, 0, 0, 0];
    let cases: [(u8, &[&[u8]]); 17] = [
        (3, &[]),
        (5, &[&[2], word]),
        (10, &[id]),
        (11, &[id]),
        (13, &[word, word]),
        (14, &[b"\x01\0\0\0v\x01"]),
        (16, &[word]),
        (26, &[&[1, 0], b"\x01x"]),
        (33, &[&[0], UUID, word]),
        (34, &[&[0; 25], &[2], word, word, &[0; 7], &[80], id]),
        (35, &[&[0; 8]]),
        (37, &[&[0; 40], word, &[0; 4]]),
        (38, &[&[0], id, &[1, 0, 0, 0], &[0; 4], b"x"]),
        (41, &[b"\x01\x01f\x02\x01\x04\0"]),
        (161, &[b"\x01\0\0\0f"]),
        (162, &[word, id, &[2], word, &[16], id]),
        (163, &[&[1, 0, 0, 0], id, id, word]),
    ];
    for (code, fields) in cases {
        let longer = round_trip(MYSQL, code, &[&fields.concat(), b"new"]);
        assert_eq!(longer.body, round_trip(MYSQL, code, fields).body);
        assert_eq!(&longer.trailing[..], b"new", "{code}");
    }
}

#[test]
fn unknown_and_reordered_fields_keep_their_places_when_a_known_one_changes() {
    let heartbeat = |position| [2, 1, position, 9, 2, b'h', b'i', 1, 1, b'f', 0];
    let mut event = round_trip(MYSQL, 41, &[&heartbeat(4)]);
    let Body::HeartbeatV2(parsed) = &mut event.body else { panic!() };
    assert_eq!((&parsed.file[..], parsed.position), (&b"f"[..], 4));
    parsed.position = 5;
    assert_eq!(encoded(MYSQL, &event), sealed(41, &[&heartbeat(5)]));

    let payload = round_trip(MYSQL, 40, &[&[1, 1, 2], &[9, 1, 0], &[2, 1, 7], &[0], b"zz"]);
    let Body::TransactionPayload(parsed) = payload.body else { panic!() };
    assert_eq!((parsed.compression, &parsed.payload[..]), (PayloadCompression(7), &b"zz"[..]));
}

#[test]
fn an_unknown_column_type_fails_only_its_rows() {
    let prefix: &[u8] = &[5, 0, 0, 0, 0, 0, 1, 0];
    let map = sealed(19, &[prefix, b"\x01d\0\x01t\0", &[2, 200, 15], &[3, 1, 9, 0], &[3]]);
    let rows = sealed(30, &[prefix, &[2, 0], &[2, 3], &[0, 1, 2, 3]]);
    let mut decoder = decoder(MYSQL);
    for bytes in [map, rows] {
        let mut events = decoder.decode(&bytes).unwrap();
        let event = events.next_event().unwrap().unwrap();
        assert_eq!(encoded(MYSQL, &event), bytes);
        if let Body::Rows(rows) = event.body {
            let error = rows.rows.validate().unwrap_err();
            assert_eq!((error.kind(), error.column()), (ErrorKind::Unsupported, Some("@1")));
        }
    }
}
