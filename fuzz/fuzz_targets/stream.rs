//! The packets of a replication stream, written to a relay log and grouped into transactions.

#![no_main]

use binlog_codec::stream::{Packets, RelayWriter, StreamDecoder};
use binlog_codec::transaction::Committed;
use binlog_codec::{Result, Server};
use binlog_codec_fuzz::{commit, decoder, limits};

fn receive(input: &[u8]) -> Result<()> {
    let mut packets = Packets::new().with_limits(limits());
    let (mut stream, mut committed) =
        (StreamDecoder::new().with_decoder(decoder()), Committed::new());
    let mut relay = RelayWriter::new(std::io::sink(), Server::MYSQL_8_4, 2)?;
    for piece in input.chunks(61) {
        packets.push(piece);
        while let Some(payload) = packets.next_payload()? {
            let Some(mut received) = stream.decode(payload)? else { return Ok(()) };
            let _ = (relay.write(&received), received.acknowledgement());
            while let Some(event) = received.next_event()? {
                commit(&mut committed, &event);
            }
        }
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let _ = receive(input);
});
