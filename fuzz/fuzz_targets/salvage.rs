//! Salvage accounts for every byte, from a slice and from a stream. Six bytes say where the log is
//! overwritten, where bytes are cut out, and how many.

#![no_main]

use std::ops::Range;

use binlog_codec::Reader;
use binlog_codec::read::{Salvage, Source};
use binlog_codec_fuzz::{decoder, with_checksums};

/// The ranges of events and of damage, and whether the log was read to its end.
fn salvage(reader: Reader<impl Source>) -> (Vec<Range<u64>>, bool) {
    let mut reader = reader.with_decoder(decoder().with_checksum_verification(true));
    let (mut salvage, mut ranges) = (Salvage::new(), Vec::new());
    loop {
        match salvage.advance(&mut reader, |skipped| ranges.push(skipped.range())) {
            Ok(true) => {
                let event = reader.event().expect("a salvaged event can be read");
                ranges.push(event.offset().unwrap()..event.end_offset().unwrap());
            }
            end => return (ranges, end.is_ok()),
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [a, b, byte, c, d, removed, log @ ..] = input else { return };
    let mut log = with_checksums(log);
    let place = |bytes: [u8; 2]| usize::from(u16::from_le_bytes(bytes));
    log.iter_mut().skip(place([*a, *b])).take(1).for_each(|old| *old = *byte);
    let cut = place([*c, *d]).min(log.len());
    log.drain(cut..log.len().min(cut + usize::from(*removed)));

    let (ranges, ended) = salvage(Reader::from_slice(&log));
    // Events inside a compressed one share its range, and an empty one gives none.
    assert!(ranges.is_sorted_by_key(|range| range.start), "{ranges:?}");
    let mut reached = 4;
    for range in ranges.iter().cloned().chain(ended.then_some(log.len() as u64..0)) {
        let is_payload = |at: u64| log.get(at as usize + 4) == Some(&40);
        assert!(range.start <= reached || is_payload(reached), "nothing accounts for {reached}");
        reached = range.end;
    }
    assert_eq!(salvage(Reader::new(&log[..])), (ranges, ended));
});
