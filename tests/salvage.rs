//! Reading on after damage.

#![cfg(all(feature = "zlib", feature = "zstd"))]

mod fixtures;
mod support;

use std::collections::VecDeque;
use std::ops::Range;

use binlog_codec::event::{EventType, Header};
use binlog_codec::read::{Salvage, Source};
use binlog_codec::table::TableDef;
use binlog_codec::{Decoder, Error, ErrorKind, Limits, Reader, Server, Writer};
use fixtures::Fixture;

#[derive(Debug, Default)]
struct Salvaged {
    events: Vec<(Range<usize>, EventType, Header)>,
    skipped: Vec<Range<usize>>,
    error: Option<Error>,
}

fn salvage(reader: &mut Reader<impl Source>) -> Salvaged {
    let (mut salvage, mut found) = (Salvage::new(), Salvaged::default());
    loop {
        let more = salvage.advance(reader, |skipped| {
            assert_eq!(skipped.cause().offset(), Some(skipped.range().start));
            found.skipped.push(skipped.range().start as usize..skipped.range().end as usize);
        });
        if !matches!(more, Ok(true)) {
            return Salvaged { error: more.err(), ..found };
        }
        let event = reader.event().unwrap();
        event.rows().unwrap().map(|rows| rows.validate().unwrap());
        let place = event.offset().unwrap() as usize..event.end_offset().unwrap() as usize;
        found.events.push((place, event.event_type(), event.header));
    }
}

fn salvage_slice(bytes: &[u8]) -> Salvaged {
    salvage(&mut Reader::from_slice(bytes))
}

fn is_rows(kind: EventType) -> bool {
    kind.name().is_some_and(|name| name.contains("_rows") && name != "Annotate_rows")
}

#[test]
fn a_flip_costs_its_event_and_the_rows_that_needed_it() {
    for log in ["mysql-8.4/zstd", "mariadb-10.11/compressed-events"].map(fixtures::one) {
        let whole = salvage_slice(&log.bytes);
        assert!(whole.skipped.is_empty() && whole.events.len() == log.ends.len());
        let places = log.ends[0] as usize..log.bytes.len();
        for at in places.filter(|&at| at - log.event_at(at).start < 19 || at % 16 == 0) {
            let mut bytes = log.bytes.clone();
            bytes[at] ^= 1 << (at % 8);
            let (found, damaged) = (salvage_slice(&bytes), log.event_at(at));
            let [skipped] = &found.skipped[..] else { panic!("at {at}: {found:?}") };
            assert!(found.error.is_none() && skipped.start == damaged.start, "at {at}: {found:?}");

            let (lost, kept): (Vec<_>, Vec<_>) =
                whole.events.iter().cloned().partition(|event| skipped.contains(&event.0.start));
            assert_eq!(found.events, kept);
            assert_eq!(skipped.end, lost.last().unwrap().0.end);
            let lost_a_map = lost[0].1 == EventType::TABLE_MAP;
            assert!(lost.iter().all(|event| event.0 == damaged || lost_a_map && is_rows(event.1)));
        }
    }
}

#[test]
fn reading_goes_on_after_bytes_are_zeroed_removed_or_inserted() {
    let log = fixtures::one("mysql-8.4/mixed-full");
    let whole = salvage_slice(&log.bytes).events;
    for replacement in [vec![0; 512], vec![], vec![0xff; 300_000], (0..=255).collect()] {
        let bytes = [&log.bytes[..3000], &replacement, &log.bytes[3512..]].concat();
        let found = salvage(&mut Reader::new(&bytes[..]));
        assert!(found.error.is_none() && found.skipped.len() == 1, "{found:?}");
        let untouched = whole.iter().filter(|event| event.0.end <= 3000 || event.0.start >= 3512);
        for (_, kind, header) in untouched.filter(|event| !is_rows(event.1)) {
            assert!(found.events.iter().any(|event| (event.1, event.2) == (*kind, *header)));
        }
        let given: usize = found.events.iter().map(|event| event.0.len()).sum();
        assert_eq!(4 + given + found.skipped[0].len(), bytes.len());
    }
}

