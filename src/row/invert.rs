//! The changes that undo others.

use std::borrow::Cow;

use super::change::Framing;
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
        let mut bytes = Vec::new();
        // The inverse changes in the order of the log, and where each starts.
        let mut images = Vec::new();
        let mut starts = Vec::new();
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

    /// Rows of the same table, kind and place, with no changes yet.
    pub(crate) fn without_changes(&self) -> Rows<'static> {
        let table = Cow::Owned(self.table().clone());
        Rows { table, bytes: self.bitmaps().to_vec().into(), ..*self }
    }

    /// Adds a change whose values were decoded from these columns, so they are not checked. It has
    /// to be the first, or log the same columns as the others.
    pub(crate) fn push_decoded(&mut self, images: &[&[Value<'_>]]) -> Result<()> {
        let is_first = self.images().is_empty();
        let out = self.bytes.to_mut();
        if is_first {
            out.clear();
            for values in images {
                put_bitmap(values.iter().map(|value| !matches!(value, Value::Absent)), 0, out);
            }
        }
        encode::change(&self.table, images, self.partial, Framing::default(), |_, _| false, out)
    }
}

/// Appends the images of a change's inverse, and for the first change their bitmaps.
fn put_inverse(change: &Change<'_>, bitmaps: &mut Vec<u8>, out: &mut Vec<u8>) -> Result<()> {
    let (old, new) = change.values.split_at(change.table.columns().len());
    let is_first = bitmaps.is_empty();
    if is_first {
        check_logged(change)?;
    }
    let mut documents = Vec::new();
    for (index, pair) in old.iter().zip(new).enumerate() {
        match pair {
            (Value::Json(document), Value::JsonDiffs(diffs)) => {
                documents.push((index, diffs.apply(*document)?));
            }
            (_, Value::JsonDiffs(_)) => {
                return Err(Error::malformed("a partial update has no document to apply to"));
            }
            _ => {}
        }
    }
    // The row as an update left it.
    let mut updated = new.to_vec();
    for (value, old_value) in updated.iter_mut().zip(old) {
        if matches!(value, Value::Absent) {
            *value = *old_value;
        }
    }
    for (index, document) in &documents {
        updated[*index] = Json::from_bytes(document).into();
    }

    let images: &[&[Value<'_>]] = match change.operation {
        Operation::Update => &[&updated, old],
        Operation::Insert | Operation::Delete => &[old],
    };
    if is_first {
        for values in images {
            put_bitmap(values.iter().map(|value| !matches!(value, Value::Absent)), 0, bitmaps);
        }
    }
    let framing = Framing { padding: [change.framing.padding[0]; 2], ..Framing::default() };
    encode::change(change.table, images, false, framing, |_, _| false, out)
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
        // MariaDB 11.8 leaves generated columns out of updates and deletes, whatever the row image.
        _ if column.is_generated().is_none() => {
            "the old value is missing from the log; undoing needs binlog_row_image=FULL, \
             or if the column is generated, a schema that says so"
        }
        _ => "the old value is missing from the log; undoing needs binlog_row_image=FULL",
    };
    Err(Error::unsupported(cause).in_column(column))
}
