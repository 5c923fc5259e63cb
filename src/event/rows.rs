//! Table maps and the events that hold rows.
//!
//! ```text
//! Table_map         table_id u48, flags u16, the map (see `table`)
//! *_rows_v1         table_id u48, flags u16, the rows (see `row`)
//! *_rows            table_id u48, flags u16, info_len u16 (which counts itself), info, the rows
//! *_rows_event_old  table_id u48, flags u16, data rest
//! Partial_row_data  total u32, number u32, flags u8, [original_size u64], data rest
//! ```
//!
//! The classes are `Table_map_event`, `Rows_event` and MariaDB's `Old_rows_log_event`. The last
//! layout is from MariaDB's manual.

use std::borrow::Cow;
use std::iter;

use nom::Parser;
use nom::combinator::{cond, rest};

use super::{EventType, Format, RowInfo};
use crate::macros::{into_owned, wire_flags};
use crate::row::{Operation, Rows};
use crate::table::Table;
use crate::wire::{Parsed, Put, ensure, le_u8, le_u16, le_u32, le_u64, le_uint, take};
use crate::{Bytes, Error, Result};

/// The size of the extra row info's length, which counts itself.
const INFO_PREFIX_LEN: u16 = 2;
/// In a fragment's flags.
const HAS_ORIGINAL_SIZE: u8 = 1;

/// The fields that start table maps and rows events.
#[derive(Clone, Copy)]
pub(crate) struct TablePrefix {
    pub(crate) table_id: u64,
    pub(crate) flags: u16,
}

impl TablePrefix {
    #[inline(always)]
    pub(crate) fn parse<'a>(input: &'a [u8], format: &Format) -> Parsed<'a, Self> {
        let (input, table_id) = le_uint(input, format.table_id_len.into())?;
        let (input, flags) = le_u16(input)?;
        Ok((input, Self { table_id, flags }))
    }

    #[inline]
    fn encode(self, format: &Format, out: &mut Vec<u8>) -> Result<()> {
        out.put_checked(self.table_id, format.table_id_len.into(), "the table id")?;
        out.put_u16(self.flags);
        Ok(())
    }
}

wire_flags! {
    /// The flags of a [`TableMapEvent`].
    TableMapFlags(u16) {
        /** BIT lengths are exact. Servers always set it. */ EXACT_BIT_LENGTHS = 1,
        /** MySQL: a foreign key refers to the table. */ REFERRED_TO = 2,
        /** MySQL: the primary key is generated and invisible. */ GENERATED_KEY = 4,
        /** MariaDB: the table has triggers. */ HAS_TRIGGERS = 0x4000,
    }
}

/// Gives a table an id, for the rows events of one statement.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "Table_map_log_event")]
pub struct TableMapEvent<'a> {
    /// The id. Servers change and reuse them.
    pub table_id: u64,
    /// The flags.
    pub flags: TableMapFlags,
    table: Cow<'a, Table>,
}

impl<'a> TableMapEvent<'a> {
    /// A map of this table.
    pub fn new(table_id: u64, table: &Table) -> Self {
        Self { table_id, flags: TableMapFlags::EXACT_BIT_LENGTHS, table: Cow::Owned(table.clone()) }
    }

    /// The table.
    #[inline]
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// Maps another table.
    pub fn set_table(&mut self, table: Table) {
        self.table = Cow::Owned(table);
    }

    /// Copies whatever is borrowed.
    pub fn into_owned(self) -> TableMapEvent<'static> {
        TableMapEvent {
            table_id: self.table_id,
            flags: self.flags,
            table: Cow::Owned(self.table.into_owned()),
        }
    }

    /// The decoder has already read the rest of the body, as `table`.
    #[inline(always)]
    pub(super) fn parse(
        input: &'a [u8],
        format: &Format,
        table: Cow<'a, Table>,
    ) -> Parsed<'a, Self> {
        let (_, TablePrefix { table_id, flags }) = TablePrefix::parse(input, format)?;
        Ok((&[], Self { table_id, flags: TableMapFlags(flags), table }))
    }

    /// A table keeps its map as encoded from the typed fields.
    #[inline]
    pub(super) fn encode(&self, format: &Format, out: &mut Vec<u8>) -> Result<()> {
        TablePrefix { table_id: self.table_id, flags: self.flags.0 }.encode(format, out)?;
        out.put(self.table.encoded_map());
        Ok(())
    }
}

