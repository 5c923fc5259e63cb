//! Whatever is generated is read back as itself: a log, then one event from the same input.

#![no_main]

use arbitrary::Unstructured;
use binlog_codec::event::{Checksum, Format};
use binlog_codec::generate::Generator;
use binlog_codec::{Decoder, Encoder, Reader, Result, Server, Wrappers};

fn log_reads_back(input: &[u8], server: Server) -> Result<()> {
    let log = Generator::new(&mut Unstructured::new(input), server).log()?;
    let decoder = Decoder::new().with_schema(log.schema().clone());
    let mut reader = Reader::from_slice(log.as_bytes()).with_decoder(decoder);
    let mut expected = log.changes().iter();
    while let Some(event) = reader.next_event()? {
        let Some(rows) = event.rows()? else { continue };
        rows.validate()?;
        for change in rows.changes() {
            assert_eq!(expected.next().expect("no more changes"), &change?);
        }
    }
    assert_eq!(expected.next(), None);
    Ok(())
}

fn event_reads_back(input: &[u8], server: Server) -> Result<()> {
    let event = Generator::new(&mut Unstructured::new(input), server).event()?;
    let (format, mut bytes) = (Format::new(server, Checksum::CRC32), Vec::new());
    Encoder::new(format).encode(&event, &mut bytes)?;
    let decoder = Decoder::new().with_format(format).with_wrappers(Wrappers::Keep);
    let mut reader = Reader::from_slice(&bytes).with_offset(1000).with_decoder(decoder);
    assert_eq!(reader.next_event()?, Some(event));
    Ok(())
}

libfuzzer_sys::fuzz_target!(|input: (Server, &[u8])| {
    let (server, input) = input;
    log_reads_back(input, server).and_then(|()| event_reads_back(input, server)).unwrap();
});
