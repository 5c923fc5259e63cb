//! A table map and its rows: a server, the rows' type, then both bodies without their table ids.

#![no_main]

use binlog_codec::event::EventType;
use binlog_codec_fuzz::{consume_events, decoder, format, frame, split};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [server, kind, bodies @ ..] = input else { return };
    let Some((map, rows)) = split(bodies) else { return };
    let events = [(EventType::TABLE_MAP, map), (EventType(*kind), rows)]
        .map(|(kind, body)| frame(kind, &[&[1, 0, 0, 0, 0, 0], body].concat()));
    consume_events(&events.concat(), decoder().with_format(format(*server)));
});
