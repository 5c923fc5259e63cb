//! Real logs that are cut short, still being written, or have a bit flipped.

#![cfg(all(feature = "zlib", feature = "zstd"))]

mod fixtures;
mod support;

use std::collections::VecDeque;
use std::io::Write;

use binlog_codec::event::Checksum;
use binlog_codec::read::Source;
use binlog_codec::render::{EventList, JsonLines};
use binlog_codec::{Body, Error, ErrorKind, Reader};
use fixtures::Fixture;

/// Where each event ends that the reader has to give now, and the error after them.
fn read_on(reader: &mut Reader<impl Source>) -> (Vec<u64>, Option<Error>) {
    let mut ends = Vec::new();
    loop {
        match reader.next_event() {
            Ok(Some(event)) => ends.extend(event.end_offset()),
            end => return (ends, end.err()),
        }
    }
}

/// The log was read as far as `cut`, and gave `ends`.
#[track_caller]
fn assert_cut_is_reported(log: &Fixture, cut: usize, ends: &[u64], error: Option<Error>) {
    let (cut, name) = (cut as u64, &log.name);
    let complete = &log.ends[..log.ends.partition_point(|&end| end <= cut)];
    assert_eq!(ends, complete, "{name} cut at {cut}");
    let expected = match complete.last() {
        Some(&end) if end == cut => None,
        Some(&end) => Some(end),
        None => Some(if cut < 4 { 0 } else { 4 }),
    };
    assert_eq!(
        error.map(|error| (error.kind(), error.offset())),
        expected.map(|offset| (ErrorKind::Truncated, Some(offset))),
        "{name} cut at {cut}"
    );
}

#[test]
fn a_cut_gives_every_complete_event_then_an_error() {
    for log in fixtures::some(&[
        "mysql-8.4/basic",
        "mysql-8.4/zstd",
        "mysql-8.0/zstd-checksum-none",
        "mysql-5.7/rows-v1",
        "mariadb-10.11/checksum-none",
        "mariadb-10.11/compressed-events",
    ]) {
        for cut in 0..=log.bytes.len() {
            let (ends, error) = read_on(&mut Reader::from_slice(&log.bytes[..cut]));
            assert_cut_is_reported(&log, cut, &ends, error);
        }
    }
}

/// This also cuts the logs at every byte, without reading its start again each time.
#[test]
fn a_tail_is_resumed_as_each_byte_arrives() {
    for log in
        fixtures::all().iter().filter(|log| fixtures::is_thorough() || log.bytes.len() < 5000)
    {
        let (mut reader, mut ends) = (Reader::new(VecDeque::new()), Vec::new());
        for (index, &byte) in log.bytes.iter().enumerate() {
            reader.get_mut().push_back(byte);
            let (more, error) = read_on(&mut reader);
            ends.extend(more);
            assert_cut_is_reported(log, index + 1, &ends, error);
        }
    }
}

#[test]
fn a_file_is_followed_as_it_grows() {
    let log = fixtures::one("mysql-8.4/zstd");
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let (mut reader, mut ends) = (Reader::open(file.path()).unwrap(), Vec::new());
    for piece in log.bytes.chunks(97) {
        file.write_all(piece).unwrap();
        ends.extend(read_on(&mut reader).0);
    }
    assert_eq!(ends, log.ends);
}

/// Calls `inspect` with the log after each flip from byte `start` on. The quick tests flip each
/// bit of a header and one of every other byte.
fn flip_bits(log: &Fixture, start: usize, mut inspect: impl FnMut(&[u8], usize)) {
    let mut bytes = log.bytes.clone();
    for at in start..bytes.len() {
        let every = fixtures::is_thorough() || at - log.event_at(at).start < 19;
        for bit in (0..8).filter(|bit| every || *bit == at % 8) {
            bytes[at] ^= 1 << bit;
            inspect(&bytes, at);
            bytes[at] ^= 1 << bit;
        }
    }
}

#[test]
fn with_checksums_every_flip_is_reported_at_its_event() {
    for log in
        fixtures::some(&["mysql-8.4/zstd", "mysql-5.7/basic", "mariadb-10.11/compressed-events"])
    {
        if log.checksum != Checksum::CRC32 || log.is_relay_log() {
            continue;
        }
        flip_bits(&log, log.ends[0] as usize, |bytes, at| {
            let (ends, error) = read_on(&mut Reader::from_slice(bytes));
            let start = log.event_at(at).start as u64;
            assert_eq!(error.and_then(|error| error.offset()), Some(start), "{} at {at}", log.name);
            assert_eq!(ends, log.ends[..log.ends.partition_point(|&end| end <= start)]);
        });
    }
}

/// Prints and encodes the events from the one with the flip to the end of its statement.
fn use_damaged_events(bytes: &[u8], at: usize) -> binlog_codec::Result<()> {
    let mut reader = Reader::from_slice(bytes);
    while reader.advance()? {
        if reader.offset() <= at as u64 {
            continue;
        }
        let mut event = reader.event()?;
        EventList::new(Vec::new()).write(&event)?;
        JsonLines::new(Vec::new()).write(&event)?;
        event.reencode()?;
        if event.wrapper().is_none()
            && !matches!(event.body, Body::TableMap(_) | Body::FormatDescription(_))
        {
            break;
        }
    }
    Ok(())
}

#[test]
fn without_checksums_a_flip_gives_an_error_or_a_value() {
    let (mut errors, mut values) = (0, 0);
    for log in fixtures::some(&[
        "mysql-8.0/zstd-checksum-none",
        "mariadb-10.11/checksum-none",
        "mysql-8.4/json-opaque",
        "mysql-8.4/integers",
    ]) {
        let log = log.without_checksums();
        flip_bits(&log, 0, |bytes, at| match use_damaged_events(bytes, at) {
            Ok(()) => values += 1,
            Err(error) => {
                assert!(error.offset().is_some(), "{} at {at}: {error}", log.name);
                errors += 1;
            }
        });
    }
    assert!(errors > 1000 && values > 1000, "{errors} errors and {values} values");
}
