//! Edits of every real log. `BINLOG_CORPUS` names another folder of them.

use std::sync::Arc;

use binlog_codec::event::EventFlags;
use binlog_codec::render::JsonLines;
use binlog_codec::table::Schema;
use binlog_codec::write::Compression;
use serde_json::Value as Json;

use super::*;

pub(super) struct Case {
    pub(super) folder: PathBuf,
    pub(super) logs: Vec<Vec<u8>>,
    pub(super) schema: Arc<Schema>,
}

impl Case {
    pub(super) fn at(folder: PathBuf) -> Self {
        let about: Json =
            serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
        let read = |name: &Json| fs::read(folder.join(name.as_str().unwrap())).unwrap();
        let logs = about["files"].as_array().unwrap().iter().map(read).collect();
        let schema = Schema::from_json(&fs::read_to_string(folder.join("schema.json")).unwrap());
        Self { logs, schema: schema.unwrap().into(), folder }
    }

    /// What `binlog rows` prints of the changes in these logs.
    pub(super) fn changes(&self, logs: &[Vec<u8>]) -> Vec<[Json; 6]> {
        let (mut text, mut decoder) = (Vec::new(), Decoder::new().with_schema(self.schema.clone()));
        let mut lines = JsonLines::new(&mut text);
        for log in logs {
            let mut reader = Reader::from_slice(log).with_decoder(decoder);
            while let Some(event) = reader.next_event().unwrap() {
                lines.write(&event).unwrap();
            }
            decoder = reader.into_decoder();
        }
        lines.flush().unwrap();
        let keys = ["time", "db", "table", "op", "before", "after"];
        let lines = serde_json::Deserializer::from_slice(&text).into_iter::<Json>();
        lines.map(Result::unwrap).map(|mut line| keys.map(|key| line[key].take())).collect()
    }

    fn rewritten(&self, set_up: impl Fn(Writer<Vec<u8>>) -> Writer<Vec<u8>>) -> Vec<Vec<u8>> {
        eprintln!("{}", self.folder.display());
        let logs = self.logs.iter().map(|log| copied(set_up(Writer::new(Vec::new())), events(log)));
        let logs = Vec::from_iter(logs);
        assert!(self.changes(&logs) == self.changes(&self.logs));
        logs.iter().filter(|log| !is_relay_log(log)).for_each(|log| check_layout(log));
        logs
    }
}

/// Every case but the encrypted ones.
pub(super) fn cases() -> Vec<Case> {
    let root = std::env::var_os("BINLOG_CORPUS").map_or_else(|| corpus_path(""), PathBuf::from);
    let inside =
        |path: PathBuf| fs::read_dir(path).into_iter().flatten().map(|it| it.unwrap().path());
    let folders = inside(root).flat_map(inside);
    let readable = folders.filter(|it| it.join("case.json").exists() && !it.ends_with("encrypted"));
    let cases = Vec::from_iter(readable.map(Case::at));
    assert!(cases.len() > 50);
    cases
}

fn is_relay_log(log: &[u8]) -> bool {
    let first = Reader::from_slice(log).next().unwrap().unwrap();
    first.header.flags.contains(EventFlags::RELAY_LOG)
}

fn server_of(log: &[u8]) -> Server {
    let mut reader = Reader::from_slice(log);
    reader.advance().unwrap();
    reader.decoder().format().unwrap().server()
}

#[test]
fn a_new_checksum_keeps_the_changes() {
    for case in cases() {
        for checksum in [Checksum::NONE, Checksum::CRC32] {
            let logs = case.rewritten(|writer| writer.with_checksum(checksum));
            assert!(logs.iter().all(|log| checksum_of(log) == checksum));
        }
    }
}

#[test]
fn a_new_server_id_keeps_the_changes() {
    for case in cases() {
        let logs = case.rewritten(|writer| writer.with_server_id(77));
        assert!(logs.iter().flat_map(|log| events(log)).all(|event| event.header.server_id == 77));
    }
}

#[test]
fn decompressing_keeps_the_changes() {
    for case in cases() {
        let logs = case.rewritten(|writer| writer.with_compression(Compression::Off));
        assert!(!logs.iter().any(|log| is_compressed(log)));
    }
}

#[test]
fn compressing_keeps_the_changes() {
    for case in cases().iter().filter(|case| server_of(&case.logs[0]).version().0 > 5) {
        for log in case.rewritten(|writer| writer.with_compression(Compression::On)) {
            // MariaDB leaves small events as they are.
            let least = if server_of(&log).version().0 >= 10 { 400 } else { 0 };
            for event in stored_events(&log).iter().filter(|it| matches!(it.body, Body::Rows(_))) {
                assert!(event.end_offset().unwrap() - event.offset().unwrap() < least);
            }
        }
    }
}

/// The server is the oracle for positions, lengths, flags and order.
#[test]
fn edits_that_are_undone_give_the_servers_bytes() {
    let mut compared = 0;
    for case in cases() {
        for log in &case.logs {
            let original = events(log);
            // The writer closes a log and gives every event a position, and compressors differ.
            let is_comparable = |event: &Event<'_>| {
                let is_open = event.header.flags.contains(EventFlags::IN_USE);
                !is_open && event.header.log_pos != 0 && event.wrapper().is_none()
            };
            if is_relay_log(log) || !original.iter().all(is_comparable) {
                continue;
            }
            let able = server_of(log).version().0 > 5;
            let there = Writer::new(Vec::new()).with_checksum(Checksum::NONE);
            let there =
                there.with_compression(if able { Compression::On } else { Compression::Off });
            let back = Writer::new(Vec::new()).with_checksum(checksum_of(log));
            let back = back.with_compression(Compression::Off);
            let again = copied(back, events(&copied(there, original)));
            assert!(again == *log, "{}", case.folder.display());
            compared += 1;
        }
    }
    assert!(compared > 50);
}
