//! A log that is cut up or damaged. Four bytes choose the cuts, and six the damage.

#![no_main]

use std::io::{self, Read};
use std::ops::Range;

use binlog_codec::event::Header;
use binlog_codec::read::{Salvage, Source};
use binlog_codec::{Error, ErrorKind, Reader};
use binlog_codec_fuzz::{decoder, with_checksums};

struct Trickle<'a> {
    rest: &'a [u8],
    sizes: [u8; 4],
    turn: usize,
}

impl Read for Trickle<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.turn += 1;
        // Every fifth turn gives something, whatever the sizes are.
        match self.sizes.get(self.turn % 5).copied().unwrap_or(2) {
            1 => Err(io::ErrorKind::Interrupted.into()),
            size => {
                let length = out.len().min(size.saturating_sub(1).into());
                self.rest.read(&mut out[..length])
            }
        }
    }
}

/// Where each event is, its header, and a digest of its bytes.
type Seen = Vec<(Option<u64>, Header, u32)>;

fn read(reader: &mut Reader<impl Source>, seen: &mut Seen) -> Result<(), Error> {
    while let Some(event) = reader.next_event()? {
        let (offset, header) = (event.offset(), event.header);
        seen.push((offset, header, crc32fast::hash(reader.stored())));
    }
    Ok(())
}

fn place(end: Result<(), Error>) -> Option<(ErrorKind, Option<u64>)> {
    end.err().map(|error| (error.kind(), error.offset()))
}

/// It reads as the slice does: in pieces of any size, with pauses as in a file that is still being
/// written, and in chunks for threads.
fn assert_cuts_do_not_matter(sizes: [u8; 4], log: &[u8]) {
    let (slice, mut whole) = (|| Reader::from_slice(log).with_decoder(decoder()), Seen::new());
    let end = place(read(&mut slice(), &mut whole));

    let mut tail = Reader::new(Trickle { rest: log, sizes, turn: 0 }).with_decoder(decoder());
    let mut pieces = Seen::new();
    let tail_end = loop {
        let tail_end = place(read(&mut tail, &mut pieces));
        let may_go_on = matches!(tail_end, None | Some((ErrorKind::Truncated, _)));
        if !may_go_on || tail.get_mut().rest.is_empty() {
            break tail_end;
        }
    };
    assert_eq!((&pieces, tail_end), (&whole, end));

    let size = usize::from(sizes[0]) * 8;
    let (mut borrowed, mut owned) = (Seen::new(), Seen::new());
    let borrowed_end =
        slice().chunks(size).try_for_each(|mut chunk| read(&mut chunk, &mut borrowed));
    let mut stream = Reader::new(log).with_decoder(decoder()).chunks(size);
    let owned_end = stream.try_for_each(|mut chunk| read(&mut chunk, &mut owned));
    assert_eq!((&borrowed, place(borrowed_end)), (&whole, end));
    assert_eq!((&owned, place(owned_end)), (&whole, end));
}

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

/// `damage` says where the log is overwritten and with what, where bytes are cut out, and how many.
fn assert_salvage_accounts_for_every_byte(damage: [u8; 6], log: &[u8]) {
    let [a, b, byte, c, d, removed] = damage;
    let mut log = with_checksums(log);
    let place = |bytes: [u8; 2]| usize::from(u16::from_le_bytes(bytes));
    log.iter_mut().skip(place([a, b])).take(1).for_each(|old| *old = byte);
    let cut = place([c, d]).min(log.len());
    log.drain(cut..log.len().min(cut + usize::from(removed)));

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
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&sizes, rest)) = input.split_first_chunk() else { return };
    let Some((&damage, log)) = rest.split_first_chunk() else { return };
    assert_cuts_do_not_matter(sizes, log);
    assert_salvage_accounts_for_every_byte(damage, log);
});
