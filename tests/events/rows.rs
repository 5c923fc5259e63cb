//! Rows events of NDB Cluster, of pre-release servers, and in MariaDB's wrappers.

use binlog_codec::ErrorKind;
use binlog_codec::row::Operation;

use super::*;

/// Table 5, and the end of a statement.
const PREFIX: &[u8] = &[5, 0, 0, 0, 0, 0, 1, 0];
const OPERATIONS: [Operation; 3] = [Operation::Insert, Operation::Update, Operation::Delete];

#[track_caller]
fn check_info(code: u8, bytes: &[u8], expected: &[RowInfo<'_>]) {
    let length = (bytes.len() as u16 + 2).to_le_bytes();
    let rest: &[u8] = if code == 31 { &[1, 1, 1, 0, 4, 0, 5] } else { &[1, 1, 0, 4] };
    let event = round_trip(MYSQL, code, &[PREFIX, &length, bytes, rest]);
    let Body::Rows(parsed) = event.body else { panic!() };
    assert_eq!(Vec::from_iter(parsed.info()), expected);
    assert_eq!(with(parsed.clone(), |it| it.set_info(expected.iter().copied()).unwrap()), parsed);
}

#[test]
fn ndb_info_has_the_fields_that_its_flags_announce() {
    let ndb = |transaction_id, conflict_flags| {
        RowInfo::Ndb(with(NdbInfo::default(), |it| {
            (it.transaction_id, it.conflict_flags) = (transaction_id, conflict_flags);
        }))
    };
    check_info(30, &[0, 4, 0, 0, 0], &[ndb(None, None)]);
    check_info(30, &[0, 12, 0, 1, 0, 9, 0, 0, 0, 1, 0, 0, 0], &[ndb(Some(1 << 32 | 9), None)]);
    check_info(32, &[0, 6, 0, 2, 0, 4, 0], &[ndb(None, Some(4))]);
    check_info(31, &[0, 14, 0, 3, 0, 9, 0, 0, 0, 0, 0, 0, 0, 1, 0], &[ndb(Some(9), Some(1))]);
}

#[test]
fn partition_info_is_longer_in_an_update_and_may_have_neighbours() {
    let partition = |source| {
        RowInfo::Partition(with(PartitionInfo::default(), |it| {
            (it.partition, it.source) = (258, source)
        }))
    };
    let (engine, unknown) = (RowInfo::Engine(64, b"hi"), RowInfo::Unknown(9, &[1, 2]));
    check_info(30, b"\0\x04\x40hi\x01\x02\x01\x09\x01\x02", &[engine, partition(None), unknown]);
    check_info(31, &[1, 2, 1, 3, 0, 9, 1, 2], &[partition(Some(3)), unknown]);
}

#[test]
fn pre_release_rows_stay_bytes_and_are_reported() {
    for (code, operation) in (20..).zip(OPERATIONS) {
        let data: &[u8] = &[1, 1, 0xff, 42];
        check(MYSQL, code, &[PREFIX, data], PreGaRowsEvent::new(5, operation, data));
        let error = round_trip(MYSQL, code, &[PREFIX, data]).rows().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    }
}

#[test]
fn only_the_first_fragment_has_the_size_of_the_whole() {
    let first = with(RowsFragmentEvent::new(1, 2, "ab"), |it| {
        (it.flags, it.original_size) = (1, Some(3));
    });
    check(MARIADB, 172, &[&[2, 0, 0, 0, 1, 0, 0, 0, 1], &3u64.to_le_bytes(), b"ab"], first);
    let second: [&[u8]; 2] = [&[2, 0, 0, 0, 2, 0, 0, 0, 0], b"c"];
    check(MARIADB, 172, &second, RowsFragmentEvent::new(2, 2, "c"));
    assert!(round_trip(MARIADB, 172, &second).rows().is_err());
}

#[test]
fn an_empty_event_for_no_table_ends_a_statement() {
    let event = round_trip(MARIADB, 23, &[&[0xff, 0xff, 0xff, 0xff, 0, 0, 1, 0], &[0]]);
    assert!(event.rows().unwrap().is_none());
}

#[cfg(feature = "zlib")]
#[test]
fn every_compressed_rows_type_opens_to_its_plain_one() {
    // A TINYINT of 4, then one of 5.
    let images: &[u8] = &[0, 4, 0, 5];
    // The length, then zlib: its header, one stored block, and the Adler-32.
    let block = [&[0x81, 4, 0x78, 1, 1, 4, 0, 0xfb, 0xff], images, &[0, 21, 0, 10]].concat();
    let map = sealed(19, &[PREFIX, b"\x01d\0\x01t\0", &[1, 1], &[0], &[0]]);
    for (code, plain) in (166..).zip([23, 24, 25, 30, 31, 32]) {
        let info: &[u8] = if plain < 30 { &[] } else { &[2, 0] };
        let bitmaps: &[u8] = if matches!(plain, 24 | 31) { &[1, 1, 1] } else { &[1, 1] };
        let fields = [PREFIX, info, bitmaps, &block];
        let kept = round_trip(MARIADB, code, &fields).body;
        assert!(matches!(kept, Body::Compressed(it) if it.inner_type() == EventType(plain)));

        let (bytes, mut decoder) = (sealed(code, &fields), decoder(MARIADB));
        decoder.decode(&map).unwrap().next_event().unwrap();
        let mut inside = decoder.decode(&bytes).unwrap();
        let event = inside.next_event().unwrap().unwrap();
        let changes = event.rows().unwrap().unwrap().validate().unwrap();
        assert_eq!(changes, if bitmaps.len() == 3 { 1 } else { 2 });
        assert_eq!(encoded(MARIADB, &event), sealed(plain, &[PREFIX, info, bitmaps, images]));
    }
}
