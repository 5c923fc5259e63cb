//! Changes as columns: a typed vector for each column of a table, in Apache Arrow's layout.
//!
//! ```
//! use binlog_codec::columns::{Batch, Values};
//! # use binlog_codec::{Server, Value, row::{Operation, Rows}, table::TableDef};
//! # let items = TableDef::new("shop", "items").column("id", "INT").column("price", "DECIMAL(6,2)");
//! # let mut rows = Rows::new(&items.build(Server::MYSQL_8_4)?, Operation::Insert);
//! # rows.push(&[1.into(), "12.50".into()])?;
//! # rows.push(&[2.into(), Value::Null])?;
//!
//! let mut batch = Batch::new(rows.table())?;
//! let mut changes = rows.changes();
//! while batch.fill(&mut changes)? {
//!     // It is full: use its arrays, then go on.
//!     batch.clear();
//! }
//!
//! let price = &batch.arrays()[1];
//! let Values::Decimal { unscaled, scale: 2, .. } = &price.values else { unreachable!() };
//! assert_eq!(unscaled[0], 1250);
//! assert!(!price.is_valid(1));
//! # Ok::<(), binlog_codec::Error>(())
//! ```
//!
//! The vectors are plain `Vec`s, which Arrow takes over with no copy. No Arrow type is named here,
//! so any version of it will do.

mod array;
mod bits;
mod by_column;
mod by_row;
#[cfg(test)]
mod tests;

use std::{fmt, mem};

pub use array::{Array, Unfit, Values};
pub(crate) use by_column::RowLayout;

use crate::json::Json;
use crate::row::{Change, Changes, Operation};
use crate::table::Table;
use crate::{Error, Result, Value};

/// Which image of which change a row of a [`Batch`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ChangeType {
    /// An inserted row.
    Insert,
    /// A row before an update. The next row is the same one after it.
    UpdatePreimage,
    /// A row after an update.
    UpdatePostimage,
    /// A deleted row.
    Delete,
}

impl ChangeType {
    /// `insert`, `update_preimage`, `update_postimage` or `delete`, as in Delta Lake's change feed.
    pub fn name(self) -> &'static str {
        match self {
            Self::Insert => "insert",
            Self::UpdatePreimage => "update_preimage",
            Self::UpdatePostimage => "update_postimage",
            Self::Delete => "delete",
        }
    }

    fn of(operation: Operation) -> &'static [Self] {
        match operation {
            Operation::Insert => &[Self::Insert],
            Operation::Update => &[Self::UpdatePreimage, Self::UpdatePostimage],
            Operation::Delete => &[Self::Delete],
        }
    }
}

/// Changes to one table, with a row for each image and an [`Array`] for each column.
///
/// By default it is full at 8,192 rows or 64 MiB. A change is never split, so it may end a little
/// past either.
///
/// ```
/// use binlog_codec::columns::{Batch, ChangeType, Values};
///
/// # use binlog_codec::{Server, row::{Operation, Rows}, table::TableDef};
/// # let stock = TableDef::new("shop", "stock").column("id", "INT").column("count", "INT");
/// # let mut rows = Rows::new(&stock.build(Server::MYSQL_8_4)?, Operation::Update);
/// # rows.push_update(&[7.into(), 10.into()], &[7.into(), 8.into()])?;
/// // `rows` has one update, of the second column from 10 to 8.
/// let mut batch = Batch::new(rows.table())?;
/// let is_full = batch.fill(&mut rows.changes())?;
///
/// assert!(!is_full);
/// assert_eq!(batch.change_types(), [ChangeType::UpdatePreimage, ChangeType::UpdatePostimage]);
/// assert!(matches!(&batch.arrays()[1].values, Values::Int32(counts) if counts == &[10, 8]));
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone)]
pub struct Batch {
    table: Table,
    change_types: Vec<ChangeType>,
    arrays: Vec<Array>,
    max_rows: usize,
    max_memory: usize,
    /// `None` if the table's rows have to be read one at a time.
    layout: Option<RowLayout>,
    /// Text that is not yet checked to be UTF-8.
    scratch: Vec<u8>,
}

impl Batch {
    /// An empty batch for this table.
    ///
    /// # Errors
    /// If [`Table::check`] fails.
    pub fn new(table: &Table) -> Result<Self> {
        let codecs = &table.plan()?.codecs;
        Ok(Self {
            table: table.clone(),
            change_types: Vec::new(),
            arrays: table.columns().iter().zip(codecs).map(Array::new).collect(),
            max_rows: 8192,
            max_memory: 64 << 20,
            layout: RowLayout::new(table.columns(), codecs),
            scratch: Vec::new(),
        })
    }

    /// Sets the number of rows at which it is full.
    #[must_use]
    pub fn with_max_rows(self, max_rows: usize) -> Self {
        Self { max_rows, ..self }
    }

    /// Sets the [`memory`](Self::memory) at which it is full. Offsets have 32 bits, so anything past
    /// 1 GiB counts as that.
    #[must_use]
    pub fn with_max_memory(self, bytes: usize) -> Self {
        Self { max_memory: bytes.min(1 << 30), ..self }
    }

    /// The table that it is for.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// Whether it takes changes to this table: one of the same name and columns. After
    /// `ALTER TABLE`, the changes need a new batch.
    #[inline]
    pub fn accepts(&self, table: &Table) -> bool {
        let own = &self.table;
        own.identity() == table.identity()
            || own.name() == table.name()
                && own.database() == table.database()
                && own.columns() == table.columns()
                && own.primary_key() == table.primary_key()
    }