wire_flags! {
    /// The flags of a [`RowsEvent`].
    RowsFlags(u16) {
        /** It is the statement's last, so the table maps lapse. */ #[doc(alias = "STMT_END_F")] END_OF_STATEMENT = 1,
        /** `foreign_key_checks` was off. */ NO_FOREIGN_KEY_CHECKS = 2,
        /** `unique_checks` was off. */ RELAXED_UNIQUE_CHECKS = 4,
        /** The rows have every column. */ COMPLETE_ROWS = 8,
        /** MySQL 9: the SQL layer handled foreign keys, so cascades are logged. */ SQL_FOREIGN_KEYS = 0x10,
        /** MariaDB: `check_constraint_checks` was off. */ NO_CHECK_CONSTRAINTS = 0x80,
    }
}

/// Inserted, updated or deleted rows of one table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[doc(alias(
    "Rows_log_event",
    "Write_rows_log_event",
    "Update_rows_log_event",
    "Delete_rows_log_event"
))]
pub struct RowsEvent<'a> {
    /// The id in the table's map.
    pub table_id: u64,
    /// The flags.
    pub flags: RowsFlags,
    /// The rows.
    pub rows: Rows<'a>,
    /// `None` in version 1.
    info: Option<Bytes<'a>>,
}

into_owned!(RowsEvent { rows } optional { info } plain { table_id, flags });

impl<'a> RowsEvent<'a> {
    /// An event that ends its statement, in the version that the table's server writes.
    pub fn new(table_id: u64, rows: Rows<'a>) -> Self {
        let info = rows.table().server().has_v2_rows_events().then(Bytes::default);
        Self { table_id, flags: RowsFlags::END_OF_STATEMENT, rows, info }
    }

    /// Whether it is of version 2, which MySQL writes from 5.6 and needs from 8.3.
    pub fn is_v2(&self) -> bool {
        self.info.is_some() || self.rows.is_partial()
    }

    /// Chooses the version. Version 1 has no [`info`](Self::info) and no partial updates.
    pub fn set_v2(&mut self, on: bool) {
        self.info = on.then(|| self.info.take().unwrap_or_default());
    }

    /// The extra row info, in logged order.
    pub fn info(&self) -> impl Iterator<Item = RowInfo<'_>> {
        let mut input = self.info.as_deref().unwrap_or_default();
        iter::from_fn(move || {
            let (&tag, value) = input.split_first()?;
            let (rest, info) = RowInfo::parse(tag, value, self.is_update())
                .unwrap_or((&[], RowInfo::Unknown(tag, value)));
            input = rest;
            Some(info)
        })
    }

    /// Replaces the extra row info, which makes it a version 2 event.
    ///
    /// # Errors
    /// If an item cannot be encoded.
    pub fn set_info<'i>(&mut self, info: impl IntoIterator<Item = RowInfo<'i>>) -> Result<()> {
        self.info = Some(self.encoded_info(info)?);
        Ok(())
    }

    fn encoded_info<'i>(
        &self,
        info: impl IntoIterator<Item = RowInfo<'i>>,
    ) -> Result<Bytes<'static>> {
        let mut out = Vec::new();
        for item in info {
            item.encode(self.is_update(), &mut out)?;
        }
        Ok(out.into())
    }

    /// The same event with other rows.
    pub(crate) fn with_rows(&self, rows: Rows<'a>) -> Self {
        Self { table_id: self.table_id, flags: self.flags, rows, info: self.info.clone() }
    }

    fn is_update(&self) -> bool {
        self.rows.operation() == Operation::Update
    }

    #[inline]
    pub(super) fn event_type(&self) -> EventType {
        if self.rows.is_partial() {
            return EventType::PARTIAL_UPDATE_ROWS;
        }
        let write =
            if self.info.is_some() { EventType::WRITE_ROWS } else { EventType::WRITE_ROWS_V1 };
        write.for_operation(self.rows.operation())
    }

    #[inline(always)]
    pub(crate) fn parse(
        input: &'a [u8],
        event_type: EventType,
        format: &Format,
        table: Cow<'a, Table>,
        offset: u64,
    ) -> Parsed<'a, Self> {
        let (mut input, TablePrefix { table_id, flags }) = TablePrefix::parse(input, format)?;
        let partial = event_type == EventType::PARTIAL_UPDATE_ROWS;
        let is_v1 = event_type < EventType::WRITE_ROWS;
        let mut info = None;
        let operation = if is_v1 {
            event_type.operation_from(EventType::WRITE_ROWS_V1)
        } else {
            let (rest, length) = le_u16(input)?;
            ensure(length >= INFO_PREFIX_LEN, "the extra row info has an impossible length")?;
            let (rest, bytes) = take(rest, length - INFO_PREFIX_LEN)?;
            info = Some(bytes.into());
            input = rest;
            if partial {
                Operation::Update
            } else {
                event_type.operation_from(EventType::WRITE_ROWS)
            }
        };
        let (input, rows) = Rows::parse(input, table, operation, partial, offset)?;
        Ok((input, Self { table_id, flags: RowsFlags(flags), rows, info }))
    }

    #[inline]
    pub(super) fn encode(&self, format: &Format, out: &mut Vec<u8>) -> Result<()> {
        TablePrefix { table_id: self.table_id, flags: self.flags.0 }.encode(format, out)?;
        if self.is_v2() {
            let info = self.info.as_deref().unwrap_or_default();
            out.put_length(info.len() + usize::from(INFO_PREFIX_LEN), 2, "the extra row info")?;
            out.put(info);
        }
        self.rows.encode(out);
        Ok(())
    }

    pub(super) fn reencode(&mut self) -> Result<()> {
        if self.info.is_some() {
            self.info = Some(self.encoded_info(self.info())?);
        }
        self.rows.reencode()
    }
}

