//! The changes that undo others.

use std::borrow::Cow;

use super::change::Spelling;
use super::{Change, Operation, Rows, encode};
use crate::json::Json;
use crate::table::{Column, put_bitmap};
use crate::{Error, Result, Value};

impl Rows<'_> {
    /// The changes that undo these, the last first.
    ///
    /// # Errors
    /// If a change cannot be read, or the log leaves out a value that undoing it needs.
    pub fn inverse(&self) -> Result<Rows<'_>> {
        let operation = match self.operation {
            Operation::Insert => Operation::Delete,
            Operation::Update => Operation::Update,
            Operation::Delete => Operation::Insert,
        };
        let (mut bytes, mut images, mut starts) = (Vec::new(), Vec::new(), Vec::new());
        let mut changes = self.changes();
        while let Some(change) = changes.next_change()? {
            starts.push(images.len());
            put_inverse(change, &mut bytes, &mut images).map_err(|error| self.locate(error))?;
        }
        if starts.is_empty() {
            bytes.extend_from_slice(self.bitmaps());
        }
        for start in starts.into_iter().rev() {
            bytes.extend(images.drain(start..));
        }
        let table = Cow::Borrowed(self.table());
        Ok(Rows { table, bytes: bytes.into(), operation, partial: false, ..*self })
    }
}

/// Appends the images of a change's inverse, and for the first change their bitmaps.
fn put_inverse(change: &Change<'_>, bitmaps: &mut Vec<u8>, out: &mut Vec<u8>) -> Result<()> {
    let (old, new) = change.values.split_at(change.table.columns().len());
    if bitmaps.is_empty() {
        check_logged(change)?;
    }
    let edited = |pair: (&Value<'_>, &Value<'_>)| match pair {
        (Value::Json(document), Value::JsonDiffs(diffs)) => Some(diffs.apply(*document)),
        _ => None,
    };
    let documents = old.iter().zip(new).filter_map(edited).collect::<Result<Vec<_>>>()?;
    let mut documents = documents.iter().map(|bytes| Value::Json(Json::from_bytes(bytes)));
    // The row as the update left it.
    let current = old.iter().zip(new).map(|pair| match pair {
        (_, Value::Absent) => Ok(*pair.0),
        (Value::Json(_), Value::JsonDiffs(_)) => documents.next().ok_or_else(missing_document),
        (_, Value::JsonDiffs(_)) => Err(missing_document()),
        _ => Ok(*pair.1),
    });
    let current = current.collect::<Result<Vec<_>>>()?;

    let images = &[&current[..], old][usize::from(current.is_empty())..];
    if bitmaps.is_empty() {
        for values in images {
            put_bitmap(values.iter().map(|value| !matches!(value, Value::Absent)), 0, bitmaps);
        }
    }
    let spelling = Spelling { padding: [change.spelling.padding[0]; 2], ..Spelling::default() };
    encode::change(change.table, images, false, spelling, |_, _| false, out)
}

fn missing_document() -> Error {
    Error::malformed("a partial update has no document to apply to")
}

/// All the changes of an event log the same columns.
fn check_logged(change: &Change<'_>) -> Result<()> {
    let columns = change.table.columns();
    let (first, second) = change.values.split_at(columns.len());
    let is_needed = |column: &Column| match (change.operation, change.table.primary_key()) {
        (Operation::Insert, Some(key)) => key.contains(&column.index()),
        _ if column.is_generated() == Some(true) => false,
        (Operation::Update, _) => !matches!(second[column.index()], Value::Absent),
        _ => true,
    };
    let is_missing = |column: &&Column| matches!(first[column.index()], Value::Absent);
    let Some(column) = columns.iter().filter(is_missing).find(|column| is_needed(column)) else {
        return Ok(());
    };
    let cause = match change.operation {
        Operation::Insert => "the log leaves out a value that is needed to find the inserted row",
        _ => "the old value is missing from the log; undoing needs binlog_row_image=FULL",
    };
    Err(Error::unsupported(cause).in_column(column))
}
