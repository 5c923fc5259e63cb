//! Records and logs.

use std::fs::File;
use std::path::Path;

use binlog_codec::event::{Checksum, Format};
use binlog_codec::replica::{Filter, TypeConversions};
use binlog_codec::row::Rows;
use binlog_codec::value::OwnedValue;
use binlog_codec::{Decoder, Event, Reader, Result, Server, WarningKind};
use flate2::read::GzDecoder;
use serde_json::Value as Json;

use crate::support::Case;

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
    Reader::from_slice(&bytes).with_offset(200).with_decoder(decoder).map(Result::unwrap).collect()
}

pub(crate) fn log_of(case: &str) -> String {
    format!("tests/corpus/{case}/binlog.000001")
}

pub(crate) fn events_of(path: impl AsRef<Path>) -> Vec<Event<'static>> {
    Reader::open(path).unwrap().map(Result::unwrap).collect()
}

/// The cases that start with a binary log whose events can be read.
pub(crate) fn binlog_cases() -> Vec<Case> {
    let mut cases = Case::with_check("rows");
    cases.retain(|case| case.logs()[0].ends_with("binlog.000001"));
    cases
}

pub(crate) fn filtered(
    mut filter: Filter,
    events: &[Event<'static>],
) -> Result<(Vec<Event<'static>>, Vec<WarningKind>)> {
    let (mut kept, mut warnings) = (Vec::new(), Vec::new());
    let mut keep = |event: Event<'_>| {
        kept.push(event.into_owned());
        Ok(())
    };
    for event in events {
        filter.apply(event.clone(), &mut keep)?;
        warnings.extend(filter.take_warnings().iter().map(|it| it.kind()));
    }
    filter.finish(keep)?;
    Ok((kept, warnings))
}

pub(crate) fn conversions(mode: &str) -> TypeConversions {
    let list = match mode {
        "none" => "",
        "lossy" => "ALL_LOSSY",
        "non_lossy" => "ALL_NON_LOSSY",
        "both" => "ALL_LOSSY,ALL_NON_LOSSY",
        "both_signs" => "ALL_SIGNED,ALL_UNSIGNED",
        sign => sign,
    };
    list.parse().unwrap()
}

/// The after images of the changes.
pub(crate) fn after_images(rows: &Rows<'_>) -> Vec<Vec<OwnedValue>> {
    let (mut changes, mut images) = (rows.changes(), Vec::new());
    while let Some(change) = changes.next_change().unwrap() {
        images.extend(change.after().map(|row| row.values().iter().map(|&it| it.into()).collect()));
    }
    images
}
