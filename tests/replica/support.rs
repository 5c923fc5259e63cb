//! Records, logs and the command.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use binlog_codec::event::{Checksum, Format};
use binlog_codec::replica::{Filter, NoticeKind};
use binlog_codec::{Decoder, Event, Reader, Result, Server};
use flate2::read::GzDecoder;
use serde_json::Value as Json;

pub(crate) fn records(name: &str) -> Vec<Json> {
    let file = File::open(format!("tests/replica/records/{name}.jsonl.gz")).unwrap();
    let text = std::io::read_to_string(GzDecoder::new(file)).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub(crate) fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

pub(crate) fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// Events that MySQL 8.4 wrote, each in hex.
pub(crate) fn recorded_events(events: &Json) -> Vec<Event<'static>> {
    let bytes = hex::decode(items(events).iter().map(text).collect::<String>()).unwrap();
    let decoder = Decoder::new().with_format(Format::new(Server::MYSQL_8_4, Checksum::CRC32));
    Reader::from_slice(&bytes).starting_at(200).with_decoder(decoder).map(Result::unwrap).collect()
}

pub(crate) fn log_of(case: &str) -> String {
    format!("tests/corpus/{case}/binlog.000001")
}

pub(crate) fn events_of(path: impl AsRef<Path>) -> Vec<Event<'static>> {
    Reader::open(path).unwrap().map(Result::unwrap).collect()
}

/// The first binary log of each case that has a schema and is not encrypted.
pub(crate) fn corpus_logs() -> Vec<PathBuf> {
    let root = std::env::var("BINLOG_CORPUS").unwrap_or("tests/corpus".into());
    let children = |folder| fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path());
    let cases = children(PathBuf::from(root)).flat_map(children);
    let mut logs: Vec<_> = cases
        .filter(|case| case.join("schema.json").exists() && !case.ends_with("encrypted"))
        .map(|case| case.join("binlog.000001"))
        .filter(|log| log.exists())
        .collect();
    logs.sort();
    assert!(logs.len() > 50);
    logs
}

pub(crate) fn filtered(
    mut filter: Filter,
    events: &[Event<'static>],
) -> Result<(Vec<Event<'static>>, Vec<NoticeKind>)> {
    let (mut kept, mut notices) = (Vec::new(), Vec::new());
    let mut keep = |event: Event<'_>| {
        kept.push(event.into_owned());
        Ok(())
    };
    for event in events {
        notices.extend(filter.apply(event.clone(), &mut keep)?.iter().map(|it| it.kind()));
    }
    filter.finish(keep)?;
    Ok((kept, notices))
}

pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

pub(crate) fn binlog(arguments: &[&str]) -> Ran {
    let output = Command::new(env!("CARGO_BIN_EXE_binlog")).args(arguments).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into());
    Ran { code: output.status.code().unwrap(), out, err }
}