    /// The number of rows. An update is two.
    pub fn len(&self) -> usize {
        self.change_types.len()
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.change_types.is_empty()
    }

    /// Whether [`fill`](Self::fill) adds no more. An empty batch is never full.
    pub fn is_full(&self) -> bool {
        !self.is_empty() && (self.len() >= self.max_rows || self.memory() >= self.max_memory)
    }

    /// The bytes that its rows take. Vectors may have reserved up to twice that.
    pub fn memory(&self) -> usize {
        self.len() + self.arrays.iter().map(Array::memory).sum::<usize>()
    }

    /// What each row is.
    pub fn change_types(&self) -> &[ChangeType] {
        &self.change_types
    }

    /// An array for each column of the table.
    pub fn arrays(&self) -> &[Array] {
        &self.arrays
    }

    /// Moves the arrays out, and leaves the batch empty.
    pub fn take_arrays(&mut self) -> Vec<Array> {
        let codecs = self.table.codecs().unwrap_or_default();
        let empty = self.table.columns().iter().zip(codecs).map(Array::new).collect();
        self.change_types.clear();
        mem::replace(&mut self.arrays, empty)
    }

    /// Removes every row, and keeps the storage.
    pub fn clear(&mut self) {
        self.truncate(0);
    }

    /// Adds changes until they end, which gives false, or until it is full, which gives true. Then
    /// empty it and call again.
    ///
    /// This is several times faster than [`push`](Self::push), since it reads a column at a time.
    ///
    /// # Errors
    /// If it does not [accept](Self::accepts) the table, or a change is damaged. The changes before
    /// that one are added.
    pub fn fill(&mut self, changes: &mut Changes<'_>) -> Result<bool> {
        let rows = changes.rows();
        self.adopt(rows.table()).map_err(|error| rows.locate(error))?;
        let mut may_be_many = true;
        loop {
            if self.is_full() {
                return Ok(true);
            }
            may_be_many = may_be_many && self.push_many(changes);
            if !may_be_many {
                let Some(change) = changes.next_change()? else { return Ok(false) };
                self.push_change(change).map_err(|error| rows.locate(error))?;
            }
        }
    }

    /// Adds one change, whether or not the batch is full.
    ///
    /// # Errors
    /// If it does not [accept](Self::accepts) the table, or a document or a compressed string is
    /// damaged. Nothing is added then.
    pub fn push(&mut self, change: &Change<'_>) -> Result<()> {
        let pushed = self.adopt(change.table()).and_then(|()| self.push_change(change));
        pushed.map_err(|error| error.in_table(change.table()))
    }

    /// Goes over to an equal table, so that the next comparison with it is one of pointers.
    #[inline]
    fn adopt(&mut self, table: &Table) -> Result<()> {
        if self.table.identity() == table.identity() {
            return Ok(());
        }
        table.check()?;
        if !self.accepts(table) {
            return Err(Error::invalid("the batch is for another table, or for other columns"));
        }
        self.table = table.clone();
        Ok(())
    }

    /// Adds the next changes a column at a time. It declines if they are few, partial or damaged.
    fn push_many(&mut self, changes: &mut Changes<'_>) -> bool {
        let (Some(layout), Some(input)) = (&self.layout, changes.full_images()) else {
            return false;
        };
        let change_types = ChangeType::of(changes.rows().operation());
        let len = self.len();
        let room = self.max_rows.saturating_sub(len);
        let Some(mut images) = layout.find_images(input, change_types.len(), room) else {
            return false;
        };
        let table = changes.rows().table();
        if images.read_columns(table, layout, &mut self.arrays, &mut self.scratch).is_err() {
            // Reading a row at a time finds the first fault and its place.
            self.truncate(len);
            return false;
        }
        self.change_types.extend(change_types.iter().cycle().take(images.len()));
        changes.skip_bytes(images.size());
        true
    }

    fn push_change(&mut self, change: &Change<'_>) -> Result<()> {
        let len = self.len();
        self.push_images(change).inspect_err(|_| self.truncate(len))
    }

    fn push_images(&mut self, change: &Change<'_>) -> Result<()> {
        let columns = self.table.columns();
        let before = change.before().map(|row| row.values()).unwrap_or_default();
        for (row, change_type) in change.images().zip(ChangeType::of(change.operation())) {
            for ((array, column), value) in self.arrays.iter_mut().zip(columns).zip(row.values()) {
                let pushed = if let Value::JsonDiffs(diffs) = value
                    && let Some(Value::Json(document)) = before.get(column.index())
                {
                    diffs.apply(*document).and_then(|after| {
                        array.push(column, &Json::from_bytes(&after).into(), &mut self.scratch)
                    })
                } else {
                    array.push(column, value, &mut self.scratch)
                };
                pushed.map_err(|error| error.in_column(column))?;
            }
            self.change_types.push(*change_type);
        }
        // One large document must not stay in memory with the batch.
        if self.scratch.capacity() > by_column::MOST_BYTES {
            self.scratch = Vec::new();
        }
        Ok(())
    }

    fn truncate(&mut self, len: usize) {
        self.change_types.truncate(len);
        for array in &mut self.arrays {
            array.truncate(len);
        }
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Batch({}, {} rows)", self.table, self.len())
    }
}
