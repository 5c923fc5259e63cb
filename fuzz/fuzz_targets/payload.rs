//! Compressed payloads. The input is tried as a zstd stream, as MariaDB's zlib block, and as the
//! events inside a payload, which must read the same whether compressed or not.

#![no_main]

use binlog_codec::event::{EventType, PayloadCompression, TransactionPayloadEvent};
use binlog_codec::{Encoder, Event, Reader};
use binlog_codec_fuzz::{consume_events, decoder, format, frame};

fn wrap(compression: PayloadCompression, size: Option<u64>, payload: &[u8]) -> Vec<u8> {
    let (event, mut bytes) = (TransactionPayloadEvent::new(compression, size, payload), Vec::new());
    Encoder::new(format(0)).encode(&Event::new(event), &mut bytes).unwrap();
    bytes
}

/// As text, because a NaN does not equal itself.
fn read(wrapper: &[u8]) -> Vec<Option<String>> {
    let decoder = decoder().with_format(format(0));
    let events = Reader::from_slice(wrapper).with_offset(1000).with_decoder(decoder);
    events.map(|event| event.ok().map(|event| format!("{:?}", event.body))).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let query = frame(EventType::COMPRESSED_QUERY, &[&[0; 14], input].concat());
    consume_events(&query, decoder().with_format(format(1)));
    consume_events(&wrap(PayloadCompression::ZSTD, None, input), decoder().with_format(format(0)));

    let (size, compressed) = (Some(input.len() as u64), zstd::bulk::compress(input, 1).unwrap());
    assert_eq!(
        read(&wrap(PayloadCompression::ZSTD, size, &compressed)),
        read(&wrap(PayloadCompression::NONE, size, input))
    );
});
