//! A schema as JSON, or one column's declaration, built for each server and matched with maps.

#![no_main]

use binlog_codec::table::{Schema, Table, TableDef};
use binlog_codec_fuzz::SERVERS;

libfuzzer_sys::fuzz_target!(|text: &str| {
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
});
