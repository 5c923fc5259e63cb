//! A whole log, with everything in it used and copied by the writer.

#![no_main]

use binlog_codec::{Reader, Wrappers, Writer};
use binlog_codec_fuzz::{consume_event, decoder};

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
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
});
