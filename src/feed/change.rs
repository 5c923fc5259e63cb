//! Changed rows, each with its transaction.

use std::fmt;
use std::ops::Deref;

use super::ChangeId;
use super::place::Place;
use crate::Result;
use crate::row::{self, Key, Operation, OwnedRow, Row, Rows};
use crate::table::Table;
use crate::transaction::Transaction;

/// The changes of one rows event, not yet decoded. They share a table and an operation.
#[derive(Clone, Debug)]
pub struct Batch<'a> {
    rows: Rows<'a>,
    pub(super) place: Place<'a>,
    /// The indexes of the changes that meet the selection's conditions, if it has any.
    selected: Option<Box<[usize]>>,
}

impl<'a> Batch<'a> {
    #[inline(always)]
    pub(super) fn new(rows: Rows<'a>, place: Place<'a>, selected: Option<Box<[usize]>>) -> Self {
        Self { rows, place, selected }
    }

    /// The table, with its columns as they were then.
    #[inline]
    pub fn table(&self) -> &Table {
        self.rows.table()
    }

    /// What happened to the rows.
    #[inline]
    pub fn operation(&self) -> Operation {
        self.rows.operation()
    }

    /// The transaction that logged them. For a two-phase XA transaction that is the first phase,
    /// with the [commit time](Transaction::commit_time) of the second.
    #[inline]
    pub fn transaction(&self) -> &Transaction {
        self.place.transaction()
    }

    /// A cursor over the changes.
    #[inline(always)]
    pub fn changes(&self) -> Changes<'_> {
        let selected = self.selected.as_deref();
        Changes { rows: self.rows.changes(), place: &self.place, selected, next_index: 0 }
    }

    /// A copy that borrows nothing.
    pub fn into_owned(self) -> Batch<'static> {
        let Self { rows, place, selected } = self;
        Batch { rows: rows.into_owned(), place: place.into_owned(), selected }
    }
}

/// The changes of a [`Batch`], in order.
///
/// [`next_change`](Self::next_change) lends each, and does not allocate. As an `Iterator` it gives
/// [`OwnedChange`]s.
#[derive(Debug)]
pub struct Changes<'a> {
    rows: row::Changes<'a>,
    place: &'a Place<'a>,
    /// What is left of [`Batch::selected`].
    selected: Option<&'a [usize]>,
    next_index: usize,
}

impl Changes<'_> {
    /// Decodes the next change.
    ///
    /// # Errors
    /// If the bytes are damaged, or [`Table::check`] fails.
    #[inline]
    pub fn next_change(&mut self) -> Result<Option<Change<'_>>> {
        if let Some(selected) = &mut self.selected {
            let Some(&wanted) = selected.split_off_first() else { return Ok(None) };
            while self.next_index < wanted {
                self.rows.next_change()?;
                self.next_index += 1;
            }
        }
        let index = self.next_index;
        self.next_index += 1;
        Ok(self.rows.next_change()?.map(|row| Change { row, place: self.place, index }))
    }
}

impl Iterator for Changes<'_> {
    type Item = Result<OwnedChange>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_change().map(|change| change.map(Change::into_owned)).transpose()
    }
}

/// One committed insert, update or delete. It has the methods of a [`row::Change`]: `table`,
/// `operation`, `key`, `before` and `after`.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    row: &'a row::Change<'a>,
    place: &'a Place<'a>,
    index: usize,
}

impl<'a> Change<'a> {
    /// What tells it from every other change.
    pub fn id(&self) -> ChangeId {
        self.place.id(self.index)
    }

    /// As [`Batch::transaction`]. It has the GTID and the commit time.
    pub fn transaction(&self) -> &'a Transaction {
        self.place.transaction()
    }

    /// A copy that borrows nothing.
    pub fn into_owned(self) -> OwnedChange {
        OwnedChange {
            id: self.id(),
            transaction: self.transaction().clone(),
            table: self.table().clone(),
            operation: self.operation(),
            before: self.before().map(Row::into_owned),
            after: self.after().map(Row::into_owned),
        }
    }
}

impl<'a> Deref for Change<'a> {
    type Target = row::Change<'a>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        self.row
    }
}

impl fmt::Debug for Change<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.id(), self.row)
    }
}

/// A [`Change`] that is `Send + 'static`, with the same methods.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnedChange {
    id: ChangeId,
    transaction: Transaction,
    table: Table,
    operation: Operation,
    before: Option<OwnedRow>,
    after: Option<OwnedRow>,
}

impl OwnedChange {
    /// What tells it from every other change.
    pub fn id(&self) -> ChangeId {
        self.id.clone()
    }

    /// As [`Batch::transaction`]. It has the GTID and the commit time.
    pub fn transaction(&self) -> &Transaction {
        &self.transaction
    }

    /// The table, with its columns as they were then.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// What happened to the row.
    pub fn operation(&self) -> Operation {
        self.operation
    }

    /// As [`row::Change::key`].
    pub fn key(&self) -> Option<Key> {
        self.before().or(self.after())?.key()
    }

    /// The row before an update or a delete.
    pub fn before(&self) -> Option<&OwnedRow> {
        self.before.as_ref()
    }

    /// The row after an insert or an update.
    pub fn after(&self) -> Option<&OwnedRow> {
        self.after.as_ref()
    }
}
