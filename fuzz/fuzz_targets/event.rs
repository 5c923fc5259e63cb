//! One event: a server, a type, then the body.

#![no_main]

use binlog_codec::event::EventType;
use binlog_codec_fuzz::{consume_events, decoder, format, frame};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [server, kind, body @ ..] = input else { return };
    let (event, decoder) = (frame(EventType(*kind), body), decoder().with_format(format(*server)));
    if let Ok(mut events) = decoder.clone().decode(&event) {
        while let Ok(Some(_)) = events.next_event() {}
    }
    consume_events(&event, decoder);
});
