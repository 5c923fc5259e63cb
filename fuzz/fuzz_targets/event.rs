//! One event: a server, a type, the body of a table map if one comes first, then the event's body.

#![no_main]

use binlog_codec::event::{EventType, PayloadCompression, TransactionPayloadEvent};
use binlog_codec::{Encoder, Event, Reader};
use binlog_codec_fuzz::{consume_events, decoder, format, frame, split};

fn alone(server: u8, kind: EventType, body: &[u8]) {
    let (event, decoder) = (frame(kind, body), decoder().with_format(format(server)));
    if let Ok(mut events) = decoder.clone().decode(&event) {
        while let Ok(Some(_)) = events.next_event() {}
    }
    consume_events(&event, decoder);
}

/// Both bodies lack their table ids, so that they stay a pair.
fn after_map(server: u8, map: &[u8], kind: EventType, rows: &[u8]) {
    let events = [(EventType::TABLE_MAP, map), (kind, rows)]
        .map(|(kind, body)| frame(kind, &[&[1, 0, 0, 0, 0, 0], body].concat()));
    consume_events(&events.concat(), decoder().with_format(format(server)));
}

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

/// Tries the input as MariaDB's zlib block, as a zstd stream, and as the events inside a payload,
/// which must read the same whether compressed or not.
fn as_payload(input: &[u8]) {
    let query = frame(EventType::COMPRESSED_QUERY, &[&[0; 14], input].concat());
    consume_events(&query, decoder().with_format(format(1)));
    consume_events(&wrap(PayloadCompression::ZSTD, None, input), decoder().with_format(format(0)));

    let (size, compressed) = (Some(input.len() as u64), zstd::bulk::compress(input, 1).unwrap());
    assert_eq!(
        read(&wrap(PayloadCompression::ZSTD, size, &compressed)),
        read(&wrap(PayloadCompression::NONE, size, input))
    );
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let &[server, kind, ref bodies @ ..] = input else { return };
    let Some((map, body)) = split(bodies) else { return };
    let kind = EventType(kind);
    if !map.is_empty() {
        return after_map(server, map, kind, body);
    }
    alone(server, kind, body);
    if matches!(kind, EventType::TRANSACTION_PAYLOAD | EventType::COMPRESSED_QUERY) {
        as_payload(body);
    }
});
