//! Chunks read on their own give what one reader gives.

#![cfg(all(feature = "zlib", feature = "zstd"))]

mod support;

use std::io::{self, Read};

use binlog_codec::read::Source;
use binlog_codec::{Body, Decoder, ErrorKind, Event, Limits, Reader};
use support::Case;

type Story = (Vec<(Event<'static>, Option<u64>)>, Option<String>);

/// The events up to the first error, and that error.
fn story<S: Source>(readers: impl IntoIterator<Item = Reader<S>>) -> Story {
    let mut events = Vec::new();
    for event in readers.into_iter().flatten() {
        match event.and_then(|event| event.rows().map(drop).map(|()| event)) {
            Ok(event) => events.push((event.clone(), event.offset())),
            Err(error) => return (events, Some(error.to_string())),
        }
    }
    (events, None)
}

fn check(name: &str, log: &[u8], size: usize) {
    let whole = story([Reader::from_slice(log)]);
    assert!(story(Reader::from_slice(log).chunks(size)) == whole, "{name} as a slice");
    assert!(story(Reader::new(log).chunks(size)) == whole, "{name} as a stream");
}

#[test]
fn every_log_reads_the_same_in_chunks() {
    for case in Case::all() {
        for path in case.logs() {
            for size in [0, 3000, usize::MAX] {
                check(&path.to_string_lossy(), &std::fs::read(&path).unwrap(), size);
            }
        }
    }
}

#[test]
fn damage_is_reported_where_one_reader_reports_it() {
    let log = Case::named("mysql-8.4/basic").first_log();
    for at in (0..log.len()).step_by(7) {
        check(&format!("cut at {at}"), &log[..at], 1);
        let mut flipped = log.clone();
        flipped[at] ^= 1 << (at % 8);
        check(&format!("flip at {at}"), &flipped, 1);
    }
}

#[test]
fn each_transaction_can_be_a_chunk() {
    for name in ["mysql-8.4/xa", "mysql-8.4/zstd", "mariadb-10.11/myisam"] {
        let log = Case::named(name).first_log();
        let is_gtid = |event: &Event<'_>| matches!(event.body, Body::Gtid(_) | Body::MariaGtid(_));
        let mut transactions = 0;
        for chunk in Reader::from_slice(&log).chunks(1) {
            let gtids: Vec<_> = chunk.map(|event| is_gtid(&event.unwrap())).collect();
            assert!(!gtids[1..].contains(&true), "{name}");
            transactions += usize::from(gtids[0]);
        }
        assert!(transactions > 3, "{name}");
    }
}

#[test]
fn a_reader_inside_a_compressed_event_loses_nothing() {
    let log = Case::named("mysql-8.4/zstd").first_log();
    let (whole, _) = story([Reader::from_slice(&log)]);
    for read in 0..whole.len() {
        let (mut slice, mut stream) = (Reader::from_slice(&log), Reader::new(&log[..]));
        assert_eq!(
            (slice.by_ref().take(read).count(), stream.by_ref().take(read).count()),
            (read, read)
        );
        assert!(
            story(slice.chunks(1)).0 == whole[read..] && story(stream.chunks(1)).0 == whole[read..]
        );
    }
}

#[test]
fn what_came_before_a_failed_read_is_kept() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the disk is gone"))
        }
    }
    let log = Case::named("mysql-8.4/basic").first_log();
    let input = || Reader::new(log[..log.len() - 100].chain(Broken));
    let expected = story([input()]);
    assert!(expected.0.len() > 10 && expected.1.as_ref().unwrap().ends_with("the disk is gone"));
    assert_eq!(story(input().chunks(500)), expected);
}

#[test]
fn a_stream_with_no_boundary_is_refused() {
    let log = Case::named("mysql-8.4/basic").first_log();
    let mut reader = Reader::from_slice(&log);
    reader.advance().unwrap();
    let mut endless = log[..reader.offset() as usize].to_vec();
    while !matches!(reader.next_event().unwrap().unwrap().body, Body::TableMap(_)) {}
    endless.extend(reader.stored().repeat(20_000));

    let mut limits = Limits::default();
    limits.max_event_size = 10_000;
    let reader = Reader::new(&endless[..]).with_decoder(Decoder::new().with_limits(limits));
    let error = reader.chunks(1000).flatten().find_map(Result::err).unwrap();
    assert_eq!(error.kind(), ErrorKind::LimitExceeded);
}
