//! Everything that a caller can ask of an event, so that no lazy part stays unread.

use std::fmt::Debug;
use std::hint::black_box;
use std::io;

use binlog_codec::columns::Batch;
use binlog_codec::json::{Json, JsonValue, Node};
use binlog_codec::render::{EventList, JsonLines};
use binlog_codec::row::Rows;
use binlog_codec::table::Column;
use binlog_codec::transaction::Committed;
use binlog_codec::value::{DateTime, OwnedValue};
use binlog_codec::{Body, Event, Value};

/// A byte can stand for a row of thousands of columns, and all rows take the same paths.
const CHANGES_LOOKED_AT: usize = 32;

fn show(value: impl Debug) {
    black_box(format!("{value:?}"));
}

pub fn consume_event(event: &Event<'_>) {
    show(event.clone().into_owned());
    let _ = EventList::new(io::sink()).write(event);
    match &event.body {
        Body::Rows(event) => event.info().for_each(show),
        Body::TableMap(event) => show((event.table().columns(), event.table().primary_key())),
        _ => {}
    }
    match event.rows() {
        Ok(Some(rows)) if consume_rows(rows) => {
            let _ = JsonLines::new(io::sink()).write(event);
            assert_columns_fill_alike(rows);
        }
        Err(error) => show(error),
        _ => {}
    }
}

/// Returns whether it looked at them all.
fn consume_rows(rows: &Rows<'_>) -> bool {
    let is_valid = rows.validate().is_ok();
    for change in rows.changes().take(CHANGES_LOOKED_AT) {
        let Ok(change) = change else {
            assert!(!is_valid, "valid rows can be read");
            return true;
        };
        for (column, value) in change.images().flat_map(|row| row.cells()) {
            consume_value(column, value);
        }
    }
    rows.changes().nth(CHANGES_LOOKED_AT).is_none()
}

/// A column at a time gives what a row at a time does, also up to a fault.
fn assert_columns_fill_alike(rows: &Rows<'_>) {
    let Ok(mut by_row) = Batch::new(rows.table()) else { return };
    let mut by_column = by_row.clone();
    let pushed = rows.changes().try_for_each(|change| by_row.push(&change?));
    let filled = by_column.fill(&mut rows.changes());
    assert_eq!((filled.is_ok(), by_column.change_types()), (pushed.is_ok(), by_row.change_types()));
    if by_column.arrays() != by_row.arrays() {
        // A NaN does not equal itself.
        assert_eq!(format!("{:?}", by_column.arrays()), format!("{:?}", by_row.arrays()));
    }
}

fn consume_value(column: &Column, value: &Value<'_>) {
    show((OwnedValue::from(*value), column.to_text(value), value.as_integer()));
    let _ = black_box(column.convert(*value));
    if let Ok(text) = value.to_text() {
        let _ = black_box(column.convert(&*text));
    }
    match *value {
        Value::Decimal(number) => show((number.unscaled(), number.rescale(65, 30))),
        Value::Date(date) => show(date.unix_days()),
        Value::Time(time) => show(time.total_microseconds()),
        Value::Timestamp(instant) => show(DateTime::from(instant)),
        Value::Geometry(geometry) => show((geometry.srid(), geometry.wkb().len())),
        Value::Json(document) => consume_json(document),
        _ => {}
    }
}

pub fn consume_json(document: Json<'_>) {
    match document.root() {
        Ok(Node::Array(array)) => array.iter().for_each(|element| drop(black_box(element))),
        Ok(Node::Object(object)) => {
            object.iter().flatten().for_each(|(key, _)| drop(black_box(object.get(key))));
        }
        _ => {}
    }
    let (walked, text) = (document.walk(|_| {}), document.to_text());
    if document.validate().is_ok() {
        walked.expect("a valid document can be walked");
        let text = text.expect("a valid document can be printed");
        text.parse::<JsonValue>().expect("what is printed is JSON");
        let rebuilt = JsonValue::try_from(document).and_then(|tree| tree.to_bytes());
        let rebuilt = rebuilt.expect("a valid document can be rebuilt");
        assert_eq!(Json::from_bytes(&rebuilt).to_text().unwrap(), text);
    }
}

/// Holds an event back, and takes those that it commits.
pub fn commit(committed: &mut Committed, event: &Event<'_>) {
    let _ = committed.push(event);
    while let Ok(Some(event)) = committed.next_event() {
        black_box(event);
    }
    black_box(committed.checkpoint());
}
