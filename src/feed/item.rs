//! What a feed gives.

use std::borrow::Cow;

use super::place::Place;
use super::{Batch, ChangeId, Checkpoint};
use crate::catalog::Redefinition;
use crate::statement::{Kind, Statement, TableName};
use crate::transaction::{Released, Transaction};
use crate::{Result, Server};

/// One step of the history. No later release adds a variant, so a `match` can name them all.
#[derive(Clone, Debug)]
pub enum Item<'a> {
    /// Inserts, updates or deletes on one table.
    Changes(Batch<'a>),
    /// DDL. [`Sql::redefinitions`] has each table before and after it.
    Definition(Sql),
    /// `TRUNCATE TABLE`: all rows of its [table](Sql::tables) are gone.
    Truncation(Sql),
    /// **Rows changed, and the log does not say which.** A copy of its [tables](Sql::tables) is
    /// wrong from here on, unless the statement is run on it.
    ///
    /// That is a change logged as a statement, one that is not understood, or the commit of an XA
    /// transaction that was prepared before the start. DDL such as `DROP PARTITION` comes as a
    /// definition and then as this.
    Statement(Sql),
    /// The items so far are whole transactions, and a feed that resumes here gives the rest. One
    /// follows every transaction, change of log and heartbeat. Only a GTID set with hundreds of gaps
    /// makes them rarer.
    Checkpoint(Cow<'a, Checkpoint>),
}

impl Item<'_> {
    /// A copy that borrows nothing, and so is `Send + 'static`.
    pub fn into_owned(self) -> Item<'static> {
        match self {
            Self::Changes(batch) => Item::Changes(batch.into_owned()),
            Self::Definition(sql) => Item::Definition(sql),
            Self::Truncation(sql) => Item::Truncation(sql),
            Self::Statement(sql) => Item::Statement(sql),
            Self::Checkpoint(checkpoint) => Item::Checkpoint(Cow::Owned(checkpoint.into_owned())),
        }
    }
}

/// A statement that took effect.
#[derive(Clone, Debug)]
pub struct Sql(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: Kind,
    hides_rows: bool,
    text: String,
    default_database: String,
    tables: Option<Vec<TableName>>,
    redefinitions: Vec<Redefinition>,
    place: Place<'static>,
    /// It is the second item of its statement, and needs an id of its own.
    is_second: bool,
}

impl Sql {
    #[cold]
    pub(super) fn of(
        released: Released<'_>,
        transaction: &Transaction,
        server: Option<Server>,
        redefinitions: Vec<Redefinition>,
    ) -> Result<Self> {
        let event = released.parse(|event| event)?;
        let statement = Statement::of(&event).unwrap_or(Statement::note(b""));
        let statement = server.map_or(statement, |server| statement.with_server(server));
        let mut sql = Self::unknown(&statement, Place::of(released, transaction));
        sql.0.kind = statement.kind();
        sql.0.hides_rows = statement.hides_rows();
        sql.0.tables = statement.tables();
        sql.0.redefinitions = redefinitions;
        Ok(sql)
    }

    #[inline(always)]
    pub(super) fn into_item<'a>(self) -> Item<'a> {
        match self.0.kind {
            Kind::Truncation => Item::Truncation(self),
            Kind::Definition => Item::Definition(self),
            _ => Item::Statement(self),
        }
    }

    /// DDL that changes rows is given once more, as a statement.
    pub(super) fn second_item(&self) -> Option<Self> {
        let makes_two = self.0.kind == Kind::Definition && self.0.hides_rows;
        makes_two.then(|| Self(Box::new(Details { is_second: true, ..*self.0.clone() })))
    }

    /// It may concern any table.
    pub(super) fn unknown(statement: &Statement<'_>, place: Place<'_>) -> Self {
        Self(Box::new(Details {
            kind: Kind::Unknown,
            hides_rows: true,
            text: statement.text().into(),
            default_database: statement.default_database().into(),
            tables: None,
            redefinitions: Vec::new(),
            place: place.into_owned(),
            is_second: false,
        }))
    }

    /// The statement, in UTF-8.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The database that was in use, or empty.
    pub fn default_database(&self) -> &str {
        &self.0.default_database
    }

    /// As [`Statement::tables`]. `None` means that it may concern any.
    pub fn tables(&self) -> Option<&[TableName]> {
        self.0.tables.as_deref()
    }

    /// The tables that it created, altered, renamed or dropped, in order, selected or not.
    pub fn redefinitions(&self) -> &[Redefinition] {
        &self.0.redefinitions
    }

    /// The transaction that it is part of.
    pub fn transaction(&self) -> &Transaction {
        self.0.place.transaction()
    }

    /// What tells it from every other change and statement.
    pub fn id(&self) -> ChangeId {
        self.0.place.id(self.0.is_second.into())
    }

    pub(super) fn place(&self) -> &Place<'static> {
        &self.0.place
    }
}
