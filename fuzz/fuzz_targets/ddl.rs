//! SQL under any server and settings, which two bytes choose. It is classified as one statement, and
//! its lines are followed as DDL, stored and restored, undone, and read as a schema file.

#![no_main]

use binlog_codec::catalog::{Catalog, History};
use binlog_codec::event::{Checksum, FormatDescriptionEvent, TableMapEvent};
use binlog_codec::statement::{Kind, Statement};
use binlog_codec::{Event, Server};
use binlog_codec_fuzz::{SERVERS, assert_catalog_is_restored, query};

/// The answers to every question about a statement agree.
fn classify(statement: Statement<'_>) {
    let kind = statement.kind();
    let tables = statement.tables();
    statement.text();
    match kind {
        Kind::TransactionControl | Kind::Harmless => {
            assert!(!statement.hides_rows() && !statement.concerns("d", "t"));
        }
        Kind::Unknown => assert!(statement.hides_rows() && tables.is_none()),
        _ => {
            assert!(statement.hides_rows() || kind == Kind::Definition);
            for name in tables.iter().flatten().take(4) {
                assert!(statement.concerns(&name.database, &name.table));
            }
        }
    }
}

fn follow(server: Server, settings: u8, text: &[u8]) {
    let mut events = vec![Event::new(FormatDescriptionEvent::new(server, Checksum::NONE))];
    events.extend(text.split(|&byte| byte == b'\n').map(|line| Event::new(query(settings, line))));

    let mut catalog = Catalog::new();
    let mut history = History::new();
    let mut maps = Vec::new();
    for event in &events {
        catalog.apply(event);
        history.push(event);
        let built =
            catalog.redefinitions().last().and_then(|change| change.after()?.build(server).ok());
        maps.push(built.map(|table| Event::new(TableMapEvent::new(1, &table))));
    }
    assert_catalog_is_restored(&catalog);

    let mut rewound = catalog.rewound(&history);
    assert_catalog_is_restored(&rewound);
    for (event, map) in events.iter().zip(&maps) {
        rewound.apply(event);
        map.iter().for_each(|map| rewound.apply(map));
    }

    if let Ok(mut read) = Catalog::read(text) {
        read.schema().write_json(std::io::sink()).expect("a sink takes anything");
        events.iter().for_each(|event| read.apply(event));
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&[server, settings], text)) = input.split_first_chunk() else { return };
    let server = SERVERS[usize::from(server) % SERVERS.len()];
    classify(Statement::new(&query(settings, text)).with_server(server));
    follow(server, settings, text);
});
