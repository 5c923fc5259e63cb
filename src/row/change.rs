//! One decoded change, and its images.

use std::fmt;

use super::Operation;
use crate::table::{Column, Table};
use crate::value::{OwnedValue, Value};

/// One row's insert, update or delete.
#[derive(Clone)]
pub struct Change<'a> {
    pub(super) table: &'a Table,
    pub(super) operation: Operation,
    /// A value for each column of each image.
    pub(super) values: Vec<Value<'a>>,
    pub(super) spelling: Spelling<'a>,
}

/// What the bytes of a change hold besides its values.
#[derive(Clone, Copy, Default)]
pub(super) struct Spelling<'a> {
    /// The last byte of each image's NULL bitmap, for its unused bits.
    pub(super) padding: [u8; 2],
    pub(super) partial_options: u64,
    pub(super) partial_bits: &'a [u8],
}

impl<'a> Change<'a> {
    /// The table.
    #[inline]
    pub fn table(&self) -> &Table {
        self.table
    }

    /// What happened to the row.
    #[inline]
    pub fn operation(&self) -> Operation {
        self.operation
    }

    /// The row before an update or a delete.
    #[inline]
    pub fn before(&self) -> Option<Row<'_>> {
        (self.operation != Operation::Insert).then(|| self.image(0))
    }

    /// The row after an insert or an update.
    #[inline]
    pub fn after(&self) -> Option<Row<'_>> {
        (self.operation != Operation::Delete).then(|| self.image(self.operation.images() - 1))
    }

    /// The images that it has: before, then after.
    #[inline]
    pub fn images(&self) -> impl Iterator<Item = Row<'_>> {
        (0..self.operation.images()).map(|index| self.image(index))
    }

    /// The values of those images, one image after the other. They can outlive the change.
    #[inline]
    pub fn values(&self) -> &[Value<'a>] {
        &self.values
    }

    #[inline]
    fn image(&self, index: usize) -> Row<'_> {
        let width = self.table.columns().len();
        Row { table: self.table, values: &self.values[index * width..][..width] }
    }
}

impl fmt::Debug for Change<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {} ", self.operation, self.table)?;
        f.debug_list().entries(self.images()).finish()
    }
}

/// A row before or after a change.
#[derive(Clone, Copy, PartialEq)]
pub struct Row<'a> {
    table: &'a Table,
    values: &'a [Value<'a>],
}

impl<'a> Row<'a> {
    /// A value for every column of the table. Those not logged are [`Value::Absent`].
    #[inline]
    pub fn values(&self) -> &'a [Value<'a>] {
        self.values
    }

    #[inline]
    pub(crate) fn columns(&self) -> &'a [Column] {
        self.table.columns()
    }

    /// The value of the column that [`Table::column`] finds by this name.
    pub fn get(&self, column: &str) -> Option<Value<'a>> {
        Some(self.values[self.table.column(column)?.index()])
    }

    /// The logged columns with their values.
    #[inline]
    pub fn cells(&self) -> impl Iterator<Item = (&'a Column, &'a Value<'a>)> + use<'a> {
        self.table
            .columns()
            .iter()
            .zip(self.values)
            .filter(|(_, value)| !matches!(value, Value::Absent))
    }

    /// A copy that can outlive the log.
    pub fn into_owned(self) -> OwnedRow {
        OwnedRow {
            table: self.table.clone(),
            values: self.values.iter().copied().map(Into::into).collect(),
        }
    }
}

impl fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map()
            .entries(self.cells().map(|(column, value)| (column.to_string(), value)))
            .finish()
    }
}

/// A [`Row`] that owns its values.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnedRow {
    table: Table,
    values: Vec<OwnedValue>,
}

impl OwnedRow {
    /// The table.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// A value for every column of the table.
    pub fn values(&self) -> impl ExactSizeIterator<Item = Value<'_>> {
        self.values.iter().map(OwnedValue::as_value)
    }

    /// The value of the column that [`Table::column`] finds by this name.
    pub fn get(&self, column: &str) -> Option<Value<'_>> {
        Some(self.values[self.table.column(column)?.index()].as_value())
    }
}