/// One statement with a rows event for each value.
fn blobs(values: &[&[u8]]) -> (Fixture, Vec<Range<usize>>) {
    let table = TableDef::new("d", "t").column("c", "LONGBLOB").build(Server::MYSQL_8_4).unwrap();
    let mut writer = Writer::for_server(Vec::new(), Server::MYSQL_8_4).with_max_rows_size(1);
    values.iter().for_each(|&value| writer.insert(&table, &[value.into()]).unwrap());
    writer.commit().unwrap();
    let log = Fixture::new("blobs".into(), writer.finish().unwrap()).unwrap();
    let events = salvage_slice(&log.bytes).events.into_iter();
    let rows: Vec<_> = events.filter(|event| is_rows(event.1)).map(|event| event.0).collect();
    assert_eq!(rows.len(), values.len());
    (log, rows)
}

#[test]
fn a_large_event_is_found_and_keeps_its_table() {
    let (mut log, rows) = blobs(&[b"small", &[7; 200_000]]);
    log.bytes[rows[0].start..][..19].fill(0xff);
    let found = salvage(&mut Reader::new(&log.bytes[..]));
    assert_eq!(found.skipped, rows[..1]);
    assert!(found.events.iter().any(|event| event.0 == rows[1]));
}

#[test]
fn events_are_not_taken_from_a_log_inside_a_damaged_blob() {
    let (mut log, rows) = blobs(&[&fixtures::one("mysql-8.4/basic").bytes, b"next"]);
    log.bytes[rows[0].start + 40] ^= 1;
    let found = salvage_slice(&log.bytes);
    assert_eq!((&found.skipped[..], found.events.len()), (&rows[..1], log.ends.len() - 1));
}

#[test]
fn a_tail_is_not_damage() {
    let log = fixtures::one("mysql-8.4/basic");
    let (mut reader, mut events) = (Reader::new(VecDeque::new()), 0);
    for piece in log.bytes.chunks(13) {
        reader.get_mut().extend(piece);
        let found = salvage(&mut reader);
        assert!(found.skipped.is_empty());
        assert!(found.error.is_none_or(|error| error.kind() == ErrorKind::Truncated));
        events += found.events.len();
    }
    assert_eq!(events, log.ends.len());
}

#[test]
fn it_stops_where_no_checksum_can_vouch_for_an_event() {
    for (case, at, offset) in
        [("mysql-8.4/checksum-none", 127 + 12, 127), ("mysql-8.4/basic", 60, 4)]
    {
        let mut log = fixtures::one(case);
        log.bytes[at] ^= 0x80;
        let found = salvage_slice(&log.bytes);
        assert!(found.skipped.is_empty());
        assert_eq!(found.error.unwrap().offset(), Some(offset));
    }
}

#[test]
fn headers_that_all_claim_the_rest_of_the_log_end_the_search() {
    const SIZE: u32 = 1 << 20;
    let mut bytes = fixtures::one("mysql-8.4/basic").bytes;
    // Without this the first header is believed, and all the others are passed over with it.
    bytes.extend([0xff; 19]);
    while bytes.len() < SIZE as usize - 100 {
        let size = SIZE - bytes.len() as u32;
        bytes.extend(
            [&[0, 0, 0, 0, 2, 1, 0, 0, 0][..], &size.to_le_bytes(), &SIZE.to_le_bytes(), &[0; 2]]
                .concat(),
        );
    }
    bytes.resize(SIZE as usize, 0);
    let mut limits = Limits::default();
    limits.max_event_size = SIZE;
    let mut reader = Reader::from_slice(&bytes).with_decoder(Decoder::new().with_limits(limits));
    let found = salvage(&mut reader);
    assert_eq!(found.error.unwrap().kind(), ErrorKind::LimitExceeded);
}

#[cfg(feature = "cli")]
#[test]
fn commands_stop_at_damage_unless_told_to_skip_it() {
    let (mut log, rows) = blobs(&[b"first", b"second", b"third"]);
    log.bytes[rows[1].end - 6] ^= 1;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("log"), &log.bytes).unwrap();
    let Range { start, end } = rows[1];

    for (command, stopped_lines, salvaged_lines) in
        [("rows", 1, 2), ("events", 7, 9), ("verify", 1, 1)]
    {
        let stopped = support::binlog(&folder, &[command, "log"]);
        assert_eq!((stopped.code, stopped.lines().len()), (1, stopped_lines), "{command}");
        assert!(stopped.stderr.contains(&format!("offset {start}")), "{}", stopped.stderr);

        let salvaged = support::binlog(&folder, &[command, "--skip-damaged", "log"]);
        assert_eq!((salvaged.code, salvaged.lines().len()), (1, salvaged_lines), "{command}");
        assert!(salvaged.stderr.contains(&format!("from {start} to {end}")), "{}", salvaged.stderr);
    }
}