/// Rows from MySQL 5.1.0 to 5.1.15. A table map does not fully describe them, so they stay bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "Old_rows_log_event")]
pub struct PreGaRowsEvent<'a> {
    /// The id in the table's map.
    pub table_id: u64,
    /// The flags.
    pub flags: RowsFlags,
    /// What happened to the rows.
    pub operation: Operation,
    /// The column count, the bitmap and the rows.
    pub data: Bytes<'a>,
}

into_owned!(PreGaRowsEvent { data } plain { table_id, flags, operation });

impl<'a> PreGaRowsEvent<'a> {
    /// An event that ends its statement.
    pub fn new(table_id: u64, operation: Operation, data: impl Into<Bytes<'a>>) -> Self {
        Self { table_id, flags: RowsFlags::END_OF_STATEMENT, operation, data: data.into() }
    }

    pub(super) fn parse(
        input: &'a [u8],
        event_type: EventType,
        format: &Format,
    ) -> Parsed<'a, Self> {
        let (data, TablePrefix { table_id, flags }) = TablePrefix::parse(input, format)?;
        let operation = event_type.operation_from(EventType::PRE_GA_WRITE_ROWS);
        Ok((&[], Self { table_id, flags: RowsFlags(flags), operation, data: data.into() }))
    }

    pub(super) fn encode(&self, format: &Format, out: &mut Vec<u8>) -> Result<()> {
        TablePrefix { table_id: self.table_id, flags: self.flags.0 }.encode(format, out)?;
        out.put(&self.data);
        Ok(())
    }
}

/// A piece of a very large rows event, from MariaDB 12.3.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "Partial_row_data")]
pub struct RowsFragmentEvent<'a> {
    /// How many pieces there are.
    pub total: u32,
    /// Which this is, from 1.
    pub number: u32,
    /// Bit 0 is set exactly when it has an `original_size`.
    pub flags: u8,
    /// The size of the whole, in the first piece.
    pub original_size: Option<u64>,
    /// The piece.
    pub data: Bytes<'a>,
}

into_owned!(RowsFragmentEvent { data } plain { total, number, flags, original_size });

impl<'a> RowsFragmentEvent<'a> {
    /// Piece `number` of `total`.
    pub fn new(number: u32, total: u32, data: impl Into<Bytes<'a>>) -> Self {
        Self { total, number, flags: 0, original_size: None, data: data.into() }
    }

    pub(super) fn parse(input: &'a [u8]) -> Parsed<'a, Self> {
        let (input, (total, number, flags)) = (le_u32, le_u32, le_u8).parse(input)?;
        let has_size = flags & HAS_ORIGINAL_SIZE != 0;
        let (input, (original_size, data)) = (cond(has_size, le_u64), rest).parse(input)?;
        Ok((input, Self { total, number, flags, original_size, data: data.into() }))
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        if self.original_size.is_some() != (self.flags & HAS_ORIGINAL_SIZE != 0) {
            return Err(Error::invalid("the flags disagree with the fields that are set"));
        }
        out.put_u32(self.total);
        out.put_u32(self.number);
        out.put_u8(self.flags);
        if let Some(size) = self.original_size {
            out.put_u64(size);
        }
        out.put(&self.data);
        Ok(())
    }
}
