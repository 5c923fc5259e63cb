//! Changed rows, each with its transaction and its id.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::event::Header;
use crate::gtid::AnyGtid;
use crate::row::{self, Key, Operation, OwnedRow, Row, Rows};
use crate::select::Matcher;
use crate::table::Table;
use crate::transaction::Transaction;
use crate::{Event, Result};

/// Where an event was logged.
#[derive(Clone, Debug)]
pub(super) struct Place<'a> {
    pub(super) file: Cow<'a, str>,
    pub(super) offset: u64,
    pub(super) header: Header,
    /// How many rows events and statements of the transaction come before it, selected or not.
    number: u32,
    pub(super) transaction: Cow<'a, Transaction>,
}

impl<'a> Place<'a> {
    #[inline(always)]
    pub(super) fn new(
        file: &'a str,
        event: &Event<'_>,
        number: u32,
        transaction: &'a Transaction,
    ) -> Self {
        Self {
            file: file.into(),
            offset: event.offset().unwrap_or(0),
            header: event.header,
            number,
            transaction: Cow::Borrowed(transaction),
        }
    }

    pub(super) fn into_owned(self) -> Place<'static> {
        let file = self.file.into_owned().into();
        Place { file, transaction: Cow::Owned(self.transaction.into_owned()), ..self }
    }

    pub(super) fn id(&self, row: usize) -> ChangeId {
        let Transaction { gtid, file, offset, timestamp, .. } = &*self.transaction;
        let transaction = match gtid {
            Some(gtid) => TransactionId::Gtid(*gtid),
            None => TransactionId::Anonymous {
                file: file.clone(),
                offset: *offset,
                timestamp: *timestamp,
            },
        };
        ChangeId { transaction, event: self.number, row }
    }
}

/// Names a change, alike on every reading and with any selection, so that a sink can drop repeats.
///
/// It prints as `TRANSACTION/EVENT/ROW`. The transaction is its GTID, or else its log, offset and
/// time. A replica gives the same ids if it splits rows into events as its source does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ChangeId {
    transaction: TransactionId,
    event: u32,
    row: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum TransactionId {
    Gtid(AnyGtid),
    /// The time tells it from one at the same place before a reset.
    Anonymous {
        file: Arc<str>,
        offset: u64,
        timestamp: u32,
    },
}

impl fmt::Display for ChangeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.transaction {
            TransactionId::Gtid(gtid) => gtid.fmt(f)?,
            TransactionId::Anonymous { file, offset, timestamp } => {
                write!(f, "{file}:{offset}:{timestamp}")?;
            }
        }
        write!(f, "/{}/{}", self.event, self.row)
    }
}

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
    pub(super) fn new(rows: Rows<'a>, place: Place<'a>) -> Self {
        Self { rows, place, selected: None }
    }

    pub(super) fn select(&mut self, matcher: &mut Matcher) -> Result<()> {
        let mut selected = Vec::new();
        let mut changes = self.rows.changes();
        let mut index = 0;
        while let Some(change) = changes.next_change()? {
            if matcher.keeps_change(change)? {
                selected.push(index);
            }
            index += 1;
        }
        self.selected = Some(selected.into());
        Ok(())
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
        &self.place.transaction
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
        &self.place.transaction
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
