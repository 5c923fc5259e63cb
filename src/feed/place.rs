//! Where a change was logged, and the id that it gets from that.

use std::fmt;
use std::sync::Arc;

use crate::Event;
use crate::gtid::AnyGtid;
use crate::transaction::{Released, Transaction};

/// Where an event was logged. It is kept small, since every item is moved several times.
#[derive(Clone, Debug)]
pub(super) struct Place<'a> {
    names: Names<'a>,
    pub(super) offset: u64,
    pub(super) timestamp: u32,
    pub(super) server_id: u32,
    /// How many rows events and statements of the transaction come before it, selected or not.
    number: u32,
}

/// The event's log and its transaction.
#[derive(Clone, Debug)]
enum Names<'a> {
    Borrowed(&'a Arc<str>, &'a Transaction),
    Owned(Box<(Arc<str>, Transaction)>),
}

impl<'a> Place<'a> {
    #[inline(always)]
    pub(super) fn of(released: Released<'a>, transaction: &'a Transaction) -> Self {
        let header = released.header.header();
        Self {
            names: Names::Borrowed(released.file, transaction),
            offset: released.origin.offset,
            timestamp: header.timestamp,
            server_id: header.server_id,
            number: released.number,
        }
    }

    /// For a transaction's only statement.
    pub(super) fn of_only(event: &Event<'_>, transaction: &'a Transaction) -> Self {
        Self {
            names: Names::Borrowed(&transaction.file, transaction),
            offset: event.offset().unwrap_or(0),
            timestamp: event.header.timestamp,
            server_id: event.header.server_id,
            number: 0,
        }
    }

    pub(super) fn file(&self) -> &str {
        match &self.names {
            Names::Borrowed(file, _) => file,
            Names::Owned(names) => &names.0,
        }
    }

    #[inline]
    pub(super) fn transaction(&self) -> &Transaction {
        match &self.names {
            Names::Borrowed(_, transaction) => transaction,
            Names::Owned(names) => &names.1,
        }
    }

    pub(super) fn into_owned(self) -> Place<'static> {
        let names = match self.names {
            Names::Borrowed(file, transaction) => Box::new((file.clone(), transaction.clone())),
            Names::Owned(names) => names,
        };
        Place { names: Names::Owned(names), ..self }
    }

    pub(super) fn id(&self, row: usize) -> ChangeId {
        let Transaction { gtid, file, offset, timestamp, .. } = self.transaction();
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
