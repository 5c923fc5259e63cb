//! However a log is cut up, it reads as the slice does: in pieces of any size, with pauses as in a
//! file that is still being written, and in chunks for threads. Four bytes choose the cuts.

#![no_main]

use std::io::{self, Read};

use binlog_codec::event::Header;
use binlog_codec::read::Source;
use binlog_codec::{Error, ErrorKind, Reader};
use binlog_codec_fuzz::decoder;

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

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&sizes, log)) = input.split_first_chunk() else { return };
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
});
