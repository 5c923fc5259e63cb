//! Whatever parses is written back as the same bytes.

#![no_main]

use binlog_codec::{Reader, Wrappers};
use binlog_codec_fuzz::{assert_reencodes, decoder, with_checksums};

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    let log = with_checksums(log);
    let decoder = decoder().with_checksum_verification(true).with_wrappers(Wrappers::Keep);
    let mut reader = Reader::from_slice(&log).with_decoder(decoder);
    while let Ok(true) = reader.advance() {
        assert_reencodes(&reader);
    }
});
