//! A whole log: all of it is used, copied by the writer, and written back as the same bytes.

#![no_main]

use binlog_codec::{Reader, Wrappers, Writer};
use binlog_codec_fuzz::{assert_reencodes, consume_event, decoder, limits, with_checksums};

/// Meets every limit, asks again after errors, and jumps to where the last two bytes say.
fn read_stubbornly(log: &[u8]) {
    let mut tight = limits();
    (tight.max_event_size, tight.max_expanded_size, tight.max_table_memory) = (900, 700, 30_000);
    (tight.max_columns, tight.max_json_depth) = (12, 2);
    let mut reader = Reader::from_slice(log).with_decoder(decoder().with_limits(tight));
    for turn in 0..60 {
        if let (40, Some(offset)) = (turn, log.last_chunk()) {
            let _ = reader.seek(u16::from_le_bytes(*offset).into());
        }
        let _ = reader.advance();
        let _ =
            reader.event().and_then(|event| event.rows()?.map_or(Ok(0), |rows| rows.validate()));
    }
}

fn consume_and_copy(log: &[u8]) {
    let mut reader = Reader::from_slice(log).with_decoder(decoder().with_wrappers(Wrappers::Both));
    let mut writer = Writer::new(Vec::new());
    loop {
        match reader.next_event() {
            Ok(Some(event)) => {
                consume_event(&event);
                let _ = writer.write(&event);
            }
            Ok(None) => break assert_eq!(reader.offset(), log.len() as u64),
            Err(error) => break assert!(error.offset().expect("an offset") <= log.len() as u64),
        }
    }
    let _ = writer.finish();
}

fn reencode(log: &[u8]) {
    let log = with_checksums(log);
    let decoder = decoder().with_checksum_verification(true).with_wrappers(Wrappers::Keep);
    let mut reader = Reader::from_slice(&log).with_decoder(decoder);
    while let Ok(true) = reader.advance() {
        assert_reencodes(&reader);
    }
}

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    read_stubbornly(log);
    consume_and_copy(log);
    reencode(log);
});
