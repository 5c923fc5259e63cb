//! One decoded change, and its images.

use std::fmt;

use super::{FromCell, Key, Operation};
use crate::table::{Column, Table};
use crate::value::{OwnedValue, Value};
use crate::{Error, Result};

/// One row's insert, update or delete.
///
/// ```
/// use binlog_codec::row::{Operation, Rows};
/// use binlog_codec::{Server, table::TableDef};
///
/// # let stock = TableDef::new("shop", "stock").column("id", "INT PRIMARY KEY").column("count", "INT");
/// # let mut rows = Rows::new(&stock.build(Server::MYSQL_8_4)?, Operation::Update);
/// # rows.push_update(&[7.into(), 10.into()], &[7.into(), 8.into()])?;
/// let mut changes = rows.changes();
/// while let Some(change) = changes.next_change()? {
///     assert_eq!(change.table().to_string(), "shop.stock");
///     if let (Some(before), Some(after)) = (change.before(), change.after()) {
///         let sold = before.get_as::<i32>("count")? - after.get_as::<i32>("count")?;
///         assert_eq!(sold, 2);
///     }
/// }
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone)]
pub struct Change<'a> {
    pub(super) table: &'a Table,
    pub(super) operation: Operation,
    /// A value for each column of each image.
    pub(super) values: Vec<Value<'a>>,
    pub(super) framing: Framing<'a>,
}

/// What the bytes of a change hold besides its values. It is kept for an exact copy.
#[derive(Clone, Copy, Default)]
pub(super) struct Framing<'a> {
    /// The last byte of each image's NULL bitmap, for its unused bits.
    pub(super) padding: [u8; 2],
    /// The options before a partial update's after image, and which JSON columns hold diffs.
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

    /// The primary key that finds the row: the one before an update or a delete, and the one after
    /// an insert. It is `None` where [`Row::key`] is.
    pub fn key(&self) -> Option<Key> {
        self.image(0).key()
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
///
/// ```
/// use binlog_codec::Value;
///
/// # use binlog_codec::{Server, row::{Operation, Rows}, table::TableDef};
/// # let users = TableDef::new("shop", "users").column("id", "INT").column("born", "DATE");
/// # let mut rows = Rows::new(&users.build(Server::MYSQL_8_4)?, Operation::Insert);
/// # rows.push(&[7.into(), "1815-12-10".into()])?;
/// # let change = rows.changes().next().unwrap()?;
/// let row = change.after().expect("it is an insert");
/// assert_eq!(row.get("id"), Some(Value::Int(7)));
/// assert_eq!(row.get_as::<u64>("id")?, 7);
///
/// let mut cells = Vec::new();
/// for (column, value) in row.cells() {
///     cells.push(format!("{column}={}", column.to_text(value)?));
/// }
/// assert_eq!(cells, ["id=7", "born=1815-12-10"]);
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq)]
pub struct Row<'a> {
    table: &'a Table,
    values: &'a [Value<'a>],
}

impl<'a> Row<'a> {
    /// The table.
    #[inline]
    pub fn table(&self) -> &'a Table {
        self.table
    }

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

    /// The value of that column as a Rust type. [`FromCell`] lists the types.
    ///
    /// ```
    /// # use binlog_codec::{Server, Value, row::{Operation, Rows}, table::TableDef};
    /// # let items = TableDef::new("shop", "items").column("id", "INT").column("note", "TEXT");
    /// # let mut rows = Rows::new(&items.build(Server::MYSQL_8_4)?, Operation::Insert);
    /// # rows.push(&[300.into(), Value::Null])?;
    /// # let change = rows.changes().next().unwrap()?;
    /// # let row = change.after().unwrap();
    /// assert_eq!(row.get_as::<u64>("id")?, 300);
    /// assert_eq!(row.get_as::<Option<&str>>("note")?, None);
    ///
    /// let error = row.get_as::<u8>("id").unwrap_err();
    /// assert_eq!(error.to_string(), "table shop.items, column id: the value does not fit u8");
    /// # Ok::<(), binlog_codec::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such column, the image leaves it out, or the type cannot hold its value.
    pub fn get_as<T: FromCell<'a>>(&self, column: &str) -> Result<T> {
        get_as(self.table, column, |index| self.values[index])
    }

    /// The values of the primary key, or `None` if no key is known or the image leaves part of it
    /// out.
    pub fn key(&self) -> Option<Key> {
        key(self.table, |index| self.values[index])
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

    /// As [`Row::get_as`].
    ///
    /// # Errors
    /// If there is no such column, the image leaves it out, or the type cannot hold its value.
    pub fn get_as<'a, T: FromCell<'a>>(&'a self, column: &str) -> Result<T> {
        get_as(&self.table, column, |index| self.values[index].as_value())
    }

    /// The logged columns with their values.
    pub fn cells(&self) -> impl Iterator<Item = (&Column, Value<'_>)> {
        let all = self.table.columns().iter().zip(self.values());
        all.filter(|(_, value)| !matches!(value, Value::Absent))
    }

    /// As [`Row::key`].
    pub fn key(&self) -> Option<Key> {
        key(&self.table, |index| self.values[index].as_value())
    }
}

fn get_as<'a, T: FromCell<'a>>(
    table: &'a Table,
    name: &str,
    value_at: impl FnOnce(usize) -> Value<'a>,
) -> Result<T> {
    let column = find_column(table, name).map_err(|error| error.in_table(table))?;
    T::from_cell(column, value_at(column.index()))
        .map_err(|error| error.in_column(column).in_table(table))
}

pub(super) fn find_column<'t>(table: &'t Table, name: &str) -> Result<&'t Column> {
    table.column(name).ok_or_else(|| no_such_column(table, name))
}

#[cold]
pub(crate) fn no_such_column(table: &Table, name: &str) -> Error {
    let cause = if table.columns().iter().any(|column| column.name().is_some()) {
        "no column has this name"
    } else {
        "no column has this name; names need binlog_row_metadata=FULL or a schema"
    };
    Error::invalid(cause).in_column(name)
}

fn key<'a>(table: &Table, value_at: impl Fn(usize) -> Value<'a>) -> Option<Key> {
    let logged =
        |&index: &usize| Some(value_at(index)).filter(|value| !matches!(value, Value::Absent));
    table.primary_key()?.iter().map(logged).collect()
}
