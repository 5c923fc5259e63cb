//! Files that come with logs: a schema, one column's declaration, or an index.

#![no_main]

use std::path::Path;

use binlog_codec::log_set::parse_index;
use binlog_codec::table::{Schema, Table, TableDef};
use binlog_codec_fuzz::SERVERS;

fn build_and_match(text: &str) {
    let declared = TableDef::new("d", "t").column("c", text);
    let schema = Schema::from_json(text).unwrap_or_else(|_| Schema::from_iter([declared]));
    for server in SERVERS {
        for table in schema.tables().take(4).filter_map(|table| table.build(server).ok()) {
            for definition in schema.tables().take(4) {
                let merged = Table::from_map(table.map().clone(), server, Some(definition));
                let _ = merged.expect("a built map can be encoded").check();
            }
        }
    }
}

/// An index's entries are looked for on disk, so none may be absolute or climb out of its folder.
fn confined(index: &[u8]) -> Vec<u8> {
    let confine = |(&before, &byte): (&u8, &u8)| match (before, byte) {
        (b'.', b'.') => b'_',
        (b'.' | b'a'..=b'z', _) => byte,
        (_, b'/' | b'\\') => b'_',
        _ => byte,
    };
    [0].iter().chain(index).zip(index).map(confine).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    build_and_match(&String::from_utf8_lossy(input));
    parse_index(&String::from_utf8_lossy(&confined(input)), Path::new("no-such-folder"));
});
