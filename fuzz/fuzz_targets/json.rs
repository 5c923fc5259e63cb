//! A binary JSON document, then diffs to apply to it. The diffs are also tried as JSON text.

#![no_main]

use binlog_codec::json::{Json, JsonDiffs, JsonValue};
use binlog_codec_fuzz::{consume_json, split};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((document, rest)) = split(input) else { return };
    let (document, diffs) = (Json::from_bytes(document), JsonDiffs::from_bytes(rest));
    consume_json(document);
    std::hint::black_box(format!("{document:?} {diffs:?}"));
    if let Ok(after) = diffs.apply(document) {
        Json::from_bytes(&after).validate().expect("diffs give a valid document");
    }
    if let Ok(Ok(tree)) = str::from_utf8(rest).map(str::parse::<JsonValue>) {
        let bytes = tree.to_bytes().expect("parsed text can be encoded");
        assert_eq!(JsonValue::try_from(Json::from_bytes(&bytes)).unwrap(), tree);
    }
});
