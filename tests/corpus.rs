//! Real servers' logs against what the same servers said was in them.

#![cfg(all(feature = "charsets", feature = "zlib", feature = "zstd"))]

mod support;

use std::fs;
use std::path::Path;

use binlog_codec::render::{EventList, JsonLines};
use binlog_codec::{Decoder, Event, Reader, Result, Wrappers, Writer};
use serde_json::Value as Json;
use support::Case;

/// Gives `visit` each event with the name of its file.
fn read(case: &Case, mut decoder: Decoder, mut visit: impl FnMut(&str, &Event<'_>) -> Result<()>) {
    for path in case.logs() {
        let name = path.file_name().unwrap().to_str().unwrap();
        let mut reader = Reader::open(&path).unwrap().with_decoder(decoder);
        while let Some(event) = reader.next_event().unwrap_or_else(|error| fail(&path, error)) {
            visit(name, &event).unwrap_or_else(|error| fail(&path, error));
        }
        decoder = reader.into_decoder();
    }
}

fn fail(path: &Path, error: binlog_codec::Error) -> ! {
    panic!("{}: {error}", path.display())
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty())
}

fn json_lines(text: &[u8]) -> Vec<Json> {
    lines(text).map(|line| serde_json::from_slice(line).unwrap()).collect()
}

fn same_value(column_type: &str, expected: &Json, actual: &Json) -> bool {
    let single = column_type.starts_with("float") || column_type.starts_with("vector");
    match (expected, actual) {
        (Json::Array(expected), Json::Array(actual)) => {
            expected.len() == actual.len()
                && expected.iter().zip(actual).all(|(a, b)| same_value(column_type, a, b))
        }
        _ if expected.is_f64() && single => {
            expected.as_f64() == actual.as_f64().map(|number| f64::from(number as f32))
        }
        _ if expected.is_f64() => expected.as_f64() == actual.as_f64(),
        _ => expected == actual,
    }
}

fn check_rows(case: &Case, decoder: Decoder) {
    let mut printed = Vec::new();
    let mut printer = JsonLines::new(&mut printed);
    read(case, decoder, |_, event| printer.write(event));
    printer.flush().unwrap();

    let schema: Vec<Json> = serde_json::from_slice(&case.read("schema.json")).unwrap();
    let (expected, actual) = (json_lines(&case.read("rows.jsonl")), json_lines(&printed));
    assert_eq!(expected.len(), actual.len(), "{}", case.name);
    for (expected, actual) in expected.iter().zip(&actual) {
        for key in ["db", "table", "op"] {
            assert_eq!(expected[key], actual[key], "{}", case.name);
        }
        let in_table = |column: &&Json| {
            column["TABLE_SCHEMA"] == expected["db"] && column["TABLE_NAME"] == expected["table"]
        };
        for (expected, actual) in ["before", "after"].map(|key| (&expected[key], &actual[key])) {
            let width = |image: &Json| image.as_object().map(|image| image.len());
            assert!(width(expected) == width(actual) || case.is("hidden_columns"), "{}", case.name);
            for column in schema.iter().filter(in_table) {
                let [name, kind] =
                    ["COLUMN_NAME", "COLUMN_TYPE"].map(|key| column[key].as_str().unwrap());
                let (expected, actual) = (expected.get(name), actual.get(name));
                let same = expected
                    .zip(actual)
                    .map_or(expected == actual, |(a, b)| same_value(kind, a, b));
                assert!(same, "{}, {name} {kind}: {actual:?} should be {expected:?}", case.name);
            }
        }
    }
}

#[test]
fn rows_are_what_select_gave() {
    for case in Case::with_check("rows") {
        check_rows(&case, case.decoder());
        if case.is("self_describing") {
            check_rows(&case, Decoder::new());
        }
    }
}

#[test]
fn cells_print_as_select_did() {
    let mut compared = 0;
    for case in Case::with_check("rows") {
        let mut expected = json_lines(&case.read("rows.jsonl")).into_iter();
        read(&case, case.decoder(), |_, event| {
            for change in event.rows()?.into_iter().flat_map(|rows| rows.changes()) {
                let (change, line) = (change?, expected.next().unwrap());
                for (column, value) in change.after().iter().flat_map(|row| row.cells()) {
                    let text = match line["after"].get(column.to_string()) {
                        Some(Json::Null) => "NULL".into(),
                        Some(Json::String(text)) => text.clone(),
                        Some(form) if form["hex"].is_string() => {
                            format!("0x{}", form["hex"].as_str().unwrap().to_uppercase())
                        }
                        _ => continue,
                    };
                    assert_eq!(column.to_text(value)?, text, "{}, {column}", case.name);
                    compared += 1;
                }
            }
            Ok(())
        });
    }
    assert!(compared > 1000, "{compared}");
}

#[test]
fn events_are_what_the_server_listed() {
    let (mut events, mut other_info) = (0, 0);
    for case in Case::with_check("events") {
        let mut printed = Vec::new();
        let mut list = EventList::new(&mut printed);
        read(&case, Decoder::new().with_wrappers(Wrappers::Both), |name, event| {
            list.set_file(name);
            list.write(event)
        });
        list.flush().unwrap();

        let expected = case.read("events.tsv");
        assert_eq!(lines(&expected).count(), lines(&printed).count(), "{}", case.name);
        for (expected, actual) in lines(&expected).zip(lines(&printed)) {
            let [expected, actual] = [expected, actual].map(String::from_utf8_lossy);
            let same = expected.split('\t').take(5).eq(actual.split('\t').take(5));
            assert!(same, "{}: {actual:?} should be {expected:?}", case.name);
            events += 1;
            other_info += usize::from(expected != actual);
        }
    }
    // Servers of different versions word a few events differently.
    assert!(other_info * 200 < events, "Info differs in {other_info} of {events} events");
}

#[test]
fn logs_are_rebuilt_from_fields_and_values_byte_for_byte() {
    for case in Case::with_check("roundtrip") {
        let mut decoder = case.decoder().with_wrappers(Wrappers::Keep);
        for path in case.logs() {
            let log = fs::read(&path).unwrap();
            let mut reader = Reader::from_slice(&log).with_decoder(decoder);
            let mut writer = Writer::verbatim(Vec::new());
            while let Some(mut event) = reader.next_event().unwrap() {
                assert!(event.reencode().unwrap(), "{}: rows were only copied", path.display());
                writer.write(&event).unwrap();
            }
            assert!(writer.finish().unwrap() == log, "{}", path.display());
            decoder = reader.into_decoder();
        }
    }
}

#[test]
fn slices_streams_and_pushed_events_agree() {
    for case in Case::with_check("events") {
        let log = case.first_log();
        let place = |event: &Event<'_>| (event.clone().into_owned(), event.offset());
        let expected: Vec<_> =
            Reader::from_slice(&log).map(|event| place(&event.unwrap())).collect();
        let streamed: Vec<_> = Reader::new(&log[..]).map(|event| place(&event.unwrap())).collect();
        assert!(streamed == expected, "{}", case.name);

        let mut framing =
            Reader::from_slice(&log).with_decoder(Decoder::new().with_wrappers(Wrappers::Keep));
        let (mut decoder, mut pushed) = (Decoder::new(), Vec::new());
        while framing.advance().unwrap() {
            let mut events = decoder.decode(framing.stored()).unwrap();
            while let Some(event) = events.next_event().unwrap() {
                pushed.push(place(&event));
            }
        }
        assert!(pushed == expected, "{}", case.name);
    }
}
