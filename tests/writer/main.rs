//! Building, editing and masking logs, checked without a server.

#![cfg(all(feature = "charsets", feature = "zlib", feature = "zstd"))]

mod build;
#[cfg(feature = "cli")]
mod command;
mod corpus;
#[path = "../support/counting.rs"]
mod counting;
mod edit;
mod files;
mod mask;
mod memory;
mod values;

use std::fs;
use std::path::{Path, PathBuf};

use binlog_codec::event::{Checksum, RowsFlags};
use binlog_codec::table::{Table, TableDef};
use binlog_codec::{Body, Decoder, Event, Reader, Server, Value, Wrappers, Writer};

const SERVERS: [Server; 5] = [
    Server::MYSQL_5_7,
    Server::MYSQL_8_0,
    Server::MYSQL_8_4,
    Server::MYSQL_9_6,
    Server::MARIADB_10_11,
];
const SOURCE: &str = "3e11fa47-71ca-11e1-9e33-c80aa9429562";

fn corpus_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus").join(path)
}

fn corpus_log(case: &str) -> Vec<u8> {
    fs::read(corpus_path(case).join("binlog.000001")).unwrap()
}

fn table(name: &str, server: Server) -> Table {
    let table = TableDef::new("shop", name).column("id", "INT PRIMARY KEY");
    table.column("email", "LONGTEXT").build(server).unwrap()
}

fn built(server: Server, work: impl FnOnce(&mut Writer<Vec<u8>>, &Table)) -> Vec<u8> {
    let mut writer = Writer::for_server(Vec::new(), server);
    work(&mut writer, &table("users", server));
    writer.commit().unwrap();
    writer.finish().unwrap()
}

fn copied<'a>(mut writer: Writer<Vec<u8>>, events: impl IntoIterator<Item = Event<'a>>) -> Vec<u8> {
    events.into_iter().for_each(|event| writer.write(&event).unwrap());
    writer.finish().unwrap()
}

fn events(log: &[u8]) -> Vec<Event<'static>> {
    Reader::from_slice(log).map(Result::unwrap).collect()
}

/// The events with their compressed ones unopened.
fn stored_events(log: &[u8]) -> Vec<Event<'static>> {
    let decoder = Decoder::new().with_wrappers(Wrappers::Keep);
    Reader::from_slice(log).with_decoder(decoder).map(Result::unwrap).collect()
}

/// The events after those that start a log. Rows that end their statement have a full stop.
fn outline(log: &[u8]) -> String {
    let describe = |event: &Event<'_>| match &event.body {
        Body::Query(query) => query.statement.to_string_lossy().into_owned(),
        Body::TableMap(map) => format!("map {}", map.table().name()),
        Body::Rows(rows) => {
            let end = if rows.flags.contains(RowsFlags::END_OF_STATEMENT) { "." } else { "" };
            format!("{:?} {}{end}", rows.rows.operation(), rows.rows.validate().unwrap())
        }
        Body::Gtid(_) => "Gtid".into(),
        _ => event.event_type().name().unwrap().into(),
    };
    Vec::from_iter(events(log).iter().skip(2).map(describe)).join(", ")
}

/// Each image as its logged values, separated by spaces.
fn images(log: &[u8]) -> Vec<String> {
    let text = |value: &Value<'_>| match value {
        Value::Null => "NULL".into(),
        Value::RawString(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        other => other.to_text().map_or_else(|_| format!("{other:?}"), Into::into),
    };
    let mut images = Vec::new();
    for event in events(log) {
        let Some(rows) = event.rows().unwrap() else { continue };
        let mut changes = rows.changes();
        while let Some(change) = changes.next_change().unwrap() {
            for row in change.images() {
                images.push(Vec::from_iter(row.cells().map(|(_, value)| text(value))).join(" "));
            }
        }
    }
    images
}

/// Checks every position and transaction length against where the events lie. Reading has checked
/// sizes and checksums.
#[track_caller]
fn check_layout(log: &[u8]) {
    let events = stored_events(log);
    for (index, event) in events.iter().enumerate() {
        assert_eq!(Some(event.header.log_pos.into()), event.end_offset(), "{event:?}");
        if let Body::Gtid(start) = &event.body
            && let Some(length) = start.transaction_length
        {
            let is_after = |it: &&Event<'_>| {
                matches!(it.body, Body::Gtid(_) | Body::Rotate(_) | Body::Stop(_))
            };
            let next = events[index + 1..].iter().find(is_after).and_then(Event::offset);
            assert_eq!(event.offset().unwrap() + length, next.unwrap_or(log.len() as u64));
        }
    }
}

fn checksum_of(log: &[u8]) -> Checksum {
    let mut reader = Reader::from_slice(log);
    reader.advance().unwrap();
    reader.decoder().format().unwrap().checksum()
}

fn is_compressed(log: &[u8]) -> bool {
    events(log).iter().any(|event| event.wrapper().is_some())
}

fn holds(log: &[u8], text: &str) -> bool {
    memchr::memmem::find(log, text.as_bytes()).is_some()
}
